"""A Python SDK call, dict or list with literal values. It is parsed and never run."""

import ast
import math
import re
import textwrap
import warnings
from collections.abc import Iterator

from inspector.api.arguments import request_from_arguments
from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.jsontext import TOO_DEEP, dumps
from inspector.api.values import Json, Object
from inspector.api.wording import excerpt
from inspector.logs import body
from inspector.logs.reading import Reading

NAME = "Python"

_METHODS = ("create", "stream", "parse", "count_tokens")
_CALL = re.compile(rf"messages\s*\.\s*(?:{'|'.join(_METHODS)})\s*\(")
_LITERAL = re.compile(r"^\s*\w+\s*=\s*(?:[\[{]|dict\()|\A[\s\[]*(?:\{\s*'|dict\()", re.MULTILINE)
_STRING = re.compile(r'"(?:[^"\\\n]+|\\.)*+"')


def recognises(text: str) -> bool:
    code = _STRING.sub('""', text)
    return bool(_CALL.search(code) or _LITERAL.search(code) or re.search(r'""\s*:\s*(?:True|False|None|\')', code))


def parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        raise InputError(f"not valid Python: {error.msg}", error.lineno, error.offset) from None
    except (RecursionError, MemoryError):
        raise InputError(TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"not valid Python: {error}") from None


def literal(node: ast.expr, text: str) -> Json:
    match node:
        case ast.Constant(value=str() | None):
            return node.value
        case ast.Constant(value=int() | float() as number) if abs(number) < 10**300 and not math.isnan(number):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float())):
            return -literal(node.operand, text)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [literal(item, text) for item in items]
        case ast.Dict(keys=keys, values=values):
            names = [str(literal(key, text)) if key else None for key in keys]
            return _mapping(list(zip(names, values, strict=True)), text)
        case ast.Call(func=ast.Name(id="dict"), args=[]):
            return _arguments(node, text)
    source = excerpt(ast.get_source_segment(text, node) or "")
    raise InputError(f"`{source}` is not a literal, and code is never run: put its value there", node.lineno)


def _mapping(pairs: list[tuple[str | None, ast.expr]], text: str) -> Object:
    result: Object = {}
    for key, node in pairs:
        value = literal(node, text)
        if key is None and not isinstance(value, dict):
            raise InputError("`**` needs a dict", node.lineno)
        result |= value if key is None else {key: value}
    return result


def _arguments(call: ast.Call, text: str) -> Object:
    if call.args:
        raise InputError("the SDK takes keyword arguments only", call.args[0].lineno)
    return _mapping([(keyword.arg, keyword.value) for keyword in call.keywords], text)


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    text = textwrap.dedent(text).rstrip()
    # The first line of a `with` statement is often all that is copied of it.
    tree = parse(f"{text} pass" if text.endswith(":") else text)
    calls = [(node, method) for node in ast.walk(tree) if isinstance(node, ast.Call) and (method := _method(node))]
    for call, method in sorted(calls, key=lambda found: found[0].lineno):
        yield Exchange(request_from_arguments(_arguments(call, text), counting=method == "count_tokens"))
    if not calls:
        values = [node.value for node in tree.body if isinstance(node, ast.Expr | ast.Assign)]
        if not values:
            raise InputError("this Python holds no `messages.create(...)` call, dict or list")
        yield from body.read(dumps(literal(values[-1], text)).encode(), reading)


def _method(call: ast.Call) -> str:
    match call.func:
        case ast.Attribute(value=ast.Attribute(attr="messages") | ast.Name(id="messages"), attr=name):
            return name if name in _METHODS else ""
    return ""
