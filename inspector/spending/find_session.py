"""Finds one of Claude Code's sessions by what the list of sessions shows of it."""

import re
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from inspector.base.errors import InputError
from inspector.logs.claude_code.locations import recent_transcripts
from inspector.logs.claude_code.usage_records import read_records

_ID_START = re.compile(r"[0-9a-f][0-9a-f-]{3,35}")  # fewer than four characters are more likely a mistyped name
_START_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?\S{0,13}")
_NAMED = 5  # candidates in an error message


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
    """To the minute, unless seconds are given. Without a zone it is local time, as in the list of sessions."""
    try:
        wanted = datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return []
    has_seconds = text[16:17] == ":"
    span = 1 if has_seconds else 60
    return [file for file in recent_transcripts(sys.maxsize) if 0 <= _start_of(file) - int(wanted) < span]


def _start_of(file: Path) -> float:
    with suppress(ValueError, OverflowError):
        times = (record.timestamp for record in read_records(file, problems=[]))
        return datetime.fromisoformat(next(filter(None, times), "")).timestamp()
    return 0
