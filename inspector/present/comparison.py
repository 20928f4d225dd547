"""Two exchanges side by side: for each difference, the old on the left and the new on the right."""

from collections.abc import Iterator
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.message import Block, as_blocks
from inspector.api.path import Path
from inspector.api.sections import TOOLS, block_number, block_path, section_of
from inspector.api.values import Json, as_object, as_text, without
from inspector.present.answer import refusal
from inspector.present.blocks import describe, describe_tool
from inspector.present.differences import fold_note, heading_of, marked_text, passages
from inspector.present.fields import as_fields
from inspector.present.piece import unfolded
from inspector.present.spans import Spans, stacked
from inspector.prompt.tools import name_of
from inspector.session.diff import Difference, changes, reply_changes
from inspector.session.matching import Mark, MarkedText

_CHANGE_ROLES: dict[Mark, str] = {"same": "", "removed": "removed-words", "added": "added-words"}


class ComparedPart(Struct, frozen=True):
    old: Spans = ()
    new: Spans = ()
    heading: str = ""  # on the first part of a difference
    is_change: bool = True  # and not a note on what is folded


def differences_between(old: Exchange, new: Exchange) -> list[Difference]:
    """The replies are compared only if both are known."""
    found = changes(old.request, new.request)
    if _outcome(old) and _outcome(new):
        found = chain(found, reply_changes(_outcome(old), _outcome(new)))
    return list(found)


def compared_parts(difference: Difference) -> list[ComparedPart]:
    first, *others = _parts(difference)
    return [replace(first, heading=heading_of(difference)), *others]


def _outcome(exchange: Exchange) -> list[Json]:
    if exchange.refused:
        return [{"type": "text", "text": refusal(exchange)}]
    return exchange.content


def _parts(difference: Difference) -> Iterator[ComparedPart]:
    if difference.kind == "added":
        yield ComparedPart(new=_readable(difference.new, difference.path))
    elif difference.kind == "removed":
        yield ComparedPart(old=_readable(difference.old, difference.path))
    elif difference.kind == "moved":
        yield ComparedPart(new=_readable(difference.new, difference.path), is_change=False)
    else:
        for passage in passages(marked_text(difference) or [MarkedText("same", "")]):
            if isinstance(passage, int):
                yield ComparedPart(old=(fold_note(passage),), new=(fold_note(passage),), is_change=False)
            else:
                yield ComparedPart(old=_without(passage, "added"), new=_without(passage, "removed"))


def _without(passage: list[MarkedText], other_side: Mark) -> Spans:
    return tuple((text, _CHANGE_ROLES[mark]) for mark, text in passage if mark != other_side)


def _readable(value: Json, path: Path) -> Spans:
    """A message, a block or a tool as the view shows it, and anything else as fields."""
    section = section_of(path)
    number = block_number(path)
    fields = as_object(value)
    if number is not None and path == block_path(section, number) and fields:
        if section == TOOLS:
            return unfolded(describe_tool(Block(value), path, name_of(fields)))
        return _block(value, path)
    if len(path) == 2 and path == section and fields:
        role = as_text(fields.get("role"))
        others = as_fields(without(fields, "role", "content"))
        blocks = (_block(block, path) for block in as_blocks(fields.get("content")))
        return stacked(filter(None, (((role.upper(), role), ("  ", ""), *others), *blocks)))
    return as_fields(value)


def _block(value: Json, path: Path) -> Spans:
    block = Block(value)
    marker: Spans = (("  ◆", "breakpoint"),) if block.marker else ()
    return (*unfolded(describe(block, path)), *marker)
