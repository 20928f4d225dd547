"""The debugger as its user meets it, with an agent in another process or in the test."""

import asyncio
import fcntl
import json
import sys
from collections import deque
from contextlib import asynccontextmanager
from pathlib import Path
from random import Random
from threading import Event

import aiohttp
import pytest

from inspector.api.stream import read_response
from inspector.lessons.courses import lessons_named
from inspector.live.debug.debug_run import DebugRun
from inspector.live.debug.debugger import Debugger
from inspector.live.debug.holds import HoldPolicy
from inspector.live.journal import Journal
from inspector.live.record.recorder import Recorder
from inspector.rules.examples import AGAIN, ASK, RULE, TOOLS, assistant, system, text, user
from inspector.tui.app import Inspector
from inspector.tui.options import Options
from scripts.loopback import Answer, events
from scripts.pilot import User
from tests.support.helpers import body

ON_ERRORS = HoldPolicy("error")
AGENT = """
import json
import os, os, sys, urllib.error, urllib.request
for request in sys.argv[1:]:
    try:
        urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", request.encode()).read()
        print("\\x1b[32manswered\\x1b[0m")
    except urllib.error.HTTPError as error:
        sys.exit(json.load(error)["error"]["message"])
sys.exit(3)
"""


@asynccontextmanager
async def debugging(*requests, policy=ON_ERRORS, script=None):
    """With requests, a command that sends them. Without, there is none."""
    command = [sys.executable, "-c", AGENT, *map(json.dumps, requests)] if requests else []
    if script:
        command = [sys.executable, "-c", script]
    debugger = Debugger(policy)
    with Recorder(Journal(Path("run.jsonl")), print, debugger=debugger) as recorder:
        run = DebugRun(debugger, recorder, command, deque())
        run.start()
        app = Inspector([], Options(), agent=run)
        try:
            async with app.run_test(size=(120, 40)) as pilot:
                yield User(app, pilot), run
        finally:
            run.stop()


async def post(run, request, path="/v1/messages"):
    async with aiohttp.ClientSession() as client:
        response = await client.post(f"{run.recorder.url}{path}", json=request)
        return await response.text()


async def test_a_held_error_is_fixed_let_go_and_stays_fixed(server):
    first = body(ASK, RULE, AGAIN)
    second = body(ASK, RULE, AGAIN, assistant(text("Noted.")), ASK)
    async with debugging(first, second) as (person, run):
        await person.see("s send on")
        await person.see("the API would reject it")
        assert server.received == []
        await person.press("f enter s")
        await person.see("exited with 3")
        await person.see("request 2 of 2")
        assert list(run.output) == ["answered", "answered"]
        await person.press("c =")
        await person.see("puts messages.")
        await person.press("enter d")
        await person.until(lambda: not run.debugger.edits)
        await person.press("q")
        await person.until(lambda: not person.app.is_running)
    mended, later = (received.json["messages"] for received in server.received)
    assert [message["role"] for message in mended] == ["user", "user", "system"]
    assert later == [*mended, *second["messages"][3:]]


async def test_quitting_asks_and_then_tells_the_agent_and_sends_nothing(server):
    async with debugging(body(ASK), policy=HoldPolicy("all")) as (person, run):
        await person.see("s send on")
        await person.press("q")
        await person.see("1 held request will get an error")
        await person.press("escape")
        assert run.debugger.held
        await person.press("q")
        await person.see("Quit?")
        await person.press("enter")
        await person.until(lambda: not person.app.is_running)
    assert (list(run.output), run.is_running) == (["inspector debug was closed, and this call was not sent."], False)
    assert server.received == []


async def test_without_a_command_the_line_is_shown_and_a_reply_streams_in(server):
    stream = events("The pass is open until dusk.")
    server.answers.append(Answer([*stream[:4], gate := Event(), *stream[4:]]))
    async with debugging() as (person, run):
        await person.see(f"export ANTHROPIC_BASE_URL={run.recorder.url}")
        call = asyncio.create_task(post(run, body(ASK)))
        await person.see("REPLY     The pass")
        await person.see("1 in flight")
        gate.set()
        await call
        await person.see("until dusk")


async def test_a_draft_outlasts_other_calls_and_can_be_answered_by_hand(server):
    async with debugging() as (person, run):
        await person.see("Waiting")
        await person.press("h a")
        held = asyncio.create_task(post(run, body(ASK, tools=TOOLS)))
        await person.see("s send on")
        await person.press("end e exclamation_mark escape h n")
        await post(run, body(user("Another task")))
        await person.see("request 2 of 2")
        assert "Is the pass open?!" in person.screen
        await person.press("p c enter enter")
        reply = json.loads(await held)
    assert (reply["content"][0]["name"], reply["stop_reason"]) == (TOOLS[0]["name"], "tool_use")
    assert [received.json["messages"] for received in server.received] == [[user("Another task")]]


async def test_random_keys_while_requests_are_held_send_only_what_is_let_go(server):
    keys = "j k G f enter escape e x D u U b J K comma full_stop Y t P equals_sign O v d tab X left_square_bracket"
    choices = Random(0).choices(keys.split(), k=30)
    async with debugging(policy=HoldPolicy("all")) as (person, run):
        calls = [asyncio.create_task(post(run, body(ASK, RULE, user(f"Day {day}")))) for day in range(3)]
        await person.see("2 more waiting")
        await person.press(" ".join(choices))
        assert (person.app.is_running, server.received) == (True, [])
        run.debugger.close()
        await asyncio.gather(*calls)


async def test_the_screen_follows_an_edited_first_call_that_it_never_saw_in_flight(server, monkeypatch):
    never_seen = property(lambda _: (), lambda *_: None)
    monkeypatch.setattr(Debugger, "in_flight", never_seen, raising=False)
    server.answers.append(Answer([gate := Event(), *events("Noted.")]))
    async with debugging(body(ASK, RULE, AGAIN)) as (person, _):
        await person.see("s send on")
        await person.press("f enter s")
        await person.until(lambda: "s send on" not in person.screen)
        gate.set()
        await person.see("Noted.")
        assert person.main.rows.cursor == ("reply",)


async def test_a_lesson_starts_no_second_agent_beside_the_one_that_is_debugged(server):
    lesson = lessons_named("debugger")
    async with debugging(body(ASK, RULE, AGAIN)) as (person, run):
        await person.see("s send on")
        await person.main.delegate(lesson)
        await person.press("space " * len(lesson.steps))
        await person.see("This task runs an agent of its own")
        assert len(run.debugger.held) == 1


def calling(name):
    return Answer(
        events("One moment.", {"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}, stop="tool_use")
    )


async def test_a_condition_is_typed_and_the_reply_is_asked_for_again_and_edited(server):
    name = TOOLS[0]["name"]
    server.answers += [calling(name), Answer(events("It is shut"))]
    async with debugging() as (person, run):
        await person.see("Waiting")
        await person.press("h c")
        await person.type("tol:x\n")
        await person.see("did you mean tool:NAME")
        await person.press("ctrl+u")
        await person.type(f"tool:{name}\n")
        await person.see(f"stops on errors, tool:{name}")
        call = asyncio.create_task(post(run, body(ASK, tools=TOOLS, stream=True)))
        await person.see("r ask again")
        await person.press("r")
        await person.see("It is shut")
        await person.see("r ask again")
        await person.press("delete s")
        await person.see("The draft ends in no reply")
        await person.press("u end e exclamation_mark escape")
        await post(run, body(user("Another task")))
        await person.see("request 3 of 3")
        await person.press("s")
        await person.until(call.done)
        assert read_response(await call)[0]["content"] == [text("It is shut!")]
    assert len(server.received) == 3


async def test_a_held_call_is_picked_a_draft_waits_for_its_turn_and_none_releases_the_rest(server):
    async with debugging(policy=HoldPolicy("all")) as (person, run):
        calls = []
        for count, words in enumerate(("First", "Second", "Third"), start=1):
            calls.append(asyncio.create_task(post(run, body(user(words)))))
            await person.until(lambda count=count: len(run.debugger.held) == count)
        await person.see("s send on")
        await person.press("end e exclamation_mark escape h l down down enter")
        await person.see("Third")
        await person.press("s")
        await person.see("First!")
        await person.press("h n")
        await person.see("1 held call can go on unchanged")
        await person.press("enter")
        await calls[1]
        await person.press("s")
        await asyncio.gather(*calls)
    assert [received.json["messages"] for received in server.received] == [
        [user(x)] for x in ("Third", "Second", "First!")
    ]


@pytest.mark.parametrize("key", ["enter", "e"])
async def test_after_a_compaction_the_edits_are_offered_again(server, key):
    summary = user("So far: the pass.")
    async with debugging(body(ASK, tools=TOOLS), body(summary, tools=TOOLS), policy=HoldPolicy("request:1")) as (
        person,
        run,
    ):
        await person.see("s send on")
        (hold,) = run.debugger.held
        run.debugger.release(hold, hold.plan, hold.plan.carried.request.set(("messages",), [ASK, system("Be brief.")]))
        await person.see("So far: the pass.")
        await person.press("s")
        await person.see("Apply your edits again?")
        await person.press(key)
        await person.see("1 edit in force")
        await person.see("Be brief.")
        await person.press("s")
        await person.see("exited with 3")
        assert len(run.debugger.extended) == (key == "e")
    assert server.received[1].json["messages"] == [summary, system("Be brief.")]


async def test_an_agent_that_reads_its_input_is_typed_to(server):
    script = "import sys; print('Hello', input('Name? '), len(input()), repr(sys.stdin.read()))"
    async with debugging(script=script) as (person, run):
        await person.see("Name?")
        await person.press("c o")
        await person.type("Zoe q\n")
        run.type_line("é" * 5000)
        await person.press("c o ctrl+d")
        await person.see("exited with 0")
    assert (run.output[0], run.output[-1]) == ("Name? Zoe q", "Hello Zoe q 5000 ''")


LEAVES_A_CHILD = """
import fcntl, subprocess, sys, time
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, pass_fds=[lock.fileno()])
subprocess.Popen(["sleep", "100"], start_new_session={own_session}, **quiet)
print("started")
time.sleep({stays})
"""


@pytest.mark.parametrize(("own_session", "stays"), [(False, 0), (True, 100)])
async def test_what_the_agent_started_in_the_background_ends_with_it(server, own_session, stays):
    async with debugging(script=LEAVES_A_CHILD.format(own_session=own_session, stays=stays)) as (person, run):
        await person.until(lambda: "started" in run.output and run.is_running == bool(stays))
    with Path("lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # which fails while the child lives
