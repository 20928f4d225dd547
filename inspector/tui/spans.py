"""Styled text as plain data, and its layout. All text on the screen passes through `wrap`, which makes it harmless."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, islice

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from textual.strip import Strip

from inspector.api.wording import visible
from inspector.present.spans import HANG, Span, Spans, sentence, stacked
from inspector.tui.theme import style

__all__ = ["HANG", "Span", "Spans", "sentence", "stacked"]  # until their callers take them from present.spans


def width_of(line: Spans) -> int:
    return sum([cell_len(text) for text, _ in line])


def _lines(spans: Spans) -> Iterator[list[Span]]:
    line: list[Span] = []
    for text, role in spans:
        first, *others = visible(text).replace("\t", "    ").split("\n")
        line.append((first, role))
        for other in others:
            yield line
            line = [(other, role)]
    yield line


def _fitting(text: str, start: int, width: int) -> int:
    """Where the characters from `start` stop fitting."""
    if text[start : start + width + 1].isascii():
        return min(len(text), start + width)
    return start + max(1, len(chop_cells(text[start : start + 4 * width], width)[0]))


def _slice(line: list[Span], ends: list[int], start: int, stop: int) -> Iterator[Span]:
    for n in range(bisect_right(ends, start), len(line)):
        text, role = line[n]
        begin = ends[n] - len(text)
        if begin >= stop:
            return
        yield text[max(0, start - begin) : stop - begin], role


def _wrapped(line: list[Span], width: int, hang: int) -> Iterator[Spans]:
    text, ends = "".join([text for text, _ in line]), list(accumulate(len(text) for text, _ in line))
    column = ends[line.index(HANG)] if HANG in line else len(text) - len(text.lstrip(" ")) + hang
    indent = min(column, width // 2)
    start, margin = 0, 0
    while True:
        stop = _fitting(text, start, width - margin)
        if stop < len(text) and (space := text.rfind(" ", max(start + (stop - start) // 2, indent), stop + 1)) > start:
            stop = space
        yield (" " * margin, ""), *_slice(line, ends, start, stop)
        start, margin = stop + text.startswith(" ", stop), indent
        if start >= len(text):
            return


def clipped(line: Spans, width: int) -> Spans:
    """Cut to leave room for an ellipsis, and given one."""
    text, ends = "".join([text for text, _ in line]), list(accumulate(len(text) for text, _ in line))
    return *_slice(list(line), ends, 0, _fitting(text, 0, max(1, width - 1))), ("…", "dim")


@lru_cache(maxsize=1024)
def wrap(spans: Spans, width: int, limit: int | None = None, hang: int = 0) -> tuple[Spans, ...]:
    """Lines of at most `width` cells. Past `limit` lines, the last ends in an ellipsis."""
    width = max(2, width)
    if limit == 1:  # no reason to break at a word
        first, *others = islice(_lines(spans), 2)
        return (clipped(tuple(first), width) if others or width_of(tuple(first)) > width else tuple(first),)
    lines = list(islice((row for line in _lines(spans) for row in _wrapped(line, width, hang)), limit and limit + 1))
    if limit and len(lines) > limit:
        lines[limit - 1 :] = [clipped(lines[limit - 1], width)]
    return tuple(lines)


def padded(line: Spans, width: int, fill: Span = (" ", "")) -> Spans:
    return *line, (fill[0] * (width - width_of(line)), fill[1])


def marked(spans: Spans, needle: str) -> Spans:
    """With the matches of a search standing out."""
    if not needle:
        return spans
    pattern = re.compile(f"({re.escape(needle)})", re.IGNORECASE)
    parts = ((n, part, role) for text, role in spans for n, part in enumerate(pattern.split(visible(text))))
    return tuple((part, "match" if n % 2 else role) for n, part, role in parts)


def paint(line: Spans, width: int, ground: str, dark: bool) -> Strip:
    """`line` comes from `wrap`, or is our own."""
    segments = [Segment(text, style(role, ground, dark)) for text, role in line if text]
    return Strip(segments).adjust_cell_length(width, style("", ground, dark))
