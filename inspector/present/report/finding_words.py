"""Findings and their fixes in words: one by one, and counted."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from inspector.api.path import spell_place
from inspector.api.wording import plural
from inspector.present.spans import Spans, sentence
from inspector.rules.families.logged import rejected_by_api
from inspector.rules.families.support import missing_beta
from inspector.rules.rule import GLYPHS, Finding, Fix
from inspector.session.report import Report

if TYPE_CHECKING:
    from inspector.rules.error_wordings import ExplainedError
    from inspector.rules.fixing import AppliedFix


def finding_place(finding: Finding) -> str:
    return f"{GLYPHS[finding.severity]} {spell_place(finding.path)}"


def finding_lines(finding: Finding) -> Iterator[Spans]:
    yield (
        (f"  {finding_place(finding)}", finding.severity),
        (f"  {finding.message}", ""),
        (f"  [{finding.rule.name}]", "dim"),
    )
    if finding.api_message and finding.rule is not rejected_by_api:
        label = "The API answered" if finding.basis == "recorded" else "API"
        code = f" ({finding.error_code})" if finding.error_code else ""
        yield ((f"    {label}: {finding.api_message}{code}", "dim"),)
    if finding.fix:
        yield ((f"    {fix_kind(finding.fix)}: {finding.fix.label}", _fix_role(finding.fix)),)


def error_lines(error: "ExplainedError") -> Iterator[Spans]:
    """A pasted error of the API, and the rules that have its words."""
    yield ((f"{GLYPHS['error']} {error.words}", "error"),)
    if not error.causes:
        yield ()
        yield sentence("No rule has these words. Open the request that got this error to have it checked.")
    for rule, feature in error.causes:
        yield ()
        if feature and rule is missing_beta:
            beta = feature.betas[0]
            yield sentence(f"A beta header is missing: {feature.title} needs `anthropic-beta: {beta}`.")
        elif feature:
            yield sentence(f"The model does not take {feature.title}. {feature.instead}".strip())
        if feature:
            yield ()
        yield (*sentence(rule.explanation), (f"  [{rule.name}]", "dim"))
    if len(error.causes) > 1:
        yield ()
        yield sentence("The words fit each of these rules. The request itself would tell which.", "dim")


def fix_kind(fix: Fix) -> str:
    return "fix" if fix.safe else "suggestion"


def _fix_role(fix: Fix) -> str:
    return "good" if fix.safe else "warning"


def fix_offer(fix: Fix, key: str) -> Spans:
    """The key that previews a fix, and what it does."""
    return ((f"  {key}", "key"), *sentence(f"\u00a0{offered_label(fix)}", _fix_role(fix)))


def offered_label(fix: Fix) -> str:
    return fix.label if fix.safe else f"guess: {fix.label}"


def step_line(step: "AppliedFix") -> str:
    return f"{spell_place(step.path)}: {step.fix.label}"


def check_summary(findings: Iterable[Finding], reports: list[Report]) -> str:
    """What was found, and what the absence of findings does not cover."""
    counts = Counter(finding.severity for finding in findings)
    found = ", ".join(plural(counts[severity], severity) for severity in GLYPHS if counts[severity])
    summary = f"{found or 'no findings'} in {plural(len(reports), 'request')}"
    approximate = sum(report.exchange.approximate for report in reports)
    failed = sum(report.exchange.refused and not report.exchange.is_at_fault for report in reports)
    remarks = []
    if approximate:
        remarks.append(f"{approximate:,} only approximate, so checked only for troubles of the run")
    if failed:
        remarks.append(f"{failed:,} failed through no fault of the request")
    if not remarks:
        return summary
    return f"{summary} ({'; '.join(remarks)})"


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
