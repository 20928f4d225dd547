"""Places in a request, spelled as the API spells them: `messages.3.content.0`."""

import re
from typing import TypeAlias

Path: TypeAlias = tuple[str | int, ...]

_MENTION = re.compile(r"\b(?:messages|tools|system|mcp_servers)(?:\.\d{1,9}|\[\d{1,9}\])(?:\.\w{1,64}|\[\d{1,9}\])*")
_SECTIONS = {"tools": 1, "system": 2, "messages": 3}


def spell(path: Path) -> str:
    return ".".join(map(str, path))


def find_path(text: str) -> Path | None:
    """The place that `text` names: a path, a message number, or an API error that mentions a path."""
    text = text.strip()
    if re.fullmatch(r"\d{1,9}", text):
        return ("messages", int(text))
    if match := _MENTION.search(text) or re.match(r"[a-z_]+(?:\.\w{1,64})*(?=:|$)", text):
        return tuple(int(step) if step.isdecimal() else step for step in re.findall(r"\w+", match[0]))
    return None


def index_in(section: str, path: Path) -> int | None:
    """Which item of `messages`, `tools` or `system` the path lies in."""
    return path[1] if len(path) > 1 and path[0] == section and isinstance(path[1], int) else None


def prompt_order(path: Path) -> tuple[int, ...]:
    """Sorts settings first, then tools, system and messages."""
    return (_SECTIONS.get(str(path[0]), 0) if path else 0, *(step for step in path if isinstance(step, int)))
