"""Opens the panel on the tab that suits the moment, and goes where it leads."""

import asyncio
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from inspector.advice.adviser import Advice, Adviser
from inspector.editing.workspace import Workspace
from inspector.session.session import Session
from inspector.tui.controller import Controller
from inspector.tui.keys import Fact
from inspector.tui.tabs import Tab

if TYPE_CHECKING:
    from inspector.present.cost.cost_pages import CostPages
    from inspector.tui.screens.panel import Panel, PanelChoice, RemedySearch


class PanelController(Controller):
    """It keeps the figures and the remedies between openings, since a long log takes a while to go through."""

    NAME = "panel"

    _costs: "CostPages | None" = None
    _search: "RemedySearch | None" = None
    _last: "Panel | None" = None
    _left_at = 0  # the number of the request that was in view when it closed

    def workspace_changed(self, workspace: Workspace) -> None:
        self._costs = self._search = self._last = None
        self._left_at = 0

    def on_unmount(self) -> None:
        self._stop_searching()

    def action_open(self) -> None:
        """Opens on the cache at a new miss, and otherwise where the panel was left."""
        facts = self.host.situation().facts
        if Fact.MISSED in facts and self.view.report.number != self._left_at:
            self.action_tab(Tab.CACHE)
        elif self._last:
            self.action_tab(self._last.page.tab)
        elif Fact.EDITED in facts:
            self.action_tab(Tab.CACHE)
        elif Fact.RECORDED in facts and Fact.TRAVELLING not in facts:
            self.action_tab(Tab.COST)
        else:
            self.action_tab(Tab.IN_FORCE)

    def action_tab(self, number: int) -> None:
        from inspector.tui.screens.panel import Panel, first_page  # imported late, which keeps the start quick

        tab = Tab(number)
        page = self._last.page if self._last and self._last.page.tab is tab else first_page(tab)
        self._last = Panel(self.host, page, self._current_costs, self._current_search)
        self.app.push_screen(self._last, partial(self._panel_left, self.workspace))

    # What the panel shows

    def _current_costs(self) -> "CostPages":
        from inspector.present.cost.cost_pages import CostPages

        workspace = self.workspace
        if self._costs is None or self._costs.reports != workspace.reports:
            labels = workspace.session.labels
            self._costs = CostPages(workspace.log, workspace.reports, labels, is_loading=workspace.is_loading)
        self._costs.look_at(self.view.report, self.view.prompt)
        return self._costs

    def _current_search(self) -> "RemedySearch":
        from inspector.tui.screens.panel import RemedySearch

        reports = self.workspace.reports
        if self._search is None or self._search.adviser.reports[-1] is not reports[-1]:
            self._stop_searching()
            adviser = Adviser(reports, self.host.options.ignore)
            self._search = RemedySearch(adviser, found=asyncio.create_task(asyncio.to_thread(adviser.advise)))
        return self._search

    def _stop_searching(self) -> None:
        """Gives up a search that is under way. Its thread then ends by itself."""
        if self._search and self._search.found.cancel():
            self._search.adviser.abandon()
            self._search = None

    # Where it leads

    def _panel_left(self, workspace: Workspace, choice: "PanelChoice | None") -> None:
        self._stop_searching()
        self._left_at = self.view.report.number
        if choice and self.workspace is workspace:
            self.host.start_flow(partial(self._go_to, choice))

    async def _go_to(self, choice: "PanelChoice") -> None:
        place, advice = choice
        if advice:
            name = f"rewritten {self.workspace.title}"
            self.host.files.open(await asyncio.to_thread(_rewritten, name, advice, self.host.options.ignore))
            self.say("This is the rewritten log. `o` lists the real one as open.", "dim")
        if place.number is not None:
            self.host.go_to_request(min(place.number, len(self.workspace.reports)))
        if place.path:
            self.rows.go_to(place.path, opened=True)


def _rewritten(name: str, advice: Advice, ignore: Collection[str]) -> Workspace:
    session = Session(ignore)
    for exchange in advice.priced_log():
        session.add(exchange)
    return Workspace.of_session(session, name)
