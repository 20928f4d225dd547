"""Turns the records of a log into its calls: each once, in the order in which they were sent.

A log may be exported newest first, joined from several files, or hold a call both as it starts and as it ends.
"""

from collections.abc import Hashable
from enum import IntEnum
from itertools import pairwise
from math import inf

from msgspec.structs import replace

from inspector.api.exchange import Exchange, Usage
from inspector.api.request import BETA_KEYS, Request
from inspector.base.digest import digest
from inspector.base.values import as_text

_LONGEST_CALL = 600  # seconds, after which the SDKs give up
_LOGGING_DELAY = 2  # seconds by which two records may disagree about one moment
_FASTEST_REPLY_MS = 100  # only a stub answers sooner
_SET_ON_THE_WAY = {"stream", *BETA_KEYS}  # an SDK adds the one, and moves the others into a header
# So many records may lack the time that the others have, as after a crash or an edit by hand.
_STRAY_RECORDS = 10
_STRAY_SHARE = 0.02
_COMPARED = 64  # the latest records with one id or one last message, so that a stub's constant id costs a constant


class Disorder(IntEnum):
    """How far records that were taken as they came are from the calls in order."""

    NONE = 0
    OVERLAP = 1  # calls that were in flight together stand in the order in which they ended
    GRAVE = 2


class Timeline:
    def __init__(self) -> None:
        self.repeats = 0  # records of a call that another record stands for
        self.disorder = Disorder.NONE
        self._calls: list[Exchange] = []
        # Positions among the calls: by the id of the reply or the request, and those that have one record so far.
        self._named: dict[str, list[int]] = {}
        self._halves: dict[tuple[bool, Hashable], list[int]] = {}  # by whether they have an answer, and how they end
        self._latest = -inf  # the latest start
        # How the calls so far end, and the requests that they go on from. Each is with the call's start, since only
        # calls that no time tells apart are ordered by what they carry.
        self._ends: set[Hashable] = set()
        self._awaited: set[Hashable] = set()

    def arranged(self, records: list[Exchange]) -> list[Exchange]:
        """The calls of a whole log."""
        is_collection = _is_collection(records)
        for record in records if is_collection else _by_time(records):
            self.admit(record)
        calls = _parents_first(self._calls) if self.disorder and not is_collection else list(self._calls)
        self.disorder = Disorder.NONE
        return calls

    def admit(self, record: Exchange) -> bool:
        """Takes one more record, and notes if it is out of place. False if it adds nothing to an earlier one."""
        end = _end_of(record.request)
        other_half = self._take_other_half(record, end)
        twin = self._twin_of(record)
        position = other_half if twin is None else twin
        if position is None:
            self._note_place(record, end)
            self._halves.setdefault((_has_answer(record), end), []).append(len(self._calls))
            self._note_name(record, len(self._calls))
            self._calls.append(record)
            return True
        self.repeats += 1
        known = self._calls[position]
        if _fullness(record) <= _fullness(known):
            return False
        self._calls[position] = _completed(known, record)
        self._note_name(record, position)
        self.disorder = Disorder.GRAVE
        return True

    def _note_name(self, record: Exchange, position: int) -> None:
        if name := _name_of(record):
            self._named.setdefault(name, []).append(position)

    def _twin_of(self, record: Exchange) -> int | None:
        """The position of another record with the same id."""
        named = self._named.get(_name_of(record), [])[-_COMPARED:]
        return next((position for position in named if _is_same_call(self._calls[position], record)), None)

    def _take_other_half(self, record: Exchange, end: Hashable) -> int | None:
        """Where the start of this call stands, or its end. Each pairs with one record only."""
        is_end = _has_answer(record)
        if not is_end and record.started is None:  # after an answer, that is the request sent again
            return None
        waiting = self._halves.get((not is_end, end), [])
        for position in reversed(waiting[-_COMPARED:]):
            other = self._calls[position]
            if _is_start_of(other, record) if is_end else _is_start_of(record, other):
                waiting.remove(position)
                return position
        return None

    def _note_place(self, call: Exchange, end: Hashable) -> None:
        start = call.started
        if start is not None and start < self._latest:
            was_in_flight = start + _seconds(call) + _LOGGING_DELAY >= self._latest
            self.disorder = max(self.disorder, Disorder.OVERLAP if was_in_flight else Disorder.GRAVE)
        is_first_to_end = (start, end) not in self._ends
        is_named = (start, _thread_end_of(call)) in self._awaited
        is_awaited = is_named or (is_first_to_end and (start, end) in self._awaited)
        if is_awaited and start in (None, self._latest):
            self.disorder = Disorder.GRAVE
        self._latest = max(self._latest, -inf if start is None else start)
        self._ends.add((start, end))
        self._awaited.add((start, _parent_end_of(call.request)))


# Order


def _is_collection(records: list[Exchange]) -> bool:
    """Whether many records have a time and many have none, as where the recordings of many programs are put together.

    Nothing orders such a file better than its lines. No clock covers it, and its programs share stock prompts, so that
    a call seems to carry the reply of another program's.
    """
    untimed = sum(record.started is None for record in records)
    return min(untimed, len(records) - untimed) > max(_STRAY_RECORDS, _STRAY_SHARE * len(records))


def _by_time(records: list[Exchange]) -> list[Exchange]:
    """The records by their start. If they are in order already, that settles ties, and otherwise content does."""
    starts = [record.started for record in records if record.started is not None]
    if all(earlier <= later for earlier, later in pairwise(starts)):
        return records
    if len(starts) < len(records):
        return by_start(records)
    at_once: dict[float, list[Exchange]] = {}
    for start, record in zip(starts, records, strict=True):
        at_once.setdefault(start, []).append(record)
    return [record for start in sorted(at_once) for record in _by_content(at_once[start])]


def by_start(records: list[Exchange]) -> list[Exchange]:
    """The records by their start, and else as they stand. One without a time stays behind the one before it."""
    starts: dict[Exchange, float] = {}
    latest = -inf
    for record in records:
        if record.started is not None:
            latest = record.started
        starts[record] = latest
    return sorted(records, key=starts.__getitem__)


def _by_content(records: list[Exchange]) -> list[Exchange]:
    if len(records) == 1:
        return records
    return sorted(records, key=_precedence)


def _precedence(record: Exchange) -> tuple[int | str, ...]:
    """A key that puts a start before its end, a failure before its retry, and a write before its read."""
    read = record.usage.read if record.usage else 0
    content = digest(record.request.to_bytes().decode(errors="replace"))
    return len(record.request.messages), _has_answer(record), not record.failed, read, _name_of(record), content


def _parents_first(calls: list[Exchange]) -> list[Exchange]:
    """The calls, with each before the one that carries its reply even where times are missing or equal."""
    first_to_end: dict[Hashable, Exchange] = {}
    for call in calls:
        first_to_end.setdefault((call.started, _end_of(call.request)), call)
        first_to_end.setdefault((call.started, _thread_end_of(call)), call)
    placed: dict[Exchange, None] = {}
    for call in calls:
        line: dict[Exchange, None] = {}
        next_up: Exchange | None = call
        while next_up and next_up not in placed and next_up not in line:
            line[next_up] = None
            next_up = first_to_end.get((call.started, _parent_end_of(next_up.request)))
        placed.update(dict.fromkeys(reversed(line)))
    return list(placed)


def _end_of(request: Request, count: int | None = None) -> Hashable:
    """A cheap key for the request's first `count` messages, or all of them."""
    messages = request.messages
    count = len(messages) if count is None else count
    if not count:
        return ()
    return count, messages[0].loose_key, messages[count - 1].loose_key


def _thread_end_of(call: Exchange) -> Hashable:
    """The key by which the next call of a thread names this one. Outside a thread, one that no call names."""
    return (call.request.get("thread") and call.message_id) or ()


def _parent_end_of(request: Request) -> Hashable:
    """The key for what stands before its last reply. In a thread, that is the reply's id."""
    if request.continues_thread:
        return as_text(request.get("thread", "previous_message_id"))
    reply_at = request.reply_near(len(request.messages), -1)
    return _end_of(request, reply_at) if reply_at else None


# Repeats


def _has_answer(record: Exchange) -> bool:
    return bool(record.status or record.response or record.failure)


def _name_of(record: Exchange) -> str:
    """The id that a call's records share. A simulated one has none, since its ids begin anew with each run."""
    if record.simulated:
        return ""
    return record.message_id or record.request_id


def _seconds(record: Exchange) -> float:
    return (record.duration_ms or 0) / 1000


def _is_same_call(one: Exchange, other: Exchange) -> bool:
    """Whether two records with one id are of one call. All the replies of a stub have one id too."""
    if _differ(one.request_id, other.request_id) or _differ(_input_of(one), _input_of(other)):
        return False
    return not _were_timed_apart(one, other) and _ask_the_same(one.request, other.request)


def _were_timed_apart(one: Exchange, other: Exchange) -> bool:
    """Whether their timing shows two calls. A record delivered again may get a new time, but keeps its duration."""
    if one.started is None or other.started is None or one.duration_ms is None or other.duration_ms is None:
        return False
    if one.duration_ms < _FASTEST_REPLY_MS:
        return one.started != other.started
    is_apart = abs(other.started - one.started) > _seconds(one) + _LOGGING_DELAY
    return is_apart and one.duration_ms != other.duration_ms


def _is_start_of(start: Exchange, end: Exchange) -> bool:
    if end.simulated or _differ(start.request_id, end.request_id) or _differ(start.session_id, end.session_id):
        return False
    is_named = bool(start.request_id and end.request_id)
    return (is_named or _may_have_begun_at(start.started, end)) and _ask_the_same(start.request, end.request)


def _may_have_begun_at(start: float | None, end: Exchange) -> bool:
    """Whether the call may have begun then. The record of its end bears the time of its start or of its end."""
    if start is None or end.started is None:
        return start == end.started
    longest = _LONGEST_CALL if end.duration_ms is None else _seconds(end)
    return -_LOGGING_DELAY <= end.started - start <= longest + _LOGGING_DELAY


def _differ(one: object, other: object) -> bool:
    """Whether both are known, and are not the same."""
    return bool(one and other) and one != other


def _input_of(record: Exchange) -> Usage | None:
    return replace(record.usage, output=0) if record.usage else None


def _ask_the_same(one: Request, other: Request) -> bool:
    """Whether they are the same request, however two loggers spell it."""
    if one.is_same(other):
        return True
    if [message.key for message in one.messages] != [message.key for message in other.messages]:
        return False
    keys = (one.fields.keys() | other.fields.keys()) - _SET_ON_THE_WAY
    return all(one.get(key) == other.get(key) for key in keys - {"messages"})


def _fullness(record: Exchange) -> tuple[int, ...]:
    output = record.usage.output if record.usage else -1
    return _has_answer(record), output, len(record.content), record.duration_ms is not None


def _completed(known: Exchange, fuller: Exchange) -> Exchange:
    """The fuller record, with the time of the earlier one."""
    envelope = replace(fuller.request.envelope, time=known.request.envelope.time or fuller.request.envelope.time)
    return replace(fuller, request=replace(fuller.request, envelope=envelope))
