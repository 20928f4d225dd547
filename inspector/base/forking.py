"""Copies an object that keeps its state in tables of immutable values."""

from copy import copy
from typing import TypeVar

T = TypeVar("T")


def forked(original: T) -> T:
    """A twin that can go its own way. Only the tables are copied, not what they hold."""
    twin = copy(original)
    for name, value in vars(original).items():
        if isinstance(value, dict | list | set):
            setattr(twin, name, value.copy())
    return twin
