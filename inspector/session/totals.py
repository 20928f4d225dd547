"""A session summed up."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from inspector.cache.misses import Miss
from inspector.session.report import Report


class Loss(Struct, frozen=True):
    cause: str
    misses: int
    tokens: int
    usd: float


class Totals(Struct, frozen=True):
    requests: int
    rejected: int
    hit_rate: float  # the share of all input tokens that was read from the cache
    cost: float | None
    losses: list[Loss]  # dearest first
    estimated: bool


def totals(reports: Sequence[Report]) -> Totals:
    billed = [report for report in reports if report.billed]
    by_cause: defaultdict[str, list[Miss]] = defaultdict(list)
    for report in billed:
        if report.miss and report.miss.is_loss:
            by_cause[report.miss.reason.cause].append(report.miss)
    losses = [
        Loss(cause, len(misses), sum(x.lost_tokens for x in misses), sum(x.lost_usd or 0 for x in misses))
        for cause, misses in by_cause.items()
    ]
    costs, usages = [report.cost for report in billed], [report.usage for report in billed]
    known = [cost for cost in costs if cost is not None]
    return Totals(
        len(reports),
        sum(report.rejected for report in reports),
        sum(usage.read for usage in usages) / max(1, sum(usage.total for usage in usages)),
        sum(known) if known or not costs else None,
        sorted(losses, key=lambda loss: (-loss.usd, -loss.tokens)),
        len(known) < len(costs) or any(report.exchange.usage is None for report in billed),
    )
