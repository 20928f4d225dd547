"""Takes the items of a log in batches. Each stage is quicker on many at once, as it stays in the processor's cache."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from inspector.base.errors import InputError

T = TypeVar("T")


def in_batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """The items in at least one list. Bad input is raised only after those that precede it, so that they are used."""
    batch: list[T] = []
    try:
        for item in items:
            batch.append(item)
            if len(batch) == size:
                yield batch
                batch = []
    except InputError:
        yield batch
        raise
    yield batch
