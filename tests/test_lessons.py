import re

import pytest

from inspector.api.errors import InputError
from inspector.lessons.lesson import built_in, lesson_named
from inspector.rules.examples import ASK
from scripts.pilot import using
from tests.helpers import body, write

LESSONS = built_in()
# What the hint says to press.
BY_HAND = [
    "a down down enter d o g s escape",
    "J",
    "b up b",
    "a down down down down enter enter a down down down down enter down enter",
    "a down down down down down down enter w i n d escape",
    "a end up up enter down down enter",
    "b B",
    "a down down enter o p e n escape",
    "D",
    "enter down J J up up J",
]


def narration(person):
    return person.main.narration.text


@pytest.mark.parametrize(("lesson", "keys"), [*zip(LESSONS, BY_HAND, strict=True)], ids=[x.title for x in LESSONS])
async def test_a_lesson_plays_and_its_task_can_be_done(lesson, keys):
    lesson.verify()
    async with using(size=(80, 24), start=lesson) as person:
        for step in lesson.steps:
            await person.until(lambda: narration(person) == step.say.replace("`", ""))  # noqa: B023
            assert len(re.findall(r"[.?!](?: |$)", step.say)) <= 3
            assert person.main.split.size.height >= 9
            await person.press("space")
        await person.press("H")
        assert "Hint" in narration(person)
        await person.press(keys)
        assert "Done" in narration(person)
        await person.press("!")
        assert "Done" in narration(person)


async def test_a_task_done_the_costly_way_is_not_done():
    async with using(start=lesson_named("1")) as person:
        await person.press("space space space space space g down down e d o g s escape")
        assert "Not yet: it loses the cache" in narration(person)


OWN = """
title = "Mine"
summary = "a teacher's own"
requests.start.file = "request.json"
requests.end = {like = "start", set.max_tokens = 5}
steps = [{say = "Look.", show = ["%s"]}]
task = {say = "Do.", show = ["start"], hint = "So.", solution = "end", praise = "Good.", goal = {}}
"""


def test_a_teacher_opens_a_lesson_by_its_path_and_is_told_of_mistakes():
    write(body(ASK))
    assert lesson_named(str(write(OWN % "start", "mine.toml"))).title == "Mine"
    with pytest.raises(InputError, match=r"mine\.toml: step 1: `strat` is not a request"):
        lesson_named(str(write(OWN % "strat", "mine.toml")))


async def test_a_solution_marks_only_what_it_changes():
    async with using(start=lesson_named("1")) as person:
        await person.press("space space space space space !")
        assert [line[:6] for line in person.lines[1:] if "*" in line[:6]] == ["▌ * 5 "]
