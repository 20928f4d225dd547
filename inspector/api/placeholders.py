"""Marks for the values that pasted code would have to be run for. A request that holds one is never sent.

A placeholder is text within the body, so that it is shown, edited and saved like any other, and is still one when the
saved file is opened again.
"""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from inspector.api.message import Part
from inspector.api.path import Path, spell
from inspector.api.request import LISTED, Request
from inspector.api.wording import excerpt
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.values import Json, children

SPREAD = "**"  # starts the key of a placeholder that stands for any number of an object's fields

_LABEL = "to fill in: "
_START = f"‹{_LABEL}"
_END = "›"
_MARK = Regex(f"{_START}([^{_END}]{{0,80}})")


class Placeholder(Struct, frozen=True):
    path: Path
    code: str  # that would give its value
    is_whole: bool  # it may be any value, and is not only a part of a text

    @property
    def is_spread(self) -> bool:
        return str(self.path[-1]).startswith(SPREAD)


@lru_cache(maxsize=1024)
def placeholder_for(code: str) -> str:
    return f"{_START}{excerpt(code.replace(_END, '>'))}{_END}"


def is_placeholder(value: Json) -> bool:
    """Whether the value is one placeholder and nothing else."""
    return isinstance(value, str) and value.startswith(_START) and value.find(_END) == len(value) - 1


def placeholders_within(value: Json, path: Path = ()) -> Iterator[Placeholder]:
    """The first placeholder of each string that has any."""
    if isinstance(value, str) and (mark := _MARK.search(value)):
        yield Placeholder(path, code=mark[1], is_whole=is_placeholder(value))
    for step, child in children(value):
        yield from placeholders_within(child, (*path, step))


def placeholders_of(part: Part, path: Path) -> list[Placeholder]:
    """The placeholders in a message or a top-level field. Its bytes are searched first, since few parts have any."""
    if _LABEL.encode() not in part.raw:
        return []
    return list(placeholders_within(part.value, path))


def placeholders_in(request: Request) -> list[Placeholder]:
    parts: list[tuple[Part, Path]] = [(part, (key,)) for key, part in request.fields.items() if part is not LISTED]
    parts += [(message, ("messages", index)) for index, message in enumerate(request.messages)]
    return [found for part, path in parts for found in placeholders_of(part, path)]


def refuse_placeholders(request: Request, agents_own: Request | None = None) -> None:
    """Raises `InputError` if the request holds a placeholder. What an agent itself wrote is only text like one."""
    exempt = {found.code for found in placeholders_in(agents_own)} if agents_own else set()
    for found in placeholders_in(request):
        if found.code not in exempt:
            raise InputError(f"{spell(found.path)} holds a placeholder, which is never sent. Fill in `{found.code}`.")
