"""The left side of a band as indented JSON."""

from inspector.api.path import REPLY, Path, section_of
from inspector.api.wording import plural
from inspector.base.values import Json
from inspector.present.request.abridged import abridged, around_blocks, indented_json
from inspector.present.spans import Span, Spans
from inspector.tui.highlight import json_spans
from inspector.tui.sides.bands import Band, BandKind
from inspector.tui.sides.rows import Rows, page_start
from inspector.tui.spans import marked, wrap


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
    """An indent is not struck through."""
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
    """Of a section's blocks. A message has them one level further in."""
    if _label_of(section):
        return "  "
    return "    "
