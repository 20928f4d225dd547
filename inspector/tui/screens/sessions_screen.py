"""The list of sessions, to sort, filter and open."""

import asyncio
from pathlib import Path

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.present.cost.session_rows import (
    SessionColumns,
    matches,
    session_detail,
    session_heading,
    session_line,
    sessions_total,
)
from inspector.present.spans import Spans, stacked
from inspector.spending.sessions import SessionList, SessionOrder, ranked, sessions_under
from inspector.spending.summary import SessionSummary
from inspector.tui.screens.dialogs import LineInput
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import Items, Prose

_ORDERS = list(SessionOrder)


class SessionsScreen(Screen[Path | None]):
    """The answer is the file to open."""

    AUTO_FOCUS = "Items"
    CSS = """
    #total { padding: 0 1; background: $surface; }
    #columns, #detail, LineInput { padding: 0 1; }
    #detail { height: 3; border-top: solid $line; }
    #sessions { height: 1fr; }
    """
    BINDINGS = [
        Binding("escape", "back"),
        Binding("q", "close"),
        Binding("s", "sort(1)"),
        Binding("S", "sort(-1)"),
        Binding("slash", "filter"),
        Binding("down", "move(1)"),
        Binding("up", "move(-1)"),
    ]

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._found: SessionList | None = None
        self._order = SessionOrder.COST
        self._total = Prose(((f"Reading {folder}…", "dim"),), id="total")
        self._filter = LineInput(placeholder="words of a title, project, id or date", compact=True)
        self._filter.display = False
        self._columns = Prose(id="columns", ground="background", most=1)
        self._items = Items(self._line, id="sessions", ground="background")
        self._items.steered = True
        self._detail = Prose(id="detail", ground="background", most=2)
        self._hints = KeyHints(id="footer")

    def compose(self) -> ComposeResult:
        yield self._total
        yield self._filter
        yield self._columns
        yield self._items
        yield self._detail
        yield self._hints

    def on_mount(self) -> None:
        self._show_hints()
        self._load()

    @work
    async def _load(self) -> None:
        try:
            self._found = await asyncio.to_thread(sessions_under, self._folder)
        except InputError as error:
            self._total.show(((str(error), "error"),))
        self._show_sessions()

    @property
    def _shown_columns(self) -> SessionColumns:
        return SessionColumns.for_width(self.size.width, needs_id=False)

    def _line(self, summary: SessionSummary) -> Spans:
        return session_line(summary, self._shown_columns)

    def _show_sessions(self) -> None:
        if self._found is None:
            return
        sessions = [summary for summary in self._found.sessions if matches(summary, self._filter.value)]
        lines: list[Spans] = [((sessions_total(sessions), "bold"),)]
        if not self._found.sessions:
            lines = [((f"There is no session in {self._folder}.", ""),)]
        if problems := self._found.problems:
            lines.append(((f"{plural(len(problems), 'place')} could not be read. First: {problems[0]}", "warning"),))
        self._total.show(stacked(lines))
        self._columns.show(session_heading(self._order, self._shown_columns))
        self._items.show(ranked(sessions, self._order), 0)

    def _show_hints(self) -> None:
        hints = [KeyHint("enter", "open"), KeyHint("s", f"sort by {self._next_order(1)}"), KeyHint("/", "filter")]
        self._hints.show(hints, [KeyHint("escape", "back")])

    def _next_order(self, direction: int) -> SessionOrder:
        return _ORDERS[(_ORDERS.index(self._order) + direction) % len(_ORDERS)]

    def on_resize(self) -> None:
        if self._found:
            self._columns.show(session_heading(self._order, self._shown_columns))

    def on_items_moved(self) -> None:
        summary = self._items.current
        self._detail.show(session_detail(summary) if summary else (("", ""),))

    def on_items_chosen(self) -> None:
        if self._items.current and self.is_active:
            self.dismiss(self._items.current.file)

    def on_input_changed(self) -> None:
        self._show_sessions()

    def on_input_submitted(self) -> None:
        self._items.action_choose()

    def action_sort(self, direction: int) -> None:
        self._order = self._next_order(direction)
        self._show_hints()
        self._show_sessions()

    def action_filter(self) -> None:
        self._filter.display = True
        self._filter.focus()

    def action_move(self, by: int) -> None:
        """From the filter into the list, which keeps the filter."""
        self._items.focus()
        self._items.action_move(by)

    def action_back(self) -> None:
        if not self._filter.display:
            self.action_close()
            return
        self._filter.value = ""
        self._filter.display = False
        self._items.focus()

    def action_close(self) -> None:
        if self.is_active:  # keys can arrive after the one that closed it
            self.dismiss(None)
