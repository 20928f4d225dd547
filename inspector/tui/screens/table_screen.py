"""A table that fills the screen, to sort, filter and choose from."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen

from inspector.base.errors import InputError
from inspector.present.spans import Spans
from inspector.present.table import Row, Table
from inspector.tui.screens.dialogs import LineInput, leave, lines_left
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import ITEM_MARGINS, Items, Prose

Answer = TypeVar("Answer")

_DETAIL_LINES = 2
_FILTERED_AT_ONCE = 100  # rows, after which the next key is let in
_KEYS = (KeyHint("s", "sort"), KeyHint("r", "reverse"), KeyHint("/", "filter"), KeyHint("escape", "back"))


class TableScreen(ModalScreen[Answer | None], Generic[Row, Answer]):
    """A summary, the rows, and more about the cursor's row. A subclass says what its rows are and what they mean."""

    ROW_LINES: ClassVar[int] = 1  # at most
    OWN_KEYS: ClassVar[tuple[KeyHint, ...]] = ()
    AUTO_FOCUS = "Items"
    DEFAULT_CSS = """
    TableScreen { background: $background; }
    TableScreen Prose { height: auto; padding: 0 1; }
    TableScreen #table-summary, TableScreen #table-detail { background: $surface; }
    TableScreen Input { padding: 0 1; }
    """
    BINDINGS = [
        Binding("escape,q", "back"),
        Binding("s,right", "sort(1)"),
        Binding("S,left", "sort(-1)"),
        Binding("r", "reverse"),
        Binding("slash", "filter"),
    ]

    def __init__(self, table: Table[Row], summary: Spans, *, verb: str, filter_hint: str) -> None:
        """`summary` stands above the table until there are rows to sum up. `verb` says what Enter does."""
        super().__init__()
        self.summary = Prose(summary, id="table-summary")
        self.items = Items(self._line_of, id="table-rows", ground="background", lines=self.ROW_LINES)
        self.items.styles.height = "1fr"  # the app's style sheet, which outranks ours, fits a list to its items
        self.items.steered = True
        self._table = table
        self._matching: Sequence[Row] = ()
        self._complaint = ""  # about what is in the filter
        self._is_up_to_date = asyncio.Event()  # the rows that are shown are those of the filter as it stands
        self._is_up_to_date.set()
        self._rows: Sequence[Row] | None = None  # until they have been read
        self._lines: dict[int, Spans] = {}  # by the identity of the row
        self._column_names = Prose(id="table-columns", ground="background", most=1)
        self._detail = Prose(id="table-detail", most=_DETAIL_LINES)
        self._detail.styles.min_height = _DETAIL_LINES  # so that the table does not shift as the cursor moves
        self._filter = LineInput(placeholder=filter_hint, compact=True)
        self._filter.display = False
        self._hints = KeyHints((KeyHint("enter", verb), *self.OWN_KEYS, *_KEYS), id="footer")

    def compose(self) -> ComposeResult:
        yield self.summary
        yield self._column_names
        yield self.items
        yield self._detail
        yield self._filter
        yield self._hints

    # What a subclass says

    def matching(self, rows: Sequence[Row], typed: str) -> Sequence[Row]:
        """The rows that pass what was typed into the filter. It may raise `InputError`."""
        raise NotImplementedError

    def lines_of(self, row: Row, table: Table[Row]) -> Spans:
        return table.line(row)

    def sum_up(self, rows: Sequence[Row], *, is_filtered: bool) -> None:
        """Fills in `summary` for the rows that are shown."""
        raise NotImplementedError

    def detail_of(self, row: Row | None) -> Spans:
        """What stands beneath the table for the cursor's row, or for there being none."""
        raise NotImplementedError

    def answer_for(self, row: Row) -> Answer:
        """What the screen answers when the row is chosen."""
        raise NotImplementedError

    # Drawing

    def show(self, rows: Sequence[Row]) -> None:
        self._rows = self._matching = rows
        self._fit()
        self._arrange()
        if self._filter.value:
            self.on_input_changed()

    def on_resize(self) -> None:
        self._fit()
        self._show_column_names()

    def _fit(self) -> None:
        self._table.fit(self.app.size.width - ITEM_MARGINS)
        self._lines = {}

    def _line_of(self, row: Row) -> Spans:
        if id(row) not in self._lines:
            self._lines[id(row)] = self.lines_of(row, self._table)
        return self._lines[id(row)]

    def _show_column_names(self) -> None:
        if self._rows is not None:
            self._column_names.show(self._table.heading(with_arrow=True))

    def _arrange(self) -> None:
        if self._rows is None:
            return
        rows = self._table.in_order(self._matching)
        self._lines = {}
        self.items.show(rows, 0)
        self._show_column_names()
        self.sum_up(rows, is_filtered=bool(self._filter.value.strip()))

    def on_items_moved(self) -> None:
        self._detail.show(((self._complaint, "error"),) if self._complaint else self.detail_of(self.items.current))

    # Sorting

    def action_sort(self, direction: int) -> None:
        self._table.sort_by_next(direction)
        self._arrange()

    def action_reverse(self) -> None:
        self._table.reverse()
        self._arrange()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._column_names and (column := self._table.column_at(event.screen_x - 1)):
            self._table.sort_by(column)
            self._arrange()

    # Filtering

    def action_filter(self) -> None:
        if not self._filter.display:
            self._filter.value = lines_left(self.app).get(self._filter.placeholder, "")
        self._filter.display = True
        self._filter.focus()

    def on_input_changed(self) -> None:
        self._is_up_to_date.clear()
        self.run_worker(self._apply_filter, group="filter", exclusive=True)  # type: ignore[arg-type]

    async def _apply_filter(self) -> None:
        """Filters a few rows at a time, so that a long table never holds up typing."""
        typed = self._filter.value.strip()
        rows = self._rows or ()
        matching: list[Row] = []
        self._complaint = ""
        try:
            for start in range(0, len(rows), _FILTERED_AT_ONCE):
                some = rows[start : start + _FILTERED_AT_ONCE]
                matching += self.matching(some, typed) if typed else some
                await asyncio.sleep(0)
        except InputError as error:
            self._complaint = str(error)
        self._matching = matching
        self._arrange()
        self._is_up_to_date.set()

    def on_input_submitted(self) -> None:
        self.items.focus()

    def on_key(self, event: events.Key) -> None:
        if self._filter.has_focus and event.key in ("down", "up"):
            self.items.focus()

    # Leaving

    async def on_items_chosen(self) -> None:
        await self._is_up_to_date.wait()
        if self.items.current is not None:
            self._keep_filter()
            leave(self, self.answer_for(self.items.current))

    def action_back(self) -> None:
        """Leaves the filter if it is open, and otherwise the table."""
        if not self._filter.display:
            leave(self, None)
            return
        self._keep_filter()
        self._filter.display = False
        self._filter.value = ""
        self.items.focus()

    def _keep_filter(self) -> None:
        """Keeps the filter's text for the next `/` in a table of this kind."""
        if self._filter.value or self._filter.has_focus:
            lines_left(self.app)[self._filter.placeholder] = self._filter.value
