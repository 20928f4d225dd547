"""Reads the open log in the background, and shows what arrives."""

import asyncio
from dataclasses import dataclass
from functools import partial

from textual.message import Message

from inspector.api.wording import plural
from inspector.editing.follower import LogFollower, LogSnapshot
from inspector.editing.workspace import Tracking, Workspace
from inspector.logs.watch import LogChange
from inspector.tui import gc_tuning
from inspector.tui.controller import Controller
from inspector.tui.modes import Mode

_POLL = 0.05  # seconds between looks at an idle file: a new turn should show within 200 ms
_SLICE = 0.1  # seconds of reading between two redraws


@dataclass
class LogRead(Message, bubble=False):  # the app would hold its last message, and with it a whole log
    workspace: Workspace
    follower: LogFollower
    snapshot: LogSnapshot


def _read_on(follower: LogFollower) -> LogSnapshot | None:
    was_loading = not follower.is_loaded
    if not follower.advance(_SLICE):
        return None
    if was_loading:
        gc_tuning.exempt_what_was_read()
    return follower.snapshot()


class Following(Controller):
    NAME = "following"

    _remarks: tuple[str, ...] = ()  # those that the user has been told of

    def on_mount(self) -> None:
        self._tell_remarks()
        self.run_worker(self._follow(), group="following")

    async def _follow(self) -> None:
        while True:
            workspace = self.workspace
            follower = workspace.follower
            snapshot = None
            if follower.may_have_more:
                snapshot = await self.in_thread(partial(_read_on, follower))
            if snapshot:
                self.post_message(LogRead(workspace, follower, snapshot))
            else:
                await asyncio.sleep(_POLL)

    def on_log_read(self, event: LogRead) -> None:
        if event.follower is event.workspace.follower:
            event.workspace.accept(event.snapshot)
            self.main.refresh_status()
            self._catch_up()

    def mode_changed(self, mode: Mode) -> None:
        if mode is Mode.BROWSING:
            self._catch_up()

    def action_stick(self) -> None:
        if self.workspace.tracking is Tracking.ALWAYS:
            self.workspace.tracking = Tracking.OFF
            self.main.refresh_status()
        else:
            self.main.go_to_request(self.workspace.visible_reports[-1].number, Tracking.ALWAYS)

    def _catch_up(self) -> None:
        """The request in view changes only between actions, so no edit can land on another one."""
        if self.main.mode is not Mode.BROWSING:
            return
        successor = self.workspace.follower.successor
        if successor and successor.is_loaded and not self.workspace.is_earlier_run:
            self._turn_to(successor)
        workspace = self.workspace
        if workspace.tracking is Tracking.ALWAYS:
            newest = workspace.visible_reports[-1].number
            if newest != workspace.number:
                self.main.go_to_request(newest, Tracking.ALWAYS)
        elif workspace.tracking is Tracking.ONCE_LOADED and not workspace.is_loading:
            self.main.go_to_request(len(workspace.reports))
        self._tell_remarks()

    def _turn_to(self, successor: LogFollower) -> None:
        workspace = self.workspace
        change = workspace.follower.replaced_by
        happened = f"{workspace.title} was {'rewritten' if change is LogChange.REVISED else change.value}"
        request_in_view = workspace.report.request
        if not workspace.continue_with(successor):
            workspace.is_earlier_run = True
            self.main.workspaces.append(Workspace(successor))
            self.main.refresh_status()
            self.say(f"{happened}. Your work stays on its earlier contents, and `o` opens the new ones.", "warning")
            return
        if workspace.report.request.is_same(request_in_view):
            self.main.travel(self.view.at)
        else:
            self.main.go_to_request(workspace.number, workspace.tracking)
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
