"""Generates large inputs and prints ratios, each measured side by side. Arguments choose among the benchmarks."""

import compileall
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import median
from typing import NamedTuple

from inspector.rules.examples import user
from scripts import shapes
from scripts.generate import ROOT
from scripts.sandbox import scratch_folder
from scripts.synthetic import as_lines, tool_loop

INSPECTOR = Path(sys.executable).with_name("inspector")

_RUNS = 3
_PARSE_LINES = """
import json, sys
for name in sys.argv[1:]:
    for line in open(name, "rb"):
        json.loads(line)
"""
# Through a small process, since a child's peak memory starts at its parent's.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
assert status in (0, 1), sys.argv
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Measurement(NamedTuple):
    seconds: float  # of CPU time
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def _run(command: tuple[object, ...]) -> Measurement:
    printed = subprocess.check_output([sys.executable, "-c", _MEASURE, *map(str, command)])
    return Measurement(*map(float, printed.split()))


def side_by_side(*commands: tuple[object, ...], runs: int = _RUNS) -> list[Measurement]:
    """The median measurement of each command. They take turns, so that a busy moment slows them alike."""
    rounds = [list(map(_run, commands)) for _ in range(runs)]
    measurements = []
    for column in zip(*rounds, strict=True):
        seconds = median(measurement.seconds for measurement in column)
        measurements.append(Measurement(seconds, max(measurement.megabytes for measurement in column)))
    return measurements


def _parsing(*files: Path) -> tuple[object, ...]:
    return sys.executable, "-c", _PARSE_LINES, *files


def _report(measure: str, measurement: Measurement, base: Measurement, base_name: str) -> None:
    print(f"{measure:<38}{measurement.seconds / base.seconds:>6.2f}x {base_name:<26}{measurement}", flush=True)


def _shape(name: str, scale: int) -> Path:
    return shapes.write(Path(f"{name}-{scale}"), shapes.lines_of(name, scale))


def all_shapes() -> None:
    """Times `cache` on every shape of log.

    A HAR file and a cassette have no lines of JSON, so they are measured against the same traffic in a log.
    """
    loop = _shape("loop", 10)
    for name in shapes.SHAPES:
        large = loop if name == "loop" else _shape(name, 10)
        small = _shape(name, 1)
        parse, whole, tenth = side_by_side(
            _parsing(loop if name in ("har", "vcr") else large),
            (INSPECTOR, "cache", "--json", large),
            (INSPECTOR, "cache", "--json", small),
        )
        size = large.stat().st_size
        _report(f"cache, {name}, {size / 1e6:.0f} MB", whole, parse, "json.loads")
        _report(f"  {size / small.stat().st_size:.1f} times the bytes", whole, tenth, "the small log")
        if large != loop:
            large.unlink()


def usual_log() -> None:
    log = shapes.write(Path("usual.jsonl"), as_lines(tool_loop(400, 2_000, {200: "timestamp", 300: "reordered tools"})))
    commands = ("cache", "check", "cost", "advise")
    parse, *measurements = side_by_side(_parsing(log), *((INSPECTOR, command, log) for command in commands))
    for command, measurement in zip(commands, measurements, strict=True):
        _report(f"{command}, no replies, {log.stat().st_size / 1e6:.0f} MB", measurement, parse, "json.loads")


def unrelated() -> None:
    def written(count: int) -> Path:
        questions = [[user(f"What is the height of pass number {number}?")] for number in range(count)]
        bodies = [{"model": "claude-opus-5-6", "max_tokens": 1024, "messages": messages} for messages in questions]
        return shapes.write(Path(f"unrelated-{count}.jsonl"), as_lines(bodies))

    few, many = side_by_side((INSPECTOR, "cache", written(1_000)), (INSPECTOR, "cache", written(10_000)))
    _report("cache, 10,000 unrelated requests", many, few, "1,000 of them")


def sessions() -> None:
    projects = Path("projects")
    (projects / "audit").mkdir(parents=True)
    files = [shapes.write(projects / f"audit/s{n}.jsonl", shapes.transcript(500, f"s{n}")) for n in range(300)]
    parse, ours = side_by_side(_parsing(*files), (INSPECTOR, "sessions", "--json", projects))
    _report("sessions, 300 transcripts", ours, parse, "json.loads")
    if peer := shutil.which("claude-cache-audit"):
        (theirs,) = side_by_side((peer, "--all", "--json", "--config-dir", projects.parent))
        _report("claude-cache-audit, the same", theirs, parse, "json.loads")


def start() -> None:
    request = Path("small.json")
    request.write_text(json.dumps(next(tool_loop(1, 300, history=3))["request"]))
    imports = (sys.executable, "-c", "import click, msgspec")
    floor, check = side_by_side(imports, (INSPECTOR, "check", request), runs=11)
    _report("check, one small request", check, floor, "importing click, msgspec")


BENCHMARKS: dict[str, Callable[[], None]] = {
    "shapes": all_shapes,
    "usual": usual_log,
    "unrelated": unrelated,
    "sessions": sessions,
    "start": start,
}

if __name__ == "__main__":
    compileall.compile_dir(ROOT / "inspector", quiet=1)  # as pip does when it installs
    with scratch_folder() as folder, chdir(folder):
        for chosen in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[chosen]()
