"""What an image's first bytes say about it, and what it costs."""

import binascii
import math
import struct
from typing import NamedTuple

from inspector.api.values import Object, as_text, dig

_PATCH = 28
_TIERS = {"old": (1568, 1568), "new": (2576, 4784)}  # longest edge, most tokens
_HEADER_CHARACTERS = 400_000  # a JPEG's size can follow long metadata


class Image(NamedTuple):
    media_type: str
    width: int
    height: int


def read_image(block: Object) -> Image | None:
    """None for a remote image, or bytes in no format that the API takes."""
    try:
        return _header(binascii.a2b_base64(as_text(dig(block, "source", "data"))[:_HEADER_CHARACTERS] + "=="))
    except (ValueError, IndexError, struct.error):
        return None


def _header(data: bytes) -> Image | None:
    if data.startswith(b"\x89PNG"):
        return Image("image/png", *struct.unpack_from(">II", data, 16))
    if data.startswith(b"GIF8"):
        return Image("image/gif", *struct.unpack_from("<HH", data, 6))
    if data.startswith(b"\xff\xd8"):
        return Image("image/jpeg", *_jpeg_size(data))
    return Image("image/webp", *_webp_size(data)) if data[8:12] == b"WEBP" else None


def _jpeg_size(data: bytes) -> tuple[int, int]:
    position = 2
    while not 0xC0 <= data[position + 1] <= 0xCF or data[position + 1] in (0xC4, 0xC8, 0xCC):
        position += 1 if data[position + 1] == 0xFF else 2 + struct.unpack_from(">H", data, position + 2)[0]
    height, width = struct.unpack_from(">HH", data, position + 5)
    return width, height


def _webp_size(data: bytes) -> tuple[int, int]:
    if data[12:16] == b"VP8X":
        return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
    if data[12:16] == b"VP8L":
        bits = int.from_bytes(data[21:25], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF


def image_tokens(width: int, height: int, tokenizer: str) -> int:
    """One token a patch, after shrinking to the largest size that the model takes."""
    edge, most = _TIERS[tokenizer]
    long, short = max(width, height, 1), min(width, height)
    sides = range(min(long, edge), 0, -1)
    patches = (math.ceil(side / _PATCH) * math.ceil(max(1, round(side * short / long)) / _PATCH) for side in sides)
    return next(count for count in patches if count <= most)
