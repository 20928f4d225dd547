"""The list of formats, and which of them a file, a record or a text is in.

To add a format, write a module with a `Format` in it, list that here, and take its refusal out of `foreign.py`.
"""

from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.splice import Raw
from inspector.logs import foreign
from inspector.logs.claude_code import raw_bodies, stream_json, transcript
from inspector.logs.format import Format
from inspector.logs.formats import application, batches, bedrock, claude_tap, claude_trace, har, langsmith, native, vcr
from inspector.logs.json_record import Record
from inspector.logs.streams import read_lines, start_of
from inspector.logs.traces import calls as traces

# Of those that have the form in question, the first to recognise the input reads it.
FORMATS = (
    transcript.FORMAT,
    raw_bodies.FORMAT,
    stream_json.FORMAT,
    traces.FORMAT,
    har.FORMAT,
    vcr.FORMAT,
    claude_trace.FORMAT,
    claude_tap.FORMAT,
    claude_tap.STORE,
    batches.FORMAT,
    bedrock.FORMAT,
    langsmith.FORMAT,
    native.FORMAT,
    application.FORMAT,  # last, since it finds a request anywhere in a record
)


def _with_notations() -> tuple[Format, ...]:
    """All the formats, with those that have no form but `text`. Most files need none of these, so they load late."""
    from inspector.logs.formats import curl, sdk_call, sdk_debug

    return (*FORMATS, sdk_debug.FORMAT, curl.FORMAT, sdk_call.FORMAT)


_STRAY_LINES = 200  # that are not JSON objects; a file that opens with more is not JSON Lines
_ITEMS_TRIED = 20  # an application's log may open with records of other things
_ANOTHER_NOTATION = Regex(rb"\s*(?:\[\s*(?:[\[{\"'\]]|dict\(|\Z)|[`~/$]|curl\s|\w+\s*=|[\w.]+\()")


def unknown_format() -> foreign.UnknownFormat:
    """The error that lists what the inspector reads."""
    *others, last = (format.listed_as for format in _with_notations() if format.listed_as)
    return foreign.UnknownFormat(
        f"{foreign.UNKNOWN}. It reads a request body, a messages array or one message (as JSON, Python, TypeScript "
        "or curl, also in a Markdown fence), an array or directory of bodies, JSON Lines with a body in each line, "
        f"{', '.join(others)} and {last}. {foreign.HOW_TO_RECORD}"
    )


def files_beside(file: Path) -> list[Path]:
    """The files that may belong to this one's log, whatever its format turns out to be."""
    return [other for format in FORMATS if format.files_beside for other in format.files_beside(file)]


# By one clue


def of_call(record: Record) -> Format | None:
    return next((format for format in FORMATS if format.call and format.call.recognises(record)), None)


def of_series(record: Record) -> Format | None:
    return next((format for format in FORMATS if format.series and format.series.recognises(record)), None)


def of_document(record: Record) -> Format | None:
    return next((format for format in FORMATS if format.document and format.document.recognises(record)), None)


def of_folder(folder: Path) -> Format | None:
    return next((format for format in FORMATS if format.folder and format.folder.recognises(folder)), None)


def of_stream(stream: IO[bytes]) -> Format | None:
    """The format that the first bytes tell of. Leaves the stream at its start."""
    start = start_of(stream).removeprefix(BOM_UTF8)
    return next((format for format in FORMATS if format.stream and format.stream.recognises(start)), None)


def of_text(text: str, *, opens_like_json: bool = False) -> Format | None:
    candidates = (format for format in _with_notations() if format.may_open_like_json or not opens_like_json)
    return next((format for format in candidates if format.text and format.text.recognises(text)), None)


# By the first record that a format recognises


def of_items(items: Sequence[Raw]) -> Format | None:
    """The `series` or `call` format of an array's records."""
    records = filter(_is_no_message, map(Record.parse, items[:_ITEMS_TRIED]))
    return next(filter(None, (of_series(record) or of_call(record) for record in records)), None)


def listed_calls(wrapper: Record) -> Sequence[Raw]:
    """The calls in an object such as `{"data": [...]}`, in which logging services hand them out."""
    if "request" in wrapper:
        return ()
    for key in wrapper.members:
        items = wrapper.items(key)
        records = filter(_is_no_message, map(Record.parse, items[:_ITEMS_TRIED]))
        if any(map(of_call, records)):
            return items
    return ()


def _is_no_message(record: Record) -> bool:
    """Whether the record may be a log's. What a message of a conversation quotes is no call."""
    return "role" not in record or "messages" in record


def of_lines(stream: IO[bytes], name: str) -> Format | None:
    """The `series` or `call` format of JSON Lines, or None for a file that is one text."""
    stream.seek(0)
    lines = (line.text for line in read_lines(stream) if not line.text.isspace())
    strays = 0
    for position, line in enumerate(lines):
        if strays == _STRAY_LINES or (strays == position and _ANOTHER_NOTATION.match(line)):
            break
        record = _record_on(line, is_first=position == 0)
        if record is None:
            strays += 1
            continue
        if format := _of_line(record):
            is_alone = position == 0 and not any(lines)
            if is_alone and _is_whole_file(record, name):
                break
            return format
    return None


def _record_on(line: bytes, is_first: bool) -> Record | None:
    if is_first:  # an indented line further down is part of a larger value
        line = line.lstrip()
    if not line.startswith(b"{"):
        return None
    try:
        return Record.parse(line)
    except InputError:
        return None


def _of_line(record: Record) -> Format | None:
    if format := of_series(record):
        return format
    foreign.refuse_record(record)
    return of_call(record)


def _is_whole_file(record: Record, name: str) -> bool:
    """Whether a file's only line is the whole of it, rather than the first line of a log."""
    if "messages" in record:
        return ".jsonl" not in name
    return bool(of_document(record) or listed_calls(record))
