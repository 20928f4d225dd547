"""claude-tap: JSON Lines like claude-trace's, but with a `path`, and timed at the end of the call."""

from datetime import timedelta

from inspector.api.exchange import Exchange
from inspector.api.values import as_text, dig
from inspector.logs import http
from inspector.logs.reading import Reading, Record, milliseconds

NAME = "claude-tap"


def recognises(record: Record) -> bool:
    return "path" in record.request and "messages" not in record.request


def read(record: Record, reading: Reading) -> Exchange | None:
    request, response = record.request, record.get("response")
    url = as_text(record.get("upstream_base_url")).rstrip("/") + as_text(request.get("path"))
    if not http.is_call(request.get("method"), url):
        return None
    time, duration = reading.time(record.get("timestamp")), milliseconds(record.get("duration_ms"))
    if time and time.year > 1:
        time -= timedelta(milliseconds=duration or 0)
    envelope = http.envelope_of(url, http.header_map(request.get("headers")), time)
    status, answer = dig(response, "status"), dig(response, "body")
    return http.exchange_of(reading, envelope, http.member_body(request), status, answer, duration)
