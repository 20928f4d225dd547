import re
from pathlib import Path

import pytest

from inspector.base.errors import InputError
from inspector.editing.workspace import Workspace
from inspector.lessons.courses import built_in_lessons, lessons_named, load_progress
from inspector.lessons.lesson import narrated
from inspector.lessons.staging import request_named, workspace_for
from inspector.lessons.starter import lesson_starter
from inspector.logs.log import Log
from inspector.present.spans import text_of
from inspector.rules.examples import ASK, user
from inspector.tui.keys import symbol
from scripts.pilot import using
from tests.support.helpers import AGENT_LOG, body, write

LESSONS = built_in_lessons()
SMALL = (80, 24)
BETA = re.compile(r"(?:mid-conversation|inline-tools|mcp-client)-[\w-]*\w")

# For each lesson: the keys that its hint leads to, with text in quotes, and syntax that its steps must show as JSON.
EXPECTED = {
    "append": ("a s 'Dogs may now travel.' enter", ['"role": "system"']),
    "placement": ("c ]", ['"role": "system"', '"tool_removal"']),
    "turn-scoped": ("a r 'be brief' enter", ['"clear_at": "next_user_message"', '"cache_control"']),
    "tools": (
        "a plus enter a minus down enter",
        ['"tool_removal"', '"tool_addition"', '"tool_definition"', '"cache_control"', '"mcp_toolset"'],
    ),
    "effort": ("a e down down enter", ['"content": [], "output_config": {"effort": "high"}']),
    "breakpoints": ("up up up b c h", ['"cache_control": {"type": "ephemeral"', '"signature"']),
    "authority": ("a s 'Express mode is off.' enter", ['"role": "system"', '"tool_result"']),
    "rejections": ("c d a minus down enter", ['"tool_reference"', '"defer_loading": true', '"anthropic_beta"']),
    "misses": ("enter down c ] c ] up up c ]", ['"clear_at"']),
    "story": ("comma comma a minus down enter", ['"is_error": true']),
    "why": ("up up delete", ['"tool_use"']),
}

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
    below = re.search(r"─ \S+ JSON ─+\n(.*)\n", person.screen, re.DOTALL)
    return " ".join(below[1].split())


async def reach_task(person, lesson):
    await person.until(lambda: narration(person))
    await person.press("space " * len(lesson.steps))


async def perform(person, keys):
    for number, part in enumerate(keys.split("'")):
        await (person.type(part) if number % 2 else person.press(part))


def offers(person, keys):
    shown = " ".join(map(symbol, keys.split()))
    return f" {shown} " in person.lines[-1]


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
            await person.until(lambda step=step: narration(person) == text_of(narrated(f"{step.say} {step.in_app}")))
            shown.append(json_pane(person))
            assert step.title in person.lines[0]
            assert all(offers(person, keys) for keys in ("space", *step.keys))
            assert all(re.search(r"\d{4}-\d\d-\d\d$", beta) for beta in BETA.findall(person.screen))
            await person.press("space")
        assert "Done" not in narration(person)
        assert not re.search(r"\.  f \w", person.screen)
        assert all(offers(person, keys) for keys in ("h", "!", *lesson.task.keys))
        await perform(person, keys)
        assert "Done" in narration(person)
        await person.press("space")
        assert lesson.ending.say.splitlines()[-2] in person.screen
    assert load_progress().is_finished(lesson)
    assert all(shown)
    assert [each for each in syntax if each not in " ".join(shown)] == []


async def test_the_bundled_agent_is_held_fixed_and_runs_to_its_end():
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
        await person.press("comma comma")
        assert "Done" in narration(person)
        await person.press("space")
        assert "s send on" not in person.screen
        assert "client." in person.screen


async def test_an_agent_that_ends_on_a_wrong_answer_says_what_was_wrong_and_how_to_try_again():
    lesson = lessons_named("holds")
    async with using(size=SMALL, start=lesson) as person:
        await reach_task(person, lesson)
        await person.see("s send on")
        await person.press("delete s")
        await person.until(lambda: "The agent has ended, but what was messages.4 has to stay" in narration(person))
        await person.press("backspace space")
        await person.see("s send on")
    assert not load_progress().is_finished(lesson)


async def test_why_asks_the_scripted_model_and_finds_what_the_lesson_says(server):
    lesson = lessons_named("why")
    quoted = lesson.steps[2].say.partition("```text\n")[2].removesuffix("\n```")
    async with using(size=SMALL, start=lesson) as person:
        await person.press("space c w")
        await person.see("a lesson's scripted model answers")
        await person.press("enter")
        await person.see("no other part was found to matter")
        assert [line for line in quoted.splitlines() if line not in person.screen] == []
        await person.press("escape space space c w")
        await person.see("enter run")
        await person.press("enter")
        await person.see("no other part was found to matter")
        await person.press("escape delete")
        assert "Done" in narration(person)
        await person.press("space")
        assert person.main.destination == person.main.options.destination
    assert server.received == []


async def test_a_strangers_lesson_sends_nothing_through_the_scripted_model_and_cannot_name_a_command(server):
    with pytest.raises(InputError, match=r"task\.agent"):
        lessons_named(str(own_lesson(OWN + OWN_TASK + 'agent = "touch owned"')))
    text = OWN.replace('show = ["start"]', 'show = ["start"], scripted = true, keys = ["s"]')
    async with using(size=SMALL, start=lessons_named(str(own_lesson(text)))) as person:
        await person.see("s send")
        await person.press("s")
        await person.see("Shall I book it?")
    assert server.received == []


async def test_a_sentence_is_judged_once_it_is_whole():
    lesson = lessons_named("11")
    async with using(size=SMALL, start=lesson) as person:
        await perform(person, "space space a s 'Express mode is off'")
        assert "Done" not in narration(person)
        await perform(person, "' limits to nobody: it stays on.' enter")
        assert "Not yet: what you add at the end has to say just “Express mode is off.”" in narration(person)
    assert not load_progress().is_finished(lesson)


async def test_looking_at_the_request_before_does_not_solve_a_task():
    lesson = lessons_named("misses")
    async with using(size=SMALL, start=lesson) as person:
        await reach_task(person, lesson)
        await person.press("comma")
        assert "Done" not in narration(person)
        await person.press("exclamation_mark")
        assert "Done" in narration(person)
        assert person.main.workspace.number == 15


async def test_a_goal_that_names_no_request_is_met_by_editing_any_and_by_looking_at_none():
    task = OWN_TASK.replace('show = ["start"]', 'show = ["start", "end", "start"]')
    lesson = lessons_named(str(own_lesson(OWN + task)))
    async with using(size=SMALL, start=lesson) as person:
        await person.press("space comma")
        assert "Done" not in narration(person)
        await perform(person, "comma a s 'In metres, please.' enter")
        assert "Done" in narration(person)


@pytest.mark.parametrize("size", [SMALL, (160, 50)])
async def test_the_narration_is_at_the_top_and_the_footer_has_the_keys_of_the_step(size):
    async with using(size=size, start=lessons_named("turn-scoped")) as person:
        await person.press("space space")
        assert person.lines[0].startswith("╭─ step 3 of 7 · It was seen in its turn ─")
        frame = person.screen.partition("╰")[0].splitlines()[1:]
        assert max(len(line.strip("│ ")) for line in frame) <= 88
        assert person.lines[-1].strip() == "space next  [ ] turn  backspace back  ? help  q quit"


async def test_a_task_done_the_costly_way_is_not_done_and_its_solution_marks_only_what_it_changes():
    lesson = lessons_named("1")
    async with using(start=lesson) as person:
        await reach_task(person, lesson)
        await person.press("h home down down e d o g s escape")
        assert "Hint: Leave system alone, and add to the end of messages. There, press a" in narration(person)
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
    lesson = lessons_named("effort")
    async with using(size=SMALL, start=lesson) as person:
        await reach_task(person, lesson)
        await person.press("exclamation_mark space space enter space")
    async with using(size=SMALL, start="lessons") as person:
        await person.see("Lessons")
        assert re.search(r"✔ Per-message effort.*\n.*▌ +▸ Breakpoints", person.screen)
        await person.press("enter")
        assert "step 2 of 7" in person.screen


async def test_the_tour_comes_first_on_the_start_screen_and_opens_at_its_top():
    async with using(size=SMALL) as person:
        await person.see("A tour")
        await person.press("enter")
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
        assert re.search(r" 1 ✔ Mine.*\n.*▌ 2   Tenth", person.screen)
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
        ("goal = {", "goal = {request = 3, ", "task: there is no request 3"),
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
