"""Exporting what is on the screen."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest

from inspector.lessons.courses import lessons_named
from inspector.rules.examples import user
from scripts import pilot
from tests.support.helpers import answered, body, write, write_log
from tests.support.pages import Parsed, requests_in

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw


@pytest.mark.parametrize(("letter", "file"), [("m", "request.md"), ("v", "request.svg")])
async def test_the_view_is_exported_with_its_content_escaped(letter, file):
    async with using(write(body(user("<script>|x")))) as person:
        await person.type(f"cx{letter}")
        await person.see("A file name")
        await person.press("enter")
    assert "script" in Path(file).read_text()
    assert "<script>" not in Path(file).read_text()


async def test_the_svg_fetches_nothing():
    async with using(write(body(user("@font-face {x}")))) as person:
        await person.type("cxv")
        await person.see("A file name")
        await person.press("enter")
    picture = ElementTree.parse("request.svg").getroot()
    assert "url(" not in picture.find("{*}style").text
    assert "@font-face {x}" in "".join(picture.itertext()).replace("\xa0", " ")


async def test_the_svg_is_valid_xml_whatever_the_content():
    awkward = "a\ufffe\uffff\x00\x0b\x1b\ud83d ]]> <!-- &amp; &#0; \"' \U0001f3d4z"
    async with using(write(body(user(awkward), model=awkward), "<a&b>\uffff.json")) as person:
        await person.type("cxv")
        await person.see("A file name")
        await person.press("enter")
    text = "".join(ElementTree.parse("request.svg").getroot().itertext())
    assert all(part in text for part in ("]]>", "<!--", "&amp;", "&#0;", "\U0001f3d4z", "<a&b>"))


async def test_a_recorded_request_offers_the_command_that_reruns_from_it():
    log = write_log([answered(body(user(words))) for words in ("Open?", "Shut?")], "a run.jsonl")
    async with using(log) as person:
        await person.type("cxg")
        await person.see("--replies 'a run.jsonl' --live-from 2")


async def export_page(person, letter):
    await person.type("Wh")
    await person.see("This request, redacted")
    await person.type(letter)
    await person.see("A file name")
    await person.press("enter")
    await person.see("Wrote")


@pytest.mark.parametrize(("letter", "has_content"), [("h", True), ("r", False)])
async def test_the_page_of_a_request_has_its_edits(letter, has_content):
    async with using(write(body(user("Is the zebra open?")))) as person:
        await person.type("as")
        await person.type("Giraffes only.")
        await person.press("enter")
        await export_page(person, letter)
    text = Parsed(Path("request.html").read_text()).text
    assert "Edited, and not sent" in text
    assert "messages.1 added" in text
    assert ("zebra" in text, "Giraffes only." in text) == (has_content, has_content)


@pytest.mark.parametrize(("letter", "has_content"), [("l", True), ("x", False)])
async def test_the_page_of_a_log_has_every_request(letter, has_content):
    async with using(
        write_log([answered(body(user(words))) for words in ("Zebra?", "Giraffe?")], "zoo.jsonl")
    ) as person:
        await export_page(person, letter)
    page = Path("log.html").read_text()
    assert len(list(requests_in(page))) == 2
    assert [words in page for words in ("Zebra?", "Giraffe?", "zoo.jsonl")] == [has_content] * 3


@pytest.mark.parametrize("is_a_log", [False, True])
async def test_an_export_never_replaces_the_open_file(is_a_log):
    request = body(user("Open?"))
    file = write_log([answered(request)]) if is_a_log else write(request)
    before = Path(file).read_bytes()
    async with using(file) as person:
        await person.type("Whh")
        await person.see("A file name")
        await person.type(Path(file).name)
        await person.press("enter")
        await person.see("this is the open file")
    assert Path(file).read_bytes() == before


async def test_a_running_lesson_is_exported_as_a_page():
    async with using(start=lessons_named("placement")) as person:
        await export_page(person, "e")
    assert Parsed(Path("lesson.html").read_text()).values_of("id")[:2] == ["placement.1", "placement.2"]
