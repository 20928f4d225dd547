"""Lays spans out in lines. All text on the screen passes through `wrap` or `one_line`, which make it harmless."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from rich.cells import cell_len, chop_cells

from inspector.api.wording import visible
from inspector.present.spans import HANG, Span, Spans, sliced, text_of

ELLIPSIS: Span = ("…", "dim")

_TAB = "    "
_FACT_SHARE = 3  # one part in so many of a line may stay empty, to keep a fact whole
_CHARACTERS_PER_CELL = 4  # at most, in practice: combining marks take no room


def width_of(line: Spans) -> int:
    return sum([cell_len(text) for text, _ in line])


@lru_cache(maxsize=1024)
def wrap(
    spans: Spans, width: int, limit: int | None = None, hang: int = 0, *, whole_words: bool = False
) -> tuple[Spans, ...]:
    """Lines of at most `width` cells. Past `limit` lines, the last ends in an ellipsis.

    With `whole_words`, a word that is longer than a line runs over it, so that a path or a URL can be copied.
    """
    if limit == 1:
        return (one_line(spans, width),)
    lines = (line for paragraph in _paragraphs(spans) for line in _wrapped(paragraph, max(2, width), hang, whole_words))
    if limit is None:
        return tuple(lines)
    first = tuple(islice(lines, limit + 1))
    if len(first) <= limit:
        return first
    return (*first[: limit - 1], clipped(first[limit - 1], width))


def one_line(spans: Spans, width: int) -> Spans:
    """The start of the text, cut wherever the room ends."""
    first, *others = islice(_paragraphs(spans), 2)
    if others or width_of(first) > width:
        return clipped(first, width)
    return first


def clipped(line: Spans, width: int) -> Spans:
    """The line, cut to leave room for the ellipsis that it ends in."""
    if width < 2:
        return (ELLIPSIS,) * max(0, width)
    stop = _fitting(text_of(line), 0, width - 1)
    return (*sliced(line, 0, stop), ELLIPSIS)


def padded(line: Spans, width: int, fill: Span = (" ", "")) -> Spans:
    character, role = fill
    return (*line, (character * (width - width_of(line)), role))


def spread(left: Spans, right: Spans, width: int, fill: Span = (" ", "")) -> Spans:
    """One line with something at each end."""
    return (*padded(left, width - width_of(right), fill), *right)


def marked(spans: Spans, needle: str) -> Spans:
    """The spans with the matches of a search standing out, also where one runs over several spans."""
    if not needle:
        return spans
    parts: list[Span] = []
    position = 0
    text = text_of(spans)
    for match in re.finditer(re.escape(needle), text, re.IGNORECASE):
        parts += [*sliced(spans, position, match.start()), (match[0], "match")]
        position = match.end()
    if parts:
        return (*parts, *sliced(spans, position, len(text)))
    return spans


def _paragraphs(spans: Spans) -> Iterator[Spans]:
    """The text split at its line breaks, and made harmless."""
    paragraph: list[Span] = []
    for text, role in spans:
        first, *others = visible(text).replace("\t", _TAB).split("\n")
        paragraph.append((first, role))
        for other in others:
            yield tuple(paragraph)
            paragraph = [(other, role)]
    yield tuple(paragraph)


def _wrapped(paragraph: Spans, width: int, hang: int, whole_words: bool) -> Iterator[Spans]:
    text = text_of(paragraph)
    indent = min(_hanging_column(paragraph, hang), width // 2)
    rest = paragraph
    margin = 0
    start = 0
    while True:
        stop = _line_end(text, start, width - margin, indent, whole_words)
        yield ((" " * margin, ""), *sliced(rest, 0, stop - start))
        following = stop
        while text.startswith(" ", following):
            following += 1
        if following >= len(text):
            return
        rest = _after(rest, following - start)
        start = following
        margin = indent


def _after(spans: Spans, length: int) -> Spans:
    """All but the first `length` characters."""
    for number, (text, role) in enumerate(spans):
        if length < len(text):
            return ((text[length:], role), *spans[number + 1 :])
        length -= len(text)
    return ()


def _hanging_column(paragraph: Spans, hang: int) -> int:
    if HANG in paragraph:
        return len(text_of(paragraph[: paragraph.index(HANG)]))
    if paragraph and paragraph[0][1].startswith("badge"):  # its padding is no indent
        return hang
    text = text_of(paragraph)
    return len(text) - len(text.lstrip(" ")) + hang


def _line_end(text: str, start: int, width: int, indent: int, whole_words: bool) -> int:
    """Where a line ends: between two facts, or else at a space, or else inside a word too long for any line."""
    stop = _fitting(text, start, width)
    if stop == len(text):
        return stop
    dot = text.rfind(" · ", stop - width // _FACT_SHARE, stop + 1)
    if dot > max(start, indent):
        return dot + len(" ·")
    space = text.rfind(" ", max(start, indent), stop + 1)
    if space <= start:
        return _word_end(text, stop) if whole_words else stop
    following = text[space + 1 : space + 2 + width]
    if len(following) > width and " " not in following and not whole_words:
        return stop
    is_after_sign = text[space - 1] == "░" and space - 1 > start  # a remark's sign stays with its words
    if is_after_sign:
        return space - 1
    return space


def _word_end(text: str, position: int) -> int:
    space = text.find(" ", position)
    if space < 0:
        return len(text)
    return space


def _fitting(text: str, start: int, width: int) -> int:
    """Where the characters from `start` stop fitting."""
    if text[start : start + width + 1].isascii():
        return min(len(text), start + width)
    fitting = chop_cells(text[start : start + _CHARACTERS_PER_CELL * width], width)[0]
    return start + max(1, len(fitting))
