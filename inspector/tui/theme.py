"""The palette as Textual's styles and themes."""

from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.theme import Theme

from inspector.present.palette import colour, effects_of
from inspector.present.spans import Spans


@cache
def style(role: str, ground: str, dark: bool) -> Style:
    return Style.parse(" ".join([*effects_of(role), colour(role, dark), "on", colour(ground, dark)]))


def _theme(name: str, dark: bool) -> Theme:
    return Theme(
        name=name,
        dark=dark,
        primary=colour("blue", dark),
        accent=colour("accent", dark),
        foreground=colour("", dark),
        background=colour("background", dark),
        surface=colour("surface", dark),
        panel=colour("surface", dark),
        warning=colour("warning", dark),
        error=colour("error", dark),
        success=colour("good", dark),
        variables={
            "dim": colour("dim", dark),
            "line": colour("line", dark),
            "selected": colour("selected", dark),
            "scrollbar": colour("line", dark),
            "scrollbar-background": colour("surface", dark),
        },
    )


DARK = _theme("inspector-dark", dark=True)
LIGHT = _theme("inspector-light", dark=False)


def paint(line: Spans, width: int, ground: str, dark: bool) -> Strip:
    """A line as Textual draws it. It must come from `wrap` or `one_line`, or be our own text."""
    segments = [Segment(text, style(role, ground, dark)) for text, role in line if text]
    return Strip(segments).adjust_cell_length(width, style("", ground, dark))
