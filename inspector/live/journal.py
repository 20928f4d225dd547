"""Appends calls to a log that only the user can read, never in a way that its reader could not, and reads them back."""

import fcntl
import gzip
import os
from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError, naming
from inspector.base.files import PRIVATE, data_folder
from inspector.live.call import LiveCall
from inspector.logs.formats.native import line_for
from inspector.logs.log import Log, check_appendable
from inspector.logs.streams import GZIP_MAGIC
from inspector.session.report import Report
from inspector.session.session import Session

_QUICK = 1  # the level of compression: a long history is packed anew with every call


def mark_of(exchange: Exchange) -> Hashable:
    """What tells a call from those of others who write to the same log, before it is logged and after."""
    time = exchange.request.envelope.time
    sent = time and time.isoformat(timespec="milliseconds")
    return sent, exchange.request_id, round(exchange.first_byte_ms or 0), round(exchange.duration_ms or 0)


class Journal:
    def __init__(self, file: Path, *, must_be_new: bool = False) -> None:
        """With `must_be_new`, a number is added to a name that is taken."""
        self.file = file
        self.appended: Counter[Hashable] = Counter()  # by `mark_of`
        self._must_be_new = must_be_new

    @classmethod
    def dated(cls, stem: str, *, must_be_new: bool = False) -> "Journal":
        """A journal under the user's data directory. `stem` is a `strftime` pattern."""
        return cls(data_folder("logs") / f"{datetime.now():{stem}}.jsonl", must_be_new=must_be_new)

    @property
    def size(self) -> int:
        if self.file.is_file():
            return self.file.stat().st_size
        return 0

    def prepare(self) -> None:
        """Makes the file, or sees that it can take more lines. Better to fail now than after the agent's run."""
        if self._must_be_new:
            self._claim_name()
        check_appendable(self.file)
        with naming(str(self.file)):
            self._open().close()

    def _claim_name(self) -> None:
        stem = self.file.stem
        for number in count(2):
            with naming(str(self.file)), suppress(FileExistsError):
                self.file.touch(PRIVATE, exist_ok=False)
                return
            self.file = self.file.with_stem(f"{stem}-{number}")

    def append(self, call: LiveCall) -> None:
        exchange = call.exchange()
        self.appended[mark_of(exchange)] += 1
        self._write(line_for(exchange, call.url, call.credentials))

    def _write(self, line: bytes) -> None:
        with naming(str(self.file)), self._open() as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)  # another inspector may share the day's log
            size = os.fstat(stream.fileno()).st_size
            unwritten = memoryview(self._framed(line, stream.fileno(), size))
            try:
                while unwritten:
                    unwritten = unwritten[stream.write(unwritten) :]
            except OSError:
                if self.file.is_file():
                    stream.truncate(size)  # on a full disk, half a line could spoil the lines after it
                raise

    def _framed(self, line: bytes, descriptor: int, size: int) -> bytes:
        """The bytes to append: packed if the file is, and on a line of their own even if a writer died in mid-line."""
        if not size:
            if self.file.suffix == ".gz":
                return gzip.compress(line, _QUICK)
            return line
        if os.pread(descriptor, len(GZIP_MAGIC), 0) == GZIP_MAGIC:
            # The end of a gzip file cannot be read without the rest. A blank line does no harm.
            return gzip.compress(b"\n" + line, _QUICK)
        is_ended = os.pread(descriptor, 1, size - 1) == b"\n"
        if is_ended:
            return line
        return b"\n" + line

    def _open(self) -> BinaryIO:
        return open(self.file, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, PRIVATE))


class RunReader:
    """Analyses the calls that one run adds to a log.

    Others may write to the log before and during the run. A request has the number that it has there.
    """

    def __init__(self, journal: Journal, ignore: Collection[str] = (), *, offline: bool) -> None:
        self._journal = journal
        self._ignore = ignore
        self._offline = offline
        self._size_read = 0
        self._reports: list[Report] = []

    def reports(self) -> list[Report]:
        """The reports of this run, as far as its calls are logged."""
        size = self._journal.size
        if size and size != self._size_read and self._journal.appended:
            self._size_read = size
            with suppress(InputError):  # all that it holds is half a line, which a full disk left
                self._reports = list(self._read())
        return self._reports

    def _read(self) -> Iterator[Report]:
        session = Session(self._ignore)
        unseen = self._journal.appended.copy()
        for exchange in Log(str(self._journal.file)).read():
            if unseen[mark := mark_of(exchange)]:
                unseen[mark] -= 1
                yield session.add(exchange)
            elif self._offline or exchange.simulated:  # it filled another cache than ours, so it counts as failed
                session.add(replace(exchange, status=None, response=None, failure="Made by another run."))
            else:
                session.add(exchange)
