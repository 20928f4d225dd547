"""Offers back the drafts that an earlier run left unsaved."""

import asyncio
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from inspector.api.request import Request
from inspector.api.wording import excerpt
from inspector.base.errors import InputError
from inspector.editing.buffer import Buffer, reopened
from inspector.editing.draft import Edit
from inspector.editing.external_editor import without_added_newline
from inspector.editing.recovery import Backup, BackupFile, abandoned_backups
from inspector.editing.workspace import Tracking, Workspace, new_request
from inspector.present.spans import Spans, sentence, stacked
from inspector.tui.controller import Controller
from inspector.tui.controllers.typing import Typing
from inspector.tui.screens import pages
from inspector.tui.screens.dialogs import Page

_POLL = 0.05  # seconds between looks at a log that is still loading
_QUOTED = 70  # characters of a field


class _TypedText(NamedTuple):
    """What was in an editor, beside the draft."""

    buffer: Buffer
    text: str

    @classmethod
    def of(cls, backup: Backup, file: BackupFile, request: Request) -> "_TypedText | None":
        text = file.text_of(backup.unfinished) if backup.unfinished else None
        if backup.unfinished is None or text is None:
            return None
        buffer = reopened(request, backup.unfinished)
        return cls(buffer, buffer.masked(without_added_newline(text, buffer.text)))


def _changes(original: Request, request: Request, typed: _TypedText | None) -> list[Spans]:
    if typed is None:
        return [pages.diff(original, request)]
    try:
        return [pages.diff(original, typed.buffer.edit(typed.text).request)]
    except InputError as error:
        lines = [sentence(f"You were editing {typed.buffer.title}. It opens as you left it:"), ((str(error), "error"),)]
    if request is original:
        return lines
    return [*lines, (), pages.diff(original, request)]


def _form_notes(backup: Backup) -> list[Spans]:
    lines: list[Spans] = []
    for title, typed in backup.open_forms.items():
        lines.append(sentence(f"You were typing in “{title}”. Restore the draft and open that again to go on:"))
        lines += [((f"  {excerpt(text, _QUOTED)}", "dim"),) for text in typed.values()]
    return lines


def _editor_notes(file: BackupFile) -> list[Spans]:
    return [((f"Your editor may have kept more in {left}", "warning"),) for left in file.left_by_editor()]


class Recovering(Controller):
    NAME = "recovering"

    async def offer_for_open_file(self) -> None:
        workspace = self.workspace
        for path, backup in abandoned_backups().items():
            if backup.name == workspace.name:
                await self.offer(path, backup, workspace)

    def offer_for_held_request(self) -> None:
        """If the same request was held and edited in an earlier run of the debugger."""
        request = self.workspace.report.request
        for path, backup in abandoned_backups().items():
            if backup.origin and backup.is_draft_of(request):
                in_this_run = replace(backup, number=self.workspace.number)
                self.main.start_flow(partial(self.offer, path, in_this_run, self.workspace))
                return

    async def offer(self, path: Path, backup: Backup, workspace: Workspace | None = None) -> None:
        """On the request that it is a draft of, if `workspace` still has that, and otherwise as a new request."""
        file = BackupFile(path)
        is_restored = False
        try:
            if not path.exists():  # another instance has dealt with it meanwhile
                return
            if workspace and await self._has_its_request(workspace, backup):
                about = "These changes were never saved."
                target = workspace
                target.number = self._number_in(workspace, backup)
                target.tracking = Tracking.OFF
                self.main.switch(target)
            else:
                about = f"This draft of {Path(backup.name).name} was never saved. It opens as a request of its own."
                target = Workspace.read_whole(new_request(), self.main.options.ignore)
            original = target.draft.request
            request = backup.request(original)
            if request.is_same(original):  # typing must find the very request that the draft has
                request = original
            typed = _TypedText.of(backup, file, request)
            lines = [sentence(about), *_editor_notes(file), *_form_notes(backup)]
            if typed or request is not original or not backup.open_forms:
                lines += [(), *await self.in_thread(partial(_changes, original, request, typed))]
            offers = {"enter": "restore", "d": "delete it"}
            key = await self.ask(Page("Unsaved draft", stacked(lines), offers, "not now"))
            if key == "d":
                file.delete()
            elif key == "enter":
                is_restored = True
                self.main.open(target)
                self.main.apply(Edit(request, self.cursor, "restore the draft"))
                target.draft.open_forms = target.draft.open_forms | backup.open_forms
                target.drafts.keep_in(file, target.draft)
                if typed:
                    await self.main.controller(Typing).go_on_with(typed.buffer, typed.text)
        finally:
            if not is_restored:
                file.release()

    async def _has_its_request(self, workspace: Workspace, backup: Backup) -> bool:
        while workspace is self.workspace and workspace.is_loading and len(workspace.reports) < backup.number:
            await asyncio.sleep(_POLL)
        if backup.origin and backup.number > len(workspace.reports):
            return False
        return backup.is_draft_of(workspace.reports[self._number_in(workspace, backup) - 1].request)

    def _number_in(self, workspace: Workspace, backup: Backup) -> int:
        """A draft that was sent is numbered after the file's own requests."""
        return max(1, min(backup.number, len(workspace.reports)))
