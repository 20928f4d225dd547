"""Shares out the screen's height, so that text is cut only when there is no room for it."""

from bisect import bisect_left

from inspector.tui.sides.annotations import Annotations
from inspector.tui.sides.contents import Contents
from inspector.tui.sides.layout import Layout, Spacing
from inspector.tui.sides.look import Look
from inspector.tui.sides.rows import Row, Rows

_FEWEST_LINES = 2  # of a text: worth going down to only if all of the request then fits
_USUAL_LINES = 3  # of a text: a call's title and two fields, or a sentence or two
_TEXTS_ON_SCREEN = 7  # of a request that does not fit, at least so many stay in view
_ROOMY = 20  # lines: on fewer, an empty one before each prompt would push too much out of view


def spacing_for(contents: Contents, look: Look, width: int, height: int) -> Spacing:
    """It is judged with every row folded, so that opening one does not shift the others."""
    rows = Rows(contents, look)
    usual_lines = max(_USUAL_LINES, height // _TEXTS_ON_SCREEN)
    usual = Spacing(text_lines=usual_lines, parted="prompts" if height >= _ROOMY else "nothing")
    if rows.count > height:
        return usual
    annotations = Annotations(rows)

    def overflows(spacing: Spacing) -> bool:
        return not _fits(Layout(rows, annotations, width, spacing), height)

    # From the tightest to the most generous: first all of the text, and then air.
    choices = [Spacing(text_lines=lines, parted="nothing") for lines in range(_FEWEST_LINES, height + 1)]
    choices += [Spacing(text_lines=height, parted="prompts"), Spacing(text_lines=height, parted="turns")]
    if overflows(choices[0]):
        return usual
    if not overflows(choices[-1]):
        return choices[-1]
    return choices[bisect_left(choices, True, key=overflows) - 1]


def _fits(layout: Layout, height: int) -> bool:
    row: Row | None = layout.rows.first()
    while row and height >= 0:
        height -= len(layout.lines(row))
        row = layout.rows.after(row)
    return height >= 0
