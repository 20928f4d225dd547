"""Each tool call has one result, in the right place."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from inspector.api.message import SERVER_CALLS
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.wording import first_few
from inspector.base.values import Json
from inspector.rules.examples import (
    AGAIN,
    ANSWER,
    ASK,
    CALL,
    RESULT,
    SEARCH,
    SEARCH_CALL,
    SEARCH_RESULT,
    TOOLS,
    assistant,
    case,
    text,
    user,
)
from inspector.rules.examples import result as result_block
from inspector.rules.fixes.call_pairs import (
    NO_RESULT,
    failed_server_result,
    next_turn,
    quoting_result,
    with_result_at_call,
    with_results,
    with_results_first,
)
from inspector.rules.fixes.common_fixes import guess, removing, removing_block, replacing, setting_to
from inspector.rules.names import is_same_name
from inspector.rules.rule import Family, Fix, Problem, Problems
from inspector.rules.sites import UNPAIRED, UNUSUAL_CALLS, RequestSite, TurnSite
from inspector.rules.unpaired import Unpaired

family = Family("Calls and results")

PAIRED = case(ASK, CALL, RESULT, tools=TOOLS)
_SEARCHED = case(ASK, assistant(SEARCH_CALL, SEARCH_RESULT, text("Yes.")), AGAIN, tools=[SEARCH])
_NAMED = 5  # calls in one sentence


def _api_unanswered(index: int | str, ids: Iterable[str]) -> str:
    return (
        f"messages.{index}: `tool_use` ids were found without `tool_result` blocks immediately after: {', '.join(ids)}"
        ". Each `tool_use` block must have a corresponding `tool_result` block in the next message."
    )


def _api_orphan(result: Unpaired) -> str | None:
    kind = result.block.type
    start = f"{spell(result.path)}: unexpected `tool_use_id` found in `{kind}` blocks: {result.id}. Each `{kind}` block"
    if result.is_clients:
        return f"{start} must have a corresponding `tool_use` block in the previous message."
    if kind == "mcp_tool_result":
        return None
    return f"{start} must have a corresponding `server_tool_use` block before it."


def _api_server_call(call: Unpaired) -> str:
    name = call.block.text("name")
    if call.block.type == "mcp_tool_use":
        what = f"`mcp_tool_use` with id `{call.id}` was found without a corresponding `mcp_tool_result` block"
    else:
        what = f"`{name}` tool use with id `{call.id}` was found without a corresponding `{name}_tool_result` block"
    return f"messages.{call.index}: {what}"


def _reuniting(pairs: list[tuple[Unpaired, Unpaired]]) -> Fix:
    start = min(end.index for pair in pairs for end in pair)

    def reunite(request: Request) -> Request:
        for call, result in pairs:
            request = with_result_at_call(request, call.block, result.block, start)
        return request

    first_call = pairs[0][0]
    label = "move the result to its call" if len(pairs) == 1 else "move the results to their calls"
    return Fix(label, reunite, target=first_call.path)


def _splits(site: RequestSite, call: Unpaired, result: Unpaired) -> str:
    """Names the first message that stands between the two."""
    messages = site.request.messages
    between = next_turn(messages, call.index)
    if call.is_clients:  # the results of the other calls are in their right place
        while between < result.index and not messages[between].brings_input and messages[between].role == "user":
            between += 1
    else:
        while between < result.index and not messages[between].brings_input:
            between += 1
    return f"messages.{between} splits this call from its result, which is in messages.{result.index}."


def _by_message(calls: Iterable[Unpaired]) -> dict[int, list[Unpaired]]:
    grouped = defaultdict(list)
    for call in calls:
        grouped[call.index].append(call)
    return grouped


def _mismatched_ids(site: RequestSite) -> dict[Path, Unpaired]:
    """By a result's path, the call that it must be for: each is the only loose one of its turn."""
    results = _by_message(end for end in site.unpaired.results if end.is_clients)
    meant = {}
    for index, calls in _by_message(end for end in site.unpaired.calls if end.is_clients).items():
        candidates = results.get(next_turn(site.request.messages, index), [])
        if len(calls) == 1 and len(candidates) == 1:
            meant[candidates[0].path] = calls[0]
    return meant


def _unanswered(index: int, calls: list[Unpaired]) -> Problem:
    names = first_few([f"`{call.block.text('name')}`" for call in calls], _NAMED)
    lacking = f"call to {names} has" if len(calls) == 1 else f"calls to {names} have"
    results: list[Json] = [{"type": "tool_result", "tool_use_id": call.id, **NO_RESULT} for call in calls]
    return Problem(
        calls[0].path,
        f"The {lacking} no result in the next user turn.",
        api_message=_api_unanswered(index, (call.id for call in calls)),
        fix=Fix("add an error result that says so", partial(with_results, after=index, results=results)),
    )


@family.request(UNPAIRED, failing=case(ASK, CALL, AGAIN, tools=TOOLS), passing=PAIRED)
def missing_result(site: RequestSite) -> Problems:
    """Every tool call needs its result in the very next user turn. Adjacent user messages count as one turn."""
    late = defaultdict(list)
    for call, result in site.unpaired.split:
        if call.is_clients and call.index < result.index:
            late[call.index].append((call, result))
    for index, pairs in late.items():
        call, result = pairs[0]
        api_message = _api_unanswered(index, (end.id for end, _ in pairs))
        yield Problem(call.path, _splits(site, call, result), api_message, fix=_reuniting(pairs))
    mismatched = {call.path for call in _mismatched_ids(site).values()}
    unanswered = (call for call in site.unpaired.calls if call.is_clients and call.path not in mismatched)
    for index, calls in _by_message(unanswered).items():
        yield _unanswered(index, calls)


@family.turn(
    UNUSUAL_CALLS,
    failing=case(ASK, CALL, user(text("Here it is."), result_block()), tools=TOOLS),
    passing=case(ASK, CALL, user(result_block(), text("Here it is.")), tools=TOOLS),
)
def results_not_first(site: TurnSite) -> Problems:
    """Tool results must open their user turn, in one unbroken run. Text may follow them."""
    answers = site.after.calls.answers
    late = {n: answer.call for n, answer in answers.items() if answer.pairing == "misplaced" and answer.call}
    if late:
        first = min(late)
        yield Problem(
            site.block_path(first),
            "Tool results must come before everything else in their turn.",
            api_message=_api_unanswered(late[first].path[1], (call.id for call in late.values())),
            fix=Fix("put the results first", partial(with_results_first, index=site.index)),
        )


def _may_answer_unseen_call(site: RequestSite, result: Unpaired) -> bool:
    if not site.setting.partial:
        return False
    before_any_call = site.prompt.steps[result.index].last_assistant < 0
    return before_any_call or "status" in result.block.fields


@family.request(UNPAIRED, failing=case(ASK, ANSWER, RESULT), passing=PAIRED)
def orphan_result(site: RequestSite) -> Problems:
    """A tool result must answer a call of the assistant turn just before it, or an async call that is still running.
    Trimming a history between a call and its result is the usual cause."""
    for call, result in site.unpaired.split:
        if call.is_clients and result.index < call.index:
            message = f"This result comes before its call, which is in messages.{call.index}."
            yield Problem(result.path, message, _api_orphan(result), fix=_reuniting([(call, result)]))
    meant = _mismatched_ids(site)
    for result in site.unpaired.results:
        if not result.is_clients or _may_answer_unseen_call(site, result):
            continue
        message = f"The turn before has no call with the id {result.id}."
        fix = quoting_result(result.path, result.block)
        if result.path in meant:
            call = meant[result.path]
            message = f"This result names {result.id or 'no call'}, but the call that lacks a result is {call.id}."
            fix = setting_to((*result.path, "tool_use_id"), call.id, f"make it {call.id}")
            fix = guess(fix, unless=not result.id or is_same_name(result.id, call.id))
        yield Problem(result.path, message, _api_orphan(result), fix=fix)


@family.turn(UNUSUAL_CALLS, failing=case(ASK, CALL, user(result_block(), result_block()), tools=TOOLS), passing=PAIRED)
def duplicate_result(site: TurnSite) -> Problems:
    """A turn holds only one result for each tool call."""
    blocks = site.message.blocks
    for n, answer in site.after.calls.answers.items():
        if answer.pairing != "repeated" or answer.call is None:
            continue
        calls = site.messages[int(answer.call.path[1])].blocks
        if sum(call.text("id") == answer.call.id for call in calls) > 1:
            continue  # the cause is the repeated id, which has a rule of its own
        path = site.block_path(n)
        if any(earlier.key == blocks[n].key for earlier in blocks[:n]):
            fix = removing(path, "remove the identical copy")
        else:
            fix = quoting_result(path, blocks[n])
        api_message = "each tool_use must have a single result. Found multiple …"
        yield Problem(path, "This call already has a result.", api_message, fix=fix)


def _looks_paused(site: RequestSite, call: Unpaired) -> bool:
    """Whether a turn stops at open server calls, with no call of the client's that they could be waiting behind."""
    blocks = site.request.messages[call.index].blocks
    return blocks[-1].type in SERVER_CALLS and all(block.type != "tool_use" for block in blocks)


def _closing(call: Unpaired) -> Fix:
    failure = failed_server_result(call.block)
    if failure is None:
        return guess(removing_block(call.path, "remove the call"))
    return replacing(call.path, [call.block.value, failure], "add an error result for it")


@family.request(
    UNPAIRED,
    failing=case(ASK, assistant(SEARCH_CALL), AGAIN, tools=[SEARCH]),
    also_failing=[
        case(ASK, assistant(SEARCH_RESULT, text("Yes.")), AGAIN, tools=[SEARCH]),
        case(ASK, assistant(SEARCH_CALL | {"type": "mcp_tool_use", "server_name": "roads"}), AGAIN),
    ],
    passing=_SEARCHED,
)
def server_call_unpaired(site: RequestSite) -> Problems:
    """A server tool's call and result must both stay in the assistant's turn. A call may stay open only while that turn
    is paused, or while the user sends nothing but tool results."""
    for call, result in site.unpaired.split:
        if call.is_clients:
            continue
        fix = _reuniting([(call, result)])
        if call.index < result.index:
            yield Problem(call.path, _splits(site, call, result), _api_server_call(call), fix=fix)
        else:
            message = f"This result comes before its call, which is at {spell(call.path)}."
            yield Problem(result.path, message, _api_orphan(result), fix=fix)
    for call in site.unpaired.calls:
        if not call.is_clients:
            message = f"The server's call to `{call.block.text('name')}` has no result, and the turn is over."
            if _looks_paused(site, call):
                message += " It looks paused (`pause_turn`): send it back as the last message before any new input."
            yield Problem(call.path, message, _api_server_call(call), fix=_closing(call))
    for result in site.unpaired.results:
        if not result.is_clients and not site.setting.partial:
            fix = guess(removing_block(result.path, "remove the result"))
            yield Problem(result.path, "No server call comes before this result.", _api_orphan(result), fix=fix)
