"""The left side of a band: the array in outline, or as JSON."""

from inspector.api.path import REPLY, SETTINGS, Path, section_of
from inspector.api.wording import plural
from inspector.base.values import Json
from inspector.present.highlight import json_spans
from inspector.present.lines import marked, one_line, padded, spread, width_of, wrap
from inspector.present.request.abridged import abridged, around_blocks, indented_json
from inspector.present.request.array import ALIGNMENT, OutlineLine
from inspector.present.sides.contents import role_style
from inspector.present.sides.rows import Rows, page_start
from inspector.present.spans import Span, Spans, restyled
from inspector.tui.sides.bands import Band, BandKind
from inspector.tui.sides.columns import ROLE_WIDTH

_SHORTEST_GLIMPSE = 6  # cells: less says nothing


# The left side of a band as indented JSON.


class JsonSide:
    def __init__(self, rows: Rows, width: int) -> None:
        self._rows = rows
        self._contents = rows.contents
        self._width = width

    def lines(self, band: Band, *, is_struck: bool = False) -> list[Spans]:
        if band.kind is BandKind.WHOLE:
            return self._opened(band)
        spans = json_spans(self._folded(band))
        if is_struck:
            spans = tuple(map(_struck, spans))
        return self._wrapped(spans)

    def _folded(self, band: Band) -> str:
        section = section_of(band.path)
        if band.kind is BandKind.SKIPPED:
            return f"{_indent_in(section)}… {plural(band.skipped, 'more block')}"
        if band.kind is BandKind.SUMMARY:
            return self._summary(band.path)
        opening, closing = self._around_blocks(section)
        if band.kind is BandKind.HEADING:
            has_later_fields = '"' in closing
            if has_later_fields:
                return f"{opening} …{closing}"
            return opening
        text = self._indented(band.path)
        if band.opens_section:
            text = f"{opening}\n{text}"
        if band.closes_section:
            return text + closing
        return text + ","

    def _summary(self, path: Path) -> str:
        is_list_of_tools = path == section_of(path) and self._contents.items(path)
        if is_list_of_tools:
            return f"{_label_of(path)}[… {plural(len(self._contents.items(path)), 'tool')}]"
        return self._indented(path)

    def _around_blocks(self, section: Path) -> tuple[str, str]:
        holder = self._contents.value(section)
        without_blocks: Json = []
        if isinstance(holder, dict):
            without_blocks = holder | {"content": []}
        opening, closing = around_blocks(abridged(without_blocks, self._width), indent=2)
        return _label_of(section) + opening, closing

    def _indented(self, path: Path) -> str:
        section = section_of(path)
        value = self._contents.value(path)
        if path == section:
            return indented_json(value, self._width, label=_label_of(section))
        return indented_json(value, self._width, indent=_indent_in(section))

    def _opened(self, band: Band) -> list[Spans]:
        if self._rows.shows_whole_json():
            return self._page(band)
        if band.page:
            return []
        return self._wrapped(json_spans(self._indented(band.path)))

    def _page(self, band: Band) -> list[Spans]:
        written = self._contents.written(band.path)
        start = page_start(written, band.page)
        text = written[start : page_start(written, band.page + 1)].removesuffix("\n")
        if not text:
            return []
        line_start = written.rfind("\n", 0, start) + 1
        quotes = written.count('"', line_start, start) - written.count('\\"', line_start, start)
        return self._wrapped(json_spans(text, in_string=quotes % 2 == 1))

    def _wrapped(self, spans: Spans) -> list[Spans]:
        return list(wrap(marked(spans, self._rows.look.needle), self._width, hang=2))


def _struck(span: Span) -> Span:
    """The span struck through, unless it is an indent."""
    text, _ = span
    if text.isspace():
        return span
    return text, "struck"


def _label_of(section: Path) -> str:
    """The key of a top-level field."""
    if len(section) == 1 and section != REPLY:
        return f'"{section[0]}": '
    return ""


def _indent_in(section: Path) -> str:
    """The indent of a section's blocks. A message has them one level further in."""
    if _label_of(section):
        return "  "
    return "    "


# The outline, and the choice between it and JSON


def role_label(role: str, style: str = "") -> Spans:
    """A role in a column of its own, which a role that is no role must not overflow."""
    return padded(one_line(((role[:ROLE_WIDTH], style or role_style(role)),), ROLE_WIDTH - 1), ROLE_WIDTH)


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
            first_label = role_label(*self._contents.written_role(section))
            for line in self._contents.leading_lines(section):
                lines += self._fitted(line, width, is_struck=False)
        for line in self._content_lines(band):
            lines += self._fitted(line, width, is_struck=self._is_absent(band))
        first, *others = lines or [()]
        return [first_label + first, *(role_label("") + line for line in others)]

    def _content_lines(self, band: Band) -> list[OutlineLine]:
        if band.kind is BandKind.SKIPPED:
            return [OutlineLine(glimpse=f"… {plural(band.skipped, 'more block')}")]
        return self._contents.outline(band.path)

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
        """The lines of an open row.

        Beside its text, an open row gets JSON only where the text may not hold what the reader is after.
        """
        lines: list[Spans] = []
        if band.page == 0:
            lines += self._outline(band)
        if self._rows.shows_whole_json() or band.path == SETTINGS or self._rows.look.needle:
            lines += self._json.lines(band)
        return lines
