"""When two blocks or tools count as the same: strictly for the cache, loosely for the check on thinking blocks."""

from decimal import Decimal
from functools import lru_cache

from inspector.base.digest import digest
from inspector.base.jsontext import compact_bytes
from inspector.base.values import Json, Object

LONG = 50_000  # characters: only images and documents are so long, and for less the saving is not worth the search
# The model reads these as the client wrote them, so their key order and spelling count.
_VERBATIM = frozenset({"input", "input_schema", "input_examples"})
_DEFAULTS: dict[str, Json] = {
    "is_error": False,
    "defer_loading": False,
    "caller": {"type": "direct"},
    "citations": [],
    "clear_at": "never",
    "type": "custom",
}


def normal(value: Json) -> Json:
    """The value without markers, nulls and spelled-out defaults, and with string content as one text block."""
    if isinstance(value, list):
        return [normal(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, item in value.items():
        if key == "cache_control" or item is None or item == _DEFAULTS.get(key):
            continue
        if isinstance(item, str):
            result[key] = [{"type": "text", "text": item}] if key == "content" else item
        else:
            result[key] = item if key in _VERBATIM else normal(item)
    return result


def _quoted(text: str) -> str:
    """Spells a string for a digest. Its length ends it as surely as a closing quote would, and needs no escaping."""
    if len(text) >= LONG:
        return f"<{_digest_of_long(text)}>"
    return f"{len(text)}'{text}"


@lru_cache(maxsize=8)  # an image comes again with the next request, when the breakpoint has moved off it
def _digest_of_long(text: str) -> int:
    return digest(text)


def _spellings(value: Json, key: str = "", parent: str = "") -> tuple[str, str]:
    """The strict and the loose spelling of a value, in one walk.

    `key` and `parent` name the value and the object that holds it.
    """
    if isinstance(value, str):
        strict = _quoted(value)
        if key == "text":
            return strict, _quoted(value.strip())
        if key == "url" and parent == "source":  # signed anew, it most likely serves the same bytes
            return strict, _quoted(value.partition("?")[0])
        return strict, strict
    if isinstance(value, dict):
        strict, loose = _spellings_of_object(value, key)
    elif isinstance(value, list):
        strict, loose = _spellings_of_list(value)
    else:
        strict = loose = _scalar(value)
    if key in _VERBATIM:
        return compact_bytes(value).decode(), loose
    return strict, loose


def _spellings_of_object(value: Object, key: str) -> tuple[str, str]:
    strict = loose = "{"
    for name in sorted(value):
        strict_member, loose_member = _spellings(value[name], name, key)
        strict += f"{name!r}{strict_member},"
        loose += f"{name!r}{loose_member},"
    return strict + "}", loose + "}"


def _spellings_of_list(value: list[Json]) -> tuple[str, str]:
    strict = loose = "["
    for item in value:
        strict_item, loose_item = _spellings(item)
        strict += f"{strict_item},"
        loose += f"{loose_item},"
    return strict + "]", loose + "]"


def _scalar(value: Json) -> str:
    """Spells a number by its value, however it was written. `true` is no number."""
    if isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return repr(value)


_BLANK = _quoted("")


def fingerprints(value: Json) -> tuple[int, int]:
    """The key and the loose key. A loose key of 0 means that the check on thinking overlooks the block."""
    text = value.get("text") if isinstance(value, dict) else None
    if isinstance(text, str) and value.get("type") == "text" and not value.get("citations"):
        strict = _quoted(text)
        loose = _quoted(text.strip())
    else:
        strict, loose = _spellings(normal(value))
    key = digest(strict)
    if loose == _BLANK:
        return key, 0
    if loose == strict:
        return key, key
    return key, digest(loose)
