"""The screen that shows where the context and the money went."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from inspector.present.cost.cost_pages import CostPages
from inspector.present.cost.trees import Branch, CostPage, FigureTree, LogPlace, TreeLayout, depth_below
from inspector.present.spans import Spans, stacked
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import Items, Prose

_PAGES = list(CostPage)
_WORKING = FigureTree(title="Adding it up…", columns=(), branches=())
_HINTS = (KeyHint("tab", "next page"), KeyHint("left right", "fold"), KeyHint("enter", "go there"))


# A tree of figures with bars, whose branches fold.


class BranchRow(NamedTuple):
    branch: Branch
    depth: int
    parent: int | None  # the index of its row


class FigureTreeView(Items[BranchRow]):
    """A tree of figures with bars.

    Enter on a branch that has others beneath it folds it. On any other it posts `Chosen`.
    """

    BINDINGS = [Binding("right,l", "unfold"), Binding("left,h", "fold")]

    def __init__(self, id: str) -> None:
        super().__init__(self._line, id=id, ground="background")
        self._tree = FigureTree(title="", columns=(), branches=())
        self._tree_layout = TreeLayout(self._tree)
        self._toggled: set[Branch] = set()
        self._cursors: dict[FigureTree, int] = {}

    @property
    def column_names(self) -> Spans:
        return self._tree_layout.column_names()

    def show_tree(self, tree: FigureTree) -> None:
        """Shows a tree. A tree that was shown before keeps its folds and its cursor."""
        self._cursors[self._tree] = self.index
        self._tree = tree
        self._tree_layout = TreeLayout(tree)
        self._show_rows(self._cursors.get(tree, 0))

    def _is_open(self, branch: Branch) -> bool:
        return branch.is_open != (branch in self._toggled)

    def _show_rows(self, cursor: int) -> None:
        rows: list[BranchRow] = []
        self._add_rows(rows, self._tree.branches, depth=0, parent=None)
        self.show(rows, cursor)

    def _add_rows(self, rows: list[BranchRow], branches: Sequence[Branch], depth: int, parent: int | None) -> None:
        for branch in branches:
            rows.append(BranchRow(branch=branch, depth=depth, parent=parent))
            if self._is_open(branch):
                self._add_rows(rows, branch.children, depth_below(branch, depth), parent=len(rows) - 1)

    def _line(self, row: BranchRow) -> Spans:
        branch = row.branch
        mark = "  "
        if branch.children:
            mark = "▾ " if self._is_open(branch) else "▸ "
        return self._tree_layout.line(branch, row.depth, mark, self.size.width)

    def _toggle(self, branch: Branch) -> None:
        self._toggled ^= {branch}
        self._show_rows(self.index)

    def action_unfold(self) -> None:
        if self.current and self.current.branch.children and not self._is_open(self.current.branch):
            self._toggle(self.current.branch)

    def action_fold(self) -> None:
        """Folds the branch, or where there is nothing to fold goes to the branch above."""
        row = self.current
        if row and row.branch.children and self._is_open(row.branch):
            self._toggle(row.branch)
        elif row and row.parent is not None:
            self.action_move(row.parent - self.index)

    def action_choose(self) -> None:
        if self.current and self.current.branch.children:
            self._toggle(self.current.branch)
        else:
            super().action_choose()


# The screen


class PageTabs(Prose):
    """The names of the pages, each after its number. A click on one presses that number."""

    def mark(self, current: CostPage) -> None:
        spans = []
        for number, page in enumerate(_PAGES, start=1):
            if page is current:
                spans += [(" ", ""), (f"{number} {page}", "current")]
            else:
                spans += [(f" {number}", "key"), (f" {page}", "dim")]
        self.show(tuple(spans))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        numbers = [character for character in self.text[: offset.x + 1] if character.isdigit()] if offset else []
        if numbers:
            self.app.simulate_key(numbers[-1])


class CostScreen(Screen[LogPlace | None]):
    """The pages on cost. It answers with the place that the user chose to go to."""

    AUTO_FOCUS = "FigureTreeView"
    CSS = """
    #tabs { background: $surface; }
    #heading, #detail { padding: 0 1; }
    #detail { height: 3; border-top: solid $line; }
    #figures { height: 1fr; }
    """
    BINDINGS = [
        Binding("escape,q", "close"),
        Binding("tab", "turn(1)", priority=True),
        Binding("shift+tab", "turn(-1)", priority=True),
        Binding("T", "page(0)"),
        Binding("dollar_sign", "page(1)"),
        *(Binding(str(index + 1), f"page({index})") for index in range(len(_PAGES))),
    ]

    def __init__(self, pages: CostPages, first: CostPage) -> None:
        super().__init__()
        self.page = first
        self._pages = pages
        self._tabs = PageTabs(id="tabs", most=1)
        self._heading = Prose(id="heading", ground="background")
        self._view = FigureTreeView(id="figures")
        self._detail = Prose(id="detail", ground="background", most=2)

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield self._heading
        yield self._view
        yield self._detail
        yield KeyHints(_HINTS, kept=[KeyHint("escape", "back")], id="footer")

    def on_mount(self) -> None:
        self.action_page(_PAGES.index(self.page))

    def action_turn(self, direction: int) -> None:
        self.action_page((_PAGES.index(self.page) + direction) % len(_PAGES))

    def action_page(self, index: int) -> None:
        self.page = _PAGES[index]
        self._tabs.mark(self.page)
        self._show(_WORKING)
        self._load(self.page)

    @work(exclusive=True)
    async def _load(self, page: CostPage) -> None:
        self._show(await asyncio.to_thread(self._pages.tree, page))

    def _show(self, tree: FigureTree) -> None:
        self._view.show_tree(tree)
        lines: list[Spans] = [((tree.title, "bold"),), *(((note, "dim"),) for note in tree.notes)]
        lines.append(self._view.column_names if tree.branches else ((tree.remark, "dim"),))
        self._heading.show(stacked(lines))

    def on_items_moved(self) -> None:
        row = self._view.current
        self._detail.show(((row.branch.detail if row else "", ""),))

    def on_items_chosen(self) -> None:
        row = self._view.current
        if row and row.branch.place and self.is_active:
            self.dismiss(row.branch.place)

    def action_close(self) -> None:
        if self.is_active:  # keys can arrive after the one that closed it
            self.dismiss(None)
