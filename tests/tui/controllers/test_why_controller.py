"""Asking why in the app."""

from threading import Event

from inspector.live.send.destination import Destination
from inspector.rules.examples import assistant, call, result, user
from inspector.tui.options import Options
from scripts.loopback import Answer
from scripts.pilot import using
from tests.cli.test_why import ASKED, CAUSE, REFUND, refunds_for
from tests.support.helpers import at, write, write_log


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
