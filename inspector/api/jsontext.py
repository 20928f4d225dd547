"""JSON text to values and back, keeping key order and the spelling of numbers."""

import json
import os
import re
from decimal import Decimal
from typing import Self

from inspector.api.errors import InputError
from inspector.api.values import Json

MAX_DEPTH = 200  # far past any real request, and well within Python's limit on recursion
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which is past the inspector's limit"

_LONGEST_INT = 100  # digits; converting many more takes quadratic time
_LONG_TEXT = 20_000  # characters, past which counting brackets takes longer than walking the value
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
    number = float(text)
    if repr(number) == text:
        return number
    return Spelled(text)


def _int(text: str) -> int | Spelled:
    if text == "-0" or len(text) > _LONGEST_INT:
        return Spelled(text)
    return int(text)


def _constant(name: str) -> None:
    raise ValueError(name)


def _tag_number(value: object) -> str:
    """The encoder cannot write a number as it was spelled, so it writes a tagged string, which is replaced later."""
    if not isinstance(value, Spelled):
        raise TypeError(f"{type(value).__name__} is not a JSON value")
    return _NUMBER_TAG + value.text


DECODER = json.JSONDecoder(parse_float=_float, parse_int=_int, parse_constant=_constant)
_SPACED = json.JSONEncoder(ensure_ascii=False, default=_tag_number)
_COMPACT = json.JSONEncoder(ensure_ascii=False, default=_tag_number, separators=(",", ":"))
_SORTED = json.JSONEncoder(ensure_ascii=False, default=_tag_number, separators=(",", ":"), sort_keys=True)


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
        raise _syntax_error(text, error) from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except ValueError as error:
        constants = (match.start() for match in _STRING_OR_CONSTANT.finditer(text) if match[1])
        raise _error_at(text, next(constants, 0), f"{error} is not a JSON value") from None
    except ArithmeticError:
        raise InputError("a number is too large to read") from None
    if len(text) > _LONG_TEXT or text.count("[") + text.count("{") > MAX_DEPTH:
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
        children: list[Json] = []
        for parent in level:
            if isinstance(parent, dict):
                children += parent.values()
            elif isinstance(parent, list):
                children += parent
        level = [child for child in children if isinstance(child, (dict, list))]
        if not level:
            return
    raise InputError(TOO_DEEP)


def _syntax_error(text: str, error: json.JSONDecodeError) -> InputError:
    end = len(text.rstrip())
    if error.pos >= end:
        return _error_at(text, end, "the JSON ends too early")
    if error.msg.startswith("Invalid control") and text[error.pos] in "\r\n":
        return _error_at(text, error.pos, "a string is not closed on its line; a line break in one is written \\n")
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return _error_at(text, error.pos, cause[0].lower() + cause[1:])


def _error_at(text: str, position: int, cause: str) -> InputError:
    line = text.count("\n", 0, position) + 1
    column = position - text.rfind("\n", 0, position)
    return InputError(cause, line=line, column=column)


def dumps(value: Json, *, indent: int | None = None, compact: bool = False) -> str:
    """JSON text that is safe to encode and to print."""
    if indent is not None:
        encoder = json.JSONEncoder(ensure_ascii=False, default=_tag_number, indent=indent)
    elif compact:
        encoder = _COMPACT
    else:
        encoder = _SPACED
    return escape_unprintable(_encode(value, encoder))


def canonical(value: Json) -> bytes:
    """Compact, with sorted keys and only the escapes that JSON needs: the form in which values are hashed."""
    return _encode(value, _SORTED).encode(errors="backslashreplace")


def _encode(value: Json, encoder: json.JSONEncoder) -> str:
    if value is None:  # common, and the encoder is slow to start
        return "null"
    text = encoder.encode(value)
    if _NUMBER_TAG in text:
        return _TAGGED_NUMBER.sub(r"\1", text)
    return text


def escape_unprintable(json_text: str) -> str:
    if json_text.isascii() and "\x7f" not in json_text:
        return json_text
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json_text)
