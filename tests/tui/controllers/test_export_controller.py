"""Exporting what is on the screen."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest

from inspector.rules.examples import user
from scripts import pilot
from tests.support.helpers import answered, body, write, write_log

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
