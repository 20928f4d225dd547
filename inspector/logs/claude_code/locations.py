"""Where Claude Code keeps its transcripts, and how it names a session."""

import os
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.values import as_text
from inspector.logs.claude_code.session_notes import can_start_session

# `metadata.user_id` is a string of JSON. In older versions it is `user_…_account_…_session_…`.
_SESSION_IN_USER_ID = Regex(r'(?:"session_id"\s*:\s*"|_session_)([\w-]+)')
_ID_START = Regex(r"[0-9a-f][0-9a-f-]{3,35}")  # fewer than four characters are more likely a mistyped name
_START_TIME = Regex(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?\S{0,13}")
_NAMED = 5  # candidates in an error message


def session_id_in(request: Request) -> str:
    if "metadata" not in request.fields:
        return ""
    named = _SESSION_IN_USER_ID.search(as_text(request.get("metadata", "user_id")))
    if named:
        return named[1]
    return as_text(request.get("metadata", "session_id"))


def claude_projects() -> Path:
    home = os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
    return Path(home, "projects")


def recent_transcripts(limit: int) -> list[Path]:
    """The user's latest sessions, by their names and times alone."""
    files = [file for file in claude_projects().glob("*/*.jsonl") if file.is_file() and not agent_id_of_file(file)]
    files.sort(key=lambda file: file.stat().st_mtime, reverse=True)
    return files[:limit]


def subagent_files(file: Path) -> list[Path]:
    session = file.name.partition(".")[0]
    return sorted((file.parent / session / "subagents").rglob("agent-*.jsonl"))


def agent_id_of_file(file: Path) -> str:
    if not file.name.startswith("agent-"):
        return ""
    return file.name.removeprefix("agent-").partition(".")[0]


# One session by name


def find_session(name: str) -> Path | None:
    """The transcript that `name` means: by its id, by the start of its id, or by the time at which it started."""
    if _START_TIME.fullmatch(name):
        found = _started_at(name)
    elif _ID_START.fullmatch(name.lower()):
        found = [file for file in recent_transcripts(sys.maxsize) if file.stem.startswith(name.lower())]
    else:
        return None
    if len({file.stem for file in found}) > 1:
        ids = ", ".join(file.stem for file in found[:_NAMED])
        more = ", …" if len(found) > _NAMED else ""
        raise InputError(f"{len(found)} sessions start like this: {ids}{more}", file=name)
    if found:
        return found[0]
    return None


def _started_at(text: str) -> list[Path]:
    """The transcripts that start in that minute, or that second. Without a zone it is local time, as in the list."""
    try:
        wanted = datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return []
    has_seconds = text[16:17] == ":"
    span = 1 if has_seconds else 60
    return [file for file in recent_transcripts(sys.maxsize) if 0 <= _start_of(file) - int(wanted) < span]


def _start_of(file: Path) -> float:
    from inspector.logs.claude_code.usage_records import read_records  # most commands never need its decoder

    with suppress(ValueError, OverflowError):
        records = read_records(file, problems=[])
        times = (record.timestamp for record in records if can_start_session(record.type, has_uuid=bool(record.uuid)))
        return datetime.fromisoformat(next(filter(None, times), "")).timestamp()
    return 0
