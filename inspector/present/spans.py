"""Styled text as plain data. A span's role says what its text is; each display chooses how that looks."""

from collections.abc import Iterable
from typing import TypeAlias

from inspector.base.regex import Regex

Span: TypeAlias = tuple[str, str]  # the text, then its role
Spans: TypeAlias = tuple[Span, ...]

HANG: Span = ("", "hang")  # the rest of the line wraps to this column
LINE_BREAK: Span = ("\n", "")
DOT: Span = (" · ", "dim")

_QUOTED_NAME = Regex(r"`([^`\n]*)`")


def sentence(text: str, role: str = "") -> Spans:
    """One of our own sentences, whose backticks mark names."""
    spans: list[Span] = []
    for number, part in enumerate(_QUOTED_NAME.split(text)):
        is_name = number % 2 == 1
        if part:
            spans.append((part, "call" if is_name else role))
    return tuple(spans)


def separated(parts: Iterable[Spans], separator: Span) -> Spans:
    spans: list[Span] = []
    for part in parts:
        spans += [separator, *part]
    return tuple(spans[1:])


def stacked(lines: Iterable[Spans]) -> Spans:
    return separated(lines, LINE_BREAK)


def text_of(spans: Spans) -> str:
    return "".join([text for text, _ in spans])


def restyled(spans: Spans, role: str) -> Spans:
    return tuple((text, role) for text, _ in spans)


def indented_by(spans: Spans, depth: int, *, first: bool = True) -> Spans:
    """The spans with each line further in, or with `first` false each but the first."""
    margin = " " * depth
    shifted = tuple((text.replace("\n", "\n" + margin), role) for text, role in spans)
    if first and spans:
        return ((margin, ""), *shifted)
    return shifted


def sliced(spans: Spans, start: int, stop: int) -> Spans:
    """The characters from `start` up to `stop`, with their roles."""
    kept: list[Span] = []
    offset = 0
    for text, role in spans:
        if offset >= stop:
            break
        if offset + len(text) > start:
            kept.append((text[max(0, start - offset) : stop - offset], role))
        offset += len(text)
    return tuple(kept)
