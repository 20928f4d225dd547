"""The keys that move through a request, its turns and its log."""

from inspector.api.errors import InputError
from inspector.api.path import Path, find_path
from inspector.api.wording import excerpt, plural
from inspector.rules.engine import errors
from inspector.session.search import Search
from inspector.tui.desk import Desk, flow
from inspector.tui.dialogs import Ask, Choose
from inspector.tui.rows import Spot, section_of
from inspector.tui.spans import Spans, sentence
from inspector.tui.timeline import Timeline


class Moving(Desk):
    _search: Search | None = None

    def action_move(self, direction: int) -> None:
        self.split.move(direction)

    def action_page(self, direction: int) -> None:
        self.split.page(direction)

    def action_edge(self, direction: int) -> None:
        self.split.select(self.split.rows.edge(direction))

    def action_fold(self, opened: bool | None) -> None:
        self.split.fold(opened)

    def action_problems(self) -> None:
        (self.problems if self.problems.display and not self.problems.has_focus else self.split).focus()

    def action_turn(self, direction: int) -> None:
        view = self.view
        at = view.request.reply_near(view.prompt.count, direction)
        if at is None and (direction < 0 or view.at is None):
            return self.say(f"There is no {'earlier' if direction < 0 else 'later'} reply.")
        self.travel(at)
        return self.go_to(("messages", len(view.request.messages) if at is None else at))

    def action_escape(self) -> None:
        self.split.needle = ""
        self.split.focus()
        self.travel(None)

    # Requests

    def _leave_for(self, number: int) -> None:
        self.following = self.untouched = False
        self.go_to_request(number)

    def action_step(self, direction: int) -> None:
        if report := next(self.bench.around(direction), None):
            self._leave_for(report.number)

    def action_far_request(self, end: int) -> None:
        self._leave_for(self.bench.reports[end].number)

    def on_timeline_picked(self, event: Timeline.Picked) -> None:
        if self.check_action("step", ()):
            self._leave_for(event.number)

    def action_miss(self, direction: int) -> None:
        if report := next((x for x in self.bench.around(direction, wrap=True) if x.lost_cache), None):
            self._leave_for(report.number)
        else:
            self.say("No request lost the cache.", "good")

    def action_next_error(self) -> None:
        rows, here = self.split.rows, self.split.rows.order(self.split.cursor)
        found = errors(self.view.findings)
        later = next((x for x in found if rows.order(rows.nearest(Spot(x.path))) > here), None)
        others = (x for x in self.bench.around(1, wrap=True) if x.number != self.bench.number)
        if not later and (report := next((x for x in others if x.rejected or errors(x.findings)), None)):
            self._leave_for(report.number)
        elif found:
            self.problems.show(self.view.findings, self.view.findings.index(later or found[0]))
            self.go_to((later or found[0]).path)
        else:
            self.say("No other error." if self.view.report.rejected else "No errors.", "good")

    def action_follow(self) -> None:
        self.following = not self.following
        self.go_to_request(self.bench.reports[-1].number if self.following else self.bench.number)

    @flow
    async def action_conversation(self) -> None:
        session = self.bench.session
        sizes = [len(session.reports)] + [0] * len(session.conversations)
        for report in session.reports[: sizes[0]]:
            sizes[report.conversation] += 1

        def describe(n: int) -> Spans:
            name = session.conversations[n - 1] if n else "all conversations"
            return (f"{n or '':>3}  {plural(sizes[n], 'request'):<14}", "dim"), (name, "")

        dialog = Choose("Conversations", range(len(sizes)), describe, start=self.bench.conversation or 0)
        if (chosen := await self.ask(dialog)) is not None and session is self.bench.session:
            self.bench.conversation = chosen or None
            stays = chosen in (0, self.bench.report.conversation)
            self._leave_for(self.bench.number if stays else self.bench.reports[0].number)

    # Finding

    @flow
    async def action_go_to(self) -> None:
        about = sentence("`messages.4`, a message's number, a pasted API error, or `#12` for a request", "dim")
        if text := await self.ask(Ask("Go to", about, verb="go")):
            self.go_to_named(text.strip())

    def go_to_named(self, text: str) -> None:
        if text.startswith("#") and text[1:10].isdecimal():
            if not 1 <= int(text[1:10]) <= len(self.bench.session.reports):
                raise InputError(f"There is no request {text[1:10]}.")
            self.bench.conversation = None
            return self._leave_for(int(text[1:10]))
        path = find_path(text)
        if path is None or self.view.request.get(*(section_of(path) or path[:1])) is None:
            raise InputError(f"This request has nothing at “{excerpt(text)}”.")
        return self.go_to(path, opened=path != section_of(path))

    @flow
    async def action_search(self) -> None:
        if text := await self.ask(Ask("Search", value=self._search.text if self._search else "", verb="find")):
            self._search = Search(text)
            self._find(1, stay=True)

    def action_match(self, direction: int) -> None:
        if self._search:
            self._find(direction, stay=False)
        else:
            self.action_search()

    def _find(self, direction: int, *, stay: bool) -> None:
        """The next match here; then one that another request does not merely repeat; then round again."""
        assert self._search
        search, view, rows, session = self._search, self.view, self.split.rows, self.bench.session
        self.split.needle = search.text
        places = list(search.places(view.request, view.answer and view.answer.content))[::direction]

        def ahead(path: Path) -> bool:
            there, here = rows.order(Spot(path))[:2], rows.order(self.split.cursor)[:2]
            return stay if there == here else (there > here) == (direction > 0)

        place = next(filter(ahead, places), None)
        if place is None and not (stay and places):
            others = (x for x in self.bench.around(direction, wrap=True) if x.number != self.bench.number)
            found = ((report, search.news(session.reports, report)) for report in others)
            if report_places := next(((report, new) for report, new in found if new), None):
                self._leave_for(report_places[0].number)
                places = report_places[1][::direction]
        if not places:
            self.split.redraw()
            return self.say(
                f"“{search.text}” is not in this {'log' if 'log' in self.conditions() else 'request'}.", "warning"
            )
        return self.go_to(places[0] if place is None else place, opened=True)
