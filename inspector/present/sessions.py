"""Words a list of sessions."""

from collections.abc import Sequence
from datetime import datetime

from inspector.api.wording import dollars, joined, plural
from inspector.present.spans import Spans, sentence, stacked
from inspector.spending.sessions import SessionOrder, total_of
from inspector.spending.summary import SessionSummary

_ID_LENGTH = 8  # enough to tell sessions apart, and to open one
_PROJECT_WIDTH = 14
_ROOMY = 100  # columns, from which the id and the project fit beside a title
_COLUMNS = {
    SessionOrder.COST: ("cost", 8),
    SessionOrder.LOST: ("lost", 8),
    SessionOrder.HIT_RATE: ("hit", 5),
    SessionOrder.REQUESTS: ("requests", 10),
}


def start_text(start: datetime | None) -> str:
    """In local time."""
    try:
        return f"{start.astimezone():%Y-%m-%d %H:%M}" if start else ""
    except (OverflowError, ValueError):  # the very first and last days have no local time
        return ""


def project_name(summary: SessionSummary) -> str:
    return summary.project.replace("\\", "/").rstrip("/").rpartition("/")[2]


def cost_text(summary: SessionSummary) -> str:
    """`+` marks a cost that leaves out requests of unknown price."""
    if summary.usd is None:
        return "?"
    return dollars(summary.usd, estimated=summary.estimated) + ("+" if summary.unpriced else "")


def session_heading(order: SessionOrder, width: int | None) -> Spans:
    """The names of the columns. `width` is None where lines may be of any length."""
    spans = []
    for column, (name, cells) in _COLUMNS.items():
        spans.append((name.rjust(cells), "key" if column is order else "dim"))
    spans.append(("  " + "start".ljust(16), "key" if order is SessionOrder.START else "dim"))
    if _is_roomy(width):
        spans.append((f"  {'id':<{_ID_LENGTH}}  {'project':<{_PROJECT_WIDTH}}", "dim"))
    return (*spans, ("  title", "dim"))


def session_line(summary: SessionSummary, width: int | None) -> Spans:
    lost = dollars(summary.lost_usd, estimated=summary.estimated) if summary.lost_usd > 0 else "-"
    figures = {
        SessionOrder.COST: (cost_text(summary), "bold"),
        SessionOrder.LOST: (lost, "warning" if summary.lost_usd > 0 else "dim"),
        SessionOrder.HIT_RATE: (f"{summary.hit_rate:.0%}", ""),
        SessionOrder.REQUESTS: (f"{summary.requests:,}", ""),
    }
    spans = []
    for column, (_, cells) in _COLUMNS.items():
        text, role = figures[column]
        spans.append((" " + text.rjust(cells - 1), role))
    spans.append(("  " + start_text(summary.start).ljust(16), "dim"))
    title = ("  " + (summary.title or "untitled"), "")
    project = project_name(summary)
    short_id = summary.id[:_ID_LENGTH]
    file_name = ""
    if summary.id == summary.file.name:  # the log names no session
        short_id = ""
        file_name = summary.file.name
    if not _is_roomy(width):
        return (*spans, title, (f"  {file_name or project}", "name"))
    if len(project) > _PROJECT_WIDTH:
        project = project[: _PROJECT_WIDTH - 1] + "…"
    spans += [("  " + short_id.ljust(_ID_LENGTH), "dim"), ("  " + project.ljust(_PROJECT_WIDTH), "name"), title]
    return (*spans, (f" · {file_name}" if file_name else "", "dim"))


def session_offer(summary: SessionSummary) -> Spans:
    """For the welcome screen."""
    return (
        (start_text(summary.start).ljust(16), "dim"),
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


def _is_roomy(width: int | None) -> bool:
    return width is None or width >= _ROOMY
