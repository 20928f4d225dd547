"""claude-trace: JSON Lines with the HTTP request and response side by side."""

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.values import as_number, as_text, dig
from inspector.logs import http
from inspector.logs.reading import Reading, Record, milliseconds

NAME = "claude-trace"


def recognises(record: Record) -> bool:
    return "url" in record.request and "messages" not in record.request


def read(record: Record, reading: Reading) -> Exchange | None:
    request, response = record.request, record.get("response")
    if not http.is_call(request.get("method"), url := as_text(request.get("url"))):
        return None
    start, headers_came = request.get("timestamp"), as_number(dig(response, "timestamp"))
    envelope = http.envelope_of(url, http.header_map(request.get("headers")), reading.time(start))
    answer = dig(response, "body") or dig(response, "body_raw")
    exchange = http.exchange_of(reading, envelope, http.member_body(request), dig(response, "status_code"), answer)
    return replace(
        exchange,
        first_byte_ms=milliseconds(headers_came and 1000 * (headers_came - (as_number(start) or 0))),
        request_id=http.header_map(dig(response, "headers")).get("request-id", ""),
        failure=exchange.failure if response else "The call was never answered.",
    )
