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

REMEDIES: dict[Cause, str] = {
    "model-changed": "Each model has its own cache. Stay on one, or give the other model a conversation of its own.",
    "tools-changed": "Keep `tools` fixed, and append a system message with `tool_addition` or `tool_removal`.",
    "system-changed": "Keep `system` fixed, and append what changes as a system message.",
    "history-changed": "Resend earlier messages exactly as they were, and append what is new.",
    "setting-changed": "Keep this setting the same for the whole conversation.",
    "expired": 'Use `ttl: "1h"`, or keep the entry alive by resending the request with `max_tokens: 0`.',
    "lookback": "Keep a breakpoint where the previous request had its last one, as well as the new one.",
    "no-breakpoint": "Mark the last block that is no reminder, or set a top-level `cache_control`.",
    "below-minimum": "Put the breakpoint later, once the prefix is long enough.",
    "concurrent": "Wait for the first response to begin before sending the others.",
    "unexplained": "Entries can be evicted, and a gateway may switch accounts. Send `diagnostics` to ask the API.",
}


class Reason(Struct, frozen=True):
    cause: Cause
    path: Path | None
    detail: str
    before: str = ""
    after: str = ""
    advice: str = ""  # in place of the cause's usual remedy
    volatile: bool = False  # what changed is a timestamp or an id
    tools_removed: tuple[str, ...] = ()
    tools_added: tuple[str, ...] = ()

    @property
    def remedy(self) -> str:
        return self.advice or REMEDIES[self.cause]

    @property
    def change(self) -> str:
        if not self.before and not self.after:
            return ""
        return f"{self.before or 'nothing'} → {self.after or 'nothing'}"
