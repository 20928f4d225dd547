"""Shares out the screen's height, so that text is cut only when there is no room for it."""

from bisect import bisect_left

from inspector.tui.sides.annotations import Annotations
from inspector.tui.sides.layout import Layout, Spacing
from inspector.tui.sides.rows import Row, Rows
from inspector.tui.sides.seen_side import FEWEST_LINES

_USUAL_LINES = 3  # of a text: a call's title and two fields, or a sentence or two
_TEXTS_ON_SCREEN = 7  # of a request that does not fit, at least so many stay in view
_ROOMY = 20  # lines: on fewer, an empty one before each prompt would push too much out of view
_TEXT_LINES = (FEWEST_LINES, 3, 4, 6, 9, 14, 22)  # few, since each try lays out a screenful


def fitted_layout(rows: Rows, annotations: Annotations, width: int, height: int) -> Layout:
    """The most generous in which all the rows fit, if there is one."""
    usual_lines = max(_USUAL_LINES, height // _TEXTS_ON_SCREEN)
    usual_spacing = Spacing(usual_lines, "nothing")
    if height >= _ROOMY:
        usual_spacing = Spacing(usual_lines, "prompts")
    usual = Layout(rows, annotations, width, usual_spacing)
    if rows.count > height:
        return usual
    # From the tightest to the most generous: first all of the text, and then air.
    spacings = [Spacing(lines, "nothing") for lines in _TEXT_LINES if lines < height]
    spacings += [Spacing(height, "nothing"), Spacing(height, "prompts"), Spacing(height, "turns")]
    layouts = [usual.respaced(spacing) for spacing in spacings]
    if not _fits(layouts[0], height):
        return usual
    first_too_tall = bisect_left(layouts, True, lo=1, key=lambda layout: not _fits(layout, height))
    return layouts[first_too_tall - 1]


def _fits(layout: Layout, height: int) -> bool:
    row: Row | None = layout.rows.first()
    while row and height >= 0:
        height -= len(layout.lines(row))
        row = layout.rows.after(row)
    return height >= 0
