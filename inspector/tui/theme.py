"""The colours, dark and light, by the role of the text. Nothing is told by colour alone."""

from functools import cache

from rich.style import Style
from textual.theme import Theme

# role: (dark, light)
_COLOURS = {
    "": ("#d5d9e2", "#23272f"),
    "dim": ("#838b9c", "#666e7c"),
    "line": ("#434a5a", "#bfc4ce"),
    "accent": ("#e8956f", "#b4501e"),
    "blue": ("#7fb2f5", "#1a5fc0"),
    "green": ("#8fcb86", "#227a34"),
    "yellow": ("#e6c26e", "#946200"),
    "red": ("#f47c85", "#c4262e"),
    "violet": ("#c3a0f2", "#7740c2"),
    "teal": ("#6cc7c3", "#0d7678"),
    "string": ("#a8bf9a", "#44693a"),
    "background": ("#171a21", "#fcfcfa"),
    "surface": ("#1f232d", "#f1f1ed"),
    "selected": ("#2a3142", "#e2e9f6"),
}
_ROLES = {
    "bold": "bold",
    "key": "bold accent",
    "remark": "italic dim",
    "name": "blue",
    "number": "yellow",
    "keyword": "violet",
    "user": "bold blue",
    "assistant": "bold green",
    "reply": "bold green",
    "system": "bold accent",
    "tools": "bold teal",
    "call": "teal",
    "breakpoint": "violet",
    "error": "red",
    "warning": "yellow",
    "note": "blue",
    "good": "green",
    "read": "green",
    "written": "yellow",
    "uncached": "dim",
    "added": "bold green",
    "removed": "strike red",
    "match": "reverse yellow",
}


def colour(role: str, dark: bool) -> str:
    word = _ROLES.get(role, role).rpartition(" ")[2]
    return _COLOURS.get(word, _COLOURS[""])[not dark]


@cache
def style(role: str, ground: str, dark: bool) -> Style:
    effects = [word for word in _ROLES.get(role, "").split() if word not in _COLOURS]
    return Style.parse(" ".join([*effects, colour(role, dark), "on", colour(ground, dark)]))


def _theme(name: str, dark: bool) -> Theme:
    roles = {"primary": "blue", "accent": "accent", "foreground": "", "background": "background", "surface": "surface"}
    roles |= {"panel": "surface", "warning": "warning", "error": "error", "success": "good"}
    scrollbar = {"scrollbar": colour("line", dark), "scrollbar-background": colour("surface", dark)}
    colours = {field: colour(role, dark) for field, role in roles.items()}
    return Theme(name, **colours, dark=dark, variables={"line": colour("line", dark), **scrollbar})  # type: ignore[arg-type]


DARK, LIGHT = _theme("inspector-dark", True), _theme("inspector-light", False)
