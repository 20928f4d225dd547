"""What a Claude Code transcript says of its session as a whole: its title, its total, and what it copied as a fork.

Both readers of transcripts follow these rules: the one that rebuilds requests, and the one that only sums up usage.
"""

from collections.abc import Mapping
from datetime import datetime

from inspector.base.values import Json, as_number
from inspector.logs.reading import parse_time

# The member that holds the title, by the type of its record. The best comes first.
TITLE_KEYS = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}

_MOST_DOLLARS = 1e9  # keeps infinity out of sums


class Fork:
    """Tells the calls that a fork copied from its parent, whose own transcript accounts for them.

    A call with a request record in the transcript is the session's own, and is not asked about.
    """

    def __init__(self) -> None:
        self._has_begun = False
        self._opened_at: datetime | None = None  # until the session's first call of its own

    def note_record(self, kind: str | None, timestamp: Json, *, has_uuid: bool) -> None:
        """Takes the records in order, at least up to the first that can start a session."""
        if self._has_begun:
            return
        if kind == "queue-operation":
            self._opened_at = parse_time(timestamp)
        self._has_begun = can_start_session(kind, has_uuid=has_uuid)

    def note_own_call(self) -> None:
        """Ends the copies that only their times tell, so that a clock which is set back later hides no call."""
        self._opened_at = None

    def is_copied(self, timestamp: Json, *, names_parent: bool, session_id: Json, request_session_id: Json) -> bool:
        """Whether a record is a copy. It `names_parent` if it has `forkedFrom`."""
        if names_parent or request_session_id not in (None, session_id):
            return True
        # Older versions have neither key. There a fork opens by queueing its first prompt, and the copies are older.
        if self._opened_at is None:
            return False
        time = parse_time(timestamp)
        return time is not None and time < self._opened_at


def can_start_session(kind: str | None, *, has_uuid: bool) -> bool:
    """Whether a record's time may be the session's start. Other notes can be written ahead of older records."""
    return has_uuid or kind == "queue-operation"


def best_title(titles: Mapping[str, str]) -> str:
    """The session's title, given the latest of each type of record."""
    return next(filter(None, map(titles.get, TITLE_KEYS)), "")


def dollars(value: Json) -> float | None:
    """A total that the client noted, if it is a believable one."""
    amount = as_number(value)
    if amount is not None and 0 <= amount < _MOST_DOLLARS:
        return amount
    return None
