"""The exact requests in a Claude Code transcript: records that name their messages by hash."""

import hashlib
import json

from inspector.api.envelope import Envelope
from inspector.api.jsontext import dumps
from inspector.api.message import Message, as_blocks
from inspector.api.request import Request
from inspector.api.values import Json, Object, as_count, as_list, as_object, as_text, dig, objects
from inspector.logs.http import body_bytes
from inspector.logs.reading import Reading


def canonical(value: Json, *, markers: bool = True) -> bytes:
    """JSON as the JavaScript writer hashes it: compact, with keys in UTF-16 order."""
    if isinstance(value, bytes):  # already canonical
        return value
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be", "surrogatepass"))
        pairs = ((key, value[key]) for key in keys if markers or key != "cache_control")
        return b"{%b}" % b",".join(canonical(key) + b":" + canonical(item, markers=markers) for key, item in pairs)
    if isinstance(value, list):
        return b"[%b]" % b",".join(canonical(item, markers=markers) for item in value)
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else dumps(value)
    return text.encode(errors="backslashreplace")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _with_blocks(message: Object) -> Object:
    return message | {"content": as_blocks(message.get("content"))}


class RequestRecords:
    def __init__(self, records: list[Object], reading: Reading) -> None:
        self._reading = reading
        self._shapes: dict[str, Object] = {}
        self._values: dict[str, Object] = {}
        self._messages: dict[str, Message] = {}
        self._canonical: dict[Message, bytes] = {}
        self._hashes: dict[str, list[str]] = {}
        self.requests = [record for record in records if record.get("type") == "api-request"]
        if self.requests:
            self._index(records)

    def _index(self, records: list[Object]) -> None:
        run, seen = None, set()
        blocks: list[Json] = []
        for record in records:
            kind, message, uuid = record.get("type"), as_object(record.get("message")), as_text(record.get("uuid"))
            if kind == "api-request-shape":
                self._shapes[as_text(record.get("shapeHash"))] = as_object(record.get("shape"))
            elif kind == "api-request-blob":
                self._values[as_text(record.get("hash"))] = message
            elif kind in ("user", "assistant") and uuid not in seen:
                seen |= {uuid} - {""}
                if run != (kind, message.get("id")):
                    run, blocks = (kind, message.get("id")), []
                blocks = [*blocks, *as_blocks(message.get("content"))]
                joined = {"role": kind, "content": blocks}  # a request may name a run before it is complete
                self._values.setdefault(_digest(canonical(joined, markers=False)), joined)

    def _message(self, name: str) -> Message:
        if name not in self._messages:
            self._messages[name] = self._reading.analysis.message(body_bytes(self._values[name]))
        return self._messages[name]

    def rebuild(self, record: Object) -> tuple[Request, bool]:
        """The request, and whether its digest proves it exact. Call this for each record in order."""
        kept = self._hashes.get(as_text(record.get("base")), [])[: as_count(record.get("keep"))]
        hashes = self._hashes[as_text(record.get("id"))] = [*kept, *map(as_text, as_list(record.get("tail")))]
        settings = as_object(record.get("params")) | self._shapes.get(as_text(record.get("shapeHash")), {})
        envelope = Envelope(time=self._reading.time(record.get("timestamp")))
        request = Request.parse(self._reading.analysis, body_bytes(settings), envelope)
        request = request.with_messages(self._message(name) for name in hashes if name in self._values)
        for marker in objects(record.get("cacheControl")):
            path = tuple(as_list(marker.get("path")))
            if _holds_block(request, path):
                request = request.set((*path, "cache_control"), marker.get("value"))
        return request, self._digest_of(request) == record.get("requestDigest")

    def _digest_of(self, request: Request) -> str:
        for message in request.messages:
            if message not in self._canonical:
                self._canonical[message] = canonical(_with_blocks(message.fields))
        return _digest(canonical(request.body | {"messages": [self._canonical[x] for x in request.messages]}))


def _holds_block(request: Request, path: tuple[Json, ...]) -> bool:
    match path:
        case ("system" | "tools", int(n)) | ("messages", int(), "content", int(n)) if as_count(path[1]) == path[1]:
            return n >= 0 and isinstance(dig(as_blocks(request.get(*path[:-1])), n), dict)
    return False
