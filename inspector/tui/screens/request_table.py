"""The requests of a log as a table that fills the screen, to sort, filter and choose from."""

import asyncio
from collections.abc import Sequence

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widgets import Input

from inspector.present.lines import one_line, padded, spread
from inspector.present.report.log_summary import headline, ranking, waste_lines
from inspector.present.report.request_rows import (
    AGENT,
    LABEL,
    NUMBER,
    RequestRow,
    TableColumn,
    columns_for,
    in_words,
    matches,
    request_rows,
)
from inspector.present.spans import DOT, Spans, separated, stacked
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.session.totals import totals
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import Items, Prose

_MARGINS = 2  # columns that the list keeps for its cursor and its arrows
_AGENT_SHARE = 4  # the agent's name gets one in so many of the spare columns
_LINES_PER_CAUSE = 10  # of the screen, for each cause of misses that is listed above the table
_KEYS = (
    KeyHint("enter", "choose"),
    KeyHint("s", "sort"),
    KeyHint("r", "reverse"),
    KeyHint("/", "filter"),
    KeyHint("escape", "back"),
)


class RequestTable(ModalScreen[Report | None]):
    AUTO_FOCUS = "Items"
    DEFAULT_CSS = """
    RequestTable { background: $background; }
    RequestTable Prose { height: auto; padding: 0 1; }
    RequestTable #table-title, RequestTable #table-current { background: $surface; }
    RequestTable Input { padding: 0 1; }
    """
    BINDINGS = [
        Binding("escape", "back"),
        Binding("q", "back"),
        Binding("s,right", "sort(1)"),
        Binding("S,left", "sort(-1)"),
        Binding("r", "reverse"),
        Binding("slash", "filter"),
    ]

    def __init__(self, title: str, session: Session, reports: Sequence[Report], number: int) -> None:
        """The cursor starts on the request with that number."""
        super().__init__()
        self.heading = title
        self._all_rows = request_rows(reports, session.labels)
        self._columns = columns_for(self._all_rows)
        self._number = number
        self._digits = len(str(reports[-1].number)) if reports else 0
        self._sorted_by = NUMBER
        self._is_reversed = False
        self._described: dict[tuple[int, int], Spans] = {}  # by request and width
        self._title_line = Prose(((title, "bold"),), id="table-title")
        self._column_names = Prose(id="table-columns", ground="background", most=1)
        self._current_row = Prose(id="table-current", most=2)
        self._filter = Input(placeholder="words to look for, or: error, miss, prompt", compact=True)
        self._filter.display = False
        self.items = Items(self._describe, id="table-rows", ground="background")
        self._current_row.styles.min_height = 2  # so that the table does not shift as the cursor moves
        self.items.styles.height = "1fr"  # the app's style sheet, which outranks ours, fits a list to its items

    def compose(self) -> ComposeResult:
        yield self._title_line
        yield self._column_names
        yield self.items
        yield self._current_row
        yield self._filter
        yield KeyHints(_KEYS, id="footer")

    def on_mount(self) -> None:
        self._show_rows()
        holding = (index for index, row in enumerate(self.items.items) if row.reports[-1].number >= self._number)
        self.items.show(self.items.items, next(holding, 0))

    def on_resize(self) -> None:
        self._show_column_names()

    # Drawing

    def _widths(self) -> dict[TableColumn, int]:
        room = self.app.size.width - _MARGINS
        widths = {column: column.width for column in self._columns if column.needs <= room}
        widths[NUMBER] = max(NUMBER.width, self._digits)
        spare = max(0, room - sum(widths.values()) - (len(widths) - 1))
        if AGENT in widths:
            for_agent = spare // _AGENT_SHARE
            widths[AGENT] += for_agent
            spare -= for_agent
        widths[LABEL] += spare
        return widths

    def _describe(self, row: RequestRow) -> Spans:
        key = (row.report.number, self.app.size.width)
        if key not in self._described:
            cells = (_aligned(column.cell(row), column, width) for column, width in self._widths().items())
            self._described[key] = separated(cells, (" ", ""))
        return self._described[key]

    def _show_column_names(self) -> None:
        cells = []
        for column, width in self._widths().items():
            name: Spans = ((column.title, "dim"),)
            if column is self._sorted_by:
                is_descending = column.is_figure != self._is_reversed
                name = ((column.title[: width - 1] + ("↓" if is_descending else "↑"), "key"),)
            cells.append(_aligned(name, column, width))
        self._column_names.show(separated(cells, (" ", "")))

    def _show_rows(self) -> None:
        words = self._filter.value.casefold().split()
        rows = [row for row in self._all_rows if not words or matches(row, words)]
        rows.sort(key=self._sorted_by.sort_key, reverse=self._sorted_by.is_figure != self._is_reversed)
        self.items.show(rows, 0)
        self._show_column_names()
        self._sum_up([report for row in rows for report in row.reports], is_filtered=bool(words))

    @work(exclusive=True, description="totals")
    async def _sum_up(self, reports: list[Report], *, is_filtered: bool) -> None:
        """In a thread, since a long log's totals take longer than a key may."""
        summed = await asyncio.to_thread(totals, reports)
        heading = self.heading
        if is_filtered:
            heading += ", filtered"
        lines: list[Spans] = [((heading, "bold"), DOT, (headline(summed), ""))]
        causes = [*ranking(summed), *waste_lines(summed)]
        for cause in causes[: self.app.size.height // _LINES_PER_CAUSE]:
            lines.append(((f"▲ {cause}", "warning"),))
        self._title_line.show(stacked(lines))

    # Keys and clicks

    def action_sort(self, direction: int) -> None:
        shown = list(self._widths())
        position = shown.index(self._sorted_by) if self._sorted_by in shown else 0
        self._sort_by(shown[(position + direction) % len(shown)])

    def action_reverse(self) -> None:
        self._is_reversed = not self._is_reversed
        self._show_rows()

    def _sort_by(self, column: TableColumn) -> None:
        self._is_reversed = column is self._sorted_by and not self._is_reversed
        self._sorted_by = column
        self._show_rows()

    def on_click(self, event: events.Click) -> None:
        if event.widget is not self._column_names:
            return
        end = 1
        for column, width in self._widths().items():
            end += width + 1
            if event.screen_x < end:
                self._sort_by(column)
                return

    def action_filter(self) -> None:
        self._filter.display = True
        self.items.steered = True
        self._filter.focus()

    def on_input_changed(self) -> None:
        self._show_rows()

    def on_input_submitted(self) -> None:
        self.items.focus()

    def on_key(self, event: events.Key) -> None:
        if self._filter.has_focus and event.key in ("down", "up"):
            self.items.focus()

    def on_items_moved(self) -> None:
        row = self.items.current
        self._current_row.show(in_words(row) if row else (("No request matches.", "dim"),))

    def on_items_chosen(self) -> None:
        if row := self.items.current:
            self._answer(row.report)

    def action_back(self) -> None:
        """First out of the filter, and then out of the table."""
        if not self._filter.display:
            self._answer(None)
            return
        self._filter.display = False
        self._filter.value = ""
        self.items.focus()

    def _answer(self, report: Report | None) -> None:
        if self.is_active:  # keys can arrive after the one that closed it
            self.dismiss(report)


def _aligned(cell: Spans, column: TableColumn, width: int) -> Spans:
    fitted = one_line(cell, width)
    if column.is_figure or column is NUMBER:
        return spread((), fitted, width)
    return padded(fitted, width)
