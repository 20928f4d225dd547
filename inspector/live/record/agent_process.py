"""Runs the command whose traffic is recorded."""

import codecs
import os
import signal
import subprocess
import termios
import tty
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any, NamedTuple

from inspector.base.errors import InputError

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_BY_SIGNAL = 128  # as shells report a command that a signal ended
_GRACE_SECONDS = 2  # for an agent to report its last error and clean up, before it is killed
_LOOK_SECONDS = 0.02
_CHUNK = 2**16
_CTRL_D = b"\x04"  # hands over what has been typed of a line; on an empty one, it ends the input
_LONGEST_PIECE = 1000  # bytes: a terminal cuts off a line that it has to keep, on macOS after 1,024


def _start(command: Sequence[str], environment: Mapping[str, str], **options: Any) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(command, env=environment, **options)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"cannot run it: {cause}", file=command[0]) from None


def _exit_status(process: "subprocess.Popen[bytes]") -> int:
    code = process.wait()
    if code >= 0:
        return code
    return _BY_SIGNAL - code


@contextmanager
def _on_stop_signals(handle: Callable[[int], None]) -> Iterator[None]:
    before = {number: signal.signal(number, lambda received, _: handle(received)) for number in _STOPS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run_in_terminal(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Runs the command on our terminal, and returns its exit status."""
    process = _start(command, environment)

    def pass_on(number: int) -> None:
        if number != signal.SIGINT:  # the terminal sends Ctrl-C to the agent itself
            process.send_signal(number)

    with _on_stop_signals(pass_on):
        return _exit_status(process)


def wait_for_stop(ready: Callable[[], None]) -> None:
    """Waits for Ctrl-C or another signal to stop. From the call of `ready` on, none is missed."""
    stopped = Event()
    with _on_stop_signals(lambda _: stopped.set()):
        ready()
        stopped.wait()


class BackgroundAgent:
    """A command whose input and output pass through us, since the app has the terminal."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        on_output: Callable[[str], None],
        on_exit: Callable[[int], None],
    ) -> None:
        """The two callbacks run on threads of their own."""
        self._keyboard, terminal = _silent_terminal()
        try:
            self._process = _start(
                command,
                {"PYTHONUNBUFFERED": "1", **environment},  # into a pipe, Python would print nothing until it ends
                stdin=terminal,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # so that what it starts can be ended with it
            )
        finally:
            os.close(terminal)
        self._typed: SimpleQueue[bytes] = SimpleQueue()
        self._reader = Thread(target=self._read, args=(on_output,), daemon=True)
        self._reader.start()
        Thread(target=self._write, daemon=True).start()
        Thread(target=self._await_exit, args=(on_exit,), daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._process.returncode is None

    def type_line(self, text: str) -> None:
        line = f"{text}\n".encode(errors="replace")
        pieces = (line[start : start + _LONGEST_PIECE] for start in range(0, len(line), _LONGEST_PIECE))
        self._typed.put(_CTRL_D.join(pieces))

    def end_input(self) -> None:
        self._typed.put(_CTRL_D)

    def _write(self) -> None:
        """Passes on what is typed, which blocks for as long as the agent does not read."""
        with suppress(OSError), open(self._keyboard, "wb") as keyboard:
            while typed := self._typed.get():
                keyboard.write(typed)
                keyboard.flush()

    def _read(self, on_output: Callable[[str], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            chunks = iter(partial(os.read, output.fileno(), _CHUNK), b"")
            for text in codecs.iterdecode(chunks, "utf-8", errors="replace"):
                on_output(text)

    def _await_exit(self, on_exit: Callable[[int], None]) -> None:
        status = _exit_status(self._process)
        self._reader.join(_GRACE_SECONDS)  # a process that it left behind may keep the pipe open
        on_exit(status)

    def stop(self, *, patient: bool) -> None:
        """Ends it with all that it started. If `patient`, it first gets a moment to end by itself."""
        groups = self._groups()  # now, while its children can still be traced to it
        if patient:
            self._reader.join(_GRACE_SECONDS)
        for number in (signal.SIGTERM, signal.SIGKILL):
            groups = _signalled(groups, number)
            deadline = monotonic() + _GRACE_SECONDS
            while groups and monotonic() < deadline:
                sleep(_LOOK_SECONDS)
                groups = _signalled(groups, 0)
        self._reader.join(_GRACE_SECONDS)
        self._typed.put(b"")

    def _groups(self) -> set[int]:
        """Its process group, and those that its descendants have made for themselves."""
        own = self._process.pid
        processes = _processes()
        if not self.is_running and any(each.id == own for each in processes):  # its number is another's by now
            return set()
        family = {each for each in processes if each.group == own}
        born = family
        while born:
            parents = {each.id for each in born}
            born = {each for each in processes if each.parent in parents} - family
            family = family | born
        return {own, *(each.group for each in family)}


class _Process(NamedTuple):
    id: int
    parent: int
    group: int


def _processes() -> list[_Process]:
    """The processes of this machine, or none where it has no `ps`."""
    try:
        table = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="], capture_output=True).stdout
    except OSError:
        return []
    return [_Process(*map(int, line.split())) for line in table.splitlines()]


def _signalled(groups: set[int], number: int) -> set[int]:
    """Sends a signal to process groups, and returns those that were still there. Signal 0 only asks."""
    reached = set()
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached.add(group)
    return reached


def _silent_terminal() -> tuple[int, int]:
    """The two ends of a terminal without echo. At a pipe, many programs would wait for the end of their input."""
    keyboard, terminal = os.openpty()
    settings = termios.tcgetattr(terminal)
    settings[tty.LFLAG] &= ~termios.ECHO
    termios.tcsetattr(terminal, termios.TCSANOW, settings)
    return keyboard, terminal
