"""claude-trace: JSON Lines with the HTTP request and response side by side."""

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.base.values import dig
from inspector.logs import http
from inspector.logs.format import Form, Format
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading, milliseconds_between, parse_time


def _recognises(record: Record) -> bool:
    request = record.request
    return "url" in request and "messages" not in request and ("body" in request or "logged_at" in record)


def _read(record: Record, reading: Reading) -> Exchange | None:
    request = record.request
    if not http.is_call(request.get("method"), request.get("url")):
        return None
    response = record.get("response")
    call = http.HttpCall(
        url=request.text("url"),
        headers=request.get("headers"),
        body=http.member_body(request),
        time=reading.time(request.get("timestamp") or record.get("timestamp")),
        status=dig(response, "status_code") or dig(response, "status"),
        response_headers=dig(response, "headers"),
        answer=dig(response, "body") or dig(response, "body_raw"),
    )
    exchange = http.exchange_of(call, reading)
    if "response" in record and not response:
        return replace(exchange, failure="The call was never answered.")
    headers_came = parse_time(dig(response, "timestamp"))
    return replace(exchange, first_byte_ms=milliseconds_between(call.time, headers_came))


FORMAT = Format(listed_as="claude-trace", call=Form(_recognises, _read))
