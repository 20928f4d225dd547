"""Keeps the user's work: the key that saves, the backups of drafts, and the question on quitting."""

import asyncio
from functools import partial
from pathlib import Path

from inspector.base.errors import InputError
from inspector.editing import saving
from inspector.editing.recent import remember
from inspector.editing.workspace import Workspace
from inspector.logs.log import Document
from inspector.tui.controller import Controller
from inspector.tui.controllers.typing import Typing
from inspector.tui.screens.dialogs import Ask, Page

_BACKUP_INTERVAL = 0.5  # seconds: the most typing that a crash can cost


class Saving(Controller):
    NAME = "saving"

    _is_saving = False
    _backup_failure = ""

    def on_mount(self) -> None:
        self.run_worker(self._keep_backing_up(), group="backups")

    # Saving

    def action_save(self) -> None:
        """It is no flow, so it also works during one, as when a reply is streaming."""

        async def save() -> None:
            try:
                with self.main.reporting_errors():
                    await self.save()
            finally:
                self._is_saving = False

        if not self._is_saving and self.main.controller(Typing).close():
            self._is_saving = True
            self.run_worker(save(), group="saving")

    async def save(self, *, rename: bool = False) -> bool:
        """False if the user backed out."""
        workspace = self.workspace
        draft = workspace.draft
        document = draft.document
        if document and not rename:
            file = document.path
        else:
            name = await self.ask(Ask("Save as", value=self.suggested_name(".json"), verb="save"))
            if not name:
                return False
            file = saving.file_named(name)
        if not await self.may_write(file, document):
            return False
        workspace.save(draft, file)
        remember(file)
        self.main.refresh_status()
        said = f"Saved {file}."
        if self.view.answer and self.view.answer.content:
            said += " The reply is not in it until `A` appends it."
        self.say(said, "good")
        return True

    def suggested_name(self, suffix: str) -> str:
        if self.workspace.log.is_authored:
            return f"request{suffix}"
        return f"request-{self.workspace.number}{suffix}"

    async def may_write(self, file: Path, document: Document | None = None) -> bool:
        if not await self.in_thread(partial(saving.would_replace, file, document)):
            return True
        why = "already exists"
        if document and document.path == file:
            why = "has changed since it was opened"
        return bool(await self.ask(Page("Replace the file?", ((f"{file} {why}.", ""),), {"y": "replace it"})))

    # Backups

    async def _keep_backing_up(self) -> None:
        """By the clock, and not after a pause in the typing, which may never come."""
        while True:
            await asyncio.sleep(_BACKUP_INTERVAL)
            for workspace in list(self.main.workspaces):
                if workspace.drafts.need_backup:
                    await self._back_up(workspace)

    async def _back_up(self, workspace: Workspace) -> None:
        try:
            await self.in_thread(workspace.drafts.back_up)
        except InputError as error:
            if str(error) != self._backup_failure:
                self.say(f"The draft has no backup: {error}", "warning")
            self._backup_failure = str(error)
        else:
            self._backup_failure = ""

    # Quitting

    async def may_quit(self) -> bool:
        while unsaved := [workspace for workspace in self.main.workspaces if workspace.drafts.unsaved]:
            names = ", ".join(workspace.title for workspace in unsaved)
            offers = {}
            if unsaved == [self.workspace] and self.workspace.draft.unsaved and self.main.is_active:
                offers["s"] = "save"
            offers |= {"k": "keep for next time", "d": "discard"}
            page = Page("Unsaved changes", ((f"There are unsaved changes to {names}.", ""),), offers)
            match await self.ask(page):
                case "s":  # and ask again, if another request of the log has a draft too
                    if not self.main.controller(Typing).close() or not await self.save():
                        return False
                case "k":
                    self._keep(unsaved)
                    return True
                case "d":
                    for workspace in unsaved:
                        workspace.drafts.discard()
                case _:
                    return False
        return True

    def _keep(self, workspaces: list[Workspace]) -> None:
        try:
            for workspace in workspaces:
                workspace.drafts.back_up()
        except InputError as error:
            raise InputError(f"The draft cannot be kept: {error}") from None
