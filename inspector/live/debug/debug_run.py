"""One run of the debugger: the proxy, the agent's command, and what that has printed."""

import re
from collections import deque
from collections.abc import Sequence

from inspector.live.debug.debugger import Debugger
from inspector.live.record.agent_process import BackgroundAgent
from inspector.live.record.recorder import Recorder

_LINES_KEPT = 2000  # as a terminal's scrollback
_COLOURS_AND_CURSOR_MOVES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class DebugRun:
    """The proxy, the agent's command and its output. The agent's threads write here, and the app reads."""

    def __init__(self, debugger: Debugger, recorder: Recorder, command: Sequence[str], warnings: deque[str]) -> None:
        self.debugger = debugger
        self.recorder = recorder
        self.command = command
        self.warnings = warnings
        self.output: deque[str] = deque(maxlen=_LINES_KEPT)
        self.status: int | None = None
        self._agent: BackgroundAgent | None = None

    def start(self) -> None:
        if self.command:
            self._agent = BackgroundAgent(self.command, self.recorder.environment, self._printed, self._exited)

    @property
    def is_running(self) -> bool:
        return self._agent is not None and self._agent.is_running

    def _printed(self, line: str) -> None:
        redrawn = line.rpartition("\r")[2]  # a progress bar's last state
        self.output.append(_COLOURS_AND_CURSOR_MOVES.sub("", redrawn).expandtabs())

    def _exited(self, status: int) -> None:
        self.status = status

    def stop(self) -> None:
        """Ends the debugger and the agent.

        The held calls get their error first, so that the agent can tell why it ends.
        """
        was_waiting = bool(self.debugger.held)
        self.debugger.close()
        if self._agent:
            self._agent.stop(patient=was_waiting)
