"""The keys that change how the request is shown, compare it with another, or open a page about it."""

import asyncio

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.path import spell
from inspector.editing.turns import sendable
from inspector.session.effect import effect_between, effect_between_reports
from inspector.session.report import Report
from inspector.tui.controller import Controller, flow
from inspector.tui.screens.dialogs import palette, row_menu
from inspector.tui.screens.help import Help
from inspector.tui.theme import DARK, LIGHT


class ViewController(Controller):
    NAME = "view"

    _comparison_ended: asyncio.Event

    # The look, which is remembered

    def action_cycle(self) -> None:
        rows = self.host.rows
        self.say(rows.next_view(), "dim")
        self.host.remember(zoomed=rows.zoomed, as_json=rows.as_json, plain=rows.plain)

    def action_json(self) -> None:
        rows = self.host.rows
        rows.as_json = not rows.as_json
        self.host.remember(as_json=rows.as_json)

    def action_plain(self) -> None:
        rows = self.host.rows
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
        new = view.report.whole_exchange
        new_name = f"request {view.report.number}"
        if view.effect:
            new = Exchange(view.request)
            new_name = "the draft"
        earlier = None if view.effect else self.workspace.earlier_replies.get(view.report.number)
        report = await self._choose_other(new_name, earlier.number if earlier else None)
        if report is None:
            return
        old = report.whole_exchange
        if view.effect and report is view.report:  # a draft has no reply to compare with
            old = Exchange(report.request.with_messages(self.workspace.draft.base.messages))
        elif earlier and earlier.number == report.number:
            old = earlier.exchange
            new = replace(new, request=sendable(self.workspace.draft))
        old_name = f"request {report.number}" if self.workspace.is_traffic else "as opened"
        origins = self.workspace.session.origins
        if view.effect or (earlier and old is earlier.exchange):
            effect = await asyncio.to_thread(effect_between, old.request, new.request, origins)
        else:
            effect = await asyncio.to_thread(effect_between_reports, report, view.report, origins)
        self._comparison_ended = asyncio.Event()
        with self.host.comparing(old, new, old_name, new_name, effect):
            await self._comparison_ended.wait()

    async def _choose_other(self, subject: str, suggested: int | None) -> Report | None:
        from inspector.tui.screens.request_table import RequestTable

        workspace = self.workspace
        report = self.view.report
        if len(workspace.reports) == 1:
            return report
        usual = report.number
        if not self.view.effect:
            usual = suggested or report.against or max(1, report.number - 1)
        table = await RequestTable.of(f"Compare {subject} with", workspace.session, workspace.reports, usual)
        return await self.ask(table)

    def action_end_comparison(self) -> None:
        self._comparison_ended.set()
