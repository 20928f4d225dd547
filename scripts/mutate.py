"""Seeded damage to JSON values and to bytes. For the property tests and the fuzzer."""

import copy
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from inspector.base.values import Json, children

_ODD: list[Json] = [
    *(None, True, False, 0, -1, 1.5, 10**30, 1e300, "", " ", "system", "user", "assistant", "text", "tool_use"),
    *("[/]", "[bold red]x", "\x1b]0;title\x07\x1b[2J", "\ud800", "\0", "\u202e", "宽" * 90, "`$(date)`", "a\r\nb"),
    *([], [[]], [None], ["x"], [{}], {}, {"type": None}, {"type": []}, {"type": "text"}, {"role": "system"}),
]
_KEYS = ("type", "role", "content", "cache_control", "clear_at", "output_config", "tool", "name", "usage", "thread")
_SYNTAX = (b'"', b"'", b"\\", b"{", b"}", b"[", b"]", b",", b":", b"\n", b"\r", b"\0", b"\xff", b"*a", b"&a ", b"```\n")

_ODD_SHARE = 0.7  # of new values; the others come from elsewhere in the same value, and so look right
_ACTIONS = {"remove": 15, "add": 15, "replace": 70}
_CUT_OFF_SHARE = 0.05


class _Slot(NamedTuple):
    holder: Json
    key: str | int


def _slots(value: Json) -> Iterator[_Slot]:
    for key, child in children(value):
        yield _Slot(value, key)
        yield from _slots(child)


def damaged(value: Json, dice: Random, times: int = 1) -> Json:
    """A copy with values replaced, removed or added: by odd ones, or by others from within it."""
    value = copy.deepcopy(value)
    for _ in range(times):
        slots = list(_slots(value))
        if not slots:
            break
        target = dice.choice(slots)
        new = copy.deepcopy(_some_value(slots, dice))
        (action,) = dice.choices(list(_ACTIONS), weights=list(_ACTIONS.values()))
        if action == "remove":
            del target.holder[target.key]
        elif action == "add" and isinstance(target.holder, dict):
            target.holder[dice.choice(_KEYS)] = new
        else:
            target.holder[target.key] = new
    return value


def _some_value(slots: list[_Slot], dice: Random) -> Json:
    if dice.random() < _ODD_SHARE:
        return dice.choice(_ODD)
    source = dice.choice(slots)
    return source.holder[source.key]


def garbled(data: bytes, dice: Random) -> bytes:
    """With bytes removed, inserted or repeated, or cut off."""
    for _ in range(dice.randint(1, 4)):
        start = dice.randint(0, len(data))
        if dice.random() < _CUT_OFF_SHARE:
            data = data[:start]
            continue
        end = start + dice.choice((0, 1, 1, 5, 60))
        elsewhere = dice.randint(0, len(data))
        syntax = dice.choice(_SYNTAX)
        new = dice.choice((b"", syntax, syntax * 400, data[elsewhere : elsewhere + 40]))
        data = data[:start] + new + data[end:]
    return data
