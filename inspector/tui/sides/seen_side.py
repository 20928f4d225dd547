"""The right side of a band: what the model sees."""

from typing import NamedTuple

from msgspec.structs import replace

from inspector.api.path import REPLY, SETTINGS, section_of
from inspector.api.wording import excerpt, plural
from inspector.present.highlight import highlighted
from inspector.present.lines import clipped, marked, wrap
from inspector.present.request.callouts import FOLD, in_full, with_folds
from inspector.present.request.piece import Piece, content_of, folded, struck, with_injected_joined
from inspector.present.request.seen import remark
from inspector.present.sides.annotations import Annotations
from inspector.present.sides.rows import Rows, page_start
from inspector.present.spans import Spans, sliced, text_of
from inspector.tui.sides.bands import Band, BandKind

FEWEST_LINES = 2  # that a text is ever cut to

_CRAMPED_LINES = 3  # with a line for each field, so few would show a call's name and little else
_FOLDED_REPLY_LINES = 8  # at least: the reply is what the reader came for
_OPEN_REPLY_LINES = 2_000  # more than `max_tokens` usually allows
_MOST_PIECES = 40  # of one folded block: an MCP server can list thousands of tools


class SeenLine(NamedTuple):
    spans: Spans
    piece: Piece | None = None
    starts_piece: bool = False
    is_cut: bool = False  # more follows than is shown


def is_short(lines: list[SeenLine]) -> bool:
    """Whether a band's lines would be the same however many it were allowed."""
    is_cut = any(line.is_cut and not (line.piece and line.piece.source) for line in lines)
    return len(lines) <= FEWEST_LINES and not is_cut


def _run_together(spans: Spans) -> Spans:
    return tuple((text.replace("\n", "  "), role) for text, role in spans)


class SeenSide:
    def __init__(self, rows: Rows, annotations: Annotations, width: int, text_lines: int) -> None:
        """In a folded row, a text may take `text_lines` lines."""
        self._rows = rows
        self._look = rows.look
        self._contents = rows.contents
        self._annotations = annotations
        self._width = width
        self._text_lines = text_lines

    def lines(self, band: Band) -> list[SeenLine]:
        if not self._look.has_right:
            return []
        if band.kind is BandKind.WHOLE:
            return self._page(band) or self._settings_names(band)
        if band.kind is BandKind.SKIPPED:
            return [SeenLine(((f"… {plural(band.skipped, 'more block')}", "dim"),), is_cut=True)]
        pieces = self._pieces(band)
        if not pieces:
            return self._settings_names(band)
        lines = [line for piece in pieces[:_MOST_PIECES] for line in self._folded(piece, band)]
        if more := len(pieces[_MOST_PIECES:]):
            lines.append(SeenLine(((f"… {more:,} more", "dim"),), is_cut=True))
        return lines

    def _settings_names(self, band: Band) -> list[SeenLine]:
        """A line for the row of the settings, which would be empty without the left side."""
        if band.path != SETTINGS or band.page or self._look.has_left:
            return []
        names = ", ".join(self._contents.value(SETTINGS)) or "none"
        return self._folded(remark(SETTINGS, excerpt(f"settings: {names}", max(2, self._width - len("░ ")))), band)

    def _pieces(self, band: Band) -> list[Piece]:
        section = section_of(band.path)
        if band.kind is BandKind.HEADING:
            return [piece for piece in self._contents.own_pieces(section) if piece.kind != "tool"]
        if band.kind is BandKind.BLOCK:
            pieces = self._contents.folded_pieces(band.path)
        else:
            pieces = self._contents.pieces(band.path)
        if self._look.plain:
            return pieces
        return with_injected_joined(self._with_changed_words(pieces, band))

    def _with_changed_words(self, pieces: list[Piece], band: Band) -> list[Piece]:
        """The pieces, or at a miss one text with its changes marked, which starts at the first of them."""
        words = self._annotations.changed_words_in(band.path)
        if not words:
            return pieces
        body = in_full(words)
        if len(wrap(body, self._width, self._limit(band) + 1)) >= self._limit(band):
            body = with_folds(words)
        read = next((piece for piece in pieces if piece.is_read), pieces[0])
        return [replace(read, body=body, source="")]

    def _limit(self, band: Band) -> int:
        view = self._contents.view
        if section_of(band.path) == view.reply_path:
            if view.is_chat or self._rows.is_open(REPLY):
                return _OPEN_REPLY_LINES
            return max(_FOLDED_REPLY_LINES, self._text_lines)
        if band.is_crowded:
            return max(FEWEST_LINES, self._text_lines // 2)
        return self._text_lines

    def _folded(self, piece: Piece, band: Band) -> list[SeenLine]:
        spans = content_of(piece) if self._look.plain else folded(piece)
        if not spans:
            return []
        if self._is_markdown(piece):
            from inspector.tui.sides.markdown_text import rendered  # its parser is slow to import

            spans = rendered(spans, self._width)
        limit = self._limit(band)
        if piece.source and not self._look.plain:
            limit = min(limit, FEWEST_LINES)
        lines, is_cut = self._within(spans, limit)
        if is_cut and piece.kind == "call" and limit <= _CRAMPED_LINES:
            lines, _ = self._within(_run_together(sliced(spans, 0, (limit + 1) * self._width)), limit)
        if piece.absence and not self._look.has_left and struck(piece):  # no array is at hand to show what it was
            lines += self._within(struck(piece), 1)[0]
        has_more = is_cut or bool(piece.source) or FOLD in piece.body
        return [SeenLine(line, piece, starts_piece=number == 0, is_cut=has_more) for number, line in enumerate(lines)]

    def _is_markdown(self, piece: Piece) -> bool:
        """Whether to render it. In a chat the model's words are, unless the view is plain or their row is open."""
        if not self._contents.view.is_chat or self._look.plain or piece.kind != "text":
            return False
        return self._contents.section(section_of(piece.path)).role in ("assistant", "reply")

    def _within(self, spans: Spans, limit: int) -> tuple[list[Spans], bool]:
        """The lines, and whether they were cut. Text that must be cut gives up its blank lines first."""
        enough = 2 * limit + 2
        start = sliced(spans, 0, enough * self._width)
        lines = list(wrap(self._coloured(start), self._width, enough))
        while len(lines) > 1 and not text_of(lines[-1]).strip():
            lines.pop()
        is_whole = len(text_of(start)) < enough * self._width
        if is_whole and len(lines) <= limit:
            return lines, False
        filled = [line for line in lines if text_of(line).strip()] or lines
        if is_whole and len(filled) <= limit and len(lines) < enough - 1:
            return filled, False
        *kept, last = filled[:limit]
        return [*kept, clipped(last, self._width)], True

    def _page(self, band: Band) -> list[SeenLine]:
        whole = self._contents.whole(band.path, plain=self._look.plain)
        words = self._annotations.changed_words_in(band.path)
        if words and self._rows.pages(band.path) == 1:
            whole = in_full(words)
        text = text_of(whole)
        start = page_start(text, band.page)
        stop = page_start(text, band.page + 1)
        if start >= len(text):
            return []
        if text[stop - 1 : stop] == "\n":
            stop -= 1
        lines = wrap(self._coloured(sliced(whole, start, stop)), self._width)
        pieces = self._contents.pieces(band.path)
        piece = next(iter(pieces), None)
        return [SeenLine(line, piece, starts_piece=number == band.page == 0) for number, line in enumerate(lines)]

    def _coloured(self, spans: Spans) -> Spans:
        return marked(highlighted(spans), self._look.needle)
