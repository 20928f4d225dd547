"""The left side of a band: the array in outline, or as JSON."""

from inspector.api.path import Path, index_in
from inspector.api.sections import MESSAGES, REPLY, SETTINGS, block_number, section_of
from inspector.api.wording import plural
from inspector.present.abridged import abridged, around_blocks, indented_json
from inspector.present.array import ALIGNMENT, OutlineLine
from inspector.present.spans import Spans, restyled
from inspector.tui.highlight import json_spans
from inspector.tui.sides.bands import Band, BandKind
from inspector.tui.sides.look import ROLE_WIDTH
from inspector.tui.sides.rows import Rows, page_start
from inspector.tui.spans import marked, one_line, padded, spread, width_of, wrap

_ROLES = ("user", "assistant", "system", "tools", "reply", "failed")
_SHORTEST_GLIMPSE = 6  # cells: less says nothing


def role_label(role: str, style: str = "") -> Spans:
    """In a column of its own, which a role that is no role must not overflow."""
    style = style or (role.lower() if role.lower() in _ROLES else "bold")
    return padded(one_line(((role[:ROLE_WIDTH], style),), ROLE_WIDTH - 1), ROLE_WIDTH)


class ArraySide:
    def __init__(self, rows: Rows, width: int) -> None:
        self._rows = rows
        self._contents = rows.contents
        self._width = width - 1  # clear of the divider
        self._lines: dict[Band, list[Spans]] = {}

    def lines(self, band: Band) -> list[Spans]:
        if band not in self._lines:
            self._lines[band] = self._laid_out(band)
        return self._lines[band]

    def _laid_out(self, band: Band) -> list[Spans]:
        if self._rows.look.as_json:
            lines = self._as_json(band)
        elif band.kind is BandKind.WHOLE:
            lines = self._opened(band)
        else:
            lines = self._outline(band)
        if self._contents.is_later(band.path):
            return [restyled(line, "dim") for line in lines]
        return lines

    def _is_absent(self, band: Band) -> bool:
        return band.kind is not BandKind.SKIPPED and self._rows.is_absent(band.path)

    # The outline

    def _outline(self, band: Band) -> list[Spans]:
        section = section_of(band.path)
        leading = self._contents.leading_lines(section) if band.opens_section else []
        width = self._width - ROLE_WIDTH
        lines = [fitted for line in leading for fitted in self._fitted(line, width, is_struck=False)]
        for line in self._content_lines(band):
            lines += self._fitted(line, width, is_struck=self._is_absent(band))
        first_label = self._role(section) if band.opens_section else role_label("")
        first, *others = lines or [()]
        return [(*first_label, *first), *((*role_label(""), *line) for line in others)]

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
            return role_label(str(section[0]), "dim" if section == MESSAGES else "")
        return role_label(self._contents.view.request.messages[index].role or "?")

    def _fitted(self, line: OutlineLine, width: int, *, is_struck: bool) -> list[Spans]:
        """One line, unless the label alone is too long for that."""
        marker: Spans = ((" ", ""), *one_line(line.marker, width - 1)) if line.marker else ()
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
            gap = " " if line.label else ""
            last = (*last, (gap, ""), *self._glimpse(line, room - len(gap), is_struck))
        return [*spilled, spread(last, marker, width)]

    def _glimpse(self, line: OutlineLine, width: int, is_struck: bool) -> Spans:
        role = "string" if line.quoted else "dim"
        role = "struck" if is_struck else role
        quote = '"' if line.quoted else ""
        words = one_line(marked(((line.glimpse, role),), self._rows.look.needle), width - 2 * len(quote))
        return ((quote, role), *words, (quote, role))

    def _opened(self, band: Band) -> list[Spans]:
        """Beside its text, an open row gets JSON only where the text may not hold what the reader is after."""
        outline = [] if band.page else self._outline(band)
        if self._rows.shows_whole_json() or band.path == SETTINGS or self._rows.look.needle:
            return [*outline, *self._whole_json(band)]
        return outline

    # JSON

    def _as_json(self, band: Band) -> list[Spans]:
        if band.kind is BandKind.WHOLE:
            return self._whole_json(band)
        return self._json_lines(self._folded_json(band), is_struck=self._is_absent(band))

    def _folded_json(self, band: Band) -> str:
        section = section_of(band.path)
        value = self._contents.value(band.path)
        if band.kind is BandKind.SKIPPED:
            return f"{_indent_in(section)}… {plural(band.skipped, 'more block')}"
        if band.kind is BandKind.SUMMARY and band.path == section and self._contents.items(section):
            return f"{_label_of(section)}[… {plural(len(value), 'tool')}]"
        if band.kind is BandKind.SUMMARY:
            return self._indented(band.path)
        opening, closing = self._around_blocks(section)
        if band.kind is BandKind.HEADING:
            return f"{opening} …{closing}" if closing.count("\n") > 2 else opening
        text = self._indented(band.path) + (closing if band.closes_section else ",")
        return f"{opening}\n{text}" if band.opens_section else text

    def _around_blocks(self, section: Path) -> tuple[str, str]:
        holder = self._contents.value(section)
        bare = holder | {"content": []} if isinstance(holder, dict) else []
        opening, closing = around_blocks(abridged(bare, self._width), indent=2)
        return _label_of(section) + opening, closing

    def _indented(self, path: Path) -> str:
        section = section_of(path)
        value = self._contents.value(path)
        if path == section:
            return indented_json(value, self._width, label=_label_of(section))
        return indented_json(value, self._width, indent=_indent_in(section))

    def _whole_json(self, band: Band) -> list[Spans]:
        if not self._rows.shows_whole_json():
            return [] if band.page else self._json_lines(self._indented(band.path), is_struck=False)
        written = self._contents.written(band.path)
        start = page_start(written, band.page)
        text = written[start : page_start(written, band.page + 1)].removesuffix("\n")
        line_start = written.rfind("\n", 0, start) + 1
        quotes = written.count('"', line_start, start) - written.count('\\"', line_start, start)
        return self._json_lines(text, is_struck=False, in_string=quotes % 2 == 1) if text else []

    def _json_lines(self, text: str, *, is_struck: bool, in_string: bool = False) -> list[Spans]:
        spans = json_spans(text, in_string=in_string)
        if is_struck:
            spans = tuple((part, "struck" if part.strip() else "") for part, _ in spans)
        return list(wrap(marked(spans, self._rows.look.needle), self._width, hang=2))


def _label_of(section: Path) -> str:
    """The key of a top-level field."""
    return f'"{section[0]}": ' if len(section) == 1 and section != REPLY else ""


def _indent_in(section: Path) -> str:
    return "  " if _label_of(section) else "    "
