"""The keys that change how the request is shown, compare it with another, or open a page about it."""

import asyncio

from inspector.api.path import spell
from inspector.editing.comparing import ComparisonChoice
from inspector.session.report import Report
from inspector.tui.controller import Controller, flow
from inspector.tui.keys import Mode
from inspector.tui.screens.dialogs import palette, row_menu
from inspector.tui.screens.help import Help
from inspector.tui.theme import DARK, LIGHT


class ViewController(Controller):
    NAME = "view"

    _comparison_ended: asyncio.Event

    # The look, which is remembered

    def action_cycle(self) -> None:
        rows = self.rows
        self.say(rows.next_view(), "dim")
        self.host.remember(zoomed=rows.zoomed, as_json=rows.as_json, plain=rows.plain)

    def action_json(self) -> None:
        rows = self.rows
        rows.as_json = not rows.as_json
        self.host.remember(as_json=rows.as_json)

    def action_plain(self) -> None:
        rows = self.rows
        rows.plain = not rows.plain
        self.host.remember(plain=rows.plain)

    def action_theme(self) -> None:
        theme = LIGHT if self.app.current_theme.dark else DARK
        self.app.theme = theme.name
        self.host.remember(dark=theme.dark)

    # Pages. The larger ones are imported when they are asked for, which keeps the start quick.

    def action_help(self) -> None:
        self.app.push_screen(Help(self.host.situation().facts))

    def action_palette(self) -> None:
        self.app.push_screen(palette(self.host.situation()), self.host.press)

    def action_menu(self) -> None:
        self.app.push_screen(row_menu(spell(self.cursor) or "The settings", self.host.situation()), self.host.press)

    # Comparison

    @flow
    async def action_compare(self) -> None:
        view = self.view
        if len(self.workspace.reports) == 1 and not view.effect:
            self.say("There is nothing to compare with: this is the only request, and it is not edited.")
            return
        choice = ComparisonChoice(self.workspace, view)
        if other := await self._choose_other(choice):
            pair = await asyncio.to_thread(choice.pair_with, other)
            self._comparison_ended = asyncio.Event()
            with self.rows.comparing(pair), self.host.in_mode(Mode.COMPARING):
                await self._comparison_ended.wait()

    async def _choose_other(self, choice: ComparisonChoice) -> Report | None:
        from inspector.tui.screens.request_table import RequestTable

        workspace = self.workspace
        if len(workspace.reports) == 1:
            return workspace.report
        title = f"Choose what to compare {choice.subject} with"
        table = await RequestTable.of(title, workspace.session, workspace.reports, choice.usual, choice.notes)
        return await self.ask(table)

    def action_end_comparison(self) -> None:
        self._comparison_ended.set()
