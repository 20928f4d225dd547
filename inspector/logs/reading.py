"""What the formats share while one file is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property

from inspector.api.analysis import Analysis
from inspector.api.errors import InputError
from inspector.api.jsontext import dumps, loads
from inspector.api.splice import Raw, split_object
from inspector.api.values import Json, as_number
from inspector.api.wording import excerpt

MAX_PROBLEMS = 1_000


class Record:
    """A JSON object whose members are parsed only when asked for."""

    def __init__(self, raw: Raw) -> None:
        self.members = split_object(raw) or {}

    def __contains__(self, key: str) -> bool:
        return key in self.members

    def get(self, key: str) -> Json:
        return loads(bytes(self.members[key])) if key in self.members else None

    @cached_property
    def request(self) -> "Record":
        return Record(self.members.get("request", b"null"))


class Reading:
    def __init__(self, name: str) -> None:
        self.name = name
        self.analysis = Analysis()
        self.format = ""
        self.problems: list[InputError] = []  # parts that could not be read
        self.notices: list[InputError] = []  # oddities in parts that could
        self.skipped = 0  # calls to other endpoints
        self._place: tuple[str, int | None] = (name, None)

    @contextmanager
    def part(self, label: str = "", line: int | None = None, file: str | None = None) -> Iterator[None]:
        """One line, entry or file of a log. If it is broken, that is noted and reading goes on."""
        self._place = place, _ = ": ".join(filter(None, (file or self.name, label))), line
        try:
            yield
        except InputError as error:
            self.problems.append(InputError(error.cause, line or error.line, error.column, error.file or place))
        if len(self.problems) >= MAX_PROBLEMS:
            raise InputError(f"gave up after {MAX_PROBLEMS:,} unreadable parts, the first at {self.problems[0]}")

    def notice(self, cause: str) -> None:
        if len(self.notices) < MAX_PROBLEMS:
            self.notices.append(InputError(cause, self._place[1], file=self._place[0]))

    def time(self, value: Json) -> datetime | None:
        """From ISO 8601, an HTTP date or epoch seconds. Without a zone, UTC: only differences matter."""
        if value is None or value == "":
            return None
        try:
            if (seconds := as_number(value)) is not None:
                return datetime.fromtimestamp(seconds, UTC)
            if value[:1].isalpha():
                return datetime.strptime(value, "%a, %d %b %Y %H:%M:%S %Z").replace(tzinfo=UTC)
            time = datetime.fromisoformat(value.removesuffix(" GMT"))
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, TypeError, AttributeError, KeyError, OverflowError, OSError):
            self.notice(f"{excerpt(dumps(value))} is not a time, so the cache's expiry is not judged there")
            return None


def milliseconds(value: Json) -> float | None:
    """A duration, if it is a believable one."""
    number = as_number(value)
    return number if number is not None and 0 <= number < 1e9 else None
