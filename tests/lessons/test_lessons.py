import re
import time
from pathlib import Path

import anthropic
import pytest

import inspector
from inspector.base.errors import InputError
from inspector.editing.workspace import Workspace
from inspector.lessons.courses import built_in_course, lessons_named, load_progress, tour
from inspector.lessons.lesson import narrated
from inspector.lessons.staging import request_named, workspace_for
from inspector.lessons.starter import lesson_starter
from inspector.logs.log import Log
from inspector.present.spans import text_of
from inspector.rules.examples import ASK, call, result, user
from scripts.pilot import using
from tests.support.helpers import AGENT_LOG, body, write

LESSONS = built_in_course().lessons
SMALL = (80, 24)
BETA = re.compile(r"(?:mid-conversation|inline-tools|mcp-client)-[\w-]*\w")

# For each lesson: the keys that its hint leads to, and syntax that its steps must show as JSON.
EXPECTED = {
    "01-append": ("a s d o g s enter", ['"role": "system"']),
    "02-placement": ("c ]", ['"role": "system"', '"tool_removal"']),
    "03-reminders": ("b up b", ['"clear_at": "next_user_message"', '"clear_at": "never"']),
    "04-tools": ("a plus enter a minus down enter", ['"defer_loading": true', '"tool_removal"', '"tool_addition"']),
    "05-inline-tools": ("a n w i n d enter", ['"tool_definition"', '"cache_control"', '"computer_', '"mcp_toolset"']),
    "06-effort": ("a e down down enter", ['"content": [], "output_config": {"effort": "high"}']),
    "07-breakpoints": ("up up up b c h", ['"cache_control": {"type": "ephemeral"', '"ttl": "1h"']),
    "08-stale-thinking": ("a s o p e n escape", ['"signature"']),
    "09-relaying": ("c d", ['"role": "system"', '"tool_result"']),
    "10-finding-misses": ("enter down c ] c ] up up c ]", ['"clear_at"']),
    "11-permissions": ("a s o f f escape", ['"role": "system"']),
    "12-error-codes": ("c d a minus down enter", ['"tool_reference"', '"defer_loading": true']),
    "13-models-and-platforms": ("c d home down down e P i e r space 2 escape", ['"anthropic_beta"']),
    "14-advice": ("f enter", ['"role": "system"']),
}
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: Path(lesson.file).stem)

OWN = """
title = "Mine"
requests.start.file = "request.json"
requests.end = {like = "start", append = '{"role": "system", "content": "Use metres."}'}
steps = [{say = "Look **here**.", show = ["start"]}]
"""
OWN_TASK = """
[task]
say = "Ask for metres."
show = ["start"]
hint = "So."
solution = "end"
praise = "Good."
goal = {sees = [{role = "system", text = "metres"}]}
"""


def narration(person):
    return person.main.controllers["lesson"].narration.text


def json_pane(person):
    """What stands under the heading of the cursor row's JSON, as one line."""
    below = re.search(r"─ \S+ JSON ─+\n(.*?)\n─ ", person.screen, re.DOTALL)
    return " ".join(below[1].split())


async def reach_task(person, lesson):
    await person.until(lambda: narration(person))
    await person.press("space " * len(lesson.steps))


def own_lesson(text=OWN + OWN_TASK, name="mine.toml"):
    write(body(ASK), str(Path(name).with_name("request.json")))
    return write(text, name)


@pytest.mark.parametrize("name", EXPECTED)
async def test_every_step_shows_its_syntax_on_a_small_screen_and_the_task_can_be_done(name):
    keys, syntax = EXPECTED[name]
    lesson = lessons_named(name)
    shown = []
    async with using(size=SMALL, start=lesson) as person:
        for step in lesson.steps:
            await person.until(lambda step=step: narration(person) == text_of(narrated(step.say)))
            shown.append(json_pane(person))
            assert all(re.search(r"\d{4}-\d\d-\d\d$", beta) for beta in BETA.findall(person.screen))
            await person.press("space")
        assert "Done" not in narration(person)
        assert not re.search(r"\.  f \w", person.screen)
        await person.press(keys)
        assert "Done" in narration(person)
        await person.press("space")
        assert "client." in person.screen
    assert all(shown)
    assert [each for each in syntax if each not in " ".join(shown)] == []


@each_lesson
def test_a_lesson_ends_with_a_call_that_is_accepted_and_with_exactly_its_header(lesson, server):
    prose, code = re.fullmatch(r"(.*)```python\n(.*)```", lesson.ending.say.strip(), re.DOTALL).groups()
    settings = request_named(LESSONS[0], "first").body
    names = {
        "client": anthropic.Anthropic(),
        "messages": settings.pop("messages"),
        "settings": settings,
        "reply": anthropic.types.Message.construct(content=[call()]),
        "results": [result()],
        "rules": settings["system"],
        "typed": "We have bikes.",
        "anthropic": anthropic,
        "time": time,
    }
    exec(code, names)
    [sent] = server.received
    betas = [beta for beta in sent.headers.get("anthropic-beta", "").split(",") if beta]
    findings = inspector.check(sent.json, betas=betas, platform=lesson.ending.platform)
    assert [finding.rule for finding in findings if finding.severity == "error"] == []
    assert betas == workspace_for(lesson, lesson.ending).view().prompt.betas_needed or not betas
    assert (f"anthropic-beta: {betas[0]}" if betas else "no beta header") in prose


async def test_the_bundled_agent_is_held_mended_and_runs_to_its_end():
    lesson = lessons_named("debugger")
    async with using(size=SMALL, start=lesson) as person:
        await reach_task(person, lesson)
        await person.see("s send on")
        await person.press("f enter")
        assert "Done" not in narration(person)
        await person.press("s")
        await person.until(lambda: "Done" in narration(person))
        reports = person.main.workspace.reports
        assert [report.rejected for report in reports] == [False, False, False]
        assert reports[-1].request.get("messages", 5, "content") == "Pier 2 is closed."
        await person.press("space")
        assert "s send on" not in person.screen
        assert "client." in person.screen


async def test_a_task_done_the_costly_way_is_not_done_and_its_solution_marks_only_what_it_changes():
    lesson = lessons_named("1")
    async with using(start=lesson) as person:
        await reach_task(person, lesson)
        await person.press("h home down down e d o g s escape")
        assert "Hint: On the last message" in narration(person)
        assert "Not yet: it loses the cache" in narration(person)
        await person.press("exclamation_mark")
        assert "Done" in narration(person)
        view = person.main.view
        paths = [("tools",), ("system",), *(("messages", index) for index in range(6))]
        assert [path for path in paths if view.is_changed(path)] == [("messages", 5)]


async def test_a_task_is_neither_solved_by_the_fix_key_nor_skipped_by_one_space():
    lesson = lessons_named("2")
    async with using(size=SMALL, start=lesson) as person:
        await reach_task(person, lesson)
        await person.press("f enter space")
        assert narration(person).startswith("This request gets a 400")
        assert "The task is not done yet" in person.screen
        await person.press("space")
        assert "to take away" in person.screen
    assert not load_progress().is_finished(lesson)


async def test_solved_lessons_are_ticked_and_the_course_resumes():
    lesson = lessons_named("8")
    async with using(size=SMALL, start=lesson) as person:
        await reach_task(person, lesson)
        await person.press("exclamation_mark space space enter space")
    async with using(size=SMALL, start="lessons") as person:
        await person.see("Lessons")
        assert re.search(r"✔  8  History.*\n.*▌▸  9  Whose", person.screen)
        await person.press("enter")
        assert "step 2 of 4" in person.screen


async def test_the_tour_is_narrated_and_opens_at_its_top():
    async with using(size=SMALL, start=tour()) as person:
        await person.see("step 1 of 7")
        assert "TOOLS" in person.screen
        assert json_pane(person).startswith('{"model"')


async def test_a_folder_opens_as_a_course_and_a_demonstration_is_finished_by_watching_it():
    own_lesson(OWN.replace("Mine", "Tenth"), "course/10-last.toml")
    own_lesson(OWN, "course/9-first.toml")
    course = lessons_named("course")
    assert [lesson.title for lesson in course.lessons] == ["Mine", "Tenth"]
    async with using(size=SMALL, start=course) as person:
        await person.see("Tenth")
        await person.press("enter")
        assert narration(person) == "Look here."
        await person.press("space")
        assert re.search(r"✔  1  Mine.*\n.*▌   2  Tenth", person.screen)
    assert [load_progress().is_finished(lesson) for lesson in course.lessons] == [True, False]


def test_narration_takes_bold_and_code():
    assert narrated("Pass **all of `tools`**, and `**kwargs` or `**more`.\n```python\nf(**a, **b)\n```") == (
        ("Pass ", ""),
        ("all of ", "bold"),
        ("tools", "call"),
        (", and ", ""),
        ("**kwargs", "call"),
        (" or ", ""),
        ("**more", "call"),
        (".\n", ""),
        ("f(**a, **b)", "code:python"),
    )


def test_the_built_in_course_passes_its_own_check(cli):
    ran = cli("learn", "--check")
    assert ran.status == 0
    assert [line[0] for line in ran.out.splitlines()] == ["✔"] * len(LESSONS)


def test_check_fails_on_a_solution_that_misses_its_goal_and_goes_on_past_a_broken_lesson(cli):
    own_lesson(OWN + OWN_TASK.replace('text = "metres"', 'text = "feet"'), "course/1.toml")
    own_lesson(OWN.replace('show = ["start"]', 'show = ["start"], cursor = "messages.7"'), "course/2.toml")
    ran = cli("learn", "--check", "course")
    assert ran.status == 1
    assert ran.out.splitlines() == [
        "✖ 1.toml: the solution misses its goal: the model does not see “feet” in a system message.",
        "✔ 2.toml: 1 step, and no task",
        "  ▲ step 1: the cursor `messages.7` is no place in its request",
    ]
    own_lesson("title = 1", "course/0.toml")
    ran = cli("learn", "--check", "course")
    assert (ran.status, len(ran.out.splitlines())) == (2, 3)
    assert "0.toml" in ran.err


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ('show = ["start"]}', 'show = ["strat"]}', "step 1: `strat` is not a request"),
        ('show = ["start"]}', 'show = ["start"], turn = 9}', "step 1: there is no turn 9"),
        ('show = ["start"]}', 'show = ["start"], platform = "moon"}', "step 1: `moon` is not one of the platforms"),
        ('like = "start"', 'like = "end"', "task: requests.end: it is `like` itself"),
        ('like = "start"', 'like = "start", set."messages.5.role" = "user"', "task: requests.end: `messages.5.role`"),
        ('like = "start"', 'file = "request.json", number = 0', "task: requests.end: there is no request 0"),
        ("goal = {", "goal = {continues = 2, ", "task: there is no request 2"),
    ],
)
def test_a_mistake_in_a_lesson_is_named_before_it_opens(right, wrong, complaint):
    file = own_lesson((OWN + OWN_TASK).replace(right, wrong))
    with pytest.raises(InputError, match=re.escape(f"mine.toml: {complaint}")):
        lessons_named(str(file))


def test_the_requests_in_view_become_a_lesson_that_shows_the_same_miss():
    workspace = Workspace.read_whole(Log(str(AGENT_LOG)))
    workspace.number = 8
    lesson = lessons_named(str(write(lesson_starter(workspace, ("system",)), "clock.toml")))
    [step] = lesson.steps
    assert (step.show, step.cursor) == (["earlier", "start"], "system")
    assert workspace_for(lesson, step).report.miss.reason.detail == "a timestamp in system.0 changed"


def test_a_saved_lesson_keeps_any_text_and_no_credential():
    awkward = "''' \"\"\" '''' \\ \x7f \x1b 雪"
    server = {"type": "url", "name": "roads", "url": "https://roads.example", "authorization_token": "hunter2hunter2"}
    workspace = Workspace.read_whole(Log(str(write(body(user(awkward), mcp_servers=[server])))))
    file = write(lesson_starter(workspace, ()), "awkward.toml")
    assert request_named(lessons_named(str(file)), "start").get("messages", 0, "content") == awkward
    assert "hunter2" not in file.read_text()


async def test_the_app_saves_the_start_of_a_lesson_and_opens_it():
    async with using(write(body(ASK)), size=SMALL) as person:
        await person.press("c x l enter")
        await person.see("Wrote request.toml")
        await person.main.controllers["files"].open_file(Path("request.toml"))
        await person.see("Say what to notice here.")
