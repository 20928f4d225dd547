"""The sections of a request as it is shown: the settings, the tools, the system prompt, each message, and the reply."""

from inspector.api.path import Path, index_in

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
