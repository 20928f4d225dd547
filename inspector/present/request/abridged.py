"""Real JSON, made small enough for a few lines. Long strings give way first, so that the structure stays whole."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from math import ceil

from inspector.api.secrets import hide_keys
from inspector.api.wording import KEY_MARGIN
from inspector.base.jsontext import dumps
from inspector.base.shortening import shortened
from inspector.base.values import Json

ELLIPSIS = "…"

_DEEPEST = 8  # levels: enough for the parameters of a tool that is defined in a message
_MOST_VALUES = 400  # more would not fit on any screen
_LONGEST_WORD = 48  # characters: ids, models and dated betas are shorter, and mean nothing when cut
_STRING_LENGTHS = (2_000, 800, 400, 240, 160, 120, 80, 60, 40, 24, 12)  # tried in turn, until the JSON fits
_SHORTEST_INDENTED = 24  # characters of a string in indented JSON, which may then wrap
_RAGGED_EDGE = 12  # characters: wrapping at words, with an indent, leaves about so much of each line unused
_INDENT = "  "


def _cut(text: str, length: int) -> str:
    is_word = len(text) <= _LONGEST_WORD and " " not in text
    if is_word or len(text) <= length:
        return text
    return hide_keys(text[: length + KEY_MARGIN])[: length - 1] + ELLIPSIS


def abridged(value: Json, string_length: int) -> Json:
    """The value with its strings cut to that length, and no more of it than a screen could show."""
    cut = partial(_cut, length=string_length)
    cut_key = partial(_cut, length=_LONGEST_WORD)
    return shortened(value, cut, cut_key=cut_key, deepest=_DEEPEST, most_values=_MOST_VALUES)


def indented_json(value: Json, width: int, indent: str = "", label: str = "") -> str:
    """JSON with one key to a line, and strings cut to about the width."""
    string_length = max(_SHORTEST_INDENTED, width - len(indent) - len('  "content": "",'))
    text = label + dumps(abridged(value, string_length), indent=len(_INDENT))
    return indent + text.replace("\n", "\n" + indent)


def fitted_json(value: Json, width: int, height: int) -> str:
    """As much of the value as fits: a line for each block if there is room for that, and otherwise run together."""
    tightest = dumps(abridged(value, _STRING_LENGTHS[-1]))
    if _lines_taken(tightest, width) > height:
        return tightest
    for length in _STRING_LENGTHS:
        if length > width * height:
            continue
        short = abridged(value, length)
        lines = list(islice(_packed_lines(short, width), height + 1))
        if sum(_lines_taken(line, width) for line in lines) <= height:
            return "\n".join(lines)
        if length < width and _lines_taken(dumps(short), width) <= height:
            return dumps(short)
    return tightest


def _lines_taken(line: str, width: int) -> int:
    if len(line) <= width:
        return 1
    return ceil(len(line) / max(1, width - _RAGGED_EDGE))


def _packed_lines(value: Json, width: int) -> Iterator[str]:
    """One line, or else a line for each item of the value's list of blocks."""
    whole = dumps(value)
    blocks = value.get("content") if isinstance(value, dict) else value
    if len(whole) <= width or not isinstance(blocks, list) or not blocks:
        yield whole
        return
    opening, closing = around_blocks(value)
    indent = _INDENT
    if opening == "[":
        indent = opening
    else:
        yield opening
    for number, block in enumerate(blocks, start=1):
        yield indent + dumps(block) + (closing if number == len(blocks) else ",")
        indent = " " * len(indent)


def around_blocks(holder: Json, indent: int | None = None) -> tuple[str, str]:
    """The JSON before and after the blocks of a message, or of a bare list."""
    if isinstance(holder, list):
        return "[", "\n]" if indent else "]"
    text = dumps(holder | {"content": []}, indent=indent)
    before, _, after = text.partition('"content": []')
    closing = f"\n{' ' * indent}]" if indent else "]"
    return before + '"content": [', closing + after
