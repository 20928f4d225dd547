"""The former name of `Workspace`, for the callers that have yet to move."""

from collections.abc import Collection

from inspector.editing.following import LogFollower
from inspector.editing.workspace import Workspace
from inspector.logs.log import Log


class Workbench(Workspace):
    def __init__(self, log: Log, ignore: Collection[str] = ()) -> None:
        follower = LogFollower.starting(log, ignore)
        follower.advance()
        super().__init__(follower)

    def load(self) -> list[None]:
        return []
