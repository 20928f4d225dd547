"""Runs a small program through the real SDK against the simulator, as it was and with the code that `advise` shows."""

import ast
import asyncio
import json
from dataclasses import dataclass
from datetime import timedelta
from inspect import CO_COROUTINE
from pathlib import Path
from textwrap import dedent

import anthropic

import inspector
from tests.support import agents


@dataclass(frozen=True)
class Program:
    """Its parts are Python, and share their variables. They have `client`, `turn`, `json` and all of `tests.agents`."""

    remedy: str
    before: str  # one turn, with the costly habit
    after: str  # the same turn, with a line `SNIPPET` where the code that is shown goes, unchanged
    setup: str = "messages = []"
    turns: int = 7  # enough for markers that pile up to be refused
    seconds: float = 10  # between two calls
    sets_own_pace: bool = False  # the mended program's calls keep the times at which they really started
    url: str = ""  # where the log says that the calls went, if not to the Claude API


def run(program, snippet=None):
    """The records of the program's log. A request that the simulator refuses raises the SDK's error."""
    source = dedent(program.before)
    if snippet is not None:
        assert "SNIPPET" in program.after
        source = dedent(program.after).replace("SNIPPET", snippet)
    log = Path("before.jsonl" if snippet is None else "after.jsonl")
    log.unlink(missing_ok=True)
    replies = [agents.answer(turn)["content"][0]["text"] for turn in range(program.turns)]
    with inspector.recording(offline=True, output=log, replies=replies):
        _loop(program, compile(source, program.remedy, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT))
    records = [json.loads(line) for line in log.read_text().splitlines()]
    for number, record in enumerate(records):
        del record["response"]["usage"]  # it is that of calls with no pause between them
        if program.url:
            record["url"] = program.url
        if snippet is None or not program.sets_own_pace:
            time = agents.START + timedelta(seconds=number * program.seconds)
            record |= {"time": time.isoformat(), "first_byte_ms": 1000, "duration_ms": 2000}
    return records


def _loop(program, turn_code):
    names = vars(agents) | {"json": json, "asyncio": asyncio}
    exec(dedent(program.setup), names)

    async def awaiting():
        async with anthropic.AsyncAnthropic(max_retries=0) as names["client"]:
            for names["turn"] in range(program.turns):
                await eval(turn_code, names)

    if turn_code.co_flags & CO_COROUTINE:
        asyncio.run(awaiting())
        return
    with anthropic.Anthropic(max_retries=0) as names["client"]:
        for names["turn"] in range(program.turns):
            exec(turn_code, names)
