"""The key that goes from a call to its subagent, and back."""

from inspector.api.wording import plural
from inspector.present.spans import Spans
from inspector.session.report import Report
from inspector.session.subagents import path_of_call, subagents_at, subagents_in
from inspector.tui.controller import Controller, flow
from inspector.tui.modes import Fact
from inspector.tui.screens.dialogs import Choose


class Delegating(Controller):
    NAME = "delegating"

    def facts(self) -> set[Fact]:
        if self.workspace.session.labels.has_subagents:
            return {Fact.SUBAGENTS}
        return set()

    @flow
    async def action_subagent(self) -> None:
        """On a call, to its subagent. Elsewhere in a subagent, back to its call. Anywhere else, to one from a list."""
        labels = self.workspace.session.labels
        report = self.view.report
        runs = subagents_in(self.workspace.reports)
        called = subagents_at(report, self.cursor, labels)
        delegation = labels.delegation_of(report.conversation)
        if called:
            await self._enter([run for run in runs if run[0].number in called])
        elif delegation:
            self._go_to_request(delegation.number)
            self.main.go_to(path_of_call(self.view.report, delegation), opened=True)
        else:
            await self._enter(runs)

    async def _enter(self, runs: list[list[Report]]) -> None:
        if not runs:
            self.say("This log holds no subagent.")
            return
        run = runs[0] if len(runs) == 1 else await self.ask(Choose("Subagents", runs, self._describe))
        if run is None:
            return
        last = run[-1]
        self._go_to_request(last.number)
        self.main.go_to(("messages", 0))
        labels = self.workspace.session.labels
        way_back = " `@` goes back to its call." if labels.delegation_of(last.conversation) else ""
        self.say(f"This is the subagent's last request, which holds all that it saw.{way_back}", "dim")

    def _go_to_request(self, number: int) -> None:
        self.workspace.conversation = None  # a filter would hide the other side
        self.main.go_to_request(number)

    def _describe(self, run: list[Report]) -> Spans:
        name = self.workspace.session.labels.name(run[0].conversation)
        return (name, ""), (f"  {plural(len(run), 'request')} from #{run[0].number}", "dim")
