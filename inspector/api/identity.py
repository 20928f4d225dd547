"""When two blocks or tools count as the same: strictly for the cache, loosely for the check on thinking blocks."""

from collections.abc import Hashable
from decimal import Decimal

from inspector.api.jsontext import dumps
from inspector.api.values import Json, dig

# The model reads these as the client wrote them, so their key order and spelling count.
VERBATIM = frozenset({"input", "input_schema", "input_examples"})
_DEFAULTS: dict[str, Json] = {
    "is_error": False,
    "defer_loading": False,
    "caller": {"type": "direct"},
    "citations": [],
    "clear_at": "never",
    "type": "custom",
}


def normal(value: Json) -> Json:
    """Without markers, nulls and spelled-out defaults, and with string content as one text block."""
    if isinstance(value, list):
        return [normal(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, item in value.items():
        if key == "cache_control" or item is None or (key in _DEFAULTS and item == _DEFAULTS[key]):
            continue
        if key == "content" and isinstance(item, str):
            item = [{"type": "text", "text": item}]
        result[key] = item if key in VERBATIM else normal(item)
    return result


def _strict(value: Json) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, dumps(item) if key in VERBATIM else _strict(item)) for key, item in value.items())
    return tuple(map(_strict, value)) if isinstance(value, list) else value


def _loose(value: Json, key: str = "") -> Hashable:
    if isinstance(value, dict):
        return frozenset(
            (name, _loose(item, f"{key}.{name}" if key == "source" else name)) for name, item in value.items()
        )
    if isinstance(value, list):
        return tuple(map(_loose, value))
    if isinstance(value, Decimal):
        return float(value)
    if key == "source.url" and isinstance(value, str):  # signed anew, it most likely serves the same bytes
        return value.partition("?")[0]
    return value.strip() if key == "text" and isinstance(value, str) else value


def fingerprints(value: Json) -> tuple[int, int]:
    """The cache key and the looser bond. A bond of 0 means that the check on thinking overlooks the block."""
    if dig(value, "type") == "text" and isinstance(text := value.get("text"), str) and not value.get("citations"):
        return hash(text), hash(text.strip())
    plain = normal(value)
    return hash(_strict(plain)), hash(_loose(plain))
