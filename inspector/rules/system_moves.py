"""Fixes that move system messages. A later instruction prevails over an earlier one, so their order is always kept."""

from collections.abc import Sequence

from inspector.api.message import TOOL_CHANGES, Message, as_blocks
from inspector.api.request import Request
from inspector.api.values import Json, Object, as_list, as_text, dig, without
from inspector.prompt.prompt import Prompt
from inspector.rules.edits import with_content
from inspector.rules.rule import Fix


def legal_place(messages: Sequence[Message], near: int) -> int | None:
    """The index before which a system message can go: the first from `near` on, else the last before it.

    Later is better, because an insertion loses the cache of all that follows it.
    """
    later = _next_legal_place(messages, near)
    if later is not None:
        return later
    return next((index for index in range(near - 1, 0, -1) if _takes_system_message(messages, index)), None)


def _next_legal_place(messages: Sequence[Message], start: int) -> int | None:
    return next((index for index in range(start, len(messages) + 1) if _takes_system_message(messages, index)), None)


def _takes_system_message(messages: Sequence[Message], index: int) -> bool:
    if index < len(messages) and messages[index].role != "assistant":
        return False
    for earlier in range(index - 1, -1, -1):
        if messages[earlier].role != "system":
            return messages[earlier].role == "user"
    return False


def _run_end(messages: Sequence[Message], start: int) -> int:
    stop = start
    while stop < len(messages) and messages[stop].role == "system":
        stop += 1
    return stop


def moved_on(request: Request, start: int) -> Request:
    """With the system messages at `start` in the next place that takes them, ahead of any that they would pass."""
    messages = request.messages
    place = _next_legal_place(messages, _run_end(messages, start))
    if place is None:
        return request
    passed = messages[start:place]
    # A message that only sets the effort may stay where it is, unless one that sets it too would pass it.
    run = messages[start : _run_end(messages, start)]
    speaking = [message for message in passed if not message.is_directive]
    sets_effort = any(message.effort for message in (*run, *speaking))
    staying = []
    moving = []
    for message in passed:
        if message.role == "system" and (sets_effort or not message.is_directive):
            moving.append(message)
        else:
            staying.append(message)
    return request.spliced(start, place, *staying, *moving)


def moving_on(request: Request, start: int) -> Fix | None:
    """Never back: that would rewrite what the model has already answered."""
    messages = request.messages
    stop = _run_end(messages, start)
    place = _next_legal_place(messages, stop)
    if place is None:
        return _handing_to_user(request, start, stop)
    last_passed = max(index for index in range(start, place) if messages[index].role != "system" or index == start)
    return Fix(
        label=f"move it after messages.{last_passed}",
        apply=lambda draft: moved_on(draft, start),
        target=("messages", last_passed),
    )


def _is_plain_text(message: Message) -> bool:
    return message.types == {"text"} and message.fields.keys() == {"role", "content"}


def _handing_to_user(request: Request, start: int, stop: int) -> Fix | None:
    """For text after the assistant's last turn, where no user turn has come yet."""
    if stop != start + 1 or stop != len(request.messages) or not _is_plain_text(request.messages[start]):
        return None
    return Fix("make it a user message", lambda draft: draft.set(("messages", start, "role"), "user"))


def _with_more_system(request: Request, messages: list[Message]) -> Request:
    """With the messages' text at the end of the top-level `system`."""
    added = [block.value for message in messages for block in message.blocks if block.type not in TOOL_CHANGES]
    if not added:
        return request
    blocks = [*as_blocks(request.get("system")), *added]
    if len(blocks) == 1 and isinstance(messages[0].content, str):
        return request.set(("system",), messages[0].content)
    return request.set(("system",), blocks)


def _hoisted_opening(request: Request) -> Request:
    opening = request.messages[: _run_end(request.messages, 0)]
    directives = [message for message in opening if message.is_directive]
    return _with_more_system(request.spliced(0, len(opening), *directives), list(opening))


def hoisting_opening(request: Request) -> Fix | None:
    opening = request.messages[: _run_end(request.messages, 0)]
    plain = all(message.is_directive or _is_plain_text(message) for message in opening)
    # A bare array has no top level to move it to.
    if plain and not request.bare and isinstance(request.get("system"), str | list | None):
        return Fix("move its text into the top-level `system`", _hoisted_opening, target=("system",))
    return moving_on(request, 0)


def without_tool_changes(request: Request) -> Request:
    """With `tools` as the changes leave it, for a model or a platform that has no tool changes."""
    tools = _tools_in_force(request)
    for index in reversed(range(len(request.messages))):
        message = request.messages[index]
        if message.types & TOOL_CHANGES:
            kept = [block.value for block in message.blocks if block.type not in TOOL_CHANGES]
            request = with_content(request, index, kept)
    if tools:
        return request.set(("tools",), tools)
    return request.drop("tools")


def _tools_in_force(request: Request) -> list[Json]:
    changed = Prompt(request).step.tools.changed
    definitions: dict[str, Json] = {}
    for n, definition in enumerate(as_list(request.get("tools"))):
        definitions[as_text(dig(definition, "name")) or f"entry {n}"] = definition
    for name, tool in changed.items():
        if tool.how == "loaded" or (tool.server and not tool.inline) or "name" not in tool.definition.fields:
            continue
        if tool.state == "withdrawn":
            definitions.pop(name, None)
        elif tool.state == "offered":
            definitions[name] = without(tool.definition.fields, "defer_loading")
        else:
            definitions[name] = tool.definition.fields
    return list(definitions.values())


def without_message_effort(request: Request) -> Request:
    """With the effort that is now in force as the request's own."""
    effort = Prompt(request).step.effort
    for index in reversed(range(len(request.messages))):
        message = request.messages[index]
        if message.is_directive:
            request = request.spliced(index, index + 1)
        elif message.role == "system" and "output_config" in message.fields:
            request = request.delete(("messages", index, "output_config"))
    if effort is None:
        return request
    return request.set(("output_config", "effort"), effort.level)


def without_system_messages(request: Request) -> Request:
    """For a model that takes none. What lasts goes into `system`, and a live reminder into the user's turn."""
    if any(message.types & TOOL_CHANGES for message in request.messages):
        request = without_tool_changes(request)
    request = without_message_effort(request)
    prompt = Prompt(request)
    kept: list[Message] = []
    lasting = []
    for index, message in enumerate(request.messages):
        if message.role != "system":
            kept.append(message)
        elif not message.turn_scoped:
            lasting.append(message)
        elif prompt.state(index) == "shown":
            as_user: Object = without(message.fields, "clear_at") | {"role": "user"}
            kept.append(message.holding(as_user))
    return _with_more_system(request.with_messages(kept), lasting)
