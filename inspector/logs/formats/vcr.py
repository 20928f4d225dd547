"""VCR cassettes, as the Python, Ruby, R and Go libraries write them. They are parsed one call at a time."""

import io
import re
from collections.abc import Collection, Iterable, Iterator
from typing import IO, NamedTuple

import yaml

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.jsontext import MAX_DEPTH, MAX_ITEMS, TOO_DEEP, check_depth, dumps, loads
from inspector.base.values import Json, as_text, dig
from inspector.logs import http
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading
from inspector.logs.streams import from_base64, size_of

# YAML as JSON values. PyYAML's own loader would turn `no`, `12:30` and dates into other types, and has no limits.

MAX_ALIASED = 32 * 2**20  # bytes that aliases may repeat

_NODE_BYTES = 16  # what a node counts for beside its text, so that empty ones cannot be repeated without end
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?")


def list_items(stream: IO[bytes], keys: Collection[str]) -> Iterator[tuple[str, Json]]:
    """The path and the value of each item in the lists under these top-level keys, as the stream is read."""
    try:
        yield from _YamlParser(stream).list_items(keys)
    except yaml.MarkedYAMLError as error:
        cause = f"not valid YAML: {error.problem}"
        if mark := error.problem_mark:
            raise InputError(cause, line=mark.line + 1, column=mark.column + 1) from None
        raise InputError(cause) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None


class _Anchored(NamedTuple):
    value: Json
    size: int


class _YamlParser:
    def __init__(self, stream: IO[bytes]) -> None:
        self._events = yaml.parse(stream, yaml.CSafeLoader)
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0  # of all values so far, with aliases written out
        self._aliased = 0
        self._nodes = 0  # of the item being read

    def list_items(self, keys: Collection[str]) -> Iterator[tuple[str, Json]]:
        root = next((event for event in self._events if isinstance(event, yaml.NodeEvent)), None)
        if not isinstance(root, yaml.MappingStartEvent):
            return
        for key_event in self._children():
            key = str(self._value(key_event, depth=1))
            value_event = next(self._children())
            if key in keys and isinstance(value_event, yaml.SequenceStartEvent):
                for index, item_event in enumerate(self._children()):
                    self._nodes = 0
                    yield f"{key}.{index}", self._value(item_event, depth=2)
            else:
                self._value(value_event, depth=1)

    def _children(self) -> Iterator[yaml.NodeEvent]:
        """The first event of each node in the collection that has just begun."""
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                return
            yield event

    def _value(self, event: yaml.NodeEvent, depth: int) -> Json:
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP, line=_line_of(event))
        self._nodes += 1
        if self._nodes > MAX_ITEMS:
            cause = f"an entry holds more than {MAX_ITEMS:,} values, which is past the inspector's limit"
            raise InputError(cause, line=_line_of(event))
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        size_before = self._size
        self._size += _NODE_BYTES
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event)
        else:
            value = [self._value(child, depth + 1) for child in self._children()]
        if isinstance(event, yaml.MappingStartEvent):
            keys = map(str, value[::2])
            value = dict(zip(keys, value[1::2], strict=True))
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value=value, size=self._size - size_before)
        return value

    def _alias(self, event: yaml.AliasEvent) -> Json:
        anchored = self._anchors.get(event.anchor or "")
        if anchored is None:
            raise InputError(f"the alias *{event.anchor} refers to nothing before it", line=_line_of(event))
        self._size += anchored.size
        self._aliased += anchored.size
        if self._aliased > MAX_ALIASED:
            cause = f"aliases repeat over {MAX_ALIASED // 2**20} MB, which is past the inspector's limit"
            raise InputError(cause, line=_line_of(event))
        return anchored.value


def _line_of(event: yaml.Event) -> int | None:
    if event.start_mark:
        return event.start_mark.line + 1
    return None


def _scalar(event: yaml.ScalarEvent) -> Json:
    if (event.tag or "").endswith("binary"):
        return from_base64(event.value)
    if event.style or event.tag:
        return event.value
    if _NUMBER.fullmatch(event.value):
        return loads(event.value)
    return _WORDS.get(event.value.lower(), event.value)


# VCR cassettes, as the Python, Ruby, R and Go libraries write them. They are parsed one call at a time.

NAME = "VCR cassette"

_LISTS = ("interactions", "http_interactions")
_LIST = re.compile(r"^(?:http_)?interactions:", re.MULTILINE)
_START = re.compile(rb"(?:(?:---|#|%|version:|recorded_with:)[^\n]*\n|[ \r]*\n)*+(?:http_)?interactions:")


def opens(start: bytes) -> bool:
    return bool(_START.match(start))


def recognises(text: str) -> bool:
    return bool(_LIST.search(text))


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    return read_stream(io.BytesIO(text.encode()), reading)


def read_stream(stream: IO[bytes], reading: Reading) -> Iterator[Exchange]:
    # PyYAML is slow to import

    size = size_of(stream)
    for exchange in _read_calls(list_items(stream, _LISTS), reading):
        reading.progress = min(1, stream.tell() / size)
        yield exchange


def is_json_cassette(record: Record) -> bool:
    return record.has_any(*_LISTS)


def read_json_cassette(record: Record, reading: Reading) -> Iterator[Exchange]:
    for name in _LISTS:
        calls = ((f"{name}.{index}", loads(bytes(raw))) for index, raw in enumerate(record.items(name)))
        yield from _read_calls(calls, reading)


def _read_calls(calls: Iterable[tuple[str, Json]], reading: Reading) -> Iterator[Exchange]:
    reading.format = NAME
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
    """As text or bytes, from wherever the library keeps it."""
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
