"""The screen that offers something to open."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.events import Paste
from textual.screen import Screen

from inspector.tui.spans import Spans, sentence, stacked
from inspector.tui.widgets import Items, Prose
from inspector.tui.words import key_hints

_BANNER: Spans = stacked(
    [
        (("◆ ", "breakpoint"), ("inspector", "key")),
        sentence(
            "See what the model sees in a Messages API request, why it is rejected, and why it missed the cache.",
            "dim",
        ),
    ]
)


class Offer(NamedTuple):
    kind: str
    label: str
    hint: str = ""
    open: Callable[[], Awaitable[bool]] | None = None  # false if the user backed out; None for a paste, in `label`


class Welcome(Screen[Offer | None]):
    BINDINGS = [Binding("escape", "leave"), Binding("q", "app.quit")]

    def __init__(self, offers: Sequence[Offer]) -> None:
        super().__init__()
        self._offers = offers
        self.items = Items(self._describe, ground="background")

    def compose(self) -> ComposeResult:
        with Vertical(id="welcome"):
            yield Prose(_BANNER, id="banner", ground="background")
            yield self.items
        yield Prose(key_hints([("↑ ↓", "move"), ("enter", "open"), ("esc", "back"), ("q", "quit")]), id="footer")

    def on_mount(self) -> None:
        self.items.show(self._offers)

    def _describe(self, offer: Offer) -> Spans:
        first = next(other for other in self._offers if other.kind == offer.kind) is offer
        return (f"{offer.kind if first else '':<12}", "tools"), (f"{offer.label:<19}", ""), (f"  {offer.hint}", "dim")

    def _answer(self, offer: Offer | None) -> None:
        if self.is_active:
            self.dismiss(offer)

    def on_items_chosen(self) -> None:
        self._answer(self.items.current)

    def on_paste(self, event: Paste) -> None:
        event.stop()
        self._answer(Offer("", event.text))

    def action_leave(self) -> None:
        self._answer(None)
