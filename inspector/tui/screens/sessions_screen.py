"""The table of the sessions under a folder."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from textual import work

from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.present.cost.session_rows import (
    matches,
    session_detail,
    session_table,
    sessions_total,
)
from inspector.present.spans import Spans, stacked
from inspector.spending.search import holding
from inspector.spending.sessions import sessions_under
from inspector.spending.summary import SessionSummary
from inspector.tui.screens.table_screen import TableScreen
from inspector.tui.tabs import Tab


class SessionsScreen(TableScreen[SessionSummary, SessionSummary]):
    """Answers with the session to open. With `words`, it lists only those that hold them."""

    def __init__(self, folder: Path, words: str = "") -> None:
        hint = "words of a title, project, id or date"
        super().__init__(session_table(), ((f"Reading {folder}…", "dim"),), verb="open", filter_hint=hint)
        self._folder = folder
        self._words = words
        self._problems: list[InputError] = []

    def on_mount(self) -> None:
        self._load()

    @work
    async def _load(self) -> None:
        try:
            found = await asyncio.to_thread(sessions_under, self._folder)
            if self._words:
                found = await asyncio.to_thread(holding, self._words, found)
        except InputError as error:
            self.summary.show(((str(error), "error"),))
            return
        self._problems = found.problems
        if found.sessions:
            self.show(found.sessions)
        elif self._words:
            self._show_summary(((f"No session in {self._folder} holds “{self._words}”.", ""),))
        else:
            self._show_summary(((f"There is no session in {self._folder}.", ""),))

    def matching(self, rows: Sequence[SessionSummary], typed: str) -> Sequence[SessionSummary]:
        words = typed.casefold().split()
        return [summary for summary in rows if matches(summary, words)]

    def detail_of(self, row: SessionSummary | None) -> Spans:
        return session_detail(row, " ".join(Tab.COST.keys)) if row else (("No session matches.", "dim"),)

    def answer_for(self, row: SessionSummary) -> SessionSummary:
        return row

    def sum_up(self, rows: Sequence[SessionSummary], *, is_filtered: bool) -> None:
        self._show_summary(((sessions_total(rows), "bold"),))

    def _show_summary(self, first_line: Spans) -> None:
        lines = [first_line]
        if problems := self._problems:
            lines.append(((f"{plural(len(problems), 'place')} could not be read. First: {problems[0]}", "warning"),))
        self.summary.show(stacked(lines))
