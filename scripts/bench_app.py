"""Times the app on logs that hold a JSON object a line: `python -m scripts.bench_app FILE...`.

All figures but the wait for an appended turn are CPU time, so that a busy machine does not blur them.
"""

import asyncio
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time, thread_time
from unittest.mock import patch

from msgspec import Struct

from inspector.tui import garbage
from scripts.pilot import User, using
from scripts.sandbox import sandbox
from scripts.terminal import terminal

_BARE_APP = (
    "from textual.app import App\nfrom textual.widgets import Static\n"
    "class Bare(App):\n    def compose(self): yield Static('what the model sees')\nBare().run()"
)
_PAINTED = "what the model sees"
_LAUNCHES = 5
_HELD_BACK = 24  # lines of the log, which are appended once it is open
_TURN_WAIT = 0.4  # seconds after which a line is taken to have brought no new request
_ESCAPE = "\x1b"
# Each is typed in one burst, and leaves the app as it found it.
_KEYS = {
    "cursor": "kkkjjj",
    "first and last row": "gG",
    "turn": f"[[{_ESCAPE}",
    "request": ",,..",
    "first and last request": "<>",
    "miss and error": "mx>",
    "panels": "ttVVpp",
    "search": f"/no such text\n{_ESCAPE}",
    "table": f"v{_ESCAPE}",
    "diff": f"d\n{_ESCAPE}",
    "tokens": f"T{_ESCAPE}",
    "cost": f"${_ESCAPE}",
    "help": f"?{_ESCAPE}",
    "add": f"Gauhello{_ESCAPE}u",
    "delete the first message": ":0\nDu",
    "settings": f"S{_ESCAPE}",
}


class AppTimings(Struct, frozen=True):
    first_paint: float  # as a multiple of a bare Textual app's
    appended_turn: float  # seconds from the write until the screen shows it
    appended_turn_cpu: float
    stalls: dict[str, float]  # for each group of keys, the longest that the screen was held up, in seconds


def _cpu_until_painted(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with terminal(*command) as screen:
        screen.see(_PAINTED)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def first_paint(log: Path) -> float:
    bare = []
    ours = []
    for _ in range(_LAUNCHES):
        bare.append(_cpu_until_painted(sys.executable, "-c", _BARE_APP))
        ours.append(_cpu_until_painted(sys.executable, "-m", "inspector", log))
    return median(ours) / median(bare)


@contextmanager
def _timing_callbacks() -> Iterator[list[float]]:
    """The time of each of the event loop's callbacks, during which no key can be handled."""
    durations = []
    run: Callable[[asyncio.Handle], None] = asyncio.Handle._run

    def timed(handle: asyncio.Handle) -> None:
        start = thread_time()
        run(handle)
        durations.append(thread_time() - start)

    with patch.object(asyncio.Handle, "_run", timed):
        yield durations


async def _append(user: User, log: Path, line: bytes) -> tuple[float, float] | None:
    """The wait and the CPU time until the line's request shows, if it brings one."""
    shown = user.main.view
    start = perf_counter()
    start_cpu = process_time()
    with log.open("ab") as stream:
        stream.write(line)
    while user.main.view is shown:
        if perf_counter() > start + _TURN_WAIT and process_time() - start_cpu < _TURN_WAIT / 4:
            return None
        await asyncio.sleep(0.005)
    painted = asyncio.Event()
    user.main.call_after_refresh(painted.set)
    await painted.wait()
    return perf_counter() - start, process_time() - start_cpu


async def _in_the_app(log: Path, lines: list[bytes], paint: float) -> AppTimings:
    async with using(log) as user:
        await user.until(lambda: not user.main.workspace.is_loading, patience=3600)
        await user.type("F")
        appended = [await _append(user, log, line) for line in lines]
        waits, cpu_times = zip(*filter(None, appended), strict=True)
        stalls = {}
        for name, keys in _KEYS.items():
            with _timing_callbacks() as durations:
                await user.type(keys)
            stalls[name] = max(durations)
    return AppTimings(
        first_paint=paint, appended_turn=median(waits), appended_turn_cpu=median(cpu_times), stalls=stalls
    )


def measure(source: Path) -> AppTimings:
    garbage.collect_in_small_steps()  # as the app does on a terminal
    with TemporaryDirectory() as folder, sandbox(Path(folder), "http://127.0.0.1:9"):
        log = Path(folder, "log.jsonl")
        lines = source.read_bytes().splitlines(keepends=True)
        held_back = min(_HELD_BACK, len(lines) // 2)
        log.write_bytes(b"".join(lines[:-held_back]))
        del lines[:-held_back]
        return asyncio.run(_in_the_app(log, lines, first_paint(log)))


def describe(name: str, timings: AppTimings) -> str:
    slowest = sorted(timings.stalls, key=timings.stalls.__getitem__, reverse=True)[:3]
    stalls = ", ".join(f"{keys} {1000 * timings.stalls[keys]:.0f} ms" for keys in slowest)
    turn = f"{1000 * timings.appended_turn:.0f} ms ({1000 * timings.appended_turn_cpu:.0f} ms of CPU)"
    return f"{name:<20}first paint {timings.first_paint:.2f}x a bare app · appended turn {turn} · stalls: {stalls}"


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(describe(Path(argument).name, measure(Path(argument))), flush=True)
