"""Shows an agent's calls as they happen, and carries out the keys for a held one."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult

from inspector.api.exchange import Exchange
from inspector.api.path import REPLY
from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.editing.workspace import Workspace
from inspector.lineage.carrying import CarriedEdit
from inspector.live.call import LiveCall
from inspector.live.debug.debug_run import DebugRun
from inspector.live.debug.debugger import HeldCall, HeldOtherCall, Hold, HoldPolicy
from inspector.live.offline.answers import SimulatedAnswer
from inspector.present.carried_edits import edit_line
from inspector.present.spans import Spans, sentence, stacked
from inspector.tui.controller import Controller, flow
from inspector.tui.controllers.recovering import Recovering
from inspector.tui.debugging import words
from inspector.tui.debugging.calls import AgentCalls, OpenHold, PendingCall
from inspector.tui.debugging.dialogs import FirstCallScreen, OutputPage, ask_for_answer, output_spans
from inspector.tui.modes import Fact, Mode
from inspector.tui.screens.dialogs import Choose, Menu, MenuEntry, Page
from inspector.tui.widgets.plain import Prose, framed

if TYPE_CHECKING:
    from inspector.tui.main_screen import MainScreen

_POLL = 0.08  # seconds between looks at the proxy: smooth for a streaming reply
_OUTPUT_LINES = 2
_OUTPUT_LINES_IF_ROOMY = 6


class Debugging(Controller):
    NAME = "debugging"
    DEFAULT_CSS = """
    Debugging {
        padding: 0 1;
        border-top: solid $accent;
        border-title-color: $accent;
        border-title-style: bold;
        background: $surface;
    }
    """

    def __init__(self, main: "MainScreen", run: DebugRun) -> None:
        super().__init__(main)
        self.display = True
        self._run = run
        self._debugger = run.debugger
        self._calls = AgentCalls(run.recorder.journal.file, main.options.ignore, offline=run.recorder.offline)
        self._first_call_screen = FirstCallScreen(run, self)
        self._other_hold: HeldOtherCall | None = None  # the first in the queue, if it is no request
        self._output = Prose()
        self._state = Prose(most=1)
        self._banner = Prose(most=3)

    def compose(self) -> ComposeResult:
        self.border_title = framed(words.title(self._run))
        yield self._output
        yield self._state
        yield self._banner

    def on_mount(self) -> None:
        self.app.push_screen(self._first_call_screen)
        self.set_interval(_POLL, self._look)

    def facts(self) -> set[Fact]:
        if isinstance(self._calls.pending, OpenHold) or self._other_hold:
            return {Fact.DEBUGGING, Fact.HELD}
        return {Fact.DEBUGGING}

    # Keeping up with the proxy

    def _look(self) -> None:
        if self.app.screen is self._first_call_screen:
            self._first_call_screen.update()
        # The request in view changes only between actions, so no edit can land on another one.
        if self.main.mode is Mode.BROWSING and self.app.screen in (self.main, self._first_call_screen):
            self._catch_up()
        self._update_pane()

    def _update_pane(self) -> None:
        lines = _OUTPUT_LINES
        if self.main.has_class("roomy"):
            lines = _OUTPUT_LINES_IF_ROOMY
        elif self._debugger.held:
            lines = 0  # the request needs the room, and the agent is waiting anyway
        self._output.show(output_spans(self._run, lines, width=self.content_size.width))
        self._state.show(words.state_line(self._run))
        self._banner.show(words.hold_line(self._debugger.held))
        while self._run.warnings:
            self.say(self._run.warnings.popleft(), "warning")

    def _catch_up(self) -> None:
        ended = self._debugger.take_ended()
        first_hold = next(iter(self._debugger.held), None)
        pending = self._call_to_show(first_hold)
        if ended or pending != self._calls.pending:
            self._update_workspace(ended, pending)
        if isinstance(pending, LiveCall) and self._shows_pending() and not self._calls.is_pending_edited:
            self.main.show_answer(pending.exchange())
        other_hold = first_hold if isinstance(first_hold, HeldOtherCall) else None
        if other_hold is not self._other_hold:
            self._other_hold = other_hold
            self.main.refresh_status()

    def _call_to_show(self, first_hold: Hold | None) -> PendingCall | None:
        """The first that is held, or else the newest in flight."""
        shown = self._calls.pending
        if not isinstance(first_hold, HeldCall):
            return next((call for call in reversed(self._debugger.in_flight) if not call.ended), None)
        if isinstance(shown, OpenHold) and shown.hold is first_hold and self._calls.is_pending_edited:
            return shown
        return OpenHold(hold=first_hold, plan=first_hold.plan)

    def _update_workspace(self, ended: list[Exchange], pending: PendingCall | None) -> None:
        shown = self._calls.pending
        is_new_hold = isinstance(pending, OpenHold) and pending != shown
        moves_on = is_new_hold or (self._is_watching() and not isinstance(pending, OpenHold))
        self._calls.update(ended, pending)
        workspace = self._calls.workspace
        if workspace is None:
            return
        if self.app.screen is self._first_call_screen:
            self.app.pop_screen()
        if moves_on:
            self._show_newest(workspace)
        elif workspace is self.workspace and workspace.report is self.view.report:
            self.main.refresh_status()
        elif workspace is self.workspace:
            self.main.travel(None)
        if isinstance(pending, OpenHold) and not (isinstance(shown, OpenHold) and shown.hold is pending.hold):
            self.main.controller(Recovering).offer_for_held_request()

    def _is_watching(self) -> bool:
        """The user has not turned to an earlier request, or begun an edit of their own."""
        workspace = self._calls.workspace
        if workspace is None:
            return True
        if workspace is not self.workspace or workspace.number < len(workspace.reports):
            return False
        return isinstance(self._calls.pending, OpenHold) or not workspace.draft.edited

    def _shows_pending(self) -> bool:
        return self.workspace is self._calls.workspace and self.workspace.report is self._calls.pending_report

    def _show_newest(self, workspace: Workspace) -> None:
        workspace.conversation = None
        workspace.number = len(workspace.reports)
        self.main.open(workspace)
        if self.view.answer and self.view.answer.content and not self.view.miss:
            self.main.go_to(REPLY)

    # The keys

    def action_release(self) -> None:
        if self._other_hold:
            self.review_other_call()
        elif self._bring_hold_into_view():
            self._decide(None)

    @flow
    async def action_answer(self) -> None:
        if self._other_hold:
            await self._ask_about_other_call()
        elif self._bring_hold_into_view() and (answer := await ask_for_answer(self, self.view.prompt)):
            self._decide(answer)

    @flow
    async def review_other_call(self) -> None:
        await self._ask_about_other_call()

    async def _ask_about_other_call(self) -> None:
        hold = self._other_hold
        assert hold
        offers = {"enter": "let it go", "r": "refuse it"}
        if key := await self.ask(Page(words.call_name(hold.call), words.other_call_page(hold), offers, "not now")):
            self._debugger.release_other(hold, refused=key == "r")

    def _bring_hold_into_view(self) -> bool:
        """Whether it was in view already. Nothing is let go unseen."""
        assert self._calls.workspace
        if self._shows_pending():
            return True
        self._show_newest(self._calls.workspace)
        self.say("This is the held request. The same key now acts on it.", "dim")
        return False

    def _decide(self, answer: SimulatedAnswer | None) -> None:
        opened = self._calls.pending
        assert isinstance(opened, OpenHold)
        draft = self.workspace.draft
        if not opened.hold.has_client:
            self.say("The agent has hung up, so nothing is sent unless it tries again.", "warning")
        elif draft.edited:
            self.say("Your edit carries forward. `=` lists the edits in force.", "dim")
        self._debugger.release(opened.hold, opened.plan, draft.request, answer)

    @flow
    async def action_policy(self) -> None:
        policies = list(words.POLICIES)
        entries = [MenuEntry(policy[0], policy, words.POLICIES[policy], policy) for policy in policies]
        menu: Menu[HoldPolicy] = Menu("What to hold", entries, start=policies.index(self._debugger.policy))
        chosen = await self.ask(menu)
        if chosen:
            self._debugger.policy = chosen

    @flow
    async def action_edits(self) -> None:
        edits = self._debugger.edits
        if not edits:
            raise InputError("No edit is in force. Edit a held request, and the edit carries forward.")
        caution = sentence(
            "Enter drops one. The agent's own version then goes out, which loses the cache from there on."
        )
        dialog = Choose("Your edits", edits, self._describe, above=caution)
        if dropped := await self.ask(dialog):
            self._debugger.drop(dropped)
            self.say(f"Dropped the edit that {edit_line(dropped)}.", "dim")

    def _describe(self, edit: CarriedEdit) -> Spans:
        if edit in self._debugger.edits_in_force:
            return sentence(edit_line(edit))
        return ("lapsed  ", "warning"), *sentence(edit_line(edit), "dim")

    @flow
    async def action_output(self) -> None:
        run = self._run
        if not run.command:
            line = stacked(
                [sentence("The agent runs in another terminal, after:"), ((run.recorder.shell_lines, "call"),)]
            )
            await self.ask(Page("No command", line))
        else:
            text = output_spans(run, len(run.output)) or sentence("It has printed nothing.", "dim")
            await self.ask(OutputPage(words.title(run), text))

    async def may_quit(self) -> bool:
        debugger = self._debugger
        consequences = []
        if debugger.held:
            consequences.append(f"{plural(len(debugger.held), 'held request')} will get an error, and not be sent.")
        if self._run.is_running:
            consequences.append("The command will be ended.")
        elif not self._run.command and self._calls.workspace:
            consequences.append("The proxy will stop, so the agent's further calls will fail.")
        if not consequences:
            return True
        return bool(await self.ask(Page("Quit?", stacked(map(sentence, consequences)), {"enter": "quit"})))
