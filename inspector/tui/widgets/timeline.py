"""One bar per request, stacked from what was read from the cache, written to it and left uncached.

Beneath the bars stand each request's agent and sign, and beneath those the numbers.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from inspector.present.lines import padded, spread
from inspector.present.report.how_it_fared import NO_MARK, agent_of, event_of, mark_of, trouble_mark
from inspector.present.spans import Span, Spans
from inspector.session.labels import fold_counts
from inspector.session.report import Report
from inspector.tui.theme import paint, style

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_SLOT_WIDTHS = (2, 4)  # columns for a request and the gap after it: the least that parts the bars, and enough
_TEXT_LINES = 2  # the signs and the numbers
_SCROLL_MARGIN = 8  # the window moves when the current request comes within one in so many of its slots of an edge
_NUMBER_STEPS = (1, 5, 10)


class _Window(NamedTuple):
    groups: list[list[Report]]
    slot: int  # columns for each


class _BarCell(NamedTuple):
    glyph: str = " "
    role: str = ""
    role_above: str = ""  # of the part of the bar that fills the rest of the cell


class Timeline(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Timeline { height: 3; }
    Timeline.tall { height: 6; }
    """

    class Picked(Message):
        def __init__(self, number: int) -> None:
            super().__init__()
            self.number = number

    def __init__(self) -> None:
        super().__init__()
        self._groups: list[list[Report]] = []
        self._count = 0  # of the reports in those groups
        self.has_agents = False
        self._number = 0
        self._first = 0

    def show(self, reports: Sequence[Report], number: int) -> None:
        has_changed = self._take(reports)
        if not has_changed and number == self._number:
            return
        self._number = number
        self.refresh()

    def _take(self, reports: Sequence[Report]) -> bool:
        """Groups the reports, and says whether they have changed. Of a log that has grown, only the end is grouped."""
        is_same_log = 0 < self._count <= len(reports) and reports[self._count - 1] is self._groups[-1][-1]
        if not is_same_log:
            self._groups = []
            self._count = 0
            self.has_agents = False
        new = reports[self._count :]
        self._groups[-1:] = fold_counts(chain(*self._groups[-1:], new))
        self._count = len(reports)
        self.has_agents |= any(report.conversation != reports[0].conversation for report in new)
        return bool(new) or not is_same_log

    def _window(self) -> _Window:
        """The requests that fit. It scrolls only when the current one nears an edge."""
        room = max(1, self.size.width - 2)
        least, enough = _SLOT_WIDTHS
        slot = max(least, min(enough, room // max(1, len(self._groups))))
        fitting = max(1, room // slot)
        current = bisect_right(self._groups, self._number, key=lambda group: group[0].number) - 1
        margin = fitting // _SCROLL_MARGIN
        first = min(max(self._first, current - fitting + 1 + margin), current - margin)
        self._first = max(0, min(first, len(self._groups) - fitting))
        return _Window(groups=self._groups[self._first : self._first + fitting], slot=slot)

    def _is_current(self, group: list[Report]) -> bool:
        return group[0].number <= self._number <= group[-1].number

    def render_line(self, y: int) -> Strip:
        window = self._window()
        bar_lines = self.size.height - _TEXT_LINES
        if y < bar_lines:
            return self._bars(window, bar_lines, floor=bar_lines - 1 - y)
        line = self._signs(window) if y == bar_lines else self._numbers(window)
        return paint(line, self.size.width, "background", self.app.current_theme.dark)

    def _bars(self, window: _Window, lines: int, floor: int) -> Strip:
        """The line of the bars that has `floor` lines beneath it."""
        dark = self.app.current_theme.dark
        tallest = max((group[0].usage.total for group in window.groups if group[0].billed), default=0)
        eighths_per_token = 8 * lines / max(1, tallest)
        gap = Segment(" ", style("", "background", dark))
        segments = [gap]
        for group in window.groups:
            cell = _bar_cell(group[0], eighths_per_token, 8 * floor)
            glyph = cell.glyph
            if self.app.no_color and cell == _BarCell("█", "written"):
                glyph = "▒"
            ground = "selected" if self._is_current(group) else "background"
            segments += [Segment(glyph * (window.slot - 1), style(cell.role, cell.role_above or ground, dark)), gap]
        return Strip(segments).adjust_cell_length(self.size.width, gap.style)

    def _signs(self, window: _Window) -> Spans:
        """The requests' signs, on a line in each agent's colour that begins with its letter."""
        line: list[Span] = [(" ", "")]
        if self._first:
            line = [("←", "dim")]
        conversation = None
        for report, *_ in window.groups:
            letter, role = agent_of(report)
            failure = mark_of(report) if report.status.is_failure else NO_MARK
            by_weight = (failure, _trouble_sign(report), mark_of(report), event_of(report))
            signs = [sign for sign in dict.fromkeys(by_weight) if sign != NO_MARK]
            if self.has_agents and report.conversation != conversation:
                signs.insert(1, (letter, role))  # after the sign that matters most
            conversation = report.conversation
            lane: Span = ("─", role if self.has_agents else "line")
            line += padded(tuple(signs[: window.slot]), window.slot, lane)
        has_more = self._first + len(window.groups) < len(self._groups)
        if has_more:
            return spread(tuple(line), (("→", "dim"),), self.size.width)
        return tuple(line)

    def _numbers(self, window: _Window) -> Spans:
        """The current request's number, and round ones wherever they leave it room."""
        digits = len(str(window.groups[-1][-1].number)) if window.groups else 1
        step = next((step for step in _NUMBER_STEPS if step * window.slot > digits + 2), _NUMBER_STEPS[-1])
        labels: dict[int, Span] = {}
        for position, group in enumerate(window.groups):
            column = 1 + position * window.slot
            if self._is_current(group):
                column = min(column, self.size.width - len(str(self._number)))
                labels = {start: label for start, label in labels.items() if start + len(label[0]) < column}
                labels[column] = (str(self._number), "current")
            elif group[0].number % step == 0 and column + digits <= self.size.width:
                taken = max((start + len(label[0]) for start, label in labels.items()), default=0)
                if column > taken:
                    labels[column] = (str(group[0].number), "dim")
        line: Spans = ()
        for column, label in labels.items():
            line = (*padded(line, column), label)
        return line

    def on_click(self, event: events.Click) -> None:
        window = self._window()
        position = (event.x - 1) // window.slot
        if 0 <= position < len(window.groups):
            self.post_message(self.Picked(window.groups[position][0].number))


def _trouble_sign(report: Report) -> Span:
    """The sign for a request's troubles. A thin stroke would be lost on the line, so it is bold or a badge."""
    sign, severity = trouble_mark(report.troubles)
    if not sign:
        return NO_MARK
    return sign, "bold" if severity == "note" else "badge-warning"


def _bar_cell(report: Report, eighths_per_token: float, floor: int) -> _BarCell:
    """The cell of a request's bar that begins `floor` eighths above its foot."""
    if not report.billed:
        return _foot(report, floor)
    usage = report.usage
    tops = {"read": usage.read, "written": usage.cached, "uncached": usage.total}
    shares: dict[str, int] = {}
    filled = 0
    for role, tokens in tops.items():
        eighths = round(tokens * eighths_per_token)
        if role == "uncached":  # the top of the bar, which even the smallest request has
            eighths = max(eighths, 1)
        top = max(0, min(8, eighths - floor))
        if top > filled:
            shares[role] = top - filled
            filled = top
    if not shares:
        return _BarCell()
    lowest, *others = shares
    if filled == 8 and others:
        return _BarCell(_EIGHTHS[shares[lowest]], lowest, role_above=max(others, key=shares.__getitem__))
    return _BarCell(_EIGHTHS[filled], max(shares, key=shares.__getitem__))


def _foot(report: Report, floor: int) -> _BarCell:
    """All that a request which cost nothing has of a bar."""
    if floor > 0:
        return _BarCell()
    if report.status.is_failure:
        return _BarCell("▁", "error")
    return _BarCell("▁", "line")
