"""A log summed up in words: its headline, its misses and waste, the header's counts, and the summary of a run."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial

from inspector.advice.adviser import Shortlist
from inspector.api.path import spell, spell_place
from inspector.api.wording import dollars, joined, plural, request_numbers, token_figure
from inspector.present.remedies.remedy_sentences import best_remedy_lines, remedy_sentence
from inspector.present.report.cache_use import miss_facts
from inspector.present.report.finding_words import fix_kind
from inspector.present.report.how_it_fared import trouble_mark, verdict_of
from inspector.present.spans import Spans
from inspector.rules.engine import errors
from inspector.rules.families.logged import rejected_by_api
from inspector.rules.rule import GLYPHS, RANKS, Finding
from inspector.session.episodes import Episode, Episodes
from inspector.session.losses import (
    MissGroup,
    WasteTally,
    dearest_first,
    misses_by_cause,
    misses_by_kind,
)
from inspector.session.recurrence import failure_kind
from inspector.session.report import Report
from inspector.session.totals import Totals, totals

_KINDS_SHOWN = 3  # under one cause; the rest are cheaper, and the table has them all


_MOST_LISTED = 10  # of each kind: more would scroll the headline off the screen


def headline(summed: Totals) -> str:
    estimated = summed.estimated or summed.unpriced > 0
    misses = plural(summed.misses, "miss")
    if summed.lost_usd:
        misses += f" costing {dollars(summed.lost_usd, estimated=estimated)}"
    return joined(
        plural(summed.all_requests, "request"),
        f"{'~' if summed.estimated else ''}{summed.hit_rate:.0%} read from the cache",
        dollars(summed.usd, estimated=estimated),
        misses if summed.can_tell_misses else None,
        _untold_misses(summed),
        f"{summed.rejected:,} rejected" if summed.rejected else None,
        f"{summed.failed:,} failed" if summed.failed else None,
    )


def _untold_misses(summed: Totals) -> str:
    if not summed.without_content:
        return ""
    if summed.without_content == summed.requests:
        return "misses cannot be told"
    return f"misses cannot be told for {plural(summed.without_content, 'request')}"


def ranking_row(group: MissGroup) -> str:
    """The misses that have one cause, as a row of a table."""
    tokens = token_figure(group.tokens, estimated=group.estimated)
    usd = dollars(group.usd, estimated=group.estimated)
    return f"{group.cause:<16}{plural(len(group.reports), 'miss'):>10}{tokens:>12} tokens{usd:>11}"


def ranking(reports: Sequence[Report]) -> list[str]:
    """A row for each cause of misses, the dearest first."""
    return list(map(ranking_row, dearest_first(misses_by_cause(reports))))


def repeat_lines(group: MissGroup, sources_of: Callable[[Report], list[str]]) -> list[str]:
    """Each distinct miss under a cause, with the requests that it recurs in."""
    kinds = dearest_first(misses_by_kind(group.reports))
    lines = []
    for kind in kinds[:_KINDS_SHOWN]:
        first = kind.misses[0]
        others = "".join(f"; also {reason.cause}" for reason in first.also)
        alike = ", and the like" if any(miss.reason.detail != first.reason.detail for miss in kind.misses) else ""
        sources = ", ".join(sources_of(kind.reports[0]))
        lines.append(joined(f"{request_numbers(kind.numbers)}: {first.reason.detail}{others}{alike}", sources))
    if hidden := sum(len(kind.reports) for kind in kinds[_KINDS_SHOWN:]):
        lines.append(f"and {plural(hidden, 'other')}")
    return lines


def waste_lines(reports: Sequence[Report]) -> list[str]:
    """What went wrong with the cache although no request missed it."""
    billed = [report for report in reports if report.billed]
    waste = WasteTally(billed)
    lines = []
    if (unread := waste.unread_writes).tokens:
        lines.append(
            f"{plural(unread.requests, 'request')} wrote {token_figure(unread.tokens, estimated=True)} tokens"
            f" that were never read, for {dollars(unread.usd, estimated=True)} above the price of plain input."
        )
    if (repeats := waste.uncached_repeats).tokens:
        lines.append(
            f"{plural(repeats.requests, 'request')} repeated {token_figure(repeats.tokens, estimated=True)} tokens"
            f" with no caching, for {dollars(repeats.usd, estimated=True)} above the price of reading them."
        )
    all_stuck = (report for report in billed if report.outcome.stuck_at)
    stuck = max(all_stuck, key=lambda report: report.outcome.uncached_repeat, default=None)
    if stuck and (end := stuck.outcome.stuck_at):
        limit = stuck.request.catalog.limits["breakpoints"]
        lines.append(
            f"In request {stuck.number} the cache ends at {spell(end)}, and all {limit} breakpoints are in use."
            " One must move past what is repeated, since the API rejects one more."
        )
    if without_history := [report.number for report in billed if report.outcome.unseen_history]:
        lines.append(
            f"In {request_numbers(without_history)} the model saw none of the thread's history: the upstream"
            " keeps no thread. Send the whole history, without `thread`."
        )
    return lines


class LogCounts:
    """Counts the failures, troubles and misses of a growing log, looking at each request once."""

    def __init__(self) -> None:
        self._reports: Sequence[Report] = ()
        self._totals = Totals()
        self._waste = WasteTally()
        self._episodes = Episodes()
        self._troubles: list[Finding] = []

    def take(self, reports: Sequence[Report]) -> None:
        last = self._totals.all_requests - 1
        is_same_log = 0 <= last < len(reports) and reports[last] is self._reports[last]
        if not is_same_log:
            self._totals = Totals()
            self._waste = WasteTally()
            self._episodes = Episodes()
        new = reports[self._totals.all_requests :]
        for report in new:
            self._totals.add(report)
            self._waste.add(report)
            self._episodes.add(report)
        if new or not is_same_log:
            self._troubles = [episode.finding for episode in self._episodes.in_order()]
        self._reports = reports

    @property
    def has_gone_wrong(self) -> bool:
        return bool(self._troubles or self._totals.rejected or self._totals.failed)

    def counts(self) -> list[Spans]:
        counts: list[Spans] = []
        if failures := self._totals.rejected + self._totals.failed:
            counts.append(((f"✖ {plural(failures, 'error')}", "failed"),))
        if self._troubles:
            sign, role = trouble_mark(self._troubles)
            counts.append(((f"{sign} {plural(len(self._troubles), 'trouble')}", role),))
        if self._totals.misses:
            counts.append(((f"▲ {plural(self._totals.misses, 'miss')}", "warning"),))
        elif self._totals.without_content:
            counts.append((("misses cannot be told", "dim"),))
        return counts

    def waste(self) -> list[Spans]:
        """The money that was wasted without a miss, if any."""
        usd = self._waste.unread_writes.usd + self._waste.uncached_repeats.usd
        if not usd:
            return []
        return [((f"▲ {dollars(usd, estimated=True)} wasted", "warning"),)]


# A run, for someone who has not seen it


def summary_lines(reports: Sequence[Report], shortlist: Shortlist, stopped: Mapping[str, int]) -> list[str]:
    """The headline, the errors, the troubles and the misses. `stopped` counts the calls that missed the simulator."""
    failures: dict[Hashable, list[Report]] = defaultdict(list)
    for report in reports:
        if report.went_wrong:
            failures[failure_kind(report)].append(report)
    misses = [group.reports for group in misses_by_kind(reports)]
    return [
        _run_headline(reports, sum(stopped.values())),
        *(f"  ✖ {sentence}" for sentence in stopped_sentences(stopped)),
        *_listed(list(failures.values()), _failure_lines),
        *_trouble_lines(reports),
        *_listed(misses, partial(_miss_lines, shortlist)),
        *(best_remedy_lines(reports, shortlist) if reports else ()),
    ]


def stopped_sentences(stopped: Mapping[str, int]) -> list[str]:
    return [
        f"Stopped {plural(count, 'call')} to {address}. To be simulated, a client must read ANTHROPIC_BASE_URL."
        for address, count in stopped.items()
    ]


def _run_headline(reports: Sequence[Report], stopped: int) -> str:
    facts = [headline(totals(reports)) if reports else "0 requests"]
    if edited := sum(bool(report.exchange.edited or report.exchange.model_content) for report in reports):
        facts.append(f"{edited:,} edited")
    if discarded := sum(report.exchange.discarded for report in reports):
        facts.append(f"{discarded:,} discarded")
    replayed = sum(report.exchange.replayed for report in reports)
    if replayed:
        facts.append(f"{replayed:,} replayed")
    if simulated := sum(report.exchange.simulated for report in reports) - replayed:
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
        lines.append(f"{spell_place(finding.path)}: {finding.message} [{finding.rule.name}]")
        if finding.fix:
            lines.append(f"{fix_kind(finding.fix).capitalize()}: {finding.fix.label}.")
    return lines


def _trouble_lines(reports: Sequence[Report]) -> Iterator[str]:
    """What went wrong in the agent's run, the gravest first and each kind once."""
    kinds: dict[Hashable, list[Episode]] = defaultdict(list)
    for episode in Episodes(reports).in_order():
        kinds[episode.finding.rule, episode.finding.message].append(episode)
    gravest_first = sorted(kinds.values(), key=lambda episodes: RANKS[episodes[0].finding.severity])
    for first, *others in gravest_first[:_MOST_LISTED]:
        trouble = first.finding
        yield f"  #{first.report.number} {GLYPHS[trouble.severity]} {trouble.message} [{trouble.rule.name}]"
        if others:
            yield f"     The same {plural(len(others), 'more time')}."
    if len(kinds) > _MOST_LISTED:
        yield f"  … and {len(kinds) - _MOST_LISTED:,} more"


def _miss_lines(shortlist: Shortlist, report: Report) -> list[str]:
    assert report.miss
    facts = miss_facts(report.miss, remedy_sentence(report, shortlist))
    return [f"▲ {report.miss.reason.cause}: {facts.what}", *facts.more, *filter(None, [facts.remedy])]


def _listed(groups: list[list[Report]], describe: Callable[[Report], list[str]]) -> Iterator[str]:
    """The lines for groups of like requests, each told by its first."""
    for first, *others in groups[:_MOST_LISTED]:
        heading, *details = describe(first)
        yield f"  #{first.number} {heading}"
        yield from (f"     {detail}" for detail in details)
        if others:
            yield f"     The same in {plural(len(others), 'later request')}."
    if len(groups) > _MOST_LISTED:
        yield f"  … and {len(groups) - _MOST_LISTED:,} more"
