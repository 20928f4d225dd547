"""The main screen: it shows the workspace, the view and the mode, and takes each key to its controller.

Controllers know it as a `Host`, where its services are described.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.reactive import var
from textual.screen import Screen

from inspector.api.exchange import Exchange
from inspector.api.path import REPLY, Path
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.editing.draft import Edit
from inspector.editing.preferences import Preferences, store_preferences
from inspector.editing.view import View
from inspector.editing.workspace import Tracking, Workspace
from inspector.live.send.destination import Destination
from inspector.present.spans import sentence
from inspector.tui.controller import Controller
from inspector.tui.editor_panel import EditorPanel
from inspector.tui.host import Errand, Guidance, Pasted
from inspector.tui.keys import ALL_KEYS, Fact, Key, Mode, Situation, is_spare_capital, key_for
from inspector.tui.open_files import OpenFiles
from inspector.tui.options import Options
from inspector.tui.screens.dialogs import TypingDialog
from inspector.tui.widgets.footer import footer_hints
from inspector.tui.widgets.header import LogStatus, RequestHeader
from inspector.tui.widgets.hints import KeyHints, event_name
from inspector.tui.widgets.plain import Prose
from inspector.tui.widgets.request_view import NARROW, ROOMY, RequestView
from inspector.tui.widgets.timeline import Timeline

if TYPE_CHECKING:
    from inspector.live.debug.debug_run import DebugRun

T = TypeVar("T")

_ANALYSED_AT_ONCE = 300  # messages after an edit: more would hold up the next key, so a worker takes them
_TYPING_PAUSE = 0.15  # seconds without a key before that worker starts


class MainScreen(Screen[None]):
    AUTO_FOCUS = "RequestView"
    BINDINGS = [
        Binding(event_name(name), f"key({index})") for index, key in enumerate(ALL_KEYS) for name in key.keys.split()
    ]

    workspace: var[Workspace] = var[Workspace](None, init=False)  # type: ignore[arg-type]
    view: var[View] = var[View](None, init=False)  # type: ignore[arg-type]
    mode: var[Mode] = var(Mode.BROWSING, init=False)

    def __init__(self, workspaces: list[Workspace], options: Options, preferences: Preferences) -> None:
        super().__init__()
        self.files = OpenFiles(workspaces, show=self._switch)
        self.options = options
        self.guidance: Guidance | None = None
        self._preferences = preferences
        self.set_reactive(MainScreen.workspace, workspaces[0])
        self.set_reactive(MainScreen.view, workspaces[0].view())
        self.header = RequestHeader()
        self.rows = RequestView(self.view)
        self.editor = EditorPanel(self)
        self.status = Prose(id="status", most=4)
        self.controllers: dict[str, Controller] = {}
        self._footer = KeyHints(id="footer")
        self._is_analysing = False

    def compose(self) -> ComposeResult:
        self.set_class(self.app.size.height >= ROOMY, "roomy")  # later, it would restyle every widget
        yield self.header
        yield self.rows
        yield self.editor
        yield self.status
        yield self._footer

    def on_mount(self) -> None:
        self._restore_look()
        self.watch(self.rows, "needle", self.refresh_status, init=False)  # the footer has keys for a search
        self.refresh_status()
        self.rows.go_to(self.view.focus)

    @property
    def destination(self) -> Destination:
        return (self.guidance and self.guidance.destination) or self.options.destination

    # The controllers

    async def start_controllers(self, kinds: Iterable[type[Controller]]) -> None:
        controllers = {kind.NAME: kind(self) for kind in kinds}
        await self.mount_all(controllers.values(), before=self.status)
        self.controllers = controllers
        self.refresh_status()

    def _running_controllers(self) -> list[Controller]:
        """The controllers, less those that have gone as the app ends."""
        return [controller for controller in self.controllers.values() if controller.is_running]

    async def delegate(self, errand: Errand) -> bool:
        for controller in self._running_controllers():
            if await controller.handle(errand):
                return True
        return False

    def report_agent(self, run: "DebugRun | None") -> None:
        for controller in self._running_controllers():
            controller.agent_changed(run)

    # From a key to its action

    def situation(self) -> Situation:
        workspace = self.workspace
        view = self.view
        holding = {
            Fact.LOG: len(workspace.reports) > 1,
            Fact.RECORDED: not workspace.log.is_authored and not workspace.hypothetical,
            Fact.TROUBLED: len(workspace.reports) > 1 and self.header.has_gone_wrong,
            Fact.MISSED: view.report.lost_cache and not view.effect,
            Fact.TRAVELLING: view.at is not None,
            Fact.EDITED: view.effect is not None,
            Fact.NARROW: self.app.size.width < NARROW,
        }
        facts = {fact for fact, holds in holding.items() if holds}
        for controller in self._running_controllers():
            facts |= controller.facts()
        mode = self.mode
        if mode is Mode.BROWSING and self._is_analysing:  # the rows on screen are not yet the draft's
            mode = Mode.WAITING
        return Situation(mode=mode, facts=frozenset(facts))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action, parameters:
            case "key", (int(index),):
                return ALL_KEYS[index].applies(self.situation())
        return True

    def has_key_for(self, event: events.Key | events.Paste) -> bool:
        """Whether the event is a key that applies now."""
        return isinstance(event, events.Key) and event.key in self.active_bindings

    async def action_key(self, index: int) -> None:
        await self.press(ALL_KEYS[index])

    async def press(self, key: Key | None) -> None:
        if key and key.applies(self.situation()):
            name, _, action = key.action.partition(".")
            with self.reporting_errors():
                await self.app.run_action(action, self.controllers.get(name, self.app))

    async def on_key(self, event: events.Key) -> None:
        if self.workspace.tracking is Tracking.ONCE_LOADED:
            self.workspace.tracking = Tracking.OFF
        if self.mode not in (Mode.WAITING, Mode.SENDING):
            self.say("")
        if self.mode is Mode.BROWSING and is_spare_capital(event.key):  # what is typed after it must not be obeyed
            await self.press(key_for("view.palette"))

    def on_paste(self, event: events.Paste) -> None:
        if self.mode is not Mode.BROWSING:
            self.say("The paste was not taken. Finish what is under way, and paste again.", "warning")
        self.start_flow(partial(self.delegate, Pasted(event.text)))

    def on_timeline_picked(self, event: Timeline.Picked) -> None:
        if self.mode is Mode.BROWSING and event.number <= len(self.workspace.reports):
            self.go_to_request(event.number)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # no dialog changes them, and it would slow the closing of each

    def on_resize(self) -> None:
        self.set_class(self.app.size.height >= ROOMY, "roomy")
        self.refresh_status()

    # Modes

    def start_flow(self, steps: Callable[[], Awaitable[object]]) -> None:
        async def run() -> None:
            try:
                with self.reporting_errors():
                    await steps()
            finally:
                self.mode = Mode.BROWSING

        if self.mode is Mode.BROWSING:
            self.mode = Mode.WAITING
            self.run_worker(run(), group="flow")

    @contextmanager
    def in_mode(self, mode: Mode) -> Iterator[None]:
        self.mode = mode
        try:
            yield
        finally:
            self.mode = Mode.WAITING

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.say(str(error), "error")

    # From the reactives to the widgets

    def watch_workspace(self, workspace: Workspace) -> None:
        self.rows.fold_all()
        self._restore_look()  # a lesson sets its own for each step
        for controller in self._running_controllers():
            controller.workspace_changed(workspace)

    def _restore_look(self) -> None:
        self.rows.zoomed = self._preferences.zoomed
        self.rows.plain = self._preferences.plain
        self.rows.as_json = self._preferences.as_json
        self.rows.in_force = self._preferences.in_force

    def watch_view(self, view: View) -> None:
        self.rows.show(view)
        self.refresh_status()
        for controller in self._running_controllers():
            controller.view_changed(view)

    def watch_mode(self, mode: Mode) -> None:
        self.rows.can_focus = mode is not Mode.TYPING  # a click must not take the keys from the editor
        if self.is_running:
            self.refresh_status()
        for controller in self._running_controllers():
            controller.mode_changed(mode)

    def refresh_status(self) -> None:
        situation = self.situation()
        is_narrated = self.guidance is not None and not self.guidance.has_timeline
        self.header.compact = situation.mode is Mode.TYPING or is_narrated or self._is_chatting()
        self.header.show(self.rows.previewed or self.view, self._log_status())
        if situation.mode is not Mode.WAITING:  # which is brief, or behind a dialog: the footer would only flicker
            step_keys = self.guidance.keys if self.guidance else ()
            self._footer.show(footer_hints(self.situation(), step_keys))  # the header has counted the troubles by now

    def _is_chatting(self) -> bool:
        """Whether the newest turn of a chat is in view, and nothing went wrong with it that the timeline would show."""
        view = self.view
        is_newest = view.report.number == len(self.workspace.reports)
        return view.is_chat and (view.is_arriving or (is_newest and not view.report.went_wrong))

    def _log_status(self) -> LogStatus:
        workspace = self.workspace
        return LogStatus(
            title=workspace.title,
            unsaved=workspace.draft.unsaved,
            session=workspace.session,
            reports=workspace.visible_reports,
            conversation=workspace.conversation,
            progress=workspace.snapshot.progress,
            following=workspace.tracking is Tracking.ALWAYS,
            is_traffic=workspace.is_traffic,
            unsent=workspace.unsent,
        )

    # The user

    def say(self, text: str, role: str = "") -> None:
        self.status.show(sentence(text, role))

    async def ask(self, dialog: Screen[T]) -> T:
        if isinstance(dialog, TypingDialog):
            dialog.keep_in(self.workspace.draft)
        answer = await self.app.push_screen_wait(dialog)
        if isinstance(dialog, TypingDialog) and dialog.wants_save:
            self.call_later(self.press, key_for("export.save"))  # by when the caller has applied the answer
        return answer

    def remember(self, **choice: object) -> None:
        self._preferences = replace(self._preferences, **choice)
        store_preferences(self._preferences)

    # What is in view

    def go_to_request(self, number: int, tracking: Tracking = Tracking.OFF) -> None:
        self.workspace.number = number
        self.workspace.tracking = tracking
        if self.workspace.conversation != self.workspace.report.conversation:
            self.workspace.conversation = None
        self._show(self.workspace.view())
        self.rows.go_to(self.view.focus)

    def travel(self, at: int | None) -> None:
        self._show(self.workspace.view().at_turn(at))

    def show_answer(self, answer: Exchange, asked: Request | None = None) -> None:
        view = self.view
        is_new = not view.is_arriving
        is_watched = is_new or self.rows.cursor[:1] == REPLY
        if is_new and asked:
            view = replace(self.workspace.draft_analysis.view_of(asked), is_chat=True)
        self._show(replace(view, answer=answer))
        if is_new:
            self.rows.unfold(REPLY)
        if is_watched:
            self.rows.go_to(REPLY)
            self.rows.show_end_of_row()

    def _switch(self, workspace: Workspace) -> None:
        self.remove_class("vacant")
        self.workspace = workspace
        self.go_to_request(workspace.number, workspace.tracking)

    def apply(self, edit: Edit) -> None:
        self.workspace.draft.apply(edit)
        self.show_draft(edit.path)

    def show_draft(self, cursor: Path) -> None:
        self.workspace.tracking = Tracking.OFF
        draft = self.workspace.draft.request
        to_analyse = len(draft.messages)
        if self.view.effect and draft.fields == self.view.request.fields:  # the first edit goes through them all
            to_analyse -= draft.messages.shared_with(self.view.request.messages)
        if to_analyse <= _ANALYSED_AT_ONCE:
            self._show(self.workspace.view())
            self.rows.go_to(cursor)
        else:
            self._is_analysing = True
            analyse = partial(self._analyse, cursor)  # a coroutine that is superseded before it starts would warn
            self.run_worker(analyse, group="analysis", exclusive=True)  # type: ignore[arg-type]

    async def _analyse(self, cursor: Path) -> None:
        if self.mode is Mode.TYPING:
            await asyncio.sleep(_TYPING_PAUSE)
        view = await asyncio.to_thread(self.workspace.deferred_view())
        self._is_analysing = False
        self.view = view
        self.rows.go_to(cursor)

    def _show(self, view: View) -> None:
        """Shows a view, in place of whatever a worker is analysing."""
        self.workers.cancel_group(self, "analysis")
        self._is_analysing = False
        self.view = view
