"""The small fixes that many rules share."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.edits import without_block
from inspector.api.message import MESSAGE_FIELDS, Message, as_blocks
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.values import Json, Object, as_object, without
from inspector.rules.names import surely_means
from inspector.rules.rule import Fix


class ValueEdit(Struct, frozen=True):
    """A change to one value. Many of these can be made in one message, which is then parsed only once."""

    path: Path
    change: Callable[[Json], Json]

    def __call__(self, request: Request) -> Request:
        return request.updated(self.path, self.change)


def guess(fix: Fix, *, unless: object = False) -> Fix:
    """The fix as a suggestion, which may change the meaning and so is applied only when the user asks."""
    if unless:
        return fix
    return replace(fix, safe=False)


def changing(path: Path, change: Callable[[Json], Json], label: str) -> Fix:
    return Fix(label, ValueEdit(path, change))


def setting_to(path: Path, value: Json, label: str) -> Fix:
    return changing(path, lambda _: value, label)


def removing(path: Path, label: str = "") -> Fix:
    holder = path[:-1]
    last = path[-1]
    label = label or f"remove `{last}`"
    if holder in ((), ("messages",)):
        return Fix(label, lambda request: request.delete(path))
    if isinstance(last, str):
        return changing(holder, lambda fields: without(as_object(fields), last), label)
    return replacing(path, [], label)


def removing_fields(paths: list[Path]) -> Fix:
    """Removes one field from many places. Those that an edit has taken away since are passed over."""

    def remove(request: Request) -> Request:
        for path in paths:
            if path[-1] in as_object(request.get(*path[:-1])):
                request = request.delete(path)
        return request

    return Fix(f"remove `{paths[0][-1]}` here and in all like places", remove)


def replacing(path: Path, items: list[Json], label: str) -> Fix:
    """Puts any number of items in the place of one item of a list."""
    index = int(path[-1])

    def replace_item(holder: Json) -> list[Json]:
        old = as_blocks(holder)
        return [*old[:index], *items, *old[index + 1 :]]

    return changing(path[:-1], replace_item, label)


def renaming(path: Path, name: str) -> Fix:
    """Gives a field the name that the API has for it, in the same place."""
    old = str(path[-1])
    label = f"rename `{old}` to `{name}`"
    is_sure = surely_means(old, name)
    if len(path) == 1:
        return guess(Fix(label, lambda request: request.set((name,), request.get(old)).delete(path)), unless=is_sure)

    def rename(fields: Json) -> Object:
        return {name if key == old else key: value for key, value in as_object(fields).items()}

    return guess(changing(path[:-1], rename, label), unless=is_sure)


def removing_empty(message: Message, path: Path) -> Fix | None:
    """Removes an empty message, but not where the content may be under a misspelt key."""
    if message.fields.keys() <= MESSAGE_FIELDS:
        return guess(removing(path, "remove the empty message"), unless=not message.fields.get("output_config"))
    return None


def removing_block(path: Path, label: str) -> Fix:
    """Removes a block, and its message if it was the only one there."""
    return Fix(label, lambda request: without_block(request, path))
