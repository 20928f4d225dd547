"""The two sides of a view as strips of HTML: one for each block, and one for each thing that is said about them.

A strip does not know its position, so the requests of a log share it wherever their histories have moved it to.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import chain, islice, pairwise
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from inspector.api.path import (
    REPLY,
    SETTINGS,
    SYSTEM,
    TOOLS,
    Path,
    block_number,
    block_path,
    index_in,
    section_of,
    spell,
    spell_place,
)
from inspector.api.wording import plural
from inspector.base.regex import Regex
from inspector.editing.view import View
from inspector.page.markup import disclosure, element, escaped, folding, inline, paragraphs
from inspector.present.highlight import json_spans
from inspector.present.report.explanations import remedy_line
from inspector.present.report.finding_words import finding_lines
from inspector.present.request import callouts
from inspector.present.request.abridged import indented_json
from inspector.present.request.array import OutlineLine
from inspector.present.request.overview import breakpoint_label
from inspector.present.request.piece import Piece, content_of, folded, unfolded
from inspector.present.request.sizes import CacheExtent
from inspector.present.sides.annotations import Annotations, Callout
from inspector.present.sides.contents import Contents
from inspector.present.sides.rows import Look, Rows, role_style
from inspector.present.spans import Spans, restyled, sentence, text_of
from inspector.rules.rule import Finding
from inspector.session.diff import Difference
from inspector.session.episodes import shown_at

_TEXT_IN_SIGHT = 480  # characters, after which a text is folded
_BRIEF_SYSTEM = 80  # characters
_BRIEF_TOOLS = 20  # definitions: a lesson can copy one ten thousand times
_JSON_WIDTH = 120  # characters of a string in the array's JSON: the other side has all of it
_FENCE_IN_SIGHT = 1_000  # characters: a long prompt with some code far down is still prose
_KEPT_LAST = 8  # messages of a long history that are never folded
_WORTH_FOLDING = 10  # messages
_SLOT = Regex(r"<@(-?\d+)>")  # for the index of a strip's message, plus so many. No escaped text has a `<`.
_MENTION = Regex(r"(?<=messages\.)\d{1,9}")
_VERBATIM = ("call", "result", "failure", "tool", "addition", "removal")  # their columns must line up
_CALLOUT_CLASSES = {"error-ground": "callout at-error", "added-ground": "callout at-change"}
_DEFINITIONS = '<details class="definitions">'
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


def written_out(strips: Iterable[Strip]) -> str:
    """The strips of a request as HTML, with the numbers of its messages filled in. The page's script does the same."""
    index = -1

    def number(slot: re.Match[str]) -> str:
        return str(index + int(slot[1]))

    parts = []
    for strip in strips:
        index += strip.begins is Begins.MESSAGE
        parts.append(_SLOT.sub(number, "".join(strip.html_parts)))
    return "".join(parts)


# What the request holds


class BlockStrips:
    """Makes the strips of blocks and tools. Over the views of one log, it makes each only once.

    Estimates are fitted to each request's record, so a message or a tool keeps the size that it was first given.
    """

    def __init__(self, look: Look, *, is_brief: bool = False) -> None:
        """If it `is_brief`, as for the steps of a lesson, it gives less room to the tools and the system prompt."""
        self.look = look
        self._is_brief = is_brief
        self._sizes: dict[Hashable, str] = {}
        self._by_likeness: dict[Hashable, Strips] = {}
        self._seen: dict[tuple[Piece, int], str] = {}
        self._json: dict[str, str] = {}

    def of(self, contents: Contents, section: Path) -> Strips:
        count = len(contents.items(section))
        if not count:
            return self._shared(contents, section, [section])
        paths = (block_path(section, number) for number in range(count))
        if section != TOOLS:
            return self._shared(contents, section, paths)
        definitions = self._shared(contents, TOOLS, islice(paths, _BRIEF_TOOLS if self._is_brief else None))
        summary = plural(count, "definition")
        if len(definitions) < count:
            summary = f"the first {len(definitions):,} of {summary}"
        opening = Strip((_DEFINITIONS, element("summary", "", summary)))
        return (self._strip(contents, TOOLS, origin=None), opening, *definitions, Strip(("</details>",)))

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
        index = index_in("messages", path)
        if index is None or contents.is_absent(path):
            return contents.size(path)
        block = (contents.view.request.messages[index], block_number(path), contents.view.prompt.tokenizer)
        if block not in self._sizes:
            self._sizes[block] = contents.size(path)
        return self._sizes[block]

    def _strip(self, contents: Contents, path: Path, origin: int | None) -> Strip:
        """The strip of a block. It names other messages by their distance from `origin`, if that is given."""
        section = section_of(path)
        is_first = path == section or (section != TOOLS and block_number(path) == 0)
        seen = contents.section(section)
        pieces = contents.pieces(path)
        if is_first and path != section:
            pieces = [*contents.own_pieces(section), *pieces]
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
            name = contents.written_role(section)
            role = inline(((name, "dim" if section == SETTINGS else role_style(name)),))
            lines += [_outline(line, is_struck=False) for line in contents.leading_lines(section)]
        is_struck = contents.is_absent(path) and not self.look.plain
        lines += [_outline(line, is_struck=is_struck) for line in contents.outline(path)]
        if path == TOOLS and contents.items(TOOLS):
            outline = element("div", "outline", *lines)
        else:
            is_all = is_first and len(contents.items(section)) <= 1
            json = self._json_of(contents, section if is_all else path)
            outline = disclosure("outline", " ".join(lines) or "…", json, is_open=self.look.as_json)
        return element("div", "array", element("div", "index", number), " ", element("div", "role", role), " ", outline)

    def _json_of(self, contents: Contents, path: Path) -> str:
        text = contents.written(path) if path == SETTINGS else indented_json(contents.value(path), _JSON_WIDTH)
        if text not in self._json:
            self._json[text] = element("pre", "", inline(json_spans(text)))
        return self._json[text]

    def _piece(self, piece: Piece, origin: int | None) -> str:
        room = _BRIEF_SYSTEM if self._is_brief and section_of(piece.path) == SYSTEM else _TEXT_IN_SIGHT
        content = (replace(piece, path=()), room)
        if content not in self._seen:
            self._seen[content] = self._piece_html(piece, room)
        markup = self._seen[content]
        if origin is None or not (piece.absence or piece.note):
            return markup
        return _MENTION.sub(lambda mention: _slot_for(mention[0], origin, piece), markup)

    def _piece_html(self, piece: Piece, room: int) -> str:
        is_verbatim = piece.kind in _VERBATIM or "```" in text_of(piece.body)[:_FENCE_IN_SIGHT]
        classes = "piece verbatim" if is_verbatim else "piece"
        if self.look.plain:
            return element("div", classes, folding(content_of(piece), room))
        if piece.source and not piece.absence:
            return disclosure("piece injected", inline(folded(piece)), inline(content_of(piece)))
        return element("div", classes, folding(unfolded(piece), room))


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


# What is said about it


class Sides:
    """The strips of one view."""

    def __init__(
        self, view: View, blocks: BlockStrips, *, earlier: "Sides | None" = None, edits: Sequence[Difference] = ()
    ) -> None:
        """What reads the same in an `earlier` view is taken from there, so a growing history costs what is new.

        `edits` are those that led to the view's request, to be marked in it.
        """
        self._view = view
        self.look = blocks.look
        self._contents = Contents(view)
        self._rows = Rows(self._contents, self.look)
        self._annotations = Annotations(self._rows, edits)
        self._messages: list[Strips] = []
        self._changes: list[int] = []  # the messages that change the tools or the effort
        if earlier:
            settled = self._contents.seen.settled_in(earlier._contents.seen)
            self._messages = earlier._messages[:settled]
            self._changes = [index for index in earlier._changes if index < settled]
        for index in range(len(self._messages), len(view.request.messages)):
            self._messages.append(blocks.of(self._contents, ("messages", index)))
            if any(strip.is_change for strip in self._messages[index]):
                self._changes.append(index)
        head = (blocks.of(self._contents, section) for section in self._rows.head)
        tail = (blocks.of(self._contents, section) for section in self._rows.tail)
        self._sections = [*head, *self._messages, *tail]

    def strips(self, cursor: Path | None = None, *, folds: bool = False, opens_tools: bool = False) -> list[Strip]:
        """All that the view shows, from the heading to the reply. The row of `cursor` is marked.

        It `folds` long runs of messages that nothing is said about, and `opens_tools` if the cursor is on one.
        """
        notes = _Notes(self._rows, self._sections)
        if not self.look.plain:
            self._note_miss(notes)
            for section in sorted(self._annotations.sections(), key=self._rows.position):
                self._note_section(notes, section)
            self._note_breakpoints(notes)
            self._note_cache_use(notes)
        if cursor is not None:
            notes.mark(cursor, "cursor")
        if opens_tools and index_in("tools", cursor or ()) is not None:
            notes.open_tools()
        if folds:
            self._fold(notes)
        opening = Strip(('<div class="sides">', self._heading(), "<div>"))
        return [opening, *notes.merged(), Strip(("</div></div>",))]

    def _fold(self, notes: "_Notes") -> None:
        first = len(self._rows.head)
        count = len(self._messages)
        noted = {position - first for position in notes.positions()}
        latest = range(count - _KEPT_LAST, count + 1)
        kept = {0, *latest, *self._changes, *(index + step for index in noted for step in (-1, 0, 1))}
        for before, after in pairwise(sorted(index for index in kept if 0 <= index <= count)):
            if after - before > _WORTH_FOLDING:
                opening = f'<details class="skipped"><summary>messages {before + 1} to {after - 1}</summary>'
                notes.put_above(("messages", before + 1), Strip((opening,), begins=Begins.FOLD))
                notes.put_below(("messages", after - 1), Strip(("</details>",), begins=Begins.UNFOLDED))

    def _heading(self) -> str:
        title = element("b", "", self._contents.seen_title)
        end = "and nothing else" if self.look.plain else "tokens"
        if self._contents.cache_extent != CacheExtent() and not self.look.plain:
            end = inline((("┃", "read"), (" read ", ""), ("┇", "written"), (" written · tokens", "")))
        seen = element("div", "", title, " ", element("span", "dim", end))
        return element("div", "captions", element("b", "", "messages"), " ", seen)

    def _note_miss(self, notes: "_Notes") -> None:
        path = self._annotations.miss_path
        miss = self._view.miss
        if not path or not miss:
            return
        words = self._annotations.changed_words
        lines = [sentence(callouts.miss_callout(miss, is_marked=bool(words)), "warning"), callouts.with_folds(words)]
        if miss.is_loss:
            lines.append(remedy_line(self._view))
        notes.put_above(path, Strip((paragraphs(lines),), "callout at-miss"))

    def _note_section(self, notes: "_Notes", section: Path) -> None:
        for callout in self._annotations.above(section):
            notes.put_above(section, _callout(callout))
        if self._annotations.is_fixed(section):
            notes.mark(section, "changed")
        for finding in self._annotations.findings_at(section):
            path = shown_at(finding)
            notes.put_below(path, self._finding(finding))
            if finding.severity == "error":
                notes.mark(path, "rejected")
        for callout in self._annotations.after_findings(section):
            notes.put_below(section, _callout(callout))
        if section == REPLY and self._annotations.severity_at(REPLY) == "error":
            notes.mark(REPLY, "rejected")

    def _finding(self, finding: Finding) -> Strip:
        _, *details = finding_lines(finding if self.look.shows_fixes else replace(finding, fix=None))
        lines = [callouts.finding_callout(replace(finding, api_message=None), fix_key=None)]
        lines += [sentence(text.strip(), role) for line in details for text, role in line]
        name = escaped(f"{finding.rule.name} at {spell_place(finding.path)}")
        explanation = paragraphs([sentence(finding.rule.explanation)])
        parts = (paragraphs(lines), f'<details class="rule"><summary>{name}</summary>', explanation, "</details>")
        return Strip(parts, f"callout at-{finding.severity}")

    def _note_breakpoints(self, notes: "_Notes") -> None:
        prompt = self._view.sized
        for point in prompt.breakpoints:
            label = breakpoint_label(prompt, point)
            if section_of(point.path) == TOOLS:
                label += f" · at {spell(point.path)}"
            notes.put_below(point.path, Strip((element("span", "breakpoint", escaped(label)),), "at-breakpoint"))

    def _note_cache_use(self, notes: "_Notes") -> None:
        """Parts the strips into stretches, by what the cache does with them."""
        extent = self._contents.cache_extent
        if extent == CacheExtent():
            return
        notes.put_below(SETTINGS, _stretch("read" if extent.read_to else "written"))
        is_written = extent.written_to is not None and extent.use_of(extent.written_to) == "written"
        if extent.read_to:
            notes.put_below(extent.read_to, _stretch("written" if is_written else "uncached"))
        if extent.written_to and is_written:
            notes.put_below(extent.written_to, _stretch("uncached"))


def _callout(callout: Callout) -> Strip:
    return Strip((paragraphs([callout.spans]),), _CALLOUT_CLASSES.get(callout.ground, "callout"))


def _stretch(use: str) -> Strip:
    return Strip((f'</div><div class="is-{use}">',))


class _Notes:
    """Gathers what stands above and below the strips of a view, and merges it with them."""

    def __init__(self, rows: Rows, sections: list[Strips]) -> None:
        self._rows = rows
        self._sections = sections.copy()
        self._above: defaultdict[tuple[int, int], list[Strip]] = defaultdict(list)
        self._below: defaultdict[tuple[int, int], list[Strip]] = defaultdict(list)
        self._marks: defaultdict[tuple[int, int], set[str]] = defaultdict(set)

    def put_above(self, path: Path, note: Strip) -> None:
        self._above[self._places_of(path)[0]].append(note)

    def put_below(self, path: Path, note: Strip) -> None:
        self._below[self._places_of(path)[-1]].append(note)

    def mark(self, path: Path, mark: str) -> None:
        places = self._places_of(path)
        if section_of(path) == TOOLS:
            number = block_number(path)
            definitions = places[2:-1]
            places = [places[0], *([] if number is None else definitions[number : number + 1])]
        for place in places:
            self._marks[place].add(mark)

    def open_tools(self) -> None:
        position = self._rows.position(TOOLS)
        opened = (_DEFINITIONS.replace(">", " open>"),)
        self._sections[position] = tuple(
            Strip(opened + strip.parts[1:]) if strip.parts[0] == _DEFINITIONS else strip
            for strip in self._sections[position]
        )

    def positions(self) -> set[int]:
        """Those of the sections that have a note or a mark."""
        return {position for position, _ in (*self._above, *self._below, *self._marks)}

    def _places_of(self, path: Path) -> list[tuple[int, int]]:
        """The strips that show a path, by section and number. Notes stand around the folded tools, not among them."""
        position = self._rows.position(path)
        numbers = range(len(self._sections[position]))
        number = block_number(path)
        if number is not None and section_of(path) != TOOLS and number in numbers:
            return [(position, number)]
        return [(position, number) for number in numbers]

    def merged(self) -> Iterator[Strip]:
        sections = self._sections.copy()
        for position in self.positions():
            sections[position] = tuple(self._with_notes(position))
        return chain.from_iterable(sections)

    def _with_notes(self, position: int) -> Iterator[Strip]:
        for number, strip in enumerate(self._sections[position]):
            yield from self._above.get((position, number), ())
            if marks := self._marks.get((position, number)):
                strip = strip._replace(classes=" ".join([strip.classes, *sorted(marks)]))
            yield strip
            yield from self._below.get((position, number), ())
