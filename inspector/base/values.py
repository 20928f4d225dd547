"""Parsed JSON of any shape. People bring broken requests, so nothing is assumed to have the right type."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TypeAlias

Json: TypeAlias = Any
Object: TypeAlias = dict[str, Json]


def as_object(value: Json) -> Object:
    if isinstance(value, dict):
        return value
    return {}


def as_list(value: Json) -> list[Json]:
    if isinstance(value, list):
        return value
    return []


def as_text(value: Json) -> str:
    if isinstance(value, str):
        return value
    return ""


def as_number(value: Json) -> float | None:
    if isinstance(value, float):
        return value
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        return None
    return float(Decimal(value))  # a huge int becomes infinity instead of raising


def as_count(value: Json) -> int:
    if type(value) is int and 0 <= value < 2**53:
        return value
    return 0


def objects(value: Json) -> list[Object]:
    """The objects in a list."""
    return [item for item in as_list(value) if isinstance(item, dict)]


def dig(value: Json, *steps: str | int) -> Json:
    """The value at a path, or None if the path leads nowhere."""
    for step in steps:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def children(value: Json) -> Iterator[tuple[str | int, Json]]:
    if isinstance(value, dict):
        return iter(value.items())
    return enumerate(as_list(value))


def without(value: Object, *keys: str) -> Object:
    return {key: item for key, item in value.items() if key not in keys}


def without_nulls(value: Object) -> Object:
    return {key: item for key, item in value.items() if item is not None}
