"""Courses as a page that needs no script: each step's narration beside its request, and each task with its solution."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile

from inspector.api.path import TOOLS, index_in, section_of
from inspector.api.wording import plural, visible
from inspector.base.jsontext import dumps
from inspector.base.regex import Regex
from inspector.editing.workspace import Workspace
from inspector.lessons.courses import Course
from inspector.lessons.lesson import Lesson, LessonStep, Task, narrated
from inspector.lessons.staging import cursor_of, solved_workspace, workspace_for
from inspector.page.markup import disclosure, document, element, escaped, inline, paragraphs
from inspector.page.request_page import caching, legend, standing, story_of
from inspector.page.sides import Sides
from inspector.page.source import PageSource
from inspector.page.strips import Begins, BlockStrips, Strip, html_of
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
    "At each task, say what you would change before you open the solution. Any commands that a lesson names belong to "
    "the inspector, the terminal app that wrote this page. There, `inspector learn` plays the lessons and checks your "
    "answers."
)
_FOLDED_JSON = '<details class="outline">'


def course_page(courses: Sequence[Course]) -> str:
    lessons = [lesson for course in courses for lesson in course.lessons]
    anchors = _anchors(lessons)
    title = courses[0].title if len(courses) == 1 else "Lessons on the Messages API"
    introduction = [sentence(_HOW_TO_READ)]
    if any(lesson.task for lesson in lessons):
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
    return element("section", "", title, paragraphs([narrated(course.summary)]), element("ol", "", "\n".join(items)))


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
    seen: set[str] = set()
    for number, stage in enumerate(lesson.stages, 1):
        place = f"{anchor}.{number}"
        name = element("a", "", lesson.name_of(stage).capitalize(), href=f"#{place}")
        spans = narrated(stage.say)
        words = tuple(takewhile(lambda span: not _is_code(span), spans))  # code needs the wider column
        told = [element(heading, "", name, " ", inline(sentence(stage.title))), _narration(words)]
        shown = [_narration(spans[len(words) :]), _request(workspace_for(lesson, stage), stage, seen)]
        if isinstance(stage, Task):
            told.append(disclosure("hint", "Hint", _narration(narrated(stage.hint))))
            solution = _request(solved_workspace(lesson, stage), stage, seen, is_solved=True)
            shown.append(disclosure("solution", "Solution", _narration(narrated(stage.praise)), solution))
        if stage is lesson.ending and lesson.task:  # right below the task, it would give the solution away
            shown = [disclosure("example", "The example, for after the task", *shown)]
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


def _request(workspace: Workspace, stage: LessonStep, seen: set[str], *, is_solved: bool = False) -> str:
    """What the screen shows at a stage. A task's findings do not give their fixes away.

    `seen` gathers the tools and the long stories that the lesson has shown, which only a task repeats.
    """
    source = PageSource.of(workspace)
    view = source.view().at_turn(None if is_solved else stage.turn)
    look = Look(plain=stage.plain, as_json=stage.json, shows_fixes=is_solved or not isinstance(stage, Task))
    cursor = None if is_solved else cursor_of(stage)
    is_asked = isinstance(stage, Task) and not is_solved
    tools = dumps(view.request.get("tools"))
    defines_tools = is_asked or tools not in seen or (cursor is not None and section_of(cursor) == TOOLS)
    seen.add(tools)
    sides = Sides(view, BlockStrips(look, is_brief=True, defines_tools=defines_tools), edits=source.edits())
    count = len(source.reports)
    parts = []
    if count >= _STORY_LENGTHS.start and not is_solved:
        story = story_of(source, list(Story(source.reports)), is_linked=False)
        summary = f"The story of {plural(count, 'request')}"
        if is_asked or count in _STORY_LENGTHS or story not in seen:
            parts.append(disclosure("story", summary, story, is_open=count in _STORY_LENGTHS))
        seen.add(story)
    place = f"request {source.number} of {count}" if count > 1 else ""
    parts += [element("div", "standing", standing(source, view, place), caching(source, view))]
    strips: Iterable[Strip] = sides.strips(cursor, folds=True, opens_tools=True)
    if not is_asked:
        strips = _without_folds(strips)
    index = index_in("messages", cursor or ())
    if index is not None and view.request.get("messages", index, "role") == "system":
        strips = map(_opened_at_cursor, strips)
    parts.append(html_of(strips))
    if stage.tools:
        prompt = view.prompt.at(messages_read(view.focus if cursor is None else cursor, view.prompt.count))
        governing = element("div", "lines", inline(in_force(prompt)))
        parts.append(disclosure("caching", "What is in force", governing, is_open=True))
    return "\n".join(parts)


def _without_folds(strips: Iterable[Strip]) -> Iterator[Strip]:
    """The strips, with a line in place of each long run of messages that the step says nothing about."""
    remaining = iter(strips)
    for strip in remaining:
        if strip.begins is not Begins.FOLD:
            yield strip
            continue
        folded = takewhile(lambda each: each.begins is not Begins.UNFOLDED, remaining)
        count = sum(each.begins is Begins.MESSAGE for each in folded)
        yield Strip((f"{plural(count, 'message')} left out",), "left-out")
        yield from [Strip((), begins=Begins.MESSAGE)] * count  # so that the next ones keep their numbers


def _opened_at_cursor(strip: Strip) -> Strip:
    """The strip with its JSON in sight, if the cursor is on it: how a system message is written is the lesson."""
    if "cursor" not in strip.classes.split():
        return strip
    opened = _FOLDED_JSON.replace(">", " open>")
    return strip._replace(parts=tuple(part.replace(_FOLDED_JSON, opened) for part in strip.parts))
