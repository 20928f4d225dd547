"""A session summed up."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from inspector.api.wording import dollars, plural
from inspector.cache.misses import Miss
from inspector.session.report import Report, count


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

    def headline(self) -> str:
        misses, lost = sum(loss.misses for loss in self.losses), sum(loss.usd for loss in self.losses)
        facts = [
            plural(self.requests, "request"),
            f"{'~' if self.estimated else ''}{self.hit_rate:.0%} read from the cache",
            dollars(self.cost, estimated=self.estimated),
            plural(misses, "miss") + (f" costing {dollars(lost, estimated=self.estimated)}" if lost else ""),
        ]
        return " · ".join(facts + ([f"{self.rejected:,} rejected"] if self.rejected else []))

    def ranking(self) -> list[str]:
        return [
            f"{loss.cause:<16}{plural(loss.misses, 'miss'):>10}"
            f"{count(loss.tokens, estimated=self.estimated):>12} tokens"
            + dollars(loss.usd, estimated=self.estimated).rjust(11)
            for loss in self.losses
        ]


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
