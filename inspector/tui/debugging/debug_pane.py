"""The debugger's pane, which keeps the screen up with an agent's calls."""

from time import monotonic

from textual.app import ComposeResult
from textual.widget import Widget

from inspector.api.exchange import Exchange
from inspector.api.path import REPLY
from inspector.api.placeholders import refuse_placeholders
from inspector.editing.workspace import Workspace
from inspector.live.call import LiveCall
from inspector.live.debug.debug_run import DebugRun
from inspector.live.debug.holds import HeldCall, HeldOtherCall, HeldReply, Hold
from inspector.live.offline.answers import SimulatedAnswer
from inspector.tui.debugging import debug_lines
from inspector.tui.debugging.agent_calls import AgentCalls, OpenHold, PendingCall
from inspector.tui.debugging.debug_dialogs import FirstCallScreen, output_spans
from inspector.tui.draft_offers import offer_for_held_request
from inspector.tui.host import Host
from inspector.tui.keys import Mode
from inspector.tui.widgets.plain import Prose, framed

_POLL = 0.08  # seconds between looks at the proxy: smooth for a streaming reply
_BETWEEN_CALLS = 0.4  # seconds for which a call stays in view: nobody reads faster, and drawing is the dearest part
_OUTPUT_LINES = 2
_OUTPUT_LINES_IF_ROOMY = 6


class DebugPane(Widget):
    DEFAULT_CSS = """
    DebugPane {
        height: auto;
        padding: 0 1;
        border-top: solid $accent;
        border-title-color: $accent;
        border-title-style: bold;
        background: $surface;
    }
    """

    def __init__(self, host: Host, run: DebugRun) -> None:
        super().__init__()
        self._host = host
        self.run = run
        self._debugger = run.debugger
        self._calls = AgentCalls(run.recorder.journal.file, host.options.ignore, offline=run.recorder.offline)
        self._first_call_screen = FirstCallScreen(run, host)
        self._reported_status = run.status
        self._next_call_at = 0.0
        self.other_hold: HeldOtherCall | None = None  # the first in the queue, if it is no request
        self._output = Prose()
        self._state = Prose(most=1)
        self._banner = Prose(most=3)

    def compose(self) -> ComposeResult:
        self.border_title = framed(debug_lines.title(self.run))
        yield self._output
        yield self._state
        yield self._banner

    def on_mount(self) -> None:
        self.app.push_screen(self._first_call_screen)
        self.set_interval(_POLL, self._look)

    @property
    def is_holding(self) -> bool:
        return isinstance(self._calls.pending, OpenHold) or self.other_hold is not None

    @property
    def open_hold(self) -> HeldCall | HeldReply | None:
        pending = self._calls.pending
        return pending.hold if isinstance(pending, OpenHold) else None

    @property
    def hold_with_lost_edits(self) -> HeldCall | None:
        """The open hold, if edits can be applied to it again and the user has not set about that by hand."""
        hold = self.open_hold
        if isinstance(hold, HeldCall) and hold.plan.lost_edits and not self.is_edited(hold):
            return hold
        return None

    def is_edited(self, hold: Hold) -> bool:
        return self._calls.is_edited(hold)

    @property
    def has_calls(self) -> bool:
        return self._calls.workspace is not None

    # Keeping up with the proxy

    def _look(self) -> None:
        if not self.display:  # it is on its way out
            return
        if self.app.screen is self._first_call_screen:
            self._first_call_screen.update()
        # The request in view changes only between actions, so no edit can land on another one.
        if self._host.mode is Mode.BROWSING and self.app.screen in (self.screen, self._first_call_screen):
            self._catch_up()
        self._update_pane()
        if self.run.status != self._reported_status:
            self._reported_status = self.run.status
            self._host.report_agent(self.run)

    def _update_pane(self) -> None:
        lines = _OUTPUT_LINES
        if self.screen.has_class("roomy"):
            lines = _OUTPUT_LINES_IF_ROOMY
        elif self._debugger.held:
            lines = 0  # the request needs the room, and the agent is waiting anyway
        self._output.show(output_spans(self.run, lines, width=self.content_size.width))
        self._state.show(debug_lines.state_line(self.run))
        self._banner.show(debug_lines.hold_line(self._debugger.held))
        while self.run.warnings:
            self._host.say(self.run.warnings.popleft(), "warning")

    def _catch_up(self) -> None:
        first_hold = next(iter(self._debugger.held), None)
        is_urgent = first_hold or self.is_holding or self.run.status is not None
        if not is_urgent and monotonic() < self._next_call_at:
            return
        ended = self._debugger.take_ended()
        pending = self._call_to_show(first_hold)
        if ended or pending != self._calls.pending:
            self._update_workspace(ended, pending)
            if len(ended) > 1:  # they come faster than they can be shown one by one
                self._next_call_at = monotonic() + _BETWEEN_CALLS
            self._host.report_agent(self.run)
        if isinstance(pending, LiveCall) and self._shows_pending() and not self._calls.is_pending_edited:
            self._host.show_answer(pending.exchange())
        other_hold = first_hold if isinstance(first_hold, HeldOtherCall) else None
        if other_hold is not self.other_hold:
            self.other_hold = other_hold
            self._host.refresh_status()

    def _call_to_show(self, first_hold: Hold | None) -> PendingCall | None:
        """The first call that is held, or else the newest in flight."""
        if isinstance(first_hold, HeldCall | HeldReply):
            return self._calls.opened(first_hold)
        return next((call for call in reversed(self._debugger.in_flight) if not call.ended), None)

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
        elif workspace is self._host.workspace and workspace.report is self._host.view.report:
            self._host.refresh_status()
        elif workspace is self._host.workspace:
            self._host.travel(None)
        is_same_hold = isinstance(shown, OpenHold) and isinstance(pending, OpenHold) and shown.hold is pending.hold
        if isinstance(self.open_hold, HeldCall) and not is_same_hold and not self._calls.is_pending_edited:
            offer_for_held_request(self._host)

    def _is_watching(self) -> bool:
        """Whether the user is still at the newest request, and has begun no edit of their own."""
        workspace = self._calls.workspace
        if workspace is None:
            return True
        if workspace is not self._host.workspace or workspace.number < len(workspace.reports):
            return False
        return isinstance(self._calls.pending, OpenHold) or not workspace.draft.edited

    def _shows_pending(self) -> bool:
        workspace = self._host.workspace
        return workspace is self._calls.workspace and workspace.report is self._calls.pending_report

    def _show_newest(self, workspace: Workspace) -> None:
        workspace.number = len(workspace.reports)
        self._host.files.open(workspace)
        view = self._host.view
        if view.answer and view.answer.content and (isinstance(self.open_hold, HeldReply) or not view.miss):
            self._host.rows.go_to(REPLY)

    # The held request

    def bring_hold_into_view(self) -> bool:
        """Shows the held request, and gives whether it was in view already. Nothing is let go unseen."""
        assert self._calls.workspace
        if self._shows_pending():
            return True
        self._show_newest(self._calls.workspace)
        self._host.say("This is what is held. The same key now acts on it.", "dim")
        return False

    def release(self, answer: SimulatedAnswer | None) -> None:
        """Lets the held request go as the draft now stands, or gives the agent `answer` and sends nothing."""
        opened = self._calls.pending
        assert isinstance(opened, OpenHold)
        assert isinstance(opened.hold, HeldCall)
        draft = self._host.workspace.draft
        if draft.edited:
            refuse_placeholders(draft.request, agents_own=self._host.workspace.report.request)
        if not opened.hold.has_client:
            self._host.say("The agent has hung up, so nothing is sent unless it tries again.", "warning")
        elif draft.edited:
            self._host.say("Your edit carries forward. `c =` lists the edits in force.", "dim")
        self._debugger.release(opened.hold, opened.plan, draft.request, answer)
