"""A log as it was, above the same log as a remedy would have made it."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import ModalScreen

from inspector.advice.adviser import Advice
from inspector.present.remedies.advice_page import replay_heading, replay_lines
from inspector.present.spans import stacked
from inspector.tui.screens.dialogs import leave
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import Prose
from inspector.tui.widgets.timeline import Timeline

_LEAST_TIMELINE = 4  # lines: two of bars, the signs and the numbers
_REPLAY_HINTS = (
    KeyHint("left right", "step"),
    KeyHint("n", "next saving"),
    KeyHint("enter", "open rewritten log"),
    KeyHint("up down", "scroll"),
)


class ReplayScreen(ModalScreen[int | None]):
    """The real log above the rewritten one. The answer is the request at which to open the rewritten log."""

    DEFAULT_CSS = """
    ReplayScreen { background: $background; }
    ReplayScreen > Prose { padding: 0 1; background: $surface; }
    ReplayScreen VerticalScroll { height: 1fr; padding: 0 1; border-top: solid $line; scrollbar-size-vertical: 1; }
    """
    BINDINGS = [
        Binding("left,h,comma", "step(-1)", priority=True),
        Binding("right,l,full_stop", "step(1)", priority=True),
        Binding("n", "next_saving(1)"),
        Binding("N", "next_saving(-1)"),
        Binding("enter", "open"),
        Binding("escape,q", "close"),
    ]

    def __init__(self, advice: Advice) -> None:
        super().__init__()
        self.number = advice.example
        self._advice = advice
        self._real = Timeline()
        self._rewritten = Timeline()
        self._text = Prose(ground="background")

    def compose(self) -> ComposeResult:
        yield Prose(replay_heading(self._advice, rewritten=False), most=1)
        yield self._real
        yield Prose(replay_heading(self._advice, rewritten=True), most=1)
        yield self._rewritten
        with VerticalScroll():
            yield self._text
        yield KeyHints(_REPLAY_HINTS, kept=[KeyHint("escape", "back")], id="footer")

    def on_mount(self) -> None:
        self._go_to(self.number)

    def on_resize(self) -> None:
        """Gives both timelines the same whole number of lines, or their bars could not be compared."""
        for timeline in (self._real, self._rewritten):
            timeline.styles.height = max(_LEAST_TIMELINE, self.size.height // 5)

    def _go_to(self, number: int) -> None:
        self.number = max(1, min(number, len(self._advice.before.reports)))
        self._real.show(self._advice.before.reports, self.number)
        self._rewritten.show(self._advice.after.reports, self.number)
        self._text.show(stacked(replay_lines(self._advice, self.number)))

    def on_timeline_picked(self, event: Timeline.Picked) -> None:
        event.stop()
        self._go_to(event.number)

    def action_step(self, by: int) -> None:
        self._go_to(self.number + by)

    def action_next_saving(self, direction: int) -> None:
        end = len(self._advice.before.reports) + 1 if direction > 0 else 0
        numbers = range(self.number + direction, end, direction)
        self._go_to(next((number for number in numbers if self._advice.saved_on(number) > 0), self.number))

    def action_open(self) -> None:
        leave(self, self.number)

    def action_close(self) -> None:
        leave(self, None)
