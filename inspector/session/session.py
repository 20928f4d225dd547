"""Analyses a log one exchange at a time."""

from collections.abc import Collection, Iterator

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange, Usage
from inspector.api.request import Request
from inspector.cache.misses import Earlier, Outcome, judge
from inspector.cache.store import Forecast, Store, start_of
from inspector.history.lineage import Lineage, Link, head_of
from inspector.history.thinking import Origins
from inspector.history.threads import whole_request
from inspector.logs.log import Log
from inspector.prompt.prompt import Prompt
from inspector.rules.context import Thread
from inspector.session.findings import predicted_findings
from inspector.session.labels import conversation_name
from inspector.session.report import Report

_BATCH = 64


class Session:
    def __init__(self, ignore: Collection[str] = ()) -> None:
        self.ignore = ignore
        self.reports: list[Report] = []
        self.conversations: list[str] = []  # their names; a report's `conversation` counts from 1
        self.origins = Origins()
        self._lineage = Lineage()
        self._store = Store()
        self._links: dict[int, Link] = {}
        self._continued_threads: set[int] = set()
        self._unanswered: dict[int, int] = {}  # the conversations of rejected openings, by their first message

    def read(self, log: Log) -> Iterator[Report]:
        return map(self.add, _in_batches(log.read()))

    def add(self, exchange: Exchange, after: Report | None = None) -> Report:
        """`after` is the request that this one was made from, where that is known."""
        request, link = self._whole(exchange.request)
        prompt = Prompt.of(exchange, request)
        link = link or (self._link_of(after) if after else None) or self._lineage.find(prompt)
        exact = not exchange.approximate
        if link and exact and prompt.step.thoughts and not link.reply and not link.exchange.approximate:
            self.origins.presume(link.number, link.request, request)
        lost = self.origins.lost(prompt) if exact and not request.continues_thread else []
        thread = None
        if link and request is not exchange.request:
            thread = Thread(link.request, link.number in self._continued_threads)
            if exchange.accepted:
                self._continued_threads.add(link.number)
        findings = predicted_findings(exchange, prompt, lost, thread, self.ignore)
        outcome = self._outcome(prompt, exchange, link)
        number, conversation = len(self.reports) + 1, self._conversation(link, prompt, exchange)
        against = link.number if link else None
        report = Report(number, exchange, request, conversation, against, findings, lost, outcome)
        if report.billed:
            self._remember(report, prompt)
        elif not link:
            self._unanswered[_opening_loose_key(request)] = conversation
        self.reports.append(report)
        return report

    def restarted(self) -> "Session":
        """An empty one, for sending a request that someone wrote: it was never sent, so it has cached nothing."""
        return Session(self.ignore)

    def forecast(self, request: Request) -> Usage:
        """What the cache would do with a request now, without adding it."""
        return judge(Prompt(request), Exchange(request), None, self._store).forecast.usage

    def _whole(self, request: Request) -> tuple[Request, Link | None]:
        link = self._lineage.by_id(request.get("thread", "previous_message_id")) if request.continues_thread else None
        if link and not link.request.continues_thread:
            return whole_request(request, link.request, link.reply), link
        return request, link

    def _link_of(self, report: Report) -> Link | None:
        return self._links.get(report.number) or self._links.get(report.against or 0)

    def _outcome(self, prompt: Prompt, exchange: Exchange, link: Link | None) -> Outcome:
        if prompt.request.envelope.counting:
            return Outcome(Forecast(Usage(uncached=prompt.tokens()), None, (), False))
        if exchange.refused:
            return Outcome(judge(prompt, exchange, None, self._store).forecast)
        earlier = None
        if link and (exchange.simulated or not link.exchange.simulated):  # a rehearsal cached nothing for real
            reach = self.reports[link.number - 1].outcome.forecast.reach
            earlier = Earlier(link.number, link.exchange, link.request, reach if _cached(link.exchange) else None)
        return judge(prompt, exchange, earlier, self._store)

    def _conversation(self, link: Link | None, prompt: Prompt, exchange: Exchange) -> int:
        if link:
            return link.conversation
        if retried := self._unanswered.pop(_opening_loose_key(prompt.request), None):
            return retried
        self.conversations.append(conversation_name(exchange, prompt.request))
        return len(self.conversations)

    def _remember(self, report: Report, prompt: Prompt) -> None:
        exchange, reply = report.exchange, report.exchange.reply()
        likeness = head_of(prompt), prompt.step.loose_key, report.conversation, bool(prompt.breakpoints)
        link = Link(report.number, exchange, report.request, reply, *likeness)
        self._links[report.number] = link
        self._lineage.add(link, report.against)
        if _cached(exchange):
            self._store.commit(report.outcome.forecast, start_of(exchange))
        if reply and not exchange.approximate and not report.request.continues_thread:
            self.origins.produced(report.number, prompt, reply)


def _in_batches(exchanges: Iterator[Exchange]) -> Iterator[Exchange]:
    """Reading a long line sweeps the processor's caches, so reading and analysing take turns less often."""
    batch: list[Exchange] = []
    try:
        for exchange in exchanges:
            batch.append(exchange)
            if len(batch) == _BATCH:
                yield from batch
                batch.clear()
    except InputError:
        yield from batch
        raise
    yield from batch


def _opening_loose_key(request: Request) -> int:
    return request.opening.loose_key if request.opening else 0


def _cached(exchange: Exchange) -> bool:
    """Unless the record says that nothing was."""
    return exchange.usage is None or exchange.usage.cached > 0
