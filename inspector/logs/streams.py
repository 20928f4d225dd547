"""A file or a pipe as UTF-8 bytes, within the inspector's limits."""

import binascii
import gzip
import io
import json
import os
import stat
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from inspector.base.errors import InputError, naming
from inspector.base.jsontext import decode

MAX_BYTES = 256 * 2**20  # of one line or one document: twice what the API takes
MAX_EXPANSION = 200  # how many times its own size a gzip file may grow, once past MAX_BYTES
TOO_LARGE = f"larger than {MAX_BYTES // 2**20} MB, which is past the inspector's limit"

GZIP_MAGIC = b"\x1f\x8b"
_START = 8192  # bytes: room for what a program prints before its first call
_CHUNK = 2**18  # small enough to stay in the processor's cache
_KEPT_IN_MEMORY = 16 * 2**20  # a larger copy goes to a temporary file


class DamagedGzip(InputError):
    readable: IO[bytes]  # what comes before the damage


class SourceLine(Struct):
    number: int
    text: bytes  # without a byte order mark, which any line can have where files were joined
    end: int  # the offset of the next


def _scratch() -> IO[bytes]:
    from tempfile import SpooledTemporaryFile  # slow to import, and plain files never need it

    return SpooledTemporaryFile(_KEPT_IN_MEMORY)


def copy_of_pipe(name: str) -> IO[bytes]:
    """A copy of all that a pipe gives. Telling the format takes a second reading, which a pipe does not allow."""
    if name == "-":
        return _copy_of(sys.stdin.buffer)
    with open(name, "rb") as pipe:
        return _copy_of(pipe)


def _copy_of(stream: IO[bytes]) -> IO[bytes]:
    """A copy of the stream. JSON Lines may be of any size, so it is the limit on a line that ends an endless one."""
    refuse_device(stream)
    copy = _scratch()
    line_start = 0
    while chunk := stream.read(_CHUNK):
        if b"\n" in chunk:
            line_start = copy.tell() + chunk.rindex(b"\n") + 1
        copy.write(chunk)
        if copy.tell() - line_start > MAX_BYTES:
            raise InputError(f"a line {TOO_LARGE}")
    return copy


def refuse_device(stream: IO[bytes]) -> None:
    """Refuses a device such as /dev/zero, which never ends. A terminal does, and /dev/null is empty."""
    with suppress(io.UnsupportedOperation):  # a stream in memory
        is_device = stat.S_ISCHR(os.fstat(stream.fileno()).st_mode)
        if is_device and not stream.isatty() and stream.read(1):
            raise InputError("this is a device, not a file or a pipe")


def size_of(stream: IO[bytes]) -> int:
    position = stream.tell()
    size = stream.seek(0, io.SEEK_END)
    stream.seek(position)
    return size


def start_of(stream: IO[bytes], length: int = _START) -> bytes:
    """The first bytes. Leaves the stream at its start."""
    stream.seek(0)
    start = stream.read(length)
    stream.seek(0)
    return start


def unpacked(stream: IO[bytes]) -> IO[bytes]:
    if start_of(stream, len(GZIP_MAGIC)) != GZIP_MAGIC:
        return stream
    copy = _scratch()
    try:
        with gzip.open(stream) as packed:
            while chunk := packed.read1(_CHUNK):
                copy.write(chunk)
                if copy.tell() > max(MAX_BYTES, MAX_EXPANSION * stream.tell()):
                    raise InputError(f"unpacks to over {MAX_EXPANSION} times its size and is then {TOO_LARGE}")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        damage = DamagedGzip(f"the gzip data is damaged or cut off ({error})")
        damage.readable = copy
        raise damage from None
    copy.seek(0)
    return copy


def as_utf8(stream: IO[bytes]) -> tuple[IO[bytes], str]:
    """The stream in UTF-8, and the encoding that it came in."""
    encoding = json.detect_encoding(start_of(stream, 4))
    if encoding.startswith("utf-8"):
        return stream, encoding
    text = decode(read_whole(stream), encoding)
    return io.BytesIO(text.encode()), encoding


def read_whole(stream: IO[bytes]) -> bytes:
    """All the bytes, without a UTF-8 byte order mark."""
    size = size_of(stream)
    if size > MAX_BYTES:
        raise InputError(f"a document {TOO_LARGE}")
    if start_of(stream, len(BOM_UTF8)) == BOM_UTF8:
        stream.seek(len(BOM_UTF8))
    return stream.read(size)


def contents(file: Path) -> bytes:
    """The unpacked bytes of a file that a log refers to."""
    with naming(str(file)), file.open("rb") as stream:
        return read_whole(unpacked(stream))


def read_lines(stream: IO[bytes], first: int = 1) -> Iterator[SourceLine]:
    """The lines from where the stream stands. On lines with images, `readline` takes over half as long again."""
    number = first
    offset = stream.tell()
    begun: list[memoryview] = []  # of a line that goes on in the next chunk
    while chunk := stream.read(_CHUNK):
        start = 0
        end = chunk.find(b"\n") + 1
        if sum(map(len, begun)) + (end or len(chunk)) > MAX_BYTES:
            raise InputError(f"a line {TOO_LARGE}", line=number)
        while end:
            if begun:
                text = b"".join([*begun, memoryview(chunk)[:end]])
                begun = []
            else:
                text = chunk[start:end]
            offset += len(text)
            yield SourceLine(number, text.removeprefix(BOM_UTF8), offset)
            number += 1
            start = end
            end = chunk.find(b"\n", start) + 1
        begun.append(memoryview(chunk)[start:])
    if text := b"".join(begun):
        yield SourceLine(number, text.removeprefix(BOM_UTF8), offset + len(text))


def from_base64(text: str) -> bytes:
    try:
        return binascii.a2b_base64(text)
    except ValueError as error:
        raise InputError(f"a body is not valid base64 ({error})") from None
