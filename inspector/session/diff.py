"""Compares two requests, or two replies, by structure."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.message import as_blocks
from inspector.api.path import MESSAGES, REPLY, Path
from inspector.api.request import LISTED, Request
from inspector.api.secrets import hide_tokens
from inspector.base.jsontext import dumps
from inspector.base.matching import gaps
from inspector.base.values import Json, Object, dig, without

DifferenceKind: TypeAlias = Literal["added", "removed", "changed", "moved", "reordered"]


class Difference(Struct, frozen=True):
    kind: DifferenceKind
    path: Path  # in the new request; for what was removed, in the old
    old: Json = None  # for "reordered", this and `new` are the keys in their order
    new: Json = None
    origin: Path = ()  # where what was moved stood in the old request
    vacancy: Path = ()  # for an item that was removed or moved: what now stands first after where it was


def changes(old: Request, new: Request) -> Iterator[Difference]:
    old = hide_tokens(old)
    new = hide_tokens(new)
    differing = [key for key in old.fields | new.fields if old.fields.get(key) is not new.fields.get(key)]
    old_fields = {key: old.get(key) for key in differing if key in old.fields}
    new_fields = {key: new.get(key) for key in differing if key in new.fields}
    yield from _compare_objects(old_fields, new_fields, ())
    if old.fields.get("messages") is LISTED and new.fields.get("messages") is LISTED:
        old_messages = _Items(values=old.get("messages"), keys=[message.raw for message in old.messages])
        new_messages = _Items(values=new.get("messages"), keys=[message.raw for message in new.messages])
        yield from _compare_lists(old_messages, new_messages, MESSAGES)


def reply_changes(old: list[Json], new: list[Json]) -> Iterator[Difference]:
    """Of the content of two replies. Ids and signatures always differ, so they are left out."""
    old_blocks = [_without_ids(block) for block in old]
    new_blocks = [_without_ids(block) for block in new]
    return _compare(old_blocks, new_blocks, REPLY)


def field_changes(old: Object, new: Object) -> Iterator[Difference]:
    """The differences between two objects that are laid out as a request's body is."""
    return _compare_objects(old, new, ())


def _without_ids(block: Json) -> Json:
    if isinstance(block, dict):
        return without(block, "id", "tool_use_id", "signature")
    return block


class _Items(Struct, frozen=True):
    values: list[Json]
    keys: Sequence[Hashable]  # stand for the values when they are matched

    @classmethod
    def of(cls, values: list[Json]) -> "_Items":
        return cls(values=values, keys=[dumps(value) for value in values])


def _compare(old: Json, new: Json, path: Path) -> Iterator[Difference]:
    if path[-1] in ("content", "system") and {type(old), type(new)} == {str, list}:
        old = as_blocks(old)
        new = as_blocks(new)
    if isinstance(old, dict) and isinstance(new, dict):
        yield from _compare_objects(old, new, path)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _compare_lists(_Items.of(old), _Items.of(new), path)
    elif dumps(old) != dumps(new):
        yield Difference(kind="changed", path=path, old=old, new=new)


def _compare_objects(old: Object, new: Object, path: Path) -> Iterator[Difference]:
    old_order = [key for key in old if key in new]
    new_order = [key for key in new if key in old]
    if path and old_order != new_order:
        yield Difference(kind="reordered", path=path, old=old_order, new=new_order)
    for key in old | new:
        if key not in new:
            yield Difference(kind="removed", path=(*path, key), old=old[key])
        elif key not in old:
            yield Difference(kind="added", path=(*path, key), new=new[key])
        else:
            yield from _compare(old[key], new[key], (*path, key))


def _is_edit(old: Json, new: Json) -> bool:
    """Whether one item was edited into the other, rather than replaced by it."""
    return all(dig(old, key) == dig(new, key) for key in ("role", "type", "name"))


def _compare_lists(old: _Items, new: _Items, path: Path) -> Iterator[Difference]:
    found = list(gaps(old.keys, new.keys))
    vacancies = {was: (*path, gap.new.start) for gap in found for was in gap.old}
    gone = {old.keys[was]: was for was in vacancies}
    moved_from = {now: gone.pop(new.keys[now]) for gap in found for now in gap.new if new.keys[now] in gone}
    moved_away = set(moved_from.values())
    for gap in found:
        for now in gap.new:
            source = moved_from.get(now, now)
            if source != now:
                origin = (*path, source)
                value = new.values[now]
                yield Difference(kind="moved", path=(*path, now), new=value, origin=origin, vacancy=vacancies[source])
        left = [was for was in gap.old if was not in moved_away]
        came = [now for now in gap.new if now not in moved_from]
        for was, now in zip_longest(left, came):
            if was is not None and now is not None and _is_edit(old.values[was], new.values[now]):
                yield from _compare(old.values[was], new.values[now], (*path, now))
                continue
            if was is not None:
                yield Difference(kind="removed", path=(*path, was), old=old.values[was], vacancy=vacancies[was])
            if now is not None:
                yield Difference(kind="added", path=(*path, now), new=new.values[now])
