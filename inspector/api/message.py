"""Messages and their blocks: immutable, shared between requests, and parsed once."""

from collections.abc import Iterator
from typing import Self

from inspector.api.identity import LONG, fingerprints
from inspector.api.path import Path
from inspector.base.digest import chained, digest
from inspector.base.jsontext import dumps, loads
from inspector.base.sharing import SharedList
from inspector.base.splice import rewrite
from inspector.base.values import Json, Object, as_list, as_object, as_text, children, dig

MESSAGE_FIELDS = frozenset({"role", "content", "clear_at", "output_config"})
THINKING = frozenset({"thinking", "redacted_thinking"})
TOOL_CHANGES = frozenset({"tool_addition", "tool_removal"})
SERVER_CALLS = frozenset({"server_tool_use", "mcp_tool_use"})
CALLS = SERVER_CALLS | {"tool_use"}
ENCODED_FIELDS = frozenset({"signature", "encrypted_content", "encrypted_index", "encrypted_stdout"})
TURN_SCOPED = "next_user_message"

_START = 100  # bytes by which a string is found: searching for all of it is many times slower
_ROLE_KEYS = {role: digest(role) for role in ("user", "assistant", "system")}


class Block:
    """One content block, system block or tool definition."""

    __slots__ = ("call_id", "fields", "is_server_result", "key", "loose_key", "sizes", "type", "value")

    def __init__(self, value: Json) -> None:
        self.value = value
        self.fields = as_object(value)
        self.type = as_text(self.fields.get("type"))
        self.is_server_result = self.type.endswith("_tool_result")
        # The call that it makes or answers.
        self.call_id = as_text(self.fields.get("tool_use_id" if self.type.endswith("tool_result") else "id"))
        self.key, self.loose_key = fingerprints(value)
        self.sizes: dict[str, tuple[float, int]] = {}  # filled by the token estimator

    def text(self, field: str = "text") -> str:
        return as_text(self.fields.get(field))

    @property
    def marker(self) -> Object | None:
        """Its `cache_control`, which an inline tool may carry in its definition."""
        marker = self.fields.get("cache_control")
        if marker is None and self.type == "tool_addition":
            marker = dig(self.fields, "tool", "definition", "cache_control")
        if isinstance(marker, dict):
            return marker
        return None

    @property
    def signature(self) -> str:
        return self.text("signature") or self.text("data")


def blocks_of(content: Json) -> tuple[Block, ...]:
    """The blocks of some content. A string counts as one text block."""
    return tuple(map(Block, as_blocks(content)))


def as_blocks(content: Json) -> list[Json]:
    if isinstance(content, str):
        if content:
            return [{"type": "text", "text": content}]
        return []
    return as_list(content)


def is_tool_call(block: Json) -> bool:
    """Whether a block calls a tool, the client's or the server's."""
    return as_text(dig(block, "type")) in CALLS


def is_error_result(block: Object) -> bool:
    """Whether a block is a tool's result that says it failed, or that holds a server tool's error."""
    says_so = block.get("is_error") is True or block.get("status") == "failed"
    return says_so or as_text(dig(block, "content", "type")).endswith("_error")


def nested_blocks(block: Object, path: Path = ()) -> Iterator[tuple[Path, Object]]:
    """The block, then the blocks inside it: the content of a result or of a document."""
    yield path, block
    if "source" not in block and not isinstance(block.get("content"), list):
        return
    for holder in (("content",), ("source", "content")):
        for index, child in enumerate(as_list(dig(block, *holder))):
            if isinstance(child, dict):
                yield from nested_blocks(child, (*path, *holder, index))


class LongTexts:
    """Keeps each very long string once. An image is otherwise held raw and parsed, with its breakpoint and without."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def share(self, raw: bytes, value: Json) -> list[bytes | str]:
        """Puts the shared strings into `value`, which was just parsed from `raw`, and returns `raw` in pieces."""
        pieces: list[bytes | str] = []
        rest = raw
        for text in self._shared_within(value):
            data = text.encode()
            start = rest.find(data[:_START])
            if start >= 0 and rest.startswith(data, start):  # it is written without escapes
                pieces += [rest[:start], text]
                rest = rest[start + len(data) :]
        return [*pieces, rest]

    def _shared_within(self, value: Json) -> list[str]:
        texts = []
        for key, child in children(value):
            if isinstance(child, str) and len(child) >= LONG and child.isascii():
                value[key] = self._known.setdefault(child, child)
                texts.append(value[key])
            else:
                texts += self._shared_within(child)
        return texts


class Part:
    """A JSON value with the bytes it was written as. Parts compare by identity, which makes them cheap memo keys."""

    def __init__(self, raw: bytes, long_texts: LongTexts | None = None) -> None:
        self.size = len(raw)
        self.value = loads(raw)
        self._written = long_texts.share(raw, self.value) if long_texts else raw

    @property
    def raw(self) -> bytes:
        if isinstance(self._written, bytes):
            return self._written
        return b"".join([piece.encode() if isinstance(piece, str) else piece for piece in self._written])

    @classmethod
    def of(cls, value: Json) -> Self:
        return cls(dumps(value).encode())

    def holding(self, value: Json) -> Self:
        """An edited copy in which everything untouched keeps its bytes."""
        old = self.raw
        raw = rewrite(old.decode(), value).encode()
        if raw == old:
            return self
        return type(self)(raw)


class Message(Part):
    def __init__(self, raw: bytes, long_texts: LongTexts | None = None) -> None:
        super().__init__(raw, long_texts)
        self.fields = as_object(self.value)
        self.role = as_text(self.fields.get("role"))
        self.content = self.fields.get("content")
        self.blocks = blocks_of(self.content)
        self.types = frozenset([block.type for block in self.blocks])
        is_system = self.role == "system"
        self.turn_scoped = is_system and self.fields.get("clear_at") == TURN_SCOPED
        self.effort = as_text(dig(self.fields, "output_config", "effort")) if is_system else ""
        # A directive only sets the effort. It renders nothing and may stand anywhere.
        self.is_directive = is_system and not self.blocks and bool(self.fields.get("output_config"))
        self.brings_input = self.role == "user" and self.types != {"tool_result"}
        self.is_paused = self.role == "assistant" and bool(self.blocks) and self.blocks[-1].is_server_result
        self.role_key = _ROLE_KEYS.get(self.role) or digest(self.role)
        self.settings_key = digest(f"{self.turn_scoped} {self.effort}") if self.turn_scoped or self.effort else 0
        self.key = chained(self.role_key, self.settings_key, *[block.key for block in self.blocks])
        compared = [block.loose_key for block in self.blocks if block.loose_key and block.type not in THINKING]
        self.loose_key = chained(self.role_key, *compared)

    @property
    def text(self) -> str:
        return "\n".join([block.text() for block in self.blocks if block.type == "text"])


class History(SharedList[Message]):
    """The messages of a request. Each request of a log repeats those of the one before, so the two share storage."""

    __slots__ = ()
