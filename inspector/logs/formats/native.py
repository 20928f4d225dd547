"""The inspector's own log: JSON Lines, one exchange a line. A line may also be a bare request body."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from inspector.api.credentials import Credential, shown_url
from inspector.api.envelope import ID_HEADERS, PLATFORMS, Envelope, beta_list, envelope_for
from inspector.api.exchange import ClientCompaction, Exchange
from inspector.api.request import Request
from inspector.api.secrets import hide_keys_in_json, hide_tokens
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps
from inspector.base.values import Object, as_count
from inspector.logs import bedrock_wire
from inspector.logs.format import Form, Format
from inspector.logs.json_record import Record, has_log_keys, is_body, is_saved_conversation
from inspector.logs.reading import Reading, milliseconds

_VERSION = 1

_REQUEST_KEYS = ("format", "time", "url", "api_version", "betas", "request")
_RESPONSE_KEYS = ("duration_ms", "first_byte_ms", "status", "request_id", "failure", "response")
# These are written only where they say something, and are named as the fields that they fill.
_ENVELOPE_KEYS = ("platform", "model", "counting", "regional", "batch", "fragment", *ID_HEADERS)
_TEXT_KEYS = ("session_id", "agent_id", "agent", "started_by", "query_source")
_FLAG_KEYS = ("approximate", "traced", "redacted", "edited", "simulated", "replayed", "discarded")
_EXCHANGE_KEYS = (*_TEXT_KEYS, *_FLAG_KEYS, "model_content", "priced_tokens", "tool_ms", "held_ms", "reply_held_ms")
_KEYS = frozenset((*_REQUEST_KEYS, *_RESPONSE_KEYS, *_ENVELOPE_KEYS, *_EXCHANGE_KEYS, "compaction"))


def _recognises(record: Record) -> bool:
    if "messages" in record:
        return not has_log_keys(record) and not is_saved_conversation(record)
    if "request" not in record:
        return False
    if as_count(record.get("format")):
        return True
    has_body = record.is_array("request") or is_body(record.request) or "input" in record.request
    return has_body and record.members.keys() <= _KEYS


def _read(record: Record, reading: Reading) -> Exchange:
    if "messages" in record:
        return Exchange(Request.from_members(reading.pool, record.members, Envelope()))
    version = as_count(record.get("format"))
    if version > _VERSION:
        raise InputError(f"log format {version} is newer than this inspector reads; upgrade it")
    envelope = _envelope(record, reading)
    if record.request.members:
        request = Request.from_members(reading.pool, record.request.members, envelope)
    else:
        request = Request.parse(reading.pool, record.members["request"], envelope)
    return Exchange(
        request=bedrock_wire.unwrap_count(request),
        status=as_count(record.get("status")) or None,
        response=record.get("response"),
        duration_ms=milliseconds(record.get("duration_ms")),
        first_byte_ms=milliseconds(record.get("first_byte_ms")),
        request_id=record.text("request_id"),
        failure=record.text("failure"),
        session_id=record.text("session_id"),
        agent_id=record.text("agent_id"),
        agent=record.text("agent"),
        started_by=record.text("started_by"),
        query_source=record.text("query_source"),
        compaction=_compaction(record.child("compaction")),
        tool_ms=_tool_times(record.child("tool_ms")),
        approximate=record.get("approximate") is True,
        traced=record.get("traced") is True,
        redacted=record.get("redacted") is True,
        simulated=record.get("simulated") is True,
        replayed=record.get("replayed") is True,
        edited=record.get("edited") is True,
        discarded=record.get("discarded") is True,
        held_ms=as_count(record.get("held_ms")),
        reply_held_ms=as_count(record.get("reply_held_ms")),
        model_content=record.get("model_content"),
        priced_tokens=as_count(record.get("priced_tokens")) or None,
    )


def _tool_times(record: Record) -> dict[str, float]:
    times = {call_id: milliseconds(record.get(call_id)) for call_id in record.members}
    return {call_id: time for call_id, time in times.items() if time is not None}


def _compaction(record: Record) -> ClientCompaction | None:
    if not record.members:
        return None
    return ClientCompaction(
        trigger=record.text("trigger"),
        tokens_before=as_count(record.get("tokens_before")) or None,
        tokens_after=as_count(record.get("tokens_after")) or None,
    )


def _envelope(record: Record, reading: Reading) -> Envelope:
    envelope = envelope_for(
        url=record.text("url"),
        betas=beta_list(record.get("betas")),
        version=record.text("api_version") or None,
        time=reading.time(record.get("time")),
    )
    platform = record.text("platform")
    if platform in PLATFORMS:
        envelope = replace(envelope, platform=platform)
    return replace(
        envelope,
        model=record.text("model") or envelope.model,
        counting=record.get("counting") is True or envelope.counting,
        regional=record.get("regional") is True or envelope.regional,
        batch=record.get("batch") is True,
        fragment=record.get("fragment") is True,
        workspace_id=record.text("workspace_id") or None,
        user_profile_id=record.text("user_profile_id") or None,
    )


def line_for(exchange: Exchange, url: str = "", credentials: Iterable[Credential] = ()) -> bytes:
    """The exchange as a line of the log, without credentials."""
    before = dumps(_about_request(exchange, shown_url(url))).removesuffix("}")
    after = dumps(_about_response(exchange)).removeprefix("{")
    hidden = hide_tokens(exchange.request)
    is_bare = hidden.bare and hidden.fields.keys() == {"messages"}
    body = hidden.field_bytes("messages") if is_bare else hidden.to_bytes()
    # In valid JSON a line break is only ever white space between tokens.
    request = body.translate(None, b"\r\n").decode()
    return hide_keys_in_json(f'{before}, "request": {request}, {after}\n', credentials).encode()


def _about_request(exchange: Exchange, url: str) -> Object:
    envelope = exchange.request.envelope
    always = {
        "format": _VERSION,
        "time": envelope.time and envelope.time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "duration_ms": exchange.duration_ms and round(exchange.duration_ms),
        "first_byte_ms": exchange.first_byte_ms and round(exchange.first_byte_ms),
        "url": url,
        "api_version": envelope.api_version,
        "betas": envelope.betas,
    }
    where_set = {key: getattr(exchange, key) for key in _EXCHANGE_KEYS}
    where_set["compaction"] = exchange.compaction and asdict(exchange.compaction)
    told_by_url = envelope_for(url, betas=None, version=None, time=None)
    for key in _ENVELOPE_KEYS:
        if getattr(envelope, key) != getattr(told_by_url, key):
            where_set[key] = getattr(envelope, key)
    return always | {key: value for key, value in where_set.items() if value}


def _about_response(exchange: Exchange) -> Object:
    return {
        "status": exchange.status,
        "request_id": exchange.request_id or None,
        "failure": exchange.failure or None,
        "response": exchange.response,
    }


FORMAT = Format(call=Form(_recognises, _read))
