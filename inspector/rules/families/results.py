"""What a tool result may hold, and what an open or async call needs of the request."""

from collections.abc import Iterator
from functools import partial

from inspector.api.message import Block, as_blocks, is_error_result
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.base.values import Json, as_list, as_text, dig
from inspector.prompt.calls import Call
from inspector.rules.examples import (
    ASK,
    CALL,
    COMPUTER,
    IMAGE,
    PASSAGE,
    RESULT,
    SEARCH,
    SEARCH_CALL,
    TOOLS,
    assistant,
    call,
    case,
    result,
    text,
    user,
)
from inspector.rules.fixes.call_pairs import READABLE, as_quoted
from inspector.rules.fixes.common_fixes import guess, removing, setting_to
from inspector.rules.rule import Family, Fix, Problem, Problems
from inspector.rules.sites import UNUSUAL_CALLS, BlockSite, RequestSite, TurnSite

family = Family("Calls and results")

_WAIT_TOOL = {"type": "wait_20261101", "name": "wait"}
_TOOLSET_CONTENT = {"computer": {"text", "image"}, "browser": {"text", "image", "browser_state"}}

_RUNNING = user(result(content="Started", status="running"))
_SCREENSHOT = assistant(call(name="screenshot", toolset_name="computer"))
_CODE = {"type": "code_execution_20260120", "name": "code_execution"}
_FROM_CODE = assistant(
    {"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {}},
    call(caller={"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}),
)


def _content_types(block: Block) -> set[str]:
    return {as_text(dig(part, "type")) for part in as_blocks(block.fields.get("content"))}


def _with_only(request: Request, path: Path, kind: str) -> Request:
    """The request with all else that a result holds placed after the results of its message."""
    parts = as_blocks(request.get(*path, "content"))
    kept = [part for part in parts if dig(part, "type") == kind]
    others = [part for part in parts if dig(part, "type") != kind]
    request = request.set((*path, "content"), kept)
    return request.set(path[:-1], [*as_list(request.get(*path[:-1])), *as_quoted(others, "More output of a tool call")])


def _keeping_only(site: BlockSite, kind: str) -> Fix:
    fix = Fix(
        "move the rest out to follow the results, with any text as a document",
        partial(_with_only, path=site.path, kind=kind),
    )
    return guess(fix, unless=_content_types(site.block) <= {kind, *READABLE})


def _status_and_error(site: BlockSite) -> Problem:
    fields = site.block.fields
    says_as_much = fields["is_error"] is False or fields["status"] == "failed"
    dropped = "is_error" if says_as_much else "status"
    agree = fields["is_error"] is (fields["status"] == "failed")
    fix = guess(removing((*site.path, dropped)), unless=agree)
    return Problem(site.path, "A result cannot have both `status` and `is_error`.", fix=fix)


@family.block(
    "tool_result",
    failing=case(ASK, CALL, user(result(content="", is_error=True)), tools=TOOLS),
    also_failing=[
        case(ASK, CALL, user(result(content=[text("Blurred"), IMAGE], is_error=True)), tools=TOOLS),
        case(
            ASK,
            CALL,
            user(result(content=[text("Found"), {"type": "tool_reference", "tool_name": "forecast"}])),
            tools=TOOLS,
        ),
        case(ASK, CALL, user(result(content=[text("Found"), PASSAGE])), tools=TOOLS),
    ],
    passing=case(ASK, CALL, user(result(content="Timed out", is_error=True)), tools=TOOLS),
)
def result_content(site: BlockSite) -> Problems:
    """A tool result's content must suit its kind: an error needs text, and only text. Tool references and search
    results each fill a result by themselves. `status` and `is_error` exclude each other."""
    fields = site.block.fields
    path = site.path
    failed = is_error_result(fields)
    if fields.get("status") is not None and fields.get("is_error") is not None:
        yield _status_and_error(site)
        return
    if not failed and not isinstance(fields.get("content"), list):
        return
    kinds = _content_types(site.block)
    if failed and not kinds:
        api_message = f"{spell(path)}.tool_result: content cannot be empty if `is_error` is true"
        fix = setting_to((*path, "content"), "The tool failed.", "say that the tool failed")
        fix = guess(fix, unless=not fields.get("content"))
        yield Problem(path, "An error result cannot be empty.", api_message, fix=fix)
    elif failed and kinds != {"text"}:
        api_message = f"{spell(path)}.tool_result: all content must be type `text` if `is_error` is true"
        yield Problem(path, "An error result can hold only text.", api_message, fix=_keeping_only(site, "text"))
    elif len(kinds) > 1 and "tool_reference" in kinds:
        api_message = "Tool definitions/code execution functions cannot be mixed with other content"
        fix = _keeping_only(site, "tool_reference")
        yield Problem(path, "A result with tool references can hold nothing else.", api_message, fix=fix)
    elif len(kinds) > 1 and "search_result" in kinds:
        api_message = "…if any blocks in a tool result are of type `search_result`, all blocks must be of that type"
        fix = _keeping_only(site, "search_result")
        yield Problem(path, "A result with search results can hold nothing else.", api_message, fix=fix)


def _answers(site: TurnSite) -> Iterator[tuple[Path, Block, Call]]:
    """This message's tool results, each with its call."""
    for n, answer in site.after.calls.answers.items():
        block = site.message.blocks[n]
        if answer.call and block.type == "tool_result":
            yield site.block_path(n), block, answer.call


def _browser_state(path: Path, block: Block, toolset: str) -> Problems:
    states = [part for part in as_list(block.fields.get("content")) if dig(part, "type") == "browser_state"]
    if not states:
        return
    tabs = as_list(states[0].get("tabs"))
    if toolset != "browser" or len(states) > 1:
        yield Problem(path, "Only the result of a browser toolset's call can hold a `browser_state`, and only one.")
    elif tabs and sum(dig(tab, "active") is True for tab in tabs) != 1:
        yield Problem(path, "Exactly one tab of a `browser_state` must be active.")


@family.turn(
    UNUSUAL_CALLS,
    failing=case(ASK, _SCREENSHOT, RESULT, tools=[COMPUTER]),
    passing=case(ASK, _SCREENSHOT, user(result(toolset_name="computer")), tools=[COMPUTER]),
)
def toolset_result(site: TurnSite) -> Problems:
    """The result of a call to the computer or browser toolset must repeat the call's `toolset_name`. No other result
    has one. A toolset's result holds text and images, and for the browser one `browser_state` with one active tab."""
    for path, block, made in _answers(site):
        toolset = made.block.text("toolset_name")
        name_path = (*path, "toolset_name")
        if toolset and block.text("toolset_name") != toolset:
            fix = setting_to(name_path, toolset, f'add `toolset_name: "{toolset}"`')
            yield Problem(path, f"This result must repeat its call's `toolset_name`, {toolset}.", fix=fix)
        elif not toolset and block.text("toolset_name"):
            yield Problem(name_path, "This result names a toolset, but its call does not.", fix=removing(name_path))
        elif toolset in _TOOLSET_CONTENT:
            strangers = _content_types(block) - _TOOLSET_CONTENT[toolset] - {"browser_state"}
            if strangers:
                yield Problem(path, f"A result for the {toolset} toolset cannot hold a `{min(strangers)}` block.")
            yield from _browser_state(path, block, toolset)


def _is_from_code(made: Call) -> bool:
    return dig(made.block.fields, "caller", "tool_id") is not None


@family.request(
    failing=case(ASK, assistant(SEARCH_CALL)),
    passing=case(ASK, assistant(SEARCH_CALL), tools=[SEARCH]),
)
def pending_call(site: RequestSite) -> Problems:
    """A call that is still open needs its server tool, or its `container`, in the request. The container is for a call
    that was made from code, which waits there."""
    step = site.prompt.step
    if not step.calls.server or not site.setting.knows_tools or site.setting.counting:
        return
    for made in step.calls.server.values():
        has_own_tool = made.name in ("web_search", "web_fetch", "advisor") and made.block.type == "server_tool_use"
        if has_own_tool and not step.tools.get(made.name):
            message = f"This call is still open, and the request has no `{made.name}` tool."
            yield Problem(made.path, message, api_message=f"…but no `{made.name}` tool was provided")
    from_code = [made for made in step.calls.answered.values() if _is_from_code(made)]
    if from_code and not site.request.get("container"):
        yield Problem(from_code[0].path, "This call was made from code, so its result needs the request's `container`.")


@family.turn(
    UNUSUAL_CALLS,
    failing=case(
        ASK, _FROM_CODE, user(result(status="running")), tools=[_CODE, *TOOLS, _WAIT_TOOL], container="container_1"
    ),
    passing=case(ASK, _FROM_CODE, RESULT, tools=[_CODE, *TOOLS], container="container_1"),
)
def result_for_code(site: TurnSite) -> Problems:
    """The result of a call that was made from code is text, and cannot be `running`. The code waits for it."""
    for path, block, made in _answers(site):
        if not _is_from_code(made):
            continue
        if block.text("status") == "running":
            yield Problem(path, "A call that was made from code cannot be answered with `running`.")
        elif _content_types(block) - {"text"}:
            yield Problem(path, "A call that was made from code takes only text as its result.")


def _with_wait_tool(request: Request) -> Request:
    tools: list[Json] = [*as_list(request.get("tools")), _WAIT_TOOL]
    return request.set(("tools",), tools)


def _async_results(site: RequestSite) -> Iterator[tuple[Path, Block, Call]]:
    """The results that are running or late."""
    first = site.prompt.features["async-result"]
    for index in range(int(first[1]), len(site.request.messages)):
        for n, answer in site.prompt.steps[index + 1].calls.answers.items():
            block = site.request.messages[index].blocks[n]
            if answer.call and (answer.pairing == "late" or block.text("status") == "running"):
                yield ("messages", index, "content", n), block, answer.call


@family.request(
    "async-result",
    failing=case(ASK, CALL, _RUNNING, tools=TOOLS),
    also_failing=[case(ASK, CALL, _RUNNING, tools=[_WAIT_TOOL])],
    passing=case(ASK, CALL, _RUNNING, tools=[*TOOLS, _WAIT_TOOL]),
)
def async_result(site: RequestSite) -> Problems:
    """Once any result in the history is running or late, the request needs the wait tool. The tool that was called must
    stay defined as a custom tool. Such a result holds no tool references."""
    if not site.setting.knows_tools:
        return
    tools = site.prompt.step.tools
    wait = tools.get("wait")
    if wait is None or wait.kind != "wait" or wait.state != "offered":
        yield Problem(
            site.prompt.features["async-result"],
            "A running or late result needs the wait tool.",
            api_message="…a request with a running or late result needs an entry for the wait tool…",
            fix=guess(Fix("add the wait tool", _with_wait_tool)),
        )
    for path, block, made in _async_results(site):
        called = tools.get(made.name)
        if called is None or called.kind != "custom":
            api_message = (
                f'{spell(path)}: a `tool_result` can set `status: "running"`, or follow an earlier result of the '
                "same call, only when the call's tool is a custom tool that the request defines."
            )
            yield Problem(path, f"`{made.name}` is not a custom tool of this request.", api_message)
        elif "tool_reference" in _content_types(block):
            yield Problem(path, "A running or late result cannot hold a tool reference.")
