"""Offers back the drafts that an earlier run left unsaved."""

import asyncio
from functools import partial
from pathlib import Path

from inspector.editing.draft import Edit
from inspector.editing.recovery import Backup, BackupFile, abandoned_backups
from inspector.editing.workspace import Tracking, Workspace, new_request
from inspector.present.spans import sentence, stacked
from inspector.tui import pages
from inspector.tui.controller import Controller
from inspector.tui.dialogs import Page

_POLL = 0.05  # seconds between looks at a log that is still loading


class Recovering(Controller):
    NAME = "recovering"

    async def offer_for_open_file(self) -> None:
        workspace = self.workspace
        for path, backup in abandoned_backups().items():
            if backup.name == workspace.name:
                await self.offer(path, backup, workspace)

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
            changes = await self.in_thread(partial(pages.diff, original, request))
            offers = {"enter": "restore", "d": "delete it"}
            key = await self.ask(Page("Unsaved draft", stacked([sentence(about), (), changes]), offers, "not now"))
            if key == "d":
                file.delete()
            elif key == "enter":
                is_restored = True
                self.main.open(target)
                self.main.apply(Edit(request, self.cursor, "restore the draft"))
                target.drafts.keep_in(file, target.draft)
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
