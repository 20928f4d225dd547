"""A log played back to an agent that may have changed: offline, and in a rerun that goes live."""

import json
import sys
from contextlib import asynccontextmanager, contextmanager, nullcontext
from pathlib import Path

import aiohttp
import anthropic
import pytest

import inspector
from inspector.live.debug.debugger import Debugger
from inspector.live.debug.holds import HoldPolicy, HoldReason
from inspector.live.journal import Journal
from inspector.live.offline.playback import Playback, Rerun
from inspector.live.record.recorder import Recorder
from inspector.logs.log import Log
from inspector.rules.examples import assistant, call, system, text, tool, user
from scripts.loopback import whole
from tests.live.test_debugger import Rig
from tests.support.helpers import answered, body, write, write_log

ASK = user("My kettle from order 7 leaks, so what now?")
SURE = user("Are you sure about that?")
LAST = user("Then please send the money.")
OTHER = user("Translate this menu into Dutch.")
SHOP = {"system": "You run a shop.", "tools": [tool("look_up"), tool("refund")]}
FIRST = body(ASK, **SHOP)
SECOND = body(ASK, assistant("One."), SURE, **SHOP)
THIRD = body(ASK, assistant("One."), SURE, assistant("Two."), LAST, **SHOP)
BILLED = {"input_tokens": 1000, "output_tokens": 100}


def found_stale():
    return pytest.raises(AssertionError, match="The recording is stale")


def yesterday(*requests):
    words = ("One.", "Two.", "Three.", "Four.")
    pairs = zip(requests or (FIRST, SECOND, THIRD), words, strict=False)
    return write_log([answered(request, text(word), **BILLED) for request, word in pairs], "yesterday.jsonl")


def said(request, url=None):
    with anthropic.Anthropic(base_url=url, max_retries=0) as client:
        return client.beta.messages.create(**request).content[0].text


def live(words="Live."):
    message = {"id": "msg_live", "type": "message", "role": "assistant", "content": [text(words)]}
    return whole(message | {"stop_reason": "end_turn", "usage": BILLED})


# Offline


def test_the_same_agent_gets_its_replies_and_no_complaint():
    with inspector.recording(offline=True, replies=yesterday()) as traffic:
        assert (said(FIRST), traffic.errors) == ("One.", [])
        assert [said(SECOND), said(THIRD)] == ["Two.", "Three."]
    assert (traffic.differences, traffic.errors) == ([], [])


@pytest.mark.parametrize(
    "changed",
    [
        body(OTHER, **SHOP),
        body(OTHER, system="You cook.", tools=[tool("refund")]),
        body(ASK, system="You run a shop.", tools=[tool("look_up")]),
        body(ASK, assistant("Something else."), SURE, **SHOP),
    ],
)
def test_another_conversation_gets_none_of_them(changed):
    log = write_log([answered(FIRST, text("Refunding."), call("toolu_1", "refund"))])
    with found_stale(), inspector.recording(offline=True, replies=log) as traffic:
        assert "simulated" in said(changed)
    assert {error.rule for error in traffic.errors} == {"recording-differs"}


def test_another_question_later_on_gets_no_reply_either():
    with found_stale(), inspector.recording(offline=True, replies=yesterday()):
        said(FIRST)
        assert "simulated" in said(body(ASK, assistant("One."), OTHER, **SHOP))


@pytest.mark.parametrize("allowed", [False, True])
def test_every_request_that_differs_is_reported(allowed):
    ending = nullcontext() if allowed else found_stale()
    with ending, inspector.recording(offline=True, replies=yesterday(), allow_changes=allowed) as traffic:
        assert [said(each | {"system": "You run a big shop."}) for each in (FIRST, SECOND)] == ["One.", "Two."]
    found = [(each.request, each.recorded, each.paths) for each in traffic.differences]
    assert found == [(1, 1, ["system.0.text"]), (2, 2, ["system.0.text"]), (None, 3, [])]
    assert len(traffic.errors) == (0 if allowed else 3)
    assert "Request 1 differs from its recording at system.0.text. The same for request 2." in traffic.summary()


def test_a_run_has_its_own_story_in_a_log_that_holds_others():
    for numbers in ([1, 2], [3, 4]):
        with inspector.recording(offline=True, replies=yesterday(), output="run.jsonl", allow_changes=True) as traffic:
            assert [said(each) for each in (FIRST, SECOND)] == ["One.", "Two."]
        assert [(each.request, each.text) for each in traffic.requests] == list(
            zip(numbers, ["One.", "Two."], strict=True)
        )
        assert [(each.request, each.recorded) for each in traffic.differences] == [(None, 3)]


def test_every_line_of_a_changed_text_stands_under_its_heading():
    with inspector.recording(offline=True, replies=yesterday(), allow_changes=True) as traffic:
        said(FIRST | {"system": f"{FIRST['system']}\nIt closes at six."})
    (line,) = (line for line in traffic.summary().splitlines() if "It closes at six." in line)
    assert line.startswith(" " * 11 + "It closes")


@pytest.mark.parametrize("stream", [False, True])
def test_all_of_a_reply_is_played(stream):
    record = answered(FIRST, text("One."))
    kept = {"container": {"id": "container_1", "expires_at": "2026-01-01T00:00:00Z"}}
    kept |= {"context_management": {"applied_edits": []}, "stop_reason": "pause_turn"}
    record["response"] |= kept
    with inspector.recording(offline=True, replies=write_log([record])), anthropic.Anthropic() as client:
        if stream:
            with client.beta.messages.stream(**FIRST) as events:
                reply = events.get_final_message()
        else:
            reply = client.beta.messages.create(**FIRST)
    assert {key: reply.to_dict(mode="json")[key] for key in kept} == kept


def agent(*requests):
    """A command that sends the requests."""
    program = f"""
import os, urllib.request
for request in {[json.dumps(each).encode() for each in requests]}:
    urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", request).read()
"""
    return "--", sys.executable, write(program, "agent.py")


@pytest.mark.parametrize(("options", "status"), [((), 1), (("--allow-changes",), 0)])
def test_a_stale_recording_fails_the_command(cli, options, status):
    ran = cli("record", "--offline", "--replies", yesterday(), *options, *agent(FIRST))
    assert (ran.status, "Request 2 of the recording was not made." in ran.err) == (status, True)


# A rerun


@contextmanager
def rerunning(log, live_from, debugger=None):
    rerun = Rerun(Playback(Log(str(log))), live_from)
    with Recorder(Journal(Path("run.jsonl")), print, rerun=rerun, debugger=debugger) as recorder:
        yield recorder.url


def test_a_rerun_pays_from_request_n_on_and_says_where_it_parted(cli, server):
    server.answers.append(live())
    options = ("--replies", yesterday(), "--live-from", 3, "--output", "run.jsonl")
    ran = cli("record", *options, *agent(FIRST, SECOND, THIRD))
    assert (ran.status, [each.json for each in server.received]) == (0, [THIRD])
    assert ran.err.index("tools will run again") < ran.err.index("2 replayed")
    assert "First difference: at request 3 the model did something else." in ran.err
    assert inspector.analyse("run.jsonl").cost_usd == pytest.approx(inspector.analyse("yesterday.jsonl").cost_usd / 3)


def test_what_the_log_cannot_answer_before_n_is_not_sent(server):
    with rerunning(yesterday(), 3) as url, anthropic.Anthropic(base_url=url) as client:
        said(FIRST, url)
        with pytest.raises(anthropic.BadRequestError, match="no reply for a call that came before request 3"):
            said(body(OTHER), url)
        with pytest.raises(anthropic.BadRequestError):
            client.messages.batches.create(requests=[{"custom_id": "a", "params": FIRST}])
        assert client.messages.count_tokens(model=FIRST["model"], messages=[ASK]).input_tokens
        assert said(SECOND, url) == "Two."
    assert server.received == []


def test_request_n_may_be_a_new_one(server):
    server.answers.append(live())
    with rerunning(yesterday(), 2) as url:
        assert [said(FIRST, url), said(body(ASK, assistant("One."), OTHER, **SHOP), url)] == ["One.", "Live."]


def test_a_subagent_that_comes_late_is_still_answered_from_the_log(server):
    server.answers.append(live())
    with rerunning(yesterday(FIRST, body(OTHER), SECOND), 3) as url:
        assert [said(each, url) for each in (FIRST, SECOND, body(OTHER))] == ["One.", "Live.", "Two."]
    assert len(server.received) == 1


def test_a_thread_that_the_log_answered_is_sent_whole_as_a_new_one(server):
    server.answers += [live(), live("More.")]
    threads = {"betas": ["message-threads-2026-08-12"]}
    with rerunning(yesterday(), 3) as url, anthropic.Anthropic(base_url=url) as client:
        reply = client.beta.messages.create(**FIRST, thread={"type": "create"}, **threads)
        for message in (SURE, LAST, OTHER):
            thread = {"type": "continue", "previous_message_id": reply.id}
            reply = client.beta.messages.create(**body(message), thread=thread, **threads)
    anew, following = (each.json for each in server.received)
    assert (anew["thread"], anew["system"], len(anew["messages"])) == ({"type": "create"}, SHOP["system"], 5)
    assert (following["thread"]["previous_message_id"], following["messages"]) == ("msg_live", [OTHER])


@asynccontextmanager
async def debugging_a_rerun(live_from):
    debugger = Debugger(HoldPolicy("none"))
    with rerunning(yesterday(), live_from, debugger) as url:
        async with aiohttp.ClientSession(url) as client:
            yield Rig(debugger, client, url)


async def test_the_debugger_holds_request_n_and_no_other(server):
    server.answers += [live("Two."), live()]
    rule = system("Never refund.")
    async with debugging_a_rerun(2) as rig:
        await rig.post(FIRST)
        second = rig.post(SECOND)
        assert ((await rig.next_hold()).reason, server.received) == (HoldReason.GOES_LIVE, [])
        await rig.release(lambda request: request.updated(("messages",), lambda old: [*old, rule]))
        await second
        await rig.post(THIRD)
    assert [each.json["messages"][3] for each in server.received] == [rule, rule]


async def test_only_what_the_user_changed_in_a_replayed_thread_counts_as_edited(server):
    server.answers += [live("Menu."), live()]
    async with debugging_a_rerun(3) as rig:
        stray = rig.post(body(OTHER))
        await rig.release(lambda request: request.set(("max_tokens",), 9))
        await stray
        _, reply = await rig.post(FIRST | {"thread": {"type": "create"}})
        for message in (SURE, LAST):
            thread = {"type": "continue", "previous_message_id": json.loads(reply)["id"]}
            call = rig.post(body(message, thread=thread))
            await rig.until(lambda call=call: call.done() or rig.debugger.held)
            rig.debugger.release_as_they_are(rig.debugger.held)
            _, reply = await call
    logged = [(exchange.replayed, exchange.edited) for exchange in Log("run.jsonl").read()]
    assert logged == [(False, True), (True, False), (True, False), (False, False)]


async def test_the_debugger_asks_before_it_sends_what_the_log_cannot_answer(server):
    async with debugging_a_rerun(3) as rig:
        stray = rig.post(body(OTHER))
        assert ((await rig.next_hold()).reason, server.received) == (HoldReason.STRAY, [])
        await rig.release()
        await stray
        assert "One." in (await rig.post(FIRST))[1]
    assert len(server.received) == 1


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--live-from", 2), "needs the log"),
        (("--live-from", 2, "--replies", "list.json"), "needs the log"),
        (("--live-from", 2, "--replies", "yesterday.jsonl", "--offline"), "cannot be combined"),
        (("--live-from", 5, "--replies", "yesterday.jsonl"), "past the end of this log of 3 requests"),
        (("--replies", "yesterday.jsonl"), "or --live-from"),
    ],
)
def test_a_rerun_that_makes_no_sense_starts_nothing(cli, options, complaint):
    yesterday()
    write(["one"], "list.json")
    ran = cli("record", *options, "--", "touch", "started")
    assert (ran.status, complaint in ran.err, Path("started").exists()) == (2, True, False)
