"""What the proxy adds to a request of 1 MB, and what a long run costs `debug`: `python -m scripts.bench_proxy`."""

import asyncio
import json
import resource
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from inspector.base.values import Object
from inspector.live.debug.debug_run import DebugRun
from inspector.live.debug.debugger import Debugger
from inspector.live.debug.holds import HoldPolicy
from inspector.live.journal import Journal
from inspector.live.record.recorder import Recorder
from inspector.tui import gc_tuning
from inspector.tui.app import Inspector
from inspector.tui.options import Options
from scripts.loopback import loopback
from scripts.sandbox import sandbox

_CALLS = 15
_TURNS_AT_THE_START = 200
_TOOL_TIME = 0.25  # seconds between two calls, in which a real agent runs its tools
_LONG_RUN = 3000  # calls
_TURNS_OF_A_TASK = 30


def _result(number: int) -> str:
    return "".join(f"km {number}.{marker}: 40 cm of snow, ploughed at six\n" for marker in range(115))  # 5 KB


def _bodies(*, growing: bool) -> Iterator[bytes]:
    """One conversation that grows by a turn, or calls that have nothing in common."""
    for call in range(_CALLS):
        first = 0 if growing else call * 1000
        messages: list[Object] = []
        for turn in range(_TURNS_AT_THE_START + call * growing):
            messages.append({"role": "user", "content": _result(first + turn)})
            messages.append({"role": "assistant", "content": "Noted."})
        body = {"model": "claude-opus-5-6", "max_tokens": 1024, "stream": True, "messages": messages[:-1]}
        yield json.dumps(body | {"cache_control": {"type": "ephemeral"}}).encode()


def _post(url: str, body: bytes) -> None:
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("POST", "/v1/messages", body)
        connection.getresponse().read()


def _median_ms(url: str, *, growing: bool) -> float:
    times = []
    for body in _bodies(growing=growing):
        started = time.perf_counter()
        _post(url, body)
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(_TOOL_TIME)
    return median(times)


def _serve(pipe: Connection, folder: Path, upstream: str, hold: str | None) -> None:
    """Runs the recorder until it is told to stop. It has a process of its own, as in real use."""
    debugger = Debugger(HoldPolicy(hold)) if hold else None
    with sandbox(folder, upstream), Recorder(Journal(folder / "log.jsonl"), print, debugger=debugger) as recorder:
        pipe.send(recorder.url)
        pipe.recv()


def _added_ms(hold: str | None, *, growing: bool) -> float:
    processes = get_context("spawn")
    ours, theirs = processes.Pipe()
    with loopback() as server, TemporaryDirectory() as folder:
        proxy = processes.Process(target=_serve, args=(theirs, Path(folder), server.url, hold))
        proxy.start()
        url = ours.recv()
        added = _median_ms(url, growing=growing) - _median_ms(server.url, growing=growing)
        ours.send("stop")
        proxy.join()
    return added


# A long run, with the app's screen


def _tasks() -> Iterator[bytes]:
    """One conversation after another, each of which grows by 5 KB a call."""
    messages: list[Object] = []
    for call in range(_LONG_RUN):
        if call % _TURNS_OF_A_TASK == 0:
            messages = []
        messages.append({"role": "user", "content": _result(call)})
        body = {"model": "claude-opus-5-6", "max_tokens": 1024, "stream": True, "messages": messages}
        yield json.dumps(body | {"cache_control": {"type": "ephemeral"}}).encode()
        messages.append({"role": "assistant", "content": "Noted."})


def _used() -> tuple[float, float]:
    """This process's seconds of CPU, and its peak of memory in MB as Linux counts it."""
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _debug(pipe: Connection, folder: Path, upstream: str) -> None:
    """Runs the debugger in the app until it is told to stop, and tells what it has used before and after."""

    async def show(run: DebugRun) -> None:
        async with Inspector([], Options(), agent=run).run_test(size=(120, 40)) as pilot:
            gc_tuning.collect_in_small_steps()
            pipe.send((run.recorder.url, _used()))
            await asyncio.to_thread(pipe.recv)
            await pilot.pause(1)  # for the last calls to be shown
            pipe.send(_used())

    debugger = Debugger(HoldPolicy("error"))
    with sandbox(folder, upstream), Recorder(Journal(folder / "log.jsonl"), print, debugger=debugger) as recorder:
        asyncio.run(show(DebugRun(debugger, recorder, (), deque())))


def _long_run() -> str:
    processes = get_context("spawn")
    ours, theirs = processes.Pipe()
    with loopback() as server, TemporaryDirectory() as folder:
        app = processes.Process(target=_debug, args=(theirs, Path(folder), server.url))
        app.start()
        url, (seconds_before, memory_before) = ours.recv()
        for body in _tasks():
            _post(url, body)
            server.received.clear()
        ours.send("stop")
        seconds, memory = ours.recv()
        app.join()
    cpu_ms = 1000 * (seconds - seconds_before) / _LONG_RUN
    return f"debug, {_LONG_RUN:,} calls: {cpu_ms:.0f} ms of CPU a call, and {memory - memory_before:.0f} MB more memory"


def main() -> None:
    for hold in (None, "error"):
        command = f"debug --hold {hold}" if hold else "record"
        print(f"{command}, a growing conversation: {_added_ms(hold, growing=True):.0f} ms added at the median")
        print(f"{command}, all new content: {_added_ms(hold, growing=False):.0f} ms added at the median")
    print(_long_run())


if __name__ == "__main__":
    main()
