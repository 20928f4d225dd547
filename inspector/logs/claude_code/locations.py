"""Where Claude Code keeps its transcripts, and how it names a session."""

import os
from pathlib import Path

from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.base.values import as_text

# `metadata.user_id` is a string of JSON. In older versions it is `user_…_account_…_session_…`.
_SESSION_IN_USER_ID = Regex(r'(?:"session_id"\s*:\s*"|_session_)([\w-]+)')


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
