"""claude-tap's record of a call. It is like claude-trace's, but has a `path` and is timed at the end of the call."""

from datetime import timedelta

from inspector.api.exchange import Exchange
from inspector.base.values import dig
from inspector.logs import http
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading, milliseconds

NAME = "claude-tap"


def recognises(record: Record) -> bool:
    request = record.request
    return "path" in request and "messages" not in request and ("body" in request or "turn" in record)


def read(record: Record, reading: Reading) -> Exchange | None:
    request = record.request
    url = record.text("upstream_base_url").rstrip("/") + request.text("path")
    if not http.is_call(request.get("method"), url):
        return None
    time = reading.time(record.get("timestamp"))
    duration_ms = milliseconds(record.get("duration_ms"))
    if time and duration_ms and time.year > 1:  # no time comes before the year 1
        time -= timedelta(milliseconds=duration_ms)
    response = record.get("response")
    call = http.HttpCall(
        url=url,
        headers=request.get("headers"),
        body=http.member_body(request),
        time=time,
        status=dig(response, "status"),
        response_headers=dig(response, "headers"),
        answer=dig(response, "body"),
        duration_ms=duration_ms,
    )
    return http.exchange_of(call, reading)
