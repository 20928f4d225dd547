"""A finding as one line of a list."""

from inspector.api.path import spell
from inspector.present.spans import Spans, sentence
from inspector.rules.rule import GLYPHS, Finding


def finding_line(finding: Finding, *, with_fix: bool) -> Spans:
    place = f"{GLYPHS[finding.severity]} {spell(finding.path) or 'request'}  "
    line = ((place, finding.severity), *sentence(finding.message))
    if finding.fix and with_fix:
        line += (("  f", "key"), *sentence(f"\u00a0{finding.fix.label}", "good"))
    return line
