"""A whole log as a page: its story, and each request as the strips that it shares with an earlier one and its own."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.api.wording import request_numbers
from inspector.base.matching import common_length
from inspector.base.regex import Regex
from inspector.base.values import Json
from inspector.editing.view import View
from inspector.page.markup import asset, document, element, escaped, inline, paragraphs
from inspector.page.request_page import caching, caveats, legend, standing, story_of
from inspector.page.sides import Sides
from inspector.page.source import PageSource
from inspector.page.strips import BlockStrips, Strip
from inspector.page.timeline import timeline
from inspector.present.report.finding_words import check_summary
from inspector.present.report.how_it_fared import NO_MARK, mark_of, trouble_mark
from inspector.present.report.log_summary import headline, waste_lines
from inspector.present.report.story_lines import calls_counted
from inspector.present.sides.rows import Look
from inspector.present.spans import DOT, Span, sentence
from inspector.prompt.place import UNCALIBRATED, Calibration
from inspector.rules.rule import GLYPHS, gravest
from inspector.session.report import Report
from inspector.session.story import Scene, Story
from inspector.session.totals import totals

# A text between two tags that has a digit or is long. What stands between such texts is much the same in every strip.
_PARTICULAR_TEXT = Regex(r"(?<=>)([^<]{32,}|[^<\d]*+\d[^<]*)")
_MOST_LINKS = 60  # to requests at which something went wrong; `x` steps through all
_KEYS = "The keys `←` and `→` step through the requests, `x` goes to a problem, `s` to the story."
_STORY_SIGNS = (("» ! ■", "a user's prompt; a trouble of the run, such as a loop; why a reply stopped"),)
_STEPPER = """<nav id="stepper" aria-label="Requests" hidden>
<a href="#story" id="to-story">Story</a>
<a id="previous" rel="prev" aria-label="Previous request" aria-keyshortcuts="ArrowLeft">←</a>
<label><span>Request</span>
<input id="number" aria-label="Request" type="number" min="1" max="{count}"> of {count:,}</label>
<a id="next" rel="next" aria-label="Next request" aria-keyshortcuts="ArrowRight">→</a>
<a id="trouble" aria-keyshortcuts="x">Next <span>problem </span>▲</a>
</nav>
"""


def log_page(source: PageSource) -> str:
    """The story, which needs no script, and the requests, which the script puts together when they are asked for."""
    reports = source.reports
    troubled = [report for report in reports if _problem_mark(report) != NO_MARK]
    data = _Requests(source).as_data() | {"troubled": [report.number for report in troubled]}
    # A log's text has been escaped, so the only `<` are those of our own tags.
    written = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("</", "<\\/")
    without_script = element("noscript", "", element("p", "warning", "Opening a request needs JavaScript."))
    scenes = list(Story(reports))
    told = story_of(source, scenes, is_linked=True)
    story = element("section", "", _overview(source, scenes, troubled), without_script, told, id="story")
    request = element("section", "", id="request", tabindex="-1", hidden="")
    main = element("main", "", element("h1", "", escaped(source.title)), caveats(source), story, request)
    body = _STEPPER.format(count=len(reports)) + main
    body += legend(_KEYS, _STORY_SIGNS)
    body += element("script", "", written, type="application/json", id="requests")
    return document(source.title, body, script=asset("stepper.js"))


# The story


def _overview(source: PageSource, scenes: Sequence[Scene], troubled: Sequence[Report]) -> str:
    reports = source.reports
    findings = (finding for report in reports for finding in report.findings if not finding.inherited)
    calls = calls_counted(scenes) if any(scene.calls for scene in scenes) else ""
    found = sentence(check_summary(findings, list(reports)))
    if source.distorted:
        numbers = request_numbers(sorted(source.distorted))
        found = (*found, DOT, (f"▲ redaction changed the diagnosis of {numbers}", "warning"))
    counts = paragraphs([found, sentence(calls)])
    waste = paragraphs(sentence(f"▲ {line}", "warning") for line in waste_lines(reports))
    summary = paragraphs([sentence(headline(totals(reports)))], "headline") + element("div", "tally dim", counts)
    return element("header", "", summary, timeline(reports), waste, _problem_links(troubled))


def _problem_links(troubled: Sequence[Report]) -> str:
    links = []
    for report in troubled[:_MOST_LINKS]:
        label = inline((_problem_mark(report), (f" {report.number}", "")))
        links.append(element("a", "", label, href=f"#request-{report.number}"))
    if more := len(troubled[_MOST_LINKS:]):
        links.append(element("span", "dim", f"and {more:,} more"))
    return element("p", "problems", " ".join(links)) if links else ""


def _problem_mark(report: Report) -> Span:
    """The sign for a failure, a miss, a trouble, or an error or warning that is new in the request."""
    if report.went_wrong or report.lost_cache:
        return mark_of(report)
    if report.troubles:
        return trouble_mark(report.troubles)
    severity = gravest([finding for finding in report.findings if not finding.inherited])
    if severity in ("error", "warning"):
        return GLYPHS[severity], severity
    return NO_MARK


# The requests


class _Stored(NamedTuple):
    number: int
    sides: Sides
    strips: list[Strip]


class _Requests:
    """The requests of a log as the script reads them.

    `parts` has each distinct piece of HTML, and `strips` each distinct strip as what it begins and the numbers of its
    parts. A request is the number of an earlier one, and a list of strips in which a pair is a run of that one's.
    If its sizes were fitted to a record, the scale and the tokens of each part of unknown size follow.
    """

    def __init__(self, source: PageSource) -> None:
        self._source = source
        self._blocks = BlockStrips(Look(), is_shared=True)
        self._parts: dict[str, int] = {}
        self._strips: dict[Strip, int] = {}

    def as_data(self) -> dict[str, Json]:
        requests = []
        latest: dict[int, _Stored] = {}  # of each conversation
        previous = None
        reports = self._source.reports
        for report in reports:
            earlier = latest.get(reports[(report.against or report.number) - 1].conversation, previous)
            view = self._source.view_of(report)
            sides = Sides(view, self._blocks, earlier=earlier.sides if earlier else None)
            strips = [self._header(view), *sides.strips(view.focus, folds=True)]
            runs = list(self._runs(strips, earlier.strips if earlier else []))
            requests.append([earlier.number if earlier else 0, runs, *_fit(view.prompt.calibration)])
            latest[report.conversation] = previous = _Stored(report.number, sides, strips)
        stored = [self._stored(strip) for strip in self._strips]
        return {"parts": list(self._parts), "strips": stored, "requests": requests}

    def _header(self, view: View) -> Strip:
        report = view.report
        title = element("h2", "", inline(((f"#{report.number} ", "dim"), (report.label.text, ""))))
        return Strip((element("header", "", title, standing(self._source, view)), caching(self._source, view)))

    def _stored(self, strip: Strip) -> list[int]:
        parts = filter(None, (part for html in strip.html_parts for part in _PARTICULAR_TEXT.split(html)))
        numbers = [self._parts.setdefault(part, len(self._parts)) for part in parts]
        return [strip.begins, *numbers]

    def _runs(self, strips: list[Strip], earlier: list[Strip]) -> Iterator[int | list[int]]:
        """Each strip by its number, but those that `earlier` has as the start and the length of a run of them."""
        position = 0
        expected = 0  # where the last run ended, after which the next one most often begins
        while position < len(strips):
            strip = strips[position]
            start = _found(strip, earlier, expected) if strip in self._strips else None
            if start is None:
                yield self._strips.setdefault(strip, len(self._strips))
                position += 1
                continue
            length = common_length(strips[position:], earlier[start:])
            yield [start, length]
            position += length
            expected = start + length


def _fit(calibration: Calibration) -> list[float]:
    if calibration is UNCALIBRATED:
        return []
    return [round(calibration.scale, 5), round(calibration.per_unknown, 1)]


def _found(strip: Strip, strips: list[Strip], start: int) -> int | None:
    """Where a strip stands, at or after `start` if it does so there."""
    for first, stop in ((start, len(strips)), (0, start)):
        try:
            return strips.index(strip, first, stop)
        except ValueError:
            continue
    return None
