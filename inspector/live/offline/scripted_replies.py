"""What the simulator says: a list that the user wrote, or the replies of a recorded log."""

from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Protocol, TypeAlias

from inspector.api.request import Request
from inspector.api.wording import excerpt
from inspector.base.errors import InputError, naming
from inspector.base.jsontext import compact_bytes, decode, dumps, loads
from inspector.base.values import Json, Object, as_object, as_text, dig, without
from inspector.live.offline.answers import ERROR_TYPES, SimulatedAnswer, simulated_id, usual_stop_reason
from inspector.live.offline.playback import Playback
from inspector.live.offline.reply_limits import within_limits
from inspector.logs import registry
from inspector.logs.foreign import UnknownFormat
from inspector.logs.json_record import Record
from inspector.logs.log import Log
from inspector.logs.streams import as_utf8, read_whole, refuse_device, start_of
from inspector.session.conditions import STOP_REASONS

_ENDING = ("stop_reason", "stop_sequence", "stop_details")

ReplySource: TypeAlias = str | PathLike[str] | Iterable[Json] | None

_FORMS = 'a text, {"tool": NAME, "input": {...}}, {"error": STATUS}, a content block, or a list of texts and blocks'
_SNIFFED_BYTES = 1024  # enough to get past the white space before a bracket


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
        if not self._answers:
            return None
        answer = self._answers[0]
        if request.get("compaction") and answer.status == 200 and answer.body["stop_reason"] != "compaction":
            return None  # this entry is for the turn after it
        return within_limits(self._answers.popleft(), request)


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
    parts = list(entry) if isinstance(entry, list) else [entry]
    ending: Object = {}
    if parts and dig(parts[-1], "stop_reason") is not None and dig(parts[-1], "type") != "message":
        last = as_object(parts.pop())
        ending = {key: last[key] for key in _ENDING if key in last}
        if rest := without(last, *_ENDING):
            parts.append(rest)
        if ending["stop_reason"] not in STOP_REASONS:
            raise InputError(f"a stop_reason is one of {', '.join(STOP_REASONS)}")
    content = [_block(part) for part in parts]
    return SimulatedAnswer({"content": content, "stop_reason": usual_stop_reason(content)} | ending)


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
    if fields.keys() == {"text"} and isinstance(fields["text"], str):
        return _block(fields["text"])
    kind = as_text(fields.get("type"))
    if kind == "message":
        raise InputError("this is a whole message; give only its `content`")
    if "stop_reason" in fields:
        raise InputError("a stop_reason belongs to the last part of a reply")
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
