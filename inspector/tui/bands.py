"""What a row says on each side, before it is laid out."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from inspector.api.jsontext import dumps
from inspector.api.path import Path
from inspector.api.secrets import hide_keys
from inspector.api.values import Json, as_list, as_object, dig
from inspector.api.wording import plural
from inspector.present.pieces import Piece
from inspector.session.search import REPLY
from inspector.tui.highlight import json_spans, text_spans
from inspector.tui.rows import PAGE, Rows, Spot, child_of, section_of
from inspector.tui.spans import Span, Spans, stacked

FOLDED_BLOCKS = 6
_FOLDED_LINES, _CROWDED_LINES = 4, 2
_REPLY_LINES, _OPEN_REPLY_LINES = 8, 2_000
_LINE = 200  # characters: more than a line ever shows
_TITLES = {"call": "call", "result": "call", "error": "error", "added": "good", "removed": "error", "media": "keyword"}
_REMARK: Span = ("░\u00a0", "dim")
_TEXTS = {"thinking": "remark", "added": "dim"}


class Band(NamedTuple):
    """JSON beside its rendering. The two start on one line, so the sides cannot drift apart."""

    path: Path
    left: Spans
    right: Spans
    lines: int | None = None  # the most that the right side may take


def _abridged(value: Json, length: int, depth: int = 5) -> Json:
    """Small enough to lay out at once, with its structure intact."""
    if isinstance(value, str):
        return value if len(value) <= length else hide_keys(value[: length + _LINE])[: length - 1] + "…"
    if isinstance(value, dict | list) and value and not depth:
        return "…"
    most = 4 * depth
    if isinstance(value, dict):
        shown = {key[:_LINE]: _abridged(item, length, depth - 1) for key, item in islice(value.items(), most)}
        return shown | {"…": "…"} if len(value) > most else shown
    if isinstance(value, list):
        return [_abridged(item, length, depth - 1) for item in value[:depth]] + (["…"] if len(value) > depth else [])
    return value


class Bands:
    def __init__(self, rows: Rows, string_length: int) -> None:
        """Folded JSON shows `string_length` characters of each string."""
        self._rows, self._length = rows, string_length

    def of(self, spot: Spot) -> list[Band]:
        rows, path = self._rows, spot.path
        if rows.is_full(path):
            return [self._full(spot)]
        if rows.is_heading(path):
            count = plural(len(rows.items(path)), "tool" if path == ("tools",) else "block")
            notes = [piece for piece in rows.pieces(path) if piece.path == path and piece.kind == "note"]
            right = self._right(notes, 1) or (("" if rows.plain else count, "dim"),)
            return [Band(path, json_spans(self._brackets(path)[0]), right)]
        items = as_list(dig(rows.value(path), "content")) if path == REPLY else rows.items(path)
        if items and path == section_of(path) and path != ("tools",):
            return list(self._blocks(path, items))
        lines = _CROWDED_LINES if path[:1] == ("tools",) else _FOLDED_LINES
        return [Band(path, self._folded(path), self._right(rows.pieces(path), lines), lines)]

    def _json(self, value: Json) -> str:
        return dumps(_abridged(value, self._length))[: 6 * _LINE]

    def _label(self, path: Path) -> str:
        return f'"{path[0]}": ' if len(path) == 1 and path != REPLY else ("  " if path != section_of(path) else "")

    def _folded(self, path: Path) -> Spans:
        value = self._rows.value(path)
        if path == ("tools",) and as_list(value):
            return ('"tools"', "name"), (f": [{plural(len(value), 'item')}]", "dim")
        if not path:
            return json_spans(self._json(value)[1:-1])
        return () if path == REPLY and value is None else json_spans(self._label(path) + self._json(value))

    def _brackets(self, section: Path) -> tuple[str, str]:
        """What stands before and after a section's blocks."""
        if len(section) == 1 and section != REPLY:
            return f"{self._label(section)}[", "]"
        fields = list(as_object(self._rows.value(section)).items())
        at = [key for key, _ in fields].index("content")
        before, after = (self._json(dict(part))[1:-1] for part in (fields[:at], fields[at + 1 :]))
        return "{" + (before and f"{before}, ") + '"content": [', "]" + (after and f", {after}") + "}"

    def _blocks(self, section: Path, items: list[Json]) -> Iterator[Band]:
        opening, closing = self._brackets(section)
        most, lines = FOLDED_BLOCKS, _FOLDED_LINES if len(items) <= 2 else _CROWDED_LINES
        if section == REPLY:
            most, lines = 100, _OPEN_REPLY_LINES if self._rows.is_open(REPLY) else _REPLY_LINES
        for n, (item, piece) in enumerate(zip_longest(items[:most], self._rows.pieces(section)[:most])):
            left = (f"{opening}\n" if n == 0 else "") + f"  {self._json(item)}{closing if n == len(items) - 1 else ','}"
            yield Band(child_of(section, n), json_spans(left), self._right([piece] if piece else [], lines), lines)
        if more := len(items[most:]):
            rest: Spans = ((f"… {plural(more, 'more block')}", "dim"),)
            yield Band(child_of(section, len(items) - 1), (("  ", ""), *rest, (closing, "dim")), rest, 1)

    def _right(self, pieces: list[Piece], lines: int) -> Spans:
        shown = (self._piece(piece, hide_keys(piece.text[: (lines + 1) * _LINE]).rstrip(), lines) for piece in pieces)
        return stacked(filter(None, shown))

    def _piece(self, piece: Piece, text: str, lines: int | None, *, first: bool = True, last: bool = True) -> Spans:
        spans: list[Span] = []
        if piece.title and first:
            below = piece.kind == "result" and "\n" in text and lines != _CROWDED_LINES  # keeps its columns aligned
            gap = "\n" if below else ("  " if text else "")
            spans += [(piece.title[: 10 * _LINE], _TITLES.get(piece.kind, "remark")), (gap, "")]
        if text:
            is_json = piece.kind in ("call", "json") and first
            spans += json_spans(text) if is_json else text_spans(text, _TEXTS.get(piece.kind, ""))
        if piece.note and last and not self._rows.plain:
            # After a long text the note would be folded away with it.
            if lines and (len(text) > 30 * lines or text.count("\n") >= lines - 1):
                return _REMARK, (f"{piece.note}\n", "remark"), *spans
            spans += [("  " if spans else "", ""), _REMARK, (piece.note, "remark")]
        return tuple(spans)

    def _full(self, spot: Spot) -> Band:
        rows, path, start = self._rows, spot.path, spot.page * PAGE
        written, text = rows.texts(path)
        line_start = written.rfind("\n", 0, start) + 1
        in_string = (written.count('"', line_start, start) - written.count('\\"', line_start, start)) % 2 == 1
        left = written[start : start + PAGE]
        if not spot.page:
            left = self._label(path) + left
        left = left.replace("\n", "\n" + ("  " if path != section_of(path) else ""))
        ends = {"first": not spot.page, "last": spot.page == len(text) // PAGE}
        right = stacked(self._piece(piece, text[start : start + PAGE], None, **ends) for piece in rows.pieces(path))
        return Band(path, json_spans(left, in_string=in_string) if left else (), right)
