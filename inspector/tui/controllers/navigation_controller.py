"""The keys that move through a request, its turns, the requests of a log and their subagents."""

from collections import Counter

from inspector.api.path import REPLY, find_path, section_of
from inspector.api.wording import excerpt, plural
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.present.spans import Spans, sentence
from inspector.session.report import Report
from inspector.session.subagents import path_of_call, subagents_at, subagents_in
from inspector.tui.controller import Controller, flow
from inspector.tui.host import Errand, Place
from inspector.tui.keys import Fact
from inspector.tui.screens.dialogs import Ask, Choose

_REQUEST_NUMBER = Regex(r"#\s*(\d{1,9})")
_ALL = 0  # in the list of conversations, which count from 1


class NavigationController(Controller):
    NAME = "navigation"

    def facts(self) -> set[Fact]:
        if self.workspace.session.labels.has_subagents:
            return {Fact.SUBAGENTS}
        return set()

    async def handle(self, errand: Errand) -> bool:
        if not isinstance(errand, Place):
            return False
        self._go_to_named(errand.name)
        return True

    # In one request

    def action_move(self, direction: int) -> None:
        self.rows.move(direction)

    def action_page(self, direction: int) -> None:
        self.rows.page(direction)

    def action_edge(self, direction: int) -> None:
        self.rows.edge(direction)

    def action_fold(self, opened: bool | None) -> None:
        self.rows.fold(opened)

    def action_turn(self, direction: int) -> None:
        view = self.view
        reply = view.request.reply_near(view.prompt.count, direction)
        if reply is not None:
            self.host.travel(reply)
            self.rows.go_to(("messages", reply))
        elif direction < 0:
            self.say("There is no earlier reply.")
        elif view.at is None:
            self.say("There is no later reply.")
        else:
            self.host.travel(None)
            self.rows.go_to(("messages", len(view.request.messages)))

    def action_present(self) -> None:
        self.rows.needle = ""
        self.rows.take_focus()
        if self.view.at is not None:
            self.host.travel(None)

    @flow
    async def action_go_to(self) -> None:
        about = sentence("`messages.4`, a message's number, a pasted API error, or `#12` for a request", "dim")
        text = await self.ask(Ask("Go to", about, verb="go"))
        if text:
            self._go_to_named(text.strip())

    def _go_to_named(self, text: str) -> None:
        """Goes to the path or request that the text names. Raises `InputError` if that is not there."""
        numbered = _REQUEST_NUMBER.fullmatch(text)
        if numbered:
            number = int(numbered[1])
            if not 1 <= number <= len(self.workspace.reports):
                raise InputError(f"There is no request {number}.")
            self.host.go_to_request(number)
            return
        path = find_path(text)
        if path is None or self.view.request.get(*(section_of(path) or path[:1])) is None:
            raise InputError(f"This request has nothing at “{excerpt(text)}”.")
        self.rows.go_to(path, opened=path != section_of(path))

    # Among the requests of a log

    def action_request(self, direction: int) -> None:
        report = next(self.workspace.others(direction), None)
        if report:
            self.host.go_to_request(report.number)

    def action_edge_request(self, index: int) -> None:
        self.host.go_to_request(self.workspace.visible_reports[index].number)

    def action_miss(self, direction: int) -> None:
        for report in (*self.workspace.others(direction, wrap=True), self.workspace.report):
            if report.lost_cache:
                self.host.go_to_request(report.number)
                return
        self.say("No request lost the cache.", "good")

    @flow
    async def action_table(self) -> None:
        from inspector.tui.screens.request_table import RequestTable

        workspace = self.workspace
        table = await RequestTable.of("Story", workspace.session, workspace.visible_reports, workspace.number)
        report = await self.ask(table)
        if report is None:
            return
        self.host.go_to_request(report.number)
        if self.view.answer and report.billed and not report.lost_cache:  # else the cursor is on what is wrong
            self.rows.go_to(REPLY)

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
            self.host.go_to_request(workspace.number)
        else:
            self.host.go_to_request(workspace.visible_reports[0].number)

    # Subagents

    @flow
    async def action_subagent(self) -> None:
        """Goes from a call to its subagent, from a subagent back to its call, or else to one from a list."""
        labels = self.workspace.session.labels
        report = self.view.report
        runs = subagents_in(self.workspace.reports)
        called = subagents_at(report, self.cursor, labels)
        delegation = labels.delegation_of(report.conversation)
        if called:
            await self._enter([run for run in runs if run[0].number in called])
        elif delegation:
            self.host.go_to_request(delegation.number)
            self.rows.go_to(path_of_call(self.view.report, delegation), opened=True)
        else:
            await self._enter(runs)

    async def _enter(self, runs: list[list[Report]]) -> None:
        if not runs:
            self.say("This log holds no subagent.")
            return
        run = runs[0] if len(runs) == 1 else await self.ask(Choose("Subagents", runs, self._describe_subagent))
        if run is None:
            return
        last = run[-1]
        self.host.go_to_request(last.number)
        self.rows.go_to(("messages", 0))
        labels = self.workspace.session.labels
        way_back = " `c g` goes back to its call." if labels.delegation_of(last.conversation) else ""
        self.say(f"This is the subagent's last request, which holds all that it saw.{way_back}", "dim")

    def _describe_subagent(self, run: list[Report]) -> Spans:
        name = self.workspace.session.labels.name(run[0].conversation)
        return (name, ""), (f"  {plural(len(run), 'request')} from #{run[0].number}", "dim")
