"""The keys for what is wrong: the list of problems, their fixes, and the remedies for cache misses."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

from textual.app import ComposeResult

from inspector.advice.one_miss import MissRemedy, remedy_for
from inspector.api.path import Path, section_of
from inspector.api.request import Request
from inspector.api.wording import joined, request_numbers
from inspector.base.errors import InputError
from inspector.editing.draft import Edit
from inspector.editing.view import View
from inspector.present.remedies.remedy_sentences import remedy_preview
from inspector.present.report.finding_words import offered_label, step_line
from inspector.present.spans import Spans
from inspector.rules.engine import errors
from inspector.rules.fixing import fix_one
from inspector.rules.rule import Finding
from inspector.session.episodes import Episode, Episodes, places_gone_wrong, shown_at
from inspector.tui.controller import Controller, flow
from inspector.tui.keys import Fact, Mode
from inspector.tui.screens import pages
from inspector.tui.screens.dialogs import Page
from inspector.tui.screens.pages import finding_line
from inspector.tui.widgets.plain import Items, framed

_LINES_EACH = 3


class FixController(Controller):
    """Its panel is the list of problems, which shows while it has the focus."""

    NAME = "fix"

    _decision: asyncio.Future[bool]  # on what is previewed
    _viewed: View | None = None
    _remedy: MissRemedy | None = None  # for the miss of `_viewed`
    _remedied: Request | None = None  # a second `f` is for whatever the remedy left

    def compose(self) -> ComposeResult:
        self.items: Items[Finding] = Items(self._describe, lines=_LINES_EACH)
        yield self.items

    def facts(self) -> set[Fact]:
        view = self.view
        if view is not self._viewed and self.host.mode is Mode.BROWSING:  # not at every letter that is typed
            self._viewed = view
            self._remedy = None if view.request is self._remedied else _remedy_in(view)
        holding = {
            Fact.FIXABLE: any(finding.fix for finding in view.findings),
            Fact.HAS_REMEDY: self._remedy and not self._is_in_list,  # there, `f` is for the problem that is chosen
        }
        return {fact for fact, holds in holding.items() if holds}

    # The list of problems

    @property
    def _is_in_list(self) -> bool:
        return self.screen.focused is self.items

    def _describe(self, finding: Finding) -> Spans:
        return finding_line(finding, with_fix=self.rows.shows_fixes)

    def view_changed(self, view: View) -> None:
        if self.display and view.findings:
            self._fill()
        elif self.display:
            self._hide()

    def mode_changed(self, mode: Mode) -> None:
        if self.display and mode in (Mode.TYPING, Mode.PREVIEWING, Mode.COMPARING):
            self._hide()

    def on_descendant_blur(self) -> None:
        if not self._is_in_list:
            self.display = False

    def _fill(self) -> None:
        self.border_title = framed(f"problems ({len(self.view.findings):,})")
        self.items.show(self.view.findings)

    def _hide(self) -> None:
        if self._is_in_list:
            self.rows.take_focus()
        self.display = False

    def action_problems(self) -> None:
        if self.display:
            self._hide()
        elif self.view.findings:
            self._fill()
            self.display = True
            self.screen.set_focus(self.items)
        else:
            self.say("Nothing was found in this request.", "dim")

    @flow
    async def on_items_chosen(self) -> None:
        finding = self.items.current
        if finding is None:
            return
        self._hide()
        self.rows.go_to(shown_at(finding), opened=finding.path[:1] == ("tools",))
        offers = {}
        if finding.fix and self.rows.shows_fixes:
            offers["f"] = offered_label(finding.fix).replace("`", "")
        if await self.ask(Page(finding.rule.name, pages.explanation(finding), offers)):
            await self._fix(finding)

    def action_next_error(self) -> None:
        """Goes to the next error or trouble: further down this request, then in another, then round again."""
        episodes = Episodes(self.workspace.visible_reports)
        ending = episodes.by_request()
        report = self.view.report
        here = [finding.path for finding in errors(self.view.findings)]
        if not self.view.effect:
            if self.view.at is not None and report.number in ending:  # an earlier turn shows no troubles
                self.host.travel(None)
            here = places_gone_wrong(report, ending.get(report.number, ()))
        below = [place for place in here if self.rows.offset_from_cursor(place) > 0]
        places = below or self._go_to_next_gone_wrong(ending) or here
        if places:
            self.rows.go_to(places[0])
            self._count_troubles(episodes.in_order())
        elif self.view.effect:
            self.say("The draft has no errors.", "good")
        else:
            self.say("No errors, and no troubles." if self.workspace.is_traffic else "No errors.", "good")

    def _go_to_next_gone_wrong(self, ending: Mapping[int, list[Episode]]) -> list[Path]:
        """Shows the next request that has errors or troubles, if there is another, and gives their places."""
        for report in self.workspace.others(1, wrap=True):
            if places := places_gone_wrong(report, ending.get(report.number, ())):
                self.host.go_to_request(report.number)
                return places
        return []

    def _count_troubles(self, episodes: Sequence[Episode]) -> None:
        """Says which of the log's troubles is under the cursor, if one is."""
        for position, episode in enumerate(episodes, start=1):
            if episode.report is self.view.report and not self.rows.offset_from_cursor(shown_at(episode.finding)):
                count = f"Trouble {position:,} of {len(episodes):,}"
                self.say(joined(count, episode.finding.rule.name, request_numbers(episode.requests)), "dim")
                return

    # Fixes

    @flow
    async def action_fix(self) -> None:
        finding = self._finding_meant()
        if finding and finding.fix:
            await self._fix(finding)
        elif self.view.findings:
            raise InputError("There is no mechanical fix for this.")
        else:
            raise InputError("There is nothing to fix.")

    def _finding_meant(self) -> Finding | None:
        """The problem chosen in the list, or the first with a fix, under the cursor if there is one there."""
        if self._is_in_list and self.items.current:
            return self.items.current
        fixable = [finding for finding in self.view.findings if finding.fix]
        here = [finding for finding in fixable if section_of(finding.path) == section_of(self.cursor)]
        return next(iter(here or fixable), None)

    async def _fix(self, finding: Finding) -> None:
        work = partial(
            fix_one, self.workspace.draft.request, self.view.findings, finding, self.workspace.draft_analysis.check
        )
        fixed = await asyncio.to_thread(work)
        if fixed is None:
            raise InputError("That fix would bring on another error here, so this must be fixed by hand.")
        edit = Edit(fixed.request, finding.path, f"fix {finding.rule.name}")
        steps = list(map(step_line, fixed.steps))
        if await self._preview(edit, steps, is_guess=not fixed.is_safe):
            self.say(f"Fixed {steps[0]}. `u` undoes it.", "dim")

    async def _preview(self, edit: Edit, steps: Sequence[str], *, is_guess: bool = False) -> bool:
        """Shows the request as the edit would leave it, and applies the edit if the user agrees."""
        previewed = await asyncio.to_thread(self.workspace.draft_analysis.view_of, edit.request)
        self._decision = asyncio.get_running_loop().create_future()
        with self.rows.previewing(previewed, steps, is_guess=is_guess), self.host.in_mode(Mode.PREVIEWING):
            agreed = await self._decision
        if agreed:
            self.host.apply(edit._replace(path=self.cursor))
        else:
            self.rows.go_to(edit.path)
        return agreed

    def action_decide(self, agreed: bool) -> None:
        if not self._decision.done():
            self._decision.set_result(agreed)

    # The remedy for one miss

    @flow
    async def action_remedy(self) -> None:
        remedy = self._remedy
        if remedy is None:
            return
        known = {finding.rule for finding in self.view.findings}
        findings = await asyncio.to_thread(self.workspace.draft_analysis.check, remedy.request)
        if added := [finding for finding in errors(findings) if finding.rule not in known]:
            self._remedy = None
            raise InputError(f"{remedy.name} would add an error here: {added[0].message}")
        self._remedied = remedy.request
        edit = Edit(remedy.request, self.cursor, f"apply {remedy.name}")
        if await self._preview(edit, [remedy_preview(remedy)]):
            self.say(f"Applied {remedy.name}. `d` shows what changed, and `u` undoes it.", "dim")


def _remedy_in(view: View) -> MissRemedy | None:
    """The remedy for the miss in view. A 400 comes first, unless it is stale thinking, which has the same cause."""
    has_other_errors = any(finding.rule.name != "stale-thinking" for finding in errors(view.findings))
    if view.miss is None or not view.miss.is_loss or has_other_errors:
        return None
    remedy = remedy_for(view.miss, view.request, view.miss_continues, firm=view.miss_is_firm)
    if remedy and not remedy.request.is_same(view.request):
        return remedy
    return None
