"""The left side of a band: the array in outline, or as JSON."""

from inspector.api.path import SETTINGS, Path, block_number, index_in, section_of
from inspector.api.wording import plural
from inspector.present.request.array import ALIGNMENT, OutlineLine
from inspector.present.spans import Spans, restyled
from inspector.tui.sides.bands import Band, BandKind
from inspector.tui.sides.json_side import JsonSide
from inspector.tui.sides.look import ROLE_WIDTH
from inspector.tui.sides.rows import Rows
from inspector.tui.spans import marked, one_line, padded, spread, width_of, wrap

_ROLES = ("user", "assistant", "system", "tools", "reply", "failed")
_SHORTEST_GLIMPSE = 6  # cells: less says nothing


def role_label(role: str, style: str = "") -> Spans:
    """In a column of its own, which a role that is no role must not overflow."""
    if not style and role.lower() in _ROLES:
        style = role.lower()
    return padded(one_line(((role[:ROLE_WIDTH], style or "bold"),), ROLE_WIDTH - 1), ROLE_WIDTH)


class ArraySide:
    def __init__(self, rows: Rows, width: int) -> None:
        self._rows = rows
        self._contents = rows.contents
        self._width = width - 1  # clear of the divider
        self._json = JsonSide(rows, self._width)
        self._lines: dict[Band, list[Spans]] = {}

    def lines(self, band: Band) -> list[Spans]:
        if not self._rows.look.has_left:
            return []
        if band not in self._lines:
            self._lines[band] = self._laid_out(band)
        return self._lines[band]

    def _laid_out(self, band: Band) -> list[Spans]:
        if self._rows.look.as_json:
            lines = self._json.lines(band, is_struck=self._is_absent(band))
        elif band.kind is BandKind.WHOLE:
            lines = self._opened(band)
        else:
            lines = self._outline(band)
        if self._contents.is_later(band.path):
            return [restyled(line, "dim") for line in lines]
        return lines

    def _is_absent(self, band: Band) -> bool:
        return band.kind is not BandKind.SKIPPED and self._rows.is_absent(band.path)

    def _outline(self, band: Band) -> list[Spans]:
        section = section_of(band.path)
        width = self._width - ROLE_WIDTH
        lines: list[Spans] = []
        first_label = role_label("")
        if band.opens_section:
            first_label = self._role(section)
            for line in self._contents.leading_lines(section):
                lines += self._fitted(line, width, is_struck=False)
        for line in self._content_lines(band):
            lines += self._fitted(line, width, is_struck=self._is_absent(band))
        first, *others = lines or [()]
        return [first_label + first, *(role_label("") + line for line in others)]

    def _content_lines(self, band: Band) -> list[OutlineLine]:
        if band.kind is BandKind.SKIPPED:
            return [OutlineLine(glimpse=f"… {plural(band.skipped, 'more block')}")]
        number = block_number(band.path)
        if number is None:
            return self._contents.content_lines(band.path)
        return [self._contents.item_line(section_of(band.path), number)]

    def _role(self, section: Path) -> Spans:
        if section == SETTINGS:
            return role_label("settings", "dim")
        index = index_in("messages", section)
        if index is None:
            return role_label(str(section[0]))
        return role_label(self._contents.view.request.messages[index].role or "?")

    def _fitted(self, line: OutlineLine, width: int, *, is_struck: bool) -> list[Spans]:
        """One line, unless the label alone is too long for that."""
        marker: Spans = ()
        if line.marker:
            marker = ((" ", ""), *one_line(line.marker, width - 1))
        label = line.label
        if width_of(label) + width_of(marker) > width:
            label = tuple(span for span in label if span[1] != ALIGNMENT)
        if is_struck:
            label = restyled(label, "struck")
        *spilled, last = wrap(marked(label, self._rows.look.needle), width, hang=2)
        room = width - width_of(last) - width_of(marker)
        if room < 0:
            return [*spilled, last, spread((), marker, width)]
        if line.glimpse and room > _SHORTEST_GLIMPSE:
            if line.label:
                last += ((" ", ""),)
                room -= 1
            last += self._glimpse(line, room, is_struck)
        return [*spilled, spread(last, marker, width)]

    def _glimpse(self, line: OutlineLine, width: int, is_struck: bool) -> Spans:
        role = "dim"
        quote = ""
        if line.quoted:
            role = "string"
            quote = '"'
        if is_struck:
            role = "struck"
        words = one_line(marked(((line.glimpse, role),), self._rows.look.needle), width - 2 * len(quote))
        return ((quote, role), *words, (quote, role))

    def _opened(self, band: Band) -> list[Spans]:
        """Beside its text, an open row gets JSON only where the text may not hold what the reader is after."""
        lines: list[Spans] = []
        if band.page == 0:
            lines += self._outline(band)
        if self._rows.shows_whole_json() or band.path == SETTINGS or self._rows.look.needle:
            lines += self._json.lines(band)
        return lines
