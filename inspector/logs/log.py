"""Opens a file, a directory, a pipe or a paste, whatever its format."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import asdict, replace

from inspector.api.envelope import Envelope
from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.jsontext import decode
from inspector.api.secrets import hide_tokens
from inspector.api.wording import plural
from inspector.logs import body, claude_code, raw_bodies, records, source, text
from inspector.logs.reading import Reading, Record
from inspector.logs.shorthand import Shorthand

_SNIFFED_LINES = 200
_ANOTHER_NOTATION = re.compile(rb"\s*(?:[\[`~/$]|curl\s|\w+\s*=|[\w.]+\()")
_AUTHORED = (body.REQUEST, "message", "JSON with comments", "Markdown", "Python", "curl")


class Document(NamedTuple):
    """A file that holds one request as plain JSON, and so may be saved in place."""

    path: Path
    text: str
    encoding: str


class Log(Reading):
    def __init__(self, name: str, defaults: Envelope | None = None, pasted: str | None = None) -> None:
        """`defaults` supply what the file does not say."""
        super().__init__(name)
        self.defaults = defaults or Envelope()
        self.document: Document | None = None
        self.progress = 0.0
        self.resumable = False  # reading again yields only what was appended
        self._copy: IO[bytes] | None = None if pasted is None else io.BytesIO(pasted.encode(errors="replace"))
        self._resume = (0, 1)  # offset and line number
        self._unfinished: list[InputError] = []
        self._shorthand = Shorthand()
        self._count = 0

    @property
    def is_authored(self) -> bool:
        """A request that someone wrote, not recorded traffic."""
        return self.format in _AUTHORED

    @property
    def path(self) -> Path | None:
        return Path(self.name) if self._copy is None and self.name != "-" else None

    @property
    def remarks(self) -> list[str]:
        skipped = f"{self.name}: skipped {plural(self.skipped, 'call')} to other endpoints"
        return [*map(str, self.problems), *map(str, self.notices), *([skipped] if self.skipped else [])]

    def _take_pipe(self) -> None:
        """A pipe is copied, since telling the format needs a second reading."""
        if self._copy is None and (self.name == "-" or Path(self.name).is_fifo()):
            with source.naming(self.name):
                self._copy = source.seekable(self.name)

    def read(self) -> Iterator[Exchange]:
        with source.naming(self.name):
            self._take_pipe()
            for exchange in self._read_folder(self.path) if self.path and self.path.is_dir() else self._read_file():
                self._count += 1
                yield self._completed(exchange)
            self.progress = 1
            if not self._count:
                skipped = f", only {plural(self.skipped, 'call')} to other endpoints" if self.skipped else ""
                raise self.problems[0] if self.problems else InputError(f"holds no Messages API request{skipped}")

    def _completed(self, exchange: Exchange) -> Exchange:
        request = exchange.request if self.is_authored else hide_tokens(exchange.request)
        if self.defaults != Envelope():
            known = {key: value for key, value in asdict(request.envelope).items() if value is not None}
            request = replace(request, envelope=replace(self.defaults, **known))
        return exchange if request is exchange.request else replace(exchange, request=request)

    def _read_file(self) -> Iterator[Exchange]:
        with ExitStack() as files:
            file = self._copy or files.enter_context(source.seekable(self.name))
            file.seek(0)
            plain = source.unpacked(file)
            stream, encoding = source.as_utf8(plain)
            record, alone = _first_record(stream)
            stream.seek(0)
            if record and claude_code.recognises(record):
                self.format = claude_code.NAME
                yield from claude_code.read(stream, self)
            elif record and not (alone and "messages" in record and ".jsonl" not in self.name):
                self.resumable = True
                yield from self._read_lines(stream)
            else:
                content = decode(source.read_whole(stream), "utf-8-sig")
                exchanges = list(text.read(content, self))
                if self.format == body.REQUEST and self.path and plain is file:
                    self.document = Document(self.path, content, encoding)
                yield from exchanges

    def _read_lines(self, stream: IO[bytes]) -> Iterator[Exchange]:
        self.problems = [problem for problem in self.problems if problem not in self._unfinished]
        size = source.size_of(stream) or 1
        stream.seek(self._resume[0])
        for number, line, end in source.read_lines(stream, self._resume[1]):
            exchange, known = None, len(self.problems)
            with self.part(line=number):
                if not line.isspace():
                    exchange = self._shorthand.read(line, lambda raw: records.read(Record(raw), self))
                    self.skipped += exchange is None
            ended = line.endswith(b"\n")
            if not ended and len(self.problems) > known:  # its writer may yet finish it
                self._unfinished = self.problems[known:]
                return
            self._resume, self.progress = (end, number + ended), min(1, end / size)
            if exchange:
                yield exchange

    def _read_folder(self, folder: Path) -> Iterator[Exchange]:
        if raw_bodies.recognises(folder):
            self.format = raw_bodies.NAME
            yield from raw_bodies.read(folder, self)
            return
        self.format = "directory"
        files = sorted((x for x in folder.iterdir() if x.is_file() and not x.name.startswith(".")), key=_natural_order)
        for done, file in enumerate(files):
            log, self.progress = Log(str(file)), done / len(files)
            log.analysis = self.analysis
            try:
                yield from log.read()
            except InputError as error:
                stray = error.cause == body.UNKNOWN
                (self.notices if stray else self.problems).append(
                    InputError("passed over: not a request", file=str(file)) if stray else error
                )
            else:
                self.problems += log.problems
                self.notices += log.notices
            self.skipped += log.skipped


def _natural_order(file: Path) -> list[str]:
    """`2.json` comes before `10.json`."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)]


def _first_record(stream: IO[bytes]) -> tuple[Record | None, bool]:
    """The first line that is a whole record, and whether it is all that the file holds."""
    lines = (line.text for line in islice(source.read_lines(stream), _SNIFFED_LINES) if not line.text.isspace())
    for position, line in enumerate(lines):
        if _ANOTHER_NOTATION.match(line):
            break
        with suppress(InputError):
            # An indented line further down is part of a larger value.
            if (line if position else line.lstrip()).startswith(b"{"):
                record = Record(line)
                if records.recognises(record) or claude_code.recognises(record):
                    return record, position == 0 and not any(lines)
    return None, False
