"""A list that grows without copying, so that every step of a pass can hold its own version."""

from typing import Generic, TypeVar

from msgspec import Struct

T = TypeVar("T")


class LinkedList(Struct, Generic[T], frozen=True, eq=False):
    last: T
    earlier: "LinkedList[T] | None"


def to_list(linked: LinkedList[T] | None) -> list[T]:
    """Oldest first."""
    items = []
    while linked is not None:
        items.append(linked.last)
        linked = linked.earlier
    items.reverse()
    return items
