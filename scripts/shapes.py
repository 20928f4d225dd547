"""Writes large made-up logs in the shapes that real ones have, for the benchmarks.

Run as `python -m scripts.shapes SHAPE SCALE FILE`. The bytes grow about linearly with the scale.
"""

import base64
import hashlib
import json
import math
import random
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from inspector.api.models import load_catalog
from inspector.base.values import Json, Object
from scripts.synthetic import turn

View: TypeAlias = Callable[[list[Object]], list[Object]]  # what a client sends of its history

_START = datetime(2026, 12, 1, 9, tzinfo=UTC)
_MARK = {"type": "ephemeral"}
_URL = "https://gateway.example/v1/messages"
_RESULT = 2_000  # characters
_SCREENSHOT = 200_000  # bytes


def _compact(value: Json, *, sort_keys: bool = False) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=sort_keys)


def _time(number: int) -> str:
    return (_START + timedelta(seconds=2 * number)).isoformat()


def _text(seed: int, size: int) -> str:
    _, results, _ = turn(seed, size)
    return str(results["content"][0]["content"])


def _says(role: str, text: str) -> Object:
    return {"role": role, "content": [{"type": "text", "text": text}]}


def _settings(seed: int, tools: int = 10, system: int = 8_000) -> Object:
    schema = {"type": "object", "properties": {"shelf": {"type": "integer", "description": _text(seed, 200)}}}
    names = ["read_shelf", *(f"job_{number}" for number in range(1, tools))]
    return {
        "model": load_catalog().default_model,
        "max_tokens": 1024,
        "tools": [{"name": name, "description": _text(seed, 400), "input_schema": schema} for name in names],
        "system": [{"type": "text", "text": _text(seed, system), "cache_control": _MARK}],
    }


def _with_result(message: Object, **fields: Json) -> Object:
    return message | {"content": [message["content"][0] | fields]}


def _call(settings: Object, messages: list[Object], reply: Object) -> Object:
    marked = _with_result(messages[-1], cache_control=_MARK)
    response = reply | {"type": "message", "stop_reason": "end_turn"}
    return {"request": settings | {"messages": [*messages[:-1], marked]}, "status": 200, "response": response}


def _screenshot(seed: int) -> list[Object]:
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1280, 800)
    data = base64.b64encode(header + random.Random(seed).randbytes(_SCREENSHOT)).decode()
    return [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}]


def _agent(turns: float, view: View = list, seed: int = 0, *, screenshots: bool = False) -> Iterator[Object]:
    settings = _settings(seed)
    history = [_says("user", f"Audit room {seed}, starting at the door.")]
    for number in range(seed, seed + round(turns)):
        reply, results, _ = turn(number, _RESULT)
        yield _call(settings, view(history), reply)
        if screenshots:
            results = _with_result(results, content=_screenshot(number))
        history += [reply, results]


def _last_sixty(history: list[Object]) -> list[Object]:
    first, *later = history
    return [first, *later[-60:]]


def _keeping_results(kept: int, history: list[Object]) -> list[Object]:
    sent = list(history)
    for index in range(2, len(history) - 2 * kept, 2):
        sent[index] = _with_result(history[index], content="[left out]")
    return sent


def _growing(scale: float) -> float:
    """The turns of a history that only grows, so that its log has about 20 MB for each unit of scale."""
    return 120 * math.sqrt(scale)


def _subagents(scale: float) -> Iterator[Object]:
    agents = [_agent(_growing(scale / 20), seed=10_000 * number) for number in range(20)]
    return chain.from_iterable(zip(*agents, strict=True))


def _gateway(scale: float) -> Iterator[Object]:
    """Chats of three turns under one large prompt, fifty at a time."""
    settings = _settings(0, tools=100, system=20_000)
    for group in range(round(2 * scale)):
        chats: dict[int, list[Object]] = {50 * group + seat: [] for seat in range(50)}
        for step in range(3):
            for user, chat in chats.items():
                chat.append(_says("user", _text(6 * user + step, 200)))
                reply = _says("assistant", _text(6 * user + step + 3, 400))
                yield _call(settings, chat, reply)
                chat.append(reply)


TRAFFIC: dict[str, Callable[[float], Iterator[Object]]] = {
    "loop": lambda scale: _agent(_growing(scale)),
    "subagents": _subagents,
    "window": lambda scale: _agent(200 * scale, _last_sixty),
    "screenshots3": lambda scale: _agent(20 * scale, partial(_keeping_results, 3), screenshots=True),
    "gateway": _gateway,
    "pruned": lambda scale: _agent(2 * _growing(scale), partial(_keeping_results, 5)),
}


def _native(calls: Iterable[Object]) -> Iterator[str]:
    for number, call in enumerate(calls):
        yield _compact({"format": 1, "time": _time(number), "duration_ms": 900, "betas": []} | call) + "\n"


def _har(calls: Iterable[Object]) -> Iterator[str]:
    yield '{"log": {"entries": [\n'
    for number, call in enumerate(calls):
        entry = {
            "startedDateTime": _time(number),
            "request": {"method": "POST", "url": _URL, "postData": {"text": _compact(call["request"])}},
            "response": {"status": 200, "content": {"text": _compact(call["response"])}},
        }
        yield (",\n" if number else "") + json.dumps(entry)
    yield "\n]}}\n"


def _cassette(calls: Iterable[Object]) -> Iterator[str]:
    yield "interactions:\n"
    for call in calls:
        yield f"- request:\n    method: POST\n    uri: {_URL}\n    body: '{_compact(call['request'])}'\n"
        yield f"  response:\n    status: {{code: 200}}\n    body: {{string: '{_compact(call['response'])}'}}\n"


def _hash(value: Json) -> str:
    return hashlib.sha256(_compact(value, sort_keys=True).encode()).hexdigest()


def transcript(turns: float, session: str = "audit", *, request_records: bool = False) -> Iterator[str]:
    """Claude Code's record of one long session."""
    settings = _settings(0)
    shape = {key: settings.pop(key) for key in ("system", "tools")}
    opening, closing = _compact(settings | shape | {"messages": "@"}, sort_keys=True).split('"@"')
    sent_so_far = hashlib.sha256(opening.encode())
    new = [_says("user", "Audit the cold room.")]
    kept = 0
    for number in range(round(turns)):
        common = {"sessionId": session, "timestamp": _time(number)}
        records: list[Object] = [
            {"type": "user", "uuid": f"u{number}", "parentUuid": f"a{number - 1}", "message": new[-1]}
        ]
        if request_records:
            for index, message in enumerate(new, kept):
                sent_so_far.update((("," if index else "[") + _compact(message, sort_keys=True)).encode())
            whole = sent_so_far.copy()
            whole.update(f"]{closing}".encode())
            if not number:
                records.append({"type": "api-request-shape", "shapeHash": "shape", "shape": shape})
            history = {"base": f"r{number - 1}", "keep": kept, "tail": list(map(_hash, new))}
            rest = {"shapeHash": "shape", "params": settings, "requestDigest": whole.hexdigest()}
            records.append({"type": "api-request", "id": f"r{number}"} | history | rest)
        kept += len(new)
        new = turn(number, 500)[:2]
        usage = {"input_tokens": 3, "cache_read_input_tokens": 9_000 + 400 * number, "cache_creation_input_tokens": 400}
        reply = new[0] | {"id": f"msg_{session}_{number}", "model": settings["model"], "usage": usage}
        links = {"uuid": f"a{number}", "parentUuid": f"u{number}", "requestRef": f"r{number}"}
        records.append({"type": "assistant", "message": reply} | links)
        yield from (_compact(record | common) + "\n" for record in records)


def lines_of(shape: str, scale: float) -> Iterator[str]:
    match shape:
        case "records" | "transcript":
            return transcript(500 * scale, request_records=shape == "records")
        case "har":
            return _har(TRAFFIC["loop"](scale))
        case "vcr":
            return _cassette(TRAFFIC["loop"](scale))
    return _native(TRAFFIC[shape](scale))


SHAPES = (*TRAFFIC, "records", "transcript", "har", "vcr")


def write(file: Path, lines: Iterable[str]) -> Path:
    with file.open("w", encoding="utf-8") as stream:
        stream.writelines(lines)
    return file


if __name__ == "__main__":
    _, name, size, target = sys.argv
    write(Path(target), lines_of(name, float(size)))
