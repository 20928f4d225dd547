"""A request beside its rewritten self: only the parts that differ, as JSON with the long texts cut short."""

from collections.abc import Iterator, Sequence

from inspector.api.message import Block, blocks_of
from inspector.api.request import Request
from inspector.api.secrets import hide_keys, hide_tokens
from inspector.api.wording import first_few
from inspector.base.jsontext import dumps
from inspector.base.matching import unmatched
from inspector.base.shortening import shortened
from inspector.base.values import Json
from inspector.present.spans import HANG, Spans
from inspector.prompt.tools import name_of

_TEXT_END = 20  # characters kept at each end of a text: what varies is mostly at one of them
_ITEMS = 3  # of a list; the others are counted
_LABEL_WIDTH = 14


def differing_lines(request: Request, other: Request, role: str) -> Iterator[Spans]:
    """What `request` has and `other` lacks."""
    for label, text in _differences(hide_tokens(request), hide_tokens(other)):
        yield (label.ljust(_LABEL_WIDTH - 1) + " ", "dim"), HANG, (text, role)


def _differences(request: Request, other: Request) -> Iterator[tuple[str, str]]:
    if request.envelope.time and request.envelope.time != other.envelope.time:
        yield "sent at", request.envelope.time.time().isoformat(timespec="milliseconds")
    own_betas = request.envelope.betas or ()
    other_betas = other.betas or ()
    added_betas = [beta for beta in own_betas if beta not in other_betas]
    if added_betas:
        yield "betas", dumps(added_betas)
    for name, part in request.fields.items():
        other_part = other.fields.get(name)
        if name == "messages" or (other_part and other_part.raw == part.raw):
            continue
        if name == "tools":
            yield from _tools(blocks_of(part.value), blocks_of(other.get(name)))
        elif name == "system" and isinstance(part.value, list):
            yield from _items(name, part.value, [block.value for block in blocks_of(other.get(name))])
        else:
            yield name, _short_json(part.value)
    for name in other.fields:
        if name not in request.fields:
            yield name, "none"
    own = unmatched([message.raw for message in request.messages], [message.raw for message in other.messages])
    if not own and len(request.messages) != len(other.messages):
        yield "messages", f"{len(request.messages):,} in all"
    yield from _listed("messages", {index: request.messages[index].value for index in own})


def _tools(tools: Sequence[Block], others: Sequence[Block]) -> Iterator[tuple[str, str]]:
    names = [name_of(tool.fields) for tool in tools]
    other_names = [name_of(tool.fields) for tool in others]
    if names == other_names:
        yield from _items("tools", [tool.value for tool in tools], [tool.value for tool in others])
        return
    yield "tools", first_few(names, 2 * _ITEMS)


def _items(name: str, items: list[Json], others: list[Json]) -> Iterator[tuple[str, str]]:
    own = unmatched(list(map(dumps, items)), list(map(dumps, others)))  # as text, since the order of keys counts
    return _listed(name, {index: items[index] for index in own})


def _listed(name: str, items: dict[int, Json]) -> Iterator[tuple[str, str]]:
    """The last ones, since that is where a remedy appends."""
    indices = list(items)
    if len(indices) > _ITEMS:
        yield name, f"… {len(indices) - _ITEMS:,} more, from {name}.{indices[0]} on"
    for index in indices[-_ITEMS:]:
        yield f"{name}.{index}", _short_json(items[index])


def _short_json(value: Json) -> str:
    return dumps(shortened(value, _ends_of, last_items=_ITEMS))


def _ends_of(text: str) -> str:
    if len(text) <= 3 * _TEXT_END:
        return text
    text = hide_keys(text)
    return f"{text[:_TEXT_END]}…{text[-_TEXT_END:]}"
