"""The key that repairs a problem, after showing the result in place."""

import asyncio
from collections.abc import Sequence
from functools import partial

from inspector.api.path import section_of
from inspector.base.errors import InputError
from inspector.editing.draft import Edit
from inspector.present.report.finding_words import step_line
from inspector.rules.fixing import repair
from inspector.rules.rule import Finding
from inspector.tui.controller import Controller, flow
from inspector.tui.modes import Fact, Mode
from inspector.tui.widgets.plain import Items


class Fixing(Controller):
    NAME = "fixing"

    _decision: asyncio.Future[bool]

    def facts(self) -> set[Fact]:
        if any(finding.fix for finding in self.view.findings):
            return {Fact.FIXABLE}
        return set()

    @flow
    async def action_fix(self) -> None:
        finding = self._finding_meant()
        if finding and finding.fix:
            await self.fix(finding)
        elif self.view.findings:
            raise InputError("There is no mechanical fix for this.")
        else:
            raise InputError("There is nothing to fix.")

    def _finding_meant(self) -> Finding | None:
        """The one chosen in the list; or the first with a fix, under the cursor if there is one there."""
        listed = self.main.focused
        if isinstance(listed, Items) and isinstance(listed.current, Finding):
            return listed.current
        fixable = [finding for finding in self.view.findings if finding.fix]
        here = [finding for finding in fixable if section_of(finding.path) == section_of(self.cursor)]
        return next(iter(here or fixable), None)

    async def fix(self, finding: Finding) -> None:
        work = partial(
            repair, self.workspace.draft.request, self.view.findings, finding, self.workspace.draft_analysis.check
        )
        repaired = await self.in_thread(work)
        if repaired is None:
            raise InputError("That fix would bring on another error here, so this needs mending by hand.")
        edit = Edit(repaired.request, finding.path, f"fix {finding.rule.name}")
        steps = list(map(step_line, repaired.steps))
        if await self.preview(edit, steps, is_guess=not repaired.is_safe):
            self.say(f"Fixed {steps[0]}. `u` undoes it.", "dim")

    async def preview(self, edit: Edit, steps: Sequence[str], *, is_guess: bool = False) -> bool:
        """Shows the request as the edit would leave it, and applies the edit if the user agrees."""
        main = self.main
        previewed = await self.in_thread(partial(self.workspace.draft_analysis.view_of, edit.request))
        self._decision = asyncio.get_running_loop().create_future()
        with main.in_mode(Mode.PREVIEWING):
            main.header.show(previewed, main.log_status())
            main.request_view.preview_fix(previewed, list(steps), is_guess=is_guess)
            agreed = await self._decision
        main.request_view.show(self.view)
        if agreed:
            main.apply(edit._replace(path=main.cursor))
        else:
            main.go_to(edit.path)
        return agreed

    def action_decide(self, agreed: bool) -> None:
        if not self._decision.done():
            self._decision.set_result(agreed)
