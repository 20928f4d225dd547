"""Where text is typed: a box of any number of lines, the panel for part of the request, and the dialog for a paste.

Importing Textual's text area is slow, so controllers import this module when they first need it.
"""

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import TextArea

from inspector.api.secrets import hide_keys, hide_typed_tokens
from inspector.api.wording import visible, with_line_feeds
from inspector.base.errors import InputError
from inspector.editing.buffer import MOST_CHARACTERS, Buffer
from inspector.editing.draft import Edit
from inspector.present.spans import Spans
from inspector.tui.screens.dialogs import LEAVE, RESUMED, TypingDialog
from inspector.tui.widgets.hints import NEW_LINE, KeyHint
from inspector.tui.widgets.plain import Prose, framed

_INDENT = "  "
_LINE_BREAK_KEYS = ("ctrl+j", "shift+enter", "alt+enter")  # only the first reaches us from every terminal
# Characters of a line that are quoted on either side of a syntax error. The cause tends to lie before it.
_BEFORE_ERROR = 24
_AFTER_ERROR = 12


class TextBox(TextArea):
    """A box for text of any number of lines. A paste keeps its lines, and cannot steer the terminal."""

    def __init__(
        self,
        text: str = "",
        *,
        placeholder: str = "",
        numbered: bool = False,
        tab_indents: bool = False,
    ) -> None:
        super().__init__(text, compact=True, show_line_numbers=numbered, placeholder=placeholder)
        self.cursor_blink = False
        self.highlight_cursor_line = False
        self._tab_indents = tab_indents

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter":  # goes on to whatever holds the box, which accepts the text
            event.prevent_default()
            return
        if event.key in _LINE_BREAK_KEYS:
            self._type("\n")
        elif event.key == "tab" and self._tab_indents:
            self._type(_INDENT)
        else:
            return
        event.prevent_default().stop()

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    async def _on_paste(self, event: events.Paste) -> None:
        event.text = visible(with_line_feeds(event.text))
        event.stop()


class Editor(Vertical):
    BINDINGS = [Binding("ctrl+l", "start_afresh")]

    def __init__(self, buffer: Buffer, text: str, *, is_resumed: bool = False) -> None:
        super().__init__()
        self._is_resumed = is_resumed
        self.buffer = buffer
        self.error: InputError | None = None
        self.border_title = framed(f"{buffer.heading}, {RESUMED}" if is_resumed else buffer.heading)
        self._box = TextBox(text, placeholder=buffer.placeholder, numbered=buffer.is_json, tab_indents=True)
        self._complaint = Prose(most=2)

    def compose(self) -> ComposeResult:
        yield self._box
        yield self._complaint

    def on_mount(self) -> None:
        self.screen.set_focus(self._box)
        if not self.buffer.is_json:
            self._box.move_cursor(self._box.document.end)
        elif self.read() is None and self.error and self.error.line:  # it goes on from text that was left unfinished
            self._box.move_cursor((self.error.line - 1, (self.error.column or 1) - 1))

    def action_start_afresh(self) -> None:
        if self._is_resumed:
            self._box.replace(self.buffer.text, (0, 0), self._box.document.end)
            self.border_title = framed(self.buffer.heading)

    @property
    def text(self) -> str:
        return self._box.text

    def read(self) -> Edit | None:
        """What has been typed. While that cannot be read it is None, and the editor points at the cause."""
        try:
            edit = self.buffer.edit(self._box.text)
        except InputError as error:
            if str(error) != str(self.error):
                self.error = error
                self._complaint.show(((f"✖ {error}", "error"), *self._text_around(error)))
            return None
        self.error = None
        self._complaint.show(())
        return edit

    def _text_around(self, error: InputError) -> Spans:
        if error.line is None:
            return ()
        lines = self._box.document.lines
        line = lines[min(error.line, len(lines)) - 1]
        column = (error.column or 1) - 1
        before = line[max(0, column - _BEFORE_ERROR) : column].lstrip()
        culprit = line[column : column + 1] or " "
        after = line[column + 1 : column + _AFTER_ERROR]
        return (f"  {before}", "dim"), (culprit, "match"), (after, "dim")


class _PasteBox(TextBox):
    async def _on_paste(self, event: events.Paste) -> None:
        """Answers the paste dialog at once with a paste that replaces all: a large one would be slow to show."""
        if self.selected_text == self.text and isinstance(self.screen, PasteDialog):
            event.prevent_default().stop()
            self.screen.answer(event.text)


class PasteDialog(TypingDialog[str]):
    BINDINGS = [Binding("enter", "open")]

    why_not_saved = "this is not open yet: enter opens it, and then ctrl+s saves it"

    def __init__(self, text: str = "", complaint: str = "") -> None:
        """`text` is an earlier paste, and `complaint` says why it could not be opened."""
        super().__init__("Paste a request", [KeyHint("enter", "open"), NEW_LINE, LEAVE])
        if len(text) >= MOST_CHARACTERS:
            text = ""
        self._text = text
        self._about = ("Paste or type JSON, Python, TypeScript, curl or an API error.", "dim")
        if complaint:
            self._about = (complaint, "error")

    def go_on_from(self, typed: dict[str, str]) -> None:
        self._box = _PasteBox(visible(with_line_feeds(typed.get("text", self._text))), numbered=True)

    def typed(self) -> dict[str, str]:
        text = hide_keys(hide_typed_tokens(self._box.text))
        return {"text": text} if text else {}

    def body(self) -> ComposeResult:
        yield Prose((self._about,), id="above", most=5)
        yield self._box

    def on_mount(self) -> None:
        if self._is_resumed:  # a key must not replace it
            self._box.move_cursor(self._box.document.end)
        else:
            self._box.select_all()
        self.note_typing()

    def action_open(self) -> None:
        self.answer(self._box.text)
