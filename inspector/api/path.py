"""Places in a request, spelled as the API spells them: `messages.3.content.0`."""

import re
from typing import TypeAlias

from inspector.base.regex import Regex

Path: TypeAlias = tuple[str | int, ...]

_MENTION = Regex(r"\b(?:messages|tools|system|mcp_servers)(?:\.\d{1,9}|\[\d{1,9}\])(?:\.\w{1,64}|\[\d{1,9}\])*")
_LEADING_FIELD = Regex(r"[a-z_]+(?:\.\w{1,64})*(?=:|$)")
_SECTIONS: dict[str | int, int] = {"tools": 1, "system": 2, "messages": 3}


def spell(path: Path) -> str:
    return ".".join(map(str, path))


def spell_place(path: Path) -> str:
    """The place of a finding, which may be the request as a whole."""
    return spell(path) or "request"


def without_indices(path: Path) -> Path:
    """The names in a path, which like places have in common."""
    return tuple(step for step in path if isinstance(step, str))


def find_path(text: str) -> Path | None:
    """The place that `text` names: a path, a message number, or an API error that mentions a path."""
    text = text.strip()
    if re.fullmatch(r"\d{1,9}", text):
        return ("messages", int(text))
    match = _MENTION.search(text) or _LEADING_FIELD.match(text)
    if match is None:
        return None
    steps = re.findall(r"\w+", match[0])
    return tuple(int(step) if step.isdecimal() else step for step in steps)


def index_in(section: str, path: Path) -> int | None:
    """Which item of `messages`, `tools` or `system` the path lies in."""
    if len(path) > 1 and path[0] == section and isinstance(path[1], int):
        return path[1]
    return None


def prompt_order(path: Path) -> tuple[int, ...]:
    """A key that sorts settings first, then tools, system and messages."""
    section = _SECTIONS.get(path[0], 0) if path else 0
    indices = [step for step in path if isinstance(step, int)]
    return (section, *indices)


# The sections of a request as it is shown: the settings, the tools, the system prompt, each message, and the reply.

SETTINGS: Path = ()
TOOLS: Path = ("tools",)
SYSTEM: Path = ("system",)
MESSAGES: Path = ("messages",)  # stands for the array while it is empty
REPLY: Path = ("reply",)


def section_of(path: Path) -> Path:
    """The section that a path lies in. Whatever is in no other section is a setting."""
    if index_in("messages", path) is not None:
        return path[:2]
    if path[:1] in (TOOLS, SYSTEM, MESSAGES, REPLY):
        return path[:1]
    return SETTINGS


def blocks_path(section: Path) -> Path:
    """Where a section keeps its blocks or tools."""
    if index_in("messages", section) is None:
        return section
    return (*section, "content")


def block_path(section: Path, number: int) -> Path:
    return (*blocks_path(section), number)


def block_number(path: Path) -> int | None:
    """Which block or tool of its section a path lies in."""
    holder = blocks_path(section_of(path))
    if holder == SETTINGS or path[: len(holder)] != holder or len(path) == len(holder):
        return None
    number = path[len(holder)]
    if isinstance(number, int):
        return number
    return None
