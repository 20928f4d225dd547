"""A JSON object of a log, taken apart only as far as it is asked about, and whether it is a request body."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from inspector.base.jsontext import loads
from inspector.base.splice import Raw, split_array, split_object
from inspector.base.values import Json, as_text

BODY_KEYS = frozenset(
    {"model", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking", "output_config", "output_format"}
    | {"cache_control", "context_management", "mcp_servers", "container", "metadata", "stream", "stop_sequences"}
    | {"temperature", "top_p", "top_k", "service_tier", "speed", "inference_geo", "thread", "diagnostics", "fallbacks"}
    | {"compaction", "safeguards", "betas", "anthropic_beta", "anthropic_version"}
)
TIME_KEYS = ("time", "timestamp", "@timestamp", "ts", "at", "started_at", "request_created_at", "created_at", "asctime")

_MAIN_KEYS = ("model", "max_tokens", "system", "tools")
_LOG_KEYS = (*TIME_KEYS, "response", "usage", "level", "levelname", "event", "msg")


class Record:
    """An object whose members keep their bytes, so that a request in it reaches the analysis as it was written."""

    def __init__(self, members: Mapping[str, Raw]) -> None:
        self.members = dict(members)

    @classmethod
    def parse(cls, raw: Raw) -> "Record":
        """The record of a JSON object, or an empty one for any other value."""
        return cls(split_object(raw) or {})

    def __contains__(self, key: str) -> bool:
        return key in self.members

    def has_any(self, *keys: str) -> bool:
        return not self.members.keys().isdisjoint(keys)

    def has_all(self, *keys: str) -> bool:
        return all(key in self.members for key in keys)

    def get(self, key: str) -> Json:
        if key not in self.members:
            return None
        return loads(bytes(self.members[key]))

    def text(self, key: str) -> str:
        if not self._opens_with(key, b'"'):
            return ""
        return as_text(self.get(key))

    def child(self, key: str) -> "Record":
        if not self._opens_with(key, b"{"):
            return Record({})
        return Record.parse(self.members[key])

    def is_array(self, key: str) -> bool:
        return self._opens_with(key, b"[")

    def items(self, key: str) -> Sequence[Raw]:
        if not self.is_array(key):
            return ()
        return split_array(self.members[key]) or ()

    @cached_property
    def request(self) -> "Record":
        """The member `request`. It is split only once, since most formats ask about it and it is the largest."""
        return self.child("request")

    def _opens_with(self, key: str, character: bytes) -> bool:
        return key in self.members and first_byte(self.members[key]) == character


def first_byte(raw: Raw) -> bytes:
    """The byte that tells a JSON value's type, without a copy of the value."""
    return bytes(memoryview(raw)[:1])


def is_body(record: Record) -> bool:
    """Whether it is a request body, however broken. A `model` is not enough: many a settings file has one."""
    if "messages" in record:
        return True
    known = len(record.members.keys() & BODY_KEYS)
    return record.has_any(*_MAIN_KEYS) and 2 * known >= len(record.members)


def is_saved_conversation(record: Record) -> bool:
    """Whether it has `messages` among keys that are no request's. Converse's requests have `modelId`."""
    if record.has_any("model", "modelId") or "messages" not in record:
        return False
    others = record.members.keys() - {"messages", "metadata"}
    return bool(others) and others.isdisjoint(BODY_KEYS)


def has_log_keys(record: Record) -> bool:
    """Whether it holds what a logger adds, and so is more than a body."""
    return record.has_any(*_LOG_KEYS)
