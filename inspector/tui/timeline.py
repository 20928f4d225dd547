"""One bar per request, stacked from what was read from the cache, written to it and left uncached."""

from bisect import bisect_left
from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from inspector.session.report import Report
from inspector.tui.spans import Span, paint
from inspector.tui.theme import style

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_WIDEST = 4


def mark_of(report: Report) -> Span:
    if report.rejected:
        return "✖", "error"
    if report.lost_cache:
        return "▲", "warning"
    return ("○" if report.exchange.simulated else "#" if report.request.envelope.counting else "·"), "dim"


class Timeline(Widget):
    ALLOW_SELECT = False

    class Picked(Message):
        def __init__(self, number: int) -> None:
            super().__init__()
            self.number = number

    def __init__(self) -> None:
        super().__init__()
        self._reports: Sequence[Report] = ()
        self._number = self._first = 0
        self._shown: tuple[object, ...] = ()

    def show(self, reports: Sequence[Report], number: int) -> None:
        if (shown := (len(reports), reports[0], reports[-1], number)) != self._shown:
            self._reports, self._number, self._shown = reports, number, shown
            self.refresh()

    def _window(self) -> tuple[Sequence[Report], int]:
        """The requests that fit, and the columns for each. It scrolls only when the current one nears its edge."""
        room, reports = max(1, self.size.width - 2), self._reports
        columns = max(1, min(_WIDEST, room // max(1, len(reports))))
        fitting, current = room // columns, bisect_left(reports, self._number, key=lambda report: report.number)
        first = min(max(self._first, current - fitting + 1 + fitting // 8), current - fitting // 8)
        self._first = max(0, min(first, len(reports) - fitting))
        return reports[self._first : self._first + fitting], columns

    def render_line(self, y: int) -> Strip:
        (shown, columns), dark, rows = self._window(), self.app.current_theme.dark, self.size.height - 1
        usages = [report.usage for report in shown]
        scale = 8 * rows / max([1, *(usage.total for usage in usages)])
        beyond = y == rows and self._first + len(shown) < len(self._reports)
        segments = [Segment("‹" if y == rows and self._first else " ", style("dim", "background", dark))]
        for report, usage in zip(shown, usages, strict=True):
            ground, gap = "selected" if report.number == self._number else "background", int(columns > 1)
            if y == rows:
                glyph, role = mark_of(report)
                look = style(role, "background", dark) + Style(reverse=report.number == self._number)
                segments.append(Segment(glyph.center(columns - gap), look))
            else:
                floor = 8 * (rows - 1 - y)
                tops = {"read": usage.read, "written": usage.cached, "uncached": usage.total}
                tops = {role: max(round(top * scale), role == "uncached") - floor for role, top in tops.items()}
                glyph, role, above = _cell(tops if report.billed else {"line": tops["uncached"]})
                glyph = "▒" if self.app.no_color and (glyph, role) == ("█", "written") else glyph
                segments.append(Segment(glyph * (columns - gap), style(role, above or ground, dark)))
            segments.append(Segment(" " * gap, style("", "background", dark)))
        end = paint((("›" if beyond else "", "dim"),), self.size.width, "background", dark)
        return (Strip(segments) + end).crop(0, self.size.width)

    def on_click(self, event: events.Click) -> None:
        shown, columns = self._window()
        if 0 <= (index := (event.x - 1) // columns) < len(shown):
            self.post_message(self.Picked(shown[index].number))


def _cell(tops: dict[str, int]) -> tuple[str, str, str]:
    """A glyph, its colour and the colour above it, from where each part of the bar ends, in eighths of this cell."""
    ends = [max(0, min(8, top)) for top in tops.values()]
    shares = {role: end - start for role, start, end in zip(tops, [0, *ends], ends, strict=False) if end > start}
    if not shares:
        return " ", "", ""
    lowest, *others = shares
    if ends[-1] == 8 and others:
        return _EIGHTHS[shares[lowest]], lowest, max(others, key=shares.__getitem__)
    return _EIGHTHS[ends[-1]], max(shares, key=shares.__getitem__), ""
