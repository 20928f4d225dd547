"""A session summed up, in words."""

from collections.abc import Callable, Sequence

from inspector.api.path import spell
from inspector.api.wording import dollars, joined, plural
from inspector.present.report.reports import count
from inspector.session.report import Report
from inspector.session.totals import MissGroup, Totals

_RANGES_SHOWN = 6
_KINDS_SHOWN = 3  # under one cause; the rest are cheaper, and the table has them all


def headline(totals: Totals) -> str:
    misses = plural(totals.misses, "miss")
    if totals.lost_usd:
        misses += f" costing {dollars(totals.lost_usd, estimated=totals.estimated)}"
    return joined(
        plural(totals.requests, "request"),
        f"{'~' if totals.estimated else ''}{totals.hit_rate:.0%} read from the cache",
        dollars(totals.cost, estimated=totals.estimated),
        misses,
        f"{totals.rejected:,} rejected" if totals.rejected else None,
        f"{totals.failed:,} failed" if totals.failed else None,
    )


def ranking_row(loss: MissGroup, totals: Totals) -> str:
    tokens = count(loss.tokens, estimated=totals.estimated)
    usd = dollars(loss.usd, estimated=totals.estimated)
    return f"{loss.cause:<16}{plural(loss.misses, 'miss'):>10}{tokens:>12} tokens{usd:>11}"


def ranking(totals: Totals) -> list[str]:
    return [ranking_row(loss, totals) for loss in totals.losses]


def repeat_lines(loss: MissGroup, sources_of: Callable[[Report], list[str]] | None = None) -> list[str]:
    """Each distinct miss under a cause, with the requests that it recurs in."""
    lines = []
    for reports in loss.repeats[:_KINDS_SHOWN]:
        if miss := reports[0].miss:
            others = "".join(f"; also {reason.cause}" for reason in miss.also)
            details = {report.miss.reason.detail for report in reports if report.miss}
            alike = ", and the like" if len(details) > 1 else ""
            sources = ", ".join(sources_of(reports[0])) if sources_of else None
            lines.append(joined(f"{request_numbers(reports)}: {miss.reason.detail}{others}{alike}", sources))
    if hidden := loss.repeats[_KINDS_SHOWN:]:
        lines.append(f"and {plural(sum(map(len, hidden)), 'other')}")
    return lines


def waste_lines(totals: Totals) -> list[str]:
    lines = []
    if (unread := totals.unread_writes).tokens:
        lines.append(
            f"{plural(unread.requests, 'request')} wrote {count(unread.tokens, estimated=True)} tokens that were never"
            f" read, for {dollars(unread.usd, estimated=True)} above the price of plain input."
        )
    if (repeats := totals.uncached_repeats).tokens:
        lines.append(
            f"{plural(repeats.requests, 'request')} repeated {count(repeats.tokens, estimated=True)} tokens with no"
            f" caching, for {dollars(repeats.usd, estimated=True)} above the price of reading them."
        )
    if (stuck := totals.stuck) and (end := stuck.outcome.stuck_at):
        limit = stuck.request.catalog.limits["breakpoints"]
        lines.append(
            f"In request {stuck.number} the cache ends at {spell(end)}, and all {limit} breakpoints are in use."
            " One must move past what is repeated, since the API rejects one more."
        )
    if totals.without_history:
        lines.append(
            f"In {request_numbers(totals.without_history)} the model saw none of the thread's history: the upstream"
            " keeps no thread. Send the whole history, without `thread`."
        )
    return lines


def request_numbers(reports: Sequence[Report]) -> str:
    """Such as "requests 2-6, 9"."""
    runs: list[list[int]] = []
    for report in reports:
        if runs and runs[-1][-1] == report.number - 1:
            runs[-1].append(report.number)
        else:
            runs.append([report.number])
    listed = ", ".join(map(_range, runs[:_RANGES_SHOWN]))
    if hidden := sum(map(len, runs[_RANGES_SHOWN:])):
        listed += f" and {hidden:,} more"
    noun = "request" if len(reports) == 1 else "requests"
    return f"{noun} {listed}"


def _range(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return str(numbers[0])
    return f"{numbers[0]}-{numbers[-1]}"
