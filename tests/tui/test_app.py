"""Finding one's way in the app: its keys, its lists and its dialogs."""

import json
from functools import partial
from itertools import combinations
from pathlib import Path
from threading import Event
from xml.etree import ElementTree

import pytest
from textual.events import Paste

from inspector.rules.examples import AGAIN, ANSWER, ASK, user
from inspector.session.search import Search
from inspector.tui.controllers.registry import CONTROLLERS
from inspector.tui.keys import ALL_KEYS
from inspector.tui.modes import Mode
from inspector.tui.widgets import footer
from scripts import pilot, specimens
from tests.support.helpers import AGENT_LOG, MISPLACED, TOUR, body, write, write_log

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw

SMALL = (80, 24)


def test_no_two_keys_of_one_name_apply_at_once():
    for first, second in combinations(ALL_KEYS, 2):
        if set(first.keys.split()) & set(second.keys.split()) and first.modes & second.modes:
            assert set(first.needs) & set(second.unless) or set(second.needs) & set(first.unless), (first, second)


def test_every_key_and_footer_entry_names_an_action():
    controllers = {kind.NAME: kind for kind in CONTROLLERS}
    for key in ALL_KEYS:
        name, _, action = key.action.partition("(")[0].partition(".")
        assert name == "app" or hasattr(controllers[name], f"action_{action}"), key
    in_footer = {action for entry in footer.ENTRIES for action in entry.actions.split()}
    assert in_footer <= {key.action for key in ALL_KEYS}


async def test_travelling_rewinds_the_prompt_until_escape():
    async with using(TOUR) as person:
        await person.press("[ [ [")
        assert (person.main.view.at, person.main.cursor) == (2, ("messages", 2))
        await person.press("escape")
        assert person.main.view.at is None


async def test_a_problem_is_listed_and_explained():
    async with using(MISPLACED) as person:
        await person.press("g tab")
        assert "problems (" in person.screen
        await person.press("enter")
        assert "The API says" in person.screen
        await person.press("escape")
        assert (person.main.cursor, "problems (" in person.screen) == (("messages", 5), False)


async def test_go_to_takes_a_pasted_error():
    async with using(TOUR) as person:
        await person.type(":400 messages.6.content.1: no\n")
        assert person.main.cursor == ("messages", 6, "content", 1)


async def test_the_mouse_selects_a_request_and_a_row():
    async with using(AGENT_LOG) as person:
        await person.see("request 30 of 30")
        await person.pilot.click(person.main.header.timeline, offset=(5, 1))
        await person.see("request 2 of 30")
        await person.click("On to shelf 1.")
        await person.press("y")
        assert json.loads(person.app.clipboard)["content"][0]["text"] == "On to shelf 1."


async def test_the_keys_of_the_footer_and_of_a_dialog_take_clicks():
    async with using(AGENT_LOG, size=SMALL) as person:
        await person.see("request 30 of 30")
        await person.click(", . request")
        assert person.main.workspace.number == 29
        await person.click(". request")
        assert person.main.workspace.number == 30
        await person.click("? help")
        assert "Signs" in person.screen
        await person.click("esc close")
        assert person.app.screen is person.main


async def test_the_keys_for_misses_errors_and_the_diff():
    async with using(AGENT_LOG) as person:
        await person.see("request 30 of 30")
        await person.press("m w")
        assert "Request 8 continues request 7" in person.screen
        await person.press("escape d enter")
        assert (person.main.mode, "request 7" in person.screen) == (Mode.COMPARING, True)
        await person.press("D escape x")
        assert (person.main.workspace.number, person.main.cursor) == (26, ("messages", 76))
        assert not person.main.workspace.drafts.unsaved
        await person.press("v home enter")
        assert person.main.workspace.number == 1


async def test_search_counts_its_matches_and_goes_round_the_log():
    first = [user("A marmot."), ANSWER, user("Two marmots.")]
    other = body(user("No animals here."))
    async with using(write_log([body(*first), body(user("A MARMOT again.")), other])) as person:
        await person.type("/marmot\n")
        await person.see("Match 1 of 2 in this request · 3 matches in the log")
        assert (person.main.workspace.number, person.main.cursor[:2]) == (1, ("messages", 0))
        await person.press("n")
        await person.see("Match 2 of 2")
        await person.press("n")
        await person.see("Match 1 of 1")
        assert person.main.workspace.number == 2
        await person.press("N")
        await person.see("Match 2 of 2")
        await person.type("/ibex\n")
        await person.see("“ibex” is not in this log.")


async def test_keys_work_while_a_search_is_under_way(monkeypatch):
    may_end = Event()
    monkeypatch.setattr(Search, "in_log", lambda *_: may_end.wait(60) and [])
    async with using(write_log([body(ASK), body(ASK, ANSWER, AGAIN)])) as person:
        await person.type("/ibex\n")
        await person.see("Searching…")
        await person.press(",")
        assert person.main.workspace.number == 1
        may_end.set()


async def test_the_filter_keeps_to_one_conversation():
    other = body(user("Name this chat."))
    async with using(write_log([body(ASK), other, body(ASK, ANSWER, AGAIN)])) as person:
        await person.see("request 3 of 3")
        await person.press("c down enter ,")
        assert person.main.workspace.number == 1


async def test_going_to_a_request_clears_the_filter_only_if_it_would_hide_it():
    other = body(user("Name this chat."))
    async with using(write_log([body(ASK), other, body(ASK, ANSWER, AGAIN)])) as person:
        workspace = person.main.workspace
        await person.press("c down enter")
        await person.type(":#1\n")
        assert (workspace.number, workspace.conversation) == (1, 1)
        await person.type(":#2\n")
        assert (workspace.number, workspace.conversation) == (2, None)


async def test_the_help_begins_with_the_signs_and_its_pages_hold_every_key():
    async with using(TOUR, size=SMALL) as person:
        await person.press("?")
        assert "Signs" in person.lines[1]
        pages = [person.screen]
        while "next: Signs" not in person.screen:
            await person.press("right")
            pages.append(person.screen)
    everyday = [key for key in ALL_KEYS if Mode.BROWSING in key.modes and not key.needs]
    assert [key.help for key in everyday if key.help not in "".join(pages)] == []


async def test_the_palette_offers_only_what_applies():
    async with using(TOUR) as person:
        await person.press("ctrl+p")
        await person.type("next")
        assert ("next row" in person.screen, "next request" in person.screen) == (True, False)
        await person.press("ctrl+u")
        await person.type("light theme\n")
        await person.until(lambda: not person.app.current_theme.dark)


async def test_the_last_row_of_a_long_list_comes_into_view():
    async with using(TOUR, size=SMALL) as person:
        await person.press("ctrl+p pagedown pagedown pagedown pagedown pagedown pagedown")
        assert any("▌" in line and "Files: quit" in line for line in person.lines)


async def test_the_theme_and_the_view_choices_are_remembered():
    async with using(TOUR) as person:
        await person.press("ctrl+t t V z")
    async with using(MISPLACED) as person:
        shown = person.main.request_view
        assert not person.app.current_theme.dark
        assert (shown.in_force, shown.as_json, shown.zoomed, shown.plain) == (True, True, "right", False)


async def test_damaged_preferences_mean_the_defaults():
    write('{"dark": "very"', Path.home() / ".local/share/inspector/preferences.json")
    async with using(TOUR) as person:
        assert person.app.current_theme.dark


async def test_a_paste_opens():
    async with using() as person:
        person.app.post_message(Paste(specimens.typed()["python call"]))
        await person.see("Col d'Izoard")


async def test_the_picker_finds_a_file_and_remembers_it():
    write(body(ASK), "deep/down/mountain.json")
    async with using() as person:
        await person.click("Open a file")
        await person.see("type to narrow")
        await person.type("mntn\n")
        await person.see("Is the pass open?")
    async with using() as person:
        await person.see("mountain.json")


async def test_a_second_paste_leaves_the_first_within_reach():
    async with using() as person:
        person.app.post_message(Paste(json.dumps(body(ASK, ANSWER, AGAIN))))
        await person.see("And tomorrow?")
        await person.press("D")
        person.app.post_message(Paste(json.dumps(body(user("Other.")))))
        await person.see("Still open, with unsaved changes: pasted request.")
        assert "pasted request 2" in person.lines[0]


async def test_a_bad_paste_comes_back_in_lines_and_the_next_replaces_it():
    async with using() as person:
        await person.click("Paste…")
        person.app.post_message(Paste("client.messages.create(\r  model=MODEL,\r)"))
        await person.see("is not a literal")
        assert any("2" in line and "model=MODEL," in line and "create" not in line for line in person.lines)
        person.app.post_message(Paste(json.dumps(body(ASK))))
        await person.see("Is the pass open?")


@pytest.mark.parametrize(("letter", "file"), [("m", "request.md"), ("v", "request.svg")])
async def test_the_view_is_exported_with_its_content_escaped(letter, file):
    async with using(write(body(user("<script>|x")))) as person:
        await person.type(f"W{letter}")
        await person.see("A file name")
        await person.press("enter")
    assert "script" in Path(file).read_text()
    assert "<script>" not in Path(file).read_text()


async def test_the_svg_fetches_nothing():
    async with using(write(body(user("@font-face {x}")))) as person:
        await person.type("Wv")
        await person.see("A file name")
        await person.press("enter")
    picture = ElementTree.parse("request.svg").getroot()
    assert "url(" not in picture.find("{*}style").text
    assert "@font-face {x}" in "".join(picture.itertext()).replace("\xa0", " ")


async def test_the_svg_is_valid_xml_whatever_the_content():
    awkward = "a\ufffe\uffff\x00\x0b\x1b\ud83d ]]> <!-- &amp; &#0; \"' \U0001f3d4z"
    async with using(write(body(user(awkward), model=awkward), "<a&b>\uffff.json")) as person:
        await person.type("Wv")
        await person.see("A file name")
        await person.press("enter")
    text = "".join(ElementTree.parse("request.svg").getroot().itertext())
    assert all(part in text for part in ("]]>", "<!--", "&amp;", "&#0;", "\U0001f3d4z", "<a&b>"))
