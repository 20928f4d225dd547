"""The start of the prompt: `tools`, then the top-level `system`."""

from functools import lru_cache

from msgspec import Struct

from inspector.api.message import Block, Part, blocks_of
from inspector.api.path import Path
from inspector.api.tokens import size_of
from inspector.api.values import as_list
from inspector.prompt.features import used_by_tool
from inspector.prompt.place import ORIGIN, Place
from inspector.prompt.tools import Toolbox, is_deferred

BILLING_HEADER = "x-anthropic-billing-header:"


class Section(Struct, frozen=True, eq=False):
    blocks: tuple[Block, ...]
    places: tuple[Place, ...]  # of the blocks that reach the prompt
    marked: tuple[int, ...]
    bond: int

    @property
    def end(self) -> Place:
        return self.places[-1] if self.places else ORIGIN


class Declared(Struct, frozen=True, eq=False):
    section: Section
    toolbox: Toolbox
    features: dict[str, Path]
    web_key: int  # web search and fetch are `tools` entries that count as part of the system prompt
    malformed: tuple[int, ...]  # entries that are no tool at all


def is_billing(index: int, block: Block) -> bool:
    """Claude Code's attribution block, which the API removes when it comes first."""
    return index == 0 and block.text().startswith(BILLING_HEADER)


def _is_web(tool: Block) -> bool:
    return tool.type.startswith(("web_search_", "web_fetch_"))


def _section(name: str, blocks: tuple[Block, ...], shown: list[int], tokenizer: str) -> Section:
    places, last = [], ORIGIN
    for index in shown:
        block = blocks[index]
        tokens, unknown = size_of(block, tokenizer, tool=name == "tools")
        key = last.key if _is_web(block) else hash((last.key, block.key))
        last = Place((name, index), block, key, last.position + 1, last.tokens + tokens, last.unknown + unknown)
        places.append(last)
    bonds = [place.block.bond for place in places if place.block.bond]
    marked = tuple(index for index, block in enumerate(blocks) if block.marker is not None)
    return Section(blocks, tuple(places), marked, hash(frozenset(bonds) if name == "tools" else tuple(bonds)))


@lru_cache(maxsize=64)
def declared_tools(part: Part | None, tokenizer: str) -> Declared:
    blocks = tuple(map(Block, as_list(part and part.value)))
    shown = [index for index, tool in enumerate(blocks) if not is_deferred(tool.fields)]
    uses = [use for index, tool in enumerate(blocks) for use in used_by_tool(tool.fields, ("tools", index))]
    web_key = hash(tuple(tool.key for tool in blocks if _is_web(tool)))
    section, malformed = (
        _section("tools", blocks, shown, tokenizer),
        tuple(n for n, x in enumerate(blocks) if not x.fields),
    )
    return Declared(section, Toolbox.of(blocks), dict(reversed(uses)), web_key, malformed)


@lru_cache(maxsize=64)
def system_prompt(part: Part | None, tokenizer: str) -> Section:
    blocks = blocks_of(part and part.value)
    removable = part is not None and isinstance(part.value, list)
    shown = [index for index, block in enumerate(blocks) if not (removable and is_billing(index, block))]
    return _section("system", blocks, shown, tokenizer)
