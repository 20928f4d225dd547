"""Tells by its content what a whole text is: JSON, JSON as people type it, or another notation."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.jsontext import DECODER, TOO_MANY, loads, loads_or_none
from inspector.base.splice import split_array
from inspector.base.values import Json
from inspector.logs import body
from inspector.logs.foreign import NO_REQUEST, UNKNOWN, refuse_messages
from inspector.logs.formats import vcr
from inspector.logs.reading import Reading

RELAXED = "JSON with comments"
MARKDOWN = "Markdown"

_FENCED_TRAFFIC = "traffic in Markdown"
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})[^\n]*\n(?P<code>.*?)(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_STRING = r'(?P<string>"(?:[^"\\\n]+|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*(?:[\]}}]|\Z))")
_OPENS_LIKE_JSON = re.compile(r'\s*(?:\{|\[\s*(?:[\[\]{"]|\Z))')
_BLANK_BUT_LINE_FEEDS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_NEXT_OBJECT = re.compile(r"\s*,?\s*(?=\{)")


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    if not text.strip():
        raise InputError("the file is empty")
    try:
        loads(text)
    except InputError as error:
        if error.cause == TOO_MANY:
            raise
        return _read_other(text, reading)
    return _read_json(text, reading)


def _read_json(text: str, reading: Reading) -> Iterator[Exchange]:
    def notice_repeats(pairs: list[tuple[str, Json]]) -> None:
        if len(dict(pairs)) < len(pairs):
            counts = Counter(key for key, _ in pairs)
            key = max(counts, key=counts.__getitem__)
            reading.notice(f"an object has the key `{key}` more than once; the last one counts")

    json.loads(text, object_pairs_hook=notice_repeats, parse_int=str)
    return body.read(text.encode(), reading)


def _read_other(text: str, reading: Reading) -> Iterator[Exchange]:
    from inspector.logs.formats import (
        curl,
        python_call,
        sdk_debug,  # most files need none of these
    )

    relaxed = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
    if _OPENS_LIKE_JSON.match(relaxed):
        if python_call.recognises(relaxed):
            return python_call.read(text, reading)
        if not sdk_debug.recognises(relaxed):
            _refuse_foreign_first_line(text)
            reading.format = RELAXED
            return _read_json(_as_one_value(relaxed), reading)
    if _FENCE.match(text.lstrip()):
        return _read_fences(text, reading)
    if vcr.recognises(text):
        return vcr.read(text, reading)
    if sdk_debug.recognises(text):
        return sdk_debug.read(text, reading)
    if _is_fenced(text):
        return _read_fences(text, reading)
    if curl.recognises(text) and not python_call.has_call(text):  # a prompt may quote a command
        return curl.read(text, reading)
    if python_call.recognises(text):
        return python_call.read(text, reading)
    raise InputError(UNKNOWN)


def _refuse_foreign_first_line(text: str) -> None:
    """Some tools write an array of their own messages on each line, which would be reported as broken JSON."""
    line, _, _ = text.lstrip().partition("\n")
    if isinstance(loads_or_none(line), list):
        refuse_messages(split_array(line.encode()) or ())


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces take the place of each match outside a string, so that errors keep their line and column."""
    return pattern.sub(lambda match: match["string"] or _spaces_for(match[0]), text)


def _spaces_for(text: str) -> str:
    return text.encode("ascii", errors="replace").translate(_BLANK_BUT_LINE_FEEDS).decode()


def _as_one_value(text: str) -> str:
    """Objects that follow one another, as `jq` prints a log, become an array."""
    starts = _starts_of_values(text)
    last = starts[-1]
    loads(_spaces_for(text[:last]) + text[last:])  # raises, with the right place, if the last one is broken
    if len(starts) == 1:
        return text
    values = [text[start:end].rstrip().removesuffix(",") for start, end in pairwise([*starts, len(text)])]
    return f"[{','.join(values)}]"


def _starts_of_values(text: str) -> list[int]:
    """Up to the first that is broken."""
    starts = [len(text) - len(text.lstrip())]
    with suppress(ValueError, RecursionError, ArithmeticError):
        while True:
            _, end = DECODER.raw_decode(text, starts[-1])
            gap = _NEXT_OBJECT.match(text, end)
            if not gap:
                break
            starts.append(gap.end())
    return starts


def _is_fenced(text: str) -> bool:
    """A fence inside a Python string is content, not Markdown."""
    fence = _FENCE.search(text)
    if fence is None:
        return False
    before = text[: fence.start()]
    return before.count('"""') % 2 == 0 and before.count("'''") % 2 == 0


def _read_fences(text: str, reading: Reading) -> Iterator[Exchange]:
    """Fences with something else in them, such as an error or a traceback, are passed over."""
    found: list[Exchange] = []
    for fence in _FENCE.finditer(text):
        if not fence["code"].strip():
            continue
        try:
            found += read(fence["code"], reading)
        except InputError as error:
            if error.cause not in NO_REQUEST:
                first_line = text.count("\n", 0, fence.start("code")) + 1
                raise error.within(line=first_line) from None
    if not found:
        raise InputError(UNKNOWN)
    reading.format = MARKDOWN if len(found) == 1 and not found[0].response else _FENCED_TRAFFIC
    return iter(found)
