"""The key that lists the remedies for a log, and what `f` does on a miss."""

import asyncio
from collections.abc import Collection
from functools import partial

from inspector.advice.adviser import Advice, Adviser
from inspector.advice.cure import Cure, cure_for
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.editing.draft import Edit
from inspector.editing.view import View
from inspector.editing.workspace import Workspace
from inspector.present.remedies.remedy_sentences import cure_preview
from inspector.present.spans import stacked
from inspector.rules.engine import errors
from inspector.session.session import Session
from inspector.tui.controller import Controller, flow
from inspector.tui.controllers.fixing import Fixing
from inspector.tui.modes import Fact, Mode
from inspector.tui.screens.dialogs import Page
from inspector.tui.widgets.plain import Items

_TITLE = "What would have saved money"
_POLL = 0.1  # seconds


class Advising(Controller):
    NAME = "advising"

    _adviser: Adviser | None = None  # it remembers its replays, so asking again is quick
    _is_replaying = False
    _viewed: View | None = None
    _cure: Cure | None = None  # for the miss of `_viewed`
    _cured: Request | None = None  # a second `f` is for whatever the remedy left

    def facts(self) -> set[Fact]:
        view = self.view
        if view is not self._viewed and self.main.mode is Mode.BROWSING:  # not at every letter that is typed
            self._viewed = view
            self._cure = None if view.request is self._cured else _cure_for(view)
        facts = {Fact.REPLAYING} if self._is_replaying else set()
        # In the list of problems, `f` is for the one that is chosen.
        if self._cure and not isinstance(self.main.focused, Items):
            facts.add(Fact.CURABLE)
        return facts

    def on_unmount(self) -> None:
        self.action_abandon()

    def action_abandon(self) -> None:
        if self._adviser:
            self._adviser.abandon()
            self._adviser = None

    @flow
    async def action_list(self) -> None:
        while self.workspace.is_loading:
            await asyncio.sleep(_POLL)
        adviser = self._current_adviser()
        found = await self._advise(adviser)
        if found is not None:
            await self._offer(adviser, found)

    def _current_adviser(self) -> Adviser:
        reports = self.workspace.reports
        if self._adviser is None or self._adviser.reports[-1] is not reports[-1]:
            self._adviser = Adviser(reports, self.main.options.ignore)
        return self._adviser

    async def _advise(self, adviser: Adviser) -> list[Advice] | None:
        """None if the user stops it. Its thread then ends by itself, at the next request that it would replay."""
        work = asyncio.create_task(self.in_thread(adviser.advise))
        self._is_replaying = True
        try:
            while self._adviser is adviser:
                done, _ = await asyncio.wait([work], timeout=_POLL)
                if done and self._adviser is adviser:
                    return work.result()
                self.say(f"Replaying the log with each remedy… {adviser.progress:.0%}. `esc` stops.", "dim")
            return None
        finally:
            work.cancel()
            self._is_replaying = False
            self.say("")

    async def _offer(self, adviser: Adviser, found: list[Advice]) -> None:
        from inspector.present.remedies.advice_page import advice_page
        from inspector.tui.screens.remedy_dialogs import RemedyList, ReplayScreen

        if not found:
            await self.ask(Page(_TITLE, stacked(advice_page(adviser, found))))
            return
        chosen = found[0]
        while advice := await self.ask(RemedyList(_TITLE, adviser, found, chosen)):
            chosen = advice
            if number := await self.ask(ReplayScreen(advice)):
                await self._open_rewritten(advice, number)
                return

    async def _open_rewritten(self, advice: Advice, number: int) -> None:
        name = f"rewritten {self.workspace.title}"
        self.main.open(await self.in_thread(partial(_rewritten, name, advice, self.main.options.ignore)))
        self.main.go_to_request(number)
        self.say("This is the rewritten log. `o` lists the real one as open.", "dim")

    @flow
    async def action_cure(self) -> None:
        cure = self._cure
        if cure is None:
            return
        known = {finding.rule for finding in self.view.findings}
        findings = await self.in_thread(partial(self.workspace.draft_analysis.check, cure.request))
        if added := [finding for finding in errors(findings) if finding.rule not in known]:
            self._cure = None
            raise InputError(f"{cure.name} would add an error here: {added[0].message}")
        self._cured = cure.request
        edit = Edit(cure.request, self.cursor, f"apply {cure.name}")
        if await self.main.controller(Fixing).preview(edit, [cure_preview(cure)]):
            self.say(f"Applied {cure.name}. `d` shows what changed, and `u` undoes it.", "dim")


def _rewritten(name: str, advice: Advice, ignore: Collection[str]) -> Workspace:
    session = Session(ignore)
    for exchange in advice.priced_log():
        session.add(exchange)
    return Workspace.of_session(session, name)


def _cure_for(view: View) -> Cure | None:
    """A 400 comes before a miss, unless it is stale thinking, which has the miss's own cause."""
    has_other_errors = any(finding.rule.name != "stale-thinking" for finding in errors(view.findings))
    if view.miss is None or not view.miss.is_loss or has_other_errors:
        return None
    continues = view.effect is not None or view.miss.against == view.report.against
    cure = cure_for(view.miss, view.request, continues, firm=view.effect is not None or view.report.firm)
    if cure and not cure.request.is_same(view.request):
        return cure
    return None
