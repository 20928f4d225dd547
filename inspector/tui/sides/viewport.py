"""Which lines are on screen. It scrolls from an anchor row, so its cost is that of one screenful."""

from bisect import bisect_left
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from inspector.present.sides.annotations import Annotations
from inspector.present.sides.rows import Row, Rows
from inspector.tui.sides.columns import DrawnLine
from inspector.tui.sides.layout import Layout, Spacing
from inspector.tui.sides.seen_side import FEWEST_LINES

_USUAL_LINES = 3  # of a text: a call's title and two fields, or a sentence or two
_TEXTS_ON_SCREEN = 7  # of a request that does not fit, at least so many stay in view
_ROOMY = 20  # lines: on fewer, an empty one before each prompt would push too much out of view
_TEXT_LINES = (FEWEST_LINES, 3, 4, 6, 9, 14, 22)  # few, since each try lays out a screenful


# Shares out the screen's height, so that text is cut only when there is no room for it.


def fitted_layout(rows: Rows, annotations: Annotations, width: int, height: int) -> Layout:
    """The most generous layout in which all the rows fit, if there is one."""
    usual_lines = max(_USUAL_LINES, height // _TEXTS_ON_SCREEN)
    usual_spacing = Spacing(usual_lines, "nothing")
    if height >= _ROOMY:
        usual_spacing = Spacing(usual_lines, "prompts")
    usual = Layout(rows, annotations, width, usual_spacing)
    if rows.count > height:
        return usual
    # From the tightest to the most generous: first all of the text, and then air.
    spacings = [Spacing(lines, "nothing") for lines in _TEXT_LINES if lines < height]
    spacings += [Spacing(height, "nothing"), Spacing(height, "prompts"), Spacing(height, "turns")]
    layouts = [usual.respaced(spacing) for spacing in spacings]
    if not _fits(layouts[0], height):
        return usual
    first_too_tall = bisect_left(layouts, True, lo=1, key=lambda layout: not _fits(layout, height))
    return layouts[first_too_tall - 1]


def _fits(layout: Layout, height: int) -> bool:
    row: Row | None = layout.rows.first()
    while row and height >= 0:
        height -= len(layout.lines(row))
        row = layout.rows.after(row)
    return height >= 0


# Scrolling


class ScrollTarget(Enum):
    """What the screen is scrolled to. It is kept, since a status line that appears takes away some of the height."""

    ROW = auto()  # just far enough to show the cursor's row
    SURROUNDINGS = auto()  # and some lines around it
    MATCH = auto()  # the search's first match in that row
    END = auto()  # the row's last line, at the bottom


class Anchor(NamedTuple):
    """The first row on screen, and how many of its lines are above the edge."""

    row: Row
    hidden: int = 0


class FrameLine(NamedTuple):
    row: Row
    line: DrawnLine


class Viewport:
    def __init__(self, layout: Layout, height: int) -> None:
        self.layout = layout
        self._rows = layout.rows
        self._height = height

    def shifted(self, row: Row, lines: int) -> Anchor:
        """The place so many lines from the top of a row."""
        while lines < 0 and (earlier := self._rows.before(row)):
            row = earlier
            lines += len(self.layout.lines(row))
        while lines >= len(self.layout.lines(row)) and (later := self._rows.after(row)):
            lines -= len(self.layout.lines(row))
            row = later
        return Anchor(row, max(0, lines))

    def top_for(self, top: Anchor, cursor: Row, target: ScrollTarget) -> Anchor:
        """Where the top should go from where it is."""
        lines = self.layout.lines(cursor)
        if target is ScrollTarget.END:
            return self.shifted(cursor, len(lines) - self._height)
        if target is ScrollTarget.MATCH:
            matches = (number for number, line in enumerate(lines) if any(role == "match" for _, role in line.spans))
            first_match = next(matches, 0)
            if first_match >= self._height:
                return Anchor(cursor, first_match - self._height // 3)
        if target is not ScrollTarget.ROW:
            return self._showing(top, cursor, margin=self._height // 4)
        is_being_read = top.row == cursor and 0 < top.hidden < len(lines) - self._height
        if is_being_read:
            return top
        return self._showing(top, cursor, margin=0)

    def filled(self, top: Anchor) -> Anchor:
        """A top that leaves no room below while there is more above."""
        if len(self.frame(top)) == self._height:
            return top
        last = self._rows.last()
        return self.shifted(last, len(self.layout.lines(last)) - self._height)

    def frame(self, top: Anchor) -> list[FrameLine]:
        return list(self._lines_from(top))

    def thumb(self, frame: list[FrameLine]) -> range:
        """The lines of the scrollbar that stand for the frame, and none if it holds everything."""
        first = frame[0]
        last = frame[-1]
        following = self._rows.after(last.row)
        shows_start = first.row == self._rows.first() and first.line is self.layout.lines(first.row)[0]
        shows_end = following is None and last.line is self.layout.lines(last.row)[-1]
        if shows_start and shows_end:
            return range(0)
        start = min(int(self._rows.progress(first.row) * self._height), self._height - 1)
        stop = round(self._rows.progress(following) * self._height) if following else self._height
        return range(start, max(stop, start + 1))

    def _lines_from(self, top: Anchor) -> Iterator[FrameLine]:
        row: Row | None = top.row
        hidden = top.hidden
        room = self._height
        while row and room:
            lines = self.layout.lines(row)[hidden : hidden + room]
            yield from (FrameLine(row, line) for line in lines)
            room -= len(lines)
            hidden = 0
            row = self._rows.after(row)

    def _showing(self, top: Anchor, cursor: Row, margin: int) -> Anchor:
        """The top nearest to this one that shows the cursor's row, and so many lines on each side of it."""

        def rank(anchor: Anchor) -> tuple[tuple[int, ...], int]:
            return self._rows.order(anchor.row), anchor.hidden

        overhang = min(0, len(self.layout.lines(cursor)) + margin - self._height)
        highest = self.shifted(cursor, overhang)
        lowest = self.shifted(cursor, max(overhang, -margin))
        return min(max(top, highest, key=rank), lowest, key=rank)
