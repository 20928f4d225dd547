"""What can be added to a conversation, each at the nearest place where the API takes it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from inspector.api.errors import InputError
from inspector.api.message import TURN_SCOPED, Message, as_blocks
from inspector.api.path import Path, index_in
from inspector.api.request import LISTED, Request
from inspector.api.values import Json, Object, as_list
from inspector.editing.draft import Edit
from inspector.editing.edits import with_needed_betas
from inspector.prompt.calls import Call
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import Tool, toolset_name
from inspector.rules.effort import LEVELS
from inspector.rules.pairing import with_results
from inspector.rules.placement import legal_place


class Insert(NamedTuple):
    label: str
    hint: str
    make: Callable[[Request, int], Edit]  # given the index that it should go before, if it can
    written: bool = False  # it comes with a placeholder, for the user to write over
    follows_user: bool = False


class Submenu(NamedTuple):
    label: str
    hint: str
    choices: list[Insert]


def place_after(request: Request, cursor: Path) -> int:
    index = index_in("messages", cursor)
    return len(request.messages) if index is None else index + 1


def _put(request: Request, index: int, message: Message, label: str) -> Edit:
    if request.fields.get("messages", LISTED) is not LISTED:
        raise InputError("`messages` is not an array. Mend that first.")
    return Edit(with_needed_betas(request, request.spliced(index, index, message)), ("messages", index), label)


def _past_results(request: Request, index: int) -> int:
    steps = Prompt(request).steps
    return next((n for n in range(index, len(steps)) if not steps[n].calls.waiting), index)


def user_turn(request: Request, near: int, text: str = "Your words.") -> Edit:
    """It goes before any system messages there, which must stay next to the reply."""
    index = _past_results(request, near)
    while index and request.messages[index - 1].role == "system" and not request.messages[index - 1].is_directive:
        index -= 1
    return _put(request, index, Message.of({"role": "user", "content": text}), "add a user turn")


def assistant_turn(request: Request, near: int, text: str = "The reply.") -> Edit:
    index = _past_results(request, near)
    while index < len(request.messages) and request.messages[index].role == "system":
        index += 1
    return _put(request, index, Message.of({"role": "assistant", "content": text}), "add an assistant turn")


def open_calls(request: Request) -> list[Call]:
    """Those that lack a result, or whose result is still to come."""
    steps = Prompt(request).steps
    abandoned = [call for step in steps for call in step.calls.abandoned if call.block.type == "tool_use"]
    return [*abandoned, *steps[-1].calls.waiting.values(), *steps[-1].calls.running.values()]


def result(call: Call, request: Request, text: str = "The result.") -> Edit:
    block = {"type": "tool_result", "tool_use_id": call.id, "content": text}
    if call.id in Prompt(request).step.calls.running:
        return _put(
            request, len(request.messages), Message.of({"role": "user", "content": [block]}), "add a late result"
        )
    edited = with_results(request, int(call.path[1]), [block])
    index, n = next(
        (index, n)
        for index in range(int(call.path[1]), len(edited.messages))
        for n, found in enumerate(edited.messages[index].blocks)
        if found.value == block
    )
    return Edit(edited, ("messages", index, "content", n), f"add the result of {call.name}")


def append_reply(request: Request, reply: Message) -> Edit:
    return _put(request, len(request.messages), reply, "append the reply")


def lacks_user_turn(request: Request, near: int) -> bool:
    """A system message can go neither here nor later, until the user has spoken."""
    step, place = Prompt(request).step, legal_place(request.messages, near)
    return (place is None or place < near) and not step.calls.waiting and not (step.spoken and step.spoken.is_paused)


def _system(fields: Object, label: str, request: Request, near: int) -> Edit:
    message, index = Message.of({"role": "system", **fields}), legal_place(request.messages, near)
    step = Prompt(request).step
    if message.is_directive:  # it may stand anywhere
        index = near
    elif index is None or index < near:
        if step.calls.waiting:
            raise InputError("A system message cannot part a call from its result. Add the results first.")
        if step.spoken and step.spoken.is_paused and message.types != {"text"}:
            raise InputError("Tools cannot change while the assistant's turn is paused.")
        index = len(request.messages)
    return _put(request, index, message, f"add {label}")


def _system_insert(label: str, hint: str, *, written: bool = False, **fields: Json) -> Insert:
    return Insert(label, hint, partial(_system, fields, label), written, follows_user=bool(fields["content"]))


def _tool_change(kind: str, tool: Tool) -> Insert:
    reference = {"type": "tool_reference", "name": tool.name}
    if tool.name == toolset_name(tool.server):
        reference = {"type": "mcp_toolset_reference", "server_name": tool.server}
    elif tool.server:
        name = tool.name.removeprefix(f"{tool.server}_")
        reference = {"type": "mcp_tool_reference", "server_name": tool.server, "name": name}
    return _system_insert(tool.name, tool.state, content=[{"type": kind, "tool": reference}])


def _declared_tool(definition: Object, request: Request, near: int) -> Edit:
    tools = [*as_list(request.get("tools")), definition]
    return Edit(request.set(("tools",), tools), ("tools", len(tools) - 1), "declare a tool")


def _system_prompt(request: Request, near: int) -> Edit:
    blocks = [*as_blocks(request.get("system")), {"type": "text", "text": "The instructions."}]
    return Edit(request.set(("system",), blocks), ("system", len(blocks) - 1), "add to the system prompt")


def menu(request: Request, near: int) -> list[Insert | Submenu]:
    """A submenu with nothing to choose from is left out."""
    prompt, place = Prompt(request), legal_place(request.messages, near)
    tools = prompt.steps[max(near, place or 0)].tools.all()
    name = next(name for n in range(len(tools) + 1) if not prompt.step.tools.get(name := f"new_tool{n or ''}"))
    definition = {"name": name, "description": "What it does.", "input_schema": {"type": "object", "properties": {}}}
    inline = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}}
    levels = (request.model.efforts if request.model else ()) or LEVELS

    def answering(call: Call) -> Insert:
        return Insert(call.name, call.id, lambda request, _: result(call, request), written=True)

    additions = [_tool_change("tool_addition", tool) for tool in tools if tool.state != "offered"]
    removals = [_tool_change("tool_removal", tool) for tool in tools if tool.state == "offered"]
    efforts = [_system_insert(f"effort {x}", "", content=[], output_config={"effort": x}) for x in levels]
    entries: list[Insert | Submenu] = [
        Submenu("tool result", "for a call that is open", list(map(answering, open_calls(request)))),
        Insert("user turn", "", user_turn, written=True),
        Insert("assistant turn", "", assistant_turn, written=True),
        _system_insert("system message", "holds from here on", written=True, content="The instruction."),
        _system_insert("reminder", "turn-scoped", written=True, clear_at=TURN_SCOPED, content="The reminder."),
        Submenu("tool addition", "offer a deferred or withdrawn tool", additions),
        Submenu("tool removal", "withdraw a tool", removals),
        _system_insert("inline tool", "define one here", written=True, content=[inline]),
        Submenu("effort change", "keeps the cache", efforts),
        Insert("entry in `tools`", "loses the cache", partial(_declared_tool, definition), written=True),
        Insert("block in `system`", "loses the cache", _system_prompt, written=True),
    ]
    return [entry for entry in entries if isinstance(entry, Insert) or entry.choices]
