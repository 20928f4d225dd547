"""Words a list of sessions."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from inspector.api.wording import dollars, excerpt, joined, plural
from inspector.present.spans import Span, Spans, sentence, stacked
from inspector.spending.sessions import SessionOrder, total_of
from inspector.spending.summary import SessionSummary

_ID_LENGTH = 8  # enough to tell sessions apart, and to open one
_PROJECT_WIDTH = 14
_ROOMY = 100  # columns, from which the id and the project fit beside a title
_START_WIDTH = len("2026-12-01 09:00")
_FIGURES = {
    SessionOrder.COST: ("cost", 9),
    SessionOrder.LOST: ("lost", 8),
    SessionOrder.HIT_RATE: ("hit", 5),
    SessionOrder.REQUESTS: ("requests", 9),
}


def start_text(start: datetime | None) -> str:
    """In local time."""
    try:
        if start:
            return f"{start.astimezone():%Y-%m-%d %H:%M}"
        return ""
    except (OverflowError, ValueError):  # the very first and last days have no local time
        return ""


def project_name(summary: SessionSummary) -> str:
    return summary.project.replace("\\", "/").rstrip("/").rpartition("/")[2]


def cost_text(summary: SessionSummary) -> str:
    """`+` marks a cost that leaves out requests of unknown price."""
    if summary.usd is None:
        return "?"
    return dollars(summary.usd, estimated=summary.estimated) + ("+" if summary.unpriced else "")


class SessionColumns(Struct, frozen=True):
    """Which of the columns that may be left out are shown."""

    id: bool
    project: bool

    @classmethod
    def for_width(cls, width: int | None, *, needs_id: bool) -> "SessionColumns":
        """`width` is None where lines may be of any length."""
        is_roomy = width is None or width >= _ROOMY
        return cls(id=is_roomy or needs_id, project=is_roomy)


def session_heading(order: SessionOrder, columns: SessionColumns) -> Spans:
    """The names of the columns, with the one that is sorted by standing out."""
    names = {column: name.rjust(cells) for column, (name, cells) in _FIGURES.items()}
    names[SessionOrder.START] = _cell("start", _START_WIDTH)
    spans = [(name, "key" if column is order else "dim") for column, name in names.items()]
    if columns.id:
        spans.append((_cell("id", _ID_LENGTH), "dim"))
    if columns.project:
        spans.append((_cell("project", _PROJECT_WIDTH), "dim"))
    return (*spans, ("  title", "dim"))


def session_line(summary: SessionSummary, columns: SessionColumns) -> Spans:
    has_id = summary.id != summary.file.name  # a log that names no session goes by its file
    spans = [*_figures(summary), (_cell(start_text(summary.start), _START_WIDTH), "dim")]
    if columns.id:
        spans.append((_cell(summary.id[:_ID_LENGTH] if has_id else "", _ID_LENGTH), "dim"))
    if columns.project:
        spans.append((_cell(excerpt(project_name(summary), _PROJECT_WIDTH), _PROJECT_WIDTH), "name"))
    spans.append((f"  {summary.title or 'untitled'}", ""))
    if summary.file.stem != summary.id:
        spans.append((f" · {summary.file.name}", "dim"))
    elif not columns.project:
        spans.append((f"  {project_name(summary)}", "name"))
    return tuple(spans)


def _figures(summary: SessionSummary) -> Iterator[Span]:
    lost = ("-", "dim")
    if summary.lost_usd > 0:
        lost = (dollars(summary.lost_usd, estimated=summary.estimated), "warning")
    figures = {
        SessionOrder.COST: (cost_text(summary), "bold"),
        SessionOrder.LOST: lost,
        SessionOrder.HIT_RATE: (f"{summary.hit_rate:.0%}", ""),
        SessionOrder.REQUESTS: (f"{summary.requests:,}", ""),
    }
    for column, (_, cells) in _FIGURES.items():
        text, role = figures[column]
        yield f" {text}".rjust(cells), role


def _cell(text: str, width: int) -> str:
    return f"  {text:<{width}}"


def session_offer(summary: SessionSummary) -> Spans:
    """For the welcome screen."""
    return (
        (start_text(summary.start).ljust(_START_WIDTH), "dim"),
        (cost_text(summary).rjust(9), "bold"),
        ("  " + (summary.title or "untitled"), ""),
        ("  " + project_name(summary), "name"),
    )


def session_detail(summary: SessionSummary) -> Spans:
    """What a line has no room for."""
    place = ((joined(summary.id, summary.project), "dim"),)
    if summary.lost_usd <= 0:
        return place
    lost = dollars(summary.lost_usd, estimated=summary.estimated)
    return stacked([sentence(f"Cache misses lost {lost}. Open it, and `$` lists them with their causes."), place])


def sessions_total(sessions: Sequence[SessionSummary]) -> str:
    total = total_of(sessions)
    return joined(
        plural(len(sessions), "session"),
        plural(total.requests, "request"),
        f"{total.hit_rate:.0%} hit",
        f"{cost_text(total)} at list prices",
        f"misses lost {dollars(total.lost_usd, estimated=total.estimated)}",
        f"{plural(total.unpriced, 'request')} of unknown price" if total.unpriced else "",
    )


def matches(summary: SessionSummary, typed: str) -> bool:
    """Whether every typed word is in the session's title, project, id or start."""
    known = f"{summary.title} {summary.project} {summary.id} {start_text(summary.start)}".casefold()
    return all(word in known for word in typed.casefold().split())
