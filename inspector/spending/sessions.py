"""A history of sessions: finding them in a tree of files, and summing each up."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from inspector.base.errors import InputError
from inspector.base.files import walk
from inspector.logs.claude_code.locations import agent_id_of_file, subagent_files
from inspector.spending.summary import SessionSummary, summarise_log
from inspector.spending.transcripts import TranscriptCounter

_LOG_SUFFIXES = (".jsonl", ".ndjson", ".json", ".gz", ".har", ".yaml", ".yml", ".log", ".sqlite3")
_HIDDEN_LOGS = (".claude", ".claude-trace", ".traces")  # the last is claude-tap's
_NO_LOGS = ("tool-results",)


class SessionList(Struct, frozen=True):
    sessions: list[SessionSummary]
    problems: list[InputError]  # in files that are logs
    passed_over: int  # files that hold no traffic


def sessions_under(folder: Path, progress: Callable[[float], None] | None = None) -> SessionList:
    if not folder.exists():
        raise InputError("no such folder", file=str(folder))
    return sessions_in(list(_logs_under(folder)), progress)


def sessions_in(files: Sequence[Path], progress: Callable[[float], None] | None = None) -> SessionList:
    """The sessions in the files. A subagent's transcript is counted with its session's, if that is among them."""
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
    """A key that puts sessions before subagents, and older files first, so that a reply counts where it was made."""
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
    return summarise_log(file, problems)


def _parent_of(subagent: SessionSummary, parents: dict[tuple[Path, str], SessionSummary]) -> SessionSummary | None:
    """The subagent's session, whose transcript lies beside the subagent's or in a folder above it."""
    found = (parents.get((folder, subagent.id)) for folder in subagent.file.parents)
    return next(filter(None, found), None)
