"""Opens files, examples and pastes, and goes between those that are open."""

import os
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from inspector.api.wording import excerpt, plural, with_line_feeds
from inspector.base.errors import InputError
from inspector.editing.recent import recent_files, remember, short_name
from inspector.editing.recovery import Backup, abandoned_backups
from inspector.editing.workspace import Workspace, new_request
from inspector.lessons.courses import LESSON_SUFFIX, open_lesson, tour
from inspector.lessons.example_files import EXAMPLES, TOUR, example_log
from inspector.logs.claude_code.locations import claude_projects, recent_transcripts
from inspector.logs.log import Log
from inspector.tui.controller import Controller, flow
from inspector.tui.controllers.accounting import Accounting
from inspector.tui.controllers.moving import Moving
from inspector.tui.controllers.recovering import Recovering
from inspector.tui.controllers.teaching import Teaching
from inspector.tui.screens.dialogs import Page, file_picker, nearby_files
from inspector.tui.screens.welcome import Offer, Welcome

_RECENT = 5  # of each kind, so that the welcome screen fits in 24 lines
_QUOTED_ERROR = 300  # characters: the status line has four lines


class Opening(Controller):
    """Each way of opening something returns False if the user backed out of it."""

    NAME = "opening"

    @flow
    async def begin(self) -> None:
        """With the files that the command line named."""
        if len(self.main.workspaces) > 1:
            self.say(f"{plural(len(self.main.workspaces), 'file')} are open. `o` goes between them.", "dim")
        await self._greet()

    @flow
    async def action_open(self) -> None:
        await self.welcome()

    async def welcome(self) -> None:
        """Until something is open, or the user leaves."""
        while offer := await self.ask(Welcome(self._offers())):
            opening = offer.open or partial(self._open_paste, offer.label)
            try:
                if await opening():
                    return
            except InputError as error:
                await self.ask(Page("Cannot open it", ((str(error), "error"),)))
        self.main.remove_class("vacant")

    def _offers(self) -> list[Offer]:
        offers = []
        for path, backup in abandoned_backups().items():
            offers.append(Offer("Unsaved", Path(backup.name).name, backup.gist, partial(self._recover, path, backup)))
        offers += [
            Offer("Start", "Lessons", "short ones; no API key needed", self.main.controller(Teaching).choose),
            Offer("Start", "Open a file…", "a request, log, transcript, HAR or cassette", self._pick_file),
            Offer("Start", "New request", "", partial(self.open_log, new_request())),
            Offer("Start", "Paste…", "JSON, a Python call or a curl command", self._ask_for_paste),
        ]
        for name, (title, hint) in EXAMPLES.items():
            offers.append(Offer("Examples", title, hint, partial(self._open_example, name)))
        for workspace in self.main.workspaces:
            if workspace.log.path or workspace.holds_work or workspace is not self.workspace:
                hint = "unsaved" if workspace.drafts.unsaved else ""
                offers.append(Offer("Open now", workspace.title, hint, partial(self._return_to, workspace)))
        for file in recent_files()[:_RECENT]:
            transcript = file if file.is_relative_to(claude_projects()) else None
            opener = partial(self.open_file, file)
            offers.append(Offer("Recent", file.name, short_name(file.parent), opener, transcript=transcript))
        transcripts = recent_transcripts(_RECENT)
        if transcripts:
            choose = self.main.controller(Accounting).choose_session
            offers.append(Offer("Claude Code", "All sessions…", "by cost, with what cache misses lost", choose))
        for file in transcripts:
            offers.append(Offer("Claude Code", file.stem[:8], "", partial(self.open_file, file), transcript=file))
        return offers

    async def _return_to(self, workspace: Workspace) -> bool:
        self.main.switch(workspace)
        return True

    async def open_log(self, log: Log) -> bool:
        self.say(f"Reading {log.name}…", "dim")
        try:
            workspace = await self.in_thread(partial(Workspace.opened, log, self.main.options.ignore))
        finally:
            self.say("")
        self.main.open(workspace)
        unsaved = [other.title for other in self.main.workspaces if other.drafts.unsaved]
        if unsaved:
            self.say(f"Still open, with unsaved changes: {', '.join(unsaved)}. `o` goes back.", "warning")
        return True

    async def _open_example(self, name: str) -> bool:
        if name == TOUR:
            return await self.main.controller(Teaching).open(tour())
        return await self.open_log(example_log(name))

    async def open_file(self, file: Path) -> bool:
        if file.suffix == LESSON_SUFFIX:
            return await self.main.controller(Teaching).open(await self.in_thread(partial(open_lesson, file)))
        await self.open_log(Log(str(file), self.main.options.defaults, followed=True))
        await self._greet()
        return True

    async def _greet(self) -> None:
        """Notes the open file as recent, and offers back what was left unsaved in it."""
        file = self.workspace.log.path
        if file:
            remember(file)
            await self.main.controller(Recovering).offer_for_open_file()

    async def _pick_file(self) -> bool:
        name = await self.ask(file_picker(await self.in_thread(nearby_files)))
        if name is None:
            return False
        return await self.open_file(Path(os.path.expanduser(name)))

    async def _recover(self, path: Path, backup: Backup) -> bool:
        if os.path.isabs(backup.name) and os.path.exists(backup.name):
            with suppress(InputError):
                return await self.open_file(Path(backup.name))
        before = self.workspace
        await self.main.controller(Recovering).offer(path, backup)
        return self.workspace is not before

    # Pastes

    async def _ask_for_paste(self) -> bool:
        from inspector.tui.widgets.editor import PasteDialog

        dialog = PasteDialog()
        while text := await self.ask(dialog):
            try:
                return await self._open_paste(text)
            except InputError as error:
                dialog = PasteDialog(text, str(error))
        return False

    async def _open_paste(self, text: str) -> bool:
        """A file that is dropped on the terminal arrives as its path."""
        dropped = text.strip().strip("'\"")
        if os.path.exists(dropped):
            return await self.open_file(Path(dropped))
        return await self.open_log(Log(self._name_for_paste(), self.main.options.defaults, with_line_feeds(text)))

    def _name_for_paste(self) -> str:
        taken = {workspace.log.name for workspace in self.main.workspaces if workspace.holds_work}
        name = "pasted request"
        numbers = count(2)
        while name in taken:
            name = f"pasted request {next(numbers)}"
        return name

    @flow
    async def take_paste(self, text: str) -> None:
        """On the main screen, a paste is a request to open, or else an API error to go to."""
        try:
            await self._open_paste(text)
        except InputError as error:
            try:
                self.main.controller(Moving).go_to_named(text)
            except InputError:
                raise InputError(f"Cannot open the paste: {excerpt(str(error), _QUOTED_ERROR)}") from None
