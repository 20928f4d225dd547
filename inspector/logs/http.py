"""A recorded HTTP call as an exchange. Of its headers only the betas, the version and some ids are kept."""

import io
import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from inspector.api.envelope import Envelope, beta_list, envelope_for, is_messages_url, with_ids
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.api.stream import read_events, read_response
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps
from inspector.base.regex import Regex
from inspector.base.splice import Raw
from inspector.base.values import Json, as_count, as_list, as_object, as_text, objects
from inspector.logs import bedrock_wire
from inspector.logs.content_encoding import unpacker
from inspector.logs.json_record import Record, first_byte
from inspector.logs.reading import Reading
from inspector.logs.streams import GZIP_MAGIC, read_whole, unpacked

NO_REPLY = "a call's reply was not recorded, so its usage is unknown"

_MASK = Regex(r"[*<\[{].*|redacted|filtered|dummy|x{3,}", re.IGNORECASE)  # what recorders put for a header's value
_STATUS = Regex(r"\s*([1-5][0-9]{2})\b")
_SESSION_HEADERS = ("x-claude-code-session-id", "x-session-id", "x-litellm-session-id", "helicone-session-id")


class HttpCall(Struct, frozen=True, kw_only=True):
    """What a recorder kept of one call, in whatever types it used."""

    url: str
    headers: Json
    body: Raw
    time: datetime | None
    status: Json = None
    response_headers: Json = None
    answer: Json = None
    duration_ms: float | None = None


def is_call(method: Json, url: Json) -> bool:
    return as_text(method or "POST").upper() == "POST" and is_messages_url(as_text(url))


def exchange_of(call: HttpCall, reading: Reading) -> Exchange:
    if is_absent(call.body):
        raise InputError("the request's body was not recorded")
    headers = header_map(call.headers)
    legible = legible_headers(headers)
    try:
        request = Request.parse(reading.pool, call.body, envelope_of(call.url, headers, call.time))
        request = bedrock_wire.unwrap_count(request)
    except InputError as error:  # its line and column would be taken for the file's
        raise InputError(f"in the request's body: {error}") from None
    response, failure = _recorded_answer(call, reading)
    return Exchange(
        request=request,
        status=status_code(call.status),
        response=response,
        duration_ms=call.duration_ms,
        request_id=legible_headers(call.response_headers).get("request-id", ""),
        failure=failure,
        session_id=session_id_of(legible),
        agent_id=agent_id_of(legible),
    )


def is_absent(body: Raw) -> bool:
    return bytes(memoryview(body)[:5]).strip() in (b"", b"null")


def status_code(written: Json) -> int | None:
    """The status, which a recorder may write as text, with or without its reason: `429 Too Many Requests`."""
    if match := _STATUS.match(as_text(written)):
        return int(match[1])
    return as_count(written) or None


def _recorded_answer(call: HttpCall, reading: Reading) -> tuple[Json, str]:
    """The response and what went wrong with it. The loss of a reply that did come is noted."""
    try:
        response, failure = answer_of(decoded(call.answer, call.response_headers))
    except InputError as error:
        response, failure = None, f"The answer cannot be read: {error.cause}"
    if not response and status_code(call.status) == 200:
        reading.notice("a call's reply cannot be read, so its usage is unknown" if failure else NO_REPLY)
    return response, failure


def decoded(body: Json, headers: Json) -> Json:
    """The body without its `Content-Encoding`. Many recorders have undone that already, and keep the header."""
    if isinstance(body, bytes) and not body.startswith(GZIP_MAGIC):  # `body_bytes` sees to gzip
        with suppress(InputError):
            return unpacker(header_map(headers).get("content-encoding", ""))(body) or body
    return body


def header_map(headers: Json) -> dict[str, str]:
    """The headers by name, from a mapping or HAR's list of pairs. Names are lower-cased and repeats joined."""
    pairs = [(pair.get("name"), pair.get("value")) for pair in objects(headers)]
    pairs += as_object(headers).items()
    found: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in pairs:
        values = as_list(value) or [value]
        found[as_text(name).lower()] += map(as_text, values)
    return {name: ",".join(values) for name, values in found.items()}


def envelope_of(url: str, headers: dict[str, str], time: datetime | None) -> Envelope:
    """The call's envelope. Recorders filter headers, so no beta header means no betas only beside a version header."""
    legible = legible_headers(headers)
    version = legible.get("anthropic-version") or None
    betas = beta_list(legible.get("anthropic-beta"))
    if headers.get("anthropic-version") and "anthropic-beta" not in headers:
        betas = ()
    return with_ids(envelope_for(url, betas=betas, version=version, time=time), legible)


def legible_headers(headers: Json) -> dict[str, str]:
    """The headers by name, without those whose value the recorder has masked."""
    return {name: value for name, value in header_map(headers).items() if not _MASK.fullmatch(value)}


def session_id_of(headers: dict[str, str]) -> str:
    return next((headers[name] for name in _SESSION_HEADERS if name in headers), "")


def agent_id_of(headers: dict[str, str]) -> str:
    return headers.get("x-claude-code-agent-id", "")


def body_bytes(body: Json) -> bytes:
    """A body's bytes, from text, parsed JSON or bytes. Gzip is told by the bytes, since its header outlives it."""
    if isinstance(body, bytes):
        return read_whole(unpacked(io.BytesIO(body)))
    text = body if isinstance(body, str) else dumps(body)
    return text.encode(errors="backslashreplace")


def member_body(holder: Record, key: str = "body") -> Raw:
    """The JSON in a member, which holds either that itself or a string of it."""
    raw = holder.members.get(key, b"")
    if first_byte(raw) == b'"':
        return body_bytes(holder.get(key))
    return raw


def answer_of(body: Json) -> tuple[Json, str]:
    """The response, and what went wrong with it, from a body in any form: parsed, a list of events, text or bytes."""
    if isinstance(body, list) and body:
        return read_events(body)
    if not isinstance(body, str | bytes):
        return body, ""
    text = body_bytes(body).decode(errors="replace")
    if bedrock_wire.is_event_stream(text):
        return read_events(bedrock_wire.events_in(text))
    return read_response(text)
