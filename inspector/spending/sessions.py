"""A history of sessions: finding them in a tree of files, and summing each up."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from inspector.base.errors import InputError
from inspector.base.files import walk
from inspector.logs.claude_code.locations import agent_id_of_file, subagent_files
from inspector.logs.log import Log
from inspector.session.labels import Labeller
from inspector.session.purposes import Purpose
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.spending.summary import SessionSummary
from inspector.spending.transcripts import TranscriptCounter

# Sums up a log that is no transcript. It does not say which request continues which, so it is analysed in full.


def summarise_log(file: Path, problems: list[InputError]) -> list[SessionSummary]:
    """One for each session that the log names, or else for all of it. A request that someone wrote is no session."""
    log = Log(str(file))
    session = Session(verdicts_only=True)
    try:
        reports = list(session.read(log))
    except InputError:
        return []
    if log.is_authored:
        return []
    problems += log.problems
    by_session: defaultdict[str, list[Report]] = defaultdict(list)
    for report in reports:
        by_session[report.exchange.session_id].append(report)
    return [_summary(file, log, session.labels, its_reports) for its_reports in by_session.values()]


def _summary(file: Path, log: Log, labels: Labeller, reports: list[Report]) -> SessionSummary:
    times = [report.request.envelope.time for report in reports if report.request.envelope.time]
    prompts = (report.label.subject for report in reports if report.label.kind is Purpose.PROMPT)
    summary = SessionSummary(
        file=file,
        id=reports[0].exchange.session_id or file.name,
        title=log.client.title or next(prompts, labels.name(reports[0].conversation)),
        project=log.client.project or str(file.absolute().parent),
        start=min(times, default=None),
        end=max(times, default=None),
    )
    for report in reports:
        if report.billed:
            _add(summary, report)
    return summary


def _add(summary: SessionSummary, report: Report) -> None:
    summary.requests += 1
    summary.estimated |= report.estimated
    summary.read_tokens += report.usage.read
    summary.input_tokens += report.usage.total
    if report.cost is None:
        summary.unpriced += 1
    else:
        summary.known_usd += report.cost
    if report.miss and report.lost_cache:
        summary.lost_usd += report.miss.lost_usd or 0


# A history of sessions: finding them in a tree of files, and summing each up.

_LOG_SUFFIXES = (".jsonl", ".ndjson", ".json", ".gz", ".har", ".yaml", ".yml", ".log", ".sqlite3")
_HIDDEN_LOGS = (".claude", ".claude-trace", ".traces")  # the last is claude-tap's
_NO_LOGS = ("tool-results",)


class SessionOrder(StrEnum):
    COST = "cost"
    LOST = "lost"
    START = "start"
    REQUESTS = "requests"
    HIT_RATE = "hit-rate"


class SessionList(Struct, frozen=True):
    sessions: list[SessionSummary]
    problems: list[InputError]  # in files that are logs
    passed_over: int  # files that hold no traffic


def sessions_under(folder: Path, progress: Callable[[float], None] | None = None) -> SessionList:
    if not folder.exists():
        raise InputError("no such folder", file=str(folder))
    return sessions_in(list(_logs_under(folder)), progress)


def sessions_in(files: Sequence[Path], progress: Callable[[float], None] | None = None) -> SessionList:
    """A subagent's transcript is counted with its session's, if that is among the files."""
    counter = TranscriptCounter()
    problems: list[InputError] = []
    sessions: list[SessionSummary] = []
    parents: dict[tuple[Path, str], SessionSummary] = {}
    passed_over = 0
    for done, file in enumerate(sorted(files, key=_reading_order)):
        if progress:
            progress(done / len(files))
        found = _summarise(file, counter, problems)
        if not found:
            passed_over += 1
        for summary in found:
            parent = _parent_of(summary, parents) if agent_id_of_file(file) else None
            if parent:
                parent.include(summary)
            else:
                parents.setdefault((file.parent, summary.id), summary)
                sessions.append(summary)
    used = [summary for summary in sessions if summary.requests]
    return SessionList(sessions=used, problems=problems, passed_over=passed_over)


def with_subagents(transcripts: Sequence[Path]) -> list[SessionSummary]:
    subagents = [file for transcript in transcripts for file in subagent_files(transcript)]
    return sessions_in([*transcripts, *subagents]).sessions


def active_since(sessions: Sequence[SessionSummary], since: datetime) -> list[SessionSummary]:
    """A session without times is left out."""
    active = []
    for summary in sessions:
        last = summary.end or summary.start
        if last and last >= since:
            active.append(summary)
    return active


def ranked(sessions: Sequence[SessionSummary], order: SessionOrder) -> list[SessionSummary]:
    """What most deserves a look comes first: the dearest, the newest, or the lowest hit rate."""

    def weight(summary: SessionSummary) -> float:
        weights = {
            SessionOrder.COST: summary.known_usd,
            SessionOrder.LOST: summary.lost_usd,
            SessionOrder.START: summary.start.timestamp() if summary.start else 0,
            SessionOrder.REQUESTS: summary.requests,
            SessionOrder.HIT_RATE: -summary.hit_rate,
        }
        return weights[order]

    return sorted(sessions, key=lambda summary: (weight(summary), summary.known_usd), reverse=True)


def total_of(sessions: Sequence[SessionSummary]) -> SessionSummary:
    total = SessionSummary(file=Path())
    for summary in sessions:
        total.include(summary)
    return total


def _logs_under(root: Path) -> Iterator[Path]:
    """The files that may be logs, and the folders of raw bodies, each of which is one log."""
    if not root.is_dir():
        yield root
    for folder, names in walk(root, hidden=_HIDDEN_LOGS, skipped=_NO_LOGS):
        if any(name.endswith(".request.json") for name in names):
            yield folder
            continue
        files = (folder / name for name in names if name.endswith(_LOG_SUFFIXES))
        yield from (file for file in files if not file.name.endswith(".meta.json") and file.is_file())


def _reading_order(file: Path) -> tuple[bool, float, Path]:
    """Sessions before subagents, and older files first, so that a reply is counted where it was made."""
    changed = 0.0
    with suppress(OSError):  # reading it will say so
        changed = file.stat().st_mtime
    return bool(agent_id_of_file(file)), changed, file


def _summarise(file: Path, counter: TranscriptCounter, problems: list[InputError]) -> list[SessionSummary]:
    try:
        if file.is_file() and (summary := counter.summarise(file, problems)):
            return [summary]
    except InputError as error:
        problems.append(error)
        return []
    # the whole analysis is slow to import

    return summarise_log(file, problems)


def _parent_of(subagent: SessionSummary, parents: dict[tuple[Path, str], SessionSummary]) -> SessionSummary | None:
    """The session's transcript lies beside the subagent's, or in a folder above it."""
    found = (parents.get((folder, subagent.id)) for folder in subagent.file.parents)
    return next(filter(None, found), None)
