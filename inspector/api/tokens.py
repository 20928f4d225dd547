"""Offline token estimates for blocks, tools and what the API adds, and how far they can be trusted."""

import json
from collections.abc import Hashable
from functools import cache

from msgspec import Struct

from inspector.api.message import Block
from inspector.api.models import Catalog
from inspector.api.request import Request
from inspector.api.text_tokens import WEIGHTS_FOLDER, Tokenizer
from inspector.api.token_tally import Markup, Tally

# The share by which an estimate can be off. On kinds of text left out of the fit, 97 documents in 100 are closer.
MARGIN = 0.15

MARKUP_FILE = WEIGHTS_FOLDER / "markup.json"


class Overhead(Struct, frozen=True):
    """Tokens that the API adds by itself, by the level of the prompt at which they stand."""

    tools: float
    system: float
    closing: float  # after the last block, so never part of a cached prefix

    @property
    def total(self) -> float:
        return self.tools + self.system + self.closing


def may_reach(estimate: float, limit: float) -> bool:
    """False only if the true count is surely below the limit."""
    return estimate >= limit * (1 - MARGIN)


def surely_reaches(estimate: float, limit: float) -> bool:
    return estimate >= limit * (1 + MARGIN)


def tokenizer_of(request: Request) -> Tokenizer:
    return (request.model or request.catalog.default).tokenizer


def size_of(block: Block, tokenizer: Tokenizer) -> tuple[float, int]:
    """Estimated tokens, and the number of parts of unknown size."""
    if tokenizer not in block.sizes:
        tally = Tally(tokenizer)
        tally.add_block(block.fields)
        block.sizes[tokenizer] = (_tokens_in(tally), tally.unknown_parts)
    return block.sizes[tokenizer]


def size_of_tool(tool: Block, tokenizer: Tokenizer, catalog: Catalog) -> tuple[float, int]:
    if tokenizer not in tool.sizes:
        tally = Tally(tokenizer)
        tally.add_tool(tool.fields, catalog)
        tool.sizes[tokenizer] = (_tokens_in(tally), tally.unknown_parts)
    return tool.sizes[tokenizer]


def turn_tokens(tokenizer: Tokenizer) -> float:
    """What a change of speaker costs."""
    return _markup_sizes(tokenizer)["turn"]


class _Overheads(dict[Hashable, Overhead]):
    """Most requests of a log have the same settings."""


def overhead_of(request: Request, *, has_tools: bool, cited: bool) -> Overhead:
    known = request.analysis.memo(_Overheads)
    key = (request.settings_key, has_tools, cited)
    if key not in known:
        known[key] = _overhead(request, has_tools=has_tools, cited=cited)
    return known[key]


def _overhead(request: Request, *, has_tools: bool, cited: bool) -> Overhead:
    tokenizer = tokenizer_of(request)
    preamble = Tally(tokenizer)
    if has_tools:
        preamble.add_tool_preamble(request)
    additions = Tally(tokenizer)
    additions.add_system_additions(request, has_tools=has_tools, cited=cited)
    return Overhead(
        tools=_tokens_in(preamble),
        system=_tokens_in(additions),
        closing=_markup_sizes(tokenizer)["request"],
    )


@cache
def _markup_sizes(tokenizer: Tokenizer) -> dict[Markup, float]:
    sizes: dict[Markup, float] = json.loads(MARKUP_FILE.read_bytes())[tokenizer]
    return sizes


def _tokens_in(tally: Tally) -> float:
    sizes = _markup_sizes(tally.tokenizer)
    return tally.tokens + sum([count * sizes[kind] for kind, count in tally.markup.items()])
