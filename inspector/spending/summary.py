"""One session in a few figures, and how any log is summed up so. `transcripts.py` has a quicker way for its kind."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from inspector.base.errors import InputError
from inspector.session.totals import Totals

if TYPE_CHECKING:
    from inspector.session.report import Report


class Found(Struct, frozen=True):
    """Where a session first holds the words that were looked for."""

    request: int
    path: tuple[str | int, ...]
    quote: str


class SessionSummary(Totals, kw_only=True):
    file: Path
    id: str = ""
    title: str = ""
    project: str = ""
    start: datetime | None = None
    end: datetime | None = None
    is_transcript: bool = False
    found: Found | None = None


def total_of(sessions: Sequence[SessionSummary]) -> SessionSummary:
    total = SessionSummary(file=Path())
    for summary in sessions:
        total.include(summary)
    return total


def active_since(sessions: Sequence[SessionSummary], since: datetime) -> list[SessionSummary]:
    """The sessions whose last reply is no older than `since`. One without times is left out."""
    active = []
    for summary in sessions:
        last = summary.end or summary.start
        if last and last >= since:
            active.append(summary)
    return active


def summarise_log(file: Path, problems: list[InputError]) -> list[SessionSummary]:
    """A summary of each session that the log names, or else of all of it. An authored request is no session."""
    from inspector.logs.log import Log  # the whole analysis is slow to import, and transcripts need none of it
    from inspector.session.purposes import Purpose
    from inspector.session.session import Session

    log = Log(str(file))
    session = Session(verdicts_only=True)
    try:
        reports = list(session.read(log))
    except InputError:
        return []
    if log.is_authored:
        return []
    problems += log.problems

    def summary_of(own: "list[Report]") -> SessionSummary:
        times = [report.request.envelope.time for report in own if report.request.envelope.time]
        prompts = (report.label.subject for report in own if report.label.kind is Purpose.PROMPT)
        summary = SessionSummary(
            file=file,
            id=id_of(own[0], file),
            title=log.client.title or next(prompts, session.labels.name(own[0].conversation)),
            project=log.client.project or str(file.absolute().parent),
            start=min(times, default=None),
            end=max(times, default=None),
        )
        for report in own:
            summary.add(report)
        return summary

    by_session: defaultdict[str, list[Report]] = defaultdict(list)
    for report in reports:
        by_session[report.exchange.session_id].append(report)
    return list(map(summary_of, by_session.values()))


def id_of(report: "Report", file: Path) -> str:
    """The id of the request's session. A log that names none goes by its file."""
    return report.exchange.session_id or file.name
