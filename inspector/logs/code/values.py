"""The values that code can be known to have, and what operators and text methods make of them.

A value is JSON, in which a placeholder stands for what is not known. Whatever can make a value larger than the code
that wrote it is paid for from a `Budget` first.
"""

import ast
import json
import operator
import re
import textwrap
from collections.abc import Callable
from inspect import cleandoc
from string import Formatter
from typing import Any

from inspector.api.placeholders import SPREAD, is_placeholder, placeholder_for, placeholders_within
from inspector.base.errors import InputError
from inspector.base.jsontext import MAX_DEPTH, TOO_DEEP
from inspector.base.regex import Regex
from inspector.base.values import Json, Object

STEP = 100  # characters that cost as much as one step of the evaluation
OMITTED = object()  # `NOT_GIVEN` or `undefined`: a field with this value is left out

_ALLOWANCE = 10_000_000  # characters: under a second of steps, or the text of two full context windows
_SCANNED_AT_ONCE = 16  # how much cheaper it is to look at something than to make it
_LARGEST_NUMBER = 10**300  # JSON has no infinity, and Python refuses to print a far longer int
_WIDEST_INDENT = 8
_LONG_NUMBER = Regex(r"\d{3}")  # in a format, it would pad without bounds
_PERCENT_FIELD = Regex(r"%(.?)", re.DOTALL)
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.Is: operator.eq,
    ast.NotEq: operator.ne,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
# These leave a placeholder within the text as it is.
_TRIMMERS: dict[str, Callable[[str], str]] = {
    "strip": str.strip,
    "trim": str.strip,
    "lstrip": str.lstrip,
    "rstrip": str.rstrip,
    "dedent": textwrap.dedent,
    "cleandoc": cleandoc,
}


class Unknowable(Exception):
    """Only running the code would tell."""


class Budget:
    """Bounds the time and memory that some code may take, in proportion to its length."""

    def __init__(self, code: str) -> None:
        self._left = _ALLOWANCE + STEP * len(code)

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise InputError("this code builds more than the inspector works out; record what it sends instead")

    def look_at(self, value: Json) -> None:
        """Pays for one step, which may pass once over the value's characters, items or keys."""
        self.spend(STEP)
        if isinstance(value, str):
            self.spend(len(value) // _SCANNED_AT_ONCE)
        elif isinstance(value, list | dict):
            self.spend(len(value) * STEP // _SCANNED_AT_ONCE)

    def reserve(self, characters: int) -> None:
        """Pays for one value. If it is too large, it is left unknown, and the rest of the code can still be read."""
        if characters > self._left // 2:
            raise Unknowable
        self.spend(max(characters, 0))


def settled(value: Json, budget: Budget, depth: int = 0) -> Json:
    """A copy of the value as JSON, which later statements cannot change."""
    if depth > MAX_DEPTH:
        raise InputError(TOO_DEEP)
    budget.spend(STEP + _WIDEST_INDENT * depth)
    match value:
        case str():
            budget.spend(len(value))
        case list():
            return [settled(item, budget, depth + 1) for item in value]
        case dict():
            budget.spend(sum(map(len, value)))
            return {key: settled(item, budget, depth + 1) for key, item in value.items() if item is not OMITTED}
        case _ if value is OMITTED:
            return None
    return value


def is_known(value: Json) -> bool:
    """Whether neither the value nor any of its own items or fields is a placeholder, so that it can be taken apart."""
    if isinstance(value, dict):
        return not any(key.startswith(SPREAD) for key in value)
    if isinstance(value, list):
        return not any(map(is_placeholder, value))
    return not any(placeholders_within(value))


def truth(value: Json) -> bool:
    if is_placeholder(value) or (isinstance(value, list | dict) and not is_known(value)):
        raise Unknowable
    return value is not OMITTED and bool(value)


def number(value: Json) -> Json:
    if isinstance(value, int | float) and abs(value) < _LARGEST_NUMBER:
        return value
    raise Unknowable


def items_of(value: Json, code: str) -> list[Json]:
    """What `*value` adds to a list."""
    if isinstance(value, list):
        return value
    return [placeholder_for(code)]


def fields_of(value: Json, code: str) -> Object:
    """What `**value` adds to an object."""
    if isinstance(value, dict):
        return value
    if value in (None, False, OMITTED):  # as after `...(flag && {…})`
        return {}
    return {f"{SPREAD}{code[:30]}": placeholder_for(code)}


def compared(sign: ast.cmpop, left: Json, right: Json) -> bool:
    if type(sign) not in _COMPARISONS or is_placeholder(left) or is_placeholder(right):
        raise Unknowable
    if right is not None and any(isinstance(side, list | dict) or not is_known(side) for side in (left, right)):
        raise Unknowable
    try:
        return _COMPARISONS[type(sign)](left, right)
    except TypeError:
        raise Unknowable from None


def combined(sign: ast.operator, left: Json, right: Json, budget: Budget) -> Json:
    """What a binary operator gives."""
    match left, sign, right:
        case (list(), ast.Add(), _) | (_, ast.Add(), list()):
            first, second = (side if isinstance(side, list) else [_only_placeholder(side)] for side in (left, right))
            budget.reserve(STEP * (len(first) + len(second)))
            return first + second
        case str(), ast.Add(), str():
            budget.reserve(len(left) + len(right))
            return left + right
        case (str() | list() as unit, ast.Mult(), int(times)) | (int(times), ast.Mult(), str() | list() as unit):
            if not is_known(unit):
                raise Unknowable
            budget.reserve(max(len(unit), 1) * abs(times) * (STEP if isinstance(unit, list) else 1))
            return unit * times
        case str(), ast.Mod(), _ if is_known(left):
            return _percent_formatted(left, right if isinstance(right, list) else [right], budget)
        case dict(), ast.BitOr(), dict():
            budget.reserve(STEP * (len(left) + len(right)))
            return left | right
        case int() | float(), _, int() | float() if type(sign) in _ARITHMETIC:
            try:
                return number(_ARITHMETIC[type(sign)](left, right))
            except ArithmeticError:
                raise Unknowable from None
    raise Unknowable


def _only_placeholder(value: Json) -> Json:
    if not is_placeholder(value):
        raise Unknowable
    return value


def spelled(value: Json, spec: str = "") -> str:
    """A text or a number as a format string puts it in. The two languages spell all else differently."""
    if is_placeholder(value):
        return str(value)
    if type(value) not in (str, int, float) or _LONG_NUMBER.search(spec) or (spec and not is_known(value)):
        raise Unknowable
    try:
        return format(value, spec)
    except (ValueError, OverflowError):
        raise Unknowable from None


def joined(parts: list[str], budget: Budget, between: str = "") -> str:
    budget.reserve(sum(map(len, parts)) + (len(between) + 1) * len(parts))
    return between.join(parts)


def _percent_formatted(template: str, values: list[Json], budget: Budget) -> str:
    waiting = values[::-1]
    parts = _PERCENT_FIELD.split(template)
    budget.reserve(STEP * len(parts))
    for at in range(1, len(parts), 2):
        if parts[at] == "%":
            continue
        if not waiting or parts[at] not in ("s", "d") or (parts[at] == "d" and isinstance(waiting[-1], float)):
            raise Unknowable
        parts[at] = spelled(waiting.pop())
    return joined(parts, budget)


def _formatted(template: str, given: list[Json], named: Object, budget: Budget) -> str:
    values = {str(position): value for position, value in enumerate(given)} | named
    unnumbered = iter(range(len(given)))
    parts = []
    try:
        for text, field, spec, conversion in Formatter().parse(template):
            budget.spend(STEP)
            parts.append(text)
            if conversion:
                raise Unknowable
            if field is not None:
                parts.append(spelled(values[field or str(next(unnumbered))], spec or ""))
    except (ValueError, KeyError, StopIteration):
        raise Unknowable from None
    return joined(parts, budget)


def _as_json_text(value: Json, budget: Budget, indent: Json = None, **options: Any) -> str:
    plain = settled(value, budget)
    if any(placeholders_within(plain)) or indent not in (None, *range(_WIDEST_INDENT + 1)):
        raise Unknowable
    return json.dumps(plain, indent=int(indent) if indent is not None else None, **options)


def applied(name: str, given: list[Json], named: Object, budget: Budget) -> Json:
    """What a function or method that changes nothing gives. A method's object comes first in `given`."""
    for value in given:
        if isinstance(value, str | list | dict):
            budget.spend(len(value) * (1 if isinstance(value, str) else STEP))
    match name, given:
        case _, [str(text)] if name in _TRIMMERS:
            return _TRIMMERS[name](text)
        case "format", [str(template), *rest] if is_known(template):
            return _formatted(template, rest, named, budget)
        case "join", [str(between), list(parts)] | [list(parts), str(between)] if is_known(between):
            return joined([spelled(part) for part in parts], budget, between)
        case "repeat", [str(text), int(times)]:
            return combined(ast.Mult(), text, times, budget)
        case "str", [value]:
            return spelled(value)
        case "list" | "tuple" | "copy", [list(items)]:
            return list(items)
        case "copy", [dict(fields)]:
            return dict(fields)
        case "deepcopy" | "structuredClone", [value]:
            return settled(value, budget)
        case "cast", [_, value]:
            return value
        case "range", [int(stop)]:
            budget.reserve(STEP * abs(stop))
            return list(range(stop))
        case "dumps", [value] if named.keys() <= {"indent", "ensure_ascii", "sort_keys"} and is_known(
            [*named.values()]
        ):
            return _as_json_text(value, budget, **named)
        case "stringify", [value]:
            return _as_json_text(value, budget, separators=(",", ":"), ensure_ascii=False)
        case "stringify", [value, None, int(indent)] if indent:
            return _as_json_text(value, budget, indent, ensure_ascii=False)
    raise Unknowable
