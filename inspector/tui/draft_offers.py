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
from inspector.tui.host import Host
from inspector.tui.screens import pages
from inspector.tui.screens.dialogs import Page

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


async def offer_for_open_file(host: Host) -> None:
    """Offers each draft that was left in the file in view."""
    workspace = host.workspace
    for path, backup in abandoned_backups().items():
        if backup.name == workspace.name:
            await offer_backup(host, path, backup, workspace)


def offer_for_held_request(host: Host) -> None:
    """Offers a draft of the request in view, if it was held and edited in an earlier run of the debugger."""
    request = host.workspace.report.request
    for path, backup in abandoned_backups().items():
        if backup.origin and backup.is_draft_of(request):
            in_this_run = replace(backup, number=host.workspace.number)
            host.start_flow(partial(offer_backup, host, path, in_this_run, host.workspace))
            return


async def offer_backup(host: Host, path: Path, backup: Backup, workspace: Workspace | None = None) -> None:
    """Offers a draft on its own request, if `workspace` still has that, and otherwise as a new request."""
    file = BackupFile(path)
    is_restored = False
    try:
        if not path.exists():  # another instance has dealt with it meanwhile
            return
        if workspace and await _has_its_request(host, workspace, backup):
            about = "These changes were never saved."
            target = workspace
            target.number = _number_in(workspace, backup)
            target.tracking = Tracking.OFF
            host.files.show(target)
        else:
            about = f"This draft of {Path(backup.name).name} was never saved. It opens as a request of its own."
            target = Workspace.read_whole(new_request(), host.options.ignore)
        original = target.draft.request
        request = backup.request(original)
        if request.is_same(original):  # typing must find the very request that the draft has
            request = original
        typed = _TypedText.of(backup, file, request)
        lines = [sentence(about), *_editor_notes(file), *_form_notes(backup)]
        if typed or request is not original or not backup.open_forms:
            lines += [(), *await asyncio.to_thread(_changes, original, request, typed)]
        offers = {"enter": "restore", "d": "delete it"}
        key = await host.ask(Page("Unsaved draft", stacked(lines), offers, "not now"))
        if key == "d":
            file.delete()
        elif key == "enter":
            is_restored = True
            host.files.open(target)
            host.apply(Edit(request, host.rows.cursor, "restore the draft", is_chat=backup.is_chat or None))
            target.draft.open_forms = target.draft.open_forms | backup.open_forms
            target.drafts.keep_in(file, target.draft)
            if typed:
                await _go_on_typing(host, typed.buffer, typed.text)
    finally:
        if not is_restored:
            file.release()


async def _has_its_request(host: Host, workspace: Workspace, backup: Backup) -> bool:
    await host.files.loaded(workspace, backup.number)
    if backup.origin and backup.number > len(workspace.reports):
        return False
    return backup.is_draft_of(workspace.reports[_number_in(workspace, backup) - 1].request)


def _number_in(workspace: Workspace, backup: Backup) -> int:
    """The number of the draft's request. One that was sent is numbered after the file's own, so it gets the last."""
    return max(1, min(backup.number, len(workspace.reports)))


async def _go_on_typing(host: Host, buffer: Buffer, text: str) -> None:
    """Applies text that an earlier run left unfinished, or shows it for mending if it cannot be read."""
    host.workspace.draft.unfinished = buffer.unfinished(text)
    try:
        host.apply(buffer.edit(text))
    except InputError:
        await host.editor.edit(buffer, text)
    else:
        host.workspace.draft.unfinished = None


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
