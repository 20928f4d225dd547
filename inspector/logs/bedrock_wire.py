"""What Amazon Bedrock wraps around the Messages API's bodies, in whichever log they are found."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import Json, as_text, dig
from inspector.logs.call_errors import error_body
from inspector.logs.streams import from_base64

# Some recorders decode the stream as text, which ruins each frame's length and checksum. The payloads survive that.
_PAYLOAD = Regex(
    r'"bytes"\s*:\s*(?P<event>"[A-Za-z0-9+/\\=]+")'
    r'|:exception-type\x07\x00.(?P<exception>\w+)[^{]{0,200}(?P<detail>\{"(?:[^"\\]|\\.)*+"(?:[^"}]|"(?:[^"\\]|\\.)*+")*+\})',
    re.DOTALL,
)


def is_event_stream(text: str) -> bool:
    """Whether the text opens with a frame, which begins with its length in four bytes and is under 16 MB."""
    return text.startswith("\0")


def events_in(text: str) -> Iterator[Json]:
    for payload in _PAYLOAD.finditer(text):
        if payload["exception"]:
            detail = loads_or_none(payload["detail"])
            message = dig(detail, "message") or dig(detail, "Message")
            yield error_body(payload["exception"], as_text(message))
            continue
        with suppress(InputError):  # a damaged frame, like a damaged line of any other stream, is passed over
            encoded = as_text(loads_or_none(payload["event"]))
            yield loads_or_none(from_base64(encoded))


def wrapped_count(request: Request) -> bytes:
    """The body of a token count for the request."""
    return b'{"input":{"invokeModel":{"body":"%b"}}}' % b64encode(request.to_bytes())


def unwrap_count(request: Request) -> Request:
    """The request that a token count carries in base64. Any other request is returned as it is."""
    if not request.envelope.counting:
        return request
    encoded = as_text(request.get("input", "invokeModel", "body"))
    if not encoded:
        return request
    return Request.parse(request.pool, from_base64(encoded), request.envelope)
