"""Compares two requests by structure, down to words."""

import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.jsontext import dumps
from inspector.api.message import as_blocks
from inspector.api.path import Path, spell
from inspector.api.request import LISTED, Request
from inspector.api.secrets import hide_keys, hide_tokens
from inspector.api.values import Json, Object, dig
from inspector.api.wording import common_start, excerpt

Mark: TypeAlias = Literal["same", "removed", "added"]
Span: TypeAlias = tuple[Mark, str]

_CONTEXT = 40
_LONGEST = 600  # characters shown of one span
_MATCHED = 2_000  # items or words: matching more would be slow, and too much to read


class Change(Struct, frozen=True):
    path: Path
    kind: Literal["added", "removed", "changed", "moved", "reordered"]
    spans: list[Span]
    origin: Path = ()  # of what was moved

    @property
    def heading(self) -> str:
        if self.origin:
            return f"{spell(self.origin)} moved to {spell(self.path)}"
        return f"{spell(self.path)} {'keys reordered' if self.kind == 'reordered' else self.kind}"


def _opcodes(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int, int, int]]:
    """The stretches that differ."""
    head = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    pairs = zip(reversed(old[head:]), reversed(new[head:]), strict=False)
    tail = next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(old), len(new)) - head)
    middles = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(map(len, middles)) > _MATCHED:
        return [(head, len(old) - tail, head, len(new) - tail)]
    # New against old, so that of two neighbours that swapped, the first is said to have moved.
    codes = SequenceMatcher(None, middles[1], middles[0], autojunk=len(middles[0]) > _MATCHED // 4).get_opcodes()
    return [(head + a, head + b, head + c, head + d) for tag, c, d, a, b in codes if tag != "equal"]


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}… ({len(text) - _LONGEST:,} more characters)"


def word_changes(old: str, new: str) -> list[Span]:
    old, new = hide_keys(old), hide_keys(new)
    skipped = max(0, common_start(old, new) - 4 * _CONTEXT)
    olds, news = (re.findall(r"\w+|\s+|.", text[skipped : skipped + 200_000], re.DOTALL) for text in (old, new))
    spans: list[Span] = []
    position = 0
    for a, b, c, d in _opcodes(olds, news):
        same = "".join(olds[position:a])
        if len(same) > 2 * _CONTEXT:
            same = f"{same[:_CONTEXT] if spans else ''}…{same[-_CONTEXT:]}"
        spans += [("same", same), ("removed", _clipped("".join(olds[a:b]))), ("added", _clipped("".join(news[c:d])))]
        position = b
    rest = "".join(olds[position:])
    return [span for span in (*spans, ("same", rest[:_CONTEXT] + ("…" if len(rest) > _CONTEXT else ""))) if span[1]]


def _whole(path: Path, mark: Literal["added", "removed"], value: Json) -> Change:
    return Change(path, mark, [(mark, _clipped(hide_keys(dumps(value))))])


def _compare(old: Json, new: Json, path: Path) -> Iterator[Change]:
    if path[-1] in ("content", "system") and {type(old), type(new)} == {str, list}:
        old, new = as_blocks(old), as_blocks(new)
    if isinstance(old, dict) and isinstance(new, dict):
        yield from _compare_objects(old, new, path)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _compare_lists(old, new, [dumps(x) for x in old], [dumps(x) for x in new], path)
    elif isinstance(old, str) and isinstance(new, str):
        if old != new:
            yield Change(path, "changed", word_changes(old, new))
    elif (before := dumps(old)) != (after := dumps(new)):
        yield Change(path, "changed", [("removed", excerpt(before, _LONGEST)), ("added", excerpt(after, _LONGEST))])


def _compare_objects(old: Object, new: Object, path: Path) -> Iterator[Change]:
    orders = [", ".join(key for key in one if key in other) for one, other in ((old, new), (new, old))]
    if path and orders[0] != orders[1]:
        yield Change(path, "reordered", [("removed", _clipped(orders[0])), ("added", _clipped(orders[1]))])
    for key in old | new:
        if key in old and key in new:
            yield from _compare(old[key], new[key], (*path, key))
        else:
            yield _whole((*path, key), "added" if key in new else "removed", (old | new)[key])


def _alike(old: Json, new: Json) -> bool:
    return all(dig(old, key) == dig(new, key) for key in ("role", "type", "name"))


def _compare_lists(
    old: list[Json], new: list[Json], olds: Sequence[Hashable], news: Sequence[Hashable], path: Path
) -> Iterator[Change]:
    """`olds` and `news` stand for the items when they are matched."""
    stretches = _opcodes(olds, news)
    gone = {olds[n]: n for a, b, _, _ in stretches for n in range(a, b)}
    moves = {n: gone.pop(news[n]) for _, _, c, d in stretches for n in range(c, d) if news[n] in gone}
    sources = set(moves.values())
    for a, b, c, d in stretches:
        for n in (n for n in range(c, d) if moves.get(n, n) != n):
            yield Change((*path, n), "moved", [("same", excerpt(dumps(new[n]), 120))], (*path, moves[n]))
        for was, now in zip_longest(
            (n for n in range(a, b) if n not in sources), (n for n in range(c, d) if n not in moves)
        ):
            if was is not None and now is not None and _alike(old[was], new[now]):
                yield from _compare(old[was], new[now], (*path, now))
                continue
            if was is not None:
                yield _whole((*path, was), "removed", old[was])
            if now is not None:
                yield _whole((*path, now), "added", new[now])


def changes(old: Request, new: Request) -> Iterator[Change]:
    old, new = hide_tokens(old), hide_tokens(new)
    differing = [key for key in old.fields | new.fields if old.fields.get(key) is not new.fields.get(key)]
    before, after = ({key: request.get(key) for key in differing if key in request.fields} for request in (old, new))
    yield from _compare_objects(before, after, ())
    if old.fields.get("messages") is new.fields.get("messages") is LISTED:
        olds, news = ([message.raw for message in request.messages] for request in (old, new))
        yield from _compare_lists(old.get("messages"), new.get("messages"), olds, news, ("messages",))
