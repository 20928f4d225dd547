"""Puts the debugger on the main screen for as long as a lesson's agent runs."""

import asyncio
from contextlib import ExitStack
from typing import TYPE_CHECKING

from inspector.editing.workspace import Workspace
from inspector.lessons.bundled_agent import running_agent
from inspector.tui.debugging.controller import Debugging

if TYPE_CHECKING:
    from inspector.tui.controller import Controller


class LessonAgent:
    def __init__(self, teaching: "Controller") -> None:
        self._main = teaching.main
        self._cleanup = ExitStack()
        self._run = self._cleanup.enter_context(running_agent())
        self._debugging = Debugging(self._main, self._run)
        self._main.controllers[Debugging.NAME] = self._debugging
        self._main.mount(self._debugging, before=teaching)

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._run.status

    def owns(self, workspace: Workspace) -> bool:
        return workspace.log.name == self._run.recorder.journal.file.name

    def leave_screen(self) -> None:
        main = self._main
        del main.controllers[Debugging.NAME]
        self._debugging.remove()
        main.workspaces = [workspace for workspace in main.workspaces if not self.owns(workspace)]

    async def stop(self) -> None:
        """On a thread, since the agent gets a moment to end by itself."""
        await asyncio.to_thread(self._cleanup.close)
