"""An edit that the debugger carries forward, in words."""

import math
from collections.abc import Iterator

from inspector.api.message import Message
from inspector.api.wording import excerpt, plural
from inspector.base.values import as_text, dig
from inspector.lineage.carrying import CarriedEdit, FieldChange, Lapse, LapseKind, Placement, Position

_LONGEST_VALUE = 30  # characters that leave room for more on the line


def edit_line(edit: CarriedEdit) -> str:
    """What an edit does, in one line. Messages go by the agent's own numbers, which no edit shifts."""
    return "; ".join(_changes(edit))


def lapse_clause(lapse: Lapse) -> str:
    match lapse.kind:
        case LapseKind.TOOL:
            return f"it offers `{excerpt(lapse.what)}`, which you withdrew"
        case LapseKind.TEXT:
            return f'it has text that you removed ("{excerpt(lapse.what, _LONGEST_VALUE)}")'
        case LapseKind.MISFIT:
            return f"your edit that {edit_line(lapse.edit)} cannot be applied to it"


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
    if edit.betas_added:
        yield f"adds {plural(len(edit.betas_added), 'beta')}"
    if edit.betas_removed:
        yield f"removes {plural(len(edit.betas_removed), 'beta')}"


def _placing(position: Position, placement: Placement) -> str:
    gist = _gist(placement.message)
    if placement.source == position:
        return f"changes messages.{position} to {gist}"
    after = math.ceil(position) - 1
    place = "at the start"
    if after >= 0:
        place = f"after messages.{after}"
    if placement.source is None:
        return f"adds {gist} {place}"
    return f"puts messages.{placement.source}, {gist}, {place}"


def _gist(message: Message) -> str:
    if message.text:
        return f'{message.role} "{excerpt(message.text, _LONGEST_VALUE)}"'
    if message.effort:
        return f"effort {message.effort}"
    blocks = (f"{block.type} {as_text(dig(block.fields, 'tool', 'name'))}".strip() for block in message.blocks)
    return ", ".join(blocks) or f"an empty {message.role} message"


def _setting(change: FieldChange) -> str:
    if change.new is None:
        return f"removes `{change.name}`"
    value = change.new.raw.decode()
    if len(value) > _LONGEST_VALUE:
        return f"changes `{change.name}`"
    return f"sets `{change.name}` to {value}"
