"""A finding as one line of a list."""

from inspector.api.path import spell
from inspector.present.report.findings import fix_offer
from inspector.present.spans import Spans, sentence
from inspector.rules.rule import GLYPHS, Finding


def finding_line(finding: Finding, *, with_fix: bool) -> Spans:
    place = f"{GLYPHS[finding.severity]} {spell(finding.path) or 'request'}  "
    line = ((place, finding.severity), *sentence(finding.message))
    if finding.fix and with_fix:
        line += fix_offer(finding.fix)
    return line
