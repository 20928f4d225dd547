"""Two exchanges side by side: for each difference, the old on the left and the new on the right."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.message import Block, as_blocks
from inspector.api.path import REPLY, TOOLS, Path, block_number, blocks_path, index_in, section_of
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.base.matching import MarkedText
from inspector.base.values import Json, as_object, as_text, without
from inspector.present.report.how_it_fared import refusal
from inspector.present.request.block_pieces import call_name, describe, describe_tool
from inspector.present.request.callouts import in_full
from inspector.present.request.differences import fold_note, heading_of, marked_text, passages
from inspector.present.request.named_fields import as_fields
from inspector.present.request.piece import unfolded
from inspector.present.spans import Spans, stacked
from inspector.prompt.tools import name_of
from inspector.session.diff import Difference, changes, reply_changes

_CALL_DISTANCE = 3  # messages before a result in which its call is looked for: system messages may stand between


class ComparedPart(Struct, frozen=True):
    old: Spans = ()
    new: Spans = ()
    heading: str = ""  # on the first part of a difference
    is_change: bool = True  # and not a note on what is folded


class SideBySide:
    def __init__(self, old: Exchange, new: Exchange) -> None:
        """The replies are compared only if both are known."""
        self._old = old.request
        self._new = new.request
        self.differences = list(changes(old.request, new.request))
        if _outcome(old) and _outcome(new):
            self.differences += _reply_differences(_outcome(old), _outcome(new))

    def parts(self, difference: Difference) -> list[ComparedPart]:
        first, *others = self._parts(difference)
        return [replace(first, heading=heading_of(difference)), *others]

    def _parts(self, difference: Difference) -> Iterator[ComparedPart]:
        if difference.path == REPLY:
            yield ComparedPart(old=_reply(difference.old, self._old), new=_reply(difference.new, self._new))
        elif difference.kind == "removed":
            yield ComparedPart(old=_readable(difference.old, difference.path, self._old))
        elif difference.kind in ("added", "moved"):
            new = _readable(difference.new, difference.path, self._new)
            yield ComparedPart(new=new, is_change=difference.kind == "added")
        else:
            yield from map(_passage_part, passages(marked_text(difference)))


def _reply_differences(old: list[Json], new: list[Json]) -> list[Difference]:
    """How two replies differ. Where their blocks do not pair up, they stand side by side as wholes."""
    differences = list(reply_changes(old, new))
    if {"added", "removed"} <= {difference.kind for difference in differences}:
        return [Difference("changed", REPLY, old=old, new=new)]
    return differences


def _reply(blocks: Json, request: Request) -> Spans:
    return stacked(_block(block, (*REPLY, number), request) for number, block in enumerate(as_blocks(blocks)))


def _outcome(exchange: Exchange) -> list[Json]:
    if exchange.refused:
        return [{"type": "text", "text": refusal(exchange)}]
    return exchange.content


def _passage_part(passage: list[MarkedText] | int) -> ComparedPart:
    if isinstance(passage, int):
        return ComparedPart(old=(fold_note(passage),), new=(fold_note(passage),), is_change=False)
    old = [stretch for stretch in passage if stretch.mark != "added"]
    new = [stretch for stretch in passage if stretch.mark != "removed"]
    return ComparedPart(old=in_full(old), new=in_full(new))


def _readable(value: Json, path: Path, request: Request) -> Spans:
    """A message, a block or a tool as the view shows it, and anything else as fields."""
    section = section_of(path)
    fields = as_object(value)
    is_item = fields and path[:-1] == blocks_path(section) and block_number(path) is not None
    if is_item and section == TOOLS:
        return unfolded(describe_tool(Block(value), path, name_of(fields)))
    if is_item:
        return _block(value, path, request)
    if fields and path == section and index_in("messages", path) is not None:
        role = as_text(fields.get("role"))
        heading = ((role.upper(), role), ("  ", ""), *as_fields(without(fields, "role", "content")))
        blocks = (_block(block, path, request) for block in as_blocks(fields.get("content")))
        return stacked([heading, *blocks])
    return as_fields(value) or ((dumps(value), "number"),)


def _block(value: Json, path: Path, request: Request) -> Spans:
    block = Block(value)
    marker: Spans = (("  ◆", "breakpoint"),) if block.marker else ()
    return (*unfolded(describe(block, path, _call_answered(block, path, request))), *marker)


def _call_answered(result: Block, path: Path, request: Request) -> str:
    index = index_in("messages", path)
    call_id = result.text("tool_use_id")
    if index is None or not call_id:
        return ""
    nearby = request.messages[max(0, index - _CALL_DISTANCE) : index + 1]
    calls = (block for message in nearby for block in message.blocks if block.text("id") == call_id)
    return next(map(call_name, calls), "")
