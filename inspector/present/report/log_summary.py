"""A session summed up, in words."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial

from inspector.advice.adviser import Shortlist
from inspector.api.path import spell
from inspector.api.wording import dollars, joined, plural
from inspector.present.remedies.remedy_sentences import best_remedy_lines
from inspector.present.report.cache_use import count, miss_facts
from inspector.present.report.finding_words import fix_kind
from inspector.present.report.how_it_fared import has_failed, verdict_of
from inspector.present.spans import Spans
from inspector.rules.engine import errors
from inspector.rules.families.logged import rejected_by_api
from inspector.session.report import Report
from inspector.session.totals import MissGroup, Totals, WasteTally, totals

_RANGES_SHOWN = 6
_KINDS_SHOWN = 3  # under one cause; the rest are cheaper, and the table has them all


_MOST_LISTED = 10  # of each kind: more would scroll the headline off the screen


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


class LogTroubles:
    """Counts the failures and misses of a growing log, looking at each request once."""

    def __init__(self) -> None:
        self._reports: Sequence[Report] = ()
        self._count = 0
        self._failures = 0
        self._misses = 0
        self._waste = WasteTally()

    def take(self, reports: Sequence[Report]) -> None:
        last = self._count - 1
        is_same_log = 0 <= last < len(reports) and reports[last] is self._reports[last]
        if not is_same_log:
            self._count = 0
            self._failures = 0
            self._misses = 0
            self._waste = WasteTally()
        for report in reports[self._count :]:
            self._failures += has_failed(report)
            self._misses += report.lost_cache and not has_failed(report)
            self._waste.add(report)
        self._reports = reports
        self._count = len(reports)

    def counts(self) -> list[Spans]:
        counts: list[Spans] = []
        if self._failures:
            counts.append(((f"✖ {plural(self._failures, 'error')}", "failed"),))
        if self._misses:
            counts.append(((f"▲ {plural(self._misses, 'miss')}", "warning"),))
        return counts

    def waste(self) -> list[Spans]:
        """What was spent in vain without a miss, if anything."""
        usd = self._waste.unread_writes.usd + self._waste.uncached_repeats.usd
        if not usd:
            return []
        return [((f"▲ {dollars(usd, estimated=True)} wasted", "warning"),)]


def summary_lines(reports: Sequence[Report], shortlist: Shortlist, stopped: Mapping[str, int]) -> list[str]:
    """The headline, then the errors, then the misses. `stopped` counts the calls that went past the stand-in."""
    failures: dict[Hashable, list[Report]] = defaultdict(list)
    misses: dict[Hashable, list[Report]] = defaultdict(list)
    for report in reports:
        if report.rejected or report.exchange.failure:
            failures[verdict_of(report), report.exchange.failure].append(report)
        if report.miss and report.lost_cache:
            misses[report.miss.reason.cause, report.miss.reason.path].append(report)
    return [
        _headline(reports, sum(stopped.values())),
        *(f"  ✖ {sentence}" for sentence in stopped_sentences(stopped)),
        *_listed(list(failures.values()), _failure_lines),
        *_listed(list(misses.values()), partial(_miss_lines, shortlist)),
        *(best_remedy_lines(reports, shortlist) if reports else ()),
    ]


def stopped_sentences(stopped: Mapping[str, int]) -> list[str]:
    return [
        f"Stopped {plural(count, 'call')} to {address}. To be simulated, a client must read ANTHROPIC_BASE_URL."
        for address, count in stopped.items()
    ]


def _headline(reports: Sequence[Report], stopped: int) -> str:
    facts = [headline(totals(reports)) if reports else "0 requests"]
    if edited := sum(report.exchange.edited for report in reports):
        facts.append(f"{edited:,} edited")
    if simulated := sum(report.exchange.simulated for report in reports):
        facts.append(f"{simulated:,} simulated")  # never "all": a child may have made calls that we did not see
    if stopped:
        facts.append(f"{stopped:,} stopped")
    return joined(*facts)


def _failure_lines(report: Report) -> list[str]:
    if not report.rejected:
        return [f"✖ {report.exchange.failure}"]
    lines = [f"✖ {verdict_of(report)}"]
    predicted = [finding for finding in errors(report.findings) if finding.rule is not rejected_by_api]
    for finding in predicted[:1]:
        lines.append(f"{spell(finding.path) or 'request'}: {finding.message} [{finding.rule.name}]")
        if finding.fix:
            lines.append(f"{fix_kind(finding.fix).capitalize()}: {finding.fix.label}.")
    return lines


def _miss_lines(shortlist: Shortlist, report: Report) -> list[str]:
    assert report.miss
    what, *more = filter(None, miss_facts(report, shortlist))
    return [f"▲ {report.miss.reason.cause}: {what}", *more]


def _listed(groups: list[list[Report]], describe: Callable[[Report], list[str]]) -> Iterator[str]:
    """Each group of like requests is told by its first."""
    for first, *others in groups[:_MOST_LISTED]:
        heading, *details = describe(first)
        yield f"  #{first.number} {heading}"
        yield from (f"     {detail}" for detail in details)
        if others:
            yield f"     The same in {plural(len(others), 'later request')}."
    if len(groups) > _MOST_LISTED:
        yield f"  … and {len(groups) - _MOST_LISTED:,} more"
