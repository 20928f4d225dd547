"""What the user took out of a held request comes back by no route without a hold."""

import asyncio
import json
from base64 import b64decode, b64encode

import anthropic
import pytest

from inspector.api.request import Request
from inspector.lineage.carrying import LapseKind, Withheld
from inspector.live.debug.holds import HoldPolicy
from inspector.live.offline.answers import SimulatedAnswer
from inspector.rules.examples import AGAIN, ASK, assistant, reminder, system, tool, user
from scripts.loopback import refusal, whole
from tests.live.test_debugger import BRIEF, debugging, inserting, reports
from tests.support.helpers import body
from tests.tui.controllers import test_debug_controller as app

COUNT = "/v1/messages/count_tokens"
BATCH = "/v1/messages/batches"
REFUND = tool("issue_refund") | {"description": "Pays the price of an order back."}
SHOP = {"system": "You answer the customers of a chandlery.", "tools": [tool("find_order"), REFUND]}
SUMMARY = user("So far: a customer wants money back for a torn sail.")
NOTED = assistant("Noted.")
PRIVATE = "My card is 4111-1111-1111-1111 and I live above the bakery on Quay Street."
CONFIDING = user(f"Where is my order? {PRIVATE}")
DISCREET = user("Where is my order?")


def by_deleting(request):
    return request.delete(("tools", 1))


def by_message(request):
    removal = system({"type": "tool_removal", "tool": {"type": "tool_reference", "name": "issue_refund"}})
    return inserting(1, removal)(request).with_betas(["inline-tools-2026-09-15"])


def censoring(request):
    return request.set(("messages", 0), DISCREET)


async def edit_first(rig, request, change, path="/v1/messages"):
    """And hold nothing by policy afterwards."""
    call = rig.post(request, path)
    await rig.release(change)
    await call
    rig.debugger.policy = HoldPolicy("none")


async def lapses_of(rig, call):
    """None of them, if the call goes through unheld."""
    await rig.until(lambda: call.done() or rig.debugger.held)
    return [(lapse.kind, lapse.what) for hold in rig.debugger.held for lapse in hold.lapses]


def batch_of(*requests):
    return {"requests": [{"custom_id": str(number), "params": each} for number, each in enumerate(requests)]}


@pytest.mark.parametrize("withdraw", [by_deleting, by_message])
async def test_a_withdrawn_tool_is_held_in_each_fresh_start_until_the_edit_is_dropped(server, withdraw):
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(ASK, **SHOP), withdraw)
        afresh = rig.post(body(SUMMARY, **SHOP))
        assert await lapses_of(rig, afresh) == [(LapseKind.TOOL, "issue_refund"), (LapseKind.MISFIT, "")]
        assert (len(server.received), rig.debugger.edits_in_force) == (1, [])
        await rig.release()
        await afresh
        assert await lapses_of(rig, rig.post(body(SUMMARY, NOTED, AGAIN, **SHOP))) == []
        elsewhere = rig.post(body(user("Settle it."), system="You are a cashier.", tools=[tool("issue_refund")]))
        assert await lapses_of(rig, elsewhere) == [(LapseKind.TOOL, "issue_refund")]
        rig.debugger.drop(rig.debugger.edits[0])
        await rig.release()
        await elsewhere
        assert await lapses_of(rig, rig.post(body(user("A third start."), **SHOP))) == []


async def test_a_tool_that_is_withdrawn_again_stays_so_and_the_first_conversation_keeps_its_edit():
    async with debugging(HoldPolicy("all"), replies=["Noted."] * 4) as rig:
        await edit_first(rig, body(ASK, **SHOP), by_deleting)
        await edit_first(rig, body(SUMMARY, **SHOP), by_deleting)
        assert rig.debugger.lapsed_edits == []
        for opening in (SUMMARY, ASK):
            assert await lapses_of(rig, rig.post(body(opening, NOTED, AGAIN, **SHOP))) == []
        assert len(rig.debugger.edits_in_force) == 2
    assert [report.request.get("tools") for report in reports()] == [[tool("find_order")]] * 4


@pytest.mark.parametrize(
    ("settings", "is_held"),
    [
        (SHOP, True),
        (SHOP | {"system": "All is new."}, True),
        ({"system": f"{SHOP['system']} 10:41"}, True),
        ({"system": "Write a title for this."}, False),
        ({}, False),
    ],
)
async def test_any_edit_holds_a_fresh_start_of_its_agent_but_no_side_call(server, settings, is_held):
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(ASK, **SHOP), inserting(1, BRIEF))
        call = rig.post(body(SUMMARY, **settings))
        assert await lapses_of(rig, call) == [(LapseKind.MISFIT, "")] * is_held
        assert len(rig.debugger.edits_in_force) == (not is_held)
        rig.debugger.close()
        await call


def lowering_effort(request):
    return request.set(("output_config", "effort"), "low")


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        (inserting(1, BRIEF), {"model": "claude-haiku-4-5"}),
        (lowering_effort, {"model": "claude-haiku-4-5"}),
    ],
)
async def test_an_extended_edit_that_would_get_a_sibling_rejected_holds_each_one_instead(server, change, settings):
    siblings = [body(user(task), **SHOP | settings) for task in ("The north quay.", "The south quay.")]
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(ASK, **SHOP), change)
        rig.debugger.extend(*rig.debugger.edits)
        for sibling in siblings:
            call = rig.post(sibling)
            assert await lapses_of(rig, call) == [(LapseKind.MISFIT, "")]
            assert rig.debugger.held[0].plan.lost_edits == []
            assert len(rig.debugger.edits_in_force) == 1
            await rig.release()
            await call
            assert rig.debugger.lapsed_edits == []
    assert [received.json for received in server.received[1:]] == siblings


@pytest.mark.parametrize("withdraw", [by_deleting, by_message])
@pytest.mark.parametrize("is_extended", [False, True])
@pytest.mark.parametrize("tools", [{"tools": [tool("find_order")]}, {"tools": [tool("weigh"), tool("pack")]}, {}])
async def test_a_sibling_that_lacks_a_withdrawn_tool_is_not_held(server, withdraw, is_extended, tools):
    sibling = body(user("The north quay."), system=SHOP["system"], **tools)
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(ASK, **SHOP), withdraw)
        rig.debugger.extend(*rig.debugger.edits if is_extended else ())
        assert await lapses_of(rig, rig.post(sibling)) == []
        assert len(rig.debugger.edits_in_force) == 1
    assert server.received[1].json == sibling


@pytest.mark.parametrize("own", [[REFUND], SHOP["tools"]])
@pytest.mark.parametrize("refund", [REFUND, tool("issue_refund")])
async def test_an_extended_deletion_takes_the_tool_from_among_any_others(server, own, refund):
    async with debugging(HoldPolicy("all")) as rig:
        first = body(ASK, **SHOP | {"tools": own})
        await edit_first(rig, first, lambda request: request.delete(("tools", len(own) - 1)))
        rig.debugger.extend(*rig.debugger.edits)
        sibling = body(user("The north quay."), **SHOP | {"tools": [tool("weigh"), refund, tool("pack")]})
        assert await lapses_of(rig, rig.post(sibling)) == []
    assert server.received[1].json["tools"] == [tool("weigh"), tool("pack")]


async def test_of_several_edits_those_that_fit_are_offered_again(server):
    def change(request):
        return lowering_effort(request).set(("max_tokens",), 77)

    sibling = body(SUMMARY, **SHOP, model="claude-haiku-4-5")
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(ASK, **SHOP), change)
        call = rig.post(sibling)
        hold = await rig.next_hold()
        rig.debugger.apply_again(hold)
        await rig.until(lambda: len(hold.lapses) == 1)
        await rig.release()
        await call
    assert server.received[1].json == sibling | {"max_tokens": 77}


async def test_an_edit_is_made_again_after_the_servers_compaction(server):
    summary = assistant({"type": "compaction", "content": "A torn sail.", "signature": "c2lnbmVkIHN1bW1hcnk="})
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(ASK, **SHOP), inserting(1, BRIEF))
        call = rig.post(body(summary, AGAIN, **SHOP))
        hold = await rig.next_hold()
        rig.debugger.apply_again(hold)
        await rig.until(lambda: not hold.lapses)
        await rig.release()
        await call
        await rig.post(body(summary, AGAIN, NOTED, ASK, **SHOP))
    assert server.received[2].json["messages"] == [summary, AGAIN, BRIEF, NOTED, ASK]


async def test_a_reminder_was_for_one_turn_and_holds_no_fresh_start(server):
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(ASK, **SHOP), inserting(1, reminder("Check the tide.")))
        assert await lapses_of(rig, rig.post(body(SUMMARY, **SHOP))) == []
    assert server.received[1].json["messages"] == [SUMMARY]


async def test_a_retry_that_the_edit_does_not_fit_is_held(server):
    server.answers.append(refusal(529, "overloaded_error", "Busy"))
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(ASK, system="10:00"), lambda request: request.set(("system",), "10:00 Be brief."))
        retry = rig.post(body(ASK, system="10:01"))
        assert await lapses_of(rig, retry) == [(LapseKind.MISFIT, "")]
        rig.debugger.close()
        await retry


async def test_a_token_count_gets_the_edit_but_no_setting_that_it_would_refuse(server):
    def change(request):
        return censoring(request).set(("max_tokens",), 5).set(("stop_sequences",), ["."])

    async with debugging(HoldPolicy("all")) as rig, anthropic.AsyncAnthropic(base_url=rig.url) as client:
        await edit_first(rig, body(CONFIDING), change)
        server.answers.append(whole({"input_tokens": 21}))
        count = await client.messages.count_tokens(model="claude-opus-5-6", messages=[CONFIDING, NOTED, AGAIN])
    assert count.input_tokens == 21
    assert server.received[1].json == {"model": "claude-opus-5-6", "messages": [DISCREET, NOTED, AGAIN]}


async def test_on_bedrock_an_edit_reaches_the_wrapped_count_and_a_new_model_the_path(server):
    request = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": [CONFIDING]}
    wrapped = {"input": {"invokeModel": {"body": b64encode(json.dumps(request).encode()).decode()}}}
    async with debugging(HoldPolicy("all")) as rig:
        path = "/model/us.anthropic.claude-opus-4-7"
        other = "us.anthropic.claude-sonnet-4-6"
        await edit_first(rig, request, lambda held: censoring(held).set(("model",), other), f"{path}/invoke")
        await rig.post(wrapped, f"{path}/count-tokens")
    sent, counted = server.received
    assert (sent.path, sent.json) == (f"/model/{other}/invoke", request | {"messages": [DISCREET]})
    assert json.loads(b64decode(counted.json["input"]["invokeModel"]["body"])) == sent.json


@pytest.mark.parametrize(
    ("path", "later"),
    [
        (COUNT, body(user(PRIVATE))),
        (COUNT, body(user("4111-1111-1111-1111"))),
        ("/v1/messages", body(user("Title: she says I live above the bakery."), system="Write a title.")),
        ("/v1/messages", body(CONFIDING, NOTED, user(PRIVATE))),
        (BATCH, batch_of(body(ASK), body(user(PRIVATE)))),
        ("/v1/complete", {"prompt": f"\n\nHuman: {PRIVATE}\n\nAssistant:"}),
        ("/v1/messages", PRIVATE),
    ],
)
async def test_removed_text_is_held_wherever_it_comes_back(server, path, later):
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(CONFIDING), censoring)
        call = rig.post(later, path)
        assert [kind for kind, _ in await lapses_of(rig, call)] == [LapseKind.TEXT]
        rig.debugger.close()
        assert (await call)[0] == 503
    assert len(server.received) == 1


def test_what_is_only_moved_or_shares_a_few_words_is_not_withheld():
    before = Request.of(body(CONFIDING, BRIEF, AGAIN))
    assert Withheld.between(before, before.moved(1, 3)) == Withheld(tools={}, phrases=frozenset())
    withheld = Withheld.between(before, censoring(before))
    assert withheld.text_in(["Where is my order?", "The bakery on the quay", "user", "My card is lost"]) == ""
    assert withheld.text_in(["It is above the bakery on Quay Street"]) == "above the bakery on Quay"


async def test_a_batch_is_held_for_a_withdrawn_tool_and_otherwise_flows_on(server):
    async with debugging(HoldPolicy("all")) as rig:
        await edit_first(rig, body(ASK, **SHOP), by_deleting)
        assert await lapses_of(rig, rig.post(batch_of(body(SUMMARY)), BATCH)) == []
        call = rig.post(batch_of(body(SUMMARY, **SHOP)), BATCH)
        assert await lapses_of(rig, call) == [(LapseKind.TOOL, "issue_refund")]
        rig.debugger.release_other(rig.debugger.held[0], refused=True)
        assert (await call)[0] == 403
    assert len(server.received) == 2


@pytest.mark.parametrize(
    "calling",
    [
        lambda client: client.messages.batches.create(**batch_of(body(ASK))),
        lambda client: client.messages.count_tokens(model="claude-opus-5-6", messages=[ASK]),
        lambda client: client.beta.files.upload(file=("notes.txt", PRIVATE.encode())),
        lambda client: client.post("/v1/deployments/nightly/run", cast_to=object),
    ],
)
async def test_holding_all_holds_every_call_that_spends_or_tells(server, calling):
    async with debugging(HoldPolicy("all")) as rig, anthropic.AsyncAnthropic(base_url=rig.url) as client:
        call = asyncio.ensure_future(calling(client))
        await rig.next_hold()
        rig.debugger.close()
        with pytest.raises(anthropic.APIStatusError, match="was not sent"):
            await call
    assert server.received == []


async def test_a_count_that_is_answered_by_hand_gets_the_estimate(server):
    async with debugging(HoldPolicy("all")) as rig:
        call = rig.post({"model": "claude-opus-5-6", "messages": [ASK]}, COUNT)
        await rig.release(answer=SimulatedAnswer({}))
        assert list(json.loads((await call)[1])) == ["input_tokens"]
    assert server.received == []


async def test_the_app_shows_a_held_batch_and_lets_it_go_or_refuses_it(server):
    async with app.debugging(policy=HoldPolicy("all")) as (person, run):
        first = asyncio.create_task(app.post(run, batch_of(body(ASK), body(SUMMARY)), BATCH))
        await person.see("A Message Batch of 2 requests is not sent yet")
        await person.press("s")
        await person.see("a customer wants money back")
        await person.press("r")
        assert "refused" in await first
        count = asyncio.create_task(app.post(run, {"model": "claude-opus-5-6", "messages": [ASK]}, COUNT))
        await person.see("This token count is not sent yet")
        await person.see("s send on")
        await person.press("p n")
        assert "input_tokens" in await count
        second = asyncio.create_task(app.post(run, batch_of(body(ASK)), BATCH))
        await person.see("A Message Batch of 1 request")
        await person.press("s enter")
        await second
    assert [(received.path, received.json) for received in server.received] == [(BATCH, batch_of(body(ASK)))]


async def test_the_pane_names_the_tool_and_calls_an_edit_lapsed_only_once_a_call_went_without_it(server):
    async with app.debugging(body(ASK, **SHOP), body(SUMMARY, **SHOP), policy=HoldPolicy("all")) as (person, run):
        await person.see("s send on")
        run.debugger.policy = HoldPolicy("none")
        (hold,) = run.debugger.held
        run.debugger.release(hold, hold.plan, by_deleting(hold.plan.carried.request))
        await person.see("it offers issue_refund, which you withdrew")
        assert [state in person.screen for state in ("1 edit at stake", "in force", "lapsed")] == [True, False, False]
        assert len(server.received) == 1
        (hold,) = run.debugger.held
        run.debugger.release(hold, hold.plan, hold.plan.carried.request)
        await person.see("1 edit lapsed")
