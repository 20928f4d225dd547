"""Times the app on every shape of log and on heavy requests, or on the JSON Lines files that are its arguments.

All figures but the wait for an appended turn are CPU time, so that a busy machine does not blur them.
"""

import asyncio
import base64
import random
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter, process_time, thread_time
from unittest.mock import patch

from msgspec import Struct

from inspector.api.models import load_catalog
from inspector.base.values import Object
from inspector.rules.examples import AGAIN, ANSWER, ASK, CALL, TOOLS, result, tool
from inspector.tui import gc_tuning
from scripts import shapes
from scripts.pilot import User, using
from scripts.sandbox import scratch_folder
from scripts.synthetic import as_lines
from scripts.terminal import terminal

_BARE_APP = (
    "from textual.app import App\nfrom textual.widgets import Static\n"
    "class Bare(App):\n    def compose(self): yield Static('what the model sees')\nBare().run()"
)
_PAINTED = "what the model sees"
_LAUNCHES = 5
_HELD_BACK = 24  # lines of the log, which are appended once it is open
_TURN_WAIT = 0.4  # seconds after which a line is taken to have brought no new request
_SHORT_LOG = 300  # requests
_LONG_LOG = 3_000
_FOLLOWED = 20  # requests that are appended to each
_ROUNDS = 5  # the two take turns, so that a busy moment slows them alike
_ESCAPE = "\x1b"
_HOME = "\x01"
_END = "\x05"
# Each is typed in one burst, and leaves the app as it found it.
_KEYS = {
    "cursor": "kkkjjj",
    "first and last row": f"{_HOME}{_END}",
    "turn": f"[[{_ESCAPE}",
    "request": ",,..",
    "first and last request": "<>",
    "miss and error": "mx>",
    "views": "zzzzz",
    "search": f"/no such text\n{_ESCAPE}",
    "story": f"v{_ESCAPE}",
    "diff": f"d\n{_ESCAPE}",
    "the panel's tabs": f"t1234567{_ESCAPE}",
    "help": f"?{_ESCAPE}",
    "add": f"{_END}auhello{_ESCAPE}u",
    "delete the first message": ":0\ncdu",
    "settings": f"cs{_ESCAPE}",
}
_KEYS_ON_ONE_REQUEST = {
    "cursor": f"kkkjjj{_HOME}{_END}",
    "unfold": f"\n{'j' * 8}\n",
    "turn": f"[[{_ESCAPE}",
    "views": "zzzzz",
    "the panel's tabs": f"t123{_ESCAPE}",
    "search": f"/no such text\n{_ESCAPE}",
    "typing": f"{_END}auhello{_ESCAPE}u",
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


async def _follow(user: User, log: Path, lines: list[bytes]) -> list[tuple[float, float]]:
    """Follows the log once it has loaded, and gives the wait and the CPU time for each request that the lines add."""
    await user.until(lambda: not user.main.workspace.is_loading, patience=3600)
    await user.press("<stick>")
    appended = [await _append(user, log, line) for line in lines]
    return list(filter(None, appended))


async def _stalls(user: User, groups: dict[str, str]) -> dict[str, float]:
    stalls = {}
    for name, keys in groups.items():
        with _timing_callbacks() as durations:
            await user.type(keys)
        assert user.app.screen is user.main, f"the keys for {name} left a dialog open"
        stalls[name] = max(durations)
    return stalls


async def _in_the_app(log: Path, lines: list[bytes], paint: float) -> AppTimings:
    async with using(log, loaded=False) as user:
        waits, cpu_times = zip(*await _follow(user, log, lines), strict=True)
        stalls = await _stalls(user, _KEYS)
    return AppTimings(
        first_paint=paint, appended_turn=median(waits), appended_turn_cpu=median(cpu_times), stalls=stalls
    )


def measure(source: Path) -> AppTimings:
    gc_tuning.collect_in_small_steps()  # as the app does on a terminal
    with scratch_folder() as folder:
        log = folder / "log.jsonl"
        lines = source.read_bytes().splitlines(keepends=True)
        held_back = min(_HELD_BACK, len(lines) // 2)
        log.write_bytes(b"".join(lines[:-held_back]))
        del lines[:-held_back]
        return asyncio.run(_in_the_app(log, lines, first_paint(log)))


def _slowest(stalls: dict[str, float]) -> str:
    names = sorted(stalls, key=stalls.__getitem__, reverse=True)[:3]
    return ", ".join(f"{name} {1000 * stalls[name]:.0f} ms" for name in names)


def describe(name: str, timings: AppTimings) -> str:
    paint = f"first paint {timings.first_paint:.2f}x a bare app"
    turn = f"appended turn {1000 * timings.appended_turn:.0f} ms ({1000 * timings.appended_turn_cpu:.0f} ms of CPU)"
    return f"{name:<28}{paint} · {turn} · stalls: {_slowest(timings.stalls)}"


def app_on_shapes() -> None:
    """Times the app on every shape but a HAR file and a cassette, to which no line can be appended."""
    for name in shapes.SHAPES:
        if name not in ("har", "vcr"):
            with scratch_folder() as folder:
                log = shapes.write(folder / name, shapes.lines_of(name, 10))
                print(describe(name, measure(log)), flush=True)


async def _cpu_per_appended_request(log: Path, lines: list[bytes]) -> float:
    async with using(log, loaded=False) as user:
        return median(cpu for _, cpu in await _follow(user, log, lines))


def _cost_of_following(lines: list[bytes], count: int) -> float:
    """The CPU time for each request that is appended to a log of the first `count` lines."""
    with scratch_folder() as folder:
        log = folder / "log.jsonl"
        log.write_bytes(b"".join(lines[:count]))
        return asyncio.run(_cpu_per_appended_request(log, lines[count : count + _FOLLOWED]))


def following() -> None:
    """Prints what one more request costs in a short log and in a long one, which should be the same.

    The requests of the gateway's log stay the same size, so only its length differs.
    """
    gc_tuning.collect_in_small_steps()
    lines = [line.encode() for line in shapes.lines_of("gateway", 11)]
    rounds = [[_cost_of_following(lines, count) for count in (_SHORT_LOG, _LONG_LOG)] for _ in range(_ROUNDS)]
    short, long = map(median, zip(*rounds, strict=True))
    times = f"{1000 * short:.0f} ms of CPU after {_SHORT_LOG:,} requests, {1000 * long:.0f} ms after {_LONG_LOG:,}"
    print(f"{'following a log':<28}{times} ({long / short:.2f}x)", flush=True)


def _heavy_requests() -> dict[str, Object]:
    dice = random.Random(1)
    words = " ".join(dice.choices(["snow", "pass", "open", "chains", "3.5", "km"], k=1_100_000))
    data = base64.b64encode(b"\x89PNG\r\n\x1a\n" + dice.randbytes(7_500_000)).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    deferred = [tool(f"tool_{n}", description=f"Does job {n}.", defer_loading=True) for n in range(10_000)]
    long_result = {"role": "user", "content": [result(content=words)]}
    return {
        "200 messages": {"messages": [ASK, ANSWER] * 100 + [AGAIN]},
        "20,000 messages": {"messages": [ASK, ANSWER] * 10_000 + [AGAIN]},
        "a 5 MB result on one line": {"tools": TOOLS, "messages": [ASK, CALL, long_result]},
        "a 10 MB image": {"messages": [{"role": "user", "content": [image]}]},
        "10,000 deferred tools": {"tools": [*TOOLS, *deferred], "messages": [ASK]},
    }


async def _stalls_on(file: Path) -> dict[str, float]:
    async with using(file) as user:
        return await _stalls(user, _KEYS_ON_ONE_REQUEST)


def app_on_heavy_requests() -> None:
    gc_tuning.collect_in_small_steps()
    for name, fields in _heavy_requests().items():
        with scratch_folder() as folder:
            file = folder / "request.json"
            file.write_text("".join(as_lines([{"model": load_catalog().default_model, "max_tokens": 1024, **fields}])))
            print(f"{name:<28}stalls: {_slowest(asyncio.run(_stalls_on(file)))}", flush=True)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(describe(Path(argument).name, measure(Path(argument))), flush=True)
    if len(sys.argv) == 1:
        app_on_shapes()
        following()
        app_on_heavy_requests()
