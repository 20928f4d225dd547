"""Two plain widgets that draw spans: a paragraph, and a list of any length."""

from collections.abc import Callable, Sequence
from itertools import accumulate, islice, takewhile
from typing import Generic, NamedTuple, TypeVar

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Size, clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from inspector.api.wording import visible
from inspector.present.lines import wrap
from inspector.present.spans import Spans, text_of
from inspector.tui.theme import paint

T = TypeVar("T")

ITEM_MARGINS = 2  # columns: one for the cursor, and one for the arrows that show there is more


def framed(title: str) -> Content:
    """A title with a space on each side, which the top border of a panel does not leave."""
    return Content(f" {visible(title)} ")


def _redraw(widget: Widget, *, changes_height: bool) -> None:
    """Draws a widget's new content, and measures it again if its height may have changed.

    While an earlier request for a layout is pending, Textual would reuse the height that it has measured since.
    """
    if changes_height:
        widget._layout_updates += 1
    widget.refresh(layout=changes_height)


class Prose(Widget):
    """A paragraph. It takes no room while it has nothing to say."""

    ALLOW_SELECT = False

    def __init__(
        self, spans: Spans = (), *, id: str | None = None, ground: str = "surface", most: int | None = None
    ) -> None:
        """It is cut after `most` lines."""
        super().__init__(id=id)
        self.spans = spans
        self.most = most
        self.display = bool(spans)
        self._ground = ground
        self._lines_by_width: dict[int, tuple[Spans, ...]] = {}

    @property
    def text(self) -> str:
        return text_of(self.spans)

    def show(self, spans: Spans) -> None:
        if spans == self.spans:
            return
        self.spans = spans
        self.display = bool(spans)
        self._lines_by_width = {}
        changes_height = len(self._lines(self.size.width)) != self.size.height
        _redraw(self, changes_height=changes_height)

    def _lines(self, width: int) -> tuple[Spans, ...]:
        if width not in self._lines_by_width:
            self._lines_by_width = {width: wrap(self.spans, width, self.most)}
        return self._lines_by_width[width]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render_line(self, y: int) -> Strip:
        lines = self._lines(self.size.width)
        line = lines[y] if y < len(lines) else ()
        return paint(line, self.size.width, self._ground, self.app.current_theme.dark)


class _ItemLine(NamedTuple):
    item: int
    spans: Spans


class Items(Widget, Generic[T], can_focus=True):
    """A list with a cursor. Only the items on screen are ever described."""

    ALLOW_SELECT = False
    BINDINGS = [
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown,ctrl+d", "page(1)"),
        Binding("pageup,ctrl+u", "page(-1)"),
        Binding("home,g", "edge(-1)"),
        Binding("end,G", "edge(1)"),
        Binding("enter", "choose"),
    ]

    class Chosen(Message):
        pass

    class Moved(Message):
        """Says that `current` may be another item."""

    def __init__(
        self, describe: Callable[[T], Spans], *, id: str | None = None, ground: str = "surface", lines: int = 1
    ) -> None:
        """An item may take up to `lines` lines."""
        super().__init__(id=id)
        self.items: Sequence[T] = ()
        self.index = 0
        self.steered = False  # its cursor shows without the focus, since another widget moves it
        self._describe = describe
        self._ground = ground
        self._most_lines = lines
        self._top = 0
        self._lines_by_size: dict[Size, list[_ItemLine]] = {}

    @property
    def current(self) -> T | None:
        if self.items:
            return self.items[self.index]
        return None

    def show(self, items: Sequence[T], index: int | None = None) -> None:
        _redraw(self, changes_height=bool(items or self.items))
        self.items = items
        self._select(self.index if index is None else index)

    def _select(self, index: int) -> None:
        self.index = clamp(index, 0, max(0, len(self.items) - 1))
        self._lines_by_size = {}
        self.refresh()
        self.post_message(self.Moved())

    def action_move(self, by: int) -> None:
        self._select(self.index + by)

    def action_page(self, direction: int) -> None:
        """Moves by as many items as fill the list, less a line."""
        width, height = self.size
        ahead = range(self.index + direction, len(self.items) if direction > 0 else -1, direction)
        lines = accumulate(len(self._lines_of(index, width)) for index in ahead)
        fitting = list(takewhile(lambda used: used < height, lines))
        self.action_move(direction * max(1, len(fitting)))

    def action_edge(self, direction: int) -> None:
        self.action_move(direction * len(self.items))

    def action_choose(self) -> None:
        if self.items:
            self.post_message(self.Chosen())

    def _lines_of(self, index: int, width: int) -> tuple[Spans, ...]:
        return wrap(self._describe(self.items[index]), width - ITEM_MARGINS, self._most_lines, hang=2)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        could_fit = range(min(len(self.items), viewport.height))
        return max(1, sum(len(self._lines_of(index, width)) for index in could_fit))

    def _earliest_top(self, index: int) -> int:
        """The first item from which that one is still wholly in view."""
        width, height = self.size
        top = index
        used = len(self._lines_of(top, width))
        while top > 0:
            used += len(self._lines_of(top - 1, width))
            if used > height:
                break
            top -= 1
        return top

    def _visible_lines(self) -> list[_ItemLine]:
        if not self.items:
            return []
        if self.size not in self._lines_by_size:
            width, height = self.size
            without_room_below = min(self._top, self._earliest_top(len(self.items) - 1))
            self._top = clamp(without_room_below, self._earliest_top(self.index), self.index)
            from_top = range(self._top, len(self.items))
            lines = (_ItemLine(index, spans) for index in from_top for spans in self._lines_of(index, width))
            self._lines_by_size = {self.size: list(islice(lines, height + 1))}  # one more shows that there is more
        return self._lines_by_size[self.size]

    def render_line(self, y: int) -> Strip:
        width, height = self.size
        dark = self.app.current_theme.dark
        lines = self._visible_lines()
        if y >= len(lines):
            return paint((), width, self._ground, dark)
        item, spans = lines[y]
        if item == self.index and (self.has_focus or self.steered):
            text = paint((("▌", "accent"), *spans), width - 1, "selected", dark)
        else:
            text = paint(((" ", ""), *spans), width - 1, self._ground, dark)
        more = " "
        if y == 0 and self._top > 0:
            more = "↑"
        elif y == height - 1 and len(lines) > height:
            more = "↓"
        return text + paint(((more, "dim"),), 1, self._ground, dark)

    def on_click(self, event: events.Click) -> None:
        lines = self._visible_lines()
        offset = event.get_content_offset(self)
        if offset is not None and offset.y < len(lines):
            self._select(lines[offset.y].item)
            self.action_choose()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)
