"""A Claude Code transcript's conversation records, rebuilt into approximate requests."""

from collections import defaultdict

from msgspec import Struct

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.message import Message, as_blocks
from inspector.api.request import Request
from inspector.api.values import Json, Object, as_object, as_text, dig, objects
from inspector.logs.http import body_bytes
from inspector.logs.reading import Reading


class Reply(Struct, eq=False):
    """One API response, which the transcript spreads over several lines."""

    first: Object
    message: Object = {}
    blocks: list[Json] = []

    @property
    def response(self) -> Object:
        return self.message | {"content": self.blocks}


class Transcript:
    def __init__(self, records: list[Object], reading: Reading) -> None:
        self._reading = reading
        self._by_uuid: dict[str, Object] = {}
        self._results: defaultdict[str, list[Json]] = defaultdict(list)
        self._histories: dict[Reply, tuple[Message, ...]] = {}
        self.replies: dict[str, Reply] = {}
        for record in records:
            uuid = as_text(record.get("uuid"))
            if uuid and uuid not in self._by_uuid:  # records can be written twice
                self._by_uuid[uuid] = record
                self._add(record)

    def _add(self, record: Object) -> None:
        message = as_object(record.get("message"))
        if record.get("type") == "user":
            for block in objects(message.get("content")):
                self._results[as_text(block.get("tool_use_id"))].append(block)
        elif name := _reply_name(record):
            reply = self.replies.setdefault(name, Reply(record))
            reply.message = message  # usage repeats on every line, and only the last is complete
            reply.blocks += as_blocks(message.get("content"))

    def _since_last_reply(self, reply: Reply) -> tuple[Reply | None, list[Object]]:
        """The reply before this one on its branch, and the records between the two."""
        between: dict[int, Object] = {}
        record = self._by_uuid.get(as_text(reply.first.get("parentUuid")))
        while record and id(record) not in between and not _reply_name(record):
            between[id(record)] = record
            record = self._by_uuid.get(as_text(record.get("parentUuid")))
        return self.replies.get(_reply_name(record or {})), list(reversed(between.values()))

    def _message(self, role: str, content: Json) -> list[Message]:
        return [self._reading.analysis.message(body_bytes({"role": role, "content": content}))] if content else []

    def rebuild(self, reply: Reply) -> Exchange:
        """Call this for each reply in order: a history builds on the one before."""
        previous, between = self._since_last_reply(reply)
        # Parallel results fork the chain of parents, so they are gathered by the id of their call.
        calls = [as_text(block.get("id")) for block in objects(previous.blocks if previous else None)]
        user = [result for call in filter(None, calls) for result in self._results[call][:1]]
        system = []
        for record in between:
            if record.get("type") == "user":
                user += [x for x in as_blocks(dig(record, "message", "content")) if not dig(x, "tool_use_id")]
            pieces = [block for piece in objects(record.get("rendered")) for block in as_blocks(piece.get("content"))]
            if record.get("renderedRole") == "system":
                system += [_unwrapped(as_text(dig(block, "text"))) for block in pieces]
            else:
                user += pieces
        self._histories[reply] = messages = (
            *(self._histories.get(previous, ()) if previous else ()),
            *self._message("assistant", previous and previous.blocks),
            *self._message("user", user),
            *self._message("system", "\n\n".join(system)),
        )
        time = self._reading.time((between[-1] if between else reply.first).get("timestamp"))
        settings = body_bytes({"model": reply.message.get("model")})
        request = Request.parse(self._reading.analysis, settings, Envelope(time=time)).with_messages(messages)
        return Exchange(
            request, 200, reply.response, request_id=as_text(reply.first.get("requestId")), approximate=True
        )


def _reply_name(record: Object) -> str:
    local = record.get("isApiErrorMessage") or dig(record, "message", "model") == "<synthetic>"
    if record.get("type") != "assistant" or local:
        return ""
    return as_text(dig(record, "message", "id")) or as_text(record.get("uuid"))


def _unwrapped(text: str) -> str:
    return text.strip().removeprefix("<system-reminder>").removesuffix("</system-reminder>").strip()
