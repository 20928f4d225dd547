"""The two sides as one list with one cursor."""

from collections.abc import Sequence

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from inspector.api.path import SETTINGS, Path, section_of
from inspector.editing.view import View
from inspector.present.sides.annotations import Annotations
from inspector.present.sides.contents import Contents
from inspector.present.sides.rows import Look, Row, Rows, page_holding
from inspector.present.spans import text_of
from inspector.session.diff import Difference
from inspector.tui.sides.layout import FOLDED_MARK, OPEN_MARK, Layout
from inspector.tui.sides.viewport import Anchor, FrameLine, ScrollTarget, Viewport, fitted_layout
from inspector.tui.theme import paint

WHEEL_LINES = 3

_NARROWEST = 24  # cells: below this, lines are cut at the edge
_SELECTED_GROUNDS = {"error-ground": "error-selected"}


class TwoSides(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "TwoSides { width: 1fr; height: 100%; }"

    class RowSelected(Message):
        pass

    def __init__(self, view: View) -> None:
        super().__init__()
        self.cursor = Row(SETTINGS)
        self.is_lit = True  # the cursor is bright while the keys move it
        self._look = Look()
        self._toggled: frozenset[Path] = frozenset()
        self._fixed: Sequence[Difference] = ()
        self.rows = Rows(Contents(view), self._look)
        self._top = Anchor(self.cursor)
        self._target = ScrollTarget.ROW
        self._must_scroll = True
        self._laid_out: Viewport | None = None
        self._frame: list[FrameLine] | None = None
        self._thumb = range(0)
        self._framed_at = self.size

    @property
    def height(self) -> int:
        """The lines that it has beneath the heading."""
        return max(1, self.size.height - 1)

    # What is shown

    def show(self, view: View, fixed: Sequence[Difference] = ()) -> None:
        self._fixed = fixed
        self._rebuild(Contents(view))

    def set_look(self, look: Look) -> None:
        if look != self._look:
            self._look = look
            self._rebuild(self.rows.contents)
            self.select(self.cursor)

    def _rebuild(self, contents: Contents) -> None:
        self.rows = Rows(contents, self._look, self._toggled)
        top = self.rows.nearest(self._top.row)
        if top != self._top.row:
            self._top = Anchor(top)
        self.cursor = self.rows.nearest(self.cursor)
        self._laid_out = None
        self._frame = None
        self.refresh()

    # Folding

    def set_open(self, path: Path, opened: bool) -> None:
        if opened != self.rows.is_open(path):
            self._toggled ^= {path}
            self._rebuild(self.rows.contents)

    def fold_all(self) -> None:
        self._toggled = frozenset()
        self._rebuild(self.rows.contents)

    def fold(self, opened: bool | None) -> None:
        """Opens or folds the cursor's row, or with None does the opposite of what it is."""
        path = self.cursor.path
        if opened is False and not self.rows.is_open(path):
            path = section_of(path)
        if opened is None:
            opened = not self.rows.is_open(path)
        self.set_open(path, opened)
        if self.rows.is_heading(path):
            self.select(Row(path), ScrollTarget.SURROUNDINGS)
        else:
            self.select(Row(path))

    # The cursor

    def select(self, row: Row, target: ScrollTarget | None = ScrollTarget.ROW) -> None:
        """Puts the cursor on a row. With no target, the screen stays where it is."""
        self.cursor = self.rows.nearest(row)
        self._scroll_towards(target)
        self.post_message(self.RowSelected())

    def _scroll_towards(self, target: ScrollTarget | None) -> None:
        self._target = target or ScrollTarget.ROW
        self._must_scroll = target is not None
        self._frame = None
        self.refresh()

    def go_to(self, path: Path, *, opened: bool = False) -> None:
        """Puts the cursor on the row that shows a path.

        With `opened`, the row is unfolded, and shown from where the search's match is.
        """
        if not opened:
            self.select(Row(path), ScrollTarget.SURROUNDINGS)
            return
        self.set_open(section_of(path), True)
        path = self.rows.nearest(Row(path)).path
        if self._look.needle:
            self.set_open(path, True)
        self.select(Row(path, self._page_of_match(path)), ScrollTarget.MATCH)

    def _page_of_match(self, path: Path) -> int:
        if not self._look.needle or not self.rows.is_whole(path):
            return 0
        contents = self.rows.contents
        for text in (text_of(contents.whole(path, plain=self._look.plain)), contents.written(path)):
            position = text.lower().find(self._look.needle.lower())
            if position >= 0:
                return page_holding(text, position)
        return 0

    def move(self, direction: int) -> None:
        """Moves the cursor by a row. A row that is taller than the screen scrolls past before the cursor leaves it."""
        edge = -1 if direction > 0 else 0
        lines = self._layout.lines(self.cursor)
        row, line = self._current_frame()[edge]
        if row == self.cursor and line is not lines[edge] and len(lines) > self.height:
            self.scroll_lines(direction * WHEEL_LINES)
            return
        following = self.rows.after(self.cursor) if direction > 0 else self.rows.before(self.cursor)
        if following is None:
            return
        self._step_to(following)
        if direction < 0 and len(self._layout.lines(following)) > self.height:
            self.show_end_of_row()

    def _step_to(self, row: Row) -> None:
        """Puts the cursor on a neighbouring row. Where nothing has to scroll, only two rows are painted again."""
        if self._viewport.top_for(self._top, row, ScrollTarget.ROW) != self._top:
            self.select(row)
            return
        changed = (self.cursor, row)
        self.cursor = row
        self._target = ScrollTarget.ROW
        for y, frame_line in enumerate(self._current_frame(), start=1):
            if frame_line.row in changed:
                self.refresh(Region(0, y, self.size.width, 1))
        self.post_message(self.RowSelected())

    def page(self, direction: int) -> None:
        first_line = self._current_frame()[0].line
        self.scroll_lines(direction * (self.height - 1))
        frame = self._current_frame()
        if frame[0].line is first_line:
            self.edge(direction)
        else:
            self.select(frame[len(frame) // 2].row, target=None)

    def edge(self, direction: int) -> None:
        if direction > 0:
            self.select(self.rows.last(), ScrollTarget.END)
        else:
            self.select(self.rows.first(), ScrollTarget.SURROUNDINGS)

    def show_end_of_row(self) -> None:
        self._scroll_towards(ScrollTarget.END)

    # Scrolling

    @property
    def _viewport(self) -> Viewport:
        if self._framed_at != self.size:  # a paint can come before the resize event
            self._framed_at = self.size
            self._laid_out = None
            self._frame = None
            self._must_scroll = True
        if self._laid_out is None:
            self._laid_out = Viewport(self._new_layout(), self.height)
        return self._laid_out

    @property
    def _layout(self) -> Layout:
        return self._viewport.layout

    def _new_layout(self) -> Layout:
        """The layout for the present size and rows.

        The spacing is judged with every row folded, so that opening one does not shift the others.
        """
        width = max(_NARROWEST, self.size.width - 2)
        folded = Rows(self.rows.contents, self._look)
        layout = fitted_layout(folded, Annotations(folded, self._fixed), width, self.height)
        if not self._toggled:
            return layout
        return Layout(self.rows, Annotations(self.rows, self._fixed), width, layout.spacing)

    def scroll_lines(self, lines: int) -> None:
        self._current_frame()
        self._top = self._viewport.shifted(self._top.row, self._top.hidden + lines)
        self._target = ScrollTarget.ROW
        self._frame = None
        self.refresh()

    def _current_frame(self) -> list[FrameLine]:
        viewport = self._viewport
        if self._frame is None:
            if self._must_scroll and self.size.height:
                self._top = viewport.top_for(self._top, self.cursor, self._target)
                self._must_scroll = False
            self._top = viewport.filled(self._top)
            self._frame = viewport.frame(self._top)
            self._thumb = viewport.thumb(self._frame)
        return self._frame

    # Painting and the mouse

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        dark = self.app.current_theme.dark
        frame = self._current_frame()
        if y == 0:
            return paint(self._layout.heading(), width, "background", dark)
        if y > len(frame):
            return paint((), width, "background", dark)
        row, line = frame[y - 1]
        ground = line.ground
        cursor = (" ", "")
        if row == self.cursor and line.is_row:
            ground = _SELECTED_GROUNDS.get(ground, "selected")
            cursor = ("▌", "accent" if self.is_lit else "dim")
        if y - 1 not in self._thumb:
            return paint((cursor, *line.spans), width, ground, dark)
        return paint((cursor, *line.spans), width - 1, ground, dark) + paint((("▐", "line"),), 1, ground, dark)

    def on_click(self, event: events.Click) -> None:
        frame = self._current_frame()
        if not 0 < event.y <= len(frame):
            return
        row, line = frame[event.y - 1]
        self.select(row, target=None)
        gutter = text_of(line.spans)[: self._layout.columns.gutter]
        is_on_mark = event.x <= len(gutter) and gutter.rstrip().endswith((FOLDED_MARK, OPEN_MARK))
        if is_on_mark or event.chain == 2:
            self.fold(None)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-WHEEL_LINES)
