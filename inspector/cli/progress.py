"""A bar on a terminal's stderr that shows how far a long command has come, and leaves no trace."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING

from inspector.api.wording import excerpt, visible

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY = 0.5  # seconds: a command that ends sooner is over before the bar could be read
_INTERVAL = 0.1  # seconds
_BAR = 20  # cells; with the label, the line fits in 80 columns
_LABEL = 48  # characters

_terminal = Lock()  # held by whoever writes to it
_shown: set["Progress"] = set()


@contextmanager
def showing_progress(label: str, fraction: Callable[[], float], delay: float = _DELAY) -> Iterator[None]:
    """Shows a bar while `fraction`, which is asked from another thread, is above 0 and below 1."""
    if not sys.stderr.isatty():
        yield
        return
    ended = Event()

    def keep_showing() -> None:
        if ended.wait(delay):
            return
        bar = _new_bar()
        task = bar.add_task(visible(excerpt(label, _LABEL)), total=1)
        while bar.console.is_interactive and not ended.wait(_INTERVAL):
            done = fraction()
            bar.update(task, completed=done)
            with _terminal:
                if 0 < done < 1:
                    _show(bar)
                elif bar in _shown:
                    _hide_all()

    thread = Thread(target=keep_showing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        with _terminal:
            _hide_all()


@contextmanager
def bar_hidden() -> Iterator[None]:
    """Clears the terminal's last line for the command's own output. The bar comes back by itself."""
    with _terminal:
        _hide_all()
        yield


def _new_bar() -> "Progress":
    from rich.console import Console  # slow to import, and most commands end before the delay
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(_BAR), TaskProgressColumn())
    # Output is not led through rich, which would wrap it anew and draw the bar again after every line.
    return Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def _show(bar: "Progress") -> None:
    _shown.add(bar)
    bar.start()
    bar.refresh()


def _hide_all() -> None:
    while _shown:
        _shown.pop().stop()
