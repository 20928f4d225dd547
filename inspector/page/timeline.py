"""A log's use of the cache as a picture: a bar for each request, and a dot beneath a miss or a failure."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from inspector.api.exchange import Usage
from inspector.api.wording import about
from inspector.page.markup import element, inline
from inspector.session.report import Report

_HEIGHT = 100  # of the tallest bar. Across, request N stands at N.
_STUB = 2
_FEWEST_SLOTS = 30  # so that the bars of a short log are not slabs
_MOST_PARTED = 150  # bars: the gaps between more would only shimmer
_DOTS_AT = _HEIGHT + 10
_USES = ("read", "written", "uncached")


def timeline(reports: Sequence[Report]) -> str:
    """The picture and its caption. Each colour is one path, so a request costs a few bytes."""
    tallest = max((report.usage.total for report in reports if report.billed), default=0)
    bars: defaultdict[str, list[str]] = defaultdict(list)
    dots: defaultdict[str, list[str]] = defaultdict(list)
    for report in reports:
        for use, (foot, top) in zip(_USES, pairwise(_levels(report, tallest)), strict=True):
            if top > foot:
                bars[use].append(f"M{report.number} {_HEIGHT - foot}V{_HEIGHT - top}")
        if report.went_wrong or report.lost_cache:
            dots["error" if report.went_wrong else "warning"].append(f"M{report.number} {_DOTS_AT}h0")
    width = "0.75" if len(reports) <= _MOST_PARTED else "1"
    paths = [element("path", use, d="".join(bars[use]), stroke_width=width) for use in _USES]
    paths += [element("path", f"dots {role}", d="".join(dots[role])) for role in ("warning", "error")]
    picture = element(
        "svg",
        "",
        *paths,
        id="timeline",
        viewBox=f"0.5 0 {max(len(reports), _FEWEST_SLOTS)} {_DOTS_AT + 6}",
        preserveAspectRatio="none",
        role="img",
        aria_label="Each request's use of the cache",
    )
    return element("figure", "", picture, _caption(tallest))


def _levels(report: Report, tallest: int) -> list[int]:
    """The foot of a request's bar, and the top of each use. One that cost nothing has only a stub."""
    usage = report.usage if report.billed else Usage()
    read, cached, total = (round(_HEIGHT * top / max(1, tallest)) for top in (usage.read, usage.cached, usage.total))
    return [0, read, cached, max(total, _STUB)]


def _caption(tallest: int) -> str:
    signs = [("■", use, use) for use in _USES] + [("●", "warning", "miss"), ("●", "error", "failure")]
    key = " ".join(element("span", "", inline(((sign, role), (f" {word}", "")))) for sign, role, word in signs)
    scale = element("span", "", f"a bar for each request, up to {about(tallest)} tokens" if tallest else "")
    return element("figcaption", "tally", element("span", "signs", key), " ", scale)
