"""The list of problems, which shows while it has the focus, and the key that goes to the next error."""

from textual.app import ComposeResult

from inspector.editing.view import View
from inspector.present.report.finding_words import offered_label
from inspector.present.spans import Spans
from inspector.rules.engine import errors
from inspector.rules.rule import Finding
from inspector.tui.controller import Controller, flow
from inspector.tui.controllers.fixing import Fixing
from inspector.tui.modes import Mode
from inspector.tui.screens import pages
from inspector.tui.screens.dialogs import Page
from inspector.tui.screens.pages import finding_line
from inspector.tui.widgets.plain import Items, framed

_LINES_EACH = 3


class ProblemList(Controller):
    NAME = "problems"

    def compose(self) -> ComposeResult:
        self.items: Items[Finding] = Items(self._describe, lines=_LINES_EACH)
        yield self.items

    def _describe(self, finding: Finding) -> Spans:
        return finding_line(finding, with_fix=self.main.request_view.shows_fixes)

    def view_changed(self, view: View) -> None:
        if self.display and view.findings:
            self._fill()
        elif self.display:
            self._hide()

    def mode_changed(self, mode: Mode) -> None:
        if self.display and mode in (Mode.TYPING, Mode.PREVIEWING, Mode.COMPARING):
            self._hide()

    def on_descendant_blur(self) -> None:
        if self.main.focused is not self.items:
            self.display = False

    def _fill(self) -> None:
        self.border_title = framed(f"problems ({len(self.view.findings):,})")
        self.items.show(self.view.findings)

    def _hide(self) -> None:
        if self.items.has_focus:
            self.main.set_focus(self.main.request_view)
        self.display = False

    def action_list(self) -> None:
        if self.display:
            self._hide()
        elif self.view.findings:
            self._fill()
            self.display = True
            self.main.set_focus(self.items)
        else:
            self.say("Nothing was found in this request.", "dim")

    @flow
    async def on_items_chosen(self) -> None:
        finding = self.items.current
        if finding is None:
            return
        self._hide()
        self.main.go_to(finding.path, opened=finding.path[:1] == ("tools",))
        offers = {}
        if finding.fix and self.main.request_view.shows_fixes:
            offers["f"] = offered_label(finding.fix).replace("`", "")
        if await self.ask(Page(finding.rule.name, pages.explanation(finding), offers)):
            await self.main.controller(Fixing).fix(finding)

    def action_next_error(self) -> None:
        """Further down this request; then in another; then round again."""
        found = errors(self.view.findings)
        for finding in found:
            if self.main.request_view.offset_from_cursor(finding.path) > 0:
                self.main.go_to(finding.path)
                return
        for report in self.workspace.others(1, wrap=True):
            if report.rejected or errors(report.findings):
                self.main.go_to_request(report.number)
                return
        if found:
            self.main.go_to(found[0].path)
        elif self.view.is_refused:
            self.say("No other error.", "dim")
        else:
            self.say("No errors.", "good")
