"""Shows where the context and the money went, and lists sessions."""

from pathlib import Path
from typing import TYPE_CHECKING

from inspector.editing.workspace import Workspace
from inspector.logs.claude_code.locations import claude_projects
from inspector.tui.controller import Controller, flow

if TYPE_CHECKING:
    from inspector.present.cost.cost_pages import CostPages


class Accounting(Controller):
    """Its screens are imported when they are asked for, which keeps them out of the time to first paint."""

    NAME = "accounting"

    _pages: "CostPages | None" = None  # kept, since a long log takes a while to add up
    _folder: Path | None = None  # of the sessions, if it is not Claude Code's

    def workspace_changed(self, workspace: Workspace) -> None:
        self._pages = None

    @flow
    async def action_context(self) -> None:
        await self._show_costs(bill_first=False)

    @flow
    async def action_bill(self) -> None:
        await self._show_costs(bill_first=True)

    async def _show_costs(self, bill_first: bool) -> None:
        from inspector.present.cost.cost_pages import CostPage, CostPages
        from inspector.tui.screens.cost_screen import CostScreen

        workspace = self.workspace
        if self._pages is None or self._pages.reports != workspace.reports:
            labels = workspace.session.labels
            self._pages = CostPages(workspace.log, workspace.reports, labels, is_loading=workspace.is_loading)
        self._pages.look_at(self.view.report, self.view.prompt)
        first = CostPage.BILL if bill_first else CostPage.CONTEXT
        place = await self.ask(CostScreen(self._pages, first))
        if place is None or self.workspace is not workspace:
            return
        if place.number is not None:
            workspace.conversation = None  # a filter might hide it
            self.main.go_to_request(min(place.number, len(workspace.reports)))
        if place.path:
            self.main.go_to(place.path, opened=True)

    @flow
    async def begin(self, folder: Path) -> None:
        """With the folder that the command line named."""
        from inspector.tui.controllers.opening import Opening

        self._folder = folder
        if not await self.choose_session():
            await self.main.controller(Opening).welcome()

    @flow
    async def action_sessions(self) -> None:
        await self.choose_session()

    async def choose_session(self) -> bool:
        """False if the user backed out."""
        from inspector.tui.controllers.opening import Opening  # which imports this module
        from inspector.tui.screens.sessions_screen import SessionsScreen

        file = await self.ask(SessionsScreen(self._folder or claude_projects()))
        return file is not None and await self.main.controller(Opening).open_file(file)
