"""Lets a left-to-right pass over messages resume from the prefix it shares with a recent pass."""

from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

from inspector.api.message import Message
from inspector.api.request import shared_prefix

T = TypeVar("T")

_REMEMBERED = 16  # enough for an agent with its subagents, and a bound on memory


class _Pass(NamedTuple, Generic[T]):
    context: Hashable
    messages: tuple[Message, ...]
    results: list[T]


class Memo(Generic[T]):
    """One result per message, for the last few passes. Its list is only ever replaced, so threads can share it."""

    def __init__(self) -> None:
        self._recent: list[_Pass[T]] = []

    def recall(self, context: Hashable, messages: tuple[Message, ...]) -> list[T]:
        """A copy of the results for the longest known prefix of `messages`."""
        shares = [(shared_prefix(old.messages, messages), old) for old in self._recent if old.context == context]
        if not shares:
            return []
        length, best = max(shares, key=lambda share: share[0])
        return best.results[:length]

    def keep(self, context: Hashable, messages: tuple[Message, ...], results: list[T]) -> None:
        def outgrown(old: _Pass[T]) -> bool:
            if old.context != context or len(old.messages) > len(messages):
                return False
            return 2 * shared_prefix(old.messages, messages) >= len(old.messages)

        others = [old for old in self._recent if not outgrown(old)]
        self._recent = [_Pass(context, messages, results), *others[: _REMEMBERED - 1]]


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
