"""Where text is typed: the panel for part of the request, and the dialog for a paste."""

import re

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.events import Paste
from textual.widgets import TextArea
from textual.widgets.text_area import Document, Selection

from inspector.api.errors import InputError
from inspector.api.wording import visible, with_line_feeds
from inspector.editing.buffer import MOST_CHARACTERS, Buffer, TextBuffer
from inspector.tui.dialogs import Dialog
from inspector.tui.widgets import Prose, framed

_NAME = re.compile(r'"name": "(\w+)"')


class Editor(Vertical):
    BINDINGS = [Binding("escape", "screen.escape", priority=True)]  # the text area would take it to move the focus

    def __init__(self, buffer: Buffer, *, overwrite: bool) -> None:
        """With `overwrite`, the text, or the name of a tool, is a placeholder that the first key replaces."""
        super().__init__()
        is_text = isinstance(buffer, TextBuffer)
        self.buffer, self._overwrite = buffer, overwrite
        self.area = TextArea(buffer.text, compact=True, show_line_numbers=not is_text, tab_behavior="indent")
        self.area.indent_width, self.area.cursor_blink = 2, False
        self.error: InputError | None = None
        self.warned = False  # that closing now would drop what cannot be read
        self._complaint = Prose(most=2)
        self.border_title = framed(f"editing {buffer.title} as {'text' if is_text else 'JSON'}")

    def compose(self) -> ComposeResult:
        yield from (self.area, self._complaint)

    def on_mount(self) -> None:
        self.area.focus()
        is_text, name = isinstance(self.buffer, TextBuffer), _NAME.search(self.area.text)
        if self._overwrite and is_text:
            self.area.select_all()
        elif self._overwrite and name:
            self.area.selection = Selection(*map(Document(self.area.text).get_location_from_index, name.span(1)))
            self.call_after_refresh(self.area.scroll_cursor_visible, center=True)
        elif is_text:
            self.area.move_cursor(self.area.document.end)

    def point_at(self, error: InputError | None) -> None:
        self.error, self.warned = error, False
        if error is None:
            return self._complaint.show(())
        line, at = (
            self.area.document.lines[min(error.line or 1, self.area.document.line_count) - 1],
            (error.column or 1) - 1,
        )
        near = (
            (f"  {line[max(0, at - 24) : at].lstrip()}", "dim"),
            (line[at : at + 1] or " ", "match"),
            (line[at + 1 : at + 12], "dim"),
        )
        return self._complaint.show(((f"✖ {error}", "error"), *near))


class _PasteArea(TextArea):
    async def _on_paste(self, event: Paste) -> None:
        """A paste that replaces all is the whole answer: a large one would be slow to show."""
        if self.selected_text == self.text and isinstance(self.screen, PasteDialog):
            event.prevent_default().stop()
            self.screen.answer(event.text)


class PasteDialog(Dialog[str]):
    BINDINGS = [Binding("ctrl+s", "open")]

    def __init__(self, text: str, complaint: str) -> None:
        super().__init__("Paste a request", [("ctrl+s", "open"), ("esc", "cancel")])
        self._area = _PasteArea(
            visible(with_line_feeds(text)) if len(text) < MOST_CHARACTERS else "",
            compact=True,
            show_line_numbers=True,
        )
        self._about = (
            (complaint, "error") if complaint else ("Paste or type JSON, a Python call or a curl command.", "dim")
        )

    def body(self) -> ComposeResult:
        yield from (Prose((self._about,), id="above", most=5), self._area)

    def on_mount(self) -> None:
        self._area.select_all()

    def action_open(self) -> None:
        self.answer(self._area.text)
