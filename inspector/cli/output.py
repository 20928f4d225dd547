"""Results go to stdout and all else to stderr. Text from a file never reaches either as an escape sequence."""

import os
import sys

import click
import msgspec

from inspector.api.jsontext import dumps
from inspector.api.secrets import hide_keys
from inspector.api.wording import visible

FINE, FAULTY, UNREADABLE = 0, 1, 2
COLOURS = {"error": "red", "warning": "yellow", "note": "blue"}


def say(text: str = "", colour: str | None = None, *, dim: bool = False, end: str = "\n") -> None:
    text = visible(text)
    if (colour or dim) and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        text = click.style(text, fg=colour, dim=dim)
    sys.stdout.write(text + end)


def say_json(file: str, number: int, result: object) -> None:
    sys.stdout.write(hide_keys(dumps({"file": file, "request": number, **msgspec.to_builtins(result)})) + "\n")


def tell(text: str) -> None:
    sys.stdout.flush()
    sys.stderr.write(visible(text) + "\n")


def complain(problem: object) -> None:
    tell(f"inspector: {problem}")


def indented(text: str, depth: int) -> str:
    return text.replace("\n", "\n" + " " * depth)
