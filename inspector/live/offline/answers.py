"""An answer that we make up, and how it goes over the wire: as JSON, as an event stream, or in Bedrock's frames."""

import re
import struct
import zlib
from base64 import b64encode
from collections.abc import Iterator
from secrets import token_hex

from msgspec import Struct

from inspector.base.jsontext import dumps
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig, without
from inspector.live.call import LiveCall

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}

_DELTA = re.compile(r".{1,40}", re.DOTALL)  # about the length of a real one
_KNOWN_AT_THE_START = ("id", "type", "role", "model", "usage")


class SimulatedAnswer(Struct, frozen=True):
    body: Object
    status: int = 200
    may_retry: bool = True

    @classmethod
    def error(
        cls, status: int, message: str, *, kind: str = "", code: str | None = None, may_retry: bool = True
    ) -> "SimulatedAnswer":
        usual_kind = ERROR_TYPES.get(status) or ERROR_TYPES[500 if status >= 500 else 400]
        error: Object = {"type": kind or usual_kind, "message": message}
        if code:
            error["details"] = {"error_code": code}
        return cls(body={"type": "error", "error": error}, status=status, may_retry=may_retry)


def simulated_id(prefix: str) -> str:
    return f"{prefix}_simulated_{token_hex(8)}"


def deliver(answer: SimulatedAnswer, call: LiveCall) -> tuple[dict[str, str], bytes]:
    """Answers the call in place of the API. Returns the headers and the body that its client should get."""
    headers, body = on_the_wire(answer, call)
    call.simulated = True
    call.depart()
    call.answered(answer.status, headers)
    call.receive(body)
    return headers, body


def on_the_wire(answer: SimulatedAnswer, call: LiveCall) -> tuple[dict[str, str], bytes]:
    """The headers and the body of an answer, in the form that the call asks for."""
    kind, body = _encoded(answer, call)
    headers = {"content-type": kind, "request-id": simulated_id("req")}
    if not answer.may_retry:
        headers["x-should-retry"] = "false"
    return headers, body


def _encoded(answer: SimulatedAnswer, call: LiveCall) -> tuple[str, bytes]:
    """The content type, and the bytes."""
    if answer.body.get("type") == "message":
        if call.url.endswith("/invoke-with-response-stream"):
            return "application/vnd.amazon.eventstream", b"".join(map(_bedrock_frame, _events(answer.body)))
        if call.request().get("stream") is True:
            return "text/event-stream", b"".join(map(_server_sent, _events(answer.body)))
    return "application/json", dumps(answer.body).encode()


def _server_sent(event: Object) -> bytes:
    return f"event: {event['type']}\ndata: {dumps(event)}\n\n".encode()


def _events(message: Object) -> Iterator[Object]:
    start = {key: message[key] for key in _KNOWN_AT_THE_START if key in message}
    yield {"type": "message_start", "message": start | {"content": [], "stop_reason": None, "stop_sequence": None}}
    for index, block in enumerate(as_list(message.get("content"))):
        empty, deltas = _split(as_object(block))
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = without(message, "content", *_KNOWN_AT_THE_START)
    yield {"type": "message_delta", "delta": ending, "usage": message.get("usage")}
    yield {"type": "message_stop"}


def _split(block: Object) -> tuple[Object, list[Object]]:
    """The block as it starts, and the deltas that fill it in."""
    match block.get("type"):
        case "text":
            return block | {"text": ""}, _deltas("text_delta", "text", block.get("text"))
        case "thinking":
            signature = {"type": "signature_delta", "signature": as_text(block.get("signature"))}
            deltas = _deltas("thinking_delta", "thinking", block.get("thinking"))
            return block | {"thinking": "", "signature": ""}, [*deltas, signature]
        case "tool_use" | "server_tool_use" | "mcp_tool_use":
            return block | {"input": {}}, _deltas("input_json_delta", "partial_json", dumps(dig(block, "input") or {}))
    return block, []


def _deltas(kind: str, field: str, text: Json) -> list[Object]:
    return [{"type": kind, field: piece} for piece in _DELTA.findall(as_text(text))]


def _bedrock_frame(event: Object) -> bytes:
    """One message of AWS's event stream encoding: a prelude, headers, a payload, and a checksum after both ends."""
    string_type = 7
    headers = b""
    for name, value in (
        (b":event-type", b"chunk"),
        (b":content-type", b"application/json"),
        (b":message-type", b"event"),
    ):
        headers += struct.pack("B", len(name)) + name + struct.pack(">BH", string_type, len(value)) + value
    payload = b'{"bytes":"%b"}' % b64encode(dumps(event).encode())
    framing = 16  # two lengths and two checksums
    prelude = struct.pack(">II", framing + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
