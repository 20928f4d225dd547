"""An answer that we make up, and how it goes over the wire: as JSON, as an event stream, or in Bedrock's frames."""

import re
import struct
import zlib
from base64 import b64encode
from collections.abc import Iterator
from secrets import token_hex

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.base.jsontext import dumps
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig, objects, without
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

_DELTA = Regex(r".{1,40}", re.DOTALL)  # about the length of a real one
_IN_THE_LAST_DELTA = ("stop_reason", "stop_sequence", "stop_details", "container")
_BESIDE_THE_LAST_DELTA = ("usage", "context_management")

_BEDROCK_PATH = Regex(r"/model/.+/(invoke|invoke-with-response-stream|count-tokens|converse|converse-stream)$")
_BEDROCK_ERRORS = {
    400: "ValidationException",
    401: "AccessDeniedException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    500: "InternalServerException",
    503: "ServiceUnavailableException",
    529: "ServiceUnavailableException",
}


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


def usual_stop_reason(content: list[Json]) -> str:
    kinds = [dig(block, "type") for block in content]
    if kinds == ["compaction"]:
        return "compaction"
    return "tool_use" if "tool_use" in kinds else "end_turn"


def simulated_id(prefix: str) -> str:
    return f"{prefix}_simulated_{token_hex(8)}"


def is_simulated_id(name: str) -> bool:
    return "_simulated_" in name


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
    encoded = _for_bedrock if _BEDROCK_PATH.search(call.url) else _for_the_api
    headers, body = encoded(answer, call)
    headers["request-id"] = simulated_id("req")
    if not answer.may_retry:
        headers["x-should-retry"] = "false"
    return headers, body


def _for_the_api(answer: SimulatedAnswer, call: LiveCall) -> tuple[dict[str, str], bytes]:
    if answer.body.get("type") == "message" and call.request().get("stream") is True:
        return {"content-type": "text/event-stream"}, b"".join(map(server_sent, _events(answer.body)))
    return {"content-type": "application/json"}, dumps(answer.body).encode()


def server_sent(event: Object) -> bytes:
    return f"event: {event['type']}\ndata: {dumps(event)}\n\n".encode()


def _events(message: Object) -> Iterator[Object]:
    start = without(message, "incomplete_content", "context_management", *_IN_THE_LAST_DELTA)
    yield {"type": "message_start", "message": start | {"content": [], "stop_reason": None, "stop_sequence": None}}
    content = as_list(message.get("content"))
    for index, block in enumerate([*content, *objects(message.get("incomplete_content"))]):
        empty, deltas = _split(as_object(block))
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        stop = {"type": "content_block_stop", "index": index}
        yield stop if index < len(content) else stop | {"incomplete": True}
    ending = {key: message[key] for key in _IN_THE_LAST_DELTA if key in message}
    beside = {key: message[key] for key in _BESIDE_THE_LAST_DELTA if key in message}
    yield {"type": "message_delta", "delta": ending, "usage": {}} | beside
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
            written = block.get("partial_json") or dumps(block.get("input") or {})
            return without(block, "partial_json") | {"input": {}}, _deltas("input_json_delta", "partial_json", written)
    return block, []


def _deltas(kind: str, field: str, text: Json) -> list[Object]:
    return [{"type": kind, field: piece} for piece in _DELTA.findall(as_text(text))]


# Bedrock's InvokeModel


def _for_bedrock(answer: SimulatedAnswer, call: LiveCall) -> tuple[dict[str, str], bytes]:
    headers = {"content-type": "application/json", "x-amzn-requestid": simulated_id("req")}
    if answer.status != 200:
        usual_kind = _BEDROCK_ERRORS[500 if answer.status >= 500 else 400]
        headers["x-amzn-errortype"] = _BEDROCK_ERRORS.get(answer.status, usual_kind)
        return headers, dumps({"message": dig(answer.body, "error", "message")}).encode()
    if answer.body.get("type") != "message":
        return headers, dumps(answer.body).encode()
    usage = Usage.recorded(answer.body.get("usage"))
    if call.url.endswith("-stream"):
        *events, last = _events(answer.body)
        events.append(last | {"amazon-bedrock-invocationMetrics": _invocation_metrics(usage)})
        headers["content-type"] = "application/vnd.amazon.eventstream"
        return headers, b"".join(map(_bedrock_frame, events))
    counts = {
        "input": usage.uncached,
        "output": usage.output,
        "cache-read-input": usage.read,
        "cache-write-input": usage.write,
    }
    headers |= {f"x-amzn-bedrock-{name}-token-count": str(count) for name, count in counts.items()}
    return headers | {"x-amzn-bedrock-invocation-latency": "0"}, dumps(answer.body).encode()


def _invocation_metrics(usage: Usage) -> Object:
    return {
        "inputTokenCount": usage.uncached,
        "outputTokenCount": usage.output,
        "invocationLatency": 0,
        "firstByteLatency": 0,
        "cacheReadInputTokenCount": usage.read,
        "cacheWriteInputTokenCount": usage.write,
    }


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
