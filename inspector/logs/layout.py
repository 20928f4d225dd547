"""Tells from the start of a file how it must be read."""

import re
from codecs import BOM_UTF8
from enum import Enum, auto
from typing import IO

from inspector.base.errors import InputError
from inspector.logs import body, foreign, records
from inspector.logs.claude_code import locations, raw_bodies, stream_json
from inspector.logs.formats import batches, har, vcr
from inspector.logs.formats.claude_tap_compact import SQLITE
from inspector.logs.json_record import Record
from inspector.logs.streams import read_lines, start_of

_START = 8192  # bytes: room for what a program prints before its first call
_STRAY_LINES = 200  # that are not JSON objects; a file that opens with more is not JSON Lines
_ANOTHER_NOTATION = re.compile(rb"\s*(?:\[\s*(?:[\[{\"'\]]|dict\(|\Z)|[`~/$]|curl\s|\w+\s*=|[\w.]+\()")


class FileLayout(Enum):
    LINES = auto()  # a call on each
    TRANSCRIPT = auto()
    STREAM_JSON = auto()
    BATCH_LINES = auto()
    RAW_INDEX = auto()
    HAR = auto()
    CASSETTE = auto()
    SQLITE = auto()
    DOCUMENT = auto()  # anything that is read as one text


def binary_layout(stream: IO[bytes]) -> FileLayout | None:
    """Asked before the bytes are taken for text."""
    start = start_of(stream, _START)
    if start.startswith(SQLITE):
        return FileLayout.SQLITE
    foreign.refuse_start(start)
    return None


def text_layout(stream: IO[bytes], name: str) -> FileLayout:
    """Leaves the stream at its start."""
    start = start_of(stream, _START).removeprefix(BOM_UTF8)
    if har.opens(start):
        return FileLayout.HAR
    if vcr.opens(start):
        return FileLayout.CASSETTE
    layout = _layout_of_lines(stream, name)
    stream.seek(0)
    return layout


def _layout_of_lines(stream: IO[bytes], name: str) -> FileLayout:
    """The first line that is a whole record of a known format decides."""
    lines = (line.text for line in read_lines(stream) if not line.text.isspace())
    strays = 0
    for position, line in enumerate(lines):
        if strays == _STRAY_LINES or (strays == position and _ANOTHER_NOTATION.match(line)):
            break
        record = _record_on(line, is_first=position == 0)
        if record is None:
            strays += 1
            continue
        if layout := _layout_of_record(record):
            is_alone = position == 0 and not any(lines)
            if is_alone and _is_document(record, name):
                break
            return layout
    return FileLayout.DOCUMENT


def _record_on(line: bytes, is_first: bool) -> Record | None:
    if is_first:  # an indented line further down is part of a larger value
        line = line.lstrip()
    if not line.startswith(b"{"):
        return None
    try:
        return Record.parse(line)
    except InputError:
        return None


def _layout_of_record(record: Record) -> FileLayout | None:
    if locations.recognises(record):
        return FileLayout.TRANSCRIPT
    if stream_json.recognises(record):
        return FileLayout.STREAM_JSON
    if raw_bodies.is_index_entry(record):
        return FileLayout.RAW_INDEX
    if batches.recognises(record):
        return FileLayout.BATCH_LINES
    foreign.refuse_record(record)
    if records.format_of(record):
        return FileLayout.LINES
    return None


def _is_document(record: Record, name: str) -> bool:
    """Whether a file's only line is the whole of it, rather than the first line of a log."""
    if "messages" in record:
        return ".jsonl" not in name
    return body.is_collection(record)
