"""A made-up agent session, for the example log, the benchmarks and the tests. No model wrote any of it."""

import json
import random
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import count

from inspector.api.models import load_catalog
from inspector.base.values import Object

FAULTS = {8: "timestamp", 15: "reordered tools", 21: "deleted reminder", 26: "misplaced message"}

_START = datetime(2026, 12, 1, 9, tzinfo=UTC)
_MARK = {"cache_control": {"type": "ephemeral"}}
_PLANTS = ("basil", "chard", "fennel", "kale", "leek", "okra", "radish", "sorrel", "squash", "thyme")
_DUTIES = (
    "You audit the stock of a seed bank, one shelf at a time. Read a shelf, compare it with the ledger, and flag any "
    "jar whose germination rate is under 60% or whose last test is over five years old. Never discard a jar yourself. "
    "Work through the shelves in order, and keep your remarks to one line. Report totals only when you are asked."
)
_TOOLS = {
    "read_shelf": "List the jars on one shelf, with their weight, germination rate and last test.",
    "read_ledger": "Show what the ledger says should be on one shelf.",
    "flag_jar": "Put a jar on the list for the next germination test.",
}


def _tool(name: str) -> Object:
    schema = {"type": "object", "properties": {"shelf": {"type": "integer"}}, "required": ["shelf"]}
    return {"name": name, "description": _TOOLS[name], "input_schema": schema}


def turn(n: int, size: int) -> list[Object]:
    """A call, a result of about `size` characters, and a reminder."""
    dice, rows, jars = random.Random(n), "", count(1)
    while len(rows) < size:
        plant, grams, rate = dice.choice(_PLANTS), dice.randint(20, 900), dice.randint(61, 99)
        rows += f"jar {n}-{next(jars)}  {plant}  {grams} g  {rate}% germinate  tested {dice.randint(2022, 2026)}\n"
    call = {"type": "tool_use", "id": f"toolu_{n:05}", "name": "read_shelf", "input": {"shelf": n}}
    return [
        {"role": "assistant", "content": [{"type": "text", "text": f"On to shelf {n}."}, call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call["id"], "content": rows.rstrip()}]},
        {"role": "system", "clear_at": "next_user_message", "content": f"Shelves done: {n}. Keep going."},
    ]


def tool_loop(requests: int, size: int, faults: dict[int, str] | None = None, history: int = 0) -> Iterator[Object]:
    """Log lines. Each request repeats the one before and adds a turn; the breakpoint moves to the newest result."""
    tools, clock = list(_TOOLS), _START
    messages: list[Object] = [{"role": "user", "content": "Audit the cold room, starting at shelf 1."}]
    messages += [message for n in range(1, history + 1) for message in turn(n, size)]
    turns = count(history + 1)
    for number in range(1, requests + 1):
        fault, now = (faults or {}).get(number), _START + timedelta(seconds=20 * number)
        if (faults or {}).get(number - 1) != "misplaced message":  # which is retried
            messages += turn(next(turns), size)
        if fault == "timestamp":
            clock = now
        elif fault == "reordered tools":
            tools.reverse()
        elif fault == "deleted reminder":
            del messages[15]
        call, answer, reminder = messages[-3:]
        marked = {**answer, "content": [answer["content"][0] | _MARK]}
        stray = [{"role": "system", "content": "The cold room door is open."}] if fault == "misplaced message" else []
        body = {
            "model": load_catalog().default_model,
            "max_tokens": 4096,
            "tools": list(map(_tool, tools)),
            "system": [{"type": "text", "text": f"{_DUTIES} The time is {clock:%H:%M}."} | _MARK],
            "messages": [*messages[:-3], call, *stray, marked, reminder],
        }
        betas = list(load_catalog().features["clear-at"].betas)
        yield {"format": 1, "synthetic": True, "time": f"{now:%Y-%m-%dT%H:%M:%SZ}", "betas": betas, "request": body}


def as_lines(lines: Iterable[Object]) -> Iterator[str]:
    return (json.dumps(line) + "\n" for line in lines)
