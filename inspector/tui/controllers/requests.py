"""The keys that move through the requests of a log."""

from collections import Counter

from inspector.api.wording import plural
from inspector.present.spans import Spans
from inspector.tui.controller import Controller, flow
from inspector.tui.screens.dialogs import Choose

_ALL = 0  # in the list of conversations, which count from 1


class Requests(Controller):
    NAME = "requests"

    def action_step(self, direction: int) -> None:
        report = next(self.workspace.others(direction), None)
        if report:
            self.main.go_to_request(report.number)

    def action_edge(self, index: int) -> None:
        self.main.go_to_request(self.workspace.visible_reports[index].number)

    def action_miss(self, direction: int) -> None:
        for report in (*self.workspace.others(direction, wrap=True), self.workspace.report):
            if report.lost_cache:
                self.main.go_to_request(report.number)
                return
        self.say("No request lost the cache.", "good")

    @flow
    async def action_table(self) -> None:
        from inspector.tui.screens.request_table import RequestTable

        workspace = self.workspace
        table = RequestTable("Requests", workspace.session, workspace.visible_reports, workspace.number)
        report = await self.ask(table)
        if report:
            self.main.go_to_request(report.number)

    @flow
    async def action_conversation(self) -> None:
        workspace = self.workspace
        sizes = Counter(report.conversation for report in workspace.reports)
        sizes[_ALL] = len(workspace.reports)
        names = ["all conversations", *workspace.session.conversations]

        def describe(number: int) -> Spans:
            return (f"{number or '':>3}  {plural(sizes[number], 'request'):<14}", "dim"), (names[number], "")

        numbers = sorted(sizes)
        start = numbers.index(workspace.conversation or _ALL)
        chosen = await self.ask(Choose("Conversations", numbers, describe, start=start))
        if chosen is None:
            return
        workspace.conversation = chosen or None
        if chosen in (_ALL, workspace.report.conversation):
            self.main.go_to_request(workspace.number)
        else:
            self.main.go_to_request(workspace.visible_reports[0].number)
