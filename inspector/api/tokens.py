"""Offline token estimates for blocks, tools and what the API adds, and how far they can be trusted."""

import json
from collections import defaultdict
from collections.abc import Hashable
from functools import cache
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.media import image_tokens, read_image
from inspector.api.message import THINKING, Block, as_blocks
from inspector.api.models import Catalog
from inspector.api.request import Request
from inspector.api.text_tokens import WEIGHTS_FOLDER, Tokenizer, text_tokens
from inspector.base.jsontext import dumps
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_object, as_text, dig, objects, without

# The API does not publish its markup, so the size of each kind is fitted to recorded usage.
Markup: TypeAlias = Literal[
    "request",
    "turn",
    "text_block",
    "tool",
    "named_choice",
    "call",
    "parameter",
    "result",
    "document",
    "document_field",
    "citations",
    "citable_passage",
    "encrypted_kilobyte",
    "format",
    "format_with_tools",
    "thinking_enabled",
]

# The share by which an estimate can be off. On kinds of text left out of the fit, 97 documents in 100 are closer.
_MARGIN = 0.15

MARKUP_FILE = WEIGHTS_FOLDER / "markup.json"

_SENTENCE_BREAK = Regex(r"[.!?]\s+\S|[。！？].")


class Tally:
    """Takes blocks and tools apart into what costs tokens: their text, and the markup that the API puts around it."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.tokens = 0.0  # of text, and of parts whose size is published
        self.markup: defaultdict[Markup, float] = defaultdict(float)
        self.unknown_parts = 0  # whose size the request does not reveal

    def add_text(self, text: Json) -> None:
        self.tokens += text_tokens(as_text(text), self.tokenizer)

    # Blocks

    def add_block(self, block: Object) -> None:
        kind = as_text(block.get("type"))
        if kind == "text":
            self.markup["text_block"] += 1
            self.add_text(block.get("text"))
        elif kind.endswith("tool_use"):
            self._add_call(block)
        elif kind in ("tool_result", "mcp_tool_result", "compaction"):
            self.markup["result"] += 1
            self._add_content(block.get("content"))
        elif kind == "image":
            self._add_image(block)
        elif kind == "document":
            self._add_document(block)
        elif kind == "search_result":
            self._add_search_result(block)
        elif kind == "web_search_tool_result":
            self._add_web_search_result(block)
        elif kind == "web_fetch_tool_result":
            self._add_fetched_page(block)
        elif kind in THINKING:
            self.unknown_parts += 1
        elif kind in ("tool_addition", "tool_removal"):  # the prompt counts the definition that it brings in
            self.markup["call"] += 1
        elif kind != "fallback":
            self.add_text(dumps(without(block, "cache_control")))

    def _add_content(self, content: Json) -> None:
        for block in as_blocks(content):
            self.add_block(as_object(block))

    def _add_call(self, call: Object) -> None:
        self.markup["call"] += 1
        self.add_text(call.get("name"))
        for name, value in as_object(call.get("input")).items():
            self.markup["parameter"] += 1
            self.add_text(name)
            if isinstance(value, str):
                self.add_text(value)
            else:
                self.add_text(dumps(value))

    def _add_image(self, block: Object) -> None:
        if image := read_image(block):
            self.tokens += image_tokens(image.width, image.height, self.tokenizer)
        else:
            self.unknown_parts += 1

    def _add_document(self, document: Object) -> None:
        self._add_wrapper(document, fields=("title", "context"))
        source = as_object(document.get("source"))
        if source.get("type") == "content":
            self._add_passages(source.get("content"), cited=_is_cited(document))
        elif source.get("type") == "text":
            text = as_text(source.get("data"))
            self.add_text(text)
            if _is_cited(document):  # the API marks each sentence, so that the model can point at it
                self.markup["citable_passage"] += 1 + len(_SENTENCE_BREAK.findall(text))
        else:
            self.unknown_parts += 1

    def _add_search_result(self, result: Object) -> None:
        """Adds a search result as if it were marked up like a document, since no recording has one."""
        self._add_wrapper(result, fields=("title", "source"))
        self._add_passages(result.get("content"), cited=_is_cited(result))

    def _add_wrapper(self, block: Object, fields: tuple[str, ...]) -> None:
        self.markup["document"] += 1
        for field in fields:
            if block.get(field):
                self.markup["document_field"] += 1
                self.add_text(block[field])

    def _add_passages(self, content: Json, cited: bool) -> None:
        self._add_content(content)
        if cited:
            self.markup["citable_passage"] += len(as_blocks(content))

    def _add_web_search_result(self, block: Object) -> None:
        """Adds the pages of a web search, which come back encrypted, but about as long as their text."""
        self.markup["result"] += 1
        pages = objects(block.get("content"))
        for page in pages:
            self.add_text(page.get("title"))
            self.add_text(page.get("url"))
        characters = sum(len(as_text(page.get("encrypted_content"))) for page in pages)
        self.markup["encrypted_kilobyte"] += characters / 1000

    def _add_fetched_page(self, block: Object) -> None:
        self.markup["result"] += 1
        self.add_text(dig(block, "content", "url"))
        if page := as_object(dig(block, "content", "content")):
            self._add_document(page)

    # Tools and settings

    def add_tool(self, tool: Object, catalog: Catalog) -> None:
        kind = as_text(tool.get("type"))
        if kind in ("", "custom"):
            self._add_custom_tool(tool)
            return
        for start, (old_size, new_size) in catalog.tool_tokens.items():
            if kind.startswith(start):
                self.tokens += new_size if self.tokenizer == "new" else old_size
                return
        self.unknown_parts += 1

    def _add_custom_tool(self, tool: Object) -> None:
        """Adds a tool as JSON with a space after each comma and colon, which recorded sizes follow most closely."""
        shown = {
            "description": tool.get("description") or "",
            "name": tool.get("name"),
            "parameters": tool.get("input_schema"),
        }
        self.markup["tool"] += 1
        self.add_text(dumps(shown))
        if examples := tool.get("input_examples"):
            self.add_text(dumps(examples))

    def add_tool_preamble(self, request: Request) -> None:
        """Adds what the API tells the model about using tools."""
        choice = request.get("tool_choice", "type")
        free_size, forced_size = (request.model or request.catalog.default).preamble
        self.tokens += forced_size if choice in ("any", "tool") else free_size
        if choice == "tool":
            self.markup["named_choice"] += 1

    def add_system_additions(self, request: Request, *, has_tools: bool, cited: bool) -> None:
        """Adds what the API puts into the system prompt for citations, thinking and an output format."""
        if cited:
            self.markup["citations"] += 1
        if request.get("thinking", "type") == "enabled":
            self.markup["thinking_enabled"] += 1
        if output_format := request.get("output_config", "format") or request.get("output_format"):
            self.markup["format"] += 1
            self.add_text(dumps(dig(output_format, "schema")))
            if has_tools:
                self.markup["format_with_tools"] += 1


def _is_cited(block: Object) -> bool:
    return dig(block, "citations", "enabled") is True


class Overhead(Struct, frozen=True):
    """Tokens that the API adds by itself, by the level of the prompt at which they stand."""

    tools: float
    system: float
    closing: float  # after the last block, so never part of a cached prefix

    @property
    def total(self) -> float:
        return self.tools + self.system + self.closing


def may_reach(estimate: float, limit: float) -> bool:
    """Whether the true count may reach the limit, given how far an estimate can be off."""
    return estimate >= limit * (1 - _MARGIN)


def surely_reaches(estimate: float, limit: float) -> bool:
    return estimate >= limit * (1 + _MARGIN)


def tokenizer_of(request: Request) -> Tokenizer:
    return (request.model or request.catalog.default).tokenizer


def size_of(block: Block, tokenizer: Tokenizer) -> tuple[float, int]:
    """Estimated tokens, and the number of parts of unknown size."""
    if tokenizer not in block.sizes:
        tally = Tally(tokenizer)
        tally.add_block(block.fields)
        block.sizes[tokenizer] = (_tokens_in(tally), tally.unknown_parts)
    return block.sizes[tokenizer]


class _GenerousTally(Tally):
    def add_text(self, text: Json) -> None:
        self.tokens += len(as_text(text))


def generous_size_of(block: Block, tokenizer: Tokenizer) -> tuple[float, int]:
    """As `size_of`, with a token for each character. That reads no text, and is nearly always too much."""
    tally = _GenerousTally(tokenizer)
    tally.add_block(block.fields)
    return _tokens_in(tally), tally.unknown_parts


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
    """The overhead for each combination of settings. Most requests of a log have the same."""


def overhead_of(request: Request, *, has_tools: bool, cited: bool) -> Overhead:
    known = request.pool.memo(_Overheads)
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
