"""A point in the prompt, just after one block."""

from msgspec import Struct

from inspector.api.message import Block
from inspector.api.path import Path


class Place(Struct, frozen=True):
    """Every figure covers the whole of its section up to here, so the size of any part is a subtraction."""

    path: Path
    block: Block
    key: int = 0  # of the content as the cache compares it, thinking aside
    position: int = 0  # in the units that the cache's lookback counts
    tokens: float = 0  # of what stays in the prompt
    unknown: int = 0  # parts of unknown size, thinking aside
    reminders: float = 0  # tokens of turn-scoped messages
    thoughts: int = 0
    thinking_key: int = 0  # a sum, so that stripped thinking can be taken off


ORIGIN = Place((), Block(None))
