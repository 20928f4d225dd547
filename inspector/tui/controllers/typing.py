"""The keys that open part of the request in the editor panel, in a form or in $EDITOR."""

import asyncio
from functools import partial
from importlib import import_module
from pathlib import Path as File
from typing import TYPE_CHECKING, TypeVar

from textual.app import SuspendNotSupported

from inspector.api.path import Path, spell
from inspector.base.errors import InputError
from inspector.editing.buffer import Buffer, WholeRequestBuffer, buffer_for, is_large
from inspector.editing.draft import Edit
from inspector.editing.edits import with_needed_betas
from inspector.editing.external_editor import run_editor, saved_text, without_added_newline
from inspector.editing.forms.form import Form
from inspector.editing.forms.settings import settings_form
from inspector.editing.forms.tools import definition_path, tool_form
from inspector.present.spans import sentence, stacked
from inspector.tui.controller import Controller, flow
from inspector.tui.modes import Mode
from inspector.tui.screens.dialogs import Page

if TYPE_CHECKING:
    from inspector.tui.widgets.editor import Editor

T = TypeVar("T")

_PRELOAD_DELAY = 0.3  # seconds after the start, by when the screen has settled


class Typing(Controller):
    NAME = "typing"

    editor: "Editor | None" = None
    _typing_ended: asyncio.Event
    _typed_at: Path = ()

    def on_mount(self) -> None:
        self.set_timer(_PRELOAD_DELAY, self._preload)

    def _preload(self) -> None:
        """Importing the editor and the forms would hold up the first key that needs them."""
        self.run_worker(partial(import_module, "inspector.tui.screens.form_dialog"), group="preload", thread=True)

    @flow
    async def action_edit(self) -> None:
        request = self.workspace.draft.request
        cursor = self.cursor_in_draft()
        tool = definition_path(request, cursor)
        if not cursor:
            await self._edit_settings()
        elif tool:
            await self._edit_tool(tool)
        else:
            await self.edit(buffer_for(request, cursor))

    @flow
    async def action_edit_json(self) -> None:
        await self.edit(buffer_for(self.workspace.draft.request, self.cursor_in_draft(), as_json=True))

    @flow
    async def action_settings(self) -> None:
        await self._edit_settings()

    @flow
    async def action_external_row(self) -> None:
        await self._edit_externally(buffer_for(self.workspace.draft.request, self.cursor_in_draft()))

    @flow
    async def action_external_request(self) -> None:
        await self._edit_externally(WholeRequestBuffer(self.workspace.draft.request, self.cursor))

    def action_close(self) -> None:
        self.close()

    # Forms

    async def fill_in(self, form: Form[T]) -> T | None:
        from inspector.tui.screens.form_dialog import FormDialog

        return await self.ask(FormDialog(form))

    async def _edit_settings(self) -> None:
        from inspector.tui.screens.form_dialog import FormDialog

        dialog = FormDialog(settings_form(self.workspace.draft.request), offers_json=True)
        edit = await self.ask(dialog)
        if edit:
            await self._take_form(edit, (), goes_on_as_json=dialog.wants_json)

    async def _edit_tool(self, path: Path) -> None:
        from inspector.tui.screens.form_dialog import FormDialog

        request = self.workspace.draft.request
        form = tool_form(f"The tool at {spell(path)}", request.get(*path), verb="apply", inline=path[0] != "tools")
        dialog = FormDialog(form, offers_json=True)
        definition = await self.ask(dialog)
        if definition:
            edited = with_needed_betas(request, request.set(path, definition))
            edit = Edit(edited, self.cursor, f"edit {spell(path)}")
            await self._take_form(edit, path, goes_on_as_json=dialog.wants_json)

    async def _take_form(self, edit: Edit, path: Path, *, goes_on_as_json: bool) -> None:
        self.main.apply(edit)
        if goes_on_as_json:
            await self.edit(buffer_for(self.workspace.draft.request, path, as_json=True))

    # The panel

    async def go_on_with(self, buffer: Buffer, text: str) -> None:
        """Text that an earlier run left unfinished. What can be read is applied, and the rest is shown for mending."""
        self.workspace.draft.unfinished = buffer.unfinished(text)
        try:
            self.main.apply(buffer.edit(text))
        except InputError:
            await self.edit(buffer, text)
        else:
            self.workspace.draft.unfinished = None

    async def edit(self, buffer: Buffer, text: str | None = None) -> None:
        """Returns when the editor has closed. Every key in between changes the draft."""
        from inspector.tui.widgets.editor import Editor

        if text is None:
            text = buffer.text
        if is_large(text):
            page = Page("Too large", sentence("This is too large to edit here."), {"enter": "open $EDITOR"})
            if await self.ask(page):
                await self._edit_externally(buffer, text)
            return
        self.main.show_draft(buffer.cursor)
        self.editor = Editor(buffer, text)
        self._typing_ended = asyncio.Event()
        self.main.request_view.can_focus = False  # a click must not take the keys away
        self.display = True
        await self.mount(self.editor)
        with self.main.in_mode(Mode.TYPING):
            await self._typing_ended.wait()

    def on_text_area_changed(self) -> None:
        if self._take_typing():
            self.call_after_refresh(self._show_typing)  # the typed character comes first

    def _take_typing(self) -> bool:
        """Whether the text could be read. If not, it is kept beside the draft, and so is in its backup."""
        editor = self.editor
        if editor is None:
            return False
        draft = self.workspace.draft
        edit = editor.read()
        if edit is None:
            draft.unfinished = editor.buffer.unfinished(editor.text)
            return False
        draft.amend(editor.buffer.request, edit)
        draft.unfinished = None
        self._typed_at = edit.path
        return True

    def _show_typing(self) -> None:
        if self.editor and self.view.request is not self.workspace.draft.request:
            self.main.show_draft(self._typed_at)

    def close(self) -> bool:
        """False if the editor stays open, to warn of text that would be lost."""
        editor = self.editor
        if editor is None:
            return True
        if not self._take_typing() and not editor.warned:
            editor.warned = True
            self.say("The JSON is not valid. Mend it, or press Esc again to keep the last valid version.", "warning")
            return False
        self._show_typing()
        self.workspace.draft.unfinished = None
        self.editor = None
        self.display = False
        editor.remove()
        self.main.request_view.can_focus = True
        self.main.set_focus(self.main.request_view)
        self._typing_ended.set()
        return True

    # $EDITOR

    async def _edit_externally(self, buffer: Buffer, text: str | None = None) -> None:
        """The editor's file stays in the backup until its text is taken or dropped, however the app ends."""
        workspace = self.workspace
        given = buffer.text if text is None else text
        file = workspace.drafts.hand_to_editor(workspace.report, buffer.unfinished(None), given)
        while True:
            failure = self._run_editor(file)
            try:
                edited = without_added_newline(saved_text(file), buffer.text)
                edit = buffer.edit(edited)
            except InputError as error:
                if await self._drops_unreadable(error, failure):
                    break
            else:
                if failure and edited == buffer.text:
                    self.say(str(failure), "error")
                elif not failure or await self._takes_in_spite_of(failure):
                    self.main.apply(edit)
                break
        workspace.draft.unfinished = None

    async def _drops_unreadable(self, error: InputError, failure: InputError | None) -> bool:
        causes = stacked(((str(each), "error"),) for each in (failure, error) if each)
        return bool(await self.ask(Page("Cannot read it", causes, {"d": "drop these changes"}, "edit again")))

    async def _takes_in_spite_of(self, failure: InputError) -> bool:
        """That status may be the user's way to call the edit off, or the editor may have been killed."""
        about = sentence(f"{failure} It had saved changes.")
        return bool(await self.ask(Page("The editor failed", about, {"enter": "take the changes"}, "drop them")))

    def _run_editor(self, file: File) -> InputError | None:
        try:
            with self.app.suspend():
                return run_editor(file)
        except SuspendNotSupported:
            return InputError("This terminal cannot hand over to $EDITOR.")
