"""JSON Lines with one call a line, in any of the formats that `records` knows."""

from collections.abc import Iterator
from typing import IO

from inspector.api.exchange import Exchange
from inspector.logs import records
from inspector.logs.cursor import LineCursor
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading
from inspector.logs.repeats import RepeatSkipper


class LinesReader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._cursor = LineCursor(reading)
        self._skipper = RepeatSkipper(reading.pool)
        self._latest = Record({})

    def read(self, stream: IO[bytes]) -> Iterator[Exchange]:
        """Each time, only the lines that are new."""
        return self._cursor.parse_new(stream, self._read_line)

    def _read_line(self, line: bytes) -> Exchange | None:
        exchange = self._skipper.read(line, self._parse)
        if exchange is None:
            records.count_passed_over(self._latest, self._reading)
        return exchange

    def _parse(self, line: bytes) -> Exchange | None:
        self._latest = Record.parse(line)
        return records.read(self._latest, self._reading)
