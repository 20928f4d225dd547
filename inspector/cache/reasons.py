"""Why a cache was lost."""

from collections.abc import Hashable
from enum import Enum, auto
from typing import Literal, TypeAlias, get_args

from msgspec import Struct

from inspector.api.path import Path, without_indices

Cause: TypeAlias = Literal[
    "model-changed",
    "tools-changed",
    "system-changed",
    "history-changed",
    "setting-changed",
    "expired",
    "lookback",
    "no-breakpoint",
    "below-minimum",
    "concurrent",
    "unexplained",
]
CAUSES: tuple[Cause, ...] = get_args(Cause)


class Manner(Enum):
    """The way in which a cause came about, where it has several."""

    USUAL = auto()
    ADDED = auto()
    REMOVED = auto()
    REORDERED = auto()
    RESPELLED = auto()
    WHITE_SPACE = auto()
    SHORTENED = auto()
    SLIDING_WINDOW = auto()
    NEVER_RESENT = auto()
    INSIDE_BLOCK = auto()  # what is shared ends there
    SLOW_REPLY = auto()
    DOUBTFUL = auto()
    DIAGNOSED = auto()  # only the API's diagnostics show it


class Reason(Struct, frozen=True):
    cause: Cause
    path: Path | None
    detail: str
    before: str = ""
    after: str = ""
    advice: str = ""  # for a case that no remedy covers
    volatile: bool = False  # what changed is a timestamp or an id
    tools_removed: tuple[str, ...] = ()
    tools_added: tuple[str, ...] = ()
    manner: Manner = Manner.USUAL
    subject: Hashable = None  # what it concerns, such as the name of a tool or a setting

    @property
    def kind(self) -> Hashable:
        """What stays the same when it recurs: indices, sizes and times do not."""
        place = without_indices(self.path or ())
        return (self.cause, self.manner, self.subject, place, self.tools_removed, self.tools_added)

    @property
    def change(self) -> str:
        if not self.before and not self.after:
            return ""
        return f"{self.before or 'nothing'} → {self.after or 'nothing'}"
