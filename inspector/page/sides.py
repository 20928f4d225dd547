"""All the strips of a view: its blocks, and between them the findings, the miss, the breakpoints and the folds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from msgspec.structs import replace

from inspector.api.path import (
    REPLY,
    SETTINGS,
    TOOLS,
    Path,
    block_number,
    index_in,
    section_of,
    spell,
    spell_place,
)
from inspector.editing.view import View
from inspector.page.markup import element, escaped, inline, paragraphs
from inspector.page.strips import FOLDED_TOOLS, Begins, BlockStrips, Strip, Strips
from inspector.present.report.explanations import remedy_line
from inspector.present.report.finding_words import finding_lines
from inspector.present.request import callouts
from inspector.present.request.overview import breakpoint_label
from inspector.present.request.sizes import CacheExtent
from inspector.present.sides.annotations import Annotations, Callout
from inspector.present.sides.contents import Contents
from inspector.present.sides.rows import Rows
from inspector.present.spans import sentence
from inspector.rules.rule import Finding
from inspector.session.diff import Difference
from inspector.session.episodes import shown_at

_KEPT_LAST = 8  # messages of a long history that are never folded
_WORTH_FOLDING = 10  # messages
_CALLOUT_CLASSES = {"error-ground": "callout at-error", "added-ground": "callout at-change"}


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
        self._contents = Contents(view, names_keys=False)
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
        if miss.is_loss and self.look.shows_fixes:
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
        opened = (FOLDED_TOOLS.replace(">", " open>"),)
        self._sections[position] = tuple(
            Strip(opened + strip.parts[1:]) if strip.parts[0] == FOLDED_TOOLS else strip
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
