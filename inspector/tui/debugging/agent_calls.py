"""The workspace of a running agent: the calls that have ended, and after them one that has not."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.editing.open_drafts import Drafts
from inspector.editing.workspace import Workspace
from inspector.live.call import LiveCall, stamped
from inspector.live.debug.holds import HeldCall, HeldReply, Hold
from inspector.live.debug.plans import Plan
from inspector.session.report import Report
from inspector.session.session import Session


class OpenHold(Struct, frozen=True):
    """A held request or reply that is open as a draft."""

    hold: HeldCall | HeldReply
    plan: Plan  # what the draft was made from; the hold's own changes when an edit is dropped


PendingCall: TypeAlias = OpenHold | LiveCall


class AgentCalls:
    """Fills a workspace. The pending call is analysed on a fork of the session, and so leaves no trace."""

    def __init__(self, log_file: Path, ignore: Collection[str], *, offline: bool) -> None:
        self.workspace: Workspace | None = None
        self.pending: PendingCall | None = None
        self.pending_report: Report | None = None
        self._log_file = log_file
        self._offline = offline
        self._ended = Session(ignore)
        self._pool = MessagePool()  # the proxy's own is in use on another thread
        self._sends_seen = 0
        self._set_aside: dict[Hold, tuple[OpenHold, Report]] = {}  # edited, and then left for another hold

    @property
    def is_pending_edited(self) -> bool:
        if self.workspace is None or self.pending_report is None:
            return False
        return self.workspace.drafts.of(self.pending_report).edited

    def opened(self, hold: HeldCall | HeldReply) -> OpenHold:
        """A hold as it is to be shown. One that the user has edited keeps the plan that they began with."""
        if hold in self._set_aside:
            return self._set_aside[hold][0]
        if isinstance(self.pending, OpenHold) and self.pending.hold is hold and self.is_edited(hold):
            return self.pending
        return OpenHold(hold=hold, plan=hold.plan)

    def is_edited(self, hold: Hold) -> bool:
        is_open = isinstance(self.pending, OpenHold) and self.pending.hold is hold
        return hold in self._set_aside or (is_open and self.is_pending_edited)

    def update(self, ended: Iterable[Exchange], pending: PendingCall | None) -> None:
        self._adopt_sends()
        arrivals = [self._ended.add(self._as_ours(exchange)) for exchange in ended]
        shown = self._ended.fork()
        report = shown.add(self._exchange_of(pending)) if pending else None
        if not shown.reports:  # the very first call has been let go, and is not yet in flight
            if self.workspace:
                self._hand_over_draft(self.workspace, None)
            self.pending = None
            return
        if self.workspace is None:
            self.workspace = Workspace.of_session(shown, self._log_file.name)
            # So that a draft that is left unsaved is offered when the log is opened
            self.workspace.drafts = Drafts(os.path.abspath(self._log_file), of_a_log=True)
        workspace = self.workspace
        successor = report if pending == self.pending else self._as_ended(arrivals)
        self._hand_over_draft(workspace, successor)
        hold = pending.hold if isinstance(pending, OpenHold) else None
        if report and hold and hold in self._set_aside:
            workspace.drafts.move(self._set_aside.pop(hold)[1], report)
        workspace.show_session(shown, held=report if isinstance(hold, HeldCall) else None)
        self.pending = pending
        self.pending_report = report

    def _exchange_of(self, pending: PendingCall) -> Exchange:
        if isinstance(pending, LiveCall):
            return self._as_ours(Exchange(pending.exchange().request, edited=pending.edited))
        hold = pending.hold
        request = pending.plan.carried.request
        if isinstance(hold, HeldCall):
            return self._as_ours(Exchange(stamped(request), simulated=self._offline))
        whole = replace(request, envelope=hold.exchange.request.envelope)
        return self._as_ours(replace(hold.exchange, request=whole))

    def _as_ended(self, arrivals: list[Report]) -> Report | None:
        """The report of the call that was shown in flight, if it is among these."""
        if not (isinstance(self.pending, LiveCall) and self.pending_report):
            return None
        request = self.pending_report.exchange.request
        return next((report for report in arrivals if report.exchange.request.is_same(request)), None)

    def _hand_over_draft(self, workspace: Workspace, successor: Report | None) -> None:
        """Moves the pending call's draft to its new place. That of a hold that was let go has been sent."""
        if self.pending_report is None:
            return
        shown = self.pending
        is_left_edited = successor is None and self.is_pending_edited
        if is_left_edited and isinstance(shown, OpenHold) and not shown.hold.decided.is_set():
            self._set_aside[shown.hold] = (shown, self.pending_report)
            return
        if successor is None:
            draft = workspace.drafts.of(self.pending_report)
            draft.base = draft.request
            draft.give_up()
            return
        if workspace.report is self.pending_report:
            workspace.number = successor.number
        workspace.drafts.move(self.pending_report, successor)

    def _adopt_sends(self) -> None:
        """Adds to the ended calls what the user sent themselves, which only the fork has."""
        workspace = self.workspace
        if workspace and workspace.sends > self._sends_seen:
            new_sends = workspace.sends - self._sends_seen
            for report in workspace.reports[-new_sends:]:
                workspace.drafts.move(report, self._ended.add(report.exchange))
            self._sends_seen = workspace.sends

    def _as_ours(self, exchange: Exchange) -> Exchange:
        request = exchange.request
        return replace(exchange, request=Request.parse(self._pool, request.to_bytes(), request.envelope))
