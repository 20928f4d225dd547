"""The text of the pages that open over the view."""

from collections.abc import Iterable, Iterator
from itertools import islice

from inspector.api.path import spell
from inspector.api.request import Request
from inspector.api.wording import plural
from inspector.editing.view import View
from inspector.present.differences import difference_lines
from inspector.present.effects import effect_sentence
from inspector.present.reports import cache_facts, miss_facts, verdict_of
from inspector.present.spans import HANG, Spans, sentence, sliced, stacked
from inspector.present.traffic import mark_of
from inspector.rules.book import spelled_out
from inspector.rules.rule import GLYPHS, Finding
from inspector.session.effect import Effect
from inspector.session.report import APPROXIMATE, Report
from inspector.tui.highlight import json_spans

# A page is laid out all at once, so it must stay small.
_MOST_LINES = 2_000
_LONGEST_LINE = 2_000  # characters


def plain(lines: Iterable[str], role: str = "") -> Spans:
    return _page(sentence(line, role) for line in lines)


def table(rows: Iterable[tuple[str, str]], width: int, role: str = "dim") -> Spans:
    return stacked(((f"{name:<{width}}", role), HANG, (value, "")) for name, value in rows)


def diff(old: Request, new: Request) -> Spans:
    return _page(difference_lines(old, new)) or (("The requests are the same.", "dim"),)


def explanation(finding: Finding) -> Spans:
    rule = finding.rule
    place = (f"{GLYPHS[finding.severity]} {spell(finding.path) or 'request'}  ", finding.severity)
    lines: list[Spans] = [(place, *sentence(finding.message)), (), sentence(rule.explanation)]
    if finding.api_message or finding.error_code:
        code = f" ({finding.error_code})" if finding.error_code else ""
        lines += [(), (("The API says: ", "bold"), (f"{finding.api_message or ''}{code}", "dim"))]
    lines += [(), (("Fails", "error"),), json_spans(spelled_out(rule.failing))]
    lines += [(), (("Passes", "good"),), json_spans(spelled_out(rule.passing))]
    return stacked(lines)


def effect_lines(subject: str, effect: Effect) -> Spans:
    lines: list[Spans] = [((f"{subject} {effect_sentence(effect)}.", "good" if effect.harmless else "warning"),)]
    if effect.miss:
        lines += [sentence(f"{reason.cause}: {reason.detail}") for reason in effect.miss.reasons]
        lines.append(sentence(effect.miss.reason.remedy, "dim"))
    return stacked(lines)


def why(view: View) -> Spans:
    """What the cache did with a request, or would do with an edit."""
    if view.effect:
        return effect_lines("This edit", view.effect)
    report = view.report
    lineage = f"continues request {report.against}" if report.against else "starts a conversation"
    caution = f" ({APPROXIMATE})" if report.exchange.approximate else ""
    lines: list[Spans] = [((f"Request {report.number} {lineage}", "bold"), (caution, "dim")), ()]
    lines += _outcome(report)
    lines += map(sentence, cache_facts(report))
    if stale := report.stale_thinking:
        lines.append(((f"{plural(len(stale), 'thinking block')} stale, from {spell(stale[0])}", "warning"),))
    return stacked(lines)


def _outcome(report: Report) -> Iterator[Spans]:
    sign, role = mark_of(report)
    if report.miss and not report.rejected:
        what, *where, remedy = miss_facts(report)
        yield (f"{sign} {report.miss.reason.cause}  ".lstrip(), role), *sentence(what)
        yield from map(sentence, where)
        yield ()
        yield ("Instead: ", "good"), *sentence(remedy)
        yield ()
    elif report.against or not report.billed:
        verdict = verdict_of(report) or "It lost nothing of what that one had cached."
        yield sentence(verdict, role if report.rejected else "")
        yield ()


def _page(lines: Iterable[Spans]) -> Spans:
    shown = [sliced(line, 0, _LONGEST_LINE) for line in islice(lines, _MOST_LINES + 1)]
    if len(shown) > _MOST_LINES:
        shown[-1] = (("…", "dim"),)
    return stacked(shown)
