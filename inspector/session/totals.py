"""A session summed up."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.cache.cost import dollars_of
from inspector.cache.misses import Miss
from inspector.lineage.links import Basis
from inspector.session.report import Report

_NUMBER = re.compile(r"\d[\d,]*")
_ABOUT_THE_REQUEST = (None, 400, 404, 413)  # statuses; with none, the rejection is our prediction


class Waste(Struct, frozen=True):
    requests: int = 0
    tokens: int = 0
    usd: float = 0


class MissGroup(Struct, frozen=True):
    """The misses that have one first cause."""

    cause: str
    misses: int
    tokens: int
    usd: float
    repeats: list[list[Report]]  # each list is one miss that recurs; the dearest is first


class Totals(Struct, frozen=True):
    requests: int
    rejected: int  # for what the request holds
    failed: int  # for another reason, such as an overloaded server
    hit_rate: float  # the share of all input tokens that was read from the cache
    cost: float | None
    losses: list[MissGroup]  # dearest first
    estimated: bool
    unread_writes: Waste
    uncached_repeats: Waste
    stuck: Report | None  # the dearest of those repeats that has no breakpoint left to add
    without_history: list[Report]  # turns of a thread that the upstream did not keep

    @property
    def misses(self) -> int:
        return sum(loss.misses for loss in self.losses)

    @property
    def lost_usd(self) -> float:
        return sum(loss.usd for loss in self.losses)


def gist_of(text: str) -> str:
    """What stays the same when a miss or a remark recurs: indices, sizes and times do not."""
    return _NUMBER.sub("", text)


def kind_of(miss: Miss) -> tuple[str, ...]:
    return tuple(reason.cause + gist_of(reason.detail) for reason in miss.reasons)


def _lost_usd(reports: list[Report]) -> float:
    return sum(report.miss.lost_usd or 0 for report in reports if report.miss)


def _losses(billed: list[Report]) -> list[MissGroup]:
    by_cause: defaultdict[str, dict[tuple[str, ...], list[Report]]] = defaultdict(dict)
    for report in billed:
        if report.miss and report.miss.is_loss:
            by_cause[report.miss.reason.cause].setdefault(kind_of(report.miss), []).append(report)
    losses = []
    for cause, by_kind in by_cause.items():
        reports = [report for repeats in by_kind.values() for report in repeats]
        loss = MissGroup(
            cause=cause,
            misses=len(reports),
            tokens=sum(report.miss.lost_tokens for report in reports if report.miss),
            usd=_lost_usd(reports),
            repeats=sorted(by_kind.values(), key=_lost_usd, reverse=True),
        )
        losses.append(loss)
    return sorted(losses, key=lambda loss: (loss.usd, loss.tokens), reverse=True)


def totals(reports: Sequence[Report]) -> Totals:
    billed = [report for report in reports if report.billed]
    costs = [report.cost for report in billed if report.cost is not None]
    read = sum(report.usage.read for report in billed)
    sent = sum(report.usage.total for report in billed)
    is_all_recorded = all(report.exchange.usage and not report.exchange.simulated for report in billed)
    unanswered = [report for report in reports if report.rejected or report.exchange.failed]
    rejected = [report for report in unanswered if report.rejected and report.exchange.status in _ABOUT_THE_REQUEST]
    stuck = [report for report in billed if report.outcome.stuck_at]
    return Totals(
        requests=len(reports),
        rejected=len(rejected),
        failed=len(unanswered) - len(rejected),
        hit_rate=read / max(1, sent),
        cost=sum(costs) if costs or not billed else None,
        losses=_losses(billed),
        estimated=len(costs) < len(billed) or not is_all_recorded,
        unread_writes=unread_writes(reports),
        uncached_repeats=uncached_repeats(reports),
        stuck=max(stuck, key=lambda report: report.outcome.uncached_repeat, default=None),
        without_history=[report for report in billed if report.outcome.unseen_history],
    )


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
