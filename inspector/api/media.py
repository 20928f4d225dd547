"""What an image's first bytes say about it, and what it costs."""

import binascii
import math
import struct

from msgspec import Struct

from inspector.api.text_tokens import Tokenizer
from inspector.base.values import Object, as_text, dig


class Image(Struct, frozen=True):
    media_type: str
    width: int
    height: int


class _Resolution(Struct, frozen=True):
    longest_edge: int
    most_tokens: int


_PATCH_PIXELS = 28
_RESOLUTIONS = {  # the models with the new tokenizer are also those that take larger images
    "old": _Resolution(longest_edge=1568, most_tokens=1568),
    "new": _Resolution(longest_edge=2576, most_tokens=4784),
}
_USUAL_HEADER = 1_024  # characters of base64
_LONGEST_HEADER = 400_000  # a JPEG's size can follow long metadata
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # the three others mark tables
_JPEG_PADDING = 0xFF
_WEBP_SIDE_BITS = 14


def read_image(block: Object) -> Image | None:
    """The image's type and dimensions, or None for a remote one or bytes in no format that the API takes."""
    encoded = as_text(dig(block, "source", "data"))
    return _read_start(encoded[:_USUAL_HEADER]) or _read_start(encoded[:_LONGEST_HEADER])


def _read_start(encoded: str) -> Image | None:
    try:
        return _read_header(binascii.a2b_base64(encoded + "=="))
    except (ValueError, IndexError, struct.error):
        return None


def _read_header(data: bytes) -> Image | None:
    if data.startswith(b"\x89PNG"):
        width, height = struct.unpack_from(">II", data, 16)
        return Image("image/png", width=width, height=height)
    if data.startswith(b"GIF8"):
        width, height = struct.unpack_from("<HH", data, 6)
        return Image("image/gif", width=width, height=height)
    if data.startswith(b"\xff\xd8"):
        return _read_jpeg(data)
    if data[8:12] == b"WEBP":
        return _read_webp(data)
    return None


def _read_jpeg(data: bytes) -> Image:
    """Reads the dimensions from the segment that starts the frame, skipping those before it."""
    position = 2
    while (marker := data[position + 1]) not in _JPEG_FRAME_MARKERS:
        if marker == _JPEG_PADDING:
            position += 1
        else:
            (length,) = struct.unpack_from(">H", data, position + 2)
            position += 2 + length
    height, width = struct.unpack_from(">HH", data, position + 5)
    return Image("image/jpeg", width=width, height=height)


def _read_webp(data: bytes) -> Image:
    side_mask = (1 << _WEBP_SIDE_BITS) - 1
    variant = data[12:16]
    if variant == b"VP8X":  # extended
        width = int.from_bytes(data[24:27], "little") + 1
        height = int.from_bytes(data[27:30], "little") + 1
    elif variant == b"VP8L":  # lossless
        bits = int.from_bytes(data[21:25], "little")
        width = (bits & side_mask) + 1
        height = (bits >> _WEBP_SIDE_BITS & side_mask) + 1
    else:
        width = struct.unpack_from("<H", data, 26)[0] & side_mask
        height = struct.unpack_from("<H", data, 28)[0] & side_mask
    return Image("image/webp", width=width, height=height)


def _patches(width: int, height: int) -> int:
    return math.ceil(width / _PATCH_PIXELS) * math.ceil(height / _PATCH_PIXELS)


def fits_unscaled(width: int, height: int, tokenizer: Tokenizer) -> bool:
    resolution = _RESOLUTIONS[tokenizer]
    return max(width, height) <= resolution.longest_edge and _patches(width, height) <= resolution.most_tokens


def image_tokens(width: int, height: int, tokenizer: Tokenizer) -> int:
    """What an image costs: one token a patch, after shrinking to the largest size that the model takes."""
    full_long = max(width, height, 1)
    full_short = min(width, height)
    long = min(full_long, _RESOLUTIONS[tokenizer].longest_edge)
    while True:
        short = max(1, round(long * full_short / full_long))
        if fits_unscaled(long, short, tokenizer):
            return _patches(long, short)
        long -= 1
