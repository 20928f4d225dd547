"""A table of any rows: which of its columns fit, how wide they are, and which one it is sorted by."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from math import inf
from typing import Generic, TypeAlias, TypeVar

from msgspec import Struct

from inspector.present.lines import one_line, padded, spread
from inspector.present.spans import Span, Spans

Row = TypeVar("Row")
SortKey: TypeAlias = float | str | tuple[float, ...]


class Column(Struct, Generic[Row], frozen=True, eq=False, kw_only=True):
    title: str
    width: int | None  # None for a last column, which takes what its text needs
    cell: Callable[[Row], Spans]
    sort_key: Callable[[Row], SortKey] | None = None
    descends: bool = False  # it is sorted from the largest, unless the user reverses that
    is_figure: bool = False  # it is aligned to the right, and never cut
    gap: int = 1  # spaces before it
    stretch: int = 0  # its share of the room that is left over
    needs: int = 0  # the room below which it is left out
    gives_way_at: float = inf  # the room from which it is left out, for others that say the same


class Table(Generic[Row]):
    """Lays out and sorts rows that its owner holds."""

    def __init__(self, columns: Sequence[Column[Row]], sorted_by: Column[Row], room: int | None = None) -> None:
        """`room` is the width of a line, or None where lines may be of any length."""
        self._columns = columns
        self._sorted_by = sorted_by
        self._is_reversed = False
        self._widths: dict[Column[Row], int | None] = {}
        self.fit(room)

    # Layout

    def fit(self, room: int | None) -> None:
        """Chooses the columns for lines of that width, and shares out what they leave."""
        if room is None:
            self._widths = {column: column.width for column in self._columns if column.gives_way_at == inf}
            return
        shown = [column for column in self._columns if column.needs <= room < column.gives_way_at]
        self._widths = {column: column.width for column in shown}
        spare = max(0, room - sum(column.gap + (column.width or 0) for column in shown))
        shares = sum(column.stretch for column in shown)
        for column in shown:
            if column.width and column.stretch:
                extra = spare * column.stretch // shares
                self._widths[column] = column.width + extra
                spare -= extra
                shares -= column.stretch

    @property
    def width(self) -> int:
        return sum(column.gap + (width or 0) for column, width in self._widths.items())

    def extent_of(self, wanted: Column[Row]) -> tuple[int, int]:
        """Where the text of a column that is shown starts, and how wide it is."""
        before = takewhile(lambda column: column is not wanted, self._widths)
        start = sum(column.gap + (self._widths[column] or 0) for column in before)
        return start + wanted.gap, self._widths[wanted] or 0

    def line(self, row: Row, given: Mapping[Column[Row], Spans] | None = None) -> Spans:
        """A row's line, with the `given` cells in place of their columns' own."""
        given = given or {}
        return self._laid_out(given.get(column) or column.cell(row) for column in self._widths)

    def heading(self, *, with_arrow: bool = False) -> Spans:
        """The names of the columns, with the one that is sorted by standing out."""
        return self._laid_out((self._name_of(column, with_arrow),) for column in self._widths)

    def column_at(self, position: int) -> Column[Row] | None:
        """The column that holds a position of a line, counted from 0."""
        end = 0
        for column, width in self._widths.items():
            end += column.gap + (width or len(column.title))
            if position <= end:
                return column
        return None

    def _name_of(self, column: Column[Row], with_arrow: bool) -> Span:
        if column is not self._sorted_by:
            return column.title, "dim"
        if not with_arrow:
            return column.title, "key"
        width = self._widths[column]
        title = column.title[: width - 1] if width else column.title
        return title + ("↓" if self._is_descending else "↑"), "key"

    def _laid_out(self, cells: Iterable[Spans]) -> Spans:
        line: list[Span] = []
        for cell, (column, width) in zip(cells, self._widths.items(), strict=True):
            line.append((" " * column.gap, ""))
            if width is None:
                line += cell
            elif column.is_figure:
                line += spread((), cell, width)
            else:
                line += padded(one_line(cell, width), width)
        return tuple(line)

    # Order

    def in_order(self, rows: Iterable[Row]) -> list[Row]:
        if self._sorted_by.sort_key is None:
            return list(rows)
        return sorted(rows, key=self._sorted_by.sort_key, reverse=self._is_descending)

    def sort_by(self, column: Column[Row]) -> None:
        """Sorts by a column that can be sorted by. Asking again for the same one reverses the order."""
        if column.sort_key:
            self._is_reversed = column is self._sorted_by and not self._is_reversed
            self._sorted_by = column

    def sort_by_next(self, direction: int) -> None:
        """Sorts by the column to the right, or with -1 to the left."""
        sortable = [column for column in self._widths if column.sort_key]
        position = sortable.index(self._sorted_by) if self._sorted_by in sortable else 0
        self.sort_by(sortable[(position + direction) % len(sortable)])

    def reverse(self) -> None:
        self._is_reversed = not self._is_reversed

    @property
    def _is_descending(self) -> bool:
        return self._sorted_by.descends != self._is_reversed
