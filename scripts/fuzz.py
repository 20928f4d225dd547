"""Feeds damaged files to every reader and command, and keeps each one that raises or takes over a few seconds.

Arguments: the minutes to run, a seed, and `readers` to try only the readers, which is many times faster.
"""

import io
import json
import signal
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from random import Random
from tempfile import mkdtemp
from time import monotonic

from inspector.api.stream import read_response
from inspector.base.errors import InputError
from inspector.cli.main import run
from inspector.logs.formats.native import line_for
from inspector.logs.log import Log
from inspector.rules.registry import RULES
from scripts import specimens
from scripts.mutate import damaged, garbled
from scripts.sandbox import sandbox
from scripts.synthetic import as_lines, tool_loop

COMMANDS = (
    "check",
    "check --json",
    "render --request all",
    "render --tokens",
    "story",
    "cache",
    "cost",
    "advise",
    "fix",
)

_SLOW = 5  # seconds of processor time
_LARGEST_SEED = 20_000  # bytes; the examples of the API's limits are far larger, and would take all the time
_WELL_FORMED_SHARE = 0.7  # of variants stay valid JSON, so that they get past the parser


class TooSlow(BaseException):
    pass


def format_seeds() -> list[bytes]:
    return [text.encode() for text in specimens.everything().values()]


def seeds() -> list[list[bytes]]:
    """Groups that each get the same share of the time."""
    examples = [example for rule in RULES.values() for example in (rule.failing, rule.passing)]
    bodies = [example.request().to_bytes() for example in examples]
    log = "".join(as_lines(tool_loop(3, 20, history=4))).encode()
    return [[body for body in bodies if len(body) < _LARGEST_SEED], [log], format_seeds(), format_seeds()]


def variant(seed: bytes, dice: Random) -> bytes:
    if dice.random() < _WELL_FORMED_SHARE:
        with suppress(ValueError):  # the seed is not JSON Lines
            records = [json.loads(line) for line in seed.splitlines()]
            records = damaged(records, dice, times=dice.randint(1, 3))
            return "\n".join(map(json.dumps, records)).encode()
    return garbled(seed, dice)


def try_commands(file: Path, other: Path) -> str:
    """All that they print."""
    printed = io.BytesIO()
    output = io.TextIOWrapper(printed, encoding="utf-8", write_through=True)
    with redirect_stdout(output), redirect_stderr(output):
        for command in (*COMMANDS, f"diff {other}"):
            assert run([*command.split(), str(file)]) in (0, 1, 2)
    return printed.getvalue().decode(errors="replace")


def try_reading(file: Path) -> None:
    read_response(file.read_text(errors="replace"))
    with suppress(InputError):
        for exchange in Log(str(file)).read():
            line_for(exchange)


def _interrupt(*_: object) -> None:
    raise TooSlow


def _failure_of(file: Path, original: Path, readers_only: bool) -> BaseException | None:
    signal.setitimer(signal.ITIMER_PROF, _SLOW)
    try:
        try_reading(file)
        if not readers_only:
            try_commands(file, original)
    except (Exception, TooSlow) as error:
        return error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def main(minutes: str = "5", seed: str = "0", scope: str = "all") -> int:
    folder = Path(mkdtemp(prefix="fuzz-"))
    file = folder / "input"
    original = folder / "original"
    dice = Random(int(seed))
    readers_only = scope == "readers"
    groups = [[*format_seeds(), specimens.STREAM.encode()]] if readers_only else seeds()
    failing_places: set[str] = set()
    tries = 0
    end = monotonic() + 60 * float(minutes)
    signal.signal(signal.SIGPROF, _interrupt)
    with sandbox(folder):
        while monotonic() < end:
            tries += 1
            clean = dice.choice(dice.choice(groups))
            original.write_bytes(clean)
            file.write_bytes(variant(clean, dice))
            error = _failure_of(file, original, readers_only)
            if error is None:
                continue
            place = "".join(traceback.format_tb(error.__traceback__, limit=-2))
            if place not in failing_places:
                failing_places.add(place)
                kept = file.rename(folder / str(tries))
                print(f"{kept}: {error!r:.200}\n{place}", flush=True)
    print(f"{tries:,} inputs, {len(failing_places)} distinct failures")
    return bool(failing_places)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
