"""The panel in which part of the request is typed, and the hand-over to $EDITOR."""

import asyncio
from functools import partial
from importlib import import_module
from pathlib import Path as File
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported
from textual.widget import Widget

from inspector.api.path import Path
from inspector.api.secrets import hide_keys, hide_typed_tokens
from inspector.base.errors import InputError
from inspector.editing.buffer import Buffer, is_large
from inspector.editing.external_editor import run_editor, saved_text, without_added_newline
from inspector.present.spans import Spans, sentence, stacked
from inspector.tui.host import Host
from inspector.tui.keys import Mode
from inspector.tui.screens.dialogs import Page

if TYPE_CHECKING:
    from inspector.tui.widgets.editor import Editor

_PRELOAD_DELAY = 0.3  # seconds after the start, by when the screen has settled


class EditorPanel(Widget):
    """Shows while text is being typed. It is the main screen's `TextEditor`."""

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.display = False
        self.editor: Editor | None = None
        self._host = host
        self._typing_ended = asyncio.Event()
        self._typed_at: Path = ()

    def on_mount(self) -> None:
        self.set_timer(_PRELOAD_DELAY, self._preload)

    def _preload(self) -> None:
        """Imports the editor and the forms, which would otherwise hold up the first key that needs them."""
        self.run_worker(partial(import_module, "inspector.tui.screens.form_dialog"), group="preload", thread=True)

    # The panel

    async def edit(self, buffer: Buffer, text: str | None = None) -> None:
        """Opens the editor, and waits until it has closed. Every key in between changes the draft."""
        from inspector.tui.widgets.editor import Editor

        left = self._left_in(buffer)
        if text is None:
            text = left or buffer.text
        if is_large(text):
            page = Page("Too large", sentence("This is too large to edit here."), {"enter": "open $EDITOR"})
            if await self._host.ask(page):
                await self.edit_externally(buffer, text)
            return
        self._host.show_draft(buffer.cursor)
        self.editor = Editor(buffer, text, is_resumed=text == left)
        self._typing_ended = asyncio.Event()
        self.display = True
        await self.mount(self.editor)
        with self._host.in_mode(Mode.TYPING):
            await self._typing_ended.wait()

    def on_text_area_changed(self) -> None:
        if self._take_typing():
            self.call_after_refresh(self._show_typing)  # the typed character comes first

    def _take_typing(self) -> bool:
        """Applies the text, if it can be read. If not, it is kept beside the draft, and so is in its backup."""
        editor = self.editor
        if editor is None:
            return False
        draft = self._host.workspace.draft
        edit = editor.read()
        if edit is None:
            draft.unfinished = editor.buffer.unfinished(editor.text)
            return False
        draft.amend(editor.buffer.request, edit)
        draft.unfinished = None
        self._typed_at = edit.path
        return True

    def _show_typing(self) -> None:
        if self.editor and self._host.view.request is not self._host.workspace.draft.request:
            self._host.show_draft(self._typed_at)

    def accept(self) -> bool:
        """Closes the editor if its text can be read. Gives False if it stays open."""
        if self.editor and not self._take_typing():
            self._host.say("This cannot be read yet. Correct it, or press `esc` to leave it for later.", "warning")
            return False
        self.close()
        return True

    def close(self) -> None:
        """Closes the editor. Text that cannot be read is there again when the same thing is next edited."""
        editor = self.editor
        if editor is None:
            return
        self._set_aside(editor.buffer, None if self._take_typing() else editor.text)
        self._show_typing()
        self.editor = None
        self.display = False
        editor.remove()
        self._host.rows.take_focus()
        self._typing_ended.set()

    def _left_in(self, buffer: Buffer) -> str | None:
        return self._host.workspace.draft.open_forms.get(buffer.heading, {}).get("text")

    def _set_aside(self, buffer: Buffer, text: str | None) -> None:
        """Keeps text that the draft has not taken. With None, forgets what was kept."""
        draft = self._host.workspace.draft
        draft.unfinished = None
        draft.note_form(buffer.heading, {"text": hide_keys(hide_typed_tokens(text))} if text else {})
        if text:
            self._host.say(f"Not applied. Your text is there again when you go back to {buffer.heading}.", "warning")

    # $EDITOR

    async def edit_externally(self, buffer: Buffer, text: str | None = None) -> None:
        """Runs $EDITOR on the text. Its file stays in the backup until it is taken or dropped, however the app ends."""
        workspace = self._host.workspace
        given = text or self._left_in(buffer) or buffer.text
        file = workspace.drafts.hand_to_editor(workspace.report, buffer.unfinished(None), given)
        while True:
            failure = self._run_editor(file)
            edited = None
            try:
                edited = without_added_newline(saved_text(file), buffer.text)
                edit = buffer.edit(edited)
            except InputError as error:
                causes = stacked(((str(each), "error"),) for each in (failure, error) if each)
                key = await self._ask_what_now("Cannot read it", causes, "edit again")
                if key == "enter":
                    continue
            else:
                key = "enter"
                if failure and edited == buffer.text:
                    self._host.say(str(failure), "error")
                elif failure:  # it may have been called off, or killed
                    about = sentence(f"{failure} It had saved changes.")
                    key = await self._ask_what_now("The editor failed", about, "take the changes")
                if key == "enter":
                    self._host.apply(edit)
            if key or edited is not None:  # else the file, which is no text, stays in the backup
                self._set_aside(buffer, None if key else edited)
            return

    async def _ask_what_now(self, title: str, about: Spans, verb: str) -> str | None:
        return await self._host.ask(Page(title, about, {"enter": verb, "d": "drop the changes"}, "leave for later"))

    def _run_editor(self, file: File) -> InputError | None:
        try:
            with self.app.suspend():
                return run_editor(file)
        except SuspendNotSupported:
            return InputError("This terminal cannot hand over to $EDITOR.")
