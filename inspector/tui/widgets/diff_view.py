"""Two requests and their replies, side by side. Only the differences that come on screen are laid out."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from textual.strip import Strip
from textual.widget import Widget

from inspector.present.highlight import highlighted
from inspector.present.lines import one_line, padded, spread, wrap
from inspector.present.request.comparison import ComparedPart, SideBySide
from inspector.present.spans import Span, Spans, sliced, text_of
from inspector.tui.sides.widget import WHEEL_LINES
from inspector.tui.theme import paint

_RULE: Span = ("─", "line")
_DIVIDER: Span = ("│", "line")
_WHOLE_LINES = 40  # of something added or removed whole, which the main view shows in full
_CHANGED_LINES = 200  # of one changed passage: a longer one is a rewrite, and `inspector diff` prints it all
_NO_DIFFERENCE: Spans = ((" The two are the same.", "dim"),)


class DiffPosition(NamedTuple):
    difference: int = 0
    line: int = 0


class DiffView(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "DiffView { width: 1fr; height: 100%; }"

    def __init__(self) -> None:
        super().__init__()
        self._compared: SideBySide | None = None
        self._count = 0  # of the differences
        self._old_name = ""
        self._new_name = ""
        self._top = DiffPosition()
        self._lines: dict[tuple[int, int], list[Spans]] = {}  # by difference and width

    @property
    def height(self) -> int:
        """The lines that it has beneath the heading."""
        return max(1, self.size.height - 1)

    def show(self, compared: SideBySide, old_name: str, new_name: str) -> None:
        self._compared = compared
        self._count = len(compared.differences)
        self._old_name = old_name
        self._new_name = new_name
        self._top = DiffPosition()
        self._lines = {}
        self.refresh()

    def move(self, direction: int) -> None:
        self._set_top(self._shifted(self._top, direction))

    def page(self, direction: int) -> None:
        self.move(direction * (self.height - 1))

    def edge(self, direction: int) -> None:
        self._set_top(self._last_top() if direction > 0 else DiffPosition())

    def on_mouse_scroll_down(self) -> None:
        self.move(WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.move(-WHEEL_LINES)

    def _set_top(self, top: DiffPosition) -> None:
        self._top = min(top, self._last_top())
        self.refresh()

    def _last_top(self) -> DiffPosition:
        return self._shifted(DiffPosition(self._count), -self.height)

    def _shifted(self, position: DiffPosition, lines: int) -> DiffPosition:
        number = position.difference
        line = position.line + lines
        while line < 0 and number > 0:
            number -= 1
            line += len(self._lines_of(number))
        while number < self._count and line >= len(self._lines_of(number)):
            line -= len(self._lines_of(number))
            number += 1
        return DiffPosition(number, max(0, line))

    def render_line(self, y: int) -> Strip:
        if y == 0:
            line = self._heading()
        elif y == 1 and not self._count:
            line = _NO_DIFFERENCE
        else:
            following = map(self._lines_of, range(self._top.difference, self._count))
            line = next(islice(chain.from_iterable(following), self._top.line + y - 1, None), ())
        return paint(line, self.size.width, "background", self.app.current_theme.dark)

    @property
    def _half(self) -> int:
        return max(8, (self.size.width - 1) // 2)

    def _heading(self) -> Spans:
        def named(name: str) -> Spans:
            return one_line((("──", "line"), (f" {name} ", "bold")), self._half)

        progress: Spans = ((f" {min(self._top.difference + 1, self._count):,} of {self._count:,} ", "dim"),)
        left = padded(named(self._old_name), self._half, _RULE)
        return spread((*left, ("┬", "line"), *named(self._new_name)), progress, self.size.width, _RULE)

    def _lines_of(self, number: int) -> list[Spans]:
        key = (number, self._half)
        if self._compared and key not in self._lines:
            difference = self._compared.differences[number]
            limit = _CHANGED_LINES if difference.kind == "changed" else _WHOLE_LINES
            parts = self._compared.parts(difference)
            self._lines[key] = [line for part in parts for line in self._laid_out(part, limit)]
        return self._lines[key]

    def _laid_out(self, part: ComparedPart, limit: int) -> Iterator[Spans]:
        if part.heading:
            heading = one_line((("┄┄", "line"), (f" {part.heading} ", "key")), self.size.width)
            yield padded(heading, self.size.width, ("┄", "line"))
        old_sign: Span = ("   ", "")
        new_sign: Span = ("   ", "")
        if part.is_change:
            old_sign = (" − ", "error")
            new_sign = (" + ", "good")
        old_lines = self._column(part.old, old_sign, limit)
        new_lines = self._column(part.new, new_sign, limit)
        for old, new in zip_longest(old_lines, new_lines, fillvalue=()):
            yield (*padded(old, self._half), _DIVIDER, *new)

    def _column(self, spans: Spans, sign: Span, limit: int) -> list[Spans]:
        if not text_of(spans):
            return []
        width = self._half - len(sign[0]) - 1
        start = sliced(spans, 0, width * (limit + 1))
        return [(sign, *line) for line in wrap(highlighted(start), width, limit)]
