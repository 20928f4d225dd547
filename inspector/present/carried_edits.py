"""An edit that the debugger carries forward, in words."""

import math
from collections.abc import Iterator

from inspector.api.message import Message
from inspector.api.wording import excerpt, plural
from inspector.base.matching import word_changes
from inspector.base.values import Json, as_text, dig, objects
from inspector.lineage.carrying import CarriedEdit, FieldChange, Lapse, LapseKind, Placement, Position, texts_in
from inspector.prompt.tools import name_of

_LONGEST_VALUE = 30  # characters that leave room for more on the line
_TOOL_VERBS = {"tool_removal": "withdraws", "tool_addition": "offers"}


def edit_line(edit: CarriedEdit) -> str:
    """What an edit does, in one line. Messages go by the agent's own numbers, which no edit shifts."""
    return "; ".join(_changes(edit)) or f"adds {plural(len(edit.betas_added), 'beta')}"


def lapse_clause(lapse: Lapse) -> str:
    match lapse.kind:
        case LapseKind.TOOL:
            return f"it offers `{excerpt(lapse.what)}`, which you withdrew"
        case LapseKind.TEXT:
            return f'it has text that you removed ("{excerpt(lapse.what, _LONGEST_VALUE)}")'
        case LapseKind.MISFIT:
            return f"it lacks your edit that {edit_line(lapse.edit)}"


def _changes(edit: CarriedEdit) -> Iterator[str]:
    for position, placement in edit.placed.items():
        yield _placing(position, placement)
    sources = {placement.source for placement in edit.placed.values()}
    for position in sorted(edit.removed - edit.placed.keys()):
        if position.denominator != 1:
            yield "deletes a message that an earlier edit added"
        elif position not in sources:
            yield f"deletes messages.{position}"
    yield from map(_setting, edit.fields)
    if edit.betas_removed:
        yield f"removes {plural(len(edit.betas_removed), 'beta')}"


def _placing(position: Position, placement: Placement) -> str:
    gist = _gist(placement.message)
    if placement.source == position:
        return f"changes messages.{position} to {gist}"
    if placement.source is None and (tools := _tool_changes(placement.message)):
        return tools
    after = math.ceil(position) - 1
    place = "at the start"
    if after >= 0:
        place = f"after messages.{after}"
    if placement.source is None:
        return f"adds {gist} {place}"
    return f"puts messages.{placement.source}, {gist}, {place}"


def _tool_changes(message: Message) -> str:
    """What a message does to the tools, if that is all that it does."""
    if not message.types <= _TOOL_VERBS.keys():
        return ""
    return ", ".join(f"{_TOOL_VERBS[block.type]} `{_tool_named(block.fields.get('tool'))}`" for block in message.blocks)


def _tool_named(reference: Json) -> str:
    return excerpt(
        as_text(dig(reference, "name") or dig(reference, "definition", "name") or dig(reference, "server_name"))
    )


def _gist(message: Message) -> str:
    if message.text:
        return f'{message.role} "{excerpt(message.text, _LONGEST_VALUE)}"'
    if message.effort:
        return f"effort {message.effort}"
    blocks = (f"{block.type} {as_text(dig(block.fields, 'tool', 'name'))}".strip() for block in message.blocks)
    return ", ".join(blocks) or f"an empty {message.role} message"


def _setting(change: FieldChange) -> str:
    old = change.old and change.old.value
    new = change.new and change.new.value
    if change.name == "tools" and (tools := _tool_list_changes(old, new)):
        return tools
    if change.new is None:
        return f"removes `{change.name}`"
    value = change.new.raw.decode()
    if len(value) <= _LONGEST_VALUE:
        return f"sets `{change.name}` to {value}"
    if change.name == "system":
        return f"changes `system`{_first_change(old, new)}"
    return f"changes `{change.name}`"


def _tool_list_changes(old: Json, new: Json) -> str:
    before = {name_of(tool): tool for tool in objects(old)}
    after = {name_of(tool): tool for tool in objects(new)}
    by_verb = {
        "deletes": [name for name in before if name not in after],
        "adds": [name for name in after if name not in before],
        "changes": [name for name in after if name in before and after[name] != before[name]],
    }
    return "; ".join(f"{verb} the tool `{excerpt(name)}`" for verb, names in by_verb.items() for name in names)


def _first_change(old: Json, new: Json) -> str:
    """The first words that came, or else that went, as the end of a clause."""
    stretches = word_changes("\n".join(texts_in(old)), "\n".join(texts_in(new)))
    for mark, verb in (("added", "to say"), ("removed", "to leave out")):
        if words := next((each.text.strip() for each in stretches if each.mark == mark and each.text.strip()), ""):
            return f' {verb} "{excerpt(words, _LONGEST_VALUE)}"'
    return ""
