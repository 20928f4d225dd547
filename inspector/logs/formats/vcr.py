"""VCR cassettes, as the Python, Ruby, R and Go libraries and LangChain's tests write them."""

import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.jsontext import check_depth, dumps, loads
from inspector.base.regex import Regex
from inspector.base.values import Json, as_text, dig
from inspector.logs import http
from inspector.logs.format import Form, Format, OpenFile
from inspector.logs.formats.recorded_calls import RecordedCalls
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading
from inspector.logs.streams import from_base64, size_of

_LISTS = ("interactions", "http_interactions")
_PARALLEL_LISTS = ("requests", "responses")  # LangChain's
_STATUS_PATHS = (("status", "code"), ("status", "status_code"), ("status_code",), ("code",), ("status",))
_OPENING = r"(?:(?:http_)?interactions:|requests:\s+- (?:body|headers|method|uri):)"
_LIST = Regex(f"^{_OPENING}", re.MULTILINE)
_START = Regex(rb"(?:(?:---|#|%|version:|recorded_with:)[^\n]*\n|[ \r]*\n)*+" + _OPENING.encode())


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
    items = list_items(stream, (*_LISTS, *_PARALLEL_LISTS))
    for exchange in _read_calls(_paired(items), reading):
        reading.progress = min(1, stream.tell() / size)
        yield exchange


def _paired(items: Iterable[tuple[str, Json]]) -> Iterator[tuple[str, Json]]:
    """Each call and its path, one at a time. Only in parallel lists must the requests wait for their responses."""
    waiting: deque[tuple[str, Json]] = deque()
    for path, item in items:
        if path.startswith("requests."):
            waiting.append((path, item))
        elif not path.startswith("responses."):
            yield path, item
        elif waiting:
            request_path, request = waiting.popleft()
            yield request_path, {"request": request, "response": item}
    for path, request in waiting:
        yield path, {"request": request}


def _is_json_cassette(record: Record) -> bool:
    return record.has_any(*_LISTS)


def _read_json_cassette(record: Record, reading: Reading) -> Iterator[Exchange]:
    for name in _LISTS:
        calls = ((f"{name}.{index}", loads(bytes(raw))) for index, raw in enumerate(record.items(name)))
        yield from _read_calls(calls, reading)


def _read_calls(calls: Iterable[tuple[str, Json]], reading: Reading) -> Iterator[Exchange]:
    recorded = RecordedCalls(reading)
    for path, call in calls:
        method = dig(call, "request", "method")
        url = as_text(dig(call, "request", "uri") or dig(call, "request", "url"))
        with reading.part(path):
            if exchange := recorded.take(method, url, partial(_http_call, call, url, reading)):
                if exchange.status is None and exchange.response is None:
                    reading.notice(http.NO_REPLY)
                yield exchange
    yield from recorded.batch_items()


def _http_call(call: Json, url: str, reading: Reading) -> http.HttpCall:
    request = call["request"]
    response = call.get("response")
    response_headers = dig(response, "headers")
    recorded_at = as_text(call.get("recorded_at")) or http.legible_headers(response_headers).get("date")
    return http.HttpCall(
        url=url,
        headers=request.get("headers"),
        body=http.body_bytes(http.decoded(_body(request), request.get("headers"))),
        time=reading.time(recorded_at),
        status=next(filter(None, (dig(response, *path) for path in _STATUS_PATHS)), None),
        response_headers=response_headers,
        answer=_body(response),
    )


def _body(side: Json) -> Json:
    """The body as text or bytes, from wherever the library keeps it."""
    body = dig(side, "body") or dig(side, "content")  # the latter is vcrpy's for httpx, before version 6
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
