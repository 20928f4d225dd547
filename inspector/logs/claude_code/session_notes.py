"""What a Claude Code transcript says of its session as a whole: title, project, total, and whether it is a fork."""

from datetime import datetime

from inspector.base.values import Json, Object, as_number, as_text
from inspector.logs.claude_code.locations import can_start_session
from inspector.logs.reading import ClientSession, parse_time

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}  # the best first
_MOST_DOLLARS = 1e9  # keeps infinity out of sums


class SessionNotes:
    def __init__(self, client: ClientSession) -> None:
        self._client = client
        self._titles: dict[str, str] = {}
        self._has_begun = False
        self._opened_at: datetime | None = None  # until the session's first call of its own

    def add(self, kind: str, record: Object) -> None:
        client = self._client
        client.project = client.project or as_text(record.get("cwd"))
        if kind == "cost-state":
            client.total_usd = dollars(record.get("totalCostUSD"))
        elif kind in _TITLES:
            self._titles[kind] = as_text(record.get(_TITLES[kind]))
            client.title = next(filter(None, map(self._titles.get, _TITLES)), "")
        elif kind == "queue-operation" and not self._has_begun:
            self._opened_at = parse_time(record.get("timestamp"))
        self._has_begun |= can_start_session(kind, has_uuid="uuid" in record)

    def is_copied(self, record: Object) -> bool:
        """Whether a fork took this record from its parent, whose own transcript accounts for the call."""
        if "forkedFrom" in record or record.get("requestSessionId") not in (None, record.get("sessionId")):
            return True
        # Older versions have neither key. There a fork opens by queueing its first prompt, and the copies are older.
        time = parse_time(record.get("timestamp")) if self._opened_at else None
        if time and self._opened_at and time < self._opened_at:
            return True
        self._opened_at = None
        return False


def dollars(value: Json) -> float | None:
    amount = as_number(value)
    if amount is not None and 0 <= amount < _MOST_DOLLARS:
        return amount
    return None
