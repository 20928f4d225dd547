"""Tells by its content what a whole text is: JSON, JSON as people type it, or another notation."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.jsontext import DECODER, loads
from inspector.api.values import Json
from inspector.logs import body
from inspector.logs.reading import Reading

_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})[^\n]*\n(.*?)(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_STRING = r'("(?:[^"\\\n]+|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_NEXT_OBJECT = re.compile(r"\s*,?\s*(?=\{)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*(?:[\]}}]|\Z))")


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    if not text.strip():
        raise InputError("the file is empty")
    try:
        loads(text)
    except InputError:
        return _read_other(text, reading)
    return _read_json(text, reading)


def _read_json(text: str, reading: Reading) -> Iterator[Exchange]:
    def notice_repeats(pairs: list[tuple[str, Json]]) -> None:
        if len(dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            reading.notice(f"an object has the key `{key}` more than once; the last one counts")

    json.loads(text, object_pairs_hook=notice_repeats, parse_int=str)
    return body.read(text.encode(), reading)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces take the place of each match outside a string, so that errors keep their line and column."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)


def _read_other(text: str, reading: Reading) -> Iterator[Exchange]:
    from inspector.logs import curl, python_call, sdk_debug, vcr  # most files need none of these

    relaxed = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
    like_json = re.match(r'\s*(?:\{|\[\s*(?:[\[\]{"]|\Z))', relaxed)
    if not like_json and not vcr.recognises(text) and not sdk_debug.recognises(text) and _fenced(text):
        return _read_fences(text, reading)
    for format in (python_call,) if like_json else (vcr, sdk_debug, curl, python_call):
        if format.recognises(relaxed if like_json else text):
            reading.format = format.NAME
            exchanges: Iterator[Exchange] = format.read(text, reading)
            return exchanges
    if not like_json:
        raise InputError(body.UNKNOWN)
    reading.format = "JSON with comments"
    return _read_json(_as_one_value(relaxed), reading)


def _as_one_value(text: str) -> str:
    """Objects that follow one another, as `jq` prints a log, become an array."""
    starts = [len(text) - len(text.lstrip())]
    with suppress(ValueError, RecursionError, ArithmeticError):  # `loads` says what is wrong with the last one
        while following := _NEXT_OBJECT.match(text, DECODER.raw_decode(text, starts[-1])[1]):
            starts.append(following.end())
    loads(re.sub(r"[^\n]+", lambda line: " " * len(line[0]), text[: starts[-1]]) + text[starts[-1] :])
    values = [text[start:end].rstrip().removesuffix(",") for start, end in pairwise([*starts, len(text)])]
    return text if len(values) == 1 else f"[{','.join(values)}]"


def _fenced(text: str) -> bool:
    """A fence inside a Python string is content, not Markdown."""
    fence = _FENCE.search(text)
    return fence is not None and not any(text.count(quotes, 0, fence.start()) % 2 for quotes in ('"""', "'''"))


def _read_fences(text: str, reading: Reading) -> Iterator[Exchange]:
    """Fences with something else in them, such as an error or a traceback, are passed over."""
    found: list[Exchange] = []
    for fence in _FENCE.finditer(text):
        try:
            if fence[2].strip():
                found += read(fence[2], reading)
        except InputError as error:
            if error.cause != body.UNKNOWN:
                raise error.within(line=text.count("\n", 0, fence.start(2)) + 1) from None
    if not found:
        raise InputError(body.UNKNOWN)
    reading.format = "Markdown" if len(found) == 1 else "array of requests"
    return iter(found)
