"""One run of the debugger: the proxy, the agent's command, and what that has printed."""

from collections import deque
from collections.abc import Sequence
from threading import Lock

from inspector.base.regex import Regex
from inspector.live.debug.debugger import Debugger
from inspector.live.record.agent_process import BackgroundAgent
from inspector.live.record.recorder import Recorder

_LINES_KEPT = 2000  # as a terminal's scrollback
_LONGEST_LINE = 2**16
_COLOURS_AND_CURSOR_MOVES = Regex(r"\x1b\[[0-9;?]*[A-Za-z]")


class DebugRun:
    """The proxy, the agent's command and its output. The agent's threads write here, and the app reads."""

    def __init__(self, debugger: Debugger, recorder: Recorder, command: Sequence[str], warnings: deque[str]) -> None:
        self.debugger = debugger
        self.recorder = recorder
        self.command = command
        self.warnings = warnings
        self.output: deque[str] = deque(maxlen=_LINES_KEPT)
        self.status: int | None = None
        self._unended = ""  # the last line of `output`, as it was printed, until its end comes
        self._printing = Lock()
        self._agent: BackgroundAgent | None = None

    def start(self) -> None:
        if self.command:
            self._agent = BackgroundAgent(self.command, self.recorder.environment, self._printed, self._exited)

    @property
    def is_running(self) -> bool:
        return self._agent is not None and self._agent.is_running

    def type_line(self, text: str) -> None:
        """Gives the agent a line of input, and shows it after the agent's prompt, as a terminal would."""
        if self._agent:
            self._printed(f"{text}\n")
            self._agent.type_line(text)

    def end_input(self) -> None:
        if self._agent:
            self._agent.end_input()

    def _printed(self, text: str) -> None:
        with self._printing:
            if self._unended:
                self.output.pop()
            *lines, unended = (self._unended + text).split("\n")
            self._unended = unended[-_LONGEST_LINE:]
            self.output.extend(map(_as_shown, lines))
            if self._unended:
                self.output.append(_as_shown(self._unended))

    @property
    def prompt(self) -> str:
        """The line that the agent has left open, as one does that asks for input."""
        return _as_shown(self._unended) if self.is_running else ""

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


def _as_shown(line: str) -> str:
    redrawn = line.rstrip("\r").rpartition("\r")[2]  # a progress bar's last state
    return _COLOURS_AND_CURSOR_MOVES.sub("", redrawn).expandtabs()
