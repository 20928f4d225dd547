"""Figures in a tree with bars, laid out the same for the app and for the commands.

The name comes last in a line, so that it may be of any length and in any script.
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from inspector.api.path import Path
from inspector.present.spans import Spans

_SHORT_BAR = 10  # cells
_LONG_BAR = 24
_WIDE = 120  # columns, from which a long bar still leaves room for names
_EIGHTHS = " ▏▎▍▌▋▊▉"


class LogPlace(Struct, frozen=True):
    """A place in a log."""

    number: int | None  # of the request; None for the one in view
    path: Path = ()


class Branch(Struct, frozen=True, eq=False):
    name: str
    figures: tuple[str, ...] = ()  # one for each column; a heading has none
    share: float | None = None  # of the whole
    shows_percent: bool = True
    role: str = ""  # of the bar
    note: str = ""  # follows the name
    detail: str = ""  # a sentence about it
    place: LogPlace | None = None
    children: Sequence["Branch"] = ()
    is_open: bool = False  # at first


class FigureTree(Struct, frozen=True, eq=False):
    title: str
    columns: tuple[str, ...]
    branches: Sequence[Branch]
    remark: str = ""  # stands in for the branches if there are none
    notes: Sequence[str] = ()  # follow the title


def _bar(share: float, cells: int) -> str:
    eighths = round(min(1, max(0, share)) * cells * 8)
    if share > 0:
        eighths = max(1, eighths)
    full, rest = divmod(eighths, 8)
    return ("█" * full + _EIGHTHS[rest].strip()).ljust(cells)


def _percent(share: float) -> str:
    if 0 < share < 0.005:
        return "<1%"
    return f"{share:.0%}"


def heading(name: str, children: Sequence[Branch]) -> Branch:
    return Branch(name=name, children=children, is_open=True)


class TreeLayout:
    """The widths of a tree's columns, and the scale of its bars."""

    def __init__(self, tree: FigureTree) -> None:
        self._columns = tree.columns
        self._widths = [len(column) for column in tree.columns]
        self._largest_share = 0.0  # its bar is the full one, so that small shares can be told apart
        self._measure(tree.branches)

    def _measure(self, branches: Sequence[Branch]) -> None:
        for branch in branches:
            for column, figure in enumerate(branch.figures):
                self._widths[column] = max(self._widths[column], len(figure))
            self._largest_share = max(self._largest_share, branch.share or 0)
            self._measure(branch.children)

    def column_names(self) -> Spans:
        return ((self._cells(self._columns), "dim"),)

    def line(self, branch: Branch, depth: int, mark: str = "", width: int = 0) -> Spans:
        """One branch's line. `depth` counts the branches with figures above it, and `mark` shows if it is folded."""
        note = (f" · {branch.note}" if branch.note else "", "dim")
        if not branch.figures:
            return (mark, "dim"), (branch.name, "bold")
        share = _percent(branch.share) if branch.share is not None and branch.shows_percent else ""
        filled = branch.share / self._largest_share if branch.share else 0
        return (
            (self._cells(branch.figures), ""),
            (f" {share:>4} ", "dim"),
            (_bar(filled, _LONG_BAR if width >= _WIDE else _SHORT_BAR), branch.role),
            (" " + "  " * depth + mark, "dim"),
            (branch.name, ""),
            note,
        )

    def _cells(self, texts: Sequence[str]) -> str:
        return "  ".join(text.rjust(width) for text, width in zip(texts, self._widths, strict=True))


def depth_below(branch: Branch, depth: int) -> int:
    """The depth of a branch's children. A heading does not indent them."""
    if branch.figures:
        return depth + 1
    return depth


def printed(tree: FigureTree, most: int | None, most_beneath: int | None = 0) -> Iterator[Spans]:
    """A tree's lines, with at most so many branches in a list, and so many beneath a folded one. None is no limit."""

    def lines(branches: Sequence[Branch], depth: int, limit: int | None) -> Iterator[Spans]:
        shown = branches
        if limit is not None and len(branches) > limit + 1:  # the line that says "1 more" could as well show it
            shown = branches[:limit]
        for branch in shown:
            yield layout.line(branch, depth)
            if branch.is_open:
                yield from lines(branch.children, depth_below(branch, depth), most)
            elif most_beneath != 0:
                yield from lines(branch.children, depth_below(branch, depth), most_beneath)
        if len(shown) < len(branches):
            blanks = ("",) * len(branches[-1].figures)
            yield layout.line(Branch(name=f"… and {len(branches) - len(shown):,} more", figures=blanks), depth)

    layout = TreeLayout(tree)
    yield ((tree.title, "bold"),)
    yield layout.column_names()
    yield from lines(tree.branches, 0, most)


class CostPage(StrEnum):
    """The trees that are made of a log."""

    CONTEXT = "context"
    BILL = "bill"
    SOURCES = "sources"
    PROMPTS = "prompts"
    RESULTS = "results"
    UNUSED = "unused"
    COMPACTIONS = "compactions"
    TIME = "time"
