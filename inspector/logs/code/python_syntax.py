"""Parses Python as it is copied: from the middle of a function, a notebook, the interpreter's prompt or a log."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from inspector.api.wording import excerpt
from inspector.base.errors import InputError
from inspector.base.jsontext import MAX_ITEMS, TOO_DEEP, loads
from inspector.base.regex import Regex
from inspector.base.values import Json, without_nulls

# Roughly as Python splits them. Its parser takes a kilobyte for each.
_TOKEN = Regex(r""" "(?:[^"\\]++|\\.)*+" | '(?:[^'\\]++|\\.)*+' | \w+ | \S """, re.DOTALL | re.VERBOSE)
_FIRST_PROMPT = Regex(r"^[ \t]*(?:>>>|In \[[\d ]*\]:)", re.MULTILINE)
_PROMPT = Regex(r"[ \t]*(?:>>>|In \[[\d ]*\]:|\.\.\.:?)(?: |$)")
_CELL_LABEL = Regex(r"^(?:In ?\[[\d ]*\]:[ ]?|Out ?\[\d*\]:.*)", re.MULTILINE)
_MAGIC = Regex(r"^[%!]+\w.*", re.MULTILINE)
_MARGIN = Regex(r"^[ \t]*+(?=[^\s#])", re.MULTILINE)
_MOST_LEVELS = 8  # of indentation that are tried


def parse_fragment(text: str) -> ast.Module:
    """The tree of the first reading of the text that is valid. If none is, the error is that of the plainest."""
    text = text.rstrip()
    if text.endswith(":"):  # the first line of a `with` statement is often all that is copied of it
        text += " pass"
    try:
        return _parse_indented(text)
    except InputError as error:
        if error.line is None:  # a limit
            raise
        for reading in _other_readings(text):
            with suppress(InputError):
                return _parse_indented(reading)
        raise


def _other_readings(text: str) -> Iterator[str]:
    if _FIRST_PROMPT.search(text):
        prompts = [(line, _PROMPT.match(line)) for line in text.split("\n")]
        yield _MAGIC.sub("", _CELL_LABEL.sub("", text))
        yield _MAGIC.sub("", "\n".join(line[prompt.end() :] if prompt else "" for line, prompt in prompts))
    elif _MAGIC.search(text):
        yield _MAGIC.sub("", text)
    for margin in _margins(text):  # a selection often starts at the first word, without the space before it
        yield margin + text.lstrip()


def _margins(text: str) -> list[str]:
    return sorted(set(_MARGIN.findall(text)) - {""}, key=len)[:_MOST_LEVELS]


def _parse_indented(text: str) -> ast.Module:
    """Parses the text within a block for each level that it is indented by. Dedenting would change its strings."""
    first = _MARGIN.search(text)
    depth = len(first[0]) if first else 0
    headers = [f"{margin}if True:\n" for margin in ("", *_margins(text)) if len(margin) < depth]
    try:
        return parse_python("".join(headers) + text)
    except InputError as error:
        line = error.line and max(error.line - len(headers), 1)
        raise InputError(error.cause, line=line, column=error.column) from None


def parse_python(text: str) -> ast.Module:
    if len(text) > MAX_ITEMS and sum(1 for _ in islice(_TOKEN.finditer(text), MAX_ITEMS + 1)) > MAX_ITEMS:
        raise InputError(f"Python of more than {MAX_ITEMS:,} tokens, which is past the inspector's limit")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        raise InputError(f"not valid Python: {error.msg}", line=error.lineno, column=error.offset) from None
    except (RecursionError, MemoryError):
        raise InputError(TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"not valid Python: {error}") from None


def source_of(node: ast.AST) -> str:
    try:
        return ast.unparse(node)
    except ValueError:  # an int too long to print
        return "…"


def literal(node: ast.expr) -> Json:
    """The value of a literal. Raises `InputError` for anything that JSON has no word for."""
    try:
        return loads(json.dumps(ast.literal_eval(node)))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"`{excerpt(source_of(node))}` is not JSON") from None


def printed_value(text: str) -> Json:
    """The value that Python printed, with the SDK's models as objects. None if the text is no such value."""
    with suppress(InputError):
        match parse_python(text).body:
            case [ast.Expr(value=node)]:
                return _with_models(node)
    return None


def _with_models(node: ast.expr) -> Json:
    match node:
        case ast.List(elts=items):
            return [_with_models(item) for item in items]
        case ast.Call(args=[], keywords=fields):
            return without_nulls({field.arg: _with_models(field.value) for field in fields if field.arg})
    return literal(node)
