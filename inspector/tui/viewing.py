"""The keys that change how the request is shown, or open a page about it."""

from inspector.present.breakdown import breakdown
from inspector.session.effect import effect_between
from inspector.tui import pages
from inspector.tui.desk import Desk, flow
from inspector.tui.dialogs import Choose, Page
from inspector.tui.spans import stacked
from inspector.tui.theme import DARK, LIGHT


class Viewing(Desk):
    def action_zoom(self) -> None:
        self.split.zoom()

    def action_plain(self) -> None:
        self.split.show(self.view, plain=not self.split.rows.plain)
        self.show(self.view)
        self.go_to(self.cursor)

    def action_tools(self) -> None:
        self.side_panel.display = not self.side_panel.display
        self.on_split_view_moved()

    def action_theme(self) -> None:
        self.app.theme = (LIGHT if self.app.current_theme.dark else DARK).name

    def action_help(self) -> None:
        self.app.push_screen(Page("Keys", pages.help_page()))

    def action_tokens(self) -> None:
        prompt = self.view.prompt
        self.app.push_screen(Page(f"Where the {prompt.size()} go", pages.plain(breakdown(prompt).lines())))

    def action_why(self) -> None:
        self.app.push_screen(Page("The cache", pages.why(self.view)))

    @flow
    async def action_requests(self) -> None:
        reports = list(self.bench.reports)
        start = next((n for n, report in enumerate(reports) if report.number == self.bench.number), 0)
        dialog = Choose("Requests", reports, pages.table_row, above=pages.table_heading(reports), start=start)
        if report := await self.ask(dialog):
            self.following = False
            self.go_to_request(min(report.number, len(self.bench.session.reports)))

    @flow
    async def action_diff(self) -> None:
        view, reports = self.view, list(self.bench.session.reports)
        old, title = view.report, "Your edits"
        if len(reports) == 1 and not view.effect:
            return self.say("There is nothing to compare with: this is the only request, and it is not edited.")
        if len(reports) > 1:
            usual = view.report.number if view.effect else view.report.against or max(1, view.report.number - 1)
            subject = "the draft" if view.effect else f"request {view.report.number}"
            dialog = Choose(
                f"Compare {subject} with", reports, pages.table_row, above=pages.COLUMN_NAMES, start=usual - 1
            )
            if not (chosen := await self.ask(dialog)):
                return None
            old, title = chosen, f"From request {chosen.number} to {subject}"
        effect = effect_between(old.request, view.request, self.bench.session.origins)
        await self.ask(
            Page(title, stacked([pages.effect_lines("This", effect), (), pages.diff(old.request, view.request)]))
        )
        return None
