"""A recorded HTTP call as an exchange. Of its headers only the betas, version and request id are kept."""

import binascii
import io
import re
from datetime import datetime

from inspector.api.envelope import Envelope, beta_list, envelope_for, is_messages_url
from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.jsontext import dumps
from inspector.api.request import Request
from inspector.api.splice import Raw
from inspector.api.stream import read_response
from inspector.api.values import Json, as_count, as_list, as_object, as_text, objects
from inspector.logs.reading import Reading, Record
from inspector.logs.source import read_whole, unpacked

_BEDROCK_EVENT = re.compile(r'\{"bytes":"([A-Za-z0-9+/]+=*)"')


def header_map(headers: Json) -> dict[str, str]:
    """From a mapping or HAR's list of pairs. Names are lower-cased and repeats joined."""
    pairs = [(pair.get("name"), pair.get("value")) for pair in objects(headers)] or as_object(headers).items()
    found: dict[str, list[str]] = {}
    for name, value in pairs:
        found.setdefault(as_text(name).lower(), []).extend(map(as_text, as_list(value) or [value]))
    return {name: ",".join(values) for name, values in found.items()}


def envelope_of(url: str, headers: dict[str, str], time: datetime | None) -> Envelope:
    """Recorders often filter headers. Only where the version header survived does no beta header mean no betas."""
    version = headers.get("anthropic-version") or None
    return envelope_for(url, beta_list(headers.get("anthropic-beta", "" if version else None)), version, time)


def from_base64(text: str) -> bytes:
    try:
        return binascii.a2b_base64(text)
    except ValueError as error:
        raise InputError(f"a body is not valid base64 ({error})") from None


def body_bytes(body: Json) -> bytes:
    """From text, parsed JSON or bytes. Gzip is told by the bytes, since headers outlive the compression."""
    if isinstance(body, bytes):
        return read_whole(unpacked(io.BytesIO(body)))
    return (body if isinstance(body, str) else dumps(body)).encode(errors="backslashreplace")


def answer_of(body: Json) -> tuple[Json, str]:
    if not isinstance(body, str | bytes):
        return body, ""
    text = body_bytes(body).decode(errors="replace")
    if text.startswith("\0"):  # Bedrock frames its events in binary
        events = (from_base64(event).decode(errors="replace") for event in _BEDROCK_EVENT.findall(text))
        text = "".join(f"data: {event}\n\n" for event in events)
    return read_response(text)


def is_call(method: Json, url: Json) -> bool:
    return as_text(method or "POST").upper() == "POST" and is_messages_url(as_text(url))


def exchange_of(
    reading: Reading, envelope: Envelope, body: Raw, status: Json, answer: Json, duration_ms: float | None = None
) -> Exchange:
    if bytes(memoryview(body)[:5]).strip() in (b"", b"null"):
        raise InputError("the request's body was not recorded")
    try:
        request = Request.parse(reading.analysis, body, envelope)
    except InputError as error:  # its line and column would be taken for the file's
        raise InputError(f"in the request's body: {error}") from None
    response, failure = answer_of(answer)
    return Exchange(request, as_count(status) or None, response, duration_ms, failure=failure)


def member_body(request: Record) -> Raw:
    """A `body` member, which holds either the JSON itself or a string of it."""
    raw = request.members.get("body", b"")
    return body_bytes(request.get("body")) if bytes(memoryview(raw)[:1]) == b'"' else raw


def in_order(exchanges: list[Exchange]) -> list[Exchange]:
    """By start time. One without a time stays behind the one before it."""
    times, latest = {}, 0.0
    for exchange in exchanges:
        time = exchange.request.envelope.time
        times[exchange] = latest = time.timestamp() if time else latest
    return sorted(exchanges, key=times.__getitem__)
