"""Keys that are typed before the screen is ready for them."""

import asyncio
from threading import Event

import pytest

from inspector.live.send.dispatch import Dispatcher
from inspector.rules.examples import ASK, assistant, call, text, user
from inspector.tui import typeahead
from inspector.tui.keys import Mode
from scripts.loopback import Answer, events
from scripts.pilot import using
from tests.support.helpers import MISPLACED, body, write

SMALL = (80, 24)


@pytest.mark.parametrize(
    ("keys", "question"),
    [("s\n\n", "enter send"), ("iSure?\n\n", "enter send"), ("ss\n", "enter send"), ("%\n", "enter run")],
)
async def test_nothing_typed_ahead_approves_a_send(server, keys, question):
    async with using(write(body(ASK)), size=SMALL) as person:
        await person.type(keys)
        await person.see(question)
        assert server.received == []
        await person.press("enter")
        await person.until(lambda: server.received)


async def test_nothing_typed_ahead_forces_a_send(server):
    async with using(MISPLACED, size=SMALL) as person:
        await person.type("s!\n")
        await person.see("typed ahead are no answer")
        assert ("Not sent" in person.screen, server.received) == (True, [])


async def test_a_turn_typed_ahead_of_the_question_waits_in_its_form(server):
    async with using(write(body(ASK)), size=SMALL) as person:
        await person.type("sithe queue\n")
        await person.press("enter")
        await person.see("Noted.")
        await person.until(lambda: person.main.mode is Mode.BROWSING)
        assert ("the queue" in person.screen, len(server.received)) == (True, 1)
        await person.press("enter")
        await person.until(lambda: len(server.received) == 2)
    assert server.received[1].json["messages"] == [ASK, assistant(text("Noted.")), user("the queue")]


async def test_keys_wait_for_a_question_that_is_slow_to_come(server, monkeypatch):
    is_loaded = Event()
    new_sender = Dispatcher._new_sender
    monkeypatch.setattr(Dispatcher, "_new_sender", lambda self: is_loaded.wait() and new_sender(self))
    async with using(write(body(ASK)), size=SMALL) as person:
        typing = asyncio.create_task(person.type("sithe queue\n"))
        await person.until(lambda: person.app.type_ahead._looks > typeahead._MOST_LOOKS)
        is_loaded.set()
        await typing
        await person.see("typed ahead are no answer")
        await person.press("escape i")
        assert ("the queue" in person.screen, server.received) == (True, [])


async def test_a_turn_typed_ahead_outlasts_a_send_that_is_called_off(server):
    async with using(write(body(ASK)), size=SMALL) as person:
        await person.type("sithe queue\n")
        await person.press("escape i")
        assert ("the queue" in person.screen, server.received) == (True, [])


@pytest.mark.parametrize("reply", [text("Yes."), call("toolu_1")])
async def test_the_next_turn_is_typed_while_a_reply_arrives(server, reply):
    is_call = reply["type"] == "tool_use"
    go_on = Event()
    first, *others = events(reply, stop="tool_use" if is_call else "end_turn")
    server.answers.append(Answer([first, go_on, *others]))
    async with using(write(body(ASK)), size=SMALL) as person:
        await person.press("s enter")
        await person.until(lambda: person.main.mode is Mode.SENDING)
        await person.type("ithe queue\n")
        await person.see("still arriving")
        go_on.set()
        await person.until(lambda: person.main.mode is Mode.BROWSING)
        await person.until(lambda: "still arriving" not in person.screen)
        await person.press("enter")
        if is_call:
            await person.see("waits for tool results")
            assert ("the queue" in person.screen, len(server.received)) == (True, 1)
        else:
            await person.until(lambda: len(server.received) == 2)
            assert server.received[1].json["messages"] == [ASK, assistant(reply), user("the queue")]


async def test_a_turn_can_be_typed_ahead_and_left_while_the_reply_arrives(server):
    go_on = Event()
    first, *others = events("Yes.")
    server.answers.append(Answer([first, go_on, *others]))
    async with using(write(body(ASK)), size=SMALL) as person:
        await person.press("s enter")
        await person.until(lambda: person.main.mode is Mode.SENDING)
        await person.type("ithe queue")
        await person.press("escape")
        go_on.set()
        await person.see("Waiting for you")
        await person.press("i")
        await person.see("the queue")
