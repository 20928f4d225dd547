"""JSON text to values and back, keeping key order and the spelling of numbers."""

import json
import math
import os
from decimal import Decimal
from typing import Self

import msgspec

from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.values import Json

MAX_DEPTH = 200  # far past any real request, and well within Python's limit on recursion
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which is past the inspector's limit"
# A value of two bytes takes a hundred once it is read, so a limit on bytes does not bound memory.
MAX_VALUES = 10_000_000
_TOO_MANY = f"holds more than {MAX_VALUES:,} values, which is past the inspector's limit"
MAX_ITEMS = 1_000_000  # of a list of messages or calls, each of which costs far more; the API takes a tenth as many
TOO_LONG = f"has a list of more than {MAX_ITEMS:,} items, which is past the inspector's limit"

_LONGEST_INT = 100  # digits; converting many more takes quadratic time
_LONG_TEXT = 20_000  # characters, past which counting brackets takes longer than walking the value
_NUMBER_TAG = os.urandom(12).hex()
_TAGGED_NUMBER = Regex(f'"{_NUMBER_TAG}([^"]+)"')
# Lone surrogates cannot be encoded, and the rest could steer a terminal.
_UNPRINTABLE = Regex("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NEGATIVE_ZERO = Regex(rb"-0(?![\w.:-])")
_STRING_OR_CONSTANT = Regex(r'"(?:[^"\\]+|\\.)*+"|(NaN|-?Infinity)')
_NOT_BEFORE_A_VALUE = bytes(byte for byte in range(256) if byte not in b",[{")
_NOT_COUNTED = _NOT_BEFORE_A_VALUE.replace(b'"', b"")
_COUNTED_AT_ONCE = 2**20  # bytes


class TooManyValues(InputError):
    """The text is past `MAX_VALUES`, whether or not it is JSON."""


class Spelled(Decimal):
    """A number such as `1.10` or `1e3`, which an encoder would write differently."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def _float(text: str) -> float | Spelled:
    number = float(text)
    if repr(number) == text and "e" not in text:  # the two encoders write exponents differently
        return number
    return Spelled(text)


def _int(text: str) -> int | Spelled:
    if text == "-0" or len(text) > _LONGEST_INT:
        return Spelled(text)
    return int(text)


def _constant(name: str) -> None:
    raise ValueError(name)


def _tag_number(value: object) -> str:
    """A tagged string for a number, which is replaced later, since the encoder cannot write one as it was spelled."""
    if not isinstance(value, Spelled):
        raise TypeError(f"{type(value).__name__} is not a JSON value")
    return _NUMBER_TAG + value.text


def _spell_number(number: Spelled) -> msgspec.Raw:
    return msgspec.Raw(number.text)


DECODER = json.JSONDecoder(parse_float=_float, parse_int=_int, parse_constant=_constant)
_SPACED = json.JSONEncoder(ensure_ascii=False, default=_tag_number)
_COMPACT = json.JSONEncoder(ensure_ascii=False, default=_tag_number, separators=(",", ":"))

# msgspec is several times faster than `json`, but refuses lone surrogates, which logs hold, and explains faults badly.
_QUICK_DECODER = msgspec.json.Decoder(float_hook=_float)
_QUICK_ENCODER = msgspec.json.Encoder(enc_hook=_spell_number)
_QUICK_SORTED_ENCODER = msgspec.json.Encoder(enc_hook=_spell_number, order="sorted")


def plain(value: Json) -> Json:
    """A copy in Python's own types, for other programs. A number that no float can hold stays as its text."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    if isinstance(value, Spelled):
        return float(value) if math.isfinite(value) else value.text
    return value


def decode(data: bytes, encoding: str = "utf-8") -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        cause = f"byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()} text; save the file as UTF-8"
        raise InputError(cause, line=data.count(b"\n", 0, error.start) + 1) from None


def check_value_count(source: str | bytes | msgspec.Raw) -> None:
    """Refuses a text with too many values, without reading any. Each follows a comma or an opening bracket."""
    if len(source) <= MAX_VALUES:
        return
    data = source.encode(errors="replace") if isinstance(source, str) else bytes(source)
    if len(data.translate(None, _NOT_BEFORE_A_VALUE)) <= MAX_VALUES:  # even with those in strings
        return
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    values = 0
    quotes = 0
    for start in range(0, len(unescaped), _COUNTED_AT_ONCE):
        pieces = unescaped[start : start + _COUNTED_AT_ONCE].translate(None, _NOT_COUNTED).split(b'"')
        values += sum(map(len, pieces[quotes % 2 :: 2]))  # every other piece is inside a string
        quotes += len(pieces) - 1
        if values > MAX_VALUES:
            raise TooManyValues(_TOO_MANY)


def loads(source: str | bytes) -> Json:
    check_value_count(source)
    value = _parse_text(source) if isinstance(source, str) else _parse_bytes(source)
    if _may_be_too_deep(source):
        check_depth(value)
    return value


def _parse_bytes(data: bytes) -> Json:
    has_minus = b"-" in data  # an image has none, and this is thirty times faster than the pattern
    if has_minus and _NEGATIVE_ZERO.search(data):  # msgspec would drop its sign
        return _parse_text(decode(data))
    try:
        return _QUICK_DECODER.decode(data)
    except (ValueError, RecursionError, ArithmeticError, msgspec.DecodeError):
        return _parse_text(decode(data))


def _parse_text(text: str) -> Json:
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise _syntax_error(text, error) from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except ValueError as error:
        constants = (match.start() for match in _STRING_OR_CONSTANT.finditer(text) if match[1])
        raise _error_at(text, next(constants, 0), f"{error} is not a JSON value") from None
    except ArithmeticError:
        raise InputError("a number is too large to read") from None


def _may_be_too_deep(source: str | bytes) -> bool:
    if len(source) > _LONG_TEXT:
        return True
    if isinstance(source, str):
        return source.count("[") + source.count("{") > MAX_DEPTH
    return source.count(b"[") + source.count(b"{") > MAX_DEPTH


def loads_or_none(source: str | bytes) -> Json:
    try:
        return loads(source)
    except InputError:
        return None


def unquoted(value: Json) -> Json:
    """The value that a string of JSON spells out, or None if it is not JSON. Any other value is returned as it is."""
    return loads_or_none(value) if isinstance(value, str) else value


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


def compact_bytes(value: Json, *, sort_keys: bool = False) -> bytes:
    """JSON with only the escapes that JSON needs, as JavaScript writes it.

    For hashing and parsing, not for printing.
    """
    try:
        return (_QUICK_SORTED_ENCODER if sort_keys else _QUICK_ENCODER).encode(value)
    except UnicodeEncodeError:
        encoder = json.JSONEncoder(ensure_ascii=False, default=_tag_number, separators=(",", ":"), sort_keys=sort_keys)
        return _encode(value, encoder).encode(errors="backslashreplace")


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
