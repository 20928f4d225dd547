"""Generates large inputs and prints ratios, each measured side by side. Arguments choose among the benchmarks."""

import base64
import compileall
import random
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import chdir
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from inspector.api.models import load_catalog
from inspector.api.values import Object
from inspector.rules.examples import ASK, CALL, TOOLS, result, tool, user
from scripts.generate import ROOT
from scripts.pilot import sandbox
from scripts.synthetic import as_lines, tool_loop
from scripts.terminal import terminal

PYTHON, INSPECTOR = sys.executable, Path(sys.executable).with_name("inspector")
_PARSE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
_HASH = "import hashlib, sys\nhashlib.file_digest(open(sys.argv[1], 'rb'), 'sha1')"
# Through a small process, since a child's peak memory starts at its parent's.
_PEAK = (
    "import resource, subprocess, sys\nsubprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)\n"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
_BARE_APP = (
    "from textual.app import App\nfrom textual.widgets import Static\n"
    "class Bare(App):\n    def compose(self): yield Static('what the model sees')\nBare().run()"
)
_PAINTED = "what the model sees"
_PAGE_DOWN = "\x04"


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def seconds(*command: object) -> float:
    start = perf_counter()
    status = subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL).returncode
    assert status in (0, 1), command
    return perf_counter() - start


def in_turns(runs: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each. They take turns, so that a busy moment slows them alike."""
    return [median(column) for column in zip(*([each() for each in measures] for _ in range(runs)), strict=True)]


def costs(runs: int, *commands: tuple[object, ...]) -> list[Cost]:
    peaks = [int(subprocess.check_output([PYTHON, "-c", _PEAK, *map(str, command)])) / 1024 for command in commands]
    return list(map(Cost, in_turns(runs, *(partial(seconds, *command) for command in commands)), peaks))


def written(name: str, lines: Iterable[Object]) -> Path:
    if not (file := Path(name)).exists():
        with file.open("w") as stream:
            stream.writelines(as_lines(lines))
    return file


def usual_log() -> Path:
    return written("usual.jsonl", tool_loop(400, 2000))


def body(*messages: Object, **settings: object) -> Object:
    return {"model": load_catalog().default_model, "max_tokens": 1024, **settings, "messages": list(messages)}


def report(measure: str, ratio: float, of: str, detail: object) -> None:
    print(f"{measure:<38}{ratio:>6.2f}x {of:<26}{detail}", flush=True)


def logs() -> None:
    log = usual_log()
    commands = (PYTHON, "-c", _PARSE, log), (PYTHON, "-c", _HASH, log), (INSPECTOR, "cache", log)
    parse, floor, cache, check = costs(9, *commands, (INSPECTOR, "check", log))
    size = f"{log.stat().st_size / 1e6:.0f} MB"
    for name, cost in (("json.loads", parse), ("read and hash", floor), ("cache", cache), ("check", check)):
        report(f"{name}, {size} log", cost.seconds / parse.seconds, "json.loads", cost)
    large = written("large.jsonl", tool_loop(1250, 2000))
    growth = large.stat().st_size / log.stat().st_size
    for name, small, cost in zip(
        ("cache", "check"), (cache, check), costs(1, *((INSPECTOR, x, large) for x in ("cache", "check"))), strict=True
    ):
        report(f"{name}, {growth:.1f} times the bytes", cost.seconds / small.seconds, f"the {size} log", cost)
    large.unlink()


def peer() -> None:
    if not (program := shutil.which("promptcachelint")):
        return print("promptcachelint is not on the PATH, so it is left out.")
    lines = (
        {
            "provider": "anthropic",
            "body": x["request"],
            "id": str(n),
            "at": datetime.fromisoformat(x["time"]).timestamp(),
        }
        for n, x in enumerate(tool_loop(400, 2000))
    )
    parse, theirs = costs(1, (PYTHON, "-c", _PARSE, usual_log()), (program, "report", written("peer.jsonl", lines)))
    return report("promptcachelint, the same log", theirs.seconds / parse.seconds, "json.loads", theirs)


def unrelated() -> None:
    def requests(count: int) -> Path:
        asks = (body(user(f"What is the height of pass number {n}?"), system=f"Desk {n % 7}.") for n in range(count))
        return written(f"unrelated-{count}.jsonl", asks)

    few, many = costs(3, *((INSPECTOR, "cache", requests(count)) for count in (1_000, 10_000)))
    report("cache, 10,000 unrelated requests", many.seconds / few.seconds, "1,000 of them", many)


def first_paint(*command: object) -> float:
    with terminal(*command) as screen:
        return screen.see(_PAINTED)


def start() -> None:
    small = written("small.json", [next(tool_loop(1, 300, history=3))["request"]])
    floor, check = in_turns(
        21, partial(seconds, PYTHON, "-c", "import click, msgspec"), partial(seconds, INSPECTOR, "check", small)
    )
    report("check, one small request", check / floor, "importing click, msgspec", f"{1000 * check:.0f} ms")
    commands = (PYTHON, "-c", _BARE_APP), (INSPECTOR, small), (INSPECTOR, usual_log())
    bare, one, log = in_turns(21, *(partial(first_paint, *command) for command in commands))
    report("first paint, one request", one / bare, "a bare Textual app", f"{1000 * one:.0f} ms")
    report("first paint, the log", log / bare, "a bare Textual app", f"{1000 * log:.0f} ms")


def _latencies(messages: int) -> dict[str, float]:
    log = written(f"history-{messages}.jsonl", tool_loop(12, 100, history=messages // 3))
    with terminal(INSPECTOR, log) as screen:
        screen.see("request 12 of 12")
        screen.settle(1)

        def timed(keys: str) -> float:
            return median(screen.press(key)[1] for key in keys)

        found = {"cursor move": timed("k" * 11), "turn step": timed("[" * 11), "request step": timed("," * 11)}
        screen.press("G")
        screen.press("e", quiet=1)
        echoes, updates = zip(*(screen.press(key, 0.15) for key in "abcdefghijk"), strict=True)
        return found | {"keystroke": median(echoes), "keystroke, to the updated view": median(updates)}


def keys() -> None:
    short, long = _latencies(200), _latencies(20_000)
    for name, latency in long.items():
        report(name, latency / short[name], "200 messages, at 20,000", f"{1000 * latency:.0f} ms")


def stalls() -> None:
    dice = random.Random(1)
    words = " ".join(dice.choices(["snow", "pass", "open", "chains", "3.5", "km"], k=1_100_000))[: 5 * 2**20]
    data = base64.b64encode(b"\x89PNG\r\n\x1a\n" + dice.randbytes(7_500_000)).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    deferred = [tool(f"tool_{n}", description=f"Does job {n}.", defer_loading=True) for n in range(10_000)]
    cases = {
        "a 5 MB result on one line": (body(ASK, CALL, user(result(content=words)), tools=TOOLS), "\rj"),
        "a 10 MB image": (body(user(image)), "\rj"),
        "10,000 deferred tools": (body(ASK, tools=[*TOOLS, *deferred]), "tk\r"),
    }
    for number, (name, (request, opening)) in enumerate(cases.items()):
        with terminal(INSPECTOR, written(f"heavy-{number}.json", [request])) as screen:
            opened = screen.see(_PAINTED)
            screen.settle(1)
            worst = max(screen.press(key, 0.5)[1] for key in opening + _PAGE_DOWN * 8 + "Gkg")
        report(f"stall, {name}", worst / 0.2, "200 ms", f"{1000 * worst:.0f} ms; opens in {opened:.2f} s")


BENCHMARKS = {each.__name__: each for each in (logs, peer, unrelated, start, keys, stalls)}

if __name__ == "__main__":
    compileall.compile_dir(ROOT / "inspector", quiet=1)  # as pip does when it installs
    with TemporaryDirectory() as folder, chdir(folder), sandbox(Path(folder), "http://127.0.0.1:9"):
        for chosen in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[chosen]()
