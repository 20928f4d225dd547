"""Reads records that hold one call each, on lines or in an array. They may be in several formats at once."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.splice import Raw
from inspector.logs import foreign, registry
from inspector.logs.format import UNTOLD
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading
from inspector.logs.repeats import RepeatSkipper
from inspector.logs.series import ItemSeries, LineCursor


class CallLines:
    """The `GrowingReader` of a call on each line. A line is written whole, so no call is ever in flight."""

    is_holding = False
    is_outdated = False

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._cursor = LineCursor(reading)
        self._skipper = RepeatSkipper(reading.pool)
        self._latest = Record({})

    def read(self, stream: IO[bytes], hold: bool) -> Iterator[Exchange]:
        return self._cursor.parse_new(stream, self._read_line)

    def _read_line(self, line: bytes) -> Exchange | None:
        exchange = self._skipper.read(line, self._parse)
        if exchange is None:
            _count_passed_over(self._latest, self._reading)
        return exchange

    def _parse(self, line: bytes) -> Exchange | None:
        self._latest = Record.parse(line)
        return _read_call(self._latest, self._reading)


def read_items(items: Sequence[Raw], reading: Reading) -> Iterator[Exchange]:
    """The calls of an array. The first that is recognised gives the log its format."""
    reading.format = UNTOLD
    yield from ItemSeries(items, reading).parse(partial(_read_item, reading=reading))


def _read_item(item: bytes, reading: Reading) -> Exchange | None:
    record = Record.parse(item)
    foreign.refuse_record(record)
    exchange = _read_call(record, reading)
    if exchange is None:
        _count_passed_over(record, reading)
    return exchange


def _read_call(record: Record, reading: Reading) -> Exchange | None:
    """The record's exchange, or None if it is sound but holds no call to the Messages API."""
    format = registry.of_call(record)
    if format and format.call:
        if reading.format is UNTOLD:
            reading.format = format
        return format.call.read(record, reading)
    if record.members and (reading.format is UNTOLD or reading.format.has_other_records):
        return None
    raise InputError("expected an object with `request` or `messages`")


def _count_passed_over(record: Record, reading: Reading) -> None:
    if registry.of_call(record):
        reading.skipped += 1
    else:
        reading.other_lines += 1
