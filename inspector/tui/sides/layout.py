"""Lays a row out in lines: the gutter, the two sides, and the rules and callouts that run across both."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from inspector.api.path import REPLY, SETTINGS, TOOLS, Path, index_in, prompt_order, section_of
from inspector.present.lines import one_line, padded, spread, width_of, wrap
from inspector.present.request.overview import breakpoint_label, breakpoints_in
from inspector.present.request.piece import TITLE_ROLES
from inspector.present.request.sizes import CacheExtent, CacheUse
from inspector.present.sides.annotations import Annotations, Callout, Move
from inspector.present.sides.rows import Row, Rows
from inspector.present.spans import Span, Spans, sliced, text_of
from inspector.rules.rule import GLYPHS
from inspector.tui.keys import FIX_KEY
from inspector.tui.sides.array_side import ArraySide, role_label
from inspector.tui.sides.bands import Band, BandKind, bands_of
from inspector.tui.sides.columns import Columns, DrawnLine
from inspector.tui.sides.seen_side import SeenLine, SeenSide, is_short

_SHAFT = "│"
_DESTINATION = ((FIX_KEY, "key"), (" moves it here", "good"))

_SHADES: dict[CacheUse, Span] = {"read": ("┃", "read"), "written": ("┇", "written"), "uncached": ("│", "line")}
_LEGEND: Spans = ((" ", ""), _SHADES["read"], (" read ", "dim"), _SHADES["written"], (" written ", "dim"))
_RULE: Span = ("─", "line")
_CALLOUT_LINES = 6  # a longer message is whole in the list of problems
_NO_LINE = SeenLine(())


OPEN_MARK = "▾"
FOLDED_MARK = "▸"

# The arrow in the gutter, from what is misplaced to where its fix would put it.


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
    """The line with a sign in the gutter's second cell."""
    if not sign:
        return line
    rest = sliced(line.spans, 2, len(text_of(line.spans)))
    return line._replace(spans=(*sliced(line.spans, 0, 1), (sign, "good"), *rest))


# The layout


class Spacing(NamedTuple):
    text_lines: int  # for each text of a folded row
    parted: Literal["turns", "prompts", "nothing"]  # what an empty line stands before


class Layout:
    def __init__(self, rows: Rows, annotations: Annotations, width: int, spacing: Spacing) -> None:
        self.rows = rows
        self._view = rows.contents.view
        self._look = rows.look
        self._annotations = annotations
        self.spacing = spacing
        self.columns = Columns.of(width, len(self._view.request.messages), rows.look)
        self._array = ArraySide(rows, self.columns.left)
        self._seen = SeenSide(rows, annotations, self.columns.text, spacing.text_lines)
        self._lines: dict[Row, list[DrawnLine]] = {}
        self._short_bodies: dict[Row, list[DrawnLine]] = {}  # no spacing changes these

    def respaced(self, spacing: Spacing) -> "Layout":
        twin = Layout(self.rows, self._annotations, self.columns.width, spacing)
        twin._array = self._array
        twin._short_bodies = self._short_bodies
        return twin

    def heading(self) -> Spans:
        """The heading, a cell wider than the rows on each side, where they have the cursor and the scrollbar."""
        columns = self.columns
        width = columns.width + 2
        left: Spans = ()
        if self._look.has_left:
            left = (("──", "line"), (" messages ", "bold"))
            if self._look.as_json:
                left += (("as JSON ", "dim"),)
        if not self._look.has_right:
            return padded(left, width, _RULE)
        title = self.rows.contents.seen_title
        line = (*padded(left, columns.gutter + columns.left + 1, _RULE), ("┬─", "line"), (f" {title} ", "bold"))
        if self._look.plain:
            return padded((*line, ("and nothing else ", "dim")), width, _RULE)
        end: Spans = ((" tokens ", "dim"),)
        is_shaded = self.rows.contents.cache_extent != CacheExtent()
        if is_shaded and width_of((*line, *_LEGEND, *end)) + 2 < width:
            end = (*_LEGEND, _RULE, *end)
        return spread(line, end, width, _RULE)

    def lines(self, row: Row) -> list[DrawnLine]:
        if row not in self._lines:
            lines = [*self._above(row), *self._body(row)]
            if move := self._annotations.move:
                lines = with_arrow(lines, move, self.rows, row, self.columns)
            self._lines[row] = lines
        return self._lines[row]

    # The two sides

    def _body(self, row: Row) -> list[DrawnLine]:
        if row in self._short_bodies:
            return self._short_bodies[row]
        bands = bands_of(self.rows, row, self._annotations.changed_tool)
        rights = [self._seen.lines(band) for band in bands]
        body = list(self._drawn_bands(row, bands, rights))
        if all(map(is_short, rights)):
            self._short_bodies[row] = body
        return body

    def _drawn_bands(self, row: Row, bands: list[Band], rights: list[list[SeenLine]]) -> Iterator[DrawnLine]:
        is_cut = any(line.is_cut for lines in rights for line in lines)
        gutter = self._gutter(row, is_cut)
        label = self._label(row)
        previous: Band | None = None
        for band, right_lines in zip(bands, rights, strict=True):
            left_lines = self._array.lines(band)
            size = self._size(band)
            ground = self._ground(row, band)
            for left, right in zip_longest(left_lines or [()], right_lines):
                spans = (*gutter, *self._sides(band, left or (), right or _NO_LINE, label, size))
                yield DrawnLine(spans, ground, is_row=True)
                gutter = ((" " * self.columns.gutter, ""),)
                label = role_label("")
                size = ""
            if band is not bands[-1]:
                yield from self._breakpoints(row, after=previous, through=band)
                previous = band
        yield from self._callouts_below(row)
        if self._ends_row(row) and not self.rows.is_heading(row.path):
            yield from self._breakpoints(row, after=previous, through=None)

    def _sides(self, band: Band, left: Spans, right: SeenLine, label: Spans, size: str) -> Spans:
        columns = self.columns
        divider = (self._divider(band, right), (" ", ""))
        if not self._look.has_right:
            return (*divider, *left)
        seen = (*sliced(label, 0, columns.label), *padded(right.spans, columns.text), (size.rjust(columns.size), "dim"))
        return (*padded(left, columns.left), *divider, *seen)

    def _divider(self, band: Band, right: SeenLine) -> Span:
        if self._look.plain:
            return _SHADES["uncached"]
        if right.piece and right.starts_piece and right.piece.absence:
            return "╳", "absent"
        if right.piece and right.starts_piece and right.piece.is_change:
            return "▶", TITLE_ROLES[right.piece.kind]
        return self._shade(band.path)

    def _shade(self, path: Path) -> Span:
        if self._look.plain:
            return _SHADES["uncached"]
        return _SHADES[self.rows.contents.cache_extent.use_of(path)]

    def _size(self, band: Band) -> str:
        if self._look.plain or band.page or band.kind is BandKind.SKIPPED:
            return ""
        return self.rows.contents.size(band.path)

    def _ground(self, row: Row, band: Band) -> str:
        if self._annotations.severity_at(row.path) == "error":
            return "error-ground"
        if self._annotations.is_fixed(row.path):
            return "added-ground"
        if band.kind is not BandKind.SKIPPED and section_of(band.path) != TOOLS and self.rows.is_absent(band.path):
            return "absent-ground"
        return self._turn_ground(row.path)

    def _turn_ground(self, path: Path) -> str:
        """The background of a row.

        The model's turns stand out from the others, also where there is no room to part them.
        """
        role = self.rows.contents.section(section_of(path)).role
        if role in ("assistant", "reply"):
            return "surface"
        return "background"

    def _gutter(self, row: Row, is_cut: bool) -> Spans:
        path = row.path
        if row.page:
            return ((" " * self.columns.gutter, ""),)
        severity_sign: Span = (" ", "")
        if severity := self._annotations.severity_at(path):
            severity_sign = (GLYPHS[severity], severity)
        change_sign: Span = (" ", "")
        number = ""
        if path == section_of(path):
            if path != REPLY and not self._look.plain and self._view.is_changed(path):
                change_sign = ("*", "key")
            if (index := index_in("messages", path)) is not None:
                number = str(index)
        numbered = f"{number:>{self.columns.digits}} {self._fold_mark(path, is_cut)} "
        return severity_sign, change_sign, (numbered, "dim")

    def _fold_mark(self, path: Path, is_cut: bool) -> str:
        if self.rows.is_open(path):
            return OPEN_MARK
        has_rows = path == SETTINGS or section_of(path) == TOOLS or len(self.rows.contents.items(section_of(path))) > 1
        if is_cut or has_rows:
            return FOLDED_MARK
        return " "

    def _label(self, row: Row) -> Spans:
        if row != Row(section_of(row.path)):
            return role_label("")
        section = self.rows.contents.section(row.path)
        if section.starts_turn:
            return role_label(section.role.upper())
        if not self._look.has_left and self.rows.is_absent(row.path):
            return role_label(section.role.upper(), "struck")
        return role_label("")

    # Rules and callouts

    def _above(self, row: Row) -> Iterator[DrawnLine]:
        if row.page:
            return
        if row.path == REPLY and not self._is_under_rule(row):
            yield DrawnLine((("┄" * self.columns.width, "line"),))
        elif self._is_parted(row):
            divider_column = self.columns.gutter
            if self._look.has_right:
                divider_column += self.columns.left
            yield DrawnLine(((" " * divider_column, ""), self._shade(row.path)))
        for callout in self._annotations.above(row.path):
            yield from self._callout(callout)
        if miss := self._annotations.miss_above(row.path):
            yield from self._rule(miss, "warning", "╌")

    def _is_parted(self, row: Row) -> bool:
        """Whether an empty line stands above: before a turn, unless a rule is there already."""
        index = index_in("messages", row.path)
        if self.spacing.parted == "nothing" or index is None or row.path != section_of(row.path):
            return False
        if self.spacing.parted == "prompts" and not self._view.request.messages[index].brings_input:
            return False
        return self.rows.contents.section(row.path).starts_turn and not self._is_under_rule(row)

    def _is_under_rule(self, row: Row) -> bool:
        """Whether the heading, a miss's rule or a breakpoint's stands just above."""
        earlier = self.rows.before(row)
        if earlier is None or self._annotations.miss_above(row.path):
            return True
        return not self._look.plain and bool(breakpoints_in(self._view.sized, section_of(earlier.path)))

    def _ends_row(self, row: Row) -> bool:
        return row.page == self.rows.pages(row.path) - 1

    def _callouts_below(self, row: Row) -> Iterator[DrawnLine]:
        if self._ends_row(row):
            for callout in self._annotations.below(row.path, FIX_KEY):
                yield from self._callout(callout)

    def _callout(self, callout: Callout) -> Iterator[DrawnLine]:
        margin = " " * self.columns.gutter
        sign = f"{callout.sign:2}"
        for line in wrap(callout.spans, self.columns.width - len(margin) - len(sign), _CALLOUT_LINES):
            yield DrawnLine(((margin, ""), (sign, "dim"), *line), callout.ground)
            sign = " " * len(sign)

    def _rule(self, text: str, role: str, stroke: str) -> Iterator[DrawnLine]:
        width = self.columns.width
        words = ((text, role),)
        margin = self.columns.gutter
        room_left = width - width_of(words)
        if 0 < room_left < margin:  # a label that nearly fits takes some of the gutter
            margin = room_left
        first, *others = wrap(words, width - margin, _CALLOUT_LINES, hang=2)
        line: Spans = ((stroke * (margin - 1) + " ", role), *first)
        if width_of(line) < width:
            line += ((" ", ""),)
        yield DrawnLine(padded(line, width, (stroke, role)))
        for line in others:
            yield DrawnLine(((" " * margin, ""), *line))

    def _breakpoints(self, row: Row, after: Band | None, through: Band | None) -> Iterator[DrawnLine]:
        """The row's breakpoints that lie after one band and up to the end of another, or of the row."""
        if self._look.plain:
            return
        for point in breakpoints_in(self._view.sized, row.path):
            order = prompt_order(point.path)
            is_passed = after is not None and order <= prompt_order(after.path)
            is_reached = through is None or order <= prompt_order(through.path)
            if is_reached and not is_passed:
                yield from self._rule(breakpoint_label(self._view.sized, point), "breakpoint", "━")
