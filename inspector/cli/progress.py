"""A line on a terminal's stderr that shows how far a long command has come, and leaves no trace."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from threading import Event, Lock, Thread
from typing import Any, TextIO

from inspector.api.wording import excerpt, visible

_DELAY = 0.5  # seconds: a command that ends sooner is over before the line could be read
_INTERVAL = 0.1
_BAR = 20  # cells; with the label, the line fits in 80 columns
_LABEL = 48
_ERASE = "\r\x1b[K"


class _ProgressLine:
    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._lock = Lock()
        self._is_shown = False
        self._is_line_free = True  # the command's own output has ended its last line

    def show(self, text: str) -> None:
        with self._lock:
            if self._is_line_free:
                self._terminal.write(_ERASE + text)
                self._terminal.flush()
                self._is_shown = True

    def erase(self) -> None:
        self.write_instead(self._terminal, "")

    def write_instead(self, stream: TextIO, text: str) -> int:
        """Writes the command's own output where the line stood."""
        with self._lock:
            if self._is_shown:
                self._terminal.write(_ERASE)
                self._terminal.flush()
                self._is_shown = False
            if text:
                self._is_line_free = text.endswith("\n")
            return stream.write(text)


class _SharedTerminal:
    """Stands in for stdout or stderr, so that output never lands in the middle of the progress line."""

    def __init__(self, stream: TextIO, line: _ProgressLine) -> None:
        self._stream = stream
        self._line = line

    def write(self, text: str) -> int:
        return self._line.write_instead(self._stream, text)

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def progress_text(label: str, fraction: float) -> str:
    filled = int(_BAR * fraction)
    return f"{visible(excerpt(label, _LABEL))} {'█' * filled}{'░' * (_BAR - filled)} {fraction:.0%}"


@contextmanager
def showing_progress(label: str, fraction: Callable[[], float], delay: float = _DELAY) -> Iterator[None]:
    """`fraction` is asked from another thread. The line shows while it is above 0 and below 1."""
    if not sys.stderr.isatty():
        yield
        return
    line = _ProgressLine(sys.stderr)
    ended = Event()

    def keep_showing() -> None:
        ended.wait(delay)
        while not ended.wait(_INTERVAL):
            done = fraction()
            if 0 < done < 1:
                line.show(progress_text(label, done))
            else:
                line.erase()

    thread = Thread(target=keep_showing, daemon=True)
    thread.start()
    try:
        with ExitStack() as redirections:
            redirections.enter_context(redirect_stderr(_SharedTerminal(sys.stderr, line)))
            if sys.stdout.isatty():
                redirections.enter_context(redirect_stdout(_SharedTerminal(sys.stdout, line)))
            yield
    finally:
        ended.set()
        thread.join()
        line.erase()
