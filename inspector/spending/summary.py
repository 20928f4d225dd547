"""One session in a few figures."""

from datetime import datetime
from pathlib import Path

from inspector.session.totals import Totals


class SessionSummary(Totals, kw_only=True):
    file: Path
    id: str = ""
    title: str = ""
    project: str = ""
    start: datetime | None = None
    end: datetime | None = None
