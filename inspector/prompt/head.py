"""The start of the prompt: `tools`, then the top-level `system`."""

from msgspec import Struct

from inspector.api.message import Block, Part, blocks_of
from inspector.api.models import Catalog
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.api.text_tokens import Tokenizer
from inspector.api.tokens import size_of, size_of_tool, tokenizer_of
from inspector.base.digest import chained, digest
from inspector.base.values import as_list, as_text
from inspector.prompt.features import used_by_tool
from inspector.prompt.place import ORIGIN, Place
from inspector.prompt.tools import Toolbox, is_deferred, name_of

BILLING_HEADER = "x-anthropic-billing-header:"


class Section(Struct, frozen=True, eq=False):
    blocks: tuple[Block, ...]
    places: tuple[Place, ...]  # of the blocks that reach the prompt
    marked: tuple[int, ...]
    loose_key: int

    @property
    def end(self) -> Place:
        if self.places:
            return self.places[-1]
        return ORIGIN


class Declared(Struct, frozen=True, eq=False):
    catalog: Catalog
    tokenizer: Tokenizer
    section: Section
    toolbox: Toolbox
    features: dict[str, Path]
    names_key: int  # of the names of the tools in the prompt, in any order
    web_key: int  # web search and fetch are `tools` entries that count as part of the system prompt

    def web_tokens_up_to(self, limit: Place) -> float:
        if not self.web_key:
            return 0
        web_tools = [place.block for place in self.section.places[: limit.position] if _is_web(place.block)]
        return sum(size_of_tool(tool, self.tokenizer, self.catalog)[0] for tool in web_tools)


def is_billing(index: int, block: Block) -> bool:
    """Whether it is Claude Code's attribution block, which the API removes when it comes first."""
    return index == 0 and block.text().startswith(BILLING_HEADER)


def billing_block(request: Request) -> str:
    """The text of the billing block, which only Claude Code sends, or nothing."""
    text = as_text(request.get("system", 0, "text"))
    if text.startswith(BILLING_HEADER):
        return text
    return ""


def is_claude_codes(request: Request) -> bool:
    """Whether Claude Code wrote the request, by its beta or its billing block."""
    sends_beta = any(beta.startswith("claude-code-") for beta in request.betas or ())
    return sends_beta or bool(billing_block(request))


def _is_web(tool: Block) -> bool:
    return tool.type.startswith(("web_search_", "web_fetch_"))


def _places(name: str, sizes: dict[int, tuple[float, int]], blocks: tuple[Block, ...]) -> tuple[Place, ...]:
    """The place after each block that reaches the prompt. `sizes` has the indices of those blocks."""
    places = []
    last = ORIGIN
    for index, (tokens, unknown) in sizes.items():
        block = blocks[index]
        last = Place(
            path=(name, index),
            block=block,
            key=last.key if _is_web(block) else chained(last.key, block.key),
            position=last.position + 1,
            tokens=last.tokens + tokens,
            unknown=last.unknown + unknown,
        )
        places.append(last)
    return tuple(places)


def _marked(blocks: tuple[Block, ...]) -> tuple[int, ...]:
    return tuple(index for index, block in enumerate(blocks) if block.marker is not None)


def _declared(part: Part | None, tokenizer: Tokenizer, catalog: Catalog) -> Declared:
    blocks = tuple(map(Block, as_list(part and part.value)))
    sizes = {}
    features: dict[str, Path] = {}
    for index, tool in enumerate(blocks):
        if not is_deferred(tool.fields):
            sizes[index] = size_of_tool(tool, tokenizer, catalog)
        for name, path in used_by_tool(tool.fields, ("tools", index), catalog):
            features.setdefault(name, path)
    # The check on thinking does not mind the order of the tools.
    loose_keys = sorted({blocks[index].loose_key for index in sizes})
    section = Section(
        blocks=blocks, places=_places("tools", sizes, blocks), marked=_marked(blocks), loose_key=chained(0, *loose_keys)
    )
    return Declared(
        catalog=catalog,
        tokenizer=tokenizer,
        section=section,
        toolbox=Toolbox.of(blocks),
        features=features,
        names_key=digest(repr(sorted(name_of(blocks[index].fields) for index in sizes))),
        web_key=chained(0, *[tool.key for tool in blocks if _is_web(tool)]),
    )


def _system(part: Part | None, tokenizer: Tokenizer) -> Section:
    blocks = blocks_of(part and part.value)
    sizes = {index: size_of(block, tokenizer) for index, block in enumerate(blocks)}
    if part and isinstance(part.value, list) and blocks and is_billing(0, blocks[0]):
        del sizes[0]
    loose_keys = [blocks[index].loose_key for index in sizes if blocks[index].loose_key]
    return Section(
        blocks=blocks,
        places=_places("system", sizes, blocks),
        marked=_marked(blocks),
        loose_key=chained(0, *loose_keys),
    )


class _Heads:
    """Each distinct `tools` and `system`, worked through once for each tokenizer."""

    def __init__(self) -> None:
        self.tools: dict[tuple[Part | None, Tokenizer], Declared] = {}
        self.systems: dict[tuple[Part | None, Tokenizer], Section] = {}


def declared_tools(request: Request) -> Declared:
    heads = request.pool.memo(_Heads)
    part = request.fields.get("tools")
    tokenizer = tokenizer_of(request)
    if (part, tokenizer) not in heads.tools:
        heads.tools[part, tokenizer] = _declared(part, tokenizer, request.catalog)
    return heads.tools[part, tokenizer]


def system_prompt(request: Request) -> Section:
    known = request.pool.memo(_Heads).systems
    key = (request.fields.get("system"), tokenizer_of(request))
    if key not in known:
        known[key] = _system(*key)
    return known[key]
