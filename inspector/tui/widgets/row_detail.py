"""Beneath the two sides: what they leave out of the cursor's row. As a rule, that is its real JSON."""

from textual.strip import Strip
from textual.widget import Widget

from inspector.api.path import REPLY, Path, spell
from inspector.present.request.abridged import fitted_json
from inspector.present.request.piece import folded, with_injected_joined
from inspector.present.spans import Spans, sliced, stacked
from inspector.tui.highlight import highlighted, json_spans
from inspector.tui.sides.rows import Rows
from inspector.tui.spans import marked, padded, paint, wrap

_MOST_PIECES = 20  # more than the pane has lines


class RowDetail(Widget):
    ALLOW_SELECT = False

    def __init__(self, rows: Rows, path: Path) -> None:
        super().__init__()
        self._rows = rows
        self._path = path
        self._lines: list[Spans] | None = None
        self._laid_out_at = self.size

    def show(self, rows: Rows, path: Path) -> None:
        if rows is not self._rows or path != self._path:
            self._rows = rows
            self._path = path
            self._lines = None
            self.refresh()

    def render_line(self, y: int) -> Strip:
        if self._lines is None or self._laid_out_at != self.size:
            self._laid_out_at = self.size
            self._lines = self._laid_out()
        line = self._lines[y] if y < len(self._lines) else ()
        return paint(line, self.size.width, "background", self.app.current_theme.dark)

    def _laid_out(self) -> list[Spans]:
        look = self._rows.look
        width = max(2, self.size.width - 2)
        height = max(1, self.size.height - 1)
        if look.has_right:
            subject = "JSON"
            lines = self._json(width, height)
        elif look.as_json:
            subject = "what the model sees"
            lines = self._seen(width, height)
        else:
            subject = "what the model sees, and JSON"
            lines = self._seen(width, max(1, height // 3))
            lines += self._json(width, max(1, height - len(lines)))
        name = spell(self._path) or "settings"
        heading = padded((("──", "line"), (f" {name} ", "bold"), (f"{subject} ", "dim")), width + 2, ("─", "line"))
        return [heading, *(((" ", ""), *line) for line in lines)]

    def _json(self, width: int, height: int) -> list[Spans]:
        value = self._rows.contents.value(self._path)
        if value is None and self._path == REPLY:
            return [(("Nothing has come back.", "dim"),)]
        text = fitted_json(value, width, height)[: width * (height + 1)]
        return list(wrap(marked(json_spans(text), self._rows.look.needle), width, height, hang=1))

    def _seen(self, width: int, height: int) -> list[Spans]:
        pieces = with_injected_joined(self._rows.contents.pieces(self._path)[:_MOST_PIECES])
        start = sliced(stacked(map(folded, pieces)), 0, width * (height + 1))
        return list(wrap(highlighted(start), width, height))
