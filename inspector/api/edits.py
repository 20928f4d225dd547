"""Edits to blocks, `cache_control` markers and betas, on which fixes, the editor, remedies and the debugger build."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from inspector.api.message import MESSAGE_FIELDS, History, Message, Part
from inspector.api.path import Path
from inspector.api.request import BETA_KEYS, Request
from inspector.base.jsontext import dumps
from inspector.base.values import Json, Object, as_object, dig, without

# Blocks


def text_block(text: str) -> Object:
    return {"type": "text", "text": text}


def with_content(request: Request, index: int, blocks: list[Json]) -> Request:
    """The request with other blocks in a message, or without the message if that leaves it nothing."""
    message = request.messages[index]
    if blocks or message.fields.get("output_config") or message.fields.keys() - MESSAGE_FIELDS:
        return request.set(("messages", index, "content"), blocks)
    return request.spliced(index, index + 1)


def without_block(request: Request, path: Path) -> Request:
    index = int(path[1])
    blocks = request.messages[index].blocks
    kept = [block.value for n, block in enumerate(blocks) if n != path[3]]
    return with_content(request, index, kept)


def repeated_messages(old: History, new: History) -> int:
    """How many leading messages the cache takes to be the same: unlike `shared_with`, this overlooks markers."""
    count = old.shared_with(new)
    limit = min(len(old), len(new))
    while count < limit and old[count].key == new[count].key:
        count += 1
    return count


# The same edit to every request of a log. Equal results are one object, so a replay works through each only once.


def pooled_message(request: Request, fields: Object) -> Message:
    return request.pool.message(dumps(fields).encode())


def pooled_copy(request: Request, message: Message, blocks: Sequence[Json]) -> Message:
    """The message with other blocks."""
    return pooled_message(request, message.fields | {"content": blocks})


def pooled_part(request: Request, value: Json) -> Part:
    return request.pool.part(dumps(value).encode())


def with_part(request: Request, name: str, part: Part | None) -> Request:
    """The request with a field other than `messages` replaced, or removed if `part` is None."""
    if part is request.fields.get(name):
        return request
    if part is None:
        return request.drop(name)
    return replace(request, fields=request.fields | {name: part})


def with_field(request: Request, name: str, value: Json) -> Request:
    return with_part(request, name, pooled_part(request, value))


# Markers


def marker_for(ttl: str | None) -> Object | None:
    """The marker of a lifetime, in its shortest form. No lifetime is no marker."""
    if ttl is None:
        return None
    if ttl == "5m":
        return {"type": "ephemeral"}
    return {"type": "ephemeral", "ttl": ttl}


def with_ttl(marker: Json, ttl: str) -> Object:
    """A marker with another lifetime, in its shortest form. Its other fields stay."""
    return without(as_object(marker), "ttl") | as_object(marker_for(ttl))


def marker_path(request: Request, block: Path) -> Path:
    """Where a block's marker is: an inline tool may carry it in its definition."""
    own = (*block, "cache_control")
    inner = (*block, "tool", "definition", "cache_control")
    if request.get(*own) is None and request.get(*inner):
        return inner
    return own


def last_marker(message: Message) -> Object | None:
    return next((block.marker for block in reversed(message.blocks) if block.marker is not None), None)


def marked_block(block: Json, marker: Object | None) -> Object:
    """The block with this marker in place of any that it has, or with none."""
    fields = without(as_object(block), "cache_control")
    if dig(fields, "tool", "definition", "cache_control"):
        definition = without(fields["tool"]["definition"], "cache_control")
        fields["tool"] = fields["tool"] | {"definition": definition}
    if marker is not None:
        fields["cache_control"] = marker
    return fields


def marked_at_end(message: Message, marker: Object | None) -> list[Object]:
    """The blocks of a message that has some, with this marker on the last and none on the others."""
    *earlier, last = message.blocks
    return [*(marked_block(block.value, None) for block in earlier), marked_block(last.value, marker)]


# Betas. `Request.with_betas` adds some. These set the whole list, for a file or for the wire.


def with_betas_in_body(request: Request, names: Sequence[str]) -> Request:
    """The request with exactly these betas, listed in its body, so that saving it loses none."""
    request = request.with_betas(())
    for key in BETA_KEYS:
        if key in request.fields:
            request = request.set((key,), list(names))
    return request


def with_betas_as_sent(request: Request, names: Iterable[str]) -> Request:
    """The request with exactly these betas, where its platform wants them: on Bedrock the body, else the header."""
    if request.platform == "bedrock":
        request = request.drop("betas").set(("anthropic_beta",), list(names))
        return replace(request, envelope=replace(request.envelope, betas=()))
    return replace(request.drop(*BETA_KEYS), envelope=replace(request.envelope, betas=tuple(names)))


def without_beta(request: Request, beta: str) -> Request:
    return with_betas_in_body(request, [name for name in request.betas or () if name != beta])
