"""A session summed up, in words."""

from inspector.api.wording import dollars, plural
from inspector.present.reports import count
from inspector.session.totals import Totals


def headline(totals: Totals) -> str:
    misses, lost = sum(loss.misses for loss in totals.losses), sum(loss.usd for loss in totals.losses)
    facts = [
        plural(totals.requests, "request"),
        f"{'~' if totals.estimated else ''}{totals.hit_rate:.0%} read from the cache",
        dollars(totals.cost, estimated=totals.estimated),
        plural(misses, "miss") + (f" costing {dollars(lost, estimated=totals.estimated)}" if lost else ""),
    ]
    return " · ".join(facts + ([f"{totals.rejected:,} rejected"] if totals.rejected else []))


def ranking(totals: Totals) -> list[str]:
    return [
        f"{loss.cause:<16}{plural(loss.misses, 'miss'):>10}"
        f"{count(loss.tokens, estimated=totals.estimated):>12} tokens"
        + dollars(loss.usd, estimated=totals.estimated).rjust(11)
        for loss in totals.losses
    ]
