"""JSON text to values and back, keeping key order and the spelling of numbers."""

import json
import os
import re
from decimal import Decimal
from functools import cache
from typing import Self

from inspector.api.errors import InputError
from inspector.api.values import Json, children

MAX_DEPTH = 200
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which is past the inspector's limit"

_NUMBER_TAG = os.urandom(12).hex()
_TAGGED_NUMBER = re.compile(f'"{_NUMBER_TAG}([^"]+)"')
# Lone surrogates cannot be encoded, and the rest could steer a terminal.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]+|\\.)*+"|(NaN|-?Infinity)')


class Spelled(Decimal):
    """A number such as `1.10` or `1e3`, which Python would write differently."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def _float(text: str) -> float | Spelled:
    return number if repr(number := float(text)) == text else Spelled(text)


def _int(text: str) -> int | Spelled:
    return Spelled(text) if text == "-0" or len(text) > 100 else int(text)


def _constant(name: str) -> None:
    raise ValueError(name)


DECODER = json.JSONDecoder(parse_float=_float, parse_int=_int, parse_constant=_constant)


def decode(data: bytes, encoding: str = "utf-8") -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        cause = f"byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()} text; save the file as UTF-8"
        raise InputError(cause, line=data.count(b"\n", 0, error.start) + 1) from None


def loads(source: str | bytes) -> Json:
    text = source if isinstance(source, str) else decode(source)
    try:
        value = DECODER.decode(text)
    except json.JSONDecodeError as error:
        cut_off = error.pos >= len(text.rstrip())
        cause = "the JSON ends too early" if cut_off else error.msg.removesuffix(" at").removesuffix(" starting")
        if cause.startswith("Invalid control") and text[error.pos] in "\r\n":
            cause = "a string is not closed on its line; a line break in one is written \\n"
        raise _error_at(text, min(error.pos, len(text.rstrip())), cause[0].lower() + cause[1:]) from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except ValueError as error:
        position = next((match.start() for match in _STRING_OR_CONSTANT.finditer(text) if match[1]), 0)
        raise _error_at(text, position, f"{error} is not a JSON value") from None
    except ArithmeticError:
        raise InputError("a number is too large to read") from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        check_depth(value)
    return value


def loads_or_none(source: str | bytes) -> Json:
    try:
        return loads(source)
    except InputError:
        return None


def check_depth(value: Json) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [child for parent in level for _, child in children(parent) if isinstance(child, dict | list)]
        if not level:
            return
    raise InputError(TOO_DEEP)


def _error_at(text: str, position: int, cause: str) -> InputError:
    return InputError(cause, text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position))


def _tag_number(value: object) -> str:
    if not isinstance(value, Spelled):
        raise TypeError(f"{type(value).__name__} is not a JSON value")
    return _NUMBER_TAG + value.text


@cache
def _encoder(indent: int | None, compact: bool) -> json.JSONEncoder:
    separators = (",", ":") if compact else None
    return json.JSONEncoder(ensure_ascii=False, indent=indent, separators=separators, default=_tag_number)


def dumps(value: Json, *, indent: int | None = None, compact: bool = False) -> str:
    """JSON text that is safe to encode and to print."""
    if value is None:
        return "null"
    text = _encoder(indent, compact).encode(value)
    if _NUMBER_TAG in text:
        text = _TAGGED_NUMBER.sub(r"\1", text)
    return escape_unprintable(text)


def escape_unprintable(json_text: str) -> str:
    if json_text.isascii() and "\x7f" not in json_text:
        return json_text
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json_text)
