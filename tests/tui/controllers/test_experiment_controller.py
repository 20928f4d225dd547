"""Repeating the draft against its original, at 80x24 and through the real SDK."""

from threading import Event

from inspector.editing.draft import Edit
from inspector.rules.examples import ASK, SERVER, TOOLSET, call
from scripts.loopback import Answer, events
from scripts.pilot import using
from scripts.sampling_model import SamplingModel, calls_tool
from tests.support.helpers import answered, body, write, write_log

SMALL = (80, 24)


def words(person):
    return " ".join(person.screen.split())


async def test_the_draft_runs_against_its_original_once_the_user_agrees(server):
    server.model = SamplingModel(calls_tool("refund", lambda sent: sent["system"] == "Pay."))
    log = write_log([answered(body(ASK, system="Pay."), call(name="refund"))])
    async with using(log, size=SMALL) as person:
        workspace = person.main.workspace
        person.main.apply(Edit(workspace.draft.request.set(("system",), "Ask."), ("system",), "edit"))
        await person.press("%")
        await person.see("10 samples each: original, draft")
        assert not server.received
        await person.press("enter")
        await person.see("higher for original than for draft")
        assert "tool:refund 10 of 10 0 of 10" in words(person)
        await person.press("escape")
        assert (len(server.received), len(workspace.reports), workspace.draft.request.get("system")) == (20, 1, "Ask.")


async def test_the_tally_fills_in_and_esc_keeps_it(server):
    never = Event()
    server.answers = [Answer(events("Open."))]
    server.model = lambda _: Answer([never])
    async with using(write(body(ASK)), size=SMALL) as person:
        await person.press("s")
        await person.see("repeat and compare")
        await person.press("%")
        await person.see("10 samples")
        await person.press("enter")
        await person.see("says “Open.”")
        await person.press("escape")
        await person.see("esc close")
        assert "Stopped" in person.screen
        assert "says “Open.” 1" in words(person)
    never.set()


async def test_the_plan_can_be_changed(server):
    async with using(write(body(ASK)), size=SMALL) as person:
        await person.press("%")
        await person.see("10 samples")
        await person.press("e")
        await person.see("count when")
        await person.press("home ctrl+k")
        await person.type("2\tsaid:noted\n")
        await person.see("2 samples")
        await person.press("enter")
        await person.see("2 of 2")


async def test_enter_does_not_repeat_the_effects_of_a_server(server):
    async with using(write(body(ASK, mcp_servers=[SERVER], tools=[TOOLSET])), size=SMALL) as person:
        await person.press("%")
        await person.see("repeat the effects of MCP servers")
        await person.press("enter")
        assert ("run it anyway" in person.screen, server.received) == (True, [])
        await person.press("!")
        await person.see("10 calls")
        assert "of $1.00" in person.screen
