"""A Python SDK call, dict or list with literal values. It is parsed and never run."""

import ast
import math
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice

from inspector.api.exchange import Exchange
from inspector.api.request import request_from_arguments
from inspector.api.wording import excerpt
from inspector.base.errors import InputError
from inspector.base.jsontext import MAX_ITEMS, TOO_DEEP, dumps
from inspector.base.values import Json, Object
from inspector.logs import documents
from inspector.logs.format import Form, Format
from inspector.logs.reading import Reading

_METHODS = ("create", "stream", "parse", "count_tokens")
_BATCH = "batches.create"
_DICT_MAKERS = ("dict", "Request", "MessageCreateParamsNonStreaming")  # the last two are the SDK's typed dicts
# Roughly as Python splits them. Its parser takes a kilobyte for each.
_TOKEN = re.compile(r""" "(?:[^"\\]++|\\.)*+" | '(?:[^'\\]++|\\.)*+' | \w+ | \S """, re.DOTALL | re.VERBOSE)
_LARGEST_NUMBER = 10**300  # JSON has no infinity, and Python refuses to print a far longer int
_STRING = re.compile(r'"(?:[^"\\\n]+|\\.)*+"')
_CALL = re.compile(rf"messages\s*\.\s*(?:{'|'.join(_METHODS)}|{_BATCH})\s*\(")
_SIGNS_OF_PYTHON = (
    _CALL,
    re.compile(r"^\s*\w+\s*=\s*(?:[\[{]|dict\()", re.MULTILINE),
    re.compile(r"\A[\s\[]*(?:\{\s*'|dict\()"),
    re.compile(r'""\s*:\s*(?:True|False|None|\')'),
)


def _recognises(text: str) -> bool:
    code = _STRING.sub('""', text)
    return any(sign.search(code) for sign in _SIGNS_OF_PYTHON)


def has_call(text: str) -> bool:
    return bool(_CALL.search(_STRING.sub('""', text)))


def _read(text: str, reading: Reading) -> Iterator[Exchange]:
    text = textwrap.dedent(text).rstrip()
    if text.endswith(":"):  # the first line of a `with` statement is often all that is copied of it
        text += " pass"
    tree = parse(text)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _method(node)]
    for call in sorted(calls, key=lambda call: call.lineno):
        yield from _read_call(call, text, reading)
    if not calls:
        values = [node.value for node in tree.body if isinstance(node, ast.Expr | ast.Assign)]
        if not values:
            raise InputError("this Python holds no `messages.create(...)` call, dict or list")
        yield from documents.read_value(dumps(literal(values[-1], text)).encode(), reading)


def _read_call(call: ast.Call, text: str, reading: Reading) -> Iterator[Exchange]:
    arguments = _arguments(call, text)
    method = _method(call)
    if method == _BATCH:
        yield from documents.read_value(dumps(arguments).encode(), reading)
    else:
        yield Exchange(request_from_arguments(arguments, counting=method == "count_tokens"))


def _method(call: ast.Call) -> str:
    match call.func:
        case ast.Attribute(value=ast.Attribute(attr="messages") | ast.Name(id="messages")) if (
            call.func.attr in _METHODS
        ):
            return call.func.attr
        case ast.Attribute(value=ast.Attribute(attr="batches"), attr="create"):
            return _BATCH
    return ""


def parse(text: str) -> ast.Module:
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


def literal(node: ast.expr, text: str) -> Json:
    match node:
        case ast.Constant(value=str() | None):
            return node.value
        case ast.Constant(value=int() | float() as number) if abs(number) < _LARGEST_NUMBER and not math.isnan(number):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float())):
            return -literal(node.operand, text)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [literal(item, text) for item in items]
        case ast.Dict(keys=keys, values=values):
            names = [str(literal(key, text)) if key else None for key in keys]
            return _mapping(zip(names, values, strict=True), text)
        case ast.Call(func=ast.Name(id=name), args=[]) if name in _DICT_MAKERS:
            return _arguments(node, text)
    source = excerpt(ast.get_source_segment(text, node) or "")
    raise InputError(f"`{source}` is not a literal, and code is never run: put its value there", line=node.lineno)


def _mapping(pairs: Iterable[tuple[str | None, ast.expr]], text: str) -> Object:
    """The object that the pairs make. A key of None stands for `**`."""
    result: Object = {}
    for key, node in pairs:
        value = literal(node, text)
        if key is not None:
            result[key] = value
        elif isinstance(value, dict):
            result |= value
        else:
            raise InputError("`**` needs a dict", line=node.lineno)
    return result


def _arguments(call: ast.Call, text: str) -> Object:
    if call.args:
        raise InputError("the SDK takes keyword arguments only", line=call.args[0].lineno)
    return _mapping([(keyword.arg, keyword.value) for keyword in call.keywords], text)


FORMAT = Format(text=Form(_recognises, _read), is_authored=True, may_open_like_json=True)
