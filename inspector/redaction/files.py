"""Replaces the base64 of an image or a document with noise of the same length, under a header that says the same."""

import base64
import struct

from inspector.api.media import Image, read_image
from inspector.redaction.stand_ins import StandIns

_DATA_URL = "data:"
_PDF = b"%PDF-1"
_ENCODED_PDF = "JVBERi"
_LEAST_NOISE = 12  # bytes, which keep two small files apart


def file_stand_in(data: str, stand_ins: StandIns) -> str:
    if not data:
        return ""
    if data.startswith(_DATA_URL):  # a mistake that the API rejects
        encoded = data.partition(",")[2]
        media_type = "application/pdf"
        if image := read_image({"source": {"data": encoded}}):
            media_type = image.media_type
        return f"{_DATA_URL}{media_type};base64,{file_stand_in(encoded, stand_ins)}"
    header = _header_like(data)
    noise_size = max(len(data) * 3 // 4 - len(header), _LEAST_NOISE)
    return base64.b64encode(header + stand_ins.random_bytes(data, noise_size)).decode()


def _header_like(data: str) -> bytes:
    if image := read_image({"source": {"data": data}}):
        return _image_header(image)
    if data.startswith(_ENCODED_PDF):
        return _PDF
    return b"\0"  # noise alone could start like an image


def _image_header(image: Image) -> bytes:
    """Just enough to give its format and size. It is no picture that a viewer could open."""
    if image.media_type == "image/png":
        return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", image.width, image.height)
    if image.media_type == "image/gif":
        return b"GIF89a" + struct.pack("<HH", image.width, image.height)
    if image.media_type == "image/jpeg":
        return b"\xff\xd8\xff\xe0\0\x02\xff\xc0\0\x11\x08" + struct.pack(">HH", image.height, image.width)
    sides = [max(side - 1, 0).to_bytes(3, "little") for side in (image.width, image.height)]
    return b"RIFF\0\0\0\0WEBPVP8X" + bytes(8) + b"".join(sides)
