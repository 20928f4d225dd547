"""A short menu whose entries each have a letter that never changes."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from msgspec import Struct
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from inspector.tui.screens.dialogs import CANCEL, Dialog
from inspector.tui.theme import colour
from inspector.tui.widgets.hints import KeyHint

T = TypeVar("T")


class MenuEntry(Struct, Generic[T], frozen=True):
    letter: str
    label: str
    hint: str
    value: T
    available: bool = True


class Menu(Dialog[T]):
    BINDINGS = [Binding("j", "move(1)"), Binding("k", "move(-1)"), Binding("q", "close")]

    def __init__(self, title: str, entries: Sequence[MenuEntry[T]], start: int = 0) -> None:
        super().__init__(title, [KeyHint("up down", "move"), KeyHint("enter", "choose, or press a letter"), CANCEL])
        self._entries = entries
        self._start = start

    def body(self) -> ComposeResult:
        options = OptionList(*map(self._option, self._entries), compact=True)
        options.highlighted = self._start
        yield options

    def _option(self, entry: MenuEntry[T]) -> Option:
        dark = self.app.current_theme.dark
        dim = colour("dim", dark)
        label_width = max(len(other.label) for other in self._entries)
        line = Text(no_wrap=True, overflow="ellipsis")
        line.append(f" {entry.letter}  ", f"bold {colour('key', dark)}" if entry.available else dim)
        line.append(entry.label.ljust(label_width), "" if entry.available else dim)
        line.append(f"  {entry.hint}", dim)
        return Option(line, disabled=not entry.available)

    def on_key(self, event: events.Key) -> None:
        for entry in self._entries:
            if entry.letter == event.character and entry.available:
                event.stop()
                self.answer(entry.value)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(self._entries[event.option_index].value)

    def action_move(self, direction: int) -> None:
        options = self.query_one(OptionList)
        if direction > 0:
            options.action_cursor_down()
        else:
            options.action_cursor_up()
