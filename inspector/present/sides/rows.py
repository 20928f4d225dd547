"""The rows and their order. Nothing here walks the whole conversation."""

from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from inspector.api.path import (
    MESSAGES,
    REPLY,
    SETTINGS,
    SYSTEM,
    TOOLS,
    Path,
    block_number,
    block_path,
    index_in,
    section_of,
)
from inspector.present.sides.contents import Contents
from inspector.present.spans import text_of

PAGE = 6_000  # characters: a longer row becomes several, so that only what is on screen is laid out

_PAGE_SLACK = 400  # characters by which a page may run on, to end with a line or a word

MOST_BLOCKS = 12  # in a folded message: more than a tool loop's turn has, and fewer than fill a small screen


Side: TypeAlias = Literal["both", "left", "right"]


class Look(Struct, frozen=True):
    """How the two sides are to be shown."""

    side: Side = "both"
    plain: bool = False  # only what reaches the model, with no remark of ours
    as_json: bool = False  # the array's side is indented JSON, not an outline
    shows_fixes: bool = True
    needle: str = ""  # a search's text

    @property
    def has_left(self) -> bool:
        return self.side != "right"

    @property
    def has_right(self) -> bool:
        return self.side != "left"


class Row(NamedTuple):
    path: Path
    page: int = 0


def page_start(text: str, page: int) -> int:
    """Where a page of a long text begins."""
    start = page * PAGE
    if page == 0:
        return start
    for separator in ("\n", " "):
        found = text.find(separator, start, start + _PAGE_SLACK)
        if found >= 0:
            return found + 1
    return start


def page_holding(text: str, position: int) -> int:
    page = position // PAGE
    if position >= page_start(text, page):
        return page
    return page - 1


class Rows:
    """The rows of a view, in order.

    A section is one folded row. Opened, it is a heading and a row for each block or tool, if it has any.
    """

    def __init__(self, contents: Contents, look: Look, toggled: frozenset[Path] = frozenset()) -> None:
        """`toggled` holds the rows that are not as they start: open sections and tools, and folded blocks."""
        self.contents = contents
        self.look = look
        self._toggled = toggled
        request = contents.view.request
        self._messages = len(request.messages)
        self.head = [SETTINGS, *(section for section in (TOOLS, SYSTEM) if section[0] in request.fields)]
        self.tail: list[Path] = []
        if not request.messages:
            self.tail.append(MESSAGES)
        if contents.view.answer:
            self.tail.append(REPLY)
        self.count = len(self.head) + self._messages + len(self.tail)
        self._pages: dict[Path, int] = {}

    def is_absent(self, path: Path) -> bool:
        """Whether to mark a row or a block as one that does not reach the model."""
        return self.contents.is_absent(path) and not self.look.plain

    # Folding

    def is_open(self, path: Path) -> bool:
        """Whether a row is open. A block opens with its message. A tool does not, since there can be thousands."""
        opens_with_section = path != section_of(path) and section_of(path) != TOOLS
        return (path in self._toggled) != opens_with_section

    def is_heading(self, path: Path) -> bool:
        return path == section_of(path) and self._children(path) > 0

    def is_whole(self, path: Path) -> bool:
        """Whether the row shows all of its text, in as many pages as that takes."""
        return self.is_open(path) and path != REPLY and not self.is_heading(path)

    def shows_whole_json(self) -> bool:
        """Whether an open row shows all its JSON. Beside the text, the long strings would only say it again."""
        return self.look.has_left and (self.look.as_json or not self.look.has_right)

    def pages(self, path: Path) -> int:
        if not self.is_whole(path):
            return 1
        if path not in self._pages:
            texts = []
            if self.shows_whole_json():
                texts.append(self.contents.written(path))
            if self.look.has_right:
                texts.append(text_of(self.contents.whole(path, plain=self.look.plain)))
            self._pages[path] = 1 + max(page_holding(text, max(0, len(text) - 1)) for text in texts)
        return self._pages[path]

    def _children(self, section: Path) -> int:
        """How many rows stand beneath a section's own."""
        if section == REPLY or not self.is_open(section):
            return 0
        return len(self.contents.items(section))

    # Order

    def position(self, path: Path) -> int:
        """The position of the section that holds the path, or of the nearest one."""
        section = section_of(path)
        if section in self.head:
            return self.head.index(section)
        if (index := index_in("messages", section)) is not None:
            return len(self.head) + max(0, min(index, self._messages - 1))
        if section == REPLY:
            reply_at = self.contents.view.reply_at
            return self.count - 1 if reply_at is None else len(self.head) + reply_at
        if section == MESSAGES:
            return len(self.head)
        return 0

    def order(self, row: Row) -> tuple[int, int, int]:
        number = block_number(row.path)
        if number is None:
            number = -1  # a section's own row stands before its blocks
        return self.position(row.path), number, row.page

    def progress(self, row: Row) -> float:
        """How much comes before a row, from 0 to 1. Each section counts the same, whatever its height."""
        position, number, page = self.order(row)
        rows_in_section = 1 + self._children(section_of(row.path))
        within = (number + 1 + page / self.pages(row.path)) / rows_in_section
        return (position + within) / self.count

    def first(self) -> Row:
        return Row(self._shown_from(0, 1) or SETTINGS)

    def last(self) -> Row:
        return self._end_of(self._shown_from(self.count - 1, -1) or SETTINGS)

    def after(self, row: Row) -> Row | None:
        position, number, page = self.order(row)
        section = section_of(row.path)
        if page + 1 < self.pages(row.path):
            return Row(row.path, page + 1)
        if number + 1 < self._children(section):
            return Row(block_path(section, number + 1))
        following = self._shown_from(position + 1, 1)
        if following is None:
            return None
        return Row(following)

    def before(self, row: Row) -> Row | None:
        position, number, page = self.order(row)
        section = section_of(row.path)
        if page > 0:
            return Row(row.path, page - 1)
        if number > 0:
            return self._end_of(block_path(section, number - 1))
        if number == 0:
            return Row(section)
        previous = self._shown_from(position - 1, -1)
        if previous is None:
            return None
        return self._end_of(previous)

    def nearest(self, row: Row) -> Row:
        """The row that shows a path, even if an edit has since removed it."""
        position = self.position(row.path)
        path = self._shown_from(position, 1)
        if path is None:
            path = self._shown_from(position, -1) or SETTINGS
        number = block_number(row.path)
        if number is not None and section_of(row.path) == path and self.is_heading(path):
            path = block_path(path, min(number, self._children(path) - 1))
        if path != row.path:
            return Row(path)
        return Row(path, min(row.page, self.pages(path) - 1))

    def section_at(self, position: int) -> Path:
        index = position - len(self.head)
        if index < 0:
            return self.head[position]
        if index < self._messages:
            return ("messages", index)
        return self.tail[index - self._messages]

    def _shown_from(self, position: int, direction: int) -> Path | None:
        end = self.count if direction > 0 else -1
        sections = map(self.section_at, range(position, end, direction))
        return next(filter(self._is_shown, sections), None)

    def _is_shown(self, section: Path) -> bool:
        """Whether a section has a row. Without the array's side, a plain view has none for what is not read."""
        if self.look.has_left or not self.look.plain:
            return True
        return section != REPLY and any(piece.is_read for piece in self.contents.pieces(section))

    def _end_of(self, path: Path) -> Row:
        if self.is_heading(path):
            path = block_path(path, self._children(path) - 1)
        return Row(path, self.pages(path) - 1)
