"""Reads a file that is one text: JSON, JSON as people type it, Markdown, or a notation that the registry knows."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import DECODER, TooManyValues, loads, loads_or_none
from inspector.base.regex import Regex
from inspector.base.splice import Raw, split_array
from inspector.base.values import Json, as_text, objects
from inspector.logs import call_records, foreign, http, registry
from inspector.logs.format import UNTOLD, Format
from inspector.logs.json_record import Record, first_byte, is_body
from inspector.logs.reading import Reading
from inspector.logs.series import ItemSeries

REQUEST = Format(is_authored=True)  # a body or a `messages` array in plain JSON, which can be saved in place
_AUTHORED = Format(is_authored=True)  # one message, or a request in Markdown or with comments
_FENCED_TRAFFIC = Format()

_FENCE = Regex(r"^[ \t]*(`{3,}|~{3,})[^\n]*\n(?P<code>.*?)(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_STRING = r'(?P<string>"(?:[^"\\\n]+|\\.)*+"?)'
_COMMENT = Regex(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = Regex(rf"{_STRING}|,(?=\s*(?:[\]}}]|\Z))")
_OPENS_LIKE_JSON = Regex(r'\s*(?:\{|\[\s*(?:[\[\]{"]|\Z))')
_BLANK_BUT_LINE_FEEDS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_NEXT_OBJECT = Regex(r"\s*,?\s*(?=\{)")


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    if not text.strip():
        raise InputError("the file is empty")
    try:
        loads(text)
    except TooManyValues:
        raise
    except InputError:
        return _read_other(text, reading)
    return _read_json(text, reading)


def _read_json(text: str, reading: Reading) -> Iterator[Exchange]:
    def notice_repeats(pairs: list[tuple[str, Json]]) -> None:
        if len(dict(pairs)) < len(pairs):
            counts = Counter(key for key, _ in pairs)
            key = max(counts, key=counts.__getitem__)
            reading.notice(f"an object has the key `{key}` more than once; the last one counts")

    json.loads(text, object_pairs_hook=notice_repeats, parse_int=str)
    return read_value(text.encode(), reading)


# One JSON value


def read_value(raw: bytes, reading: Reading) -> Iterator[Exchange]:
    """The exchanges of a request body, a `messages` array, a single message or a collection of calls."""
    raw = raw.strip()
    if first_byte(raw) == b"[":
        return _read_array(raw, reading)
    if _is_quoted_object(raw):
        raise InputError("this is JSON inside a string. Take the quotes off with `jq -r .`, and open the result")
    record = Record.parse(raw)
    foreign.refuse_document(record)
    if "role" in record and "messages" not in record and "request" not in record:
        foreign.refuse_messages([raw])
        return read_messages(raw, reading)
    if is_body(record) and "request" not in record:
        if not record.has_any("model", "max_tokens"):
            foreign.refuse_saved_conversation(record)
            foreign.refuse_messages(record.items("messages"))
        return _one(Request.from_members(reading.pool, record.members, Envelope()), REQUEST, reading)
    return _read_collection(raw, record, reading)


def read_messages(raw: bytes, reading: Reading) -> Iterator[Exchange]:
    """The exchange of what is known to be a `messages` array or a single message."""
    if first_byte(raw) == b"[":
        return _one(Request.parse(reading.pool, raw, Envelope()), REQUEST, reading)
    return _one(Request.parse(reading.pool, b"[%b]" % raw, Envelope(fragment=True)), _AUTHORED, reading)


def _read_collection(raw: bytes, record: Record, reading: Reading) -> Iterator[Exchange]:
    format = registry.of_document(record)
    if format and format.document:
        reading.format = format
        return format.document.read(record, reading)
    format = registry.of_series(record)
    if format and format.series:
        reading.format = format
        return format.series.read(ItemSeries([raw], reading), reading)
    if rows := _query_rows(record.items("results")):
        if (status := record.text("status")) not in ("Complete", ""):
            reading.notice(f"the query's status is {status}, so calls may be missing")
        return call_records.read_items(rows, reading)
    if items := registry.listed_calls(record):
        return call_records.read_items(items, reading)
    if registry.of_call(record):
        return call_records.read_items([raw], reading)
    for key in record.members:  # another tool's messages, wrapped
        for item in record.items(key)[:1]:
            foreign.refuse_messages([item])
    raise foreign.UnknownFormat(foreign.UNKNOWN)


def _read_array(raw: bytes, reading: Reading) -> Iterator[Exchange]:
    items = split_array(raw) or ()
    if items and all(map(_is_quoted_object, items)):  # as when a query picks one field of each record
        items = [http.body_bytes(loads(bytes(item))) for item in items]
        return call_records.read_items(items, reading)
    if rows := _query_rows(items):
        return call_records.read_items(rows, reading)
    format = registry.of_items(items)
    if format and format.series:
        reading.format = format
        return format.series.read(ItemSeries(items, reading), reading)
    if items:
        foreign.refuse_record(Record.parse(items[0]))
    if format:
        return call_records.read_items(items, reading)
    foreign.refuse_messages(items)
    return read_messages(raw, reading)


def _query_rows(items: Sequence[Raw]) -> list[bytes]:
    """The rows that `aws logs get-query-results` prints, as objects. Nothing if the items are something else."""
    if not items or first_byte(items[0]) != b"[":
        return []
    rows = [objects(loads(bytes(item))) for item in items]
    if not rows[0] or rows[0][0].keys() != {"field", "value"}:
        return []
    records = [{as_text(cell.get("field")): cell.get("value") for cell in row} for row in rows]
    if "@message" not in records[0]:
        raise InputError("these results of CloudWatch Logs Insights lack `@message`. Add it to the query's `fields`")
    return [http.body_bytes(record) for record in records]


def _is_quoted_object(raw: Raw) -> bool:
    return bytes(memoryview(raw)[:2]) == b'"{'


def _one(request: Request, format: Format, reading: Reading) -> Iterator[Exchange]:
    if reading.format is UNTOLD:  # otherwise the value came out of another notation
        reading.format = format
    yield Exchange(request)


# Text that is not JSON


def strict_json(text: str) -> str:
    """The text without the comments and trailing commas that people type."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _read_other(text: str, reading: Reading) -> Iterator[Exchange]:
    relaxed = strict_json(text)
    if _OPENS_LIKE_JSON.match(relaxed):
        format = registry.of_text(relaxed, opens_like_json=True)
        if format is None:
            _refuse_foreign_first_line(text)
            reading.format = _AUTHORED
            return _read_json(_as_one_value(relaxed), reading)
    elif _FENCE.match(text.lstrip()):
        return _read_fences(text, reading)
    else:
        format = registry.of_text(text)
        is_traffic = format and not format.is_authored  # a fence in that is part of a prompt
        if not is_traffic and _is_fenced(text):
            return _read_fences(text, reading)
    if format and format.text:
        reading.format = format
        return format.text.read(text, reading)
    raise foreign.UnknownFormat(foreign.UNKNOWN)


def _refuse_foreign_first_line(text: str) -> None:
    """Refuses another tool's messages in an array on each line, which would be reported as broken JSON."""
    line, _, _ = text.lstrip().partition("\n")
    if isinstance(loads_or_none(line), list):
        foreign.refuse_messages(split_array(line.encode()) or ())


def _blanked(pattern: Regex[str], text: str) -> str:
    """The text with spaces for each match outside a string, so that errors keep their line and column."""
    return pattern.sub(lambda match: match["string"] or _spaces_for(match[0]), text)


def _spaces_for(text: str) -> str:
    return text.encode("ascii", errors="replace").translate(_BLANK_BUT_LINE_FEEDS).decode()


def _as_one_value(text: str) -> str:
    """The text as one JSON value. Objects that follow one another, as `jq` prints a log, become an array."""
    starts = _starts_of_values(text)
    last = starts[-1]
    loads(_spaces_for(text[:last]) + text[last:])  # raises, with the right place, if the last one is broken
    if len(starts) == 1:
        return text
    values = [text[start:end].rstrip().removesuffix(",") for start, end in pairwise([*starts, len(text)])]
    return f"[{','.join(values)}]"


def _starts_of_values(text: str) -> list[int]:
    """Where each value begins, up to the first that is broken."""
    starts = [len(text) - len(text.lstrip())]
    with suppress(ValueError, RecursionError, ArithmeticError):
        while True:
            _, end = DECODER.raw_decode(text, starts[-1])
            gap = _NEXT_OBJECT.match(text, end)
            if not gap:
                break
            starts.append(gap.end())
    return starts


# Markdown


def _is_fenced(text: str) -> bool:
    """Whether the text has a Markdown fence. One inside a Python string is content."""
    fence = _FENCE.search(text)
    if fence is None:
        return False
    before = text[: fence.start()]
    return before.count('"""') % 2 == 0 and before.count("'''") % 2 == 0


def _code_in(fence: re.Match[str]) -> str:
    """What a fence holds, without the indentation that the fence itself has."""
    margin = fence.start(1) - fence.start()
    return re.sub(rf"(?m)^[ \t]{{0,{margin}}}", "", fence["code"])


def unfenced(text: str) -> str:
    """The code in the fence that the text starts with, or else the text."""
    fence = _FENCE.match(text.lstrip("\n"))
    return _code_in(fence) if fence else text


def _read_fences(text: str, reading: Reading) -> Iterator[Exchange]:
    """The requests in all the fences. Those with something else, such as a traceback, are passed over."""
    found: list[Exchange] = []
    for fence in _FENCE.finditer(text):
        if not fence["code"].strip():
            continue
        try:
            found += read(_code_in(fence), reading)
        except foreign.NoRequest:
            continue
        except InputError as error:
            first_line = text.count("\n", 0, fence.start("code")) + 1
            raise error.within(line=first_line) from None
    if not found:
        raise foreign.UnknownFormat(foreign.UNKNOWN)
    reading.format = _AUTHORED if len(found) == 1 and not found[0].response else _FENCED_TRAFFIC
    return iter(found)
