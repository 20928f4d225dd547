"""Tells whether the files of a log have grown since they were read, or have become something else."""

import os
import time
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from msgspec import Struct

# Enough of a file's start and end to hold a time or an id, by which two runs of one program differ.
_SAMPLE = 4096


class LogChange(Enum):
    NONE = "unchanged"
    GROWN = "grown"  # reading again yields only what is new
    REVISED = "revised"  # the same run, but it must be read again from its start
    TRUNCATED = "truncated"
    REWRITTEN = "rewritten"
    ROTATED = "rotated"  # another file now has the name


class _FileState(Struct, frozen=True):
    inode: int
    size: int
    modified_ns: int
    sample: bytes


class Watch:
    def __init__(self, files: Iterable[Path]) -> None:
        """Notes how the files are now."""
        self._states: dict[Path, _FileState] = {}
        for file in files:
            try:
                status = file.stat()
                sample = _sample(file, status.st_size)
            except OSError:
                continue  # reading it will say what is wrong
            self._states[file] = _FileState(
                inode=status.st_ino, size=status.st_size, modified_ns=status.st_mtime_ns, sample=sample
            )

    @property
    def seconds_since_written(self) -> float:
        latest_ns = max((state.modified_ns for state in self._states.values()), default=0)
        return time.time() - latest_ns / 1e9

    def change(self, files: Iterable[Path]) -> LogChange:
        """The gravest change among the files, which may be more than there were."""
        changes = {self._change_of(file) for file in files}
        gravest_first = reversed(LogChange)
        return next((change for change in gravest_first if change in changes), LogChange.NONE)

    def _change_of(self, file: Path) -> LogChange:
        try:
            return _compare(file, file.stat(), self._states.get(file))
        except OSError:
            return LogChange.NONE  # in a rotation the name is unused for a moment


def _compare(file: Path, now: os.stat_result, before: _FileState | None) -> LogChange:
    if before is None:
        return LogChange.GROWN
    if now.st_ino != before.inode:
        return LogChange.ROTATED
    if now.st_size < before.size:
        return LogChange.TRUNCATED
    if _sample(file, before.size) != before.sample:
        return LogChange.REWRITTEN
    if now.st_size > before.size:
        return LogChange.GROWN
    if now.st_mtime_ns != before.modified_ns:
        return LogChange.REWRITTEN
    return LogChange.NONE


def _sample(file: Path, size: int) -> bytes:
    """The start and the end of the file's first `size` bytes."""
    if not file.is_file():
        return b""
    length = min(size, _SAMPLE)
    with file.open("rb", buffering=0) as stream:
        start = stream.read(length)
        stream.seek(size - length)
        return start + stream.read(length)
