"""Results go to stdout and all else to stderr. Text from a file never reaches either as an escape sequence."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from itertools import accumulate
from unicodedata import combining, east_asian_width

import click
import msgspec

from inspector.api.secrets import hide_keys_in_json
from inspector.api.wording import visible
from inspector.base.jsontext import dumps
from inspector.base.values import Json
from inspector.present.spans import HANG, Span, Spans, sliced, text_of

FINE = 0
FAULTY = 1
UNREADABLE = 2
COLOURS = {"error": "red", "warning": "yellow", "note": "blue"}

# A role that is in neither table is the name of a colour, or else has none.
_ROLE_COLOURS = COLOURS | {
    "name": "cyan",
    "call": "cyan",
    "good": "green",
    "added": "green",
    "added-words": "green",
    "removed": "red",
    "removed-words": "red",
    "absent": "yellow",
    "read": "green",
    "written": "yellow",
    "number": "yellow",
    "user": "blue",
    "keyword": "magenta",
    "breakpoint": "magenta",
}
_DIM_ROLES = ("dim", "remark", "line", "uncached")
_BOLD_ROLES = ("bold", "key", "accent")
_TERMINAL_COLOURS = ("red", "green", "yellow", "blue", "magenta", "cyan")
_WORD = re.compile(r"[^ ]+")


def say(
    text: str = "", colour: str | None = None, *, dim: bool = False, end: str = "\n", hang: int = 0, wrap: bool = True
) -> None:
    """On a terminal, a line that is too long wraps at a word, to its own indent and `hang` columns more."""
    role = colour or ("dim" if dim else "")
    say_spans(((text, role),), end=end, hang=hang, wrap=wrap and end == "\n")


def say_spans(spans: Spans, *, end: str = "\n", hang: int = 0, wrap: bool = True) -> None:
    sys.stdout.write(_rendered(spans, hang, wrap) + end)


def say_row(spans: Spans) -> None:
    """One line of a table, which a terminal cuts at its edge."""
    width = terminal_width()
    if sys.stdout.isatty() and _cells(text_of(spans)) > width:
        fitting = sum(column < width for column in accumulate(map(_cells, text_of(spans)[:width])))
        spans = (*sliced(spans, 0, fitting), ("…", "dim"))
    say_spans(spans, wrap=False)


def say_json(file: str, number: int, result: object) -> None:
    """A result about one request of a file."""
    _write_json({"file": file, "request": number, **msgspec.to_builtins(result)})


def say_json_line(result: object) -> None:
    _write_json(msgspec.to_builtins(result))


def _write_json(value: Json) -> None:
    sys.stdout.write(hide_keys_in_json(dumps(value)) + "\n")


def tell(text: str) -> None:
    """Never wrapped: it names files and commands, which people copy."""
    sys.stdout.flush()
    sys.stderr.write(visible(text) + "\n")


def complain(problem: object) -> None:
    tell(f"inspector: {problem}")


def terminal_width() -> int:
    """80 where there is no terminal."""
    return shutil.get_terminal_size().columns


def _rendered(spans: Spans, hang: int, wrap: bool) -> str:
    """What is piped is neither wrapped nor coloured, so that it can be searched."""
    spans = tuple((visible(text), role) for text, role in spans)
    if not sys.stdout.isatty():
        return text_of(spans)
    if wrap:
        spans = wrapped(spans, terminal_width(), hang)
    if os.environ.get("NO_COLOR"):
        return text_of(spans)
    return "".join(map(_coloured, spans))


def _coloured(span: Span) -> str:
    text, role = span
    colour = _ROLE_COLOURS.get(role, role)
    if colour in _TERMINAL_COLOURS:
        return click.style(text, fg=colour)
    if role in _DIM_ROLES:
        return click.style(text, dim=True)
    if role in _BOLD_ROLES:
        return click.style(text, bold=True)
    return text


def wrapped(spans: Spans, width: int, hang: int = 0) -> Spans:
    """With line breaks in place of some spaces. A word that is longer than a line stays whole."""
    text = text_of(spans)
    parts: list[Span] = []
    position = 0
    line_start = 0
    least_indent = len(text_of(spans[: spans.index(HANG)])) if HANG in spans else 0
    for line in text.split("\n"):
        own_indent = len(line) - len(line.lstrip(" "))
        indent = min(max(own_indent + hang, least_indent), width // 2)
        for gap in _breaks(line, width, indent):
            parts += [*sliced(spans, position, line_start + gap.start), ("\n" + " " * indent, "")]
            position = line_start + gap.stop
        line_start += len(line) + 1
    return (*parts, *sliced(spans, position, len(text)))


def _breaks(line: str, width: int, indent: int) -> Iterator[range]:
    """The runs of spaces at which a line is to break."""
    column = 0
    last_end = 0
    for word in _WORD.finditer(line):
        column += word.start() - last_end
        if column > indent and last_end and column + _cells(word[0]) > width:
            yield range(last_end, word.start())
            column = indent
        column += _cells(word[0])
        last_end = word.end()


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(letter) in ("W", "F") else 1 for letter in text if not combining(letter))
