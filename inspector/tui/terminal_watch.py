"""Ends the app, with its drafts kept, once its terminal is gone or it is told to stop.

A closed terminal need not send a signal: under `make`, for one, none arrives. Textual then reads the end of its input
for ever, and may block on output that nothing takes. So a thread of its own looks at the terminal.
"""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

from textual.app import App

_STANDARD_STREAMS = (0, 1, 2)
_INTERVAL = 0.25  # seconds between looks, during which a lost terminal costs a busy core
_GRACE = 5  # seconds for an orderly end, which logs a reply that was still streaming
_SIGNALS = (signal.SIGHUP, signal.SIGTERM)
_SIGNALLED = 128  # plus the signal's number: the exit status, as shells report it


class TerminalWatch:
    def __init__(self, app: App[None], rescue: Callable[[], None]) -> None:
        """Takes what keeps the drafts as `rescue`. It is called on another thread, since the app's may be stuck."""
        self._app = app
        self._rescue = rescue
        self._signal = 0
        self._stopped = Event()

    def start(self) -> None:
        for number in _SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._note_signal)
        Thread(target=self._watch, args=(asyncio.get_running_loop(),), name="terminal", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _note_signal(self, number: int, _frame: object) -> None:
        self._signal = number

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        while os.isatty(0) and not self._signal:
            if self._stopped.wait(_INTERVAL):
                return
        if not os.isatty(0):
            _disconnect_standard_streams()
        self._rescue()
        status = _SIGNALLED + (self._signal or signal.SIGHUP)
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self._app.exit, None, status)
        Event().wait(_GRACE)  # this is a daemon thread: an orderly end of the process ends it first
        self._rescue()
        os._exit(status)


def _disconnect_standard_streams() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in _STANDARD_STREAMS:
        os.dup2(nowhere, stream)
