"""The state of a log, a request or an edit in a few words. A tick is shown only where nothing is wrong."""

from collections import Counter
from collections.abc import Sequence

from inspector.api.wording import dollars, plural
from inspector.present.report.effects import effect_sentence
from inspector.present.report.traffic import cautions_of, has_failed, trouble_of
from inspector.present.spans import DOT, Spans, sentence, separated, stacked
from inspector.rules.engine import errors
from inspector.rules.rule import GLYPHS, Finding
from inspector.session.effect import Effect
from inspector.session.report import Report
from inspector.session.waste import uncached_repeats, unread_writes


class LogTroubles:
    """Counts the failures and misses of a growing log, looking at each request once."""

    def __init__(self) -> None:
        self._reports: Sequence[Report] = ()
        self._count = 0
        self._failures = 0
        self._misses = 0
        self._wasted_usd: float | None = None  # not yet worked out

    def take(self, reports: Sequence[Report]) -> None:
        last = self._count - 1
        is_same_log = 0 <= last < len(reports) and reports[last] is self._reports[last]
        if not is_same_log:
            self._count = 0
            self._failures = 0
            self._misses = 0
        for report in reports[self._count :]:
            self._failures += has_failed(report)
            self._misses += report.lost_cache and not has_failed(report)
            self._wasted_usd = None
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
        """That is no miss. It takes a pass over the whole log."""
        if self._wasted_usd is None:
            self._wasted_usd = unread_writes(self._reports).usd + uncached_repeats(self._reports).usd
        if not self._wasted_usd:
            return []
        return [((f"▲ {dollars(self._wasted_usd, estimated=True)} wasted", "warning"),)]


def finding_counts(findings: list[Finding], *, call_failed: bool) -> list[Spans]:
    severities = Counter(finding.severity for finding in findings)
    counts: list[Spans] = []
    if call_failed and not severities["error"]:
        counts.append((("✖ failed", "failed"),))
    for severity, sign in GLYPHS.items():
        role = "failed" if severity == "error" else severity
        if severities[severity]:
            counts.append(((f"{sign} {plural(severities[severity], severity)}", role),))
    return counts


def request_verdict(report: Report, reports: Sequence[Report]) -> Spans:
    """Nothing for a request that simply went well."""
    events = stacked(filter(None, (trouble_of(report), _compaction(report, reports))))
    cautions = sentence(cautions_of(report), "dim")
    return separated(filter(None, (events, cautions)), DOT)


def edit_verdict(effect: Effect, findings: list[Finding]) -> Spans:
    if errors(findings):
        return sentence(f"✖ The API would reject this. Otherwise the edit {effect_sentence(effect)}", "error")
    if effect.harmless:
        return sentence(f"✔ This edit {effect_sentence(effect)}", "good")
    return sentence(f"▲ This edit {effect_sentence(effect)}", "warning")


def _compaction(report: Report, reports: Sequence[Report]) -> Spans:
    if not report.label.compacted:
        return ()
    from inspector.present.cost.context import compaction_line  # slow to import, and few requests need it

    return sentence(f"≡ {compaction_line(reports, report)} · `T` then `7` shows what was dropped", "keyword")
