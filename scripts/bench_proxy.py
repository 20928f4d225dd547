"""What the proxy adds to a request of 1 MB that it does not hold: `python -m scripts.bench_proxy`."""

import json
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from inspector.base.values import Object
from inspector.live.debug.debugger import Debugger
from inspector.live.debug.holds import HoldPolicy
from inspector.live.journal import Journal
from inspector.live.record.recorder import Recorder
from scripts.loopback import loopback
from scripts.sandbox import sandbox

_CALLS = 15
_TURNS_AT_THE_START = 200
_TOOL_TIME = 0.25  # seconds between two calls, in which a real agent runs its tools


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


def _median_ms(url: str, *, growing: bool) -> float:
    times = []
    for body in _bodies(growing=growing):
        connection = HTTPConnection(urlsplit(url).netloc)
        started = time.perf_counter()
        connection.request("POST", "/v1/messages", body)
        connection.getresponse().read()
        times.append(1000 * (time.perf_counter() - started))
        connection.close()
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


def main() -> None:
    for hold in (None, "error"):
        command = f"debug --hold {hold}" if hold else "record"
        print(f"{command}, a growing conversation: {_added_ms(hold, growing=True):.0f} ms added at the median")
        print(f"{command}, all new content: {_added_ms(hold, growing=False):.0f} ms added at the median")


if __name__ == "__main__":
    main()
