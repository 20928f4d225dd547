"""Feeds damaged files to every reader and command, and keeps each one that raises or takes over a few seconds.

Arguments: the minutes to run, and a seed.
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
from inspector.cli.main import run
from inspector.rules.book import RULES
from scripts import specimens
from scripts.loopback import events
from scripts.mutate import damaged, garbled
from scripts.pilot import sandbox
from scripts.synthetic import tool_loop

COMMANDS = ("check", "check --json", "render --request all", "render --tokens", "cache", "cache --json", "fix")
_SLOW = 5  # seconds


class TooSlow(BaseException):
    pass


def seeds() -> list[list[bytes]]:
    """Groups that each get the same share of the time."""
    examples = (example.request().to_bytes() for rule in RULES.values() for example in (rule.failing, rule.passing))
    log = "\n".join(map(json.dumps, tool_loop(3, 20, history=4))).encode()
    formats = [text.encode() for text in specimens.everything().values()]
    return [[body for body in examples if len(body) < 20_000], [log], formats, formats]


def variant(seed: bytes, dice: Random) -> bytes:
    with suppress(ValueError):
        if dice.random() < 0.7:
            records = damaged(list(map(json.loads, seed.splitlines())), dice, dice.randint(1, 3))
            return "\n".join(map(json.dumps, records)).encode()
    return garbled(seed, dice)


def try_commands(file: Path, other: Path) -> str:
    """All that they print."""
    with redirect_stdout(output := io.StringIO()), redirect_stderr(output):
        for command in (*COMMANDS, f"diff {other}"):
            assert run([*command.split(), str(file)]) in (0, 1, 2)
    return output.getvalue()


def _interrupt(*_: object) -> None:
    raise TooSlow


def main(minutes: float = 5, seed: int = 0) -> int:
    folder, dice, groups, end = Path(mkdtemp(prefix="fuzz-")), Random(seed), seeds(), monotonic() + 60 * minutes
    stream = b"".join(events("Yes.", {"type": "tool_use", "id": "t", "name": "n", "input": {"a": 1}}))
    failures: set[str] = set()
    tries, file, original = 0, folder / "input", folder / "original"
    signal.signal(signal.SIGALRM, _interrupt)
    with sandbox(folder, "http://127.0.0.1:9"):
        while monotonic() < end:
            tries += 1
            original.write_bytes(clean := dice.choice(dice.choice(groups)))
            try:
                signal.alarm(_SLOW)
                file.write_bytes(garbled(stream, dice))
                read_response(file.read_text(errors="replace"))
                file.write_bytes(variant(clean, dice))
                try_commands(file, original)
            except (Exception, TooSlow) as error:
                if (place := "".join(traceback.format_tb(error.__traceback__, -2))) not in failures:
                    failures.add(place)
                    print(f"{file.rename(folder / str(tries))}: {error!r:.200}\n{place}", flush=True)
            finally:
                signal.alarm(0)
    print(f"{tries:,} inputs, {len(failures)} distinct failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
