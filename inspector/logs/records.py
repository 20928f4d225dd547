"""The formats that hold one call in one JSON object, whether on a line of its own or in an array."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.splice import Raw
from inspector.logs import foreign
from inspector.logs.formats import application, bedrock, claude_tap, claude_trace, native
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading


class RecordFormat(Protocol):
    NAME: str

    def recognises(self, record: Record) -> bool: ...

    def read(self, record: Record, reading: Reading) -> Exchange | None:
        """None for a call to another endpoint."""


_FORMATS: tuple[RecordFormat, ...] = (bedrock, claude_trace, claude_tap, native, application)


def format_of(record: Record) -> RecordFormat | None:
    return next((format for format in _FORMATS if format.recognises(record)), None)


def read(record: Record, reading: Reading) -> Exchange | None:
    """None for a record that is sound, but holds no call to the Messages API."""
    if format := format_of(record):
        reading.format = reading.format or format.NAME
        return format.read(record, reading)
    if record.members and reading.format in ("", application.NAME):  # an application logs other things too
        return None
    raise InputError("expected an object with `request` or `messages`")


def count_passed_over(record: Record, reading: Reading) -> None:
    if format_of(record):
        reading.skipped += 1
    else:
        reading.other_lines += 1


def read_items(items: Sequence[Raw], reading: Reading) -> Iterator[Exchange]:
    """The records of an array. The first that is recognised names the format."""
    reading.format = ""
    for index, item in enumerate(items):
        reading.progress = index / len(items)
        label = f"item {index}" if len(items) > 1 else ""
        with reading.part(label):
            record = Record.parse(item)
            foreign.refuse_record(record)
            if exchange := read(record, reading):
                yield exchange
            else:
                count_passed_over(record, reading)
