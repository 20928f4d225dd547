"""The story of a log, as a table of its requests."""

import asyncio
from collections.abc import Mapping, Sequence

from textual import work
from textual.binding import Binding

from inspector.present.lines import one_line
from inspector.present.report.request_rows import (
    MOST_LINES,
    RequestRow,
    in_words,
    request_rows,
    request_table,
    row_lines,
    row_test,
    rows_summary,
)
from inspector.present.spans import Spans, stacked
from inspector.present.table import Table
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.session.story import Story
from inspector.tui.screens.table_screen import TableScreen
from inspector.tui.widgets.hints import KeyHint

_LINES_PER_CAUSE = 13  # of the screen, for each cause of misses that is listed above the table
_NOTE_INDENT = " " * 5  # past the number
_FILTER_HINT = "words, or tool:NAME said:REGEX stop:REASON tool-error text:WORDS error miss"


class RequestTable(TableScreen[RequestRow, Report]):
    """Answers with the request that was chosen."""

    ROW_LINES = MOST_LINES + 1  # with a note
    OWN_KEYS = (KeyHint("x", "trouble"),)
    BINDINGS = [Binding("x", "next_trouble")]

    def __init__(self, title: str, rows: Sequence[RequestRow], number: int, notes: Mapping[int, str]) -> None:
        """The cursor starts on the request with that number. A note stands beneath the request that has its number."""
        self._notes = notes
        self._heading = title
        self._all_rows = rows
        self._number = number
        super().__init__(request_table(rows), ((title, "bold"),), verb="choose", filter_hint=_FILTER_HINT)

    @classmethod
    async def of(
        cls,
        title: str,
        session: Session,
        reports: Sequence[Report],
        number: int,
        notes: Mapping[int, str] | None = None,
    ) -> "RequestTable":
        """The table of some of a session's requests. Their story is read in a thread."""
        rows = await asyncio.to_thread(request_rows, reports, Story(session.reports), session.labels)
        return cls(title, rows, number, notes or {})

    def on_mount(self) -> None:
        self.show(self._all_rows)
        holding = (index for index, row in enumerate(self.items.items) if row.reports[-1].number >= self._number)
        self.items.show(self.items.items, next(holding, 0))

    def matching(self, rows: Sequence[RequestRow], typed: str) -> Sequence[RequestRow]:
        return list(filter(row_test(typed), rows))

    def lines_of(self, row: RequestRow, table: Table[RequestRow]) -> Spans:
        is_whole = len(self.items.items) == len(self._all_rows)
        lines = row_lines(row, table, follows_on=is_whole and row.report.against is not None)
        if note := self._notes.get(row.report.number):
            return stacked([lines, ((f"{_NOTE_INDENT}↑ {note}", "key"),)])
        return lines

    def detail_of(self, row: RequestRow | None) -> Spans:
        if row is None:
            return (("No request matches.", "dim"),)
        return stacked(one_line(line, self.app.size.width - 2) for line in in_words(row))

    def answer_for(self, row: RequestRow) -> Report:
        return row.report

    def action_next_trouble(self) -> None:
        """Goes to the next row with an error or a trouble, and round again."""
        rows = self.items.items
        after = self.items.index + 1
        in_turn = (*range(after, len(rows)), *range(min(after, len(rows))))
        self.items.show(rows, next((index for index in in_turn if rows[index].has_gone_wrong), None))

    def sum_up(self, rows: Sequence[RequestRow], *, is_filtered: bool) -> None:
        if not self._notes:  # with notes, the heading is a question, which the totals would bury
            self._show_totals(rows, f"{self._heading}, filtered" if is_filtered else self._heading)

    @work(exclusive=True, description="totals")
    async def _show_totals(self, rows: Sequence[RequestRow], heading: str) -> None:
        """Sums up in a thread, since a long log's totals take longer than a key may."""
        self.summary.show(
            await asyncio.to_thread(rows_summary, rows, heading, self.app.size.height // _LINES_PER_CAUSE)
        )
