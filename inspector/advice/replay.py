"""Analyses a log again by prediction alone, as it was sent and as if some of its requests had been others."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.values import without
from inspector.lineage.links import Basis
from inspector.rules.families.logged import rejected_by_api
from inspector.rules.rule import Finding
from inspector.session.recorded_usage import without_usage
from inspector.session.report import Report
from inspector.session.session import Session

# What a response says about the prompt that was really sent, and so not about a rewritten one.
_MEASURED = ("diagnostics", "context_management", "input_transformations")


class AbandonedError(Exception):
    """No one waits for the replay any longer."""


class Replay(Struct, frozen=True):
    exchanges: Sequence[Exchange]  # the whole log as rewritten, without usage
    reports: Sequence[Report]
    error: tuple[int, Finding] | None  # the first that the rewriting adds, with its request's number


class Replayer:
    """Replays one log. A replay begins at the first request that changes, from a fork of the session there."""

    def __init__(self, reports: Sequence[Report], ignore: Collection[str]) -> None:
        self.analysed = 0  # requests, in all replays so far
        self.is_abandoned = False  # another thread may set it
        self._sent = reports
        # No price depends on the troubles of a run. They are only for showing beside the log's own.
        session = Session(ignore, with_troubles=any(report.troubles for report in reports))
        self._unchanged = {0: session}  # by the number of requests that each has been given

    @cached_property
    def baseline(self) -> Sequence[Report]:
        """What is predicted of the log as it was sent. A log without usage has been analysed in that way already."""
        is_unchanged = self._exchanges == [report.exchange for report in self._sent]
        has_drafts = any(report.basis is Basis.MADE_FROM for report in self._sent)  # a replay links them anew
        return self._sent if is_unchanged and not has_drafts else self._unchanged_replay()

    def replay(self, requests: Mapping[int, Request]) -> Replay:
        """The log with these requests in place of those of the same numbers."""
        exchanges = list(self._exchanges)
        for number, request in requests.items():
            exchanges[number - 1] = _sending(exchanges[number - 1], request)
        unchanged = min(requests) - 1
        reports = self._continued(self._session_after(unchanged), exchanges[unchanged:]).reports
        return Replay(exchanges=exchanges, reports=reports, error=self._added_error(reports))

    def _added_error(self, reports: Sequence[Report]) -> tuple[int, Finding] | None:
        for report in reports:
            found = _errors(report)
            # The log's own reports lack the findings on the requests that the API took.
            old = _errors(self._unchanged_replay()[report.number - 1]) if found else []
            known = {finding.rule for finding in old}
            for finding in found:
                if finding.rule not in known:
                    return report.number, finding
        return None

    def _unchanged_replay(self) -> Sequence[Report]:
        return self._session_after(len(self._sent)).reports

    @cached_property
    def _exchanges(self) -> list[Exchange]:
        return [without_usage(whole_exchange(report)) for report in self._sent]

    def _session_after(self, count: int) -> Session:
        """A session that has been given the first `count` requests, unchanged."""
        if count not in self._unchanged:
            nearest = max(known for known in self._unchanged if known < count)
            self._unchanged[count] = self._continued(self._unchanged[nearest], self._exchanges[nearest:count])
        return self._unchanged[count]

    def _continued(self, session: Session, exchanges: Iterable[Exchange]) -> Session:
        twin = session.fork()
        for exchange in exchanges:
            if self.is_abandoned:
                raise AbandonedError
            twin.add(exchange)
            self.analysed += 1
        return twin


def whole_exchange(report: Report) -> Exchange:
    """The exchange with a thread's turn as an ordinary request, since the server would hold the history as it was."""
    if report.billed and report.request is not report.exchange.request:
        return report.whole_exchange
    return report.exchange


def _sending(exchange: Exchange, request: Request) -> Exchange:
    """The exchange with another request. The reply stays, since later requests repeat it."""
    response = exchange.response
    if isinstance(response, dict):
        response = without(response, *_MEASURED)
    return replace(exchange, request=request, response=response)


def _errors(report: Report) -> list[Finding]:
    """The findings that are errors, or may be.

    The old reply, or a doubt in the sources, makes an error a warning. A remedy may not count on either.
    A recorded refusal is left out: it answered the request as it was sent, so no rewriting can have caused it.
    """
    predicted = (finding for finding in report.findings if finding.rule is not rejected_by_api)
    return [finding for finding in predicted if "error" in (finding.severity, finding.rule.severity)]
