"""Why a cache was lost, and what to do instead."""

from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.path import Path
from inspector.api.wording import common_start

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

_CONTEXT, _SHOWN = 14, 26


class Reason(Struct, frozen=True):
    cause: Cause
    path: Path | None
    detail: str
    before: str = ""
    after: str = ""
    advice: str = ""  # in place of the cause's usual remedy

    @property
    def remedy(self) -> str:
        return self.advice or REMEDIES[self.cause]

    @property
    def change(self) -> str:
        return f"{self.before or 'nothing'} → {self.after or 'nothing'}" if self.before or self.after else ""


def contrast(old: str, new: str) -> tuple[str, str]:
    """The two texts around their first difference, quoted."""
    same = common_start(old, new)
    start = max(0, same - _CONTEXT)
    start = start and (old.find(" ", start - 1, same) + 1 or start)  # at a word, if there is one

    def quoted(text: str) -> str:
        end = same + _SHOWN
        if end < len(text) and (space := text.rfind(" ", same + _SHOWN // 3, end + 1)) > 0:
            end = space
        shown = text[start:end].replace("\n", "↵")
        return f"“{'…' if start else ''}{shown}{'…' if len(text) > end else ''}”" if text else ""

    return quoted(old), quoted(new)
