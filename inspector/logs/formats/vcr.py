"""VCR cassettes, as the Python, Ruby, R and Go libraries write them. They are parsed one call at a time."""

import io
import re
from collections.abc import Iterable, Iterator

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.jsontext import check_depth, dumps, loads
from inspector.base.values import Json, as_text, dig
from inspector.logs import http
from inspector.logs.format import Form, Format, OpenFile
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading
from inspector.logs.streams import from_base64, size_of

_LISTS = ("interactions", "http_interactions")
_LIST = re.compile(r"^(?:http_)?interactions:", re.MULTILINE)
_START = re.compile(rb"(?:(?:---|#|%|version:|recorded_with:)[^\n]*\n|[ \r]*\n)*+(?:http_)?interactions:")


def _opens(start: bytes) -> bool:
    return bool(_START.match(start))


def _recognises(text: str) -> bool:
    return bool(_LIST.search(text))


def _read(text: str, reading: Reading) -> Iterator[Exchange]:
    return _read_stream(OpenFile(io.BytesIO(text.encode()), path=None), reading)


def _read_stream(opened: OpenFile, reading: Reading) -> Iterator[Exchange]:
    from inspector.logs.yaml_items import list_items  # PyYAML is slow to import

    stream = opened.stream
    size = size_of(stream)
    for exchange in _read_calls(list_items(stream, _LISTS), reading):
        reading.progress = min(1, stream.tell() / size)
        yield exchange


def _is_json_cassette(record: Record) -> bool:
    return record.has_any(*_LISTS)


def _read_json_cassette(record: Record, reading: Reading) -> Iterator[Exchange]:
    for name in _LISTS:
        calls = ((f"{name}.{index}", loads(bytes(raw))) for index, raw in enumerate(record.items(name)))
        yield from _read_calls(calls, reading)


def _read_calls(calls: Iterable[tuple[str, Json]], reading: Reading) -> Iterator[Exchange]:
    for path, call in calls:
        url = as_text(dig(call, "request", "uri") or dig(call, "request", "url"))
        if not http.is_call(dig(call, "request", "method"), url):
            reading.skipped += 1
            continue
        with reading.part(path):
            yield http.exchange_of(_http_call(call, url, reading), reading)


def _http_call(call: Json, url: str, reading: Reading) -> http.HttpCall:
    request = call["request"]
    response = call.get("response")
    response_headers = dig(response, "headers")
    recorded_at = as_text(call.get("recorded_at")) or http.header_map(response_headers).get("date")
    return http.HttpCall(
        url=url,
        headers=request.get("headers"),
        body=http.body_bytes(_body(request)),
        time=reading.time(recorded_at),
        status=dig(response, "status", "code") or dig(response, "code") or dig(response, "status"),
        response_headers=response_headers,
        answer=_body(response),
    )


def _body(side: Json) -> Json:
    """The body as text or bytes, from wherever the library keeps it."""
    body = dig(side, "body")
    if encoded := as_text(dig(body, "base64_string")):
        return from_base64(encoded)
    if isinstance(body, dict):
        body = body.get("string")
    body = dig(side, "parsed_body") or body
    if not isinstance(body, dict | list):
        return body
    check_depth(body)  # aliases can nest deeper than the text does
    try:
        return dumps(body)
    except TypeError:
        raise InputError("a parsed body holds binary data, which JSON cannot") from None


FORMAT = Format(
    listed_as="VCR cassettes",
    stream=Form(_opens, _read_stream),
    text=Form(_recognises, _read),
    document=Form(_is_json_cassette, _read_json_cassette),
)
