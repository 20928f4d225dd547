"""A controller carries out one group of keys on the main screen."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, ClassVar, Concatenate, ParamSpec, TypeVar

from textual.screen import Screen
from textual.widget import Widget

from inspector.api.path import REPLY, Path
from inspector.base.errors import InputError
from inspector.editing.view import View
from inspector.editing.workspace import Workspace
from inspector.tui.modes import Fact, Mode
from inspector.tui.screens.dialogs import TypingDialog

if TYPE_CHECKING:
    from inspector.tui.main_screen import MainScreen

P = ParamSpec("P")
T = TypeVar("T")
C = TypeVar("C", bound="Controller")


class Controller(Widget):
    """It is a widget, so that it has messages, timers and worker groups of its own.

    Most take no room. One with a panel composes it, and sets `display` while it has something to show.
    """

    NAME: ClassVar[str]  # how the table of keys refers to it

    def __init__(self, main: "MainScreen") -> None:
        super().__init__(id=self.NAME)
        self.main = main
        self.display = False

    def on_mount(self) -> None:
        self.watch(self.main, "workspace", self.workspace_changed, init=False)
        self.watch(self.main, "view", self.view_changed, init=False)
        self.watch(self.main, "mode", self.mode_changed, init=False)

    # For subclasses to override

    def workspace_changed(self, workspace: Workspace) -> None:
        """Another file is open. Its view follows."""

    def view_changed(self, view: View) -> None:
        """The screen shows another request, draft or turn."""

    def mode_changed(self, mode: Mode) -> None:
        """Other keys apply."""

    def facts(self) -> set[Fact]:
        """Those that only this controller knows."""
        return set()

    async def may_quit(self) -> bool:
        """Asks the user about whatever quitting would lose."""
        return True

    # For subclasses to use

    @property
    def workspace(self) -> Workspace:
        return self.main.workspace

    @property
    def view(self) -> View:
        return self.main.view

    @property
    def cursor(self) -> Path:
        return self.main.cursor

    def cursor_in_draft(self) -> Path:
        if self.cursor[:1] == REPLY:
            raise InputError("The reply is not part of the request yet. `A` appends it.")
        return self.cursor

    def say(self, text: str, role: str = "") -> None:
        self.main.say(text, role)

    async def ask(self, dialog: Screen[T]) -> T:
        if isinstance(dialog, TypingDialog):
            dialog.keep_in(self.workspace.draft)
        return await self.app.push_screen_wait(dialog)

    async def in_thread(self, work: Callable[[], T]) -> T:
        """`work` must change nothing that is shown."""
        return await asyncio.to_thread(work)


def flow(steps: Callable[Concatenate[C, P], Awaitable[object]]) -> Callable[Concatenate[C, P], None]:
    """An action that waits for a dialog or a worker. One runs at a time, and bad input ends it with a message."""

    @wraps(steps)
    def start(controller: C, /, *args: P.args, **kwargs: P.kwargs) -> None:
        controller.main.start_flow(partial(steps, controller, *args, **kwargs))

    return start
