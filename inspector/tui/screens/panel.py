"""The panel: what is in force, what the cache did, where tokens, money and time went, and the remedies."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widget import Widget

from inspector.advice.adviser import Advice, Adviser
from inspector.present.cost.cost_pages import CostPages
from inspector.present.cost.trees import Branch, CostPage, FigureTree, LogPlace, TreeLayout, depth_below
from inspector.present.remedies.advice_page import advice_entry, advice_page, misses_left_lines
from inspector.present.report.explanations import caching_explained, edit_explained
from inspector.present.spans import Spans, stacked
from inspector.tui.host import Host
from inspector.tui.keys import key_for
from inspector.tui.screens.dialogs import leave
from inspector.tui.screens.replay_screen import ReplayScreen
from inspector.tui.tabs import PANEL_KEY, Tab
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import Items, Prose


class PanelPage(NamedTuple):
    tab: Tab
    figures: CostPage | None = None


class RemedySearch(NamedTuple):
    adviser: Adviser
    found: asyncio.Task[list[Advice]]


class PanelChoice(NamedTuple):
    place: LogPlace
    advice: Advice | None = None  # the place is in the log as this would have made it


_COST_PAGES = (CostPage.BILL, CostPage.SOURCES, CostPage.PROMPTS, CostPage.RESULTS, CostPage.UNUSED)
_PAGES = (
    PanelPage(Tab.IN_FORCE),
    PanelPage(Tab.CACHE),
    PanelPage(Tab.TOKENS, CostPage.CONTEXT),
    *(PanelPage(Tab.COST, figures) for figures in _COST_PAGES),
    PanelPage(Tab.TIME, CostPage.TIME),
    PanelPage(Tab.REMEDIES),
    PanelPage(Tab.COMPACTIONS, CostPage.COMPACTIONS),
)
_WORKING = FigureTree(title="Adding it up…", columns=(), branches=())
_REMEDY_LINES = 12  # enough for a combination, whose last words say what changes for the model
_MISSES_LEFT_LINES = 8
_PROGRESS_INTERVAL = 0.1  # seconds


def first_page(tab: Tab) -> PanelPage:
    return next(page for page in _PAGES if page.tab is tab)


# A tree of figures with bars, whose branches fold.


class BranchRow(NamedTuple):
    branch: Branch
    depth: int
    parent: int | None  # the index of its row


class FigureTreeView(Items[BranchRow]):
    """A tree of figures with bars.

    Enter on a branch that has others beneath it folds it. On any other it posts `Chosen`.
    """

    BINDINGS = [Binding("l", "unfold"), Binding("h", "fold")]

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


class PageNames(Prose):
    """A line of names, of which the current one is marked. A click on a name turns to its page."""

    def __init__(self, turn_to: Callable[[PanelPage], None], *, id: str) -> None:
        super().__init__(id=id, most=1)
        self._turn_to = turn_to
        self._by_column: list[PanelPage] = []

    def mark(self, names: Iterable[tuple[PanelPage, str, str]], current: PanelPage) -> None:
        """Shows the names. Each comes with its page, and with its key or an empty string."""
        spans = []
        self._by_column = []
        for page, key, name in names:
            before = f" {key}" if key else ""
            after = f" {name} "
            spans += [(before + after, "current")] if page == current else [(before, "key"), (after, "dim")]
            self._by_column += [page] * len(before + after)
        self.show(tuple(spans))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.x < len(self._by_column):
            self._turn_to(self._by_column[offset.x])


class Panel(Screen[PanelChoice | None]):
    """Tabs about the request in view and its log. It answers with the place that the user chose to go to."""

    AUTO_FOCUS = ""
    CSS = """
    #heading, #detail, #misses-left { padding: 0 1; }
    #detail { height: 3; border-top: solid $line; }
    #figures, #remedies, #reading { height: 1fr; }
    #heading, #remedies, #reading { margin-top: 1; }
    #reading { padding: 0 1; scrollbar-size-vertical: 1; }
    #reading Prose { max-width: 110; }
    #misses-left { border-top: solid $line; }
    """
    BINDINGS = [
        Binding(f"escape,q,{PANEL_KEY}", "close"),
        Binding("tab", "next_tab(1)", priority=True),
        Binding("shift+tab", "next_tab(-1)", priority=True),
        Binding("right", "next_page(1)", priority=True),
        Binding("left", "next_page(-1)", priority=True),
        *(Binding(str(tab.value), f"tab({tab.value})") for tab in Tab),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
        Binding("enter", "pin"),
        Binding("left_square_bracket", "step('navigation.turn(-1)')"),
        Binding("right_square_bracket", "step('navigation.turn(1)')"),
        Binding("comma", "step('navigation.request(-1)')"),
        Binding("full_stop", "step('navigation.request(1)')"),
    ]

    def __init__(
        self, host: Host, page: PanelPage, costs: Callable[[], CostPages], search: Callable[[], RemedySearch]
    ) -> None:
        """`costs` and `search` are called only for the tabs that need them."""
        super().__init__()
        self.page = page
        self._host = host
        self._costs = costs
        self._search = search
        self._tabs = PageNames(self._turn_to, id="tabs")
        self._cost_pages = PageNames(self._turn_to, id="cost-pages")
        self._text = Prose(ground="background")
        self._reading = VerticalScroll(self._text, id="reading")
        self._heading = Prose(id="heading", ground="background")
        self._figures = FigureTreeView(id="figures")
        self._detail = Prose(id="detail", ground="background", most=2)
        self._remedies = Items(advice_entry, id="remedies", ground="background", lines=_REMEDY_LINES)
        self._misses_left = Prose(id="misses-left", ground="background", most=_MISSES_LEFT_LINES)
        self._hints = KeyHints(id="footer")

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self._cost_pages, self._reading)
        yield from (self._heading, self._figures, self._detail)
        yield from (self._remedies, self._misses_left, self._hints)

    def on_mount(self) -> None:
        self._turn_to(self.page)

    # From page to page

    def action_tab(self, number: int) -> None:
        self._turn_to(first_page(Tab(number)))

    def action_next_tab(self, direction: int) -> None:
        self.action_tab((self.page.tab - 1 + direction) % len(Tab) + 1)

    def action_next_page(self, direction: int) -> None:
        self._turn_to(_PAGES[(_PAGES.index(self.page) + direction) % len(_PAGES)])

    async def action_step(self, action: str) -> None:
        """Goes to another turn or request behind the panel, and shows the same page for that."""
        await self._host.press(key_for(action))
        self._turn_to(self.page)

    def _turn_to(self, page: PanelPage) -> None:
        self.page = page
        self.workers.cancel_node(self)
        self._tabs.mark(((first_page(tab), str(tab.value), tab.title) for tab in Tab), first_page(page.tab))
        siblings = _COST_PAGES if page.tab is Tab.COST else ()
        self._cost_pages.mark(((PanelPage(Tab.COST, figures), "", figures) for figures in siblings), page)
        if page.figures:
            self._show_tree(_WORKING)
            self._add_up(page.figures)
        elif page.tab is Tab.IN_FORCE:
            self._show_in_force()
        elif page.tab is Tab.CACHE:
            self._show_cache()
        elif len(self._host.workspace.reports) > 1 or self._host.workspace.is_loading:
            self._show_text((("Reading the log…", "dim"),))
            self._find_remedies()
        else:
            self._show_text((("Remedies save money over a log, and this is a single request.", "dim"),))

    def _bring_forward(self, body: Widget, *hints: KeyHint) -> None:
        """Shows one of the three bodies, with its keys. The lines around the others are emptied."""
        for other in (self._reading, self._figures, self._remedies):
            other.display = other is body
        for line in (self._heading, self._detail, self._misses_left):
            line.show(())
        self.set_focus(body)
        pages = [KeyHint("left right", "page")] if self.page.tab is Tab.COST else []
        self._hints.show([KeyHint("tab", "next tab"), *pages, *hints], kept=[KeyHint("escape", "back")])

    def _request_keys(self) -> list[KeyHint]:
        return [KeyHint(", .", "request")] if len(self._host.workspace.reports) > 1 else []

    # The tabs that are text

    def _show_text(self, text: Spans, *hints: KeyHint) -> None:
        self._bring_forward(self._reading, *hints)
        self._text.show(text)
        self._reading.scroll_home(animate=False)

    def _show_in_force(self) -> None:
        rows = self._host.rows
        pin = KeyHint("enter", "unpin" if rows.in_force else "pin beside the request")
        self._show_text(rows.in_force_at_cursor(), pin, KeyHint("[ ]", "turn"), *self._request_keys())

    def _show_cache(self) -> None:
        view = self._host.view
        if view.effect:
            self._show_text(edit_explained(view.effect, view.request))
        else:
            self._show_text(caching_explained(view.report), *self._request_keys())

    def action_scroll(self, lines: int) -> None:
        self._reading.scroll_relative(y=lines, animate=False)

    def action_pin(self) -> None:
        """Keeps what is in force beside the request, or takes it away from there."""
        if self.page.tab is Tab.IN_FORCE and self.is_active:
            rows = self._host.rows
            rows.in_force = not rows.in_force
            self._host.remember(in_force=rows.in_force)
            leave(self, None)

    # The tabs that are figures

    @work
    async def _add_up(self, page: CostPage) -> None:
        self._show_tree(await asyncio.to_thread(self._costs().tree, page))

    def _show_tree(self, tree: FigureTree) -> None:
        steps = self._request_keys() if self.page.tab is Tab.TOKENS else []
        self._bring_forward(self._figures, KeyHint("enter", "unfold, or go there"), *steps)
        self._figures.show_tree(tree)
        lines: list[Spans] = [((tree.title, "bold"),), *(((note, "dim"),) for note in tree.notes)]
        lines.append(self._figures.column_names if tree.branches else ((tree.remark, "dim"),))
        self._heading.show(stacked(lines))

    def on_items_moved(self) -> None:
        if self._figures.display:
            row = self._figures.current
            self._detail.show(((row.branch.detail if row else "", ""),))

    # The remedies

    @work
    async def _find_remedies(self) -> None:
        await self._host.files.loaded(self._host.workspace)
        adviser, search = self._search()
        while not search.done():
            self._show_text(((f"Replaying the log with each remedy… {adviser.progress:.0%}", "dim"),))
            await asyncio.wait([search], timeout=_PROGRESS_INTERVAL)
        if search.cancelled():
            return
        if found := search.result():
            self._bring_forward(self._remedies, KeyHint("up down", "move"), KeyHint("enter", "replay"))
            self._remedies.show(found)
            self._misses_left.show(stacked(misses_left_lines(adviser, found)))
        else:
            self._show_text(stacked(advice_page(adviser, found)))

    @work
    async def _replay(self, advice: Advice) -> None:
        if number := await self.app.push_screen_wait(ReplayScreen(advice)):
            leave(self, PanelChoice(LogPlace(number=number), advice))

    # Leaving

    def on_items_chosen(self) -> None:
        row = self._figures.current
        if self._remedies.display and self._remedies.current:
            self._replay(self._remedies.current)
        elif self._figures.display and row and row.branch.place:
            leave(self, PanelChoice(row.branch.place))

    def action_close(self) -> None:
        leave(self, None)
