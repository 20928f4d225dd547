"""The workspace of a running agent: the calls that have ended, and after them one that has not."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from inspector.api.analysis import Analysis
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.editing.workspace import Workspace
from inspector.session.report import Report
from inspector.session.session import Session


class AgentCalls:
    """Fills a workspace. The call that has not ended is analysed on a fork, and so leaves no trace."""

    def __init__(self, title: str, ignore: Collection[str]) -> None:
        self.workspace: Workspace | None = None
        self.pending: Report | None = None
        self._title = title
        self._ended = Session(ignore)
        self._analysis = Analysis()  # the proxy's own is in use on another thread, and is dropped now and then
        self._sends_seen = 0

    @property
    def count(self) -> int:
        return len(self._ended.reports)

    def update(
        self, ended: Iterable[Exchange], pending: Exchange | None, *, keep_draft: bool, is_held: bool
    ) -> Workspace:
        """There must be a call by now. With `keep_draft`, the pending call is still the same one."""
        before = self.pending
        self._adopt_sends()
        for exchange in ended:
            self._ended.add(self._as_ours(exchange))
        shown = self._ended.fork()
        self.pending = shown.add(self._as_ours(pending)) if pending else None
        if self.workspace is None:
            self.workspace = Workspace.of_session(shown, self._title)
        workspace = self.workspace
        was_on_pending = workspace.report is before
        if before and self.pending and keep_draft:
            workspace.drafts.move(before, self.pending)
        workspace.drafts.held = self.pending if is_held else None
        workspace.follower.session = shown
        workspace.snapshot = workspace.follower.snapshot()
        if (was_on_pending and keep_draft) or workspace.number > len(shown.reports):
            workspace.number = len(shown.reports)
        return workspace

    def _adopt_sends(self) -> None:
        """What the user sent themselves was added to the fork."""
        workspace = self.workspace
        if workspace and workspace.sends > self._sends_seen:
            for report in workspace.reports[self._sends_seen - workspace.sends :]:
                workspace.drafts.move(report, self._ended.add(report.exchange))
            self._sends_seen = workspace.sends

    def _as_ours(self, exchange: Exchange) -> Exchange:
        request = exchange.request
        return replace(exchange, request=Request.parse(self._analysis, request.to_bytes(), request.envelope))
