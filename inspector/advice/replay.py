"""Runs a log through the analysis again, as if some of its requests had been others."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.values import without
from inspector.rules.rule import Finding
from inspector.session.report import Report
from inspector.session.session import Session

# What a response says about the prompt that was really sent, and so not about a rewritten one.
_MEASURED = ("diagnostics", "context_management", "input_transformations")


def whole_exchange(report: Report) -> Exchange:
    """A thread's turn as an ordinary request: the server would hold the history as it was, not as it is rewritten."""
    if report.billed and report.request is not report.exchange.request:
        return report.whole_exchange
    return report.exchange


def rewritten_log(baseline: Sequence[Report], requests: Mapping[int, Request]) -> Iterator[Exchange]:
    for report in baseline:
        if report.number in requests:
            yield _sending(report.exchange, requests[report.number])
        else:
            yield report.exchange


def _sending(exchange: Exchange, request: Request) -> Exchange:
    """The reply stays, since later requests repeat it."""
    response = exchange.response
    if isinstance(response, dict):
        response = without(response, *_MEASURED)
    return replace(exchange, request=request, response=response)


def replayed(exchanges: Iterable[Exchange], ignore: Collection[str]) -> Iterator[Report]:
    return map(Session(ignore).add, exchanges)


def added_error(before: Sequence[Report], after: Sequence[Report]) -> tuple[int, Finding] | None:
    """The first error that a request has only after the rewriting, with the request's number."""
    for old, new in zip(before, after, strict=True):
        found = _errors(new)
        known = {finding.rule for finding in _errors(old)} if found else set()
        for finding in found:
            if finding.rule not in known:
                return new.number, finding
    return None


def _errors(report: Report) -> list[Finding]:
    """The old reply, or a doubt in the sources, makes an error a warning. A remedy may not count on either."""
    return [finding for finding in report.findings if "error" in (finding.severity, finding.rule.severity)]
