"""Edits for a whole log. Equal results are one object, so a replay works through each new message only once."""

from collections.abc import Iterable

from msgspec.structs import replace

from inspector.api.message import Block, History, Message, Part
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.base.values import Json, Object, without
from inspector.prompt.head import is_billing
from inspector.prompt.prompt import Prompt


class _SystemTexts(dict[Part | None, str]):
    """Each remedy, and the check on it, asks for every request's."""


def new_message(request: Request, fields: Object) -> Message:
    return request.pool.message(dumps(fields).encode())


def with_content(request: Request, message: Message, blocks: list[Json]) -> Message:
    return new_message(request, message.fields | {"content": blocks})


def new_part(request: Request, value: Json) -> Part:
    return request.pool.part(dumps(value).encode())


def with_part(request: Request, name: str, part: Part | None) -> Request:
    """With a field other than `messages` replaced, or removed if `part` is None."""
    if part is request.fields.get(name):
        return request
    if part is None:
        return request.drop(name)
    return replace(request, fields=request.fields | {name: part})


def with_field(request: Request, name: str, value: Json) -> Request:
    return with_part(request, name, new_part(request, value))


def with_system(request: Request, blocks: list[Json]) -> Request:
    """Claude Code's billing block is no part of the prompt, and stays as it is."""
    old = request.get("system", 0)
    billing = [old] if is_billing(0, Block(old)) else []
    return with_field(request, "system", billing + blocks)


def head_prompt(request: Request) -> Prompt:
    """Of the tools and the system prompt alone, which takes no pass over the messages."""
    return Prompt(request.with_messages(()))


def system_blocks(request: Request) -> list[Block]:
    """Those that reach the model."""
    return [place.block for place in head_prompt(request).system.places]


def system_text(request: Request) -> str:
    known = request.pool.memo(_SystemTexts)
    part = request.fields.get("system")
    if part not in known:
        known[part] = "\n\n".join(block.text() for block in system_blocks(request))
    return known[part]


def callable_key(tool: Block) -> int:
    """The same for a tool whether or not it is deferred. The order of a schema's properties counts."""
    if "defer_loading" in tool.fields:
        return Block(without(tool.fields, "defer_loading")).key
    return tool.key


def has_search(tools: Iterable[Block]) -> bool:
    """Whether the model can find deferred tools by itself."""
    return any(tool.type.startswith("tool_search_") for tool in tools)


def text_block(text: str) -> Object:
    return {"type": "text", "text": text}


def repeated_messages(old: History, new: History) -> int:
    """How many leading messages the cache takes to be the same: unlike `shared_with`, this overlooks markers."""
    count = old.shared_with(new)
    limit = min(len(old), len(new))
    while count < limit and old[count].key == new[count].key:
        count += 1
    return count
