"""The arrow in the gutter, from what is misplaced to where its fix would put it."""

from typing import NamedTuple

from inspector.api.path import section_of
from inspector.present.spans import sliced, text_of
from inspector.tui.sides.annotations import Move
from inspector.tui.sides.look import Columns, DrawnLine
from inspector.tui.sides.rows import Row, Rows
from inspector.tui.spans import one_line

_SHAFT = "│"
_DESTINATION = (("f", "key"), (" moves it here", "good"))


class _ArrowShape(NamedTuple):
    above_tail: str
    tail: str
    head: str


_DOWNWARDS = _ArrowShape(above_tail="", tail="╭", head="╰")
_UPWARDS = _ArrowShape(above_tail=_SHAFT, tail="╰", head="╭")


def with_arrow(lines: list[DrawnLine], move: Move, rows: Rows, row: Row, columns: Columns) -> list[DrawnLine]:
    """The lines of a row, with its part of the arrow."""
    position = rows.position(row.path)
    shape = _DOWNWARDS if move.target >= move.source else _UPWARDS
    is_crossed = move.source <= position <= move.target or move.target < position < move.source
    signs = [""] * len(lines)
    if is_crossed:
        signs = [_SHAFT] * len(lines)
    if row == Row(section_of(move.finding.path)):
        tail = next(number for number, line in enumerate(lines) if line.is_row)
        signs[:tail] = [shape.above_tail] * tail
        signs[tail] = shape.tail
    drawn = [_overlaid(line, sign) for line, sign in zip(lines, signs, strict=True)]
    if position == move.target and _ends_section(rows, row):
        head = f" {shape.head}{'─' * (columns.gutter - 3)}▶ "
        drawn.append(DrawnLine(one_line(((head, "good"), *_DESTINATION), columns.width)))
    return drawn


def _ends_section(rows: Rows, row: Row) -> bool:
    following = rows.after(row)
    return following is None or section_of(following.path) != section_of(row.path)


def _overlaid(line: DrawnLine, sign: str) -> DrawnLine:
    """With a sign in the gutter's second cell."""
    if not sign:
        return line
    rest = sliced(line.spans, 2, len(text_of(line.spans)))
    return line._replace(spans=(*sliced(line.spans, 0, 1), (sign, "good"), *rest))
