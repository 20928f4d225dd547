"""A tree of figures with bars, whose branches fold."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.binding import Binding

from inspector.present.cost.trees import Branch, FigureTree, TreeLayout, depth_below
from inspector.present.spans import Spans
from inspector.tui.widgets.plain import Items


class BranchRow(NamedTuple):
    branch: Branch
    depth: int
    parent: int | None  # the index of its row


class FigureTreeView(Items[BranchRow]):
    """Enter on a branch that has others beneath it folds it. On any other it posts `Chosen`."""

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
        """A tree that was shown before keeps its folds and its cursor."""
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
        """Or, where there is nothing to fold, go to the branch above."""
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
