"""The widths of the two sides' columns, and a line as it is drawn across them."""

from typing import NamedTuple

from msgspec import Struct

from inspector.present.sides.rows import Look
from inspector.present.spans import Spans

ROLE_WIDTH = len("assistant ")
_SIZE_WIDTH = len(" ~10,000")
_DIVIDER_WIDTH = len("│ ")

_MARKS_WIDTH = len("✖*") + len(" ▸ ")  # around the number of a message
_OUTLINE_WIDTHS = (ROLE_WIDTH + len("clear_at: next_user_message "), 64)  # the least that keeps it whole, and enough
_READABLE_WIDTH = 40  # of text, below which sentences break up
_OUTLINE_SHARE = 0.39  # of the room, between those two


class DrawnLine(NamedTuple):
    spans: Spans
    ground: str = "background"
    is_row: bool = False  # rules and callouts belong to a row, but do not light up with it


class Columns(Struct, frozen=True):
    width: int
    digits: int  # of a message's number
    gutter: int
    left: int  # with the role
    label: int  # of the right side's turns
    text: int  # of the right side, without its label and size
    size: int

    @classmethod
    def of(cls, width: int, messages: int, look: Look) -> "Columns":
        digits = max(2, len(str(messages)))
        gutter = digits + _MARKS_WIDTH
        room = width - gutter - _DIVIDER_WIDTH
        left = _left_width(room, look)
        size = 0 if look.plain else _SIZE_WIDTH
        label = ROLE_WIDTH
        if look.has_left and not look.as_json and room - left - size - label < _READABLE_WIDTH:
            label = 0  # the outline names the roles too
        text = max(2, room - left - label - size)
        return cls(width=width, digits=digits, gutter=gutter, left=left, label=label, text=text, size=size)


def _left_width(room: int, look: Look) -> int:
    if not look.has_left:
        return 0
    if not look.has_right:
        return room
    if look.as_json:
        return room // 2
    least, enough = _OUTLINE_WIDTHS
    return min(max(least, round(room * _OUTLINE_SHARE)), enough, room // 2)
