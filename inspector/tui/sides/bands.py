"""Divides a row into bands. The two sides of a band start on one line, so they cannot drift apart."""

from enum import Enum, auto

from msgspec import Struct

from inspector.api.path import TOOLS, Path, block_number, block_path, section_of
from inspector.present.sides.rows import MOST_BLOCKS, Row, Rows

_MOST_REPLY_BLOCKS = 100  # a reply has no rows of its own for them


class BandKind(Enum):
    WHOLE = auto()  # one page of an open row
    HEADING = auto()  # of an open section, whose blocks have rows of their own
    BLOCK = auto()  # one of a folded section
    SKIPPED = auto()  # the blocks that a folded section has no room for
    SUMMARY = auto()  # all of a folded row


class Band(Struct, frozen=True):
    kind: BandKind
    path: Path
    opens_section: bool
    closes_section: bool = True
    page: int = 0
    skipped: int = 0
    is_crowded: bool = False  # among so many blocks that each gets less room


def bands_of(rows: Rows, row: Row, changed_tool: Path | None) -> list[Band]:
    """The bands that a row is divided into. `changed_tool` is shown even while the tools are folded."""
    path = row.path
    is_section = path == section_of(path)
    if rows.is_whole(path):
        return [Band(kind=BandKind.WHOLE, path=path, opens_section=is_section and not row.page, page=row.page)]
    if rows.is_heading(path):
        return [Band(kind=BandKind.HEADING, path=path, opens_section=True, closes_section=False)]
    summary = Band(kind=BandKind.SUMMARY, path=path, opens_section=is_section, is_crowded=not is_section)
    if path == TOOLS and changed_tool:
        return [summary, Band(kind=BandKind.SUMMARY, path=changed_tool, opens_section=False)]
    if path == TOOLS or block_number(path) is not None or not rows.contents.items(path):
        return [summary]
    return _block_bands(path, len(rows.contents.items(path)), is_reply=path == rows.contents.view.reply_path)


def _block_bands(section: Path, count: int, *, is_reply: bool) -> list[Band]:
    def block(number: int) -> Band:
        return Band(
            kind=BandKind.BLOCK,
            path=block_path(section, number),
            opens_section=number == 0,
            closes_section=number == count - 1,
            is_crowded=count > MOST_BLOCKS // 3,
        )

    most = _MOST_REPLY_BLOCKS if is_reply else MOST_BLOCKS
    if count <= most:
        return [block(number) for number in range(count)]
    # The last block is kept, since it tends to hold the user's words and the breakpoint.
    leading = most - 2
    last_skipped = block_path(section, count - 2)
    skipped = Band(kind=BandKind.SKIPPED, path=last_skipped, opens_section=False, skipped=count - leading - 1)
    return [*map(block, range(leading)), skipped, block(count - 1)]
