"""The screen that shows where the context and the money went."""

import asyncio

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from inspector.present.cost.cost_pages import CostPage, CostPages
from inspector.present.cost.trees import FigureTree, LogPlace
from inspector.present.spans import Spans, stacked
from inspector.tui.widgets.figure_tree import FigureTreeView
from inspector.tui.widgets.hints import KeyHint, KeyHints
from inspector.tui.widgets.plain import Prose

_PAGES = list(CostPage)
_WORKING = FigureTree(title="Adding it up…", columns=(), branches=())
_HINTS = (KeyHint("tab", "next page"), KeyHint("left right", "fold"), KeyHint("enter", "go there"))


class PageTabs(Prose):
    """The names of the pages, each after its number. A click on one presses that number."""

    def mark(self, current: CostPage) -> None:
        spans = []
        for number, page in enumerate(_PAGES, start=1):
            if page is current:
                spans.append((f" {number} {page} ", "current"))
            else:
                spans += [(f" {number}", "key"), (f" {page} ", "dim")]
        self.show(tuple(spans))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        numbers = [character for character in self.text[: offset.x + 2] if character.isdigit()] if offset else []
        if numbers:
            self.app.simulate_key(numbers[-1])


class CostScreen(Screen[LogPlace | None]):
    """The answer is the place that the user chose to go to."""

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
