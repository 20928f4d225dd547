"""The colours, dark and light, by the role of the text. Nothing is told by colour alone."""

from typing import NamedTuple


class _Shades(NamedTuple):
    dark: str
    light: str


COLOURS = {
    "": _Shades("#d5d9e2", "#23272f"),
    "dim": _Shades("#949cad", "#5a6270"),
    "line": _Shades("#434a5a", "#bfc4ce"),
    "accent": _Shades("#e8956f", "#b4501e"),
    "blue": _Shades("#7fb2f5", "#1a5fc0"),
    "green": _Shades("#8fcb86", "#227a34"),
    "yellow": _Shades("#e6c26e", "#946200"),
    "red": _Shades("#f47c85", "#c4262e"),
    "violet": _Shades("#c3a0f2", "#7740c2"),
    "teal": _Shades("#6cc7c3", "#0d7678"),
    "pink": _Shades("#ee9ad0", "#b02a84"),
    "string": _Shades("#a8bf9a", "#44693a"),
    # The bars of the cache differ in brightness too, which is all that NO_COLOR leaves.
    "cache-green": _Shades("#7fc276", "#17602a"),
    "cache-yellow": _Shades("#f5d98c", "#946200"),
    # Grounds
    "background": _Shades("#171a21", "#fcfcfa"),
    "surface": _Shades("#1f232d", "#f1f1ed"),
    "selected": _Shades("#2a3142", "#e2e9f6"),
    "error-ground": _Shades("#3a1d25", "#fde7e7"),
    "error-selected": _Shades("#48212b", "#fbd9da"),
    "absent-ground": _Shades("#2b271d", "#fbf3d9"),
    "added-ground": _Shades("#1b3022", "#e2f5e2"),
}
# A role is a colour above, or a few effects and a colour.
ROLES = {
    "bold": "bold",
    "emphasis": "italic",
    "heading": "bold underline accent",
    "key": "bold accent",
    "remark": "italic dim",
    "name": "blue",
    "number": "yellow",
    "keyword": "violet",
    "setting": "bold yellow",
    "source": "teal",
    "user": "bold blue",
    "assistant": "bold green",
    "reply": "bold green",
    "system": "bold accent",
    "tools": "bold teal",
    "call": "teal",
    "breakpoint": "violet",
    "error": "red",
    "failed": "bold red",
    "warning": "yellow",
    "note": "blue",
    "good": "green",
    "read": "cache-green",
    "written": "cache-yellow",
    "uncached": "dim",
    "added": "bold green",
    "removed": "strike red",
    "withdrawn": "bold accent",
    "effort": "bold pink",
    "absent": "bold yellow",
    "struck": "strike dim",
    "added-words": "bold reverse green",
    "removed-words": "strike red",
    "match": "reverse yellow",
    "current": "bold reverse",
    "badge-absent": "bold reverse yellow",
    "badge-added": "bold reverse green",
    "badge-withdrawn": "bold reverse accent",
    "badge-effort": "bold reverse pink",
    "badge-error": "bold reverse red",
    "badge-warning": "bold reverse yellow",
}


def colour_name(role: str) -> str:
    """The name of a role's colour, which is that of plain text unless the role has its own."""
    name = ROLES.get(role, role).rpartition(" ")[2]
    return name if name in COLOURS else ""


def effects_of(role: str) -> list[str]:
    return [word for word in ROLES.get(role, "").split() if word not in COLOURS]


def colour(role: str, dark: bool) -> str:
    shades = COLOURS[colour_name(role)]
    if dark:
        return shades.dark
    return shades.light
