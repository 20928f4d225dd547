"""Lessons as a page."""

import json
import re
from pathlib import Path

import pytest

from inspector.lessons.courses import built_in_courses
from inspector.page.course_page import course_page
from inspector.rules.examples import assistant, user
from tests.support.helpers import body
from tests.support.pages import HOSTILE, Parsed

NOTICE = {"role": "system", "content": "Pass shut."}
LESSON = f"""
title = "Passes"
summary = "a notice in its place"
requests.early.body = '{json.dumps(body(user("Open?"), assistant("Yes."), NOTICE, user("Still?")))}'
requests.late.body = '{json.dumps(body(user("Open?"), assistant("Yes."), user("Still?"), NOTICE))}'

[[steps]]
title = "Too early"
show = ["early"]
cursor = "messages.2"
tools = true
say = "This `system` message comes **too early**."

[task]
show = ["early"]
say = "Mend it."
hint = "Look down."
in_app = "Press `j`."
solution = "late"
praise = "Now it follows the user."
goal = {{}}

[ending]
show = ["late"]
turn = 1
say = "In code:\\n\\n```python\\nimport anthropic\\n```\\nThat is all."
"""


def taught(text=LESSON, name="passes.toml"):
    file = Path(name).resolve()
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return file


def stage(page, name):
    return re.search(rf'<section[^>]* id="{name}">.*?</section>', page, re.DOTALL)[0]


@pytest.fixture(scope="module")
def built_in():
    return course_page(built_in_courses())


def test_the_courses_have_every_step_and_contents_that_lead_to_each_lesson(built_in):
    page = Parsed(built_in)
    lessons = [lesson for course in built_in_courses() for lesson in course.lessons]
    ids = page.values_of("id")
    assert len(ids) == len(set(ids)) == 1 + sum(1 + len(lesson.stages) for lesson in lessons)
    assert {link.removeprefix("#") for link in page.values_of("href")} == set(ids)
    assert all(lesson.name in ids for lesson in lessons)
    assert "script" not in [tag for tag, _ in page.elements]
    assert str(Path(lessons[0].file).parent) not in built_in


def test_the_course_alone_teaches_clear_at_and_placement(built_in):
    narration = Parsed("".join(re.findall(r'<p class="say">.*?</p>', built_in, re.DOTALL))).text
    assert '"clear_at": "next_user_message"' in narration
    assert "follow a user turn" in narration
    assert not re.search(r"\b[Pp]ress |the panel", built_in)


def test_the_advice_under_the_first_miss_is_what_the_next_step_teaches(built_in):
    assert "as a system message" in Parsed(stage(built_in, "append.2")).text


def test_a_lesson_repeats_neither_its_tools_nor_a_long_story_except_for_the_task(built_in):
    steps = {number: stage(built_in, f"misses.{number}") for number in (1, 2, 3, 4, 7)}
    assert [number for number, step in steps.items() if "3 definitions" in step] == [1, 3, 7]  # 3 is about the tools
    assert [number for number, step in steps.items() if "The story of 30" in step] == [1, 7]


def test_a_step_leaves_out_a_long_run_of_messages_and_the_rest_keep_their_numbers(built_in):
    step = stage(built_in, "breakpoints.5")  # of 27 messages, the first and the last 8 stay
    assert "18 messages left out" in step
    assert re.findall(r'class="index">(\d+)', step) == [str(index) for index in (0, *range(19, 27))]
    assert "left out" not in stage(built_in, "misses.7").partition('class="solution"')[0]


def test_a_step_has_its_narration_and_its_row_marked(cli):
    step = stage(cli("learn", taught(), "--html").out, "passes.1")
    assert Parsed(step).text.startswith("Step 1 Too early This system message comes too early.")
    assert re.findall(r'cursor[^>]*><div class="array"><div class="index">(\d+)', step) == ["2"]
    assert step.count('<details class="outline" open>') == 1
    assert "What is in force after messages.2" in Parsed(step).text


def test_a_task_keeps_its_hint_and_its_solution_folded(cli):
    task = stage(cli("learn", taught(), "--html").out, "passes.2")
    asked, _, solution = task.partition('<details class="solution">')
    assert '<details class="hint"><summary>Hint</summary><p class="say">Look down.' in asked
    assert "400" in asked
    assert "Press" not in task
    assert "fix:" not in asked
    assert all(
        words in solution for words in ("Now it follows the user.", "moved here from messages.", "✔ no findings")
    )


def test_code_is_highlighted_and_what_follows_it_is_kept(cli):
    ending = stage(cli("learn", taught(), "--html").out, "passes.3")
    assert '<pre class="code"><span class="keyword">import</span> anthropic</pre>' in ending
    assert re.match(r"Ending In code: The example.* import anthropic That is all\.", Parsed(ending).text)
    assert '<div class="shown"><details class="example"><summary>' in ending
    assert "what the model saw for messages.1" in ending


def test_a_folder_is_a_course_whose_lessons_each_have_a_link(cli, tmp_path):
    for name in ("1-same", "2-same", "3-contents", '4-a "b" é'):
        taught(name=f"winter/{name}.toml")
    written = cli("learn", tmp_path / "winter", "--html").out
    page = Parsed(written)
    assert [each["id"] for tag, each in page.elements if tag == "article"] == ["same", "same_", "contents_", "a-b-é"]
    assert page.text.startswith("winter winter Each step")
    assert tmp_path.name not in written


def test_a_teachers_text_stays_text(cli):
    bad = json.dumps(HOSTILE.replace("\ud83d", ""))[1:-1]
    lesson = LESSON
    for words in ("Passes", "a notice in", "Too early", "**too early**", "Look down.", "Now it", "import anthropic"):
        lesson = lesson.replace(words, bad)
    page = Parsed(cli("learn", taught(lesson), "--html").out)
    assert not {"script", "img"} & {tag for tag, _ in page.elements}
    assert all(link.startswith("#") for link in page.values_of("href"))
    assert page.text.count("</script><script>window.owned=1</script>") == 8  # the title is there twice


def test_a_broken_lesson_makes_no_page(cli):
    ran = cli("learn", taught(LESSON.replace('solution = "late"', 'solution = "none"')), "--html")
    assert (ran.status, ran.out) == (2, "")
    assert "passes.toml: task: `none` is not a request" in ran.err
