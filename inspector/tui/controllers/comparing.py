"""The key that shows two requests side by side, in place of the two sides of one."""

import asyncio
from functools import partial

from inspector.api.exchange import Exchange
from inspector.session.effect import effect_between, effect_between_reports
from inspector.session.report import Report
from inspector.tui.controller import Controller, flow
from inspector.tui.modes import Mode


class Comparing(Controller):
    NAME = "comparing"

    _ended: asyncio.Event

    @flow
    async def action_compare(self) -> None:
        view = self.view
        if len(self.workspace.reports) == 1 and not view.effect:
            self.say("There is nothing to compare with: this is the only request, and it is not edited.")
            return
        new = _whole(view.report)
        new_name = f"request {view.report.number}"
        if view.effect:
            new = Exchange(view.request)
            new_name = "the draft"
        report = await self._choose_other(new_name)
        if report is None:
            return
        old = _whole(report)
        if view.effect and report is view.report:  # a draft has no reply to compare with
            old = Exchange(report.request)
        old_name = f"request {report.number}" if self.workspace.is_traffic else "as opened"
        origins = self.workspace.session.origins
        if view.effect:
            effect = await self.in_thread(partial(effect_between, old.request, new.request, origins))
        else:
            effect = await self.in_thread(partial(effect_between_reports, report, view.report, origins))
        self._ended = asyncio.Event()
        self.main.request_view.compare(old, new, old_name, new_name, effect)
        with self.main.in_mode(Mode.COMPARING):
            await self._ended.wait()
        self.main.request_view.end_comparison()

    async def _choose_other(self, subject: str) -> Report | None:
        from inspector.tui.screens.request_table import RequestTable

        workspace = self.workspace
        report = self.view.report
        if len(workspace.reports) == 1:
            return report
        usual = report.number
        if not self.view.effect:
            usual = report.against or max(1, report.number - 1)
        return await self.ask(RequestTable(f"Compare {subject} with", workspace.session, workspace.reports, usual))

    def action_end(self) -> None:
        self._ended.set()


def _whole(report: Report) -> Exchange:
    """With the messages that a thread stores on the server."""
    return report.whole_exchange
