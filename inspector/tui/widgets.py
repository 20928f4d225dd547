"""Two plain widgets that draw spans: a paragraph, and a list of any length."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from inspector.api.wording import visible
from inspector.tui.spans import Spans, paint, wrap

T = TypeVar("T")


def framed(title: str) -> Content:
    """For the top border of a panel, which leaves no space around its title."""
    return Content(f" {visible(title)} ")


class Prose(Widget):
    """It takes no room while it has nothing to say."""

    ALLOW_SELECT = False

    def __init__(
        self, spans: Spans = (), *, id: str | None = None, ground: str = "surface", most: int | None = None
    ) -> None:
        super().__init__(id=id)
        self.spans, self.most, self._ground = spans, most, ground
        self._wrapped: tuple[int, tuple[Spans, ...]] | None = None
        self.display = bool(spans)

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.spans)

    def show(self, spans: Spans) -> None:
        if spans != self.spans:
            self.spans, self._wrapped, self.display = spans, None, bool(spans)
            self.refresh(layout=len(self._lines(self.size.width)) != self.size.height)

    def _lines(self, width: int) -> tuple[Spans, ...]:
        if not self._wrapped or self._wrapped[0] != width:
            self._wrapped = width, wrap(self.spans, width, self.most)
        return self._wrapped[1]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render_line(self, y: int) -> Strip:
        lines = self._lines(self.size.width)
        return paint(lines[y] if y < len(lines) else (), self.size.width, self._ground, self.app.current_theme.dark)


class Items(Widget, Generic[T], can_focus=True):
    """Only the items on screen are ever described."""

    ALLOW_SELECT = False
    BINDINGS = [
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown,ctrl+d", "move(10)"),
        Binding("pageup,ctrl+u", "move(-10)"),
        Binding("home,g", "move(-1_000_000_000)"),
        Binding("end,G", "move(1_000_000_000)"),
        Binding("enter", "choose"),
    ]

    class Chosen(Message):
        pass

    def __init__(
        self, describe: Callable[[T], Spans], *, id: str | None = None, ground: str = "surface", lines: int = 1
    ) -> None:
        """An item may take up to `lines` lines."""
        super().__init__(id=id)
        self.items: Sequence[T] = ()
        self.index = self._top = 0
        self.steered = False  # its cursor shows without the focus, since another widget moves it
        self._describe, self._ground, self._most = describe, ground, lines
        self._frame: tuple[Size, list[tuple[int, Spans]]] | None = None

    @property
    def current(self) -> T | None:
        return self.items[self.index] if self.items else None

    def show(self, items: Sequence[T], index: int | None = None) -> None:
        self.refresh(layout=bool(items or self.items))
        self.items = items
        self.action_move(0 if index is None else index - self.index)

    def action_move(self, by: int) -> None:
        self.index, self._frame = max(0, min(self.index + by, len(self.items) - 1)), None
        self.refresh()

    def action_choose(self) -> None:
        if self.items:
            self.post_message(self.Chosen())

    def _lines(self, index: int, width: int) -> tuple[Spans, ...]:
        return wrap(self._describe(self.items[index]), width - 2, self._most, hang=2)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return sum(len(self._lines(n, width)) for n in range(min(len(self.items), viewport.height))) or 1

    def _current_frame(self) -> list[tuple[int, Spans]]:
        if not self._frame or self._frame[0] != self.size:
            width, height = self.size
            highest, used = self.index, len(self._lines(self.index, width)) if self.items else 0
            while highest and (used := used + len(self._lines(highest - 1, width))) <= height:
                highest -= 1
            self._top = min(max(min(self._top, len(self.items) - height), highest), self.index)
            shown = range(self._top, min(len(self.items), self._top + height))
            self._frame = self.size, [(n, line) for n in shown for line in self._lines(n, width)]
        return self._frame[1]

    def render_line(self, y: int) -> Strip:
        frame, dark = self._current_frame(), self.app.current_theme.dark
        index, line = frame[y] if y < len(frame) else (-1, ())
        selected = index == self.index and (self.has_focus or self.steered)
        hidden = self._top > 0 if y == 0 else y == self.size.height - 1 and 0 <= index < len(self.items) - 1
        strip = paint(
            (("▌" if selected else " ", "accent"), *line),
            self.size.width - 1,
            "selected" if selected else self._ground,
            dark,
        )
        return strip + paint((("↑↓"[y > 0] if hidden else " ", "dim"),), 1, self._ground, dark)

    def on_click(self, event: events.Click) -> None:
        frame, offset = self._current_frame(), event.get_content_offset(self)
        if offset and offset.y < len(frame):
            self.action_move(frame[offset.y][0] - self.index)
            self.action_choose()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)
