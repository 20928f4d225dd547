"""A session summed up."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from inspector.cache.misses import Miss
from inspector.session.report import Report
from inspector.session.waste import Waste, uncached_repeats, unread_writes

_NUMBER = re.compile(r"\d[\d,]*")
_ABOUT_THE_REQUEST = (None, 400, 404, 413)  # statuses; with none, the rejection is our prediction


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
