"""Goes through JSON records one at a time: the lines of a file that may be growing, or the items of an array."""

from collections.abc import Callable, Iterator, Sequence
from typing import IO, TypeVar

from msgspec import Struct

from inspector.base.splice import Raw
from inspector.logs.reading import Reading
from inspector.logs.streams import read_lines, size_of

T = TypeVar("T")


class LineCursor:
    """Reads each line of a file once."""

    def __init__(self, reading: Reading, file: str | None = None) -> None:
        """`file` names a file other than the log's own."""
        self.offset = 0
        self._number = 1
        self._reading = reading
        self._file = file

    def parse_new(self, stream: IO[bytes], parse: Callable[[bytes], T | None]) -> Iterator[T]:
        """What `parse` makes of each line not yet read. A line that it refuses is noted as a problem."""
        reading = self._reading
        size = size_of(stream)
        stream.seek(self.offset)
        for line in read_lines(stream, self._number):
            parsed = None
            known_problems = len(reading.problems)
            if line.text and not line.text.isspace():
                with reading.part(line=line.number, file=self._file):
                    parsed = parse(line.text)
            if line.text.endswith(b"\n"):
                self._number = line.number + 1
            elif len(reading.problems) > known_problems:  # its writer may yet finish it
                reading.unfinished += reading.problems[known_problems:]
                return
            self.offset = line.end
            if self._file is None:
                reading.progress = line.end / max(size, line.end)
            if parsed is not None:
                yield parsed


class LineSeries(Struct, frozen=True):
    """The lines of a file as a `Series`."""

    stream: IO[bytes]
    reading: Reading

    def parse(self, parse: Callable[[bytes], T | None]) -> Iterator[T]:
        return LineCursor(self.reading).parse_new(self.stream, parse)


class ItemSeries(Struct, frozen=True):
    """The items of an array as a `Series`."""

    items: Sequence[Raw]
    reading: Reading

    def parse(self, parse: Callable[[bytes], T | None]) -> Iterator[T]:
        for index, item in enumerate(self.items):
            self.reading.progress = index / len(self.items)
            parsed = None
            with self.reading.part(f"item {index}" if len(self.items) > 1 else ""):
                parsed = parse(bytes(item))
            if parsed is not None:
                yield parsed
