"""Edits that bring tool calls and their results back together."""

from collections.abc import Sequence
from itertools import groupby

from inspector.api.edits import text_block, with_content, without_block
from inspector.api.message import Block, Message, as_blocks
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.values import Json, Object, dig
from inspector.rules.api_types import TABLE, compare_message
from inspector.rules.fixes.common_fixes import guess, replacing
from inspector.rules.rule import Fix

NO_RESULT = {"content": "No result was recorded for this call.", "is_error": True}
READABLE = ("text", "image", "document", "search_result")  # what a result holds that a user turn can hold too


def next_turn(messages: Sequence[Message], after: int) -> int:
    """The first message past the assistant turn that holds `after`, system messages aside. It may be the end."""
    index = after + 1
    while index < len(messages) and messages[index].role == "assistant":
        index += 1
    while index < len(messages) and messages[index].role == "system":
        index += 1
    return index


def with_results(request: Request, after: int, results: list[Json]) -> Request:
    """Puts results at the start of the user turn that follows the assistant message `after`, making one if need be."""
    messages = request.messages
    turn = next_turn(messages, after)
    if turn < len(messages) and messages[turn].role == "user":
        blocks = as_blocks(messages[turn].content)
        end = 0
        while dig(blocks, end, "type") == "tool_result":
            end += 1
        return request.set(("messages", turn, "content"), [*blocks[:end], *results, *blocks[end:]])
    while turn > 0 and messages[turn - 1].role == "system":
        turn -= 1
    return request.spliced(turn, turn, Message.of({"role": "user", "content": results}))


def with_results_first(request: Request, index: int) -> Request:
    """The request with the results of a user message moved to the start of their turn."""
    messages = request.messages
    start = index
    while start and messages[start - 1].role != "assistant":
        start -= 1
    results = [block.value for block in messages[index].blocks if block.type == "tool_result"]
    rest = [block.value for block in messages[index].blocks if block.type != "tool_result"]
    return with_results(with_content(request, index, rest), start - 1, results)


def _find(request: Request, wanted: Block, start: int) -> Path | None:
    for index in range(start, len(request.messages)):
        for n, block in enumerate(request.messages[index].blocks):
            if block.key == wanted.key:
                return ("messages", index, "content", n)
    return None


def with_result_at_call(request: Request, call: Block, result: Block, start: int) -> Request:
    """The request with a result moved to its call. Both are looked for from the message `start` on."""
    source = _find(request, result, start)
    if source is None:
        return request
    request = without_block(request, source)
    target = _find(request, call, start)
    if target is None:
        return request
    index = int(target[1])
    if result.type == "tool_result":
        return with_results(request, index, [result.value])
    blocks = [block.value for block in request.messages[index].blocks]
    blocks.insert(int(target[3]) + 1, result.value)
    return with_content(request, index, blocks)


def as_quoted(parts: list[Json], title: str) -> list[Json]:
    """A tool's output as blocks that need no call. Its text goes into a document, so as not to pass for the user's."""
    quoted: list[Json] = []
    for is_text, run in groupby(parts, lambda part: dig(part, "type") == "text"):
        if is_text:
            quoted.append({"type": "document", "title": title, "source": {"type": "content", "content": list(run)}})
        else:
            quoted += run
    return quoted


def quoting_result(path: Path, result: Block) -> Fix:
    """Keeps what a result says where it cannot stay a result."""
    content = result.fields.get("content")
    parts = as_blocks(content)
    readable = [part for part in parts if dig(part, "type") in READABLE]
    failed = result.fields.get("is_error") or result.text("status") == "failed"
    title = "Error from an earlier tool call" if failed else "Output of an earlier tool call"
    if readable:
        fix = replacing(path, as_quoted(readable, title), "keep what it says, with its text as a document")
    else:
        fix = replacing(path, [text_block(f"{title}: none.")], "put a note in its place")
    is_whole = readable == parts and isinstance(content, str | list | None)
    return guess(fix, unless=is_whole and result.fields.keys() <= TABLE.records["ToolResultBlock"].keys())


def failed_server_result(call: Block) -> Object | None:
    """The result by which a server tool says that it could not run. None if the SDK's types have no such thing."""
    result: Object = {"tool_use_id": call.text("id")}
    if call.type == "mcp_tool_use":
        result = {"type": "mcp_tool_result", **result, **NO_RESULT}
    else:
        tool = "tool_search" if call.text("name").startswith("tool_search_") else call.text("name")
        error = {"type": f"{tool}_tool_result_error", "error_code": "unavailable"}
        result = {"type": f"{tool}_tool_result", **result, "content": error}
    if compare_message({"role": "assistant", "content": [result]}, ()):
        return None
    return result


def with_call_renamed(request: Request, path: Path, new_id: str, *, only_repeat: bool = False) -> Request:
    """Gives a call and its result another id. With `only_repeat`, the first result under the old id keeps it."""
    old_id = request.get(*path, "id")
    request = request.set((*path, "id"), new_id)
    messages = request.messages
    results: list[Path] = []
    for index in range(next_turn(messages, int(path[1])), len(messages)):
        if messages[index].role == "assistant":
            break
        for n, block in enumerate(messages[index].blocks):
            if block.type == "tool_result" and block.fields.get("tool_use_id") == old_id:
                results.append(("messages", index, "content", n, "tool_use_id"))
    if only_repeat:
        results = results[1:][-1:]
    for result in results:
        request = request.set(result, new_id)
    return request
