"""One session in a few figures."""

from datetime import datetime
from pathlib import Path

from msgspec import Struct

from inspector.session.totals import Totals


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
