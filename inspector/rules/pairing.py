"""Tool calls and their results, async ones included."""

import re
from collections.abc import Iterable

from inspector.api.message import Block, Message, as_blocks
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.values import as_text, dig
from inspector.prompt.calls import Call
from inspector.prompt.linked import to_list
from inspector.rules.context import At, Context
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
    call,
    case,
    result,
    text,
    user,
)
from inspector.rules.rule import Family, Fix, Problem, Problems, removing

family = Family("Calls and results")

_PAIRED = case(ASK, CALL, RESULT, tools=TOOLS)
_SEARCHED = case(ASK, assistant(SEARCH_CALL, SEARCH_RESULT, text("Yes.")), AGAIN, tools=[SEARCH])
_RUNNING = user(result(content="Started", status="running"))
_WAIT_TOOL = {"type": "wait_20261101", "name": "wait"}
_WAITING = [*TOOLS, _WAIT_TOOL]
_NO_RESULT = {"content": "No result was recorded for this call.", "is_error": True}
_ID = "^[a-zA-Z0-9_-]+$"


def _unanswered_message(index: int | str, ids: Iterable[str]) -> str:
    return (
        f"messages.{index}: `tool_use` ids were found without `tool_result` blocks immediately after: {', '.join(ids)}"
        ". Each `tool_use` block must have a corresponding `tool_result` block in the next message."
    )


def with_results(request: Request, after: int, results: list[object]) -> Request:
    """Puts results at the start of the user turn that follows the assistant message `after`, making one if need be."""
    messages, place = request.messages, after + 1
    while place < len(messages) and messages[place].role == "assistant":
        place += 1
    turn = next((n for n in range(place, len(messages)) if messages[n].role != "system"), None)
    if turn is None or messages[turn].role != "user":
        return request.spliced(place, place, Message.of({"role": "user", "content": results}))

    def insert(content: object) -> list[object]:
        blocks = as_blocks(content)
        end = next((n for n, block in enumerate(blocks) if dig(block, "type") != "tool_result"), len(blocks))
        return [*blocks[:end], *results, *blocks[end:]]

    return request.updated(("messages", turn, "content"), insert)


def _unanswered(calls: list[Call]) -> Problem:
    index, names = int(calls[0].path[1]), ", ".join(f"`{call.name}`" for call in calls[:5])
    ids = [call.id for call in calls]

    def fix(request: Request) -> Fix | None:
        later = (block.text("tool_use_id") for message in request.messages[index:] for block in message.blocks)
        if any(name in ids for name in later):  # a result was recorded, in the wrong place
            return None
        results: list[object] = [{"type": "tool_result", "tool_use_id": name, **_NO_RESULT} for name in ids]
        return Fix("add an error result that says so", lambda draft: with_results(draft, index, results))

    api = _unanswered_message(index, (call.id for call in calls))
    return Problem(calls[0].path, f"The call to {names} has no result in the next user turn.", api, fix=fix)


@family.rule("message", failing=case(ASK, CALL, AGAIN, tools=TOOLS), passing=_PAIRED)
def missing_result(at: At) -> Problems:
    """Every tool call needs its result in the very next user turn. Adjacent user messages count as one turn."""
    if at.message.role == "assistant" and at.after.calls.abandoned:
        yield _unanswered(list(at.after.calls.abandoned))
    if at.next is None and at.after.calls.waiting and not (at.setting.counting and at.after.speaker == "assistant"):
        yield _unanswered(list(at.after.calls.waiting.values()))


def _results_first(index: int) -> Fix:
    def reorder(request: Request) -> Request:
        messages, start = request.messages, index
        while start and messages[start - 1].role != "assistant":
            start -= 1
        results = [block.value for block in messages[index].blocks if block.type == "tool_result"]
        rest = [block.value for block in messages[index].blocks if block.type != "tool_result"]
        request = request.set(("messages", index, "content"), rest) if rest else request.spliced(index, index + 1)
        return with_results(request, start - 1, results)

    return Fix("put the results first", reorder)


@family.rule(
    "message",
    "user",
    failing=case(ASK, CALL, user(text("Here it is."), result()), tools=TOOLS),
    passing=case(ASK, CALL, user(result(), text("Here it is.")), tools=TOOLS),
)
def results_not_first(at: At) -> Problems:
    """The results open their user turn, in one unbroken run. Text may follow them."""
    if late := [(n, x.call) for n, x in at.after.calls.answers.items() if x.pairing == "misplaced" and x.call]:
        api = _unanswered_message(late[0][1].path[1], (made.id for _, made in late))
        message = "Tool results must come before everything else in their turn."
        yield Problem((*at.path, "content", late[0][0]), message, api, fix=_results_first(at.index))


@family.rule("message", "user", failing=case(ASK, ANSWER, RESULT), passing=_PAIRED)
def orphan_result(at: At) -> Problems:
    """A result answers a call of the assistant turn just before it, or an async call that is still running. Trimming a
    history between a call and its result is the usual cause."""
    for n, answer in at.after.calls.answers.items():
        block, path = at.message.blocks[n], (*at.path, "content", n)
        unseen = at.setting.partial and (at.after.last_assistant < 0 or "status" in block.fields)
        if answer.pairing == "orphan" and not unseen:
            api = (
                f"{spell(path)}: unexpected `tool_use_id` found in `tool_result` blocks: {block.text('tool_use_id')}. "
                "Each `tool_result` block must have a corresponding `tool_use` block in the previous message."
            )
            yield Problem(path, f"The turn before has no call with the id {block.text('tool_use_id')}.", api)


@family.rule("message", "user", failing=case(ASK, CALL, user(result(), result()), tools=TOOLS), passing=_PAIRED)
def duplicate_result(at: At) -> Problems:
    """A turn holds one result for each call."""
    blocks = at.message.blocks
    for n, answer in at.after.calls.answers.items():
        if answer.pairing == "repeated":
            path, copy = (*at.path, "content", n), any(block.key == blocks[n].key for block in blocks[:n])
            fix = removing(path, "remove the identical copy") if copy else None
            api = "each tool_use must have a single result. Found multiple …"
            yield Problem(path, "This call already has a result.", api, fix=fix)


@family.rule("message", "assistant", failing=case(ASK, assistant(call(), call()), RESULT), passing=_PAIRED)
def duplicate_call_id(at: At) -> Problems:
    """The calls of one assistant turn have distinct ids."""
    for n in at.after.calls.repeats:
        path, kind = (*at.path, "content", n), at.message.blocks[n].type
        api = f"{spell(path)}: `{kind}` ids must be unique{' per assistant turn' if kind == 'server_tool_use' else ''}"
        yield Problem(path, "Another call in this turn has the same id.", None if kind == "mcp_tool_use" else api)


@family.rule("request", severity="warning", failing=case(ASK, CALL, RESULT, CALL, RESULT), passing=_PAIRED)
def call_id_reused(context: Context) -> Problems:
    """One id in two different turns is often reported as a 400, though one recorded session got away with it."""
    step = context.prompt.step
    first: dict[str, Path] = {}
    for answered in to_list(step.results) if step.ids_may_repeat else ():
        path = answered.call.path
        if (earlier := first.setdefault(answered.call.id, path)) != path:
            yield Problem(path, f"The id {answered.call.id} was already used at {spell(earlier)}.")


@family.rule("block", "tool_use", failing=case(ASK, assistant(call("a.1")), user(result("a.1"))), passing=_PAIRED)
def call_id_form(at: At, block: Block, path: Path) -> Problems:
    """A call's id has only letters, digits, `_` and `-`. An id that starts with `srvtoolu_` marks a call that the
    server ran: it is replayed as `server_tool_use`, and takes no result from the client."""
    if isinstance(name := block.fields.get("id"), str) and not re.fullmatch(_ID[1:-1], name):
        api = f"{spell(path)}.tool_use.id: String should match pattern '{_ID}'"
        yield Problem((*path, "id"), "A call's id may hold only letters, digits, `_` and `-`.", api)
    elif block.text("id").startswith("srvtoolu_"):
        yield Problem((*path, "id"), "This id belongs to a server tool's call, which is replayed here as the client's.")


@family.rule(
    "block",
    "tool_result",
    failing=case(ASK, CALL, user(result(content="", is_error=True)), tools=TOOLS),
    passing=case(ASK, CALL, user(result(content="Timed out", is_error=True)), tools=TOOLS),
)
def result_content(at: At, block: Block, path: Path) -> Problems:
    """An error result needs text, and only text. Tool references and search results each fill a result by themselves.
    `status` and `is_error` exclude each other."""
    fields, place = block.fields, f"{spell(path)}.tool_result"
    kinds = {as_text(dig(inner, "type")) for inner in as_blocks(fields.get("content"))}
    failed = fields.get("is_error") is True or fields.get("status") == "failed"
    if fields.get("status") is not None and fields.get("is_error") is not None:
        fix = removing((*path, "is_error")) if fields["is_error"] is False else None
        yield Problem(path, "A result cannot have both `status` and `is_error`.", fix=fix)
    elif failed and not kinds:
        yield Problem(
            path, "An error result cannot be empty.", f"{place}: content cannot be empty if `is_error` is true"
        )
    elif failed and kinds != {"text"}:
        api = f"{place}: all content must be type `text` if `is_error` is true"
        yield Problem(path, "An error result can hold only text.", api)
    elif len(kinds) > 1 and "tool_reference" in kinds:
        api = "Tool definitions/code execution functions cannot be mixed with other content"
        yield Problem(path, "A result with tool references can hold nothing else.", api)
    elif len(kinds) > 1 and "search_result" in kinds:
        api = "…if any blocks in a tool result are of type `search_result`, all blocks must be of that type"
        yield Problem(path, "A result with search results can hold nothing else.", api)


@family.rule("message", failing=case(ASK, assistant(SEARCH_CALL), AGAIN, tools=[SEARCH]), passing=_SEARCHED)
def server_call_unpaired(at: At) -> Problems:
    """A server tool's call and result both stay in the assistant's turn. A call may stay open only while that turn is
    paused, or while the user sends nothing but tool results."""
    for made in at.after.calls.abandoned if at.message.role == "user" else ():
        names = (
            ("`mcp_tool_use`", "mcp") if made.block.type == "mcp_tool_use" else (f"`{made.name}` tool use", made.name)
        )
        api = (
            f"messages.{made.path[1]}: {names[0]} with id `{made.id}` was found without a corresponding "
            f"`{names[1]}_tool_result` block"
        )
        yield Problem(made.path, f"The server's call to `{made.name}` has no result, and the turn is over.", api)
    for n, answer in at.after.calls.answers.items() if at.message.role == "assistant" else ():
        if answer.pairing == "orphan" and not at.setting.partial:
            yield Problem((*at.path, "content", n), "No server call comes before this result.")


@family.rule(
    "request", failing=case(ASK, assistant(SEARCH_CALL)), passing=case(ASK, assistant(SEARCH_CALL), tools=[SEARCH])
)
def pending_call(context: Context) -> Problems:
    """A server call that is still open needs its tool in the request. A call that was made from code needs the
    `container` in which that code waits."""
    step, request = context.prompt.step, context.request
    if context.setting.partial or context.setting.counting or request.bare:
        return
    for made in step.calls.server.values():
        if made.name in ("web_search", "web_fetch") and not step.tools.get(made.name):
            api = f"…but no `{made.name}` tool was provided"
            yield Problem(made.path, f"This call is still open, and the request has no `{made.name}` tool.", api)
    from_code = (
        x for x in step.calls.answered.values() if dig(x.block.fields, "caller", "tool_id") in [*step.calls.server]
    )
    if (first := next(from_code, None)) and not request.get("container"):
        yield Problem(first.path, "This call was made from code, so its result needs the request's `container`.")


@family.rule(
    "request", failing=case(ASK, CALL, _RUNNING, tools=TOOLS), passing=case(ASK, CALL, _RUNNING, tools=_WAITING)
)
def async_result(context: Context) -> Problems:
    """Once any result in the history is running or late, the request needs the wait tool, and the tool that was called
    must stay defined as a custom tool."""
    prompt = context.prompt
    if "async-tools" not in prompt.features or context.setting.partial:
        return
    waits = any(tool.kind == "wait" and tool.state == "offered" for tool in prompt.step.tools.all())
    for index, message in enumerate(context.request.messages):
        for n, answer in prompt.steps[index + 1].calls.answers.items():
            path = ("messages", index, "content", n)
            if not answer.call or not (answer.pairing == "late" or message.blocks[n].text("status") == "running"):
                continue
            if not waits:
                waits, api = True, "…a request with a running or late result needs an entry for the wait tool…"
                yield Problem(path, "A running or late result needs the wait tool.", api, fix=_ADD_WAIT)
            if (called := prompt.step.tools.get(answer.call.name)) is None or called.kind != "custom":
                api = (
                    f'{spell(path)}: a `tool_result` can set `status: "running"`, or follow an earlier result of the '
                    "same call, only when the call's tool is a custom tool that the request defines."
                )
                yield Problem(path, f"`{answer.call.name}` is not a custom tool of this request.", api)


_ADD_WAIT = Fix(
    "add the wait tool", lambda request: request.updated(("tools",), lambda tools: [*as_blocks(tools), _WAIT_TOOL])
)
