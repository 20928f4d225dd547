"""Undoes the compression of an HTTP body, in each `Content-Encoding` that the SDK may ask for."""

import sys
import zlib
from collections.abc import Callable
from functools import partial

from inspector.base.errors import InputError
from inspector.logs.streams import MAX_BYTES

Unpack = Callable[[bytes], bytes]

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def unpacker(encoding: str) -> Unpack:
    """A function that unpacks one body, piece by piece, and raises `InputError` at damage.

    It gives no more than about `MAX_BYTES` at a time. The libraries load late, since few logs need them.
    """
    match encoding.strip().lower():
        case "gzip" | "deflate":
            return _checked(partial(zlib.decompressobj(_GZIP_OR_ZLIB).decompress, max_length=MAX_BYTES), zlib.error)
        case "br":
            import brotli  # type: ignore[import-untyped]

            return _checked(partial(brotli.Decompressor().process, output_buffer_limit=MAX_BYTES), brotli.error)
        case "zstd":
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd

            return _checked(partial(zstd.ZstdDecompressor().decompress, max_length=MAX_BYTES), zstd.ZstdError)
    return bytes


def _checked(unpack: Unpack, damage: type[Exception]) -> Unpack:
    def checked(piece: bytes) -> bytes:
        try:
            return unpack(piece)
        except (damage, EOFError) as error:
            raise InputError(f"cannot be unpacked ({error})") from None

    return checked
