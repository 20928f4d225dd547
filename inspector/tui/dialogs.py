"""The three dialogs: read a page, choose an item, type a line. Esc always leaves with None."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.events import Key, Paste
from textual.screen import ModalScreen
from textual.widgets import Input

from inspector.api.wording import visible
from inspector.tui.spans import Spans
from inspector.tui.widgets import Items, Prose
from inspector.tui.words import key_hints

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    BINDINGS = [Binding("escape", "close")]

    def __init__(self, title: str, hints: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self.heading, self._hints = title, hints

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = Content(visible(self.heading))
            yield from self.body()
            yield Prose(key_hints(self._hints), id="hints")

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def answer(self, result: T | None) -> None:
        if self.is_active:  # keys can arrive after the one that closed it
            self.dismiss(result)

    def action_close(self) -> None:
        self.answer(None)


class Page(Dialog[str]):
    """Text to read. `offers` maps keys to what they would do; the answer is the key that was pressed."""

    BINDINGS = [Binding("j", "scroll(1)"), Binding("k", "scroll(-1)"), Binding("q", "close")]

    def __init__(self, title: str, text: Spans, offers: dict[str, str] | None = None, escape: str = "cancel") -> None:
        super().__init__(title, [*(offers or {}).items(), ("esc", escape if offers else "close")])
        self.text, self._offers = text, offers or {}

    def body(self) -> ComposeResult:
        with VerticalScroll():
            yield Prose(self.text)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)

    def on_key(self, event: Key) -> None:
        if pressed := next((name for name in (event.key, event.character) if name in self._offers), None):
            event.stop()
            self.answer(pressed)
        elif event.key == "enter" and not self._offers:
            event.stop()
            self.answer(None)


class Line(Input):
    def _on_paste(self, event: Paste) -> None:
        event.text = visible(" ".join(event.text.splitlines()))  # else only its first line would be taken


class Choose(Dialog[T]):
    """With a function for `options`, typing narrows them."""

    BINDINGS = [Binding("down", "move(1)"), Binding("up", "move(-1)"), Binding("q", "close")]

    def __init__(
        self,
        title: str,
        options: Sequence[T] | Callable[[str], Sequence[T]],
        describe: Callable[[T], Spans],
        *,
        above: Spans = (),
        start: int = 0,
    ) -> None:
        super().__init__(title, [("↑ ↓", "move"), ("enter", "choose"), ("esc", "cancel")])
        self._options, self._above, self._start = options, above, start
        self.items = Items(describe)
        self.items.steered, self.items.can_focus = callable(options), not callable(options)

    def body(self) -> ComposeResult:
        if callable(self._options):
            yield Line(placeholder="type to narrow", compact=True)
        yield Prose(self._above, id="above")
        yield self.items

    def on_mount(self) -> None:
        self.items.show(self._options("") if callable(self._options) else self._options, self._start)

    def on_input_changed(self, event: Input.Changed) -> None:
        if callable(self._options):
            self.items.show(self._options(event.value), 0)

    def on_input_submitted(self) -> None:
        self.items.action_choose()

    def on_items_chosen(self) -> None:
        self.answer(self.items.current)

    def action_move(self, by: int) -> None:
        self.items.action_move(by)


class Ask(Dialog[str]):
    def __init__(self, title: str, about: Spans = (), value: str = "", verb: str = "ok") -> None:
        super().__init__(title, [("enter", verb), ("esc", "cancel")])
        self._about, self._value = about, visible(value)

    def body(self) -> ComposeResult:
        yield Prose(self._about, id="above", most=6)
        yield Line(self._value, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value)
