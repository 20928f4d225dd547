"""The screen that offers something to open."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.events import Paste
from textual.screen import Screen

from inspector.present.spans import Spans, sentence, stacked
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import Items, Prose

_PROMISE = "See what the model sees in a Messages API request, why it is rejected, and why it missed the cache."
_BANNER = stacked([(("◆ ", "breakpoint"), ("inspector", "key")), sentence(_PROMISE, "dim")])
_HINTS = (KeyHint("up down", "move"), KeyHint("enter", "open"), KeyHint("escape", "back"), KeyHint("q", "quit"))
_KIND_WIDTH = 12
_LABEL_WIDTH = 19


class Offer(NamedTuple):
    kind: str
    label: str
    hint: str = ""
    open: Callable[[], Awaitable[bool]] | None = None  # false if the user backed out; None for a paste, in `label`
    transcript: Path | None = None  # its date, cost and title replace the label, once they have been read


class Welcome(Screen[Offer | None]):
    BINDINGS = [Binding("escape", "leave"), Binding("q", "app.quit")]

    def __init__(self, offers: Sequence[Offer]) -> None:
        super().__init__()
        self._offers = offers
        self._sessions: dict[Path, Spans] = {}
        self.items = Items(self._describe, ground="background")

    def compose(self) -> ComposeResult:
        with Vertical(id="welcome"):
            yield Prose(_BANNER, id="banner", ground="background")
            yield self.items
        yield KeyHints(_HINTS, id="footer")

    def on_mount(self) -> None:
        self.items.show(self._offers)
        self.call_after_refresh(self.run_worker, self._read_sessions)

    async def _read_sessions(self) -> None:
        transcripts = list({offer.transcript for offer in self._offers if offer.transcript})
        if transcripts:
            self._sessions = await asyncio.to_thread(_session_lines, transcripts)
            self.items.show(self._offers)

    def _describe(self, offer: Offer) -> Spans:
        first_of_kind = next(other for other in self._offers if other.kind == offer.kind)
        kind = offer.kind if offer is first_of_kind else ""
        words: Spans = ((offer.label.ljust(_LABEL_WIDTH), ""), (f"  {offer.hint}", "dim"))
        if offer.transcript:
            words = self._sessions.get(offer.transcript, words)
        return (kind.ljust(_KIND_WIDTH), "tools"), *words

    def _answer(self, offer: Offer | None) -> None:
        if self.is_active:  # keys can arrive after the one that closed it
            self.dismiss(offer)

    def on_items_chosen(self) -> None:
        self._answer(self.items.current)

    def on_paste(self, event: Paste) -> None:
        event.stop()
        self._answer(Offer(kind="", label=event.text))

    def action_leave(self) -> None:
        self._answer(None)


def _session_lines(transcripts: list[Path]) -> dict[Path, Spans]:
    """A line for each session. It imports here, in the worker, so as not to delay the first paint."""
    from inspector.present.cost.session_rows import session_offer
    from inspector.spending.sessions import with_subagents

    return {summary.file: session_offer(summary) for summary in with_subagents(transcripts)}
