"""The cost screen, the list of sessions and the way to a subagent, as a user works them at 80x24."""

from pathlib import Path

import pytest

from inspector.tui.options import Options
from scripts.pilot import using
from tests.session.test_story import orchard
from tests.spending.test_sessions import elms, pears
from tests.support.agent_traffic import orchard_log
from tests.support.helpers import TOUR, write_log

SMALL = (80, 24)


@pytest.fixture
def projects():
    folder = Path.home() / ".claude" / "projects"
    elms().save(folder / "orchard")
    pears().save(folder / "barn")
    return folder


def line_with(person, words):
    return next(line for line in person.lines if words in line)


async def test_the_context_leads_to_the_largest_block():
    async with using(write_log(orchard_log()), size=SMALL) as person:
        await person.press("comma comma t 3")
        await person.see("Where the 4,200 tokens of request 4 go")
        assert "▌" in line_with(person, "results of Read · Read trees.csv")
        await person.press("enter")
        assert person.main.workspace.number == 4
        assert person.main.rows.cursor == ("messages", 2, "content", 0)


async def test_the_pages_of_the_bill():
    async with using(write_log(orchard_log()), size=SMALL) as person:
        await person.press("t 4")
        await person.see("$0.05 at list prices · 6 requests")
        assert "$0.0018" in line_with(person, "subagent: Count pears")
        await person.press("right")
        await person.see("MCP server barn")
        assert "Read trees.csv" not in line_with(person, "results of Read")
        await person.press("l down")
        await person.see("was carried through 3 requests")
        await person.press("right right right")
        await person.see("never called: 2")
        await person.press("left")
        await person.see("Tool results, largest first")
        await person.press("enter")
        assert person.main.workspace.number == 2
        assert person.main.rows.cursor == ("messages", 2, "content", 0)


async def test_what_a_compaction_dropped_opens_in_the_request_before_it():
    async with using(write_log(orchard_log()), size=SMALL) as person:
        await person.press("t 7")
        await person.see("Request 6: compacted from 4,200 to 1,000 tokens")
        assert "Two elms are sick." in person.screen
        await person.press("down down down down down down")
        assert "▌" in line_with(person, "Read trees.csv")
        await person.press("enter")
        assert person.main.workspace.number == 4


async def test_the_context_of_a_draft_follows_its_edits():
    async with using(TOUR, size=SMALL) as person:
        await person.press("t 3")
        await person.see("tokens of the request go")
        before = line_with(person, "tokens of the request go")
        await person.press("escape home down down delete t")
        await person.see("tokens of the request go")
        assert line_with(person, "tokens of the request go") != before


async def test_to_a_subagent_and_back_to_its_call():
    async with using(write_log(orchard_log()), size=SMALL) as person:
        await person.press("c g")
        assert person.main.workspace.number == 3
        await person.press("c g")
        assert (person.main.workspace.number, person.main.rows.cursor[0]) == (2, "reply")
        await person.press("c g")
        assert person.main.workspace.number == 3


async def test_the_welcome_screen_leads_to_the_session_that_wasted_most(projects):
    async with using(size=SMALL) as person:
        await person.see("$0.78  Check the elms.")
        await person.press("end up up enter")
        await person.see("2 sessions")
        assert "▌" in line_with(person, "Count the pears.")
        await person.press("s")
        assert "▌" in line_with(person, "Check the elms.")
        await person.press("enter")
        await person.until(lambda: len(person.main.workspace.reports) == 3)
        await person.press("t 4")
        await person.see("lost to cache misses")
        assert "100,000" in line_with(person, "request 3:")


async def test_sessions_are_filtered_by_typing(projects):
    async with using(start=projects / "orchard", size=SMALL) as person:
        await person.see("1 session ·")
    async with using(TOUR, size=SMALL) as person:
        await person.press("<sessions>")
        await person.see("2 sessions")
        await person.press("slash o r c h")
        await person.see("1 session · 3 requests")
        await person.press("escape")
        await person.see("2 sessions")
        await person.press("escape")
        assert person.app.screen is person.main


async def test_sessions_take_the_keys_of_the_table_of_requests(projects):
    async with using(TOUR, size=SMALL) as person:
        await person.press("<sessions>")
        await person.see("cost↓")
        await person.press("r")
        assert "cost↑" in person.screen
        assert "▌" in line_with(person, "Check the elms.")
        await person.press("slash p e a r s enter")
        await person.see("1 session ·")
        await person.press("enter")
        await person.until(lambda: person.app.screen is person.main)


async def test_a_missing_folder_of_sessions_is_said():
    async with using(TOUR, size=SMALL) as person:
        await person.press("<sessions>")
        await person.see("no such folder")
        await person.press("s enter slash a escape escape")
        assert person.app.screen is person.main


async def test_the_largest_share_has_the_full_bar_however_small_it_is():
    async with using(write_log(orchard_log()), size=SMALL) as person:
        await person.press("t 5 left")
        await person.see("never called: 2")
        assert "█" * 10 in line_with(person, "▌")


async def test_a_session_that_was_found_opens_at_the_match():
    write_log(orchard(), "logs/pears.jsonl")
    write_log(orchard_log(), "logs/other.jsonl")
    async with using(start=Path("logs"), options=Options(sought="no signal"), size=SMALL) as person:
        await person.see("request 2, messages.2.content.1: No signal")
        assert "1 session ·" in person.screen
        await person.press("enter")
        await person.until(lambda: person.main.rows.cursor == ("messages", 2, "content", 1))
        assert person.main.workspace.number == 2


async def test_the_page_on_time_leads_to_a_failed_call():
    async with using(write_log(orchard()), size=SMALL) as person:
        await person.press("t 5")
        await person.see("Tools and time: 10.5 s in all")
        assert "5 time" in person.screen
        await person.press("end enter down enter")
        await person.until(lambda: (person.main.workspace.number, person.main.rows.cursor[:1]) == (1, ("reply",)))
