"""The base of the controllers, each of which carries out the keys of one subject."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, ClassVar, Concatenate, ParamSpec, TypeVar

from textual.screen import Screen
from textual.widget import Widget

from inspector.api.path import REPLY, Path
from inspector.api.request import Request
from inspector.editing.view import View
from inspector.editing.workspace import Workspace
from inspector.tui.host import Errand, Host, RequestRows
from inspector.tui.keys import Fact, Mode

if TYPE_CHECKING:
    from inspector.editing.forms.form import Form
    from inspector.live.debug.debug_run import DebugRun
    from inspector.live.send.dispatch import Submission

P = ParamSpec("P")
T = TypeVar("T")
C = TypeVar("C", bound="Controller")


class Controller(Widget):
    """Has an action for each of its keys, and hooks through which the main screen tells it what happens.

    It is a widget, so that it has messages, timers and worker groups of its own. Most take no room.
    One with a panel composes it, and sets `display` while it has something to show.
    """

    NAME: ClassVar[str]  # how the table of keys refers to it

    def __init__(self, host: Host) -> None:
        super().__init__(id=self.NAME)
        self.host = host
        self.display = False

    # For subclasses to override

    def workspace_changed(self, workspace: Workspace) -> None:
        """Called when another file is shown, before its view is."""

    def view_changed(self, view: View) -> None:
        """Called when the screen shows another request, draft or turn."""

    def mode_changed(self, mode: Mode) -> None:
        """Called when other keys begin to apply."""

    def agent_changed(self, run: "DebugRun | None") -> None:
        """Called when an agent is to be debugged or has got further, and with None once it is gone."""

    async def handle(self, errand: Errand) -> bool:
        """Sees to an errand. Gives False if it is another controller's, or if the user backed out."""
        return False

    def facts(self) -> set[Fact]:
        """The facts that hold now, of those that only this controller knows."""
        return set()

    async def may_quit(self) -> bool:
        """Asks the user about whatever quitting would lose."""
        return True

    # For subclasses to use

    @property
    def workspace(self) -> Workspace:
        return self.host.workspace

    @property
    def view(self) -> View:
        return self.host.view

    @property
    def rows(self) -> RequestRows:
        return self.host.rows

    @property
    def cursor(self) -> Path:
        return self.rows.cursor

    def say(self, text: str, role: str = "") -> None:
        self.host.say(text, role)

    async def ask(self, dialog: Screen[T]) -> T:
        return await self.host.ask(dialog)

    async def fill_in(self, form: "Form[T]") -> T | None:
        """Shows a form, and gives what was read from it, or None if the user backed out."""
        from inspector.tui.screens.form_dialog import FormDialog  # Textual's text area is slow to import

        return await self.ask(FormDialog(form))

    def submission(self, request: Request) -> "Submission":
        """A version of the draft, with all that sending it needs to know."""
        from inspector.live.send.dispatch import Submission  # the first paint does not need it

        workspace = self.workspace
        return Submission(request=request, origin=workspace.report, history=workspace.history, check=workspace.check)

    def join_reply(self) -> bool:
        """Puts the recorded reply that is shown after the messages among them. False if there is none."""
        edit = self.workspace.joining_reply()
        if edit:
            self.workspace.draft.apply(edit)
            self.host.travel(None)  # at once, unlike `apply`: the caller goes on from the cursor
            self.rows.go_to(edit.path)
        return edit is not None

    def drop_lead_in(self) -> None:
        """Takes a reply out of the messages again, if the action for which it joined them changed nothing."""
        if self.workspace.draft.drop_lead_in():
            self.host.show_draft(REPLY)


def flow(steps: Callable[Concatenate[C, P], Awaitable[object]]) -> Callable[Concatenate[C, P], None]:
    """Makes an action of steps that wait for a dialog or a worker. One runs at a time, and bad input ends it."""

    async def run(controller: C, /, *args: P.args, **kwargs: P.kwargs) -> None:
        try:
            await steps(controller, *args, **kwargs)
        finally:
            controller.drop_lead_in()

    @wraps(steps)
    def start(controller: C, /, *args: P.args, **kwargs: P.kwargs) -> None:
        controller.host.start_flow(partial(run, controller, *args, **kwargs))

    return start
