"""The arrow in the gutter, from what is misplaced to where its fix would put it."""

from inspector.api.sections import section_of
from inspector.present.spans import sliced, text_of
from inspector.tui.sides.annotations import Move
from inspector.tui.sides.look import Columns, DrawnLine
from inspector.tui.sides.rows import Row, Rows
from inspector.tui.spans import one_line

_SHAFT = "│"
_DESTINATION = (("f", "key"), (" moves it here", "good"))


def with_arrow(lines: list[DrawnLine], move: Move, rows: Rows, row: Row, columns: Columns) -> list[DrawnLine]:
    """The lines of a row, with its part of the arrow."""
    position = rows.position(row.path)
    is_down = move.target >= move.source
    is_crossed = move.source <= position <= move.target or move.target < position < move.source
    signs = [_SHAFT if is_crossed else ""] * len(lines)
    if row == Row(section_of(move.finding.path)):
        tail = next(number for number, line in enumerate(lines) if line.is_row)
        signs[:tail] = ["" if is_down else _SHAFT] * tail
        signs[tail] = "╭" if is_down else "╰"
    drawn = [_overlaid(line, sign) for line, sign in zip(lines, signs, strict=True)]
    if position == move.target and _ends_section(rows, row):
        corner = "╰" if is_down else "╭"
        head = f" {corner}{'─' * (columns.gutter - 3)}▶ "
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
