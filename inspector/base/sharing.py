"""Lists and copies that share their storage with what they were made from, as the requests of a log do."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, compress, count
from operator import is_not, ne
from typing import Generic, Self, TypeVar, overload

from msgspec import Struct

T = TypeVar("T")

_CHUNK = 64  # a request then holds some 200 pointers, even for 10,000 messages


class SharedList(Sequence[T]):
    """An immutable sequence, kept as full chunks and a shorter rest. A slice of it is a tuple."""

    __slots__ = ("_chunks", "_length", "_rest")

    def __init__(self, items: Iterable[T] = (), _chunks: tuple[tuple[T, ...], ...] = ()) -> None:
        rest = tuple(items)
        full = len(rest) - len(rest) % _CHUNK
        if full:
            _chunks += tuple(rest[start : start + _CHUNK] for start in range(0, full, _CHUNK))
        self._chunks = _chunks
        self._rest = rest[full:]
        self._length = len(_chunks) * _CHUNK + len(self._rest)

    def extended(self, items: Iterable[T]) -> Self:
        return type(self)((*self._rest, *items), self._chunks)

    def prefix(self, length: int) -> Self:
        """The first `length` items."""
        if length >= self._length:
            return self
        whole, part = divmod(max(length, 0), _CHUNK)
        return type(self)(self._chunk(whole)[:part], self._chunks[:whole])

    def shared_with(self, other: Self) -> int:
        """How many leading items the two share, by identity."""
        unlike_chunks = compress(count(), map(ne, self._chunks, other._chunks))
        whole = min(len(self._chunks), len(other._chunks))
        if self._chunks[:whole] != other._chunks[:whole]:
            whole = next(unlike_chunks)
        ours = self._chunk(whole)
        theirs = other._chunk(whole)
        unlike_items = compress(count(), map(is_not, ours, theirs))
        return whole * _CHUNK + next(unlike_items, min(len(ours), len(theirs)))

    def _chunk(self, number: int) -> tuple[T, ...]:
        if number < len(self._chunks):
            return self._chunks[number]
        return self._rest

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        return chain(chain.from_iterable(self._chunks), self._rest)

    def __reversed__(self) -> Iterator[T]:
        earlier = chain.from_iterable(map(reversed, reversed(self._chunks)))
        return chain(reversed(self._rest), earlier)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SharedList) and self._rest == other._rest and self._chunks == other._chunks

    def __hash__(self) -> int:
        return hash(self._rest)

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...

    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        if not self._chunks:
            return self._rest[index]
        if isinstance(index, slice):
            return self._slice(index)
        if index < 0:
            index += self._length
        if not 0 <= index < self._length:
            raise IndexError("there is no such item")
        number, offset = divmod(index, _CHUNK)
        if number < len(self._chunks):
            return self._chunks[number][offset]
        return self._rest[offset]

    def _slice(self, wanted: slice) -> tuple[T, ...]:
        start, stop, step = wanted.indices(self._length)
        if step != 1:
            return tuple(self)[wanted]
        first = start // _CHUNK
        numbers = range(first, stop // _CHUNK + 1)
        around = tuple(chain.from_iterable(map(self._chunk, numbers)))
        skipped = first * _CHUNK
        return around[start - skipped : stop - skipped]


class LinkedList(Struct, Generic[T], frozen=True, eq=False):
    """A list that grows without copying, so that every step of a pass can hold its own version."""

    last: T
    earlier: "LinkedList[T] | None"


def to_list(linked: LinkedList[T] | None) -> list[T]:
    """The items, oldest first."""
    items = []
    while linked is not None:
        items.append(linked.last)
        linked = linked.earlier
    items.reverse()
    return items


def forked(original: T) -> T:
    """A copy of an object that keeps its state in tables of immutable values. Only the tables are copied."""
    twin = copy(original)
    for name, value in vars(original).items():
        if isinstance(value, dict | list | set):
            setattr(twin, name, value.copy())
    return twin
