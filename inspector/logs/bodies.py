"""Tells a request body, however broken, from other JSON objects."""

from inspector.logs.json_record import Record

BODY_KEYS = frozenset(
    {"model", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking", "output_config", "output_format"}
    | {"cache_control", "context_management", "mcp_servers", "container", "metadata", "stream", "stop_sequences"}
    | {"temperature", "top_p", "top_k", "service_tier", "speed", "inference_geo", "thread", "diagnostics", "fallbacks"}
    | {"compaction", "safeguards", "betas", "anthropic_beta", "anthropic_version"}
)
TIME_KEYS = ("time", "timestamp", "@timestamp", "ts", "at", "started_at", "request_created_at", "created_at", "asctime")

_MAIN_KEYS = ("model", "max_tokens", "system", "tools")
_LOG_KEYS = (*TIME_KEYS, "response", "usage", "level", "levelname", "event", "msg")


def is_body(record: Record) -> bool:
    """Without `messages` it must be mostly a request, since many a settings file has a `model`."""
    if "messages" in record:
        return True
    known = len(record.members.keys() & BODY_KEYS)
    return record.has_any(*_MAIN_KEYS) and 2 * known >= len(record.members)


def is_saved_conversation(record: Record) -> bool:
    """Beside `messages` a request has some setting, or nothing at all. Converse's has `modelId`."""
    if record.has_any("model", "modelId") or "messages" not in record:
        return False
    others = record.members.keys() - {"messages", "metadata"}
    return bool(others) and others.isdisjoint(BODY_KEYS)


def has_log_keys(record: Record) -> bool:
    """It holds what a logger adds, so it is more than a body."""
    return record.has_any(*_LOG_KEYS)
