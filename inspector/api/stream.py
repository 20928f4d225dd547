"""Assembles a streamed reply into the message that an unstreamed call would have returned."""

from collections import defaultdict

from inspector.api.jsontext import loads_or_none
from inspector.api.values import Json, Object, as_count, as_list, as_object, as_text, without

_APPENDED = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}
CUT_SHORT = "The stream stopped before the reply was complete."


class Assembler:
    def __init__(self) -> None:
        self.finished = False
        self.error: Object | None = None
        self._message: Object | None = None
        self._blocks: dict[int, Object] = {}
        self._pieces: defaultdict[int, dict[str, list[str]]] = defaultdict(dict)
        self._data: list[str] = []
        self._unended = b""

    def feed_bytes(self, chunk: bytes) -> None:
        """Only a line feed ends a line: a reply's text can hold Unicode's other separators."""
        *lines, self._unended = (self._unended + chunk).split(b"\n")
        for line in lines:
            self.feed_line(line.decode(errors="replace"))

    def feed_line(self, line: str) -> None:
        if line.startswith("data:"):
            self._data.append(line[5:])
        elif not line.strip() and self._data:
            self.feed(as_object(loads_or_none("\n".join(self._data))))
            self._data = []

    def feed(self, event: Object) -> None:
        index, delta = as_count(event.get("index")), as_object(event.get("delta"))
        match event.get("type"):
            case "message_start":
                self._message = dict(as_object(event.get("message")))
                self._blocks = dict(enumerate(map(as_object, as_list(self._message.get("content")))))
            case "content_block_start":
                self._blocks[index] = dict(as_object(event.get("content_block")))
                self._pieces.pop(index, None)
            case "content_block_delta" if index in self._blocks:
                self._apply(index, delta)
            case "content_block_stop" if event.get("incomplete"):
                self._blocks.pop(index, None)
            case "message_delta" if self._message is not None:
                counters = {key: value for key, value in as_object(event.get("usage")).items() if value is not None}
                self._message |= delta | without(event, "type", "delta", "usage")
                self._message["usage"] = as_object(self._message.get("usage")) | counters
            case "message_stop":
                self.finished = True
            case "error":
                self.error = event

    def _apply(self, index: int, delta: Object) -> None:
        block, kind = self._blocks[index], as_text(delta.get("type"))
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
        return "" if self.finished else CUT_SHORT


def read_response(text: str) -> tuple[Json, str]:
    """A whole response body, streamed or not, and what went wrong with it."""
    if text.lstrip().startswith(("event:", "data:", ":")):
        assembler = Assembler()
        for line in (*text.split("\n"), ""):
            assembler.feed_line(line)
        return assembler.response, assembler.failure
    body = loads_or_none(text)
    if body is None and text.strip():
        return None, f"The answer is not JSON: {' '.join(text[:2000].split())[:200]}"
    return body, ""
