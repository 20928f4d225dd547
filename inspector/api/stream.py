"""Assembles a streamed reply into the message that an unstreamed call would have returned."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable

from inspector.base.jsontext import loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_count, as_list, as_object, as_text, without

_CUT_SHORT = "The stream stopped before the reply was complete."

_APPENDED = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}
_EVENT_STREAM = Regex(r"\A\ufeff?\s*(?:event:|data:|:)|[\r\n]data:")
_QUOTED = 200  # characters of an answer that is not JSON: enough for the title of an error page


class _EventDecoder:
    """Server-sent events, from bytes that arrive in any pieces."""

    def __init__(self) -> None:
        self._unended = b""
        self._after_carriage_return = False
        self._name = ""
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> list[Object]:
        """The events that this chunk completes. Lines are split as bytes, since text has more line ends than SSE."""
        if not chunk:
            return []
        ends_in_carriage_return = chunk.endswith(b"\r")
        if self._after_carriage_return:
            chunk = chunk.removeprefix(b"\n")  # the second half of a line end
        self._after_carriage_return = ends_in_carriage_return
        lines = (self._unended + chunk).splitlines(keepends=True)
        self._unended = b""
        if lines and not lines[-1].endswith((b"\r", b"\n")):
            self._unended = lines.pop()
        events = []
        for line in lines:
            text = line.removeprefix(BOM_UTF8).decode(errors="replace").strip()
            if text:
                self._take_field(text)
            else:
                events += self._end_event()
        return events

    def _take_field(self, line: str) -> None:
        field, _, value = line.partition(":")
        if field == "data":
            self._data.append(value)
        elif field == "event":
            self._name = value.strip()

    def _end_event(self) -> list[Object]:
        data = loads_or_none("\n".join(self._data)) if self._data else None
        name = self._name
        self._data = []
        self._name = ""
        if not isinstance(data, dict):
            return []
        return [{"type": name} | data]


class Assembler:
    def __init__(self) -> None:
        self.finished = False
        self.error: Object | None = None
        self._decoder = _EventDecoder()
        self._message: Object | None = None
        self._blocks: dict[int, Object] = {}
        self._pieces: defaultdict[int, dict[str, list[str]]] = defaultdict(dict)

    def feed_bytes(self, chunk: bytes) -> None:
        for event in self._decoder.feed(chunk):
            self.feed(event)

    def feed(self, event: Object) -> None:
        index = as_count(event.get("index"))
        match event.get("type"):
            case "message_start":
                self._message = dict(as_object(event.get("message")))
                blocks = [dict(as_object(block)) for block in as_list(self._message.get("content"))]
                self._blocks = dict(enumerate(blocks))
            case "content_block_start":
                self._blocks[index] = dict(as_object(event.get("content_block")))
                self._pieces.pop(index, None)
            case "content_block_delta" if index in self._blocks:
                self._extend_block(index, as_object(event.get("delta")))
            case "content_block_stop" if event.get("incomplete"):
                self._blocks.pop(index, None)
            case "message_delta" if self._message is not None:
                _update_message(self._message, event)
            case "message_stop":
                self.finished = True
            case "error":
                self.error = event

    def _extend_block(self, index: int, delta: Object) -> None:
        block = self._blocks[index]
        kind = as_text(delta.get("type"))
        if field := _APPENDED.get(kind):
            self._pieces[index].setdefault(field, []).append(as_text(delta.get(field)))
        elif kind == "citations_delta":
            block["citations"] = [*as_list(block.get("citations")), delta.get("citation")]
        elif kind in ("signature_delta", "compaction_delta"):
            block |= without(delta, "type")

    def _block(self, index: int) -> Object:
        block = dict(self._blocks[index])
        for field, pieces in self._pieces[index].items():
            text = "".join(pieces)
            if field != "partial_json":
                block[field] = as_text(block.get(field)) + text
            elif (parsed := loads_or_none(text)) is not None:
                block["input"] = parsed
            elif text.strip():
                block["partial_json"] = text  # cut off or still arriving: kept, so that nothing is lost
        return block

    @property
    def response(self) -> Json:
        """The message so far, else the error that came in its place."""
        if self._message is None:
            return self.error
        return self._message | {"content": [self._block(index) for index in sorted(self._blocks)]}

    @property
    def failure(self) -> str:
        if self.error:
            error = as_object(self.error.get("error"))
            return f"The stream broke off with {as_text(error.get('type'))}: {as_text(error.get('message'))}"
        if not self.finished:
            return _CUT_SHORT
        return ""


def _update_message(message: Object, event: Object) -> None:
    """Applies a `message_delta`. Its counters are totals so far, and a null one is no news."""
    counters = {key: value for key, value in as_object(event.get("usage")).items() if value is not None}
    message.update(as_object(event.get("delta")))
    message.update(without(event, "type", "delta", "usage"))
    message["usage"] = as_object(message.get("usage")) | counters


def read_events(events: Iterable[Json]) -> tuple[Json, str]:
    """The response that parsed events add up to, and what went wrong with it."""
    assembler = Assembler()
    for event in events:
        assembler.feed(as_object(event))
    return assembler.response, assembler.failure


def read_response(text: str) -> tuple[Json, str]:
    """A whole response body, streamed or not, and what went wrong with it."""
    body = loads_or_none(text.removeprefix("\ufeff"))
    if body is not None or not text.strip():
        return body, ""
    if _EVENT_STREAM.search(text):
        ended = f"{text}\n\n"  # recorders often trim the last blank line
        return read_events(_EventDecoder().feed(ended.encode(errors="replace")))
    words = text[: 10 * _QUOTED].split()
    return None, f"The answer is not JSON: {' '.join(words)[:_QUOTED]}"
