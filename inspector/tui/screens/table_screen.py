"""A table that fills the screen, to sort, filter and choose from."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen

from inspector.present.spans import Spans
from inspector.present.table import Row, Table
from inspector.tui.screens.dialogs import LineInput
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import ITEM_MARGINS, Items, Prose

Answer = TypeVar("Answer")

_DETAIL_LINES = 2
_KEYS = (KeyHint("s", "sort"), KeyHint("r", "reverse"), KeyHint("/", "filter"), KeyHint("escape", "back"))


class TableScreen(ModalScreen[Answer | None], Generic[Row, Answer]):
    """A summary, the rows, and more about the cursor's row. A subclass says what its rows are and what they mean."""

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
        self.items = Items(self._line_of, id="table-rows", ground="background")
        self.items.styles.height = "1fr"  # the app's style sheet, which outranks ours, fits a list to its items
        self.items.steered = True
        self._table = table
        self._rows: Sequence[Row] | None = None  # until they have been read
        self._lines: dict[int, Spans] = {}  # by the identity of the row
        self._column_names = Prose(id="table-columns", ground="background", most=1)
        self._detail = Prose(id="table-detail", most=_DETAIL_LINES)
        self._detail.styles.min_height = _DETAIL_LINES  # so that the table does not shift as the cursor moves
        self._filter = LineInput(placeholder=filter_hint, compact=True)
        self._filter.display = False
        self._hints = KeyHints((KeyHint("enter", verb), *_KEYS), id="footer")

    def compose(self) -> ComposeResult:
        yield self.summary
        yield self._column_names
        yield self.items
        yield self._detail
        yield self._filter
        yield self._hints

    # What a subclass says

    def matching(self, rows: Sequence[Row], typed: str) -> Sequence[Row]:
        """The rows that pass what was typed into the filter."""
        raise NotImplementedError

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
        self._rows = rows
        self._fit()
        self._arrange()

    def on_resize(self) -> None:
        self._fit()
        self._show_column_names()

    def _fit(self) -> None:
        self._table.fit(self.app.size.width - ITEM_MARGINS)
        self._lines = {}

    def _line_of(self, row: Row) -> Spans:
        if id(row) not in self._lines:
            self._lines[id(row)] = self._table.line(row)
        return self._lines[id(row)]

    def _show_column_names(self) -> None:
        if self._rows is not None:
            self._column_names.show(self._table.heading(with_arrow=True))

    def _arrange(self) -> None:
        if self._rows is None:
            return
        typed = self._filter.value.strip()
        rows = self._table.in_order(self.matching(self._rows, typed) if typed else self._rows)
        self.items.show(rows, 0)
        self._show_column_names()
        self.sum_up(rows, is_filtered=bool(typed))

    def on_items_moved(self) -> None:
        self._detail.show(self.detail_of(self.items.current))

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
        self._filter.display = True
        self._filter.focus()

    def on_input_changed(self) -> None:
        self._arrange()

    def on_input_submitted(self) -> None:
        self.items.focus()

    def on_key(self, event: events.Key) -> None:
        if self._filter.has_focus and event.key in ("down", "up"):
            self.items.focus()

    # Leaving

    def on_items_chosen(self) -> None:
        if self.items.current is not None:
            self._leave(self.answer_for(self.items.current))

    def action_back(self) -> None:
        """Leaves the filter if it is open, and otherwise the table."""
        if not self._filter.display:
            self._leave(None)
            return
        self._filter.display = False
        self._filter.value = ""
        self.items.focus()

    def _leave(self, answer: Answer | None) -> None:
        if self.is_active:  # keys can arrive after the one that closed it
            self.dismiss(answer)
