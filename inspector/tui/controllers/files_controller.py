"""Opens files, examples, sessions and pastes, goes between them, and reads the open log in the background."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from textual.message import Message

from inspector.api.path import spell
from inspector.api.wording import excerpt, plural, with_line_feeds
from inspector.base.errors import InputError
from inspector.editing.follower import LogFollower, LogSnapshot
from inspector.editing.recent import EXAMPLES, example_log, recent_files, remember, short_name
from inspector.editing.recovery import Backup, abandoned_backups
from inspector.editing.workspace import Tracking, Workspace, new_request
from inspector.lessons.courses import LESSON_SUFFIX, open_lesson, tour
from inspector.logs.claude_code.locations import claude_projects, recent_transcripts
from inspector.logs.log import Log
from inspector.logs.watch import LogChange
from inspector.present.report.finding_words import error_lines
from inspector.present.spans import stacked
from inspector.tui import gc_tuning
from inspector.tui.controller import Controller, flow
from inspector.tui.draft_offers import offer_backup, offer_for_open_file
from inspector.tui.host import Errand, Pasted, Place
from inspector.tui.keys import Mode
from inspector.tui.screens.dialogs import Page, file_picker, nearby_files
from inspector.tui.screens.welcome import Offer, Welcome

_RECENT = 5  # of each kind, so that the welcome screen fits in 24 lines
_QUOTED_ERROR = 300  # characters: the status line has four lines
_POLL = 0.05  # seconds between looks at an idle file: a new turn should show within 200 ms
_SLICE = 0.1  # seconds of reading between two redraws


@dataclass
class LogRead(Message, bubble=False):  # the app would hold its last message, and with it a whole log
    workspace: Workspace
    follower: LogFollower
    snapshot: LogSnapshot


class FilesController(Controller):
    """Each of its ways to open something gives False if the user backed out of it."""

    NAME = "files"

    _sessions_folder: Path | None = None  # if it is not Claude Code's
    _remarks: tuple[str, ...] = ()  # on the log, that the user has been told of

    def on_mount(self) -> None:
        self._tell_remarks()
        self.run_worker(self._follow(), group="following")

    async def handle(self, errand: Errand) -> bool:
        match errand:
            case "files":
                await self._greet_named_files()
            case "welcome":
                await self._welcome()
            case Pasted(text):
                await self._take_paste(text)
            case Path():
                self._sessions_folder = errand
                return await self._choose_session()
            case _:
                return False
        return True

    # The welcome screen

    @flow
    async def action_open(self) -> None:
        await self._welcome()

    async def _welcome(self) -> None:
        """Shows the welcome screen until something is open, or the user leaves."""
        while offer := await self.ask(Welcome(self._offers())):
            opening = offer.open or partial(self._open_paste, offer.label)
            try:
                if await opening():
                    return
            except InputError as error:
                await self.ask(Page("Cannot open it", ((str(error), "error"),)))

    def _offers(self) -> list[Offer]:
        offers = []
        for path, backup in abandoned_backups().items():
            offers.append(Offer("Unsaved", Path(backup.name).name, backup.gist, partial(self._recover, path, backup)))
        offers += [
            Offer("Learn", "A tour", "one request, explained in two minutes", self._open_tour),
            Offer("Learn", "Lessons", "two short courses; no API key needed", partial(self.host.delegate, "lessons")),
            Offer("Start", "Open a file…", "a request, log, transcript, HAR or cassette", self._pick_file),
            Offer("Start", "New request", "", partial(self._open_log, new_request())),
            Offer("Start", "Paste…", "JSON, code, curl or an API error", self._ask_for_paste),
        ]
        for name, (title, hint) in EXAMPLES.items():
            offers.append(Offer("Examples", title, hint, partial(self._open_example, name)))
        for workspace in self.host.files:
            if workspace.log.path or workspace.holds_work or workspace is not self.workspace:
                hint = "unsaved" if workspace.drafts.unsaved else ""
                offers.append(Offer("Open now", workspace.title, hint, partial(self._return_to, workspace)))
        for file in recent_files()[:_RECENT]:
            transcript = file if file.is_relative_to(claude_projects()) else None
            opener = partial(self.open_file, file)
            offers.append(Offer("Recent", file.name, short_name(file.parent), opener, transcript=transcript))
        transcripts = recent_transcripts(_RECENT)
        if transcripts:
            hint = "by cost, with what cache misses lost"
            offers.append(Offer("Claude Code", "All sessions…", hint, self._choose_session))
        for file in transcripts:
            offers.append(Offer("Claude Code", file.stem[:8], "", partial(self.open_file, file), transcript=file))
        return offers

    async def _return_to(self, workspace: Workspace) -> bool:
        self.host.files.show(workspace)
        return True

    # Opening

    async def _open_log(self, log: Log) -> bool:
        self.say(f"Reading {log.name}…", "dim")
        try:
            workspace = await asyncio.to_thread(Workspace.opened, log, self.host.options.ignore)
        finally:
            self.say("")
        self.host.files.open(workspace)
        unsaved = [other.title for other in self.host.files if other.drafts.unsaved]
        if unsaved:
            self.say(f"Still open, with unsaved changes: {', '.join(unsaved)}. `o` goes back.", "warning")
        return True

    async def _open_tour(self) -> bool:
        return await self.host.delegate(tour())

    async def _open_example(self, name: str) -> bool:
        return await self._open_log(example_log(name))

    async def open_file(self, file: Path) -> bool:
        if file.suffix == LESSON_SUFFIX:
            return await self.host.delegate(await asyncio.to_thread(open_lesson, file))
        await self._open_log(Log(str(file), self.host.options.defaults, followed=True))
        await self._greet()
        return True

    async def _greet_named_files(self) -> None:
        if len(self.host.files) > 1:
            self.say(f"{plural(len(self.host.files), 'file')} are open. `o` goes between them.", "dim")
        await self._greet()

    async def _greet(self) -> None:
        """Notes the open file as recent, and offers back what was left unsaved in it."""
        file = self.workspace.log.path
        if file:
            remember(file)
            await offer_for_open_file(self.host)

    async def _pick_file(self) -> bool:
        name = await self.ask(file_picker(await asyncio.to_thread(nearby_files)))
        if name is None:
            return False
        return await self.open_file(Path(os.path.expanduser(name)))

    async def _recover(self, path: Path, backup: Backup) -> bool:
        if os.path.isabs(backup.name) and os.path.exists(backup.name):
            with suppress(InputError):
                return await self.open_file(Path(backup.name))
        before = self.workspace
        await offer_backup(self.host, path, backup)
        return self.workspace is not before

    @flow
    async def action_sessions(self) -> None:
        await self._choose_session()

    async def _choose_session(self) -> bool:
        from inspector.tui.screens.sessions_screen import SessionsScreen

        words = self.host.options.sought
        session = await self.ask(SessionsScreen(self._sessions_folder or claude_projects(), words))
        if session is None or not await self.open_file(session.file):
            return False
        if session.found:
            await self.host.files.loaded(self.workspace, session.found.request)
            self.host.go_to_request(session.found.request)
            self.rows.needle = words
            self.rows.go_to(session.found.path, opened=True)
        return True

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
        """Opens pasted text, or explains it if it is an error. A file dropped on the terminal arrives as its path."""
        dropped = text.strip().strip("'\"")
        if os.path.exists(dropped):
            return await self.open_file(Path(dropped))
        text = with_line_feeds(text)
        try:
            return await self._open_log(Log(self._name_for_paste(), self.host.options.defaults, text))
        except InputError as problem:
            await self._explain(text, problem)
        return False

    async def _explain(self, text: str, problem: InputError) -> None:
        """Explains a paste that is an error of the API. For any other, raises why it could not be opened."""
        from inspector.rules.error_wordings import explain_error, unreadable

        error = await asyncio.to_thread(explain_error, text)
        if error is None:
            raise unreadable(problem, text) from None
        with suppress(InputError):  # the open request may not be the one that got it
            await self.host.delegate(Place(error.words))
        await self.ask(Page("An error of the API", stacked(error_lines(error))))

    def _name_for_paste(self) -> str:
        taken = {workspace.log.name for workspace in self.host.files if workspace.holds_work}
        name = "pasted request"
        numbers = count(2)
        while name in taken:
            name = f"pasted request {next(numbers)}"
        return name

    async def _take_paste(self, text: str) -> None:
        """Inserts the messages or tools of a paste on the main screen, opens it, or goes to the place it names."""
        from inspector.editing.pasted_parts import pasted_into

        self.say(f"Reading the paste, {plural(len(text), 'character')}…", "dim")
        edit = await asyncio.to_thread(pasted_into, self.workspace.draft.request, self.cursor, with_line_feeds(text))
        self.say("")
        if edit:
            self.host.apply(edit)
            self.say(f"Pasted at {spell(edit.path)}. `u` undoes it. To open a paste by itself, press `o` first.")
            return
        try:
            await self._open_paste(text)
        except InputError as error:
            try:
                await self.host.delegate(Place(text))
            except InputError:
                raise InputError(f"Cannot open the paste: {excerpt(str(error), _QUOTED_ERROR)}") from None

    # Following the open log

    async def _follow(self) -> None:
        while True:
            workspace = self.workspace
            follower = workspace.follower
            snapshot = None
            if follower.may_have_more:
                snapshot = await asyncio.to_thread(_read_on, follower)
            if snapshot:
                self.post_message(LogRead(workspace, follower, snapshot))
            else:
                await asyncio.sleep(_POLL)

    def on_log_read(self, event: LogRead) -> None:
        if event.follower is event.workspace.follower:
            self.host.files.accept(event.workspace, event.snapshot)
            self.host.refresh_status()
            self._catch_up()

    def mode_changed(self, mode: Mode) -> None:
        if mode is Mode.BROWSING:
            self._catch_up()

    def action_stick(self) -> None:
        if self.workspace.tracking is Tracking.ALWAYS:
            self.workspace.tracking = Tracking.OFF
            self.host.refresh_status()
        else:
            self.host.go_to_request(self.workspace.visible_reports[-1].number, Tracking.ALWAYS)

    def _catch_up(self) -> None:
        """Shows what has been read. It does so only between actions, so no edit can land on another request."""
        if self.host.mode is not Mode.BROWSING:
            return
        successor = self.workspace.follower.successor
        if successor and successor.is_loaded and not self.workspace.is_earlier_run:
            self._turn_to(successor)
        workspace = self.workspace
        if workspace.tracking is Tracking.ALWAYS:
            newest = workspace.visible_reports[-1].number
            if newest != workspace.number:
                self.host.go_to_request(newest, Tracking.ALWAYS)
        elif workspace.tracking is Tracking.ONCE_LOADED and not workspace.is_loading:
            self.host.go_to_request(len(workspace.reports))
        self._tell_remarks()

    def _turn_to(self, successor: LogFollower) -> None:
        workspace = self.workspace
        change = workspace.follower.replaced_by
        happened = f"{workspace.title} was {'rewritten' if change is LogChange.REVISED else change.value}"
        request_in_view = workspace.report.request
        if not workspace.continue_with(successor):
            workspace.is_earlier_run = True
            self.host.files.open_in_background(Workspace(successor))
            self.host.refresh_status()
            self.say(f"{happened}. Your work stays on its earlier contents, and `o` opens the new ones.", "warning")
            return
        if workspace.report.request.is_same(request_in_view):
            self.host.travel(self.view.at)
        else:
            self.host.go_to_request(workspace.number, workspace.tracking)
        self.set_timer(_SLICE, gc_tuning.collect_earlier_run)  # once the screen has let go of it
        if change is not LogChange.REVISED:
            self.say(f"{happened}. These are its new contents.", "warning")

    def _tell_remarks(self) -> None:
        snapshot = self.workspace.snapshot
        if self.workspace.is_loading or snapshot.remarks == self._remarks:
            return
        self._remarks = snapshot.remarks
        if snapshot.remarks:
            text, *others = snapshot.remarks
            if others:
                text += f" (and {plural(len(others), 'more remark')}; `inspector check` lists them)"
            self.say(text, "warning" if snapshot.has_problems else "dim")


def _read_on(follower: LogFollower) -> LogSnapshot | None:
    was_loading = not follower.is_loaded
    if not follower.advance(_SLICE):
        return None
    if was_loading:
        gc_tuning.exempt_what_was_read()
    return follower.snapshot()
