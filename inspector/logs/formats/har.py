"""HAR 1.2, as browsers, mitmproxy and Polly.js write it. It is parsed one entry at a time."""

from collections.abc import Iterator, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.jsontext import check_value_count, loads
from inspector.base.regex import Regex
from inspector.base.splice import Raw
from inspector.base.values import Json, as_object, as_text, dig
from inspector.logs import http
from inspector.logs.format import Form, Format, OpenFile
from inspector.logs.formats.recorded_calls import RecordedCalls
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading, milliseconds
from inspector.logs.streams import from_base64, read_whole

_START = Regex(rb'\s*\{\s*"log"\s*:\s*\{\s*"(?:version|creator|browser|pages|entries|comment|_)')


class _Entries(msgspec.Struct):
    entries: list[msgspec.Raw]


class _Archive(msgspec.Struct):
    log: _Entries


def _opens(start: bytes) -> bool:
    """Whether these are the first bytes of a HAR file, which is often one huge line."""
    return bool(_START.match(start))


def _read_stream(opened: OpenFile, reading: Reading) -> Iterator[Exchange] | None:
    """The calls, split off in one pass. None if the file needs the slower reading that explains or forgives a fault."""
    raw = read_whole(opened.stream)
    check_value_count(raw)
    try:
        entries = msgspec.json.decode(raw, type=_Archive).log.entries
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return _read_entries(entries, reading)


def _recognises(record: Record) -> bool:
    return "entries" in record.child("log")


def _read_document(record: Record, reading: Reading) -> Iterator[Exchange]:
    log = record.child("log")
    if not log.is_array("entries"):
        raise InputError("`log.entries` is not a list, so this is not a HAR file")
    return _read_entries(log.items("entries"), reading)


def _read_entries(entries: Sequence[Raw], reading: Reading) -> Iterator[Exchange]:
    calls = RecordedCalls(reading)
    for index, raw in enumerate(entries):
        reading.progress = index / len(entries)
        with reading.part(f"log.entries.{index}"):
            entry = loads(bytes(raw))
            request = as_object(dig(entry, "request"))
            if exchange := calls.take(request.get("method"), request.get("url"), partial(_http_call, entry, reading)):
                yield _with_browsers_error(exchange, entry)
    yield from calls.batch_items()


def _http_call(entry: Json, reading: Reading) -> http.HttpCall:
    request = entry["request"]
    response = entry.get("response")
    return http.HttpCall(
        url=request["url"],
        headers=request.get("headers"),
        body=http.body_bytes(http.decoded(_text(request.get("postData")), request.get("headers"))),
        time=reading.time(entry.get("startedDateTime")),
        status=dig(response, "status"),
        response_headers=dig(response, "headers"),
        answer=_text(dig(response, "content")),
        duration_ms=milliseconds(entry.get("time")),
    )


def _with_browsers_error(exchange: Exchange, entry: Json) -> Exchange:
    error = as_text(dig(entry, "response", "_error") or entry.get("_error"))
    if error and not exchange.status:
        return replace(exchange, failure=f"The call was never answered: {error}")
    return exchange


def _text(content: Json) -> Json:
    text = dig(content, "text")
    if dig(content, "encoding") == "base64":
        return from_base64(as_text(text))
    return text


FORMAT = Format(listed_as="HAR", stream=Form(_opens, _read_stream), document=Form(_recognises, _read_document))
