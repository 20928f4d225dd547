"""A file or a pipe as UTF-8 bytes, within the inspector's limits."""

import gzip
import io
import json
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from inspector.api.errors import InputError
from inspector.api.jsontext import decode

MAX_BYTES = 256 * 2**20  # of one line or one document: twice what the API takes
MAX_EXPANSION = 200  # how many times its own size a gzip file may grow, once past MAX_BYTES
TOO_LARGE = f"larger than {MAX_BYTES // 2**20} MB, which is past the inspector's limit"

_GZIP = b"\x1f\x8b"
_CHUNK = 2**20


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Gives whatever goes wrong with a file that file's name."""
    try:
        yield
    except InputError as error:
        raise error.within(file) from None
    except OSError as error:
        raise InputError((error.strerror or str(error)).lower(), file=file) from None


def _scratch() -> IO[bytes]:
    from tempfile import SpooledTemporaryFile  # slow to import, and plain files never need it

    return SpooledTemporaryFile(16 * _CHUNK)


def seekable(name: str) -> IO[bytes]:
    """The file itself, or a copy of a pipe."""
    stream = sys.stdin.buffer if name == "-" else open(name, "rb")  # noqa: SIM115
    if stream.seekable() and name != "-":
        return stream
    copy = _scratch()
    while chunk := stream.read(_CHUNK):
        copy.write(chunk)
    copy.seek(0)
    return copy


def size_of(stream: IO[bytes]) -> int:
    position, size = stream.tell(), stream.seek(0, io.SEEK_END)
    stream.seek(position)
    return size


def _start(stream: IO[bytes]) -> bytes:
    start = stream.read(4)
    stream.seek(0)
    return start


def unpacked(stream: IO[bytes]) -> IO[bytes]:
    if not _start(stream).startswith(_GZIP):
        return stream
    copy = _scratch()
    try:
        with gzip.open(stream) as packed:
            while chunk := packed.read(_CHUNK):
                if copy.write(chunk) and copy.tell() > max(MAX_BYTES, MAX_EXPANSION * stream.tell()):
                    raise InputError(f"unpacks to over {MAX_EXPANSION} times its size and is then {TOO_LARGE}")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip data is damaged or cut off ({error})") from None
    copy.seek(0)
    return copy


def as_utf8(stream: IO[bytes]) -> tuple[IO[bytes], str]:
    """The stream in UTF-8, and the encoding that it came in."""
    encoding = json.detect_encoding(_start(stream))
    if encoding.startswith("utf-8"):
        return stream, encoding
    return io.BytesIO(decode(read_whole(stream), encoding).encode()), encoding


def read_whole(stream: IO[bytes]) -> bytes:
    if size_of(stream) > MAX_BYTES:
        raise InputError(f"a document {TOO_LARGE}")
    stream.seek(0)
    return stream.read()


class Line(NamedTuple):
    number: int
    text: bytes
    end: int  # the offset of the next


def read_lines(stream: IO[bytes], first: int = 1) -> Iterator[Line]:
    """Searches whole chunks, which on lines of a megabyte is several times faster than `readline`."""
    number, offset, size = first, stream.tell(), 0
    parts: list[memoryview] = []
    while chunk := stream.read(_CHUNK // 4):
        start = 0
        while start < len(chunk):
            end = chunk.find(b"\n", start) + 1
            parts.append(part := memoryview(chunk)[start : end or None])
            start, size = start + len(part), size + len(part)
            if size > MAX_BYTES:
                raise InputError(f"a line {TOO_LARGE}", number)
            if end:
                yield Line(number, b"".join(parts).removeprefix(BOM_UTF8), offset := offset + size)
                number, size, parts = number + 1, 0, []
    if parts:
        yield Line(number, b"".join(parts).removeprefix(BOM_UTF8), offset + size)
