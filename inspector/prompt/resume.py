"""Lets a left-to-right pass over messages resume from the prefix it shares with a recent pass."""

from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

from inspector.api.message import Message
from inspector.api.request import shared_prefix

T = TypeVar("T")

_REMEMBERED = 16  # enough for an agent with its subagents, and a bound on memory
_QUICKLY_REDONE = 32  # messages


class _Pass(NamedTuple, Generic[T]):
    context: Hashable
    messages: tuple[Message, ...]
    results: list[T]


class Memo(Generic[T]):
    """One result per message, for the last few passes. Its list is only ever replaced, so threads can share it."""

    def __init__(self) -> None:
        self._recent: list[_Pass[T]] = []

    def results(self, context: Hashable, messages: tuple[Message, ...], finish: Callable[[list[T]], None]) -> list[T]:
        """`finish` is given the results for the longest known prefix of `messages`, and appends the others."""
        shares = [(shared_prefix(old.messages, messages) if old.context == context else 0, old) for old in self._recent]
        known, best = max(shares, key=itemgetter(0), default=(0, None))
        finish(results := best.results[:known] if best else [])
        others = [old for shared, old in shares if not _outgrown(len(old.messages), len(messages), shared)]
        self._recent = [_Pass(context, messages, results), *others[: _REMEMBERED - 1]]
        return results


def _outgrown(old: int, new: int, shared: int) -> bool:
    """A longer pass is worth keeping, unless little of it would have to be done again."""
    return 2 * shared >= old and (old <= new or old - shared <= _QUICKLY_REDONE)


class Trail(NamedTuple, Generic[T]):
    """A list that grows without copying, so that every step of a pass can hold its own version."""

    last: T
    earlier: "Trail[T] | None"


def unwind(trail: Trail[T] | None) -> list[T]:
    items = []
    while trail:
        item, trail = trail
        items.append(item)
    return items[::-1]
