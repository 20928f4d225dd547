"""Divides a prompt into items that each have one source, a name and an estimated size."""

from collections.abc import Hashable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import CALLS, THINKING, TOOL_CHANGES, Block, as_blocks
from inspector.api.path import Path
from inspector.api.text_tokens import Tokenizer
from inspector.api.tokens import size_of, size_of_tool
from inspector.api.wording import excerpt
from inspector.base.values import Object, as_text, objects
from inspector.prompt import claude_code
from inspector.prompt.attribution import Passage, Source
from inspector.prompt.authorship import passages
from inspector.prompt.calls import call_title, server_and_tool
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import name_of

_SOURCE_OF_ROLE = {"assistant": Source.REPLIES, "system": Source.SYSTEM_MESSAGES}
_SOURCE_OF_TYPE = {
    "image": Source.IMAGES,
    "document": Source.DOCUMENTS,
    "search_result": Source.DOCUMENTS,
    "compaction": Source.SUMMARY,
    **dict.fromkeys(TOOL_CHANGES, Source.TOOLS),
}


class Item(Struct, frozen=True):
    """A block of a prompt, or a part of one."""

    source: Source
    name: str
    path: Path = ()
    tokens: float = 0
    unknown: int = 0  # parts whose size the request does not reveal
    content: Hashable = None  # equal for items that hold the same
    tool: str = ""  # the tool that it defines, calls or answers for, as the model names it
    server: str = ""  # the MCP server that it is owed to

    @property
    def group(self) -> str:
        """The heading that it is counted under."""
        if self.server:
            return f"MCP server {self.server}"
        if self.source is Source.RESULTS and self.tool:
            return f"results of {self.tool}"
        return self.source.value

    @property
    def is_result(self) -> bool:
        """Whether it is a tool result, or an image in one."""
        return self.source is Source.RESULTS or (self.source is Source.IMAGES and bool(self.tool))

    @property
    def identity(self) -> Hashable:
        """A key that is the same wherever and whenever the item is sent."""
        return self.source, self.server, self.name, self.content


def tool_items(prompt: Prompt) -> list[Item]:
    return [_definition(place.block, place.path, prompt) for place in prompt.declared.section.places]


def system_items(prompt: Prompt) -> list[Item]:
    items = []
    for place in prompt.system.places:
        tokens, _ = size_of(place.block, prompt.tokenizer)
        name = excerpt(place.block.text())
        items.append(
            Item(source=Source.SYSTEM_PROMPT, name=name, path=place.path, tokens=tokens, content=place.block.key)
        )
    return items


def message_items(prompt: Prompt, index: int, thinking_sizes: Mapping[str, float]) -> list[Item]:
    """What reaches the model of one message. `thinking_sizes` are by signature."""
    if prompt.state(index) != "shown":
        return []
    step = prompt.steps[index + 1]
    compaction = prompt.step.compaction
    items: list[Item] = []
    for position, block in enumerate(prompt.request.messages[index].blocks):
        path = ("messages", index, "content", position)
        if path in prompt.clearing.results or (compaction and path < compaction.path):
            continue
        if block.type not in THINKING:
            items += _placed_items(prompt, block, index, position)
        elif index >= prompt.clearing.thinking_from:
            items.append(_thinking(block, path, thinking_sizes))
        for change in step.changes.get(position, ()):
            brought = (tool for tool in change.tools if tool.state == "offered" and change.outcome != "listed")
            items += [_definition(tool.definition, path, prompt, tool.server) for tool in brought]
    return items


def _definition(definition: Block, path: Path, prompt: Prompt, server: str = "") -> Item:
    tokens, unknown = size_of_tool(definition, prompt.tokenizer, prompt.request.catalog)
    tool = name_of(definition.fields)
    named_server, short_name = claude_code.mcp_parts(tool)
    server = server or named_server or definition.text("mcp_server_name")
    # The API's own tools can be called under other names than the one they are declared with.
    is_called_by_name = definition.type in ("", "custom")
    return Item(
        source=Source.TOOLS,
        name=short_name,
        path=path,
        tokens=tokens,
        unknown=unknown,
        content=definition.key,
        tool=tool if is_called_by_name else "",
        server=server,
    )


def _thinking(block: Block, path: Path, sizes: Mapping[str, float]) -> Item:
    """The item for a thinking block. It is encrypted, so only the reply that it came from tells its size."""
    return Item(
        source=Source.THINKING,
        name=excerpt(block.text("thinking")) or "hidden thinking",
        path=path,
        tokens=sizes.get(block.signature, 0),
        unknown=int(block.signature not in sizes),
        content=block.signature,
    )


class _KnownItems(dict[Hashable, list[Item]]):
    """The items of each block, without their path. A sliding history sends the same blocks at ever new places."""


def _placed_items(prompt: Prompt, block: Block, index: int, position: int) -> list[Item]:
    answer = prompt.steps[index + 1].calls.answers.get(position)
    call = answer.call.block if answer and answer.call else None
    role = prompt.request.messages[index].role
    known = prompt.request.pool.memo(_KnownItems)
    key = (block, role, call, prompt.tokenizer)
    if key not in known:
        known[key] = _block_items(block, role, call, prompt.tokenizer)
    return [replace(item, path=("messages", index, "content", position)) for item in known[key]]


def _block_items(block: Block, role: str, call: Block | None, tokenizer: Tokenizer) -> list[Item]:
    """The items of one block. `call` is the one that it answers, if any."""
    tokens, unknown = size_of(block, tokenizer)
    if block.type == "text":
        return _passage_items(tokens, passages(block.text(), role))
    whole = Item(
        source=_SOURCE_OF_TYPE.get(block.type) or _SOURCE_OF_ROLE.get(role, Source.USER),
        name=excerpt(block.text("title")) or block.type,
        tokens=tokens,
        unknown=unknown,
        content=block.key,
    )
    if block.type in CALLS:
        return [_of_call(replace(whole, source=Source.CALLS), block.fields)]
    if block.type == "tool_result" or block.is_server_result:
        result = replace(whole, source=Source.RESULTS)
        if call:
            result = _of_call(result, call.fields)
        inner = list(_inside_result(result, block, tokenizer))
        return [_without(result, inner), *inner]
    return [whole]


def _of_call(item: Item, call: Object) -> Item:
    server, _ = server_and_tool(call)
    return replace(item, name=call_title(call), tool=as_text(call.get("name")), server=server)


def _passage_items(tokens: float, parts: list[Passage]) -> list[Item]:
    """The items for a text's passages, which share the block's tokens by their lengths."""
    length = sum(len(passage.text) for passage in parts)
    return [
        Item(
            source=passage.source,
            name=passage.title or excerpt(passage.text),
            tokens=tokens * len(passage.text) / length,
            content=passage.text.strip(),
            server=passage.server,
        )
        for passage in parts
        if passage.text
    ]


def _inside_result(result: Item, block: Block, tokenizer: Tokenizer) -> Iterator[Item]:
    """The images in a result, and the reminders that a client appended to it."""
    if result.server:
        return
    for position, inner in enumerate(objects(as_blocks(block.fields.get("content")))):
        text = as_text(inner.get("text"))
        if inner.get("type") == "image":
            tokens, unknown = size_of(Block(inner), tokenizer)
            content = (result.content, position)
            yield replace(result, source=Source.IMAGES, tokens=tokens, unknown=unknown, content=content)
        elif claude_code.ends_with_reminder(text):
            tokens, _ = size_of(Block(inner), tokenizer)
            parts = _passage_items(tokens, claude_code.split_tagged(text, Source.RESULTS))
            yield from (part for part in parts if part.source is not Source.RESULTS)


def _without(whole: Item, parts: list[Item]) -> Item:
    tokens = whole.tokens - sum(part.tokens for part in parts)
    unknown = whole.unknown - sum(part.unknown for part in parts)
    return replace(whole, tokens=max(0, tokens), unknown=unknown)
