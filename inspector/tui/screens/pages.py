"""The text of the pages that open over the view, and of the lists of findings."""

from collections.abc import Iterable
from itertools import islice

from inspector.api.request import Request
from inspector.present.highlight import highlighted
from inspector.present.report.explanations import finding_explained
from inspector.present.report.finding_words import finding_place, fix_offer
from inspector.present.request.differences import difference_lines
from inspector.present.spans import HANG, Spans, sentence, sliced, stacked
from inspector.rules.rule import Finding
from inspector.session.diff import changes
from inspector.tui.keys import FIX_KEY

# A page is laid out all at once, so it must stay small.
_MOST_LINES = 2_000
_LONGEST_LINE = 2_000  # characters


# A finding as one line of a list.


def finding_line(finding: Finding, *, with_fix: bool) -> Spans:
    place = f"{finding_place(finding)}  "
    line = ((place, finding.severity), *sentence(finding.message))
    if finding.fix and with_fix:
        line += fix_offer(finding.fix, FIX_KEY)
    return line


# The pages


def table(rows: Iterable[tuple[str, str]], width: int, role: str = "dim") -> Spans:
    return stacked(((f"{name:<{width}}", role), HANG, (value, "")) for name, value in rows)


def diff(old: Request, new: Request) -> Spans:
    return _page(difference_lines(changes(old, new))) or (("The requests are the same.", "dim"),)


def explanation(finding: Finding) -> Spans:
    return highlighted(finding_explained(finding))


def _page(lines: Iterable[Spans]) -> Spans:
    shown = [sliced(line, 0, _LONGEST_LINE) for line in islice(lines, _MOST_LINES + 1)]
    if len(shown) > _MOST_LINES:
        shown[-1] = (("…", "dim"),)
    return stacked(shown)
