"""Points in the prompt, and the fit of their estimated sizes to a recorded one."""

from msgspec import Struct

from inspector.api.message import Block
from inspector.api.path import Path


class Calibration(Struct, frozen=True):
    """Fits the estimates for a prompt to its recorded size.

    It holds for as much content as was measured. What an edit adds beyond that keeps its plain estimate.
    """

    estimated: float = 0
    unknown: int = 0  # parts of unknown size
    scale: float = 1
    per_unknown: float = 0
    offset: float = 0  # the system prompt and tools that a transcript leaves out

    @classmethod
    def fitted(cls, estimated: float, unknown: int, recorded: int, *, incomplete: bool) -> "Calibration":
        missing = recorded - estimated
        if missing > 0 and incomplete:
            return cls(estimated=estimated, offset=missing)
        if missing > 0 and unknown:
            return cls(estimated=estimated, unknown=unknown, per_unknown=missing / unknown)
        return cls(estimated=estimated, scale=recorded / max(estimated, 1))

    def size(self, estimated: float, unknown: int) -> int:
        measured = min(estimated, self.estimated)
        added = estimated - measured
        hidden = min(unknown, self.unknown) * self.per_unknown
        return round(measured * self.scale + added + hidden + self.offset)


UNCALIBRATED = Calibration()


class Place(Struct, frozen=True):
    """A point in the prompt, just after one block.

    Every figure covers the whole of its section up to here, so the size of any part is a subtraction.
    """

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
