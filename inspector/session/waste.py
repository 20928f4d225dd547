"""Money that the cache could have saved although no request missed it."""

from collections.abc import Sequence

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.cache.cost import dollars_of
from inspector.lineage.links import Basis
from inspector.session.report import Report


class Waste(Struct, frozen=True):
    requests: int = 0
    tokens: int = 0
    usd: float = 0


def unread_writes(reports: Sequence[Report]) -> Waste:
    """Writes that no later request read, at what they cost above plain input.

    Those that a miss accounts for are left out. So is the last turn of a conversation or of the log, since no client
    can know that it is the last.
    """
    billed = [report for report in reports if report.billed]
    accounted: set[int | None] = set()
    read: set[tuple[int, int]] = set()
    read_on_record: set[int] = set()
    for report in billed:
        if entry := report.outcome.forecast.entry:
            read.add((entry.writer, entry.key))
        elif report.usage.read:  # the record shows a read that we did not predict
            rewritten = report.outcome.forecast.writes[:1]
            read_on_record.update(prefix.key for prefix in rewritten)
        if report.lost_cache and report.miss:
            accounted |= {report.number, report.miss.against}
        if report.against and report.basis is not Basis.READS_ALONG:
            accounted |= {report.number, report.against}
    waste = Waste()
    for report in billed[:-1]:
        if report.number in accounted or report.exchange.approximate:
            continue
        if any(prefix.key in read_on_record for prefix in report.outcome.forecast.writes):
            continue
        if tokens := _unread_tokens(report, read):
            written = Usage(write=tokens, write_1h=min(tokens, report.usage.write_1h))
            waste = _plus(waste, report, paid=written, instead=Usage(uncached=tokens))
    return waste


def _unread_tokens(report: Report, read: set[tuple[int, int]]) -> int:
    forecast = report.outcome.forecast
    if not forecast.usage.write:
        return 0
    ends = [prefix.tokens for prefix in forecast.writes if (report.number, prefix.key) in read]
    used = max(ends, default=forecast.usage.read)
    unread_share = (forecast.usage.cached - used) / forecast.usage.write
    return round(max(0, unread_share) * report.usage.write)


def uncached_repeats(reports: Sequence[Report]) -> Waste:
    """Prefixes that were sent again without being cached, at what they cost above a read."""
    waste = Waste()
    for report in reports:
        tokens = report.outcome.uncached_repeat
        if tokens and report.billed:
            waste = _plus(waste, report, paid=Usage(uncached=tokens), instead=Usage(read=tokens))
    return waste


def _plus(waste: Waste, report: Report, *, paid: Usage, instead: Usage) -> Waste:
    bill = report.bill
    usd = 0.0
    if bill and bill.calls:
        price = bill.calls[0].price
        usd = dollars_of(paid, price) - dollars_of(instead, price)
    return Waste(requests=waste.requests + 1, tokens=waste.tokens + paid.total, usd=waste.usd + usd)
