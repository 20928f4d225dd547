"""The text of the pages that open over the view."""

from collections.abc import Iterable
from itertools import islice

from inspector.api.path import spell
from inspector.api.request import Request
from inspector.api.wording import plural
from inspector.editing.view import View
from inspector.present.effects import effect_sentence
from inspector.present.reports import cache_facts, figures_of, miss_facts, verdict_of
from inspector.present.totals import headline, ranking
from inspector.rules.book import spelled_out
from inspector.rules.rule import GLYPHS, Finding
from inspector.session.diff import changes
from inspector.session.effect import Effect
from inspector.session.report import APPROXIMATE, Report
from inspector.session.totals import totals
from inspector.tui.highlight import json_spans
from inspector.tui.keys import KEYS, shown
from inspector.tui.spans import HANG, Spans, sentence, stacked
from inspector.tui.timeline import mark_of

_MOST_CHANGES, _MOST_LINES = 200, 2_000
_COLUMNS = "{:>5} {:>4} {:>8} {:>8} {:>8} {:>8}  "
COLUMN_NAMES: Spans = ((" " + _COLUMNS.format("#", "conv", "read", "written", "uncached", "cost"), "dim"),)
_LEGEND = (
    ("✖ ▲ ●", "an error, which the API rejects; a warning; a note"),
    ("░", "the inspector's remark, which the model does not see"),
    ("◆", "a cache breakpoint, with the size of its prefix"),
    ("█ ▒", "read from the cache; written to it"),
    ("*", "changed since it was loaded or last sent"),
    ("~ +", "an estimate; one that leaves out parts of unknown size"),
)


def plain(lines: Iterable[str], role: str = "") -> Spans:
    shown = list(islice(lines, _MOST_LINES + 1))
    return stacked(
        sentence(line, role) for line in (*shown[:_MOST_LINES], *(["…"] if len(shown) > _MOST_LINES else []))
    )


def table(rows: Iterable[tuple[str, str]], width: int, role: str = "dim") -> Spans:
    return stacked(((f"{name:<{width}}", role), HANG, (value, "")) for name, value in rows)


def help_page() -> Spans:
    lines: list[Spans] = []
    for group, keys in KEYS.items():
        lines += [((group, "bold"),), table(((" ".join(shown(key)), key.help) for key in keys), 13, "key"), ()]
    return stacked([*lines, (("Signs", "bold"),), table(_LEGEND, 13, "key")])


def explanation(finding: Finding) -> Spans:
    rule = finding.rule
    lines: list[Spans] = [
        (
            (f"{GLYPHS[finding.severity]} {spell(finding.path) or 'request'}  ", finding.severity),
            *sentence(finding.message),
        )
    ]
    lines += [(), sentence(rule.explanation)]
    if finding.api_message or finding.error_code:
        code = f" ({finding.error_code})" if finding.error_code else ""
        lines += [(), (("The API says: ", "bold"), (f"{finding.api_message or ''}{code}", "dim"))]
    for heading, role, example in (("Fails", "error", rule.failing), ("Passes", "good", rule.passing)):
        lines += [(), ((heading, role),), json_spans(spelled_out(example))]
    return stacked(lines)


def effect_lines(subject: str, effect: Effect) -> Spans:
    lines: list[Spans] = [((f"{subject} {effect_sentence(effect)}.", "good" if effect.harmless else "warning"),)]
    if effect.miss:
        reason = effect.miss.reason
        lines += [sentence(f"{reason.cause}: {reason.detail}"), sentence(reason.remedy, "dim")]
    return stacked(lines)


def diff(old: Request, new: Request) -> Spans:
    """Signs mark the changed words, as well as colour."""
    signs = {"same": ("", "", "dim"), "removed": ("[-", "-]", "removed"), "added": ("{+", "+}", "added")}
    found = list(islice(changes(old, new), _MOST_CHANGES + 1))
    lines: list[Spans] = []
    for change in found[:_MOST_CHANGES]:
        words = [(signs[mark], text.replace("\n", "↵")) for mark, text in change.spans]
        spans = (span for (start, end, role), text in words for span in ((start, "line"), (text, role), (end, "line")))
        lines += [((change.heading, "name"),), (("  ", ""), *spans)]
    more = [((f"Only the first {_MOST_CHANGES} changes are shown.", "dim"),)] if len(found) > _MOST_CHANGES else []
    return stacked(lines + more) or (("The requests are the same.", "dim"),)


def why(view: View) -> Spans:
    report = view.report
    if view.effect:
        return effect_lines("This edit", view.effect)
    glyph, role = mark_of(report)
    continues = f"continues request {report.against}" if report.against else "starts a conversation"
    lines = [
        (
            (f"Request {report.number} {continues}", "bold"),
            (f" ({APPROXIMATE})" if report.exchange.approximate else "", "dim"),
        ),
        (),
    ]
    if report.miss and not report.rejected:
        what, *where, remedy = miss_facts(report)
        lines += [((f"{glyph} {report.miss.reason.cause}  ", role), *sentence(what)), *map(sentence, where), ()]
        lines += [(("Instead: ", "good"), *sentence(remedy)), ()]
    elif report.against or not report.billed:
        lines += [
            sentence(
                verdict_of(report) or "It lost nothing of what that one had cached.", role if report.rejected else ""
            ),
            (),
        ]
    lines += map(sentence, cache_facts(report))
    if stale := report.stale_thinking:
        lines.append(((f"{plural(len(stale), 'thinking block')} stale, from {spell(stale[0])}", "warning"),))
    return stacked(lines)


def table_heading(reports: list[Report]) -> Spans:
    summed = totals(reports)
    return stacked(
        [((headline(summed), "bold"),), *(((line, "warning"),) for line in ranking(summed)), (), COLUMN_NAMES]
    )


def table_row(report: Report) -> Spans:
    (glyph, role), figures = mark_of(report), figures_of(report)
    what = report.miss.reason.detail if report.miss and report.billed else verdict_of(report)
    return (
        (_COLUMNS.format(report.number, report.conversation, *figures), ""),
        (f"{glyph} " if glyph != "·" else "", role),
        *sentence(what, role),
    )
