"""Results go to stdout and all else to stderr. Text from a file never reaches either as an escape sequence."""

import os
import shutil
import sys
from typing import TextIO

import click
import msgspec

from inspector.api.secrets import hide_keys_in_json
from inspector.api.wording import visible
from inspector.base.jsontext import dumps
from inspector.base.values import Json
from inspector.cli.progress import bar_hidden
from inspector.present.spans import Span, Spans, stacked, text_of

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


def say(
    text: str = "", colour: str | None = None, *, dim: bool = False, end: str = "\n", hang: int = 0, wrap: bool = True
) -> None:
    """Prints a line.

    On a terminal, a line that is too long wraps at a word, to its own indent and `hang` columns more.
    """
    role = colour or ("dim" if dim else "")
    say_spans(((text, role),), end=end, hang=hang, wrap=wrap and end == "\n")


def say_spans(spans: Spans, *, end: str = "\n", hang: int = 0, wrap: bool = True) -> None:
    """Prints styled text. What is piped is neither wrapped nor coloured, so that it can be searched."""
    if not sys.stdout.isatty():
        sys.stdout.write(visible(text_of(spans)) + end)
        return
    spans = tuple((visible(text), role) for text, role in spans)
    if wrap:
        from inspector.present import lines  # slow to import, and a pipe never needs it

        spans = stacked(lines.wrap(spans, terminal_width(), hang=hang, whole_words=True))
    text = text_of(spans) if os.environ.get("NO_COLOR") else "".join(map(_coloured, spans))
    _write(sys.stdout, text + end)


def say_row(spans: Spans) -> None:
    """Prints one line of a table, cut at a terminal's edge."""
    if sys.stdout.isatty():
        from inspector.present import lines  # slow to import, and a pipe never needs it

        spans = lines.one_line(spans, terminal_width())
    say_spans(spans, wrap=False)


def require_redirection(command: str) -> None:
    """Refuses to print a page where it would only scroll past."""
    if sys.stdout.isatty():
        raise click.UsageError(f"--html prints a page, so send it to a file: inspector {command} --html > page.html")


def say_page(page: str) -> None:
    """Prints HTML, which is UTF-8 whatever the locale."""
    sys.stdout.buffer.write(page.encode())


def say_json(file: str, number: int, result: object) -> None:
    """Prints a result about one request of a file, as a line of JSON."""
    _write_json({"file": file, "request": number, **msgspec.to_builtins(result)})


def say_json_line(result: object) -> None:
    _write_json(msgspec.to_builtins(result))


def _write_json(value: Json) -> None:
    _write(sys.stdout, hide_keys_in_json(dumps(value)) + "\n")


def tell(text: str) -> None:
    """Prints a line on stderr. It is never wrapped, since it names files and commands, which people copy."""
    sys.stdout.flush()
    _write(sys.stderr, visible(text) + "\n")


def complain(problem: object) -> None:
    tell(f"inspector: {problem}")


def terminal_width() -> int:
    """The terminal's columns, or 80 where there is none."""
    return shutil.get_terminal_size().columns


def _write(stream: TextIO, text: str) -> None:
    if stream.isatty():
        with bar_hidden():
            stream.write(text)
    else:
        stream.write(text)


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
