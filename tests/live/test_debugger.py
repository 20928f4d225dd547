"""Holding, editing and carrying forward, between a client and a server on loopback."""

import asyncio
import json
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import anthropic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.lineage.carrying import Carried
from inspector.live.debug.debugger import Debugger
from inspector.live.debug.holds import HoldPolicy, HoldReason
from inspector.live.journal import Journal
from inspector.live.offline.scripted_replies import ReplyList, written_answer
from inspector.live.record.recorder import Recorder
from inspector.logs.log import Log
from inspector.present.carried_edits import edit_line
from inspector.rules import registry
from inspector.rules.examples import AGAIN, ASK, MARK, RULE, assistant, system, text, tool, user
from inspector.session.session import Session
from scripts.loopback import Answer, events
from tests.support.helpers import LONG, body

OPEN = "The pass has been open since the plough went through at six."
BRIEF = system("Be brief.")
ON_ERRORS = HoldPolicy("error")


def carried(first, change, later):
    """The body that `later` becomes, after the user has made `change` to `first`. None if that does not apply."""
    start = Carried.onto(Request.of(first), [])
    result = Carried.onto(Request.of(later), start.edits_to(change(start.request)))
    return result.request.body if result.applied else None


def inserting(index, message):
    return lambda request: request.updated(("messages",), lambda old: [*old[:index], message, *old[index:]])


def test_an_edit_is_applied_where_the_history_is_repeated_and_nowhere_else():
    later = body(ASK, assistant(OPEN), AGAIN)
    assert carried(body(ASK), inserting(1, BRIEF), later) == body(ASK, BRIEF, assistant(OPEN), AGAIN)
    assert carried(body(ASK), inserting(1, BRIEF), body(user("Another task"))) is None


def test_an_edited_message_gives_up_its_breakpoint_when_the_agent_moves_it():
    first = body(user(text("Is it open?", cache_control=MARK)))
    later = body(user("Is it open?"), assistant(OPEN), user(text("Sure?", cache_control=MARK)))
    result = carried(first, lambda request: request.set(("messages", 0, "content", 0, "text"), "Is it shut?"), later)
    assert result["messages"] == [user(text("Is it shut?")), *later["messages"][1:]]


def test_settings_are_merged_with_what_the_agent_changes_beside_them():
    def change(request):
        return request.delete(("tools", 1)).set(("output_config", "effort"), "low")

    first = body(ASK, tools=[tool("a"), tool("b")], output_config={"effort": "high"})
    later = body(ASK, tools=[tool("c"), tool("a"), tool("b")], output_config={"effort": "high", "format": None})
    assert carried(first, change, later) == body(
        ASK, tools=[tool("c"), tool("a")], output_config={"effort": "low", "format": None}
    )
    clashing = carried(first, change, later | {"output_config": {"effort": "max"}})
    assert clashing == body(ASK, tools=[tool("c"), tool("a")], output_config={"effort": "max"})


def test_the_changes_of_one_hold_are_edits_that_can_each_be_dropped():
    removal = {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "a"}}
    own = body(ASK, system="You watch the roads of the valley.", tools=[tool("a"), tool("b"), tool("c")])
    told = "You watch the roads of the valley. Never guess."
    held = Carried.onto(Request.of(own), [])
    edits = held.edits_to(Request.of(body(ASK, system(text("Be brief."), removal), system=told, tools=[tool("a")])))
    assert sorted(map(edit_line, edits)) == [
        'adds system "Be brief." after messages.0',
        'changes `system` to say "Never guess."',
        "deletes the tool `b`",
        "deletes the tool `c`",
        "withdraws `a`",
    ]

    def without(words):
        return held.with_edits([edit for edit in edits if words not in edit_line(edit)]).request

    assert without("nothing").get("messages") == [ASK, system(text("Be brief."), removal)]
    assert without("withdraws").get("messages") == [ASK, system(text("Be brief."))]
    assert without("Be brief").get("messages") == [ASK, system(removal)]
    assert without("tool `c`").get("tools") == [tool("a"), tool("c")]
    assert without("Never").get("system") == own["system"]
    assert sorted(name for edit in edits for name in edit.withheld.tools) == ["a", "b", "c"]


@pytest.mark.parametrize("shaped", [str, lambda words: [text("Preamble."), text(words, cache_control=MARK)]])
@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("Never refund. It is 10:00", "Never refund. It is 10:07"),
        ("Always refund. It is 10:00 sharp", "Always refund. It is 10:07 sharp"),
        ("Always refund. It is noon", None),
    ],
)
def test_a_change_to_a_text_survives_a_clock_elsewhere_in_it(shaped, edited, expected):
    then, now = (shaped(f"Always refund. It is {clock}") for clock in ("10:00", "10:07"))
    result = carried(body(ASK, system=then), lambda held: held.set(("system",), shaped(edited)), body(ASK, system=now))
    assert result == (expected and body(ASK, system=shaped(expected)))

    def rewording(held):
        return held.set(("messages", 0, "content"), shaped(edited))

    def asking(content):
        return body({"role": "user", "content": content})

    assert carried(asking(then), rewording, asking(now)) == (expected and asking(shaped(expected)))
    assert carried(asking(then), rewording, asking(shaped("Always refund. It is late"))) is None


async def test_an_extended_edit_reaches_the_siblings_and_stays_where_it_was_put(server):
    worker = {"system": "You survey one road.", "tools": [tool("a")]}
    async with debugging(HoldPolicy("request:1")) as rig:
        first = rig.post(body(user("North"), **worker))
        await rig.release(inserting(1, BRIEF))
        await first
        rig.debugger.extend(rig.debugger.edits[0])
        await rig.post(body(user("South"), **worker))
        await rig.post(body(user("South"), assistant("Noted."), AGAIN, **worker))
        await rig.post(body(user("A title"), system="Name this."))
        rig.debugger.drop(rig.debugger.edits[0])
        await rig.post(body(user("East"), **worker))
    assert [x.json["messages"] for x in server.received[1:]] == [
        [user("South"), BRIEF],
        [user("South"), BRIEF, assistant("Noted."), AGAIN],
        [user("A title")],
        [user("East")],
    ]


def test_an_edit_outlives_the_dropping_of_an_earlier_one():
    first = Carried.onto(Request.of(body(ASK)), [])
    (one,) = first.edits_to(inserting(1, BRIEF)(first.request))
    second = Carried.onto(Request.of(body(ASK, assistant(OPEN), AGAIN)), [one])
    (two,) = second.edits_to(inserting(4, RULE)(second.request))
    later = Request.of(body(ASK, assistant(OPEN), AGAIN, assistant("No.")))
    assert Carried.onto(later, [two]).request.get("messages") == [ASK, assistant(OPEN), AGAIN, RULE, assistant("No.")]


def test_a_change_among_repeated_turns_is_that_one_change():
    held = Carried.onto(Request.of(body(ASK, *[assistant("Still running."), user("Go on.")] * 3)), [])
    (edit,) = held.edits_to(held.request.set(("messages", 2), user("Edited.")))
    assert edit_line(edit) == 'changes messages.2 to user "Edited."'


@pytest.mark.parametrize(
    ("platform", "in_body", "in_header"), [("bedrock", ["old", "new"], ()), ("anthropic", None, ("old", "new"))]
)
def test_an_added_beta_is_carried_where_the_platform_wants_it(platform, in_body, in_header):
    own = Request.of(body(ASK), Envelope(platform=platform, betas=("old",)))
    (edit,) = Carried.onto(own, []).edits_to(own.with_betas(["new"]))
    sent = Carried.onto(own, [edit]).request
    assert (sent.get("anthropic_beta"), sent.get("betas"), sent.envelope.betas) == (in_body, None, in_header)


@given(st.lists(st.lists(st.integers(0, 7), max_size=7), min_size=1, max_size=4))
def test_whatever_was_sent_is_the_start_of_the_next_request(versions):
    own = [user("0"), user("1")]
    edits = []
    for turn, version in enumerate(versions):
        held = Carried.onto(Request.of(body(*own)), edits)
        sent = [user(str(number)) for number in version]
        edits += held.edits_to(held.request.set(("messages",), sent))
        own.append(assistant(f"reply {turn}"))
        assert Carried.onto(Request.of(body(*own)), edits).request.get("messages") == [*sent, own[-1]]


class Rig:
    def __init__(self, debugger, client, url):
        self.debugger = debugger
        self.client = client
        self.url = url

    def post(self, request, path="/v1/messages"):
        async def call():
            response = await self.client.post(path, json=request)
            return response.status, await response.text()

        return asyncio.create_task(call())

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.005)

    async def next_hold(self):
        await self.until(lambda: self.debugger.held)
        return self.debugger.held[0]

    async def release(self, change=lambda request: request, answer=None):
        hold = await self.next_hold()
        self.debugger.release(hold, hold.plan, change(hold.plan.carried.request), answer)
        await self.until(lambda: hold not in self.debugger.held)


@asynccontextmanager
async def debugging(policy=ON_ERRORS, replies=None):
    debugger = Debugger(policy, offline=replies is not None)
    offline = None if replies is None else ReplyList(replies)
    with Recorder(Journal(Path("run.jsonl")), print, replies=offline, debugger=debugger) as recorder:
        async with aiohttp.ClientSession(recorder.url) as client:
            yield Rig(debugger, client, recorder.url)


def reports():
    return list(Session().read(Log("run.jsonl")))


async def test_an_error_is_held_while_others_flow_on_and_its_mend_carries_forward(server):
    server.answers += [Answer(events("A title")), Answer(events(OPEN))]
    async with debugging() as rig:
        held = rig.post(body(ASK, RULE, AGAIN))
        assert (await rig.next_hold()).reason is HoldReason.ERROR
        await rig.post(body(user("Another task")))
        assert [x.body for x in server.received] == [json.dumps(body(user("Another task"))).encode()]
        await rig.release(lambda request: request.moved(1, 3))
        assert (await held)[0] == 200
        await rig.post(body(ASK, RULE, AGAIN, assistant(OPEN), ASK))
    assert server.received[2].json["messages"] == [ASK, AGAIN, RULE, assistant(OPEN), ASK]
    assert [report.exchange.edited for report in reports()] == [False, True, True]
    assert reports()[2].request.body == server.received[2].json


@pytest.mark.parametrize(
    ("policy", "reasons"), [("none", []), ("error", []), ("miss", ["MISS"]), ("all", ["POLICY", "MISS"])]
)
async def test_the_policy_says_what_is_held(policy, reasons):
    seen = []
    async with debugging(HoldPolicy(policy), replies=[OPEN]) as rig:
        for clock, messages in (("10:00", [ASK]), ("10:01", [ASK, assistant(OPEN), AGAIN])):
            call = rig.post(body(*messages, system=f"{clock} {LONG}", cache_control=MARK))
            await rig.until(lambda call=call: call.done() or rig.debugger.held)
            if rig.debugger.held:
                seen.append(rig.debugger.held[0].reason.name)
                await rig.release()
            await call
    assert seen == reasons
    assert not any(report.exchange.edited for report in reports())


async def test_an_edit_that_no_longer_applies_holds_the_call_once(server):
    server.answers.append(Answer(events(OPEN)))
    async with debugging(HoldPolicy("all")) as rig:
        first = rig.post(body(ASK, system="Roads."))
        await rig.release(lambda request: request.set(("system",), "Roads, briefly."))
        await first
        rig.debugger.policy = HoldPolicy("none")
        second = rig.post(body(ASK, assistant(OPEN), AGAIN, system="Roads and rails."))
        assert (await rig.next_hold()).reason is HoldReason.LAPSED_EDIT
        await rig.release()
        await second
        assert rig.debugger.edits_in_force == []
        await rig.post(body(ASK, assistant(OPEN), AGAIN, assistant("Noted."), ASK, system="Roads and rails."))
    assert server.received[1].json["system"] == "Roads and rails."


async def test_a_dropped_edit_is_applied_no_more(server):
    async with debugging(HoldPolicy("all")) as rig:
        first = rig.post(body(ASK))
        await rig.release(inserting(1, BRIEF))
        await first
        second = rig.post(body(ASK, assistant("Noted."), AGAIN))
        hold = await rig.next_hold()
        rig.debugger.drop(rig.debugger.edits[0])
        await rig.until(lambda: not hold.plan.carried.applied)
        await rig.release()
        await second
    assert server.received[1].json["messages"] == [ASK, assistant("Noted."), AGAIN]


@pytest.mark.parametrize("decided_while_away", [False, True])
async def test_a_client_that_gives_up_and_retries_is_the_same_hold(server, decided_while_away):
    async with debugging(HoldPolicy("all")) as rig:
        impatient = rig.post(body(ASK))
        hold = await rig.next_hold()
        impatient.cancel()
        await rig.until(lambda: not hold.has_client)
        if decided_while_away:
            await rig.release(inserting(1, BRIEF))
        assert server.received == []
        retry = rig.post(body(ASK))
        if not decided_while_away:
            await rig.until(lambda: hold.has_client)
            assert rig.debugger.held == (hold,)
            await rig.release(inserting(1, BRIEF))
        assert (await retry)[0] == 200
    assert [x.json["messages"] for x in server.received] == [[ASK, BRIEF]]
    assert len(reports()) == 1


@pytest.mark.parametrize(
    ("entry", "status", "words"), [("Closed.", 200, "Closed."), ({"error": 429}, 429, "rate_limit")]
)
async def test_an_answer_by_hand_sends_nothing(server, entry, status, words):
    async with debugging(HoldPolicy("all")) as rig:
        call = rig.post(body(ASK))
        await rig.release(answer=written_answer(entry))
        answered, said = await call
    assert (answered, words in said, server.received) == (status, True, [])
    assert reports()[0].exchange.simulated


async def test_two_like_calls_at_once_are_two_holds(server):
    async with debugging(HoldPolicy("all")) as rig:
        calls = [rig.post(body(ASK)), rig.post(body(ASK))]
        first = await rig.next_hold()
        await rig.until(lambda: len(rig.debugger.held) == 2)
        await rig.release()
        await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        assert (len(server.received), first in rig.debugger.held, len(rig.debugger.held)) == (1, False, 1)
        rig.debugger.close()
        await asyncio.gather(*calls)


async def test_closing_answers_the_held_calls_and_sends_nothing(server):
    async with debugging(HoldPolicy("all")) as rig:
        calls = [rig.post(body(ASK)), rig.post(body(AGAIN))]
        await rig.until(lambda: len(rig.debugger.held) == 2)
        rig.debugger.close()
        answers = await asyncio.gather(*calls, rig.post(body(user("Late"))))
    assert {(status, "was not sent" in said) for status, said in answers} == {(503, True)}
    assert server.received == []


@anthropic.beta_async_tool
async def snow_depth(place: str) -> str:
    """How deep the snow is."""
    return "40 cm"


async def run_tools(url):
    async with anthropic.AsyncAnthropic(base_url=url, max_retries=0) as client:
        runner = client.beta.messages.tool_runner(**body(ASK, system=LONG, cache_control=MARK), tools=[snow_depth])
        return await runner.until_done()


async def test_a_thread_is_continued_while_it_can_hold_the_edit_and_else_made_anew():
    replies = [{"tool": "snow_depth", "input": {"place": f"km {km}"}} for km in range(4)]
    withdrawal = system({"type": "tool_removal", "tool": {"type": "tool_reference", "name": "snow_depth"}})
    async with debugging(HoldPolicy("all"), replies) as rig:
        agent = asyncio.create_task(run_tools(rig.url))
        await rig.release()
        await rig.release(inserting(3, BRIEF))
        await rig.release()
        await rig.release(lambda request: inserting(8, withdrawal)(request).with_betas(["inline-tools-2026-09-15"]))
        await rig.release()
        await agent
    sent = reports()
    threads = [report.exchange.request.get("thread", "type") for report in sent]
    assert threads == ["create", "continue", "continue", "create", "continue"]
    assert [report.exchange.edited for report in sent] == [False, True, False, True, True]
    assert [sent[-1].request.get("messages", index) for index in (3, 8)] == [BRIEF, withdrawal]
    assert not any(report.rejected or report.miss for report in sent)


async def test_a_thread_is_made_anew_after_a_reply_that_the_server_never_saw(server):
    async with debugging(HoldPolicy("all")) as rig:
        call = rig.post(body(ASK, thread={"type": "create"}))
        await rig.release(answer=written_answer("Closed."))
        reply = json.loads((await call)[1])
        rig.debugger.policy = HoldPolicy("none")
        await rig.post(body(AGAIN, thread={"type": "continue", "previous_message_id": reply["id"]}))
    assert server.received[0].json == body(ASK, assistant(text("Closed.")), AGAIN, thread={"type": "create"})


@pytest.mark.parametrize("example", ["failing", "passing"])
def test_the_quick_check_before_a_call_leaves_agrees_with_the_whole_one(example):
    for rule in registry.RULES.values():
        exchange = Exchange(getattr(rule, example).request())
        is_overstated = rule.name == "prompt-too-long" and example == "failing"
        assert Session().may_reject(exchange) == (Session().add(exchange).rejected or is_overstated), rule.name


def test_the_quick_check_does_not_overlook_a_prompt_that_is_far_too_long():
    exchange = Exchange(Request.of(body(user("7 1 " * 1_500_000))))
    assert Session().may_reject(exchange) and Session().add(exchange).rejected
