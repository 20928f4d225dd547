"""The head of a request, which is its tools and its system prompt, as remedies read and rewrite it."""

from collections.abc import Iterable

from inspector.api.edits import with_field
from inspector.api.message import Block, Part
from inspector.api.request import Request
from inspector.base.values import Json, without
from inspector.prompt.head import is_billing
from inspector.prompt.prompt import Prompt


class _SystemTexts(dict[Part | None, str]):
    """Each remedy, and the check on it, asks for every request's."""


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
