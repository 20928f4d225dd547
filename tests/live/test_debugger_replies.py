"""Conditions, and replies that are held before the agent has them."""

import asyncio
import json
from threading import Event

import anthropic
import pytest

from inspector.base.errors import InputError
from inspector.live.debug import holds
from inspector.live.debug.holds import HeldReply, HoldPolicy
from inspector.live.offline.answers import _bedrock_frame
from inspector.live.offline.scripted_replies import written_answer
from inspector.live.record import buffering
from inspector.logs.http import answer_of
from inspector.rules.examples import AGAIN, ASK, assistant, text, user
from scripts.loopback import Answer, events, refusal, whole
from tests.live.test_debugger import BRIEF, debugging, inserting, reports
from tests.support.helpers import body

REFUND = {"type": "tool_use", "id": "toolu_1", "name": "issue_refund", "input": {"order": 7}}
REFUNDING = events("I will refund it.", REFUND, stop="tool_use", input_tokens=1000, output_tokens=200)
MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "content": [REFUND],
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 1000, "output_tokens": 200},
}
ON_REFUND = HoldPolicy("tool:issue_refund")


@pytest.fixture
def pinged(monkeypatch):
    monkeypatch.setattr(buffering, "_KEEP_ALIVE_SECONDS", 0.01)


async def streamed(url):
    client = anthropic.AsyncAnthropic(base_url=url, max_retries=0)
    async with client, client.messages.stream(**body(ASK)) as stream:
        return await stream.get_final_message()


def test_a_policy_is_a_level_and_conditions():
    assert HoldPolicy("tool:a", "error", "MISS", "tool:a").texts == ["miss", "tool:a"]
    assert HoldPolicy("none").texts == []
    with pytest.raises(InputError, match="did you mean tool:NAME"):
        HoldPolicy("tol:a")
    with pytest.raises(InputError, match="cannot be combined"):
        HoldPolicy("none", "all")


async def test_requests_are_held_by_their_number_and_by_what_is_new_in_them(server):
    held = []
    async with debugging(HoldPolicy("request:2", "text:avalanche")) as rig:
        for words in ("One", "Two", "Three", "An avalanche"):
            call = rig.post(body(user(words)))
            await rig.until(lambda call=call: call.done() or rig.debugger.held)
            if rig.debugger.held:
                held.append((words, rig.debugger.held[0].condition.text))
                await rig.release()
            await call
    assert held == [("Two", "request:2"), ("An avalanche", "text:avalanche")]


async def test_only_a_reply_that_meets_the_condition_is_held_and_it_goes_on_byte_for_byte(server):
    server.answers += [Answer(events("Hello.")), Answer(REFUNDING)]
    async with debugging(ON_REFUND) as rig:
        await rig.post(body(AGAIN, stream=True))
        call = rig.post(body(ASK, stream=True))
        hold = await rig.next_hold()
        assert (type(hold), call.done()) == (HeldReply, False)
        rig.debugger.release_reply(hold)
        assert (await call)[1].endswith(b"".join(REFUNDING).decode())
    assert [(r.exchange.discarded, r.exchange.model_content) for r in reports()] == [(False, None)] * 2


async def test_a_stream_is_not_buffered_unless_its_reply_could_be_held(server):
    server.answers.append(Answer([REFUNDING[0], gate := Event(), *REFUNDING[1:]]))
    async with debugging(HoldPolicy("tool:issue_refund & request:9")) as rig:
        response = await rig.client.post("/v1/messages", json=body(ASK, stream=True))
        assert await response.content.readline() == b"event: message_start\n"
        gate.set()
        await response.read()


@pytest.mark.parametrize(("answer", "filler"), [(Answer(REFUNDING), b"event: ping\n"), (whole(MESSAGE), b"\n")])
async def test_the_client_gets_filler_while_it_waits(server, pinged, answer, filler):
    server.answers.append(answer)
    async with debugging(ON_REFUND) as rig:
        response = await rig.client.post("/v1/messages", json=body(ASK))
        assert await response.content.readline() == filler
        rig.debugger.release_reply(await rig.next_hold())
        assert (await response.read()).endswith(b"".join(answer.chunks))


async def test_a_changed_reply_is_logged_beside_the_models_own_and_paid_for(server, pinged):
    server.answers.append(Answer(REFUNDING))
    async with debugging(ON_REFUND) as rig:
        agent = asyncio.create_task(streamed(rig.url))
        hold = await rig.next_hold()
        request, changed = hold.taken_apart(
            inserting(1, assistant("No refund."))(hold.plan.carried.request), is_joined=True
        )
        assert request.get("messages") == [ASK]
        rig.debugger.release_reply(hold, changed)
        message = await agent
    assert ([block.text for block in message.content], message.stop_reason) == (["No refund."], "end_turn")
    (report,) = reports()
    assert report.exchange.content == [text("No refund.")]
    assert report.exchange.model_content == [text("I will refund it."), REFUND]
    assert (report.usage.uncached, report.usage.output, report.estimated) == (1000, 200, False)


async def test_asking_again_pays_twice_carries_the_edit_and_holds_the_new_reply(server, pinged):
    server.answers += [Answer(REFUNDING), Answer(events("No refund."))]
    async with debugging(ON_REFUND) as rig:
        agent = asyncio.create_task(streamed(rig.url))
        first = await rig.next_hold()
        rig.debugger.ask_again(first, inserting(1, BRIEF)(first.plan.carried.request))
        await rig.until(lambda: first not in rig.debugger.held)
        rig.debugger.release_reply(await rig.next_hold())
        assert (await agent).content[0].text == "No refund."
        await rig.post(body(ASK, assistant(text("No refund.")), AGAIN))
    assert [x.json["messages"][:2] for x in server.received] == [[ASK], [ASK, BRIEF], [ASK, BRIEF]]
    logged = [(report.exchange.discarded, report.billed, report.usage.output) for report in reports()]
    assert logged == [(True, True, 200), (False, True, 12), (False, True, 12)]
    assert not any(finding.rule.name.startswith("reply-") for report in reports() for finding in report.findings)


async def test_an_error_after_the_first_ping_reaches_the_client_as_an_event(server, pinged):
    server.answers += [Answer(REFUNDING), refusal(529, "overloaded_error", "Busy")]
    async with debugging(ON_REFUND) as rig:
        response = await rig.client.post("/v1/messages", json=body(ASK, stream=True))
        hold = await rig.next_hold()
        rig.debugger.ask_again(hold, hold.plan.carried.request)
        said = await response.text()
    assert ("event: error" in said, "overloaded_error" in said, "issue_refund" in said) == (True, True, False)


@pytest.mark.parametrize("decided_while_away", [False, True])
async def test_a_client_that_tries_again_unstreamed_gets_the_held_reply_at_no_cost(server, decided_while_away):
    server.answers.append(Answer(REFUNDING))
    async with debugging(ON_REFUND) as rig:
        impatient = rig.post(body(ASK, stream=True))
        hold = await rig.next_hold()
        impatient.cancel()
        await rig.until(lambda: not hold.has_client)
        if not decided_while_away:
            retry = rig.post(body(ASK))
            await rig.until(lambda: hold.has_client)
        rig.debugger.release_reply(hold)
        if decided_while_away:
            retry = rig.post(body(ASK))
        assert json.loads((await retry)[1])["content"][1] == REFUND
    assert (len(server.received), [report.exchange.failure for report in reports()]) == (1, [""])


async def test_closing_keeps_a_held_reply_from_the_agent_and_on_the_bill(server):
    server.answers.append(Answer(REFUNDING))
    async with debugging(ON_REFUND) as rig:
        agent = asyncio.create_task(streamed(rig.url))
        await rig.next_hold()
        rig.debugger.close()
        with pytest.raises(anthropic.APIStatusError, match="closed while it held"):
            await agent
    assert [(report.exchange.discarded, report.usage.output) for report in reports()] == [(True, 200)]


async def test_a_thread_is_made_anew_after_a_reply_that_was_replaced(server):
    server.answers.append(whole(MESSAGE))
    async with debugging(ON_REFUND) as rig:
        call = rig.post(body(ASK, thread={"type": "create"}))
        rig.debugger.release_reply(await rig.next_hold(), written_answer("No."))
        await call
        await rig.post(body(AGAIN, thread={"type": "continue", "previous_message_id": "msg_1"}))
    assert server.received[1].json == body(ASK, assistant(text("No.")), AGAIN, thread={"type": "create"})


async def test_the_log_says_how_long_a_request_and_its_reply_were_held(server, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(holds, "monotonic", lambda: now[0])
    server.answers.append(whole(MESSAGE))
    async with debugging(HoldPolicy("all", "tool:issue_refund")) as rig:
        call = rig.post(body(ASK))
        await rig.next_hold()
        now[0] = 4
        await rig.release()
        hold = await rig.next_hold()
        now[0] = 6.5
        rig.debugger.release_reply(hold)
        await call
    assert [(report.exchange.held_ms, report.exchange.reply_held_ms) for report in reports()] == [(4_000, 2_500)]


@pytest.mark.parametrize("decision", ["as it is", "by hand", "ask again"])
async def test_a_reply_in_bedrocks_frames_is_held_and_reaches_the_client_in_frames(server, pinged, decision):
    def framed(stream):
        frames = [_bedrock_frame(json.loads(event.partition(b"data: ")[2])) for event in stream]
        return Answer(frames, kind="application/vnd.amazon.eventstream")

    server.answers += [framed(REFUNDING), framed(events("Asked again."))]
    request = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 1024, "messages": [ASK]}
    async with debugging(ON_REFUND) as rig:
        path = "/model/global.anthropic.claude-opus-5-6/invoke-with-response-stream"
        call = asyncio.ensure_future(rig.client.post(path, json=request))
        hold = await rig.next_hold()
        assert not call.done()
        if decision == "ask again":
            rig.debugger.ask_again(hold, hold.plan.carried.request)
            await rig.until(lambda: hold not in rig.debugger.held)
        rig.debugger.release_reply(await rig.next_hold(), written_answer("No.") if decision == "by hand" else None)
        response = await call
        message, failure = answer_of(await response.read())
    assert (response.content_type, failure) == ("application/vnd.amazon.eventstream", "")
    expected = {
        "as it is": [text("I will refund it."), REFUND],
        "by hand": [text("No.")],
        "ask again": [text("Asked again.")],
    }
    assert message["content"] == reports()[-1].exchange.content == expected[decision]
