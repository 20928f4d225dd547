"""Fixes that move or replace system messages, and that revive no reminder and lose no tool change on the way."""

from collections.abc import Sequence

from msgspec.structs import replace

from inspector.api.edits import with_content
from inspector.api.message import MESSAGE_FIELDS, TOOL_CHANGES, Message, as_blocks
from inspector.api.request import Request
from inspector.base.values import Json, Object, as_list, as_object, dig, without
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import Tool, Toolbox, is_deferred, name_of, toolset_name
from inspector.rules.fixes.common_fixes import ValueEdit, guess, setting_to
from inspector.rules.rule import Finding, Fix

# A reminder that has had its turn stays cleared. It may say "you may do this now", which must not hold again.


def _spent_reminders(request: Request) -> dict[int, Message]:
    """By index, the reminders that an assistant turn has answered and a user turn has then cleared.

    One that stands just before the last user turn is only misplaced: it was meant for the reply to come.
    """
    spent = {}
    is_cleared = False
    is_answered = False
    for index, message in reversed(list(enumerate(request.messages))):
        if message.role == "user":
            is_cleared = True
        elif message.role == "assistant":
            is_answered = is_cleared
        elif message.turn_scoped and is_answered:
            spent[index] = message
    return spent


def _count_spoken(request: Request) -> int:
    return sum(bool(message.text.strip()) for message in _spent_reminders(request).values())


def revives_reminder(before: Request, after: Request) -> bool:
    """Whether an edit puts a spent reminder back in force, as when it moves on, or the turn that cleared it goes."""
    spent = _count_spoken(before)
    return spent > 0 and _count_spoken(after) < spent


def minding_reminders(finding: Finding, request: Request) -> Finding:
    """The finding, with its fix as a suggestion if that would revive a reminder.

    A change to one value moves no turn.
    """
    fix = finding.fix
    if fix is None or not fix.safe or isinstance(fix.apply, ValueEdit) or finding.path[:1] != ("messages",):
        return finding
    if not revives_reminder(request, fix.apply(request)):
        return finding
    label = f"{fix.label}, which may put a cleared reminder back in force"
    return replace(finding, fix=guess(replace(fix, label=label)))


# For a model or a platform without tool changes: `tools` as the changes leave it.


def replacing_tool_changes(request: Request) -> Fix:
    fix = Fix("list the tools that are now in force in `tools`", _without_tool_changes, ("tools",))
    return guess(fix, unless=_are_changes_clear(request))


def _are_changes_clear(request: Request) -> bool:
    """Whether each tool change takes effect. One that does not, such as a misspelt removal, would vanish unheeded."""
    steps = Prompt(request).steps
    has_tool_list = isinstance(request.get("tools"), list | None)
    for index, message in enumerate(request.messages):
        for n, block in enumerate(message.blocks):
            if block.type not in TOOL_CHANGES:
                continue
            outcomes = {change.outcome for change in steps[index + 1].changes.get(n, ())}
            takes_effect = message.role == "system" and outcomes and not outcomes & {"unresolved", "conflict"}
            if not takes_effect or not has_tool_list:
                return False
    return True


def _without_tool_changes(request: Request) -> Request:
    tools = _in_force(as_list(request.get("tools")), Prompt(request).step.tools)
    for index in reversed(range(len(request.messages))):
        message = request.messages[index]
        if message.types & TOOL_CHANGES:
            kept = [block.value for block in message.blocks if block.type not in TOOL_CHANGES]
            request = with_content(request, index, kept)
    if tools:
        return request.set(("tools",), tools)
    return request.drop("tools")


def _in_force(declared: list[Json], toolbox: Toolbox) -> list[Json]:
    changed: dict[str, Object | None] = {}
    for tool in toolbox.changed.values():
        toolset = toolbox.get(toolset_name(tool.server)) if tool.server else None
        if toolset and toolset.name not in changed:
            changed[toolset.name] = _configured(toolset, toolbox)
        elif not toolset and tool.definition.fields:
            changed[tool.name] = _as_declared(tool)
    names = [name_of(as_object(definition)) for definition in declared]
    entries = [changed.get(name, definition) for name, definition in zip(names, declared, strict=True)]
    entries += [definition for name, definition in changed.items() if name not in names]
    return [definition for definition in entries if definition is not None]


def _as_declared(tool: Tool) -> Object | None:
    definition = tool.definition.fields
    if tool.state == "withdrawn":
        return None
    if tool.state == "deferred" or tool.how == "loaded":  # the search result that loaded it is still there
        return definition
    offered = without(definition, "defer_loading")
    if is_deferred(offered):  # a computer or browser toolset, member by member
        configs = as_object(offered.get("configs"))
        offered["configs"] = {name: without(as_object(config), "defer_loading") for name, config in configs.items()}
    return offered


def _configured(toolset: Tool, toolbox: Toolbox) -> Object:
    """An MCP toolset with `configs` that say what became of its tools. It stays, since its server needs one."""
    definition = toolset.definition.fields
    default = as_object(definition.get("default_config"))
    configs = dict(as_object(definition.get("configs")))
    new_default = default | _options(toolset, default)
    for tool in toolbox.all():
        if tool.server != toolset.server or tool.name == toolset.name:
            continue
        name = tool.name.removeprefix(f"{tool.server}_")
        own = {key: value for key, value in as_object(dig(configs, name)).items() if value is not None}
        wanted = {"enabled": True} | default | own
        wanted |= _options(tool, wanted)
        inherited = {"enabled": True} | new_default | own
        if differences := {key: value for key, value in wanted.items() if inherited.get(key) != value}:
            configs[name] = own | differences
    options = {"default_config": new_default, "configs": configs}
    return definition | {key: value for key, value in options.items() if value}


def _options(tool: Tool, config: Object) -> Object:
    """What must change in the configuration of an MCP tool or toolset. Nothing that it disables is ever enabled."""
    if tool.state == "withdrawn":
        return {"enabled": False}
    if tool.state == "offered" and tool.how != "loaded" and config.get("defer_loading"):
        return {"defer_loading": False}
    return {}


# Moving system messages. A later instruction prevails over an earlier one, so their order is always kept.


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
    """The request with the system messages at `start` in the next place that takes them, ahead of any that they would
    pass.
    """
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
    """A fix that moves system messages to a later place.

    Never back: that would rewrite what the model has already answered.
    """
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
    """A fix that makes a last system message the user's, where no user turn has come yet."""
    if stop != start + 1 or stop != len(request.messages) or not _is_plain_text(request.messages[start]):
        return None
    return guess(setting_to(("messages", start, "role"), "user", "make it a user message"))


def _with_more_system(request: Request, messages: list[Message]) -> Request:
    """The request with the messages' text at the end of the top-level `system`."""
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


def replacing_message_effort(request: Request) -> Fix:
    fix = Fix("set the effort for the whole request", _without_message_effort)
    return guess(fix, unless=all(map(_sets_only_effort, request.messages)))


def _sets_only_effort(message: Message) -> bool:
    """Whether removing a system message's `output_config`, and the message if that empties it, loses nothing else."""
    if message.role != "system":
        return True
    config = as_object(message.fields.get("output_config"))
    return message.fields.keys() <= MESSAGE_FIELDS and config.keys() <= {"effort"}


def _without_message_effort(request: Request) -> Request:
    """The request with the effort that is now in force as the request's own."""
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


def replacing_system_messages(request: Request) -> Fix:
    """A fix for a model that takes no system messages."""
    prompt = Prompt(request)
    messages = {index: message for index, message in enumerate(request.messages) if message.role == "system"}
    reminders = sum(message.turn_scoped for message in messages.values())
    spent = _spent_reminders(request)
    lasting = {index: message for index, message in messages.items() if not message.turn_scoped}
    steps = []
    if any("text" in message.types for message in lasting.values()):
        steps.append("move what the system messages say into the top-level `system`")
    if spent:
        steps.append("delete each cleared reminder")
    if reminders > len(spent):
        steps.append("make each reminder that is in force a user message, which is never cleared")
    if any(message.types & TOOL_CHANGES for message in request.messages):
        steps.append("list the tools that are now in force in `tools`")
    if any(message.effort for message in messages.values()):
        steps.append("set the effort for the whole request")
    fix = Fix("; ".join(steps) or "do without system messages", _without_system_messages, ("system",))
    is_clear = (
        not spent
        and all(_is_in_force(message, prompt.state(index)) for index, message in lasting.items())
        and all(map(_sets_only_effort, messages.values()))
        and _are_changes_clear(request)
        and isinstance(request.get("system"), str | list | None)
    )
    return guess(fix, unless=is_clear)


def _is_in_force(message: Message, state: str) -> bool:
    """Whether a system message still holds: no summary has replaced it, and no misspelt `clear_at` shows it short-
    lived.
    """
    is_readable = isinstance(message.content, str | list | None)
    is_shown = state == "shown" or "text" not in message.types
    return is_readable and is_shown and message.fields.get("clear_at") in (None, "never")


def _without_system_messages(request: Request) -> Request:
    """The request with no system message left.

    What lasts goes into `system`. A reminder in force becomes the user's words, and a cleared one goes.
    """
    if any(message.types & TOOL_CHANGES for message in request.messages):
        request = _without_tool_changes(request)
    request = _without_message_effort(request)
    kept: list[Message] = []
    lasting = []
    spent = _spent_reminders(request)
    for index, message in enumerate(request.messages):
        if message.role != "system":
            kept.append(message)
        elif not message.turn_scoped:
            lasting.append(message)
        elif index not in spent:
            kept.append(message.holding(without(message.fields, "clear_at") | {"role": "user"}))
    return _with_more_system(request.with_messages(kept), lasting)
