"""A block or a tool as a strip of HTML, with the array's side beside the model's.

A strip does not know its position, so the requests of a log share it wherever their histories have moved it to.
"""

import re
from collections.abc import Hashable, Iterable
from enum import IntEnum
from functools import cache
from itertools import islice
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from inspector.api.path import (
    SETTINGS,
    SYSTEM,
    TOOLS,
    Path,
    block_number,
    block_path,
    index_in,
    section_of,
)
from inspector.api.request import Request
from inspector.api.wording import plural
from inspector.base.regex import Regex
from inspector.page.markup import disclosure, element, folding, inline
from inspector.present.highlight import json_spans
from inspector.present.request.abridged import indented_json
from inspector.present.request.array import OutlineLine
from inspector.present.request.piece import Piece, content_of, folded, unfolded
from inspector.present.request.sizes import plain_estimate
from inspector.present.sides.contents import Contents, role_style
from inspector.present.sides.rows import Look
from inspector.present.spans import Spans, restyled, text_of

_TEXT_IN_SIGHT = 480  # characters, after which a text is folded
_BRIEF_TEXT = 200
_BRIEF_SYSTEM = 80
_BRIEF_TOOLS = 20  # definitions: a lesson can copy one ten thousand times
_JSON_WIDTH = 120  # characters of a string in the array's JSON: the other side has all of it
_FENCE_IN_SIGHT = 1_000  # characters: a long prompt with some code far down is still prose
_SLOT = Regex(r"<@(-?\d+)>")  # for the index of a strip's message, plus so many. No escaped text has a `<`.
_MENTION = Regex(r"(?<=messages\.)\d{1,9}")
_VERBATIM = ("call", "result", "failure", "tool", "addition", "removal")  # their columns must line up
FOLDED_TOOLS = '<details class="definitions">'
_FOR_LISTENERS = element("span", "unseen", "The model sees: ")


class Begins(IntEnum):
    """What begins with a strip. The page's script knows these numbers."""

    NOTHING = 0
    MESSAGE = 1
    FOLD = 2  # of messages that nothing is said about
    UNFOLDED = 3


class Strip(NamedTuple):
    """HTML across the page. It is in parts, since a text recurs in strips that differ in a marker or a size."""

    parts: tuple[str, ...]
    classes: str = ""  # of the element around the parts, if there is one
    begins: Begins = Begins.NOTHING
    is_change: bool = False  # of the tools or the effort

    @property
    def html_parts(self) -> tuple[str, ...]:
        if self.classes:
            return (f'<div class="{self.classes}">', *self.parts, "</div>\n")
        return self.parts


Strips: TypeAlias = tuple[Strip, ...]


def html_of(strips: Iterable[Strip]) -> str:
    """The strips of a request as HTML, with the numbers of its messages filled in. The page's script does the same."""
    index = -1

    def number(slot: re.Match[str]) -> str:
        return str(index + int(slot[1]))

    parts = []
    for strip in strips:
        index += strip.begins is Begins.MESSAGE
        parts.append(_SLOT.sub(number, "".join(strip.html_parts)))
    return "".join(parts)


class BlockStrips:
    """Makes the strips of blocks and tools. Over the views of one log, it makes each only once."""

    def __init__(
        self, look: Look, *, is_brief: bool = False, is_shared: bool = False, defines_tools: bool = True
    ) -> None:
        """If it `is_brief`, as for the steps of a lesson, it gives texts and tools less room.

        If it `is_shared` by requests, a size is a slot with the plain estimate, which the script fits to each record.
        Unless it `defines_tools`, it only names them.
        """
        self.look = look
        self._is_brief = is_brief
        self._is_shared = is_shared
        self._defines_tools = defines_tools
        self._by_likeness: dict[Hashable, Strips] = {}
        self._seen: dict[tuple[Piece, int], str] = {}
        self._outline = cache(_outline)
        self._coloured = cache(_coloured_json)

    def of(self, contents: Contents, section: Path) -> Strips:
        count = len(contents.items(section))
        if not count:
            return self._shared(contents, section, [section])
        paths = (block_path(section, number) for number in range(count))
        if section != TOOLS:
            return self._shared(contents, section, paths)
        names = self._strip(contents, TOOLS, origin=None)
        if not self._defines_tools:
            return (names,)
        definitions = self._shared(contents, TOOLS, islice(paths, _BRIEF_TOOLS if self._is_brief else None))
        summary = plural(count, "definition")
        if len(definitions) < count:
            summary = f"the first {len(definitions):,} of {summary}"
        opening = Strip((FOLDED_TOOLS, element("summary", "", summary)))
        return (names, opening, *definitions, Strip(("</details>",)))

    def _shared(self, contents: Contents, section: Path, paths: Iterable[Path]) -> Strips:
        likeness = contents.likeness(section)
        if likeness is None:
            return tuple(self._strip(contents, path, origin=index_in("messages", section)) for path in paths)
        if likeness not in self._by_likeness:
            self._by_likeness[likeness] = tuple(self._strip(contents, path, origin=None) for path in paths)
        return self._by_likeness[likeness]

    def _size(self, contents: Contents, path: Path) -> str:
        if self.look.plain:
            return ""
        if not self._is_shared or contents.is_absent(path):
            return contents.size(path)
        estimate = plain_estimate(contents.view.prompt, path)
        if estimate is None:
            return ""
        tokens, unknown = estimate
        return f"<#{tokens:.1f} {unknown}>"

    def _strip(self, contents: Contents, path: Path, origin: int | None) -> Strip:
        """The strip of a block. It names other messages by their distance from `origin`, if that is given."""
        section = section_of(path)
        is_first = path == section or (section != TOOLS and block_number(path) == 0)
        seen = contents.section(section)
        pieces = contents.pieces(path) if section == TOOLS else contents.folded_pieces(path)
        turn = ""
        if is_first and seen.starts_turn:
            turn = inline(((seen.role.upper(), role_style(seen.role)),))
        size = self._size(contents, path)
        parts = (
            self._array_side(contents, path, is_first=is_first),
            f'<div class="seen">{_FOR_LISTENERS}{element("div", "turn", turn)} <div class="pieces">',
            " ".join(self._piece(piece, origin) for piece in pieces),
            f"</div> {element('div', 'size', size)}</div>",
        )
        traits = {
            "row": True,
            "opening": is_first,
            "by-model": seen.role in ("assistant", "reply"),
            "unread": contents.is_absent(path) and not self.look.plain,
            "later": contents.is_later(path),
        }
        return Strip(
            parts,
            classes=" ".join(name for name, holds in traits.items() if holds),
            begins=Begins.MESSAGE if is_first and index_in("messages", path) is not None else Begins.NOTHING,
            is_change=any(piece.is_change for piece in pieces),
        )

    def _array_side(self, contents: Contents, path: Path, *, is_first: bool) -> str:
        section = section_of(path)
        number = ""
        role = ""
        lines = []
        if is_first:
            number = "" if index_in("messages", path) is None else "<@0>"
            role = inline((contents.written_role(section),))
            lines += [self._outline(line, is_struck=False) for line in contents.leading_lines(section)]
        is_struck = contents.is_absent(path) and not self.look.plain
        lines += [self._outline(line, is_struck=is_struck) for line in contents.outline(path)]
        if path == TOOLS and contents.items(TOOLS):
            outline = element("div", "outline", *lines)
        else:
            is_all = is_first and len(contents.items(section)) <= 1
            json = self._json_of(contents, section if is_all else path)
            outline = disclosure("outline", " ".join(lines) or "…", json, is_open=self.look.as_json)
        return element("div", "array", element("div", "index", number), " ", element("div", "role", role), " ", outline)

    def _json_of(self, contents: Contents, path: Path) -> str:
        if path == SETTINGS:
            return element("pre", "", self._coloured(contents.written(path)), _beta_header(contents.view.request))
        return element("pre", "", self._coloured(indented_json(contents.value(path), _JSON_WIDTH)))

    def _piece(self, piece: Piece, origin: int | None) -> str:
        room = self._room_for(piece)
        content = (replace(piece, path=()), room)
        if content not in self._seen:
            self._seen[content] = self._piece_html(piece, room)
        markup = self._seen[content]
        if origin is None or not (piece.absence or piece.note):
            return markup
        return _MENTION.sub(lambda mention: _slot_for(mention[0], origin, piece), markup)

    def _room_for(self, piece: Piece) -> int:
        if not self._is_brief:
            return _TEXT_IN_SIGHT
        return _BRIEF_SYSTEM if section_of(piece.path) == SYSTEM else _BRIEF_TEXT

    def _piece_html(self, piece: Piece, room: int) -> str:
        is_verbatim = piece.kind in _VERBATIM or "```" in text_of(piece.body)[:_FENCE_IN_SIGHT]
        classes = "piece verbatim" if is_verbatim else "piece"
        if self.look.plain:
            return element("div", classes, folding(content_of(piece), room))
        if piece.source and not piece.absence:
            return disclosure("piece injected", inline(folded(piece)), inline(content_of(piece)))
        return element("div", classes, folding(unfolded(piece), room))


def _coloured_json(json_text: str) -> str:
    return inline(json_spans(json_text))


def _beta_header(request: Request) -> str:
    """A line for the betas that went beside the body, if any did."""
    if not request.envelope.betas:
        return ""
    return inline((("\nanthropic-beta: ", "name"), (", ".join(request.envelope.betas), "")))


def _slot_for(number: str, origin: int, piece: Piece) -> str:
    """A slot for the number of a message that our own words name. One in the log's text stays as it is."""
    if f"messages.{number}" in text_of(piece.body) or number != str(int(number)):
        return number
    return f"<@{int(number) - origin}>"


def _outline(line: OutlineLine, *, is_struck: bool) -> str:
    label = line.label
    glimpse: Spans = ((f'"{line.glimpse}"', "string"),) if line.quoted else ((line.glimpse, "dim"),)
    if is_struck:
        label = restyled(label, "struck")
        glimpse = restyled(glimpse, "struck")
    cells = {"label": label, "glimpse": glimpse, "marker": line.marker}
    shown = (element("span", name, inline(spans)) for name, spans in cells.items() if text_of(spans))
    return element("span", "entry", " ".join(shown))
