"""Why a cache was lost."""

from typing import Literal, TypeAlias, get_args

from msgspec import Struct

from inspector.api.path import Path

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

    @property
    def change(self) -> str:
        if not self.before and not self.after:
            return ""
        return f"{self.before or 'nothing'} → {self.after or 'nothing'}"
