"""What the formats share while one log is read: its problems and progress, and how times are taken."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.pool import MessagePool
from inspector.api.wording import excerpt
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps
from inspector.base.values import Json, as_number
from inspector.logs.format import UNTOLD

MAX_PROBLEMS = 1_000  # with so many, the file is not what it was taken for

_LAST_EPOCH_SECOND = 1e11  # in the year 5138; as milliseconds, in 1973
_LONGEST_DURATION_MS = 1e9  # eleven days


class ClientSession(Struct):
    """What Claude Code says of its own session."""

    title: str = ""
    project: str = ""  # its working directory
    total_usd: float | None = None  # with side calls that the file lacks, and in a fork with the parent's total
    copied: list[Exchange] = []  # the calls that a fork copied from its parent, which are not among the log's


class Reading:
    def __init__(self, name: str, pool: MessagePool | None = None) -> None:
        self.name = name
        self.pool = pool or MessagePool()
        self.format = UNTOLD
        self.progress = 0.0  # from 0 to 1
        self.client = ClientSession()
        self.problems: list[InputError] = []  # parts that could not be read
        self.notices: list[InputError] = []  # oddities in parts that could
        self.skipped = 0  # calls to other endpoints
        self.other_lines = 0  # of an application's log, about other things
        self.batch_results: dict[str, Json] = {}  # by the `custom_id` of their item
        self.unfinished: list[InputError] = []  # the problems that a writer may yet mend, by finishing a file
        self._noticed: set[str] = set()
        self._place = name
        self._line: int | None = None

    @contextmanager
    def part(self, label: str = "", line: int | None = None, file: str | None = None) -> Iterator[None]:
        """Encloses the reading of one line, entry or file. If it is broken, that is noted and reading goes on.

        An entry within another part keeps that part's place.
        """
        outer = self._place, self._line
        if file:
            self._place, self._line = file, None
        if label:
            self._place = f"{self._place}: {label}"
        self._line = line or self._line
        try:
            yield
        except InputError as error:
            place = error.file or self._place
            problem = InputError(error.cause, line=self._line or error.line, column=error.column, file=place)
            self.problems.append(problem)
        finally:
            self._place, self._line = outer
        if len(self.problems) >= MAX_PROBLEMS:
            raise InputError(f"gave up after {MAX_PROBLEMS:,} unreadable parts, the first at {self.problems[0]}")

    def notice(self, cause: str) -> None:
        """Notes an oddity. Each is noted once, at the first place that has it."""
        if cause not in self._noticed and len(self.notices) < MAX_PROBLEMS:
            self._noticed.add(cause)
            self.notices.append(InputError(cause, line=self._line, file=self._place))

    def time(self, value: Json) -> datetime | None:
        if value is None or value == "":
            return None
        time = parse_time(value)
        if time is None:
            self.notice(f"{excerpt(dumps(value))} is not a time, so the cache's expiry is not judged there")
        return time


def parse_time(value: Json) -> datetime | None:
    """The time in ISO 8601, an HTTP date, or seconds or milliseconds since 1970. Without a zone it is UTC."""
    try:
        if isinstance(value, str):
            return _written_time(value)
        seconds = as_number(value)
        if seconds is None:
            return None
        if seconds > _LAST_EPOCH_SECOND:
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        return None


def _written_time(text: str) -> datetime:
    if text[:1].isalpha():
        time = datetime.strptime(text, "%a, %d %b %Y %H:%M:%S %Z")
    else:
        time = datetime.fromisoformat(text.removesuffix(" GMT"))
    if time.tzinfo:
        return time.astimezone(UTC)
    return time.replace(tzinfo=UTC)


def milliseconds(value: Json) -> float | None:
    """A duration, if it is a believable one."""
    number = as_number(value)
    if number is not None and 0 <= number < _LONGEST_DURATION_MS:
        return number
    return None


def milliseconds_between(start: datetime | None, end: datetime | None) -> float | None:
    if start is None or end is None:
        return None
    return milliseconds(1000 * (end - start).total_seconds())
