"""Runs a program in a pseudo-terminal, to see and to time what a user's terminal would receive."""

import fcntl
import os
import pty
import select
import signal
import struct
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import perf_counter, sleep

_PATIENCE = 120  # seconds


class Terminal:
    def __init__(self, command: list[str], columns: int, lines: int) -> None:
        self.started = perf_counter()
        self.output = b""
        self._has_ended = False
        self.pid, self._master = pty.fork()
        if not self.pid:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
            os.execvpe(command[0], command, os.environ | {"TERM": "xterm-256color"})

    def _read(self, seconds: float) -> bool:
        with suppress(OSError):  # the program has ended
            if select.select([self._master], [], [], seconds)[0]:
                chunk = os.read(self._master, 2**20)
                self.output += chunk
                return bool(chunk)
        return False

    def see(self, text: str) -> float:
        """Waits for the text, and gives the seconds since the start."""
        deadline = perf_counter() + _PATIENCE
        while text.encode() not in self.output:
            is_in_time = perf_counter() < deadline and self._read(_PATIENCE)
            assert is_in_time, f"{text!r} never came; the end was {self.output[-2000:]!r}"
        return perf_counter() - self.started

    def settle(self, quiet: float) -> float:
        """Waits for so many seconds of silence, and gives the moment when it began."""
        last = perf_counter()
        while self._read(quiet):
            last = perf_counter()
        return last

    def type(self, keys: str) -> None:
        self.output = b""
        os.write(self._master, keys.encode())

    def press(self, key: str, quiet: float = 0.25) -> tuple[float, float]:
        """The seconds until the screen began to change, and until it stopped."""
        start = perf_counter()
        self.type(key)
        self._read(2)
        return perf_counter() - start, self.settle(quiet) - start

    def status(self) -> int:
        self.settle(_PATIENCE)
        deadline = perf_counter() + _PATIENCE
        while True:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            if ended:
                self._has_ended = True
                return os.waitstatus_to_exitcode(status)
            assert perf_counter() < deadline, "the program never ended"
            sleep(0.01)

    def hang_up(self) -> None:
        """As when the terminal's window is closed."""
        with open(os.devnull) as nowhere:
            os.dup2(nowhere.fileno(), self._master)

    def close(self) -> None:
        if not self._has_ended:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        os.close(self._master)


@contextmanager
def terminal(*command: object, columns: int = 160, lines: int = 50) -> Iterator[Terminal]:
    running = Terminal(list(map(str, command)), columns, lines)
    try:
        yield running
    finally:
        running.close()
