"""The open files that `o` goes between."""

import asyncio
from collections.abc import Callable, Iterator

from inspector.editing.follower import LogSnapshot
from inspector.editing.workspace import Workspace


class OpenFiles:
    """Their workspaces, in the order in which they were opened. A lesson's is shown without being one of them."""

    def __init__(self, workspaces: list[Workspace], show: Callable[[Workspace], None]) -> None:
        self.show = show
        self._listed = tuple(workspaces)  # never changed in place, since another thread may be rescuing the drafts
        self._log_read = asyncio.Event()

    def __iter__(self) -> Iterator[Workspace]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def open(self, workspace: Workspace) -> None:
        """Lists a workspace and shows it. Of those that were open, the ones stay that have a file or hold work."""
        if workspace not in self._listed:
            staying = [other for other in self._listed if other.log.path or other.holds_work]
            self._listed = (*staying, workspace)
        self.show(workspace)

    def open_in_background(self, workspace: Workspace) -> None:
        self._listed = (*self._listed, workspace)

    def close(self, workspace: Workspace) -> None:
        self._listed = tuple(other for other in self._listed if other is not workspace)

    def accept(self, workspace: Workspace, snapshot: LogSnapshot) -> None:
        """Takes in what has been read of a workspace's log."""
        workspace.accept(snapshot)
        self._log_read.set()

    async def loaded(self, workspace: Workspace, requests: int | None = None) -> None:
        """Waits until the log has been read, or at least that many of its requests. Only the one in view is read."""
        while workspace.is_loading and (requests is None or len(workspace.reports) < requests):
            self._log_read.clear()
            await self._log_read.wait()
