"""Finding one's way through a request and a log."""

import json
from functools import partial

from inspector.rules.examples import AGAIN, ANSWER, ASK, user
from inspector.tui.keys import Mode
from scripts import pilot
from tests.support.helpers import AGENT_LOG, TOUR, body, write_log

using = partial(pilot.using, size=(100, 28))  # both sides fit, and a small screen is quick to draw


async def test_travelling_rewinds_the_prompt_until_escape():
    async with using(TOUR) as person:
        await person.press("[ [ [")
        assert (person.main.view.at, person.main.rows.cursor) == (2, ("messages", 2))
        await person.press("escape")
        assert person.main.view.at is None


async def test_go_to_takes_a_pasted_error():
    async with using(TOUR) as person:
        await person.type(":400 messages.6.content.1: no\n")
        assert person.main.rows.cursor == ("messages", 6, "content", 1)


async def test_the_mouse_selects_a_request_and_a_row():
    async with using(AGENT_LOG) as person:
        await person.see("request 30 of 30")
        await person.pilot.click(person.main.header.timeline, offset=(5, 1))
        await person.see("request 2 of 30")
        await person.click("On to shelf 1.")
        await person.press("c y")
        assert json.loads(person.app.clipboard)["content"][0]["text"] == "On to shelf 1."


async def test_the_keys_for_misses_errors_and_the_diff():
    async with using(AGENT_LOG) as person:
        await person.see("request 30 of 30")
        await person.press("m t")
        assert "Request 8 continues request 7" in person.screen
        await person.press("escape d enter")
        assert (person.main.mode, "request 7" in person.screen) == (Mode.COMPARING, True)
        await person.press("delete escape x")
        assert (person.main.workspace.number, person.main.rows.cursor) == (26, ("messages", 76))
        assert not person.main.workspace.drafts.unsaved
        await person.press("v home enter")
        assert person.main.workspace.number == 1


async def test_the_filter_keeps_to_one_conversation():
    other = body(user("Name this chat."))
    async with using(write_log([body(ASK), other, body(ASK, ANSWER, AGAIN)])) as person:
        await person.see("request 3 of 3")
        await person.press("c f down enter ,")
        assert person.main.workspace.number == 1


async def test_going_to_a_request_clears_the_filter_only_if_it_would_hide_it():
    other = body(user("Name this chat."))
    async with using(write_log([body(ASK), other, body(ASK, ANSWER, AGAIN)])) as person:
        workspace = person.main.workspace
        await person.press("c f down enter")
        await person.type(":#1\n")
        assert (workspace.number, workspace.conversation) == (1, 1)
        await person.type(":#2\n")
        assert (workspace.number, workspace.conversation) == (2, None)
