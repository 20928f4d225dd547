"""Seeded damage to JSON values and to bytes. For the property tests and the fuzzer."""

import copy
from collections.abc import Iterator
from random import Random

from inspector.api.values import Json, children

_ODD: list[Json] = [
    *(None, True, False, 0, -1, 1.5, 10**30, 1e300, "", " ", "system", "user", "assistant", "text", "tool_use"),
    *("[/]", "[bold red]x", "\x1b]0;title\x07\x1b[2J", "\ud800", "\0", "\u202e", "宽" * 90, "`$(date)`", "a\r\nb"),
    *([], [[]], [None], ["x"], [{}], {}, {"type": None}, {"type": []}, {"type": "text"}, {"role": "system"}),
]
_KEYS = ("type", "role", "content", "cache_control", "clear_at", "output_config", "tool", "name", "usage", "thread")
_SYNTAX = (b'"', b"'", b"\\", b"{", b"}", b"[", b"]", b",", b":", b"\n", b"\r", b"\0", b"\xff", b"*a", b"&a ", b"```\n")


def _places(value: Json) -> Iterator[tuple[Json, str | int]]:
    for key, child in children(value):
        yield value, key
        yield from _places(child)


def damaged(value: Json, dice: Random, times: int = 1) -> Json:
    """A copy with values replaced, removed or added: by odd ones, or by others from within it."""
    value = copy.deepcopy(value)
    for _ in range(times):
        if not (places := list(_places(value))):
            break
        (holder, key), (source, name) = dice.choice(places), dice.choice(places)
        new, action = copy.deepcopy(dice.choice(_ODD) if dice.random() < 0.7 else source[name]), dice.random()
        if action < 0.15:
            del holder[key]
        elif action < 0.3 and isinstance(holder, dict):
            holder[dice.choice(_KEYS)] = new
        else:
            holder[key] = new
    return value


def garbled(data: bytes, dice: Random) -> bytes:
    for _ in range(dice.randint(1, 4)):
        at, other, length = dice.randint(0, len(data)), dice.randint(0, len(data)), dice.choice((0, 1, 1, 5, 60))
        new = dice.choice((b"", dice.choice(_SYNTAX), data[other : other + 40], dice.choice(_SYNTAX) * 400))
        data = data[:at] if dice.random() < 0.05 else data[:at] + new + data[at + length :]
    return data
