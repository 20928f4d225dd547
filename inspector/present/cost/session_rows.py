"""Words a list of sessions."""

from collections.abc import Sequence
from datetime import datetime

from inspector.api.path import spell
from inspector.api.wording import dollars, excerpt, joined, plural
from inspector.present.spans import Spans, sentence, stacked
from inspector.present.table import Column, Table
from inspector.spending.summary import Found, SessionSummary, total_of

_ID_LENGTH = 8  # enough to tell sessions apart, and to open one
_PROJECT_WIDTH = 14
_ROOMY = 98  # columns of a line, from which the id and the project fit beside a title
_START_WIDTH = len("2026-12-01 09:00")


def start_text(start: datetime | None) -> str:
    """When a session began, in local time."""
    try:
        if start:
            return f"{start.astimezone():%Y-%m-%d %H:%M}"
        return ""
    except (OverflowError, ValueError):  # the very first and last days have no local time
        return ""


def project_name(summary: SessionSummary) -> str:
    return summary.project.replace("\\", "/").rstrip("/").rpartition("/")[2]


def cost_text(summary: SessionSummary) -> str:
    """A session's cost. `+` marks one that leaves out requests of unknown price."""
    if summary.usd is None:
        return "?"
    return dollars(summary.usd, estimated=summary.estimated) + ("+" if summary.unpriced else "")


def session_table(order: str = "cost", room: int | None = None, *, needs_id: bool = False) -> Table[SessionSummary]:
    """The table of sessions, sorted by one of `ORDERS`. With `needs_id`, even a narrow one has the id."""
    id_column = Column(title="id", width=_ID_LENGTH, cell=_id, gap=2, needs=0 if needs_id else _ROOMY)
    columns = [
        *ORDERS.values(),
        id_column,
        Column(title="project", width=_PROJECT_WIDTH, cell=_project, gap=2, needs=_ROOMY),
        Column(title="title", width=None, cell=_title, gap=2, needs=_ROOMY),
        Column(title="title", width=None, cell=_title_and_project, gap=2, gives_way_at=_ROOMY),
    ]
    return Table(columns, sorted_by=ORDERS[order], room=room)


def _lost(summary: SessionSummary) -> Spans:
    if summary.lost_usd > 0:
        return ((dollars(summary.lost_usd, estimated=summary.estimated), "warning"),)
    return (("-" if _is_loss_known(summary) else "?", "dim"),)


def _is_loss_known(summary: SessionSummary) -> bool:
    return summary.can_tell_misses and summary.usd is not None


def _id(summary: SessionSummary) -> Spans:
    has_id = summary.id != summary.file.name  # a log that names no session goes by its file
    return ((summary.id[:_ID_LENGTH] if has_id else "", "dim"),)


def _project(summary: SessionSummary) -> Spans:
    return ((excerpt(project_name(summary), _PROJECT_WIDTH), "name"),)


def _title(summary: SessionSummary) -> Spans:
    title = (summary.title or "untitled", "")
    if summary.file.stem == summary.id:
        return (title,)
    return title, (f" · {summary.file.name}", "dim")


def _title_and_project(summary: SessionSummary) -> Spans:
    if summary.file.stem == summary.id:
        return *_title(summary), (f"  {project_name(summary)}", "name")
    return _title(summary)


# The columns to sort by. What most deserves a look comes first, and among equals the dearest.
ORDERS: dict[str, Column[SessionSummary]] = {
    "cost": Column(
        title="cost",
        width=8,
        cell=lambda summary: ((cost_text(summary), "bold"),),
        sort_key=lambda summary: summary.known_usd,
        descends=True,
        is_figure=True,
    ),
    "lost": Column(
        title="lost",
        width=7,
        cell=_lost,
        sort_key=lambda summary: (summary.lost_usd, summary.known_usd),
        descends=True,
        is_figure=True,
    ),
    "hit-rate": Column(
        title="hit",
        width=4,
        cell=lambda summary: ((f"{summary.hit_rate:.0%}", ""),),
        sort_key=lambda summary: (summary.hit_rate, -summary.known_usd),
        is_figure=True,
    ),
    "requests": Column(
        title="requests",
        width=8,
        cell=lambda summary: ((f"{summary.requests:,}", ""),),
        sort_key=lambda summary: (summary.requests, summary.known_usd),
        descends=True,
        is_figure=True,
    ),
    "start": Column(
        title="start",
        width=_START_WIDTH,
        cell=lambda summary: ((start_text(summary.start), "dim"),),
        sort_key=lambda summary: (summary.start.timestamp() if summary.start else 0, summary.known_usd),
        descends=True,
        gap=2,
    ),
}


def session_offer(summary: SessionSummary) -> Spans:
    """A session in one line, for the welcome screen."""
    return (
        (start_text(summary.start).ljust(_START_WIDTH), "dim"),
        (cost_text(summary).rjust(9), "bold"),
        ("  " + (summary.title or "untitled"), ""),
        ("  " + project_name(summary), "name"),
    )


def session_detail(summary: SessionSummary, bill_key: str) -> Spans:
    """What a session's line has no room for. `bill_key` opens the bill of a log."""
    place = ((joined(summary.id, summary.project), "dim"),)
    if summary.found:
        return stacked([found_line(summary.found), place])
    if summary.lost_usd <= 0:
        return place
    lost = dollars(summary.lost_usd, estimated=summary.estimated)
    return stacked(
        [sentence(f"Cache misses lost {lost}. Open it, and `{bill_key}` lists them with their causes."), place]
    )


def found_line(found: Found) -> Spans:
    return (f"request {found.request}, {spell(found.path)}: ", "dim"), (found.quote, "")


def sessions_total(sessions: Sequence[SessionSummary]) -> str:
    total = total_of(sessions)
    return joined(
        plural(len(sessions), "session"),
        plural(total.requests, "request"),
        f"{total.hit_rate:.0%} hit",
        f"{cost_text(total)} at list prices",
        f"misses lost {dollars(total.lost_usd, estimated=total.estimated)}" if _is_loss_known(total) else "",
        f"misses cannot be told for {plural(total.without_content, 'request')}" if total.without_content else "",
        f"{plural(total.unpriced, 'request')} of unknown price" if total.unpriced else "",
    )


def matches(summary: SessionSummary, words: list[str]) -> bool:
    """Whether each of the words, in lower case, is in the session's title, project, id or start."""
    known = f"{summary.title} {summary.project} {summary.id} {start_text(summary.start)}".casefold()
    return all(word in known for word in words)
