"""The inspector's own log: JSON Lines, one exchange a line. A line may also be a bare request body."""

from inspector.api.envelope import Envelope, bare_url, beta_list, envelope_for
from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.jsontext import dumps
from inspector.api.request import Request
from inspector.api.secrets import hide_keys, hide_tokens
from inspector.api.values import as_count, as_text
from inspector.logs.reading import Reading, Record, milliseconds

NAME = "log"
FORMAT = 1


def recognises(record: Record) -> bool:
    return "request" in record or "messages" in record


def read(record: Record, reading: Reading) -> Exchange:
    if "messages" in record:
        return Exchange(Request.from_members(reading.analysis, record.members, Envelope()))
    if as_count(record.get("format")) > FORMAT:
        raise InputError(f"log format {record.get('format')} is newer than this inspector reads; upgrade it")
    version, time = as_text(record.get("api_version")) or None, reading.time(record.get("time"))
    envelope = envelope_for(as_text(record.get("url")), beta_list(record.get("betas")), version, time)
    if members := record.request.members:
        request = Request.from_members(reading.analysis, members, envelope)
    else:
        request = Request.parse(reading.analysis, record.members["request"], envelope)
    return Exchange(
        request,
        as_count(record.get("status")) or None,
        record.get("response"),
        milliseconds(record.get("duration_ms")),
        milliseconds(record.get("first_byte_ms")),
        as_text(record.get("request_id")),
        as_text(record.get("failure")),
    )


def line_for(exchange: Exchange, url: str) -> bytes:
    """The exchange as a line of the log, without credentials."""
    envelope = exchange.request.envelope
    before = {
        "format": FORMAT,
        "time": envelope.time and envelope.time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "duration_ms": exchange.duration_ms and round(exchange.duration_ms),
        "first_byte_ms": exchange.first_byte_ms and round(exchange.first_byte_ms),
        "url": bare_url(url),
        "api_version": envelope.api_version,
        "betas": envelope.betas,
    }
    after = {
        "status": exchange.status,
        "request_id": exchange.request_id or None,
        "failure": exchange.failure or None,
        "response": exchange.response,
    }
    # In valid JSON a line break is only ever white space between tokens.
    request = hide_tokens(exchange.request).to_bytes().translate(None, b"\r\n").decode()
    return hide_keys(f'{dumps(before)[:-1]}, "request": {request}, {dumps(after)[1:]}\n').encode()
