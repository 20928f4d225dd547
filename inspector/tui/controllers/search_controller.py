"""The keys that search the log. Workers find the matches, so no key waits for them."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from textual.message import Message
from textual.worker import get_current_worker

from inspector.api.path import Path
from inspector.api.wording import excerpt, plural
from inspector.base.values import objects
from inspector.editing.view import View
from inspector.session.report import Report
from inspector.session.search import PhraseSearch, Search, SearchMatch, first_entry, phrases_in
from inspector.tui.controller import Controller, flow
from inspector.tui.keys import Fact, Mode
from inspector.tui.screens.dialogs import Ask, Choose


@dataclass
class RequestSearched(Message):
    search: Search
    view: View
    places: tuple[Path, ...]


@dataclass
class LogSearched(Message):
    search: Search
    reports: Sequence[Report]
    matches: tuple[SearchMatch, ...]  # each once, in the request that first has it


@dataclass(frozen=True)
class _Jump:
    """A move to a match, which may have to wait for a worker."""

    view: View
    direction: int
    may_stay: bool  # a match under the cursor will do


class SearchController(Controller):
    NAME = "search"

    _search: Search | None = None
    _in_request: RequestSearched | None = None
    _in_log: LogSearched | None = None
    _jump: _Jump | None = None
    _counted_view: View | None = None  # whose matches the status line is to count

    def facts(self) -> set[Fact]:
        reply = objects(self.view.report.exchange.content)
        holding = {Fact.SEARCHED: self.rows.needle, Fact.SPOKE: any(block.get("text") for block in reply)}
        return {fact for fact, holds in holding.items() if holds}

    @flow
    async def action_ask(self) -> None:
        last = self._search.text if self._search else ""
        text = await self.ask(Ask("Search", value=last, verb="find"))
        if text:
            self._search = Search(text)
            self._begin(self._search, direction=1, may_stay=True)

    def action_step(self, direction: int) -> None:
        if self._search:
            self._begin(self._search, direction=direction, may_stay=False)
        else:
            self.action_ask()

    def _begin(self, search: Search, *, direction: int, may_stay: bool) -> None:
        self.rows.needle = search.text
        self._jump = _Jump(view=self.view, direction=direction, may_stay=may_stay)
        self._counted_view = self.view
        if self._log_matches() is None:
            self._in_log = None
            work = partial(self._search_log, search, self.workspace.visible_reports, self.workspace.reports)
            self._start_worker(work, "log")
        self._proceed()

    # Where words came from

    @flow
    async def action_source(self) -> None:
        phrases = phrases_in(self.view.reply_content_at(self.cursor))

        def matching(typed: str) -> list[str]:
            words = typed.strip()
            offered = [phrase for phrase in phrases if words.casefold() in phrase.casefold()]
            offered.sort(key=lambda phrase: phrase.casefold() != words.casefold())
            return list(dict.fromkeys([*offered, words] if words else offered))

        about = (("Choose from the reply's words, or type any others.", "dim"),)
        words = await self.ask(Choose("Where did it come from?", matching, lambda words: ((words, ""),), above=about))
        if words:
            await self._show_source(words)

    async def _show_source(self, words: str) -> None:
        """Goes to where the words first entered this conversation, or failing that any other."""
        from inspector.present.report.story_lines import source_sentence  # the start does without it

        reports = self.workspace.reports
        asked = self.view.report
        own = await asyncio.to_thread(first_entry, words, asked, reports)
        match = own or await asyncio.to_thread(PhraseSearch(words, whole_words=True).first_in, reports, reports)
        if match is None:
            self.say(f"The model neither read nor wrote “{excerpt(words)}”.", "warning")
            return
        self._search = Search(words)  # so that `n` goes on to where they turn up next
        self._counted_view = None
        self.rows.needle = words
        self.host.go_to_request(match.number)
        self.rows.go_to(match.path, opened=True)
        source = source_sentence(words, match.path, reports[match.number - 1])
        self.say(source if own else f"Request {asked.number} never had it. {source}")

    # The workers

    def _start_worker(self, work: Callable[[], None], group: str) -> None:
        """Runs work on a thread. Without a description, Textual would make one by printing the whole log."""
        self.run_worker(work, group=group, description=group, thread=True, exclusive=True)

    def _search_request(self, search: Search, view: View) -> None:
        reply = view.answer.content if view.answer else None
        self.post_message(RequestSearched(search, view, tuple(search.places(view.request, reply))))

    def _search_log(self, search: Search, visible: Sequence[Report], reports: Sequence[Report]) -> None:
        worker = get_current_worker()
        matches: list[SearchMatch] = []
        for report in visible:
            if worker.is_cancelled:
                return
            matches += search.in_log([report], reports)
        self.post_message(LogSearched(search, visible, tuple(matches)))

    def on_request_searched(self, found: RequestSearched) -> None:
        if found.search is self._search and found.view is self.view:
            self._in_request = found
            self._proceed()

    def on_log_searched(self, found: LogSearched) -> None:
        if found.search is self._search:
            self._in_log = found
            self._proceed()

    def _places(self) -> tuple[Path, ...] | None:
        found = self._in_request
        if found and found.search is self._search and found.view is self.view:
            return found.places
        return None

    def _log_matches(self) -> tuple[SearchMatch, ...] | None:
        found = self._in_log
        if found and found.search is self._search and found.reports == self.workspace.visible_reports:
            return found.matches
        return None

    # What they have found

    def _proceed(self) -> None:
        """Does as much as is known by now. Nothing is done once the user has gone on to something else."""
        search = self._search
        is_wanted = self._counted_view is self.view and self.rows.needle
        if search is None or not is_wanted or self.host.mode not in (Mode.BROWSING, Mode.WAITING):
            return
        places = self._places()
        if places is None:
            self._start_worker(partial(self._search_request, search, self.view), "request")
        elif self._jump is None or self._make_jump(self._jump, places):
            self._jump = None
            if self._counted_view is self.view:
                self._count(search, places)
            else:
                self._counted_view = self.view
                self._proceed()
            return
        self.say("Searching…", "dim")

    def _make_jump(self, jump: _Jump, places: tuple[Path, ...]) -> bool:
        """Goes to the next match here, then in another request, then round again. Gives False if it must wait."""
        places = places[:: jump.direction]
        wanted = {jump.direction, 0} if jump.may_stay else {jump.direction}
        ahead = (place for place in places if self.rows.offset_from_cursor(place) in wanted)
        place = next(ahead, None)
        if place is None and not (jump.may_stay and places):
            if self._in_log is None:
                return False
            match = self._match_elsewhere(self._in_log.matches, jump.direction)
            if match:
                self.host.go_to_request(match.number)
                place = match.path
        if place is None and places:
            place = places[0]
        if place is not None:
            self.rows.go_to(place, opened=True)
        return True

    def _match_elsewhere(self, matches: tuple[SearchMatch, ...], direction: int) -> SearchMatch | None:
        here = self.workspace.number
        earlier = [match for match in matches if match.number < here]
        later = [match for match in matches if here < match.number <= len(self.workspace.reports)]
        in_order = [*later, *earlier][::direction]
        if in_order:
            return in_order[0]
        return None

    def _count(self, search: Search, places: tuple[Path, ...]) -> None:
        is_log = len(self.workspace.reports) > 1
        if not places:
            self.say(f"“{excerpt(search.text)}” is not in this {'log' if is_log else 'request'}.", "warning")
            return
        passed = sum(self.rows.offset_from_cursor(place) <= 0 for place in places)
        count = f"Match {max(1, passed):,} of {len(places):,}"
        if is_log and self._in_log:
            count += f" in this request · {plural(len(self._in_log.matches), 'match')} in the log, without repeats"
        elif is_log:
            count += " in this request · searching the log…"
        self.say(count, "dim")
