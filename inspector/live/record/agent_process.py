"""Runs the command whose traffic is recorded."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from inspector.base.errors import InputError

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_BY_SIGNAL = 128  # as shells report a command that a signal ended
_GRACE_SECONDS = 2  # for an agent to report its last error and clean up, before it is killed
_LONGEST_LINE = 2**16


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
    """A command whose output is handed over line by line, since the app has the terminal."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        on_line: Callable[[str], None],
        on_exit: Callable[[int], None],
    ) -> None:
        """The two callbacks run on threads of their own."""
        self._process = _start(
            command,
            {"PYTHONUNBUFFERED": "1", **environment},  # into a pipe, Python would print nothing until it ends
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # so that what it starts can be ended with it
        )
        self._reader = Thread(target=self._read, args=(on_line,), daemon=True)
        self._reader.start()
        Thread(target=self._await_exit, args=(on_exit,), daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._process.returncode is None

    def _read(self, on_line: Callable[[str], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            while line := output.readline(_LONGEST_LINE):
                on_line(line.decode(errors="replace").rstrip("\r\n"))

    def _await_exit(self, on_exit: Callable[[int], None]) -> None:
        status = _exit_status(self._process)
        self._reader.join(_GRACE_SECONDS)  # a process that it left behind may keep the pipe open
        on_exit(status)

    def stop(self, *, patient: bool) -> None:
        """Ends it with all that it started. If `patient`, it first gets a moment to end by itself."""
        if patient:
            self._reader.join(_GRACE_SECONDS)
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self.is_running or self._reader.is_alive():
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, number)
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_GRACE_SECONDS)
