"""What the stand-in says: a list that the user wrote, or the replies of a recorded log."""

from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Protocol, TypeAlias

from msgspec import Struct

from inspector.api.request import Request
from inspector.api.wording import excerpt
from inspector.base.errors import InputError, naming
from inspector.base.jsontext import compact_bytes, decode, dumps, loads
from inspector.base.values import Json, Object, as_object, as_text, dig
from inspector.lineage.similarity import is_same_task, overlap, task_words
from inspector.live.offline.answers import ERROR_TYPES, SimulatedAnswer, simulated_id
from inspector.logs import registry
from inspector.logs.foreign import UnknownFormat
from inspector.logs.json_record import Record
from inspector.logs.log import Log
from inspector.logs.streams import as_utf8, read_whole, refuse_device, start_of
from inspector.session.report import Report
from inspector.session.session import Session

_PLAYED_FIELDS = ("content", "stop_reason", "stop_sequence", "stop_details")

ReplySource: TypeAlias = str | PathLike[str] | Iterable[Json] | None

_FORMS = 'a text, {"tool": NAME, "input": {...}}, {"error": STATUS}, a content block, or a list of texts and blocks'
_SNIFFED_BYTES = 1024  # enough to get past the white space before a bracket


# Plays a log's replies back to an agent that may have changed since, each conversation in its own order.


class _Traits(Struct, frozen=True):
    """What tells the requests of one conversation from those of another."""

    last_reply: int | None
    words: frozenset[str]  # of the opening
    system: bytes
    tools: bytes

    @classmethod
    def of(cls, request: Request) -> "_Traits":
        replies = (message for message in reversed(request.messages) if message.role == "assistant")
        last_reply = next(replies, None)
        return cls(
            last_reply=last_reply.loose_key if last_reply else None,
            words=task_words(request),
            system=_field_bytes(request, "system"),
            tools=_field_bytes(request, "tools"),
        )


def _field_bytes(request: Request, name: str) -> bytes:
    if name in request.fields:
        return request.field_bytes(name)
    return b""


class _Likeness(Struct, frozen=True, order=True):
    """How alike a request and a recorded one are. The stronger signs come first."""

    same_last_reply: bool
    shared_words: float
    same_system: bool
    same_tools: bool

    @classmethod
    def between(cls, ours: _Traits, theirs: _Traits) -> "_Likeness":
        return cls(
            same_last_reply=ours.last_reply == theirs.last_reply,
            shared_words=overlap(ours.words, theirs.words),
            same_system=bool(ours.system) and ours.system == theirs.system,
            same_tools=bool(ours.tools) and ours.tools == theirs.tools,
        )


class _RecordedTurn(Struct, frozen=True):
    traits: _Traits
    answer: SimulatedAnswer

    @classmethod
    def of(cls, report: Report) -> "_RecordedTurn":
        response = as_object(report.exchange.response)
        body = {key: response[key] for key in _PLAYED_FIELDS if key in response}
        return cls(traits=_Traits.of(report.request), answer=SimulatedAnswer(body))


class Playback:
    def __init__(self, log: Log) -> None:
        conversations: dict[int, deque[_RecordedTurn]] = {}
        for report in Session().read(log):
            if report.exchange.content and not report.exchange.failure and not report.exchange.discarded:
                conversations.setdefault(report.conversation, deque()).append(_RecordedTurn.of(report))
        if not conversations:
            raise InputError("this log holds no replies to play back")
        self._conversations = list(conversations.values())

    def next(self, request: Request) -> SimulatedAnswer | None:
        ours = _Traits.of(request)
        candidates = [turns for turns in self._conversations if turns and self._fits(ours, turns[0].traits)]
        if not candidates:
            return None
        best = max(candidates, key=lambda turns: _Likeness.between(ours, turns[0].traits))
        return best.popleft().answer

    def _fits(self, ours: _Traits, theirs: _Traits) -> bool:
        """Whether a request may have the reply of a recorded one.

        A call that yesterday's agent did not make must not take the reply of another.
        """
        likeness = _Likeness.between(ours, theirs)
        same_task = is_same_task(ours.words, theirs.words)
        if ours.last_reply is not None:
            return likeness.same_last_reply or same_task
        if theirs.last_reply is not None:
            return False
        only_one = len(self._conversations) == 1
        return same_task or likeness.same_system or likeness.same_tools or only_one


# Lists of replies, and loading either kind


class Replies(Protocol):
    def next(self, request: Request) -> SimulatedAnswer | None:
        """An error, or a message's `content` and `stop_reason`. None if there is nothing for this request."""


class ReplyList:
    """Gives its entries in order, whatever is asked."""

    def __init__(self, entries: Iterable[Json] = ()) -> None:
        self._answers: deque[SimulatedAnswer] = deque()
        for number, entry in enumerate(entries, 1):
            try:
                self._answers.append(written_answer(entry))
            except InputError as error:
                raise InputError(f"reply {number}: {error.cause}") from None

    def next(self, request: Request) -> SimulatedAnswer | None:
        if self._answers:
            return self._answers.popleft()
        return None


def load_replies(source: ReplySource) -> Replies:
    """The replies in a file, or those that are given as entries."""
    if isinstance(source, Mapping):
        raise TypeError("replies is a list or a path; put a single reply in a list")
    if not isinstance(source, str | PathLike):
        entries = loads(dumps(list(source or ())))  # what is not JSON must fail here, and not in the agent's call
        return ReplyList(entries)
    file = Path(source)
    with naming(str(file)):
        entries = _entries_in(file)
        if entries is None:
            return _playback_of(file)
        return ReplyList(entries)


def _playback_of(file: Path) -> Playback:
    try:
        return Playback(Log(str(file)))
    except UnknownFormat:
        raise InputError("replies are a JSON list, a .txt file with one on each line, or a log") from None


def _entries_in(file: Path) -> list[Json] | None:
    """The lines of a `.txt` file or the items of a JSON array. None if the file is a log."""
    if file.is_dir():
        return None
    with file.open("rb") as stream:
        refuse_device(stream)
        text, _ = as_utf8(stream)
        if file.suffix == ".txt":
            lines = decode(read_whole(text)).splitlines()
            return [line for line in lines if line.strip()]
        if not start_of(text, _SNIFFED_BYTES).removeprefix(BOM_UTF8).lstrip().startswith(b"["):
            return None
        entries: list[Json] = loads(decode(read_whole(text)))
    if any(map(_is_record_of_a_log, entries)):
        return None
    return entries


def _is_record_of_a_log(entry: Json) -> bool:
    fields = as_object(entry)
    if fields.keys() & {"request", "session_id", "sessionId"}:
        return True
    if "input" in fields and fields.keys() & {"tool", "name"}:  # a tool's input may look like a request
        return False
    return registry.of_call(Record.parse(compact_bytes(entry))) is not None


def written_answer(entry: Json) -> SimulatedAnswer:
    """One entry of a list, or an answer typed in the debugger."""
    if dig(entry, "error") is not None:
        return _error(entry)
    parts = entry if isinstance(entry, list) else [entry]
    content = [_block(part) for part in parts]
    calls_a_tool = any(block["type"] == "tool_use" for block in content)
    return SimulatedAnswer({"content": content, "stop_reason": "tool_use" if calls_a_tool else "end_turn"})


def _error(entry: Object) -> SimulatedAnswer:
    """The error that an entry names: `{"error": 529}`, `{"error": "overloaded_error"}`, or the API's own body."""
    named = entry["error"]
    kind = as_text(dig(named, "type") or named)
    statuses = {name: status for status, name in ERROR_TYPES.items()}
    status = statuses.get(kind, named)
    if type(status) is not int or not 400 <= status < 600:
        raise InputError(f"an error is a status from 400 to 599, or one of {', '.join(statuses)}")
    message = as_text(entry.get("message") or dig(named, "message"))
    return SimulatedAnswer.error(status, message or "A simulated error.")


def _block(part: Json) -> Object:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    fields = as_object(part)
    kind = as_text(fields.get("type"))
    if kind == "message":
        raise InputError("this is a whole message; give only its `content`")
    if kind not in ("", "tool_use"):
        return fields
    name = as_text(fields.get("tool") or fields.get("name"))
    if not name:
        raise InputError(f"{excerpt(dumps(part))} is not {_FORMS}")
    if strays := fields.keys() - {"type", "tool", "name", "id", "input", "caller"}:
        raise InputError(f'the call of {name} has the unknown key "{min(strays)}"; its arguments go under "input"')
    arguments = fields.get("input", {})
    if not isinstance(arguments, dict):
        raise InputError(f"the input of {name} must be an object")
    return {"type": "tool_use", "id": fields.get("id") or simulated_id("toolu"), "name": name, "input": arguments}
