"""The table of a log's requests."""

import asyncio
from collections.abc import Sequence

from textual import work

from inspector.present.report.request_rows import (
    RequestRow,
    in_words,
    matches,
    request_rows,
    request_table,
)
from inspector.present.report.summaries import headline, ranking, waste_lines
from inspector.present.spans import DOT, Spans, stacked
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.session.totals import totals
from inspector.tui.screens.table_screen import TableScreen

_LINES_PER_CAUSE = 10  # of the screen, for each cause of misses that is listed above the table


class RequestTable(TableScreen[RequestRow, Report]):
    """Answers with the request that was chosen."""

    def __init__(self, title: str, session: Session, reports: Sequence[Report], number: int) -> None:
        """The cursor starts on the request with that number."""
        self._heading = title
        self._all_rows = request_rows(reports, session.labels)
        self._number = number
        hint = "words to look for, or: error, miss, prompt"
        super().__init__(request_table(self._all_rows), ((title, "bold"),), verb="choose", filter_hint=hint)

    def on_mount(self) -> None:
        self.show(self._all_rows)
        holding = (index for index, row in enumerate(self.items.items) if row.reports[-1].number >= self._number)
        self.items.show(self.items.items, next(holding, 0))

    def matching(self, rows: Sequence[RequestRow], typed: str) -> Sequence[RequestRow]:
        words = typed.casefold().split()
        return [row for row in rows if matches(row, words)]

    def detail_of(self, row: RequestRow | None) -> Spans:
        return in_words(row) if row else (("No request matches.", "dim"),)

    def answer_for(self, row: RequestRow) -> Report:
        return row.report

    def sum_up(self, rows: Sequence[RequestRow], *, is_filtered: bool) -> None:
        self._show_totals([report for row in rows for report in row.reports], is_filtered=is_filtered)

    @work(exclusive=True, description="totals")
    async def _show_totals(self, reports: list[Report], *, is_filtered: bool) -> None:
        """Sums up in a thread, since a long log's totals take longer than a key may."""
        summed = await asyncio.to_thread(totals, reports)
        causes = await asyncio.to_thread(ranking, reports)
        causes += await asyncio.to_thread(waste_lines, reports)
        heading = self._heading
        if is_filtered:
            heading += ", filtered"
        lines: list[Spans] = [((heading, "bold"), DOT, (headline(summed), ""))]
        for cause in causes[: self.app.size.height // _LINES_PER_CAUSE]:
            lines.append(((f"▲ {cause}", "warning"),))
        self.summary.show(stacked(lines))
