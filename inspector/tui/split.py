"""The two sides as one list with one cursor. It scrolls from an anchor row, so its cost is that of one screenful."""

from collections.abc import Iterator

from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from inspector.api.path import Path
from inspector.editing.view import View
from inspector.tui.layout import Layout, Line, Side
from inspector.tui.rows import PAGE, Rows, Spot, section_of
from inspector.tui.spans import padded, paint

NARROW = 100  # columns: below this, one side at a time
_WHEEL = 3


class SplitView(Widget, can_focus=True):
    ALLOW_SELECT = False

    class Moved(Message):
        pass

    def __init__(self, view: View) -> None:
        super().__init__()
        self.rows = Rows(view, set(), plain=False)
        self.cursor = Spot(())
        self.zoomed: Side = "both"
        self.needle = ""
        self._top = (Spot(()), 0)  # the first row on screen, and how many of its lines are above the edge
        self._margin: int | None = 0  # while set, the next paint scrolls to show the cursor and so many lines more
        self._drawn: Layout | None = None
        self._frame: list[tuple[Spot, Line]] | None = None
        self._framed_at = self.size

    @property
    def side(self) -> Side:
        return "right" if self.zoomed == "both" and self.app.size.width < NARROW else self.zoomed

    @property
    def height(self) -> int:
        return max(1, self.size.height - 1)

    def show(self, view: View, *, plain: bool | None = None) -> None:
        self.rows = Rows(view, self.rows.toggled, plain=self.rows.plain if plain is None else plain)
        self.redraw()

    def redraw(self) -> None:
        if (top := self.rows.nearest(self._top[0])) != self._top[0]:
            self._top = top, 0
        self.cursor = self.rows.nearest(self.cursor)
        self._drawn = self._frame = None
        self.refresh()

    def zoom(self) -> None:
        order: list[Side] = ["right", "left"] if self.app.size.width < NARROW else ["both", "right", "left"]
        self.zoomed = order[(order.index(self.side) + 1) % len(order)]
        self.zoomed = "both" if self.zoomed == order[0] else self.zoomed
        self.redraw()
        self.select(self.cursor)

    # The cursor

    def select(self, spot: Spot, margin: int | None = 0) -> None:
        self.cursor, self._margin, self._frame = self.rows.nearest(spot), margin, None
        self.refresh()
        self.post_message(self.Moved())

    def go_to(self, path: Path, *, opened: bool = False) -> None:
        """With `opened`, the row is unfolded, and shown from the page that has the search's match."""
        page = 0
        if opened:
            self.rows.toggled.add(section_of(path))
            self.redraw()
            path = self.rows.nearest(Spot(path)).path
            if self.needle and self.rows.is_full(path):
                found = (text.lower().find(self.needle.lower()) for text in reversed(self.rows.texts(path)))
                page = next((at for at in found if at >= 0), 0) // PAGE
        self.select(Spot(path, page), self.height // 4)
        if opened and self.needle:
            lines = self._layout.lines(self.cursor)
            line = next((n for n, line in enumerate(lines) if any(role == "match" for _, role in line.spans)), 0)
            if line >= self.height:
                self._top, self._margin = (self.cursor, line - self.height // 3), None

    def move(self, direction: int) -> None:
        """A row that is taller than the screen scrolls past before the cursor leaves it."""
        frame, lines = self._current_frame(), self._layout.lines(self.cursor)
        spot, line = frame[-1 if direction > 0 else 0]
        if spot == self.cursor and line is not lines[-1 if direction > 0 else 0] and len(lines) > self.height:
            self.scroll_lines(direction * _WHEEL)
        elif following := (self.rows.after if direction > 0 else self.rows.before)(self.cursor):
            self.select(following)
            if direction < 0 and len(self._layout.lines(following)) > self.height:
                self.show_end_of_row()

    def page(self, direction: int) -> None:
        before = self._current_frame()[0][1]
        self.scroll_lines(direction * (self.height - 1))
        frame = self._current_frame()
        self.select(self.rows.edge(direction) if frame[0][1] is before else frame[len(frame) // 2][0], None)

    def fold(self, opened: bool | None) -> None:
        path = self.cursor.path
        if opened is False and not self.rows.is_open(path):
            path = section_of(path)
        if opened != self.rows.is_open(path):
            self.rows.toggled ^= {path}
            self.redraw()
            self.select(Spot(path), self.height // 2 if self.rows.is_heading(path) else 0)

    def show_end_of_row(self) -> None:
        self._top, self._margin = self._shifted(self.cursor, len(self._layout.lines(self.cursor)) - self.height), None

    # Scrolling

    @property
    def _layout(self) -> Layout:
        width = max(20, self.size.width - 2)
        if not self._drawn or (self._drawn.width, self._drawn.side) != (width, self.side):
            self._drawn = Layout(self.rows, width, self.side, self.needle)
        return self._drawn

    def _shifted(self, spot: Spot, lines: int) -> tuple[Spot, int]:
        """The place so many lines from the top of a row."""
        while lines < 0 and (earlier := self.rows.before(spot)):
            spot, lines = earlier, lines + len(self._layout.lines(earlier))
        while lines >= len(self._layout.lines(spot)) and (later := self.rows.after(spot)):
            spot, lines = later, lines - len(self._layout.lines(spot))
        return spot, max(0, lines)

    def scroll_lines(self, lines: int) -> None:
        self._current_frame()
        self._top, self._frame = self._shifted(self._top[0], self._top[1] + lines), None
        self.refresh()

    def _from_top(self) -> Iterator[tuple[Spot, Line]]:
        spot: Spot | None
        (spot, skipped), count = self._top, 0
        while spot and count < self.height:
            lines = self._layout.lines(spot)[skipped : skipped + self.height - count]
            yield from ((spot, line) for line in lines)
            spot, skipped, count = self.rows.after(spot), 0, count + len(lines)

    def _current_frame(self) -> list[tuple[Spot, Line]]:
        if self._framed_at != self.size:  # a paint can come before the resize event
            self._framed_at, self._frame, self._margin = self.size, None, self.height // 4
        if self._frame is not None:
            return self._frame

        def rank(top: tuple[Spot, int]) -> tuple[tuple[int, ...], int]:
            return self.rows.order(top[0]), top[1]

        if self._margin is not None and self.size.height:
            overhang = min(0, len(self._layout.lines(self.cursor)) + self._margin - self.height)
            highest = self._shifted(self.cursor, overhang)
            lowest = self._shifted(self.cursor, max(overhang, -self._margin))
            self._top, self._margin = min(max(self._top, highest, key=rank), lowest, key=rank), None
        frame = list(self._from_top())
        if len(frame) < self.height:  # never leave room below while there is more above
            last = self.rows.edge(1)
            self._top = self._shifted(last, len(self._layout.lines(last)) - self.height)
            frame = list(self._from_top())
        self._frame = frame
        return frame

    def render_line(self, y: int) -> Strip:
        width, dark, frame = self.size.width, self.app.current_theme.dark, self._current_frame()
        if y == 0:
            return paint(padded(self._layout.heading(), width, ("─", "line")), width, "background", dark)
        if y > len(frame):
            return paint((), width, "background", dark)
        spot, line = frame[y - 1]
        selected = spot == self.cursor and line.selectable
        cursor = ("▌", "accent" if self.has_focus else "dim") if selected else (" ", "")
        spans = (cursor, *padded(line.spans, width - 2), (self._thumb(y - 1, frame), "line"))
        return paint(spans, width, "selected" if selected else "background", dark)

    def _thumb(self, y: int, frame: list[tuple[Spot, Line]]) -> str:
        first, last = (self.rows.progress(frame[n][0]) * (self.height - 1) for n in (0, -1))
        return "▐" if round(first) <= y <= round(last) and last - first < self.height - 1 else " "

    def on_click(self, event: events.Click) -> None:
        frame = self._current_frame()
        if 0 < event.y <= len(frame):
            self.select(frame[event.y - 1][0], None)
            if event.chain == 2:
                self.fold(None)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(_WHEEL)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-_WHEEL)
