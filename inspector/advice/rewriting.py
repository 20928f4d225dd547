"""What remedies share in rewriting a log's requests: their breakpoints, their tools and their system prompt."""

from collections.abc import Iterable, Iterator

from inspector.api.edits import (
    last_marker,
    marked_at_end,
    marked_block,
    marker_for,
    pooled_copy,
    pooled_part,
    with_field,
    with_part,
)
from inspector.api.message import Block, Message, Part, as_blocks
from inspector.api.path import Path, prompt_order
from inspector.api.request import Request
from inspector.base.values import Json, without
from inspector.prompt.head import is_billing, system_prompt
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt, takes_marker, ttl_of

# Breakpoints


class _RemarkedParts(dict[tuple[Part, int, str | None], Part]):
    """The parts with a marker changed.

    Every request of an agent has the same `tools` and `system`, which are too large to rewrite each time.
    """


def last_ttl(message: Message) -> str | None:
    """The lifetime of the message's last marker, if it has one."""
    marker = last_marker(message)
    if marker is None:
        return None
    return ttl_of(marker)


def marked_message(request: Request, message: Message, ttl: str | None) -> Message:
    """The message with a marker on its last block alone, or with none."""
    if not message.blocks or (ttl is None and last_marker(message) is None):
        return message
    return pooled_copy(request, message, marked_at_end(message, marker_for(ttl)))


def markable_places(prompt: Prompt, start: Path | None = None) -> Iterator[Place]:
    """The places that can take a marker, last first."""
    return (place for place in prompt.places_back(start) if takes_marker(place.block))


def markers_of(prompt: Prompt) -> dict[Path, str]:
    return {point.path: point.ttl for point in prompt.explicit}


def ttl_at(prompt: Prompt, path: Path) -> str:
    """The lifetime for a new marker that keeps the 1-hour markers before the 5-minute ones."""
    for point in prompt.breakpoints:
        if prompt_order(point.path) >= prompt_order(path):
            return point.ttl
    if prompt.breakpoints:
        return prompt.breakpoints[-1].ttl
    return "5m"


def with_markers(prompt: Prompt, markers: dict[Path, str], automatic: str | None) -> Request:
    """The request with exactly these markers, and with a top-level one of the lifetime `automatic`."""
    request = prompt.request
    present = markers_of(prompt)
    for path in present | markers:
        if present.get(path) != markers.get(path):
            request = _with_marker(request, path, markers.get(path))
    top_level = request.get("cache_control")
    if automatic is None:
        if top_level:
            return with_part(request, "cache_control", None)
        return request
    if not top_level or ttl_of(top_level) != automatic:
        return with_field(request, "cache_control", marker_for(automatic))
    return request


def _with_marker(request: Request, path: Path, ttl: str | None) -> Request:
    section = str(path[0])
    index = int(path[1])
    if section == "messages":
        message = request.messages[index]
        blocks = _remarked(message.content, int(path[-1]), ttl)
        return request.spliced(index, index + 1, pooled_copy(request, message, blocks))
    part = request.fields[section]
    known = request.pool.memo(_RemarkedParts)
    if (part, index, ttl) not in known:
        known[part, index, ttl] = pooled_part(request, _remarked(part.value, index, ttl))
    return with_part(request, section, known[part, index, ttl])


def _remarked(content: Json, index: int, ttl: str | None) -> list[Json]:
    blocks = list(as_blocks(content))
    blocks[index] = marked_block(blocks[index], marker_for(ttl))
    return blocks


# The head: `tools` and `system`


class _SystemTexts(dict[Part | None, str]):
    """The text of each system prompt. Each remedy, and the check on it, asks for every request's."""


def with_system(request: Request, blocks: list[Json]) -> Request:
    """The request with these system blocks.

    Claude Code's billing block is no part of the prompt, and stays as it is.
    """
    old = request.get("system", 0)
    billing = [old] if is_billing(0, Block(old)) else []
    return with_field(request, "system", billing + blocks)


def system_blocks(request: Request) -> list[Block]:
    """The system blocks that reach the model."""
    return [place.block for place in system_prompt(request).places]


def system_text(request: Request) -> str:
    known = request.pool.memo(_SystemTexts)
    part = request.fields.get("system")
    if part not in known:
        known[part] = "\n\n".join(block.text() for block in system_blocks(request))
    return known[part]


def callable_key(tool: Block) -> int:
    """A key that is the same for a tool whether or not it is deferred. The order of a schema's properties counts."""
    if "defer_loading" in tool.fields:
        return Block(without(tool.fields, "defer_loading")).key
    return tool.key


def has_search(tools: Iterable[Block]) -> bool:
    """Whether the model can find deferred tools by itself."""
    return any(tool.type.startswith("tool_search_") for tool in tools)
