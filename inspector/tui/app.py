"""The app: how it starts and how it ends."""

from typing import TYPE_CHECKING

from textual import events
from textual.app import App
from textual.binding import Binding
from textual.screen import Screen

from inspector.editing.preferences import load_preferences
from inspector.editing.workspace import Workspace, new_request
from inspector.tui import gc_tuning, quick_paste
from inspector.tui.host import Start
from inspector.tui.keys import Mode
from inspector.tui.main_screen import MainScreen
from inspector.tui.options import Options
from inspector.tui.terminal_watch import TerminalWatch
from inspector.tui.theme import DARK, LIGHT
from inspector.tui.typeahead import TypeAhead

if TYPE_CHECKING:
    from inspector.live.debug.debug_run import DebugRun


class Inspector(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "inspector"
    ENABLE_COMMAND_PALETTE = False  # the table of keys decides when ours opens
    BINDINGS = [Binding("ctrl+c", "quit", show=False)]

    def __init__(
        self,
        workspaces: list[Workspace],
        options: Options | None = None,
        start: Start = "files",
        *,
        agent: "DebugRun | None" = None,
    ) -> None:
        """Makes the app. With `agent` it begins as that run's debugger, and `start` has no effect."""
        super().__init__()
        quick_paste.install()
        preferences = load_preferences()
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        theme = DARK if preferences.dark else LIGHT
        self.set_reactive(App.theme, theme.name)  # assigning it would parse the style sheets twice
        self.stylesheet.set_variables(self.get_css_variables())
        self.animation_level = "none"
        self.main = MainScreen(workspaces or [Workspace.opened(new_request())], options or Options(), preferences)
        self.main.set_class(not workspaces, "vacant")  # blank until something is opened
        self._start: Start = "welcome" if start == "files" and not workspaces else start
        self._agent = agent
        self.has_begun = False
        self._is_quitting = False
        self._terminal = TerminalWatch(self, rescue=self._keep_drafts)
        self.type_ahead = TypeAhead(self, super().on_event, self._is_preparing, self.main.has_key_for)

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        if not self.is_headless:
            self._terminal.start()
            gc_tuning.collect_in_small_steps()
        if self.main.has_class("vacant"):
            self.main.call_later(self._begin)
        else:
            self.main.call_after_refresh(self._begin)  # the first paint comes first

    async def _begin(self) -> None:
        from inspector.tui.controllers import CONTROLLERS  # the first paint needs none of them

        await self.main.start_controllers(CONTROLLERS)
        self.has_begun = True
        if self._agent:
            self.main.report_agent(self._agent)
        else:
            self.main.start_flow(self._open_start)

    async def _open_start(self) -> None:
        if not await self.main.delegate(self._start):
            await self.main.delegate("welcome")
        self.main.remove_class("vacant")

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            await self.type_ahead.take(event)
        else:
            await super().on_event(event)

    def _is_preparing(self) -> bool:
        if not self.has_begun:
            return True
        return self.screen is self.main and self.main.situation().mode is Mode.WAITING

    def on_unmount(self) -> None:
        """Leaves what is unsaved for the next run, however the app ends."""
        self._terminal.stop()
        self._keep_drafts()

    def _keep_drafts(self) -> None:
        for workspace in self.main.files:
            workspace.drafts.leave_for_next_run()

    async def action_quit(self) -> None:
        if not self._is_quitting:
            self._is_quitting = True
            self.run_worker(self._quit(), group="quit")

    async def _quit(self) -> None:
        try:
            with self.main.reporting_errors():
                for controller in self.main.controllers.values():
                    if not await controller.may_quit():
                        return
                self.exit()
        finally:
            self._is_quitting = False
