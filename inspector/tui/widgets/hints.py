"""A line of keys with a word for each. A click on one presses it."""

from collections.abc import Sequence
from typing import NamedTuple

from textual import events
from textual.binding import Binding
from textual.strip import Strip
from textual.widget import Widget

from inspector.present.lines import width_of, wrap
from inspector.present.spans import Spans, text_of
from inspector.tui.keys import symbol
from inspector.tui.theme import paint

_GAP = "  "


class KeyHint(NamedTuple):
    keys: str  # separated by spaces
    word: str
    stays: bool = False  # when room is short
    in_turn: bool = False  # the keys are pressed one after another, and are no alternatives

    @property
    def spans(self) -> Spans:
        symbols = " ".join(map(symbol, self.keys.split()))
        return (symbols, "key"), (f" {self.word}{_GAP}", "dim")


NEW_LINE = KeyHint("ctrl+j", "new line")


def event_name(key: str) -> str:
    """What Textual calls a key: `exclamation_mark` for `!`."""
    if key == ",":  # a binding would read it as a separator
        return "comma"
    (binding,) = Binding.make_bindings([Binding(key, "")])
    return binding.key


class KeyHints(Widget):
    ALLOW_SELECT = False

    def __init__(self, hints: Sequence[KeyHint] = (), *, kept: Sequence[KeyHint] = (), id: str | None = None) -> None:
        """When room is short, `hints` are dropped from their end. Those in `kept` follow them, and stay."""
        super().__init__(id=id)
        self._hints = hints
        self._kept = kept

    @property
    def text(self) -> str:
        """The text of all the hints, as if there were room."""
        return "".join(text_of(hint.spans) for hint in (*self._hints, *self._kept))

    def show(self, hints: Sequence[KeyHint], kept: Sequence[KeyHint] = ()) -> None:
        if hints != self._hints or kept != self._kept:
            self._hints = hints
            self._kept = kept
            self.refresh()

    def _fitting(self) -> list[KeyHint]:
        staying = [hint for hint in self._hints if hint.stays]
        room = self.size.width + len(_GAP) - sum(width_of(hint.spans) for hint in (*staying, *self._kept))
        fitting = []
        for hint in self._hints:
            if not hint.stays:
                room -= width_of(hint.spans)
            if hint.stays or room >= 0:
                fitting.append(hint)
        return [*fitting, *self._kept]

    def render_line(self, y: int) -> Strip:
        spans = tuple(span for hint in self._fitting() for span in hint.spans)
        (line,) = wrap(spans, self.size.width + len(_GAP), 1)
        return paint(line, self.size.width, "surface", self.app.current_theme.dark)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None:
            for key in self._keys_at(offset.x):
                self.app.simulate_key(event_name(key))

    def _keys_at(self, column: int) -> list[str]:
        """The keys that a click at a column presses. A hint's word counts as its last key."""
        start = 0
        for hint in self._fitting():
            end = start + width_of(hint.spans)
            if column < end:
                *others, last = hint.keys.split()
                if hint.in_turn:
                    return [*others, last]
                for key in others:
                    start += len(symbol(key)) + 1
                    if column < start:
                        return [key]
                return [last]
            start = end
        return []
