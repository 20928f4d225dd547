"""A run summed up for someone who has not seen it: what went wrong, where, what it cost and what to do."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial

from inspector.advice.shortlist import Shortlist
from inspector.api.path import spell
from inspector.api.wording import joined, plural
from inspector.present.remedies.advice import best_remedy_lines
from inspector.present.report.findings import fix_kind
from inspector.present.report.reports import miss_facts, verdict_of
from inspector.present.report.totals import headline
from inspector.rules.engine import errors
from inspector.rules.families.logged import rejected_by_api
from inspector.session.report import Report
from inspector.session.totals import totals

_MOST_LISTED = 10  # of each kind: more would scroll the headline off the screen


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
