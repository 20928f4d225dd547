"""What can be added to a request, each at the nearest place where the API takes it.

`near` is the index that a new message should have, if it can: one past the message under the cursor.
"""

from itertools import count
from typing import Literal, TypeAlias

from inspector.api.edits import text_block
from inspector.api.message import TURN_SCOPED, Message, as_blocks
from inspector.api.path import Path, index_in
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.values import Json, Object, as_list
from inspector.editing.draft import Edit
from inspector.editing.edits import with_messages_at, with_needed_betas
from inspector.prompt.calls import Call
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import Tool, toolset_name
from inspector.rules.fixes.call_pairs import with_results
from inspector.rules.fixes.system_messages import legal_place

ToolChange: TypeAlias = Literal["tool_addition", "tool_removal"]


def place_after(request: Request, cursor: Path) -> int:
    index = index_in("messages", cursor)
    if index is None:
        return len(request.messages)
    return index + 1


def _put_message(request: Request, index: int, message: Message, label: str) -> Edit:
    return Edit(with_messages_at(request, index, index, message), ("messages", index), label)


def _put_system_message(request: Request, near: int, fields: Object, label: str) -> Edit:
    """Adds a system message at the next legal place. With none, it waits at the end for the next user turn."""
    message = Message.of({"role": "system", **fields})
    place = legal_place(request.messages, near)
    if place is not None and place >= near and not Prompt(request).steps[place].calls.waiting:
        return _put_message(request, place, message, label)
    return _put_message(request, len(request.messages), message, label)._replace(is_chat=True)


def _put_block(request: Request, index: int, block: Object, label: str) -> Edit:
    """Adds a block at the end of the message at `index`."""
    content = ("messages", index, "content")
    blocks = [*as_blocks(request.get(*content)), block]
    edited = request.set(content, blocks)
    return Edit(with_needed_betas(request, edited), (*content, len(blocks) - 1), label)


def _role_before(request: Request, index: int) -> str:
    if index:
        return request.messages[index - 1].role
    return ""


def _past_results(request: Request, near: int) -> int:
    """The first place from `near` on at which no call waits for its result."""
    steps = Prompt(request).steps
    for index in range(near, len(steps)):
        if not steps[index].calls.waiting:
            return index
    return near


# Turns


def user_turn(request: Request, near: int, content: Json) -> Edit:
    """Adds a user message. It goes before any system messages there, which must stay next to the reply."""
    index = _past_results(request, near)
    start = index
    while _role_before(request, start) == "system":
        start -= 1
    if _role_before(request, start) != "user":  # they have been waiting for this turn
        index = start
    while index > start and not request.messages[index - 1].is_directive:
        index -= 1
    return _put_message(request, index, Message.of({"role": "user", "content": content}), "add a user turn")


def assistant_turn(request: Request, near: int, content: Json) -> Edit:
    index = _past_results(request, near)
    while index < len(request.messages) and request.messages[index].role == "system":
        index += 1
    message = Message.of({"role": "assistant", "content": content})
    edit = _put_message(request, index, message, "add an assistant turn")
    if index == len(request.messages) and request.model and "prefill" in request.model.features:
        return edit._replace(is_chat=False)
    return edit


def attachment(request: Request, near: int, block: Object) -> Edit:
    """Adds an image or a document to the user message under the cursor, or else in a new turn."""
    label = f"add the {block['type']}"
    if _role_before(request, near) == "user":
        return _put_block(request, near - 1, block, label)
    return user_turn(request, near, [block])._replace(label=label)


# Calls and their results


def tool_call(request: Request, near: int, name: str, arguments: Json) -> Edit:
    """Adds a call to the assistant message under the cursor, or else in a new turn."""
    taken = {block.text("id") for message in request.messages for block in message.blocks}
    call_ids = (f"toolu_{number:02}" for number in count(1))
    call_id = next(candidate for candidate in call_ids if candidate not in taken)
    block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
    label = f"add a call of {name}"
    if _role_before(request, near) == "assistant":
        return _put_block(request, near - 1, block, label)
    return assistant_turn(request, near, [block])._replace(label=label)


def open_calls(request: Request) -> list[Call]:
    """The calls that lack a result, or whose result is still to come."""
    steps = Prompt(request).steps
    abandoned = [call for step in steps for call in step.calls.abandoned if call.block.type == "tool_use"]
    at_the_end = steps[-1].calls
    return [*abandoned, *at_the_end.waiting.values(), *at_the_end.running.values()]


def result(request: Request, call: Call, text: str, *, is_error: bool = False) -> Edit:
    block: Object = {"type": "tool_result", "tool_use_id": call.id, "content": text}
    if is_error:
        block["is_error"] = True
    label = f"add the result of {call.name}"
    if call.id in Prompt(request).step.calls.running:
        message = Message.of({"role": "user", "content": [block]})
        return _put_message(request, len(request.messages), message, label)
    called_at = int(call.path[1])
    edited = with_results(request, called_at, [block])
    is_partial = bool(Prompt(edited).step.calls.waiting)
    return Edit(edited, _path_of(block, edited, called_at), label, is_chat=is_partial or None)


def _path_of(value: Object, request: Request, start: int) -> Path:
    for index in range(start, len(request.messages)):
        for position, block in enumerate(request.messages[index].blocks):
            if block.value == value:
                return ("messages", index, "content", position)
    raise LookupError(value)


# System messages


def refuse_tool_change_while_paused(request: Request, near: int) -> None:
    """Raises `InputError` if the only place for a tool change is after a paused turn."""
    last_turn = Prompt(request).step.spoken
    place = legal_place(request.messages, near)
    if last_turn and last_turn.is_paused and (place is None or place < near):
        raise InputError("Tools cannot change while the assistant's turn is paused.")


def system_message(request: Request, near: int, text: str) -> Edit:
    return _put_system_message(request, near, {"content": text}, "add a system message")


def reminder(request: Request, near: int, text: str) -> Edit:
    return _put_system_message(request, near, {"clear_at": TURN_SCOPED, "content": text}, "add a reminder")


def effort_change(request: Request, near: int, level: str) -> Edit:
    """Adds a message that changes the effort. It renders nothing, and so may stand anywhere."""
    message = Message.of({"role": "system", "content": [], "output_config": {"effort": level}})
    return _put_message(request, near, message, f"change the effort to {level}")


def tools_at(request: Request, near: int) -> list[Tool]:
    """The tools as they stand where a tool change would go."""
    place = legal_place(request.messages, near) or 0
    if place < near:  # it will wait at the end, behind any others
        place = len(request.messages)
    return list(Prompt(request).steps[place].tools.all())


def tool_change(request: Request, near: int, kind: ToolChange, tool: Tool) -> Edit:
    verb = "offer" if kind == "tool_addition" else "withdraw"
    return _put_tool_change(request, near, {"type": kind, "tool": _reference_to(tool)}, f"{verb} {tool.name}")


def inline_tool(request: Request, near: int, definition: Object) -> Edit:
    block = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}}
    return _put_tool_change(request, near, block, f"define {definition['name']} inline")


def _reference_to(tool: Tool) -> Object:
    if not tool.server:
        return {"type": "tool_reference", "name": tool.name}
    if tool.name == toolset_name(tool.server):
        return {"type": "mcp_toolset_reference", "server_name": tool.server}
    name = tool.name.removeprefix(f"{tool.server}_")
    return {"type": "mcp_tool_reference", "server_name": tool.server, "name": name}


def _put_tool_change(request: Request, near: int, block: Object, label: str) -> Edit:
    """Adds a tool change to the lasting system message under the cursor, or else in one of its own."""
    if _role_before(request, near) == "system":
        current = request.messages[near - 1]
        if not current.turn_scoped and not current.is_directive:
            return _put_block(request, near - 1, block, label)
    refuse_tool_change_while_paused(request, near)
    return _put_system_message(request, near, {"content": [block]}, label)


# Before the messages


def declared_tool(request: Request, definition: Object) -> Edit:
    tools = [*as_list(request.get("tools")), definition]
    edited = with_needed_betas(request, request.set(("tools",), tools))
    return Edit(edited, ("tools", len(tools) - 1), f"declare {definition['name']}")


def system_block(request: Request, text: str) -> Edit:
    blocks = [*as_blocks(request.get("system")), text_block(text)]
    return Edit(request.set(("system",), blocks), ("system", len(blocks) - 1), "add to the system prompt")
