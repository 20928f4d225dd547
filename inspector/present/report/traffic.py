"""A request among others: its sign, its agent, what it is and how it fared. The timeline and the table show these."""

from collections.abc import Sequence
from string import ascii_lowercase

from inspector.api.wording import joined, plural
from inspector.present.report.reports import loss_line, usage_line, verdict_of
from inspector.present.spans import Span, Spans, sentence
from inspector.session.purposes import Purpose
from inspector.session.report import APPROXIMATE, Report

NO_MARK: Span = ("", "dim")

_AGENT_ROLES = ("blue", "pink", "teal", "violet", "accent")  # none of them means good, bad or cached


def has_failed(report: Report) -> bool:
    """It was refused, would be, or got no answer."""
    return report.rejected or report.exchange.failed


def mark_of(report: Report) -> Span:
    """The most important thing about a request, in one sign."""
    if has_failed(report):
        return "✖", "error"
    if report.lost_cache:
        return "▲", "warning"
    return event_of(report)


def event_of(report: Report) -> Span:
    label = report.label
    if label.kind is Purpose.COMPACTION or label.compacted:
        return "≡", "keyword"
    if report.exchange.simulated:
        return "○", "dim"
    if label.kind is Purpose.COUNT:
        return "#", "dim"
    if label.kind is Purpose.PROMPT:
        return "»", "bold"
    return NO_MARK


def agent_of(report: Report) -> Span:
    """A letter and a colour for each conversation. They repeat in a log that has very many."""
    index = report.conversation - 1
    return ascii_lowercase[index % len(ascii_lowercase)], _AGENT_ROLES[index % len(_AGENT_ROLES)]


def label_of(group: Sequence[Report]) -> str:
    """Of one request, or of a run of token counts."""
    if len(group) > 1:
        return plural(len(group), "token count")
    report = group[0]
    if report.exchange.edited:
        return f"edited: {report.label.text}"
    return report.label.text


def trouble_of(report: Report) -> Spans:
    """One sentence on a request that failed or missed the cache, and nothing for any other."""
    sign, role = mark_of(report)
    if has_failed(report):
        return sentence(f"{sign} {verdict_of(report)}", role)
    if report.miss and report.lost_cache:
        miss = report.miss
        others = plural(len(miss.also), "more cause") if miss.also else ""
        facts = joined(f"miss: {miss.reason.detail}", others, f"lost {loss_line(miss)}")
        return sentence(f"{sign} {facts}", role)
    return ()


def cautions_of(report: Report) -> str:
    """How far what is shown of a request can be trusted, and what surprised us about it."""
    exchange = report.exchange
    facts = []
    if exchange.approximate:
        facts.append(APPROXIMATE)
    if exchange.simulated:
        facts.append("simulated")
    if exchange.edited:
        facts.append("edited before it was sent")
    if report.miss and not report.lost_cache and not report.rejected:
        facts.append(verdict_of(report))
    return joined(*facts, report.outcome.remark, exchange.failure if exchange.accepted else "")


def usage_of(report: Report) -> str:
    if not report.billed:
        return ""
    return usage_line(report.usage, estimated=report.estimated)
