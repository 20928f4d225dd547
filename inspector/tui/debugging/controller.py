"""Shows an agent's calls as they happen, and carries out the keys for a held one."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.wording import plural
from inspector.editing.workspace import Tracking, Workspace
from inspector.live.answers import Answer
from inspector.live.call import LiveCall, stamped
from inspector.live.debug_run import DebugRun
from inspector.live.debugger import HeldCall, HoldPolicy, Plan
from inspector.present.spans import sentence, stacked
from inspector.tui.controller import Controller, flow
from inspector.tui.debugging import words
from inspector.tui.debugging.calls import AgentCalls
from inspector.tui.debugging.dialogs import FirstCallScreen, OutputPage, ask_for_answer, output_spans
from inspector.tui.dialogs import Choose, Page
from inspector.tui.menu import Menu, MenuEntry
from inspector.tui.modes import Fact, Mode
from inspector.tui.widgets import Prose, framed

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
        self._calls = AgentCalls(run.recorder.journal.file.name, main.options.ignore)
        self._hold: HeldCall | None = None  # the one that is open as a draft
        self._plan: Plan | None = None  # what that draft was made from
        self._streaming: LiveCall | None = None
        self._first_call_screen = FirstCallScreen(run, self)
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
        return {Fact.DEBUGGING, Fact.HELD} if self._hold else {Fact.DEBUGGING}

    # Keeping up with the proxy

    def _look(self) -> None:
        if self.app.screen is self._first_call_screen:
            self._first_call_screen.update()
        # The request in view changes only between actions, so no edit can land on another one.
        if self.main.mode is Mode.BROWSING and self.app.screen in (self.main, self._first_call_screen):
            self._catch_up()
        self._update_pane()

    def _update_pane(self) -> None:
        lines = _OUTPUT_LINES_IF_ROOMY if self.main.has_class("roomy") else _OUTPUT_LINES
        self._output.show(output_spans(self._run, lines, width=self.content_size.width))
        self._state.show(words.state_line(self._run))
        self._banner.show(words.hold_line(self._debugger.held))
        while self._run.warnings:
            self.say(self._run.warnings.popleft(), "warning")

    def _catch_up(self) -> None:
        debugger = self._debugger
        hold = next((each for each in debugger.held if not each.is_settled), None)
        streaming = None if hold else next(reversed(debugger.in_flight), None)
        ended = [debugger.finished.popleft() for _ in range(len(debugger.finished))]
        if streaming and streaming.ended:
            streaming = None
        same_draft = hold is not None and hold is self._hold and (hold.plan is self._plan or self._is_edited())
        if ended or streaming is not self._streaming or (not same_draft and (hold or self._hold)):
            self._rebuild(ended, hold, streaming, same_draft=same_draft)
        if streaming and self._shows_pending():
            self.main.show_answer(streaming.exchange())

    def _rebuild(
        self, ended: list[Exchange], hold: HeldCall | None, streaming: LiveCall | None, *, same_draft: bool
    ) -> None:
        was_at_the_end = self._is_at_the_end()
        is_new_hold = hold is not None and not same_draft
        if not same_draft:
            self._plan = hold.plan if hold else None
        pending = None
        if self._plan:
            pending = Exchange(stamped(self._plan.carried.request), simulated=self._run.recorder.offline)
        elif streaming:
            pending = Exchange(streaming.exchange().request, edited=streaming.edited)
        if not (ended or pending or self._calls.count):
            self._hold = None
            return
        self._hold = hold
        self._streaming = streaming
        workspace = self._calls.update(ended, pending, keep_draft=same_draft, is_held=hold is not None)
        if self.app.screen is self._first_call_screen:
            self.app.pop_screen()
        if is_new_hold or (was_at_the_end and not same_draft):
            self._show_newest(workspace)
        elif workspace is self.workspace:
            self.main.travel(self.view.at)

    def _is_at_the_end(self) -> bool:
        """The user is watching, and has not turned to an earlier request or begun to edit."""
        workspace = self._calls.workspace
        if workspace is None:
            return True
        on_the_last = workspace is self.workspace and workspace.number == len(workspace.reports)
        return on_the_last and (self._shows_pending() or not workspace.draft.edited)

    def _shows_pending(self) -> bool:
        return self.workspace is self._calls.workspace and self.workspace.report is self._calls.pending

    def _is_edited(self) -> bool:
        workspace = self._calls.workspace
        return bool(workspace and self._calls.pending and workspace.drafts.of(self._calls.pending).edited)

    def _show_newest(self, workspace: Workspace) -> None:
        workspace.conversation = None
        workspace.number = len(workspace.reports)
        if workspace is self.workspace:
            self.main.go_to_request(workspace.number, Tracking.OFF)
        else:
            self.main.open(workspace)

    # The keys

    def action_release(self) -> None:
        if self._bring_hold_into_view():
            self._decide(None)

    @flow
    async def action_answer(self) -> None:
        if self._bring_hold_into_view() and (answer := await ask_for_answer(self, self.view.prompt)):
            self._decide(answer)

    def _bring_hold_into_view(self) -> bool:
        """Whether it was in view already. Nothing is let go unseen."""
        assert self._calls.workspace
        if self._shows_pending():
            return True
        self._show_newest(self._calls.workspace)
        self.say("This is the held request. The same key now acts on it.", "dim")
        return False

    def _decide(self, answer: Answer | None) -> None:
        hold = self._hold
        assert hold and self._plan
        draft = self.workspace.draft
        self._debugger.release(hold, self._plan, draft.request, answer)
        if not hold.has_client:
            self.say("The agent has hung up, so nothing is sent unless it tries again.", "warning")
        elif draft.edited:
            self.say("Your edit carries forward to the requests that follow. `=` lists the edits in force.", "dim")
        self._catch_up()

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
        dialog = Choose("Edits in force", edits, lambda edit: sentence(words.edit_line(edit)), above=caution)
        if dropped := await self.ask(dialog):
            self._debugger.drop(dropped)
            self.say(f"Dropped the edit that {words.edit_line(dropped)}.", "dim")

    @flow
    async def action_output(self) -> None:
        run = self._run
        if not run.command:
            line = stacked(
                [sentence("The agent runs in another terminal, after:"), ((run.recorder.shell_line, "call"),)]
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
