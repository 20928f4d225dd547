"""Repeating the draft against its original, and asking why, through the real SDK."""

from threading import Event

from inspector.editing.draft import Edit
from inspector.live.send.destination import Destination
from inspector.rules.examples import ASK, SERVER, TOOLSET, assistant, call, result, user
from inspector.tui.options import Options
from scripts.loopback import Answer, events
from scripts.pilot import using
from scripts.sampling_model import SamplingModel, calls_tool
from tests.cli.test_why import ASKED, CAUSE, REFUND, refunds_for
from tests.support.helpers import answered, at, body, write, write_log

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


# Asking why


def refund_log():
    return write_log([at(0, ASKED, status=200, response=assistant(REFUND) | {"type": "message"})])


async def test_it_asks_first_then_finds_the_cause_and_marks_it(server):
    server.model = refunds_for(CAUSE)
    async with using(refund_log(), size=(80, 24)) as person:
        await person.press("c w")
        await person.see("tool:issue_refund")
        assert not server.received
        await person.press("enter")
        await person.see("no other part was found to matter")
        assert "without messages.2, result of search_kb   0 of 10" in person.screen
        await person.press("escape")
        await person.see("This is the cause.")
        assert person.main.rows.cursor[:2] == ("messages", 2)
        assert person.main.rows.needle == CAUSE
        assert CAUSE[:20] in person.screen


async def test_escape_stops_it_and_keeps_what_is_known(server):
    model = refunds_for(CAUSE)
    never = Event()

    def stalling(received):
        return model(received) if len(model.bills) < 10 else Answer([never])

    server.model = stalling
    async with using(refund_log()) as person:
        await person.press("c w enter")
        await person.see("leaving out large groups")
        await person.press("escape")
        await person.see("stopped before a cause was confirmed")
        assert "calls issue_refund in 10 of 10 samples" in person.screen
        await person.press("escape")
        assert person.main.rows.needle == ""
    never.set()


async def test_it_is_asked_of_the_call_under_the_cursor(server):
    server.model = refunds_for("toaster")
    turn = [assistant(call("toolu_3", "search_kb"), REFUND), user(result("toolu_3"), result("toolu_2"))]
    async with using(write(ASKED | {"messages": [*ASKED["messages"], *turn]})) as person:
        person.main.rows.go_to(("messages", 3, "content", 1), opened=True)
        await person.press("c w enter")
        await person.see("it did not recur")
        assert "messages.3 calls issue_refund in 0 of 10 samples" in person.screen
        assert len(server.received[0].json["messages"]) == 3


async def test_the_simulator_cannot_tell_why():
    async with using(refund_log(), options=Options(destination=Destination(offline=True))) as person:
        await person.press("c w")
        await person.see("simulator cannot tell why")
