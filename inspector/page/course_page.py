"""Courses as a page that needs no script: each step's narration beside its request, and each task with its solution."""

from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from inspector.api.wording import plural, visible
from inspector.base.regex import Regex
from inspector.editing.workspace import Workspace
from inspector.lessons.courses import Course
from inspector.lessons.lesson import Lesson, LessonStep, Task, narrated
from inspector.lessons.staging import cursor_of, solved_workspace, workspace_for
from inspector.page.markup import disclosure, document, element, escaped, inline, paragraphs
from inspector.page.request_page import caching, legend, standing, story_of
from inspector.page.sides import Sides
from inspector.page.source import Source
from inspector.page.strips import BlockStrips, html_of
from inspector.present.request.in_force import in_force, messages_read
from inspector.present.request.named_fields import CODE
from inspector.present.sides.rows import Look
from inspector.present.spans import Span, Spans, sentence
from inspector.session.story import Story

_STORY_LENGTHS = range(3, 13)  # requests: fewer make no story, and that of more is folded
_NOT_IN_AN_ID = Regex(r"[^\w-]+")
_HOW_TO_READ = (
    "Each step shows a request to Anthropic's Messages API: its `messages` array, and beside that what the model sees "
    "of it. A bar marks the row that the step is about, and any row of the array opens to its JSON."
)
_HOW_TO_SOLVE = (
    "Work each task out before you open its solution. The keys and commands that a lesson names belong to the "
    "inspector, the terminal app that wrote this page. There, `inspector learn` plays the lessons and checks your "
    "answers. Here you need neither the app nor its keys."
)
_KEYS_REMARK = element("p", "aside", "Any keys here are for the app. On this page, say what you would change.")


def course_page(courses: Sequence[Course]) -> str:
    lessons = [lesson for course in courses for lesson in course.lessons]
    anchors = _anchors(lessons)
    title = courses[0].title if len(courses) == 1 else "Lessons on the Messages API"
    introduction = [sentence(_HOW_TO_READ)]
    if any(lesson.task or any(stage.keys for stage in lesson.stages) for lesson in lessons):
        introduction.append(sentence(_HOW_TO_SOLVE))
    is_alone = len(lessons) == 1 and lessons[0].title == title
    summary = paragraphs([sentence(lessons[0].summary)], "dim") if is_alone else ""
    parts = [element("header", "", element("h1", "", escaped(title)), summary, paragraphs(introduction))]
    if is_alone:
        parts += _stages(lessons[0], anchors[lessons[0]], heading="h2")
    else:
        lists = (_contents(course, anchors, is_titled=len(courses) > 1) for course in courses)
        parts.append(element("nav", "", *lists, id="contents", aria_label="Lessons"))
        parts += [_lesson(course, lesson, anchors[lesson]) for course in courses for lesson in course.lessons]
    return document(title, element("main", "course", "\n".join(parts)) + legend())


def lesson_page(lesson: Lesson) -> str:
    return course_page([Course(title=lesson.title, lessons=[lesson])])


def _anchors(lessons: Sequence[Lesson]) -> dict[Lesson, str]:
    """The id of each lesson, which is its name unless that is taken."""
    anchors: dict[Lesson, str] = {}
    for lesson in lessons:
        name = _NOT_IN_AN_ID.sub("-", visible(lesson.name))
        while not name or name in ("contents", *anchors.values()):
            name += "_"
        anchors[lesson] = name
    return anchors


def _contents(course: Course, anchors: dict[Lesson, str], *, is_titled: bool) -> str:
    items = []
    for lesson in course.lessons:
        link = element("a", "", escaped(lesson.title), href=f"#{anchors[lesson]}")
        items.append(element("li", "", link, " ", element("span", "dim", inline(sentence(lesson.summary)))))
    title = element("h2", "", escaped(course.title)) if is_titled else ""
    return element("section", "", title, element("ol", "", "\n".join(items)))


def _lesson(course: Course, lesson: Lesson, anchor: str) -> str:
    place = f"{course.title} · lesson {course.lessons.index(lesson) + 1} of {len(course.lessons)} · "
    header = element(
        "header",
        "",
        element("p", "dim", escaped(place), element("a", "", "contents", href="#contents")),
        element("h2", "", element("a", "", escaped(lesson.title), href=f"#{anchor}")),
        paragraphs([sentence(lesson.summary)], "dim"),
    )
    return element("article", "", header, "\n".join(_stages(lesson, anchor, heading="h3")), id=anchor)


def _stages(lesson: Lesson, anchor: str, *, heading: str) -> Iterator[str]:
    for number, stage in enumerate(lesson.stages, 1):
        place = f"{anchor}.{number}"
        name = element("a", "", lesson.name_of(stage).capitalize(), href=f"#{place}")
        spans = narrated(stage.say)
        words = tuple(takewhile(lambda span: not _is_code(span), spans))  # code needs the wider column
        told = [element(heading, "", name, " ", inline(sentence(stage.title))), _narration(words)]
        shown = [_narration(spans[len(words) :]), _request(workspace_for(lesson, stage), stage)]
        if isinstance(stage, Task):
            told.append(disclosure("hint", "Hint", _narration(narrated(stage.hint)), _KEYS_REMARK))
            solution = _request(solved_workspace(lesson, stage), stage, is_solved=True)
            shown.append(disclosure("solution", "Solution", _narration(narrated(stage.praise)), solution))
        classes = "stage task" if isinstance(stage, Task) else "stage"
        yield element("section", classes, element("div", "told", *told), element("div", "shown", *shown), id=place)


def _is_code(span: Span) -> bool:
    return span[1].startswith(CODE)


def _narration(spans: Spans) -> str:
    parts = []
    for is_code, run in groupby(spans, key=_is_code):
        markup = inline(tuple(run))
        if is_code:
            parts.append(element("pre", "code", markup))
        else:
            parts += [element("p", "say", text.strip()) for text in markup.split("\n\n") if text.strip()]
    return "\n".join(parts)


def _request(workspace: Workspace, stage: LessonStep, *, is_solved: bool = False) -> str:
    """What the screen shows at a stage. A task's findings do not give their fixes away."""
    source = Source.of(workspace)
    view = source.view().at_turn(None if is_solved else stage.turn)
    look = Look(plain=stage.plain, as_json=stage.json, shows_fixes=is_solved or not isinstance(stage, Task))
    sides = Sides(view, BlockStrips(look, is_brief=True), edits=source.edits())
    cursor = None if is_solved else cursor_of(stage)
    count = len(source.reports)
    parts = []
    if count >= _STORY_LENGTHS.start and not is_solved:
        story = story_of(source, list(Story(source.reports)), is_linked=False)
        summary = f"The story of {plural(count, 'request')}"
        parts.append(disclosure("story", summary, story, is_open=count in _STORY_LENGTHS))
    place = f"request {source.number} of {count}" if count > 1 else ""
    parts += [element("div", "standing", standing(source, view, place), caching(source, view))]
    parts.append(html_of(sides.strips(cursor, folds=True, opens_tools=True)))
    if stage.tools:
        prompt = view.prompt.at(messages_read(view.focus if cursor is None else cursor, view.prompt.count))
        governing = element("div", "lines", inline(in_force(prompt)))
        parts.append(disclosure("caching", "What is in force", governing, is_open=True))
    return "\n".join(parts)
