"""HAR 1.2, as browsers, mitmproxy and Polly.js write it."""

from collections.abc import Iterator

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.values import Json, as_text, dig
from inspector.logs import http
from inspector.logs.reading import Reading, Record, milliseconds

NAME = "HAR"


def recognises(record: Record) -> bool:
    return "log" in record and "messages" not in record and "request" not in record


def read(record: Record, reading: Reading) -> Iterator[Exchange]:
    if not isinstance(entries := dig(record.get("log"), "entries"), list):
        raise InputError("`log.entries` is not a list, so this is not a HAR file")
    found = []
    for index, entry in enumerate(entries):
        if not http.is_call(dig(entry, "request", "method"), dig(entry, "request", "url")):
            reading.skipped += 1
            continue
        with reading.part(f"log.entries.{index}"):
            found.append(_exchange(entry, reading))
    yield from http.in_order(found)


def _exchange(entry: Json, reading: Reading) -> Exchange:
    request, response = entry["request"], entry.get("response")
    time = reading.time(entry.get("startedDateTime"))
    envelope = http.envelope_of(request["url"], http.header_map(request.get("headers")), time)
    text = as_text(dig(response, "content", "text"))
    answer = http.from_base64(text) if dig(response, "content", "encoding") == "base64" else text
    body = http.body_bytes(dig(request, "postData", "text"))
    return http.exchange_of(reading, envelope, body, dig(response, "status"), answer, milliseconds(entry.get("time")))
