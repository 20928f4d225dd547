"""Names what happened to one block between two requests."""

import re

from inspector.api.identity import normal
from inspector.api.message import Block
from inspector.api.path import Path
from inspector.api.secrets import hide_keys
from inspector.api.wording import common_start
from inspector.base.jsontext import dumps
from inspector.base.values import Json, as_object, children
from inspector.cache.reasons import Cause, Reason

_CLOCK = re.compile(r"\d{1,2}:\d\d|\d{4}-\d\d-\d\d|\d{1,2}/\d{1,2}/\d{2,4}|\b1\d{9}\b")
_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|\b[0-9a-f]{16,}\b|#\d{4}")
_NEARBY = 24  # characters on either side of a difference: enough to hold a whole date
_ABRIDGED = 10_000  # characters
# A quotation must leave room for its twin on a line of 80 columns.
_QUOTED_BEFORE = 14
_QUOTED_AFTER = 26


def contrast(old: str, new: str) -> tuple[str, str]:
    """The two texts around their first difference, quoted."""
    old = hide_keys(old)
    new = hide_keys(new)
    same = common_start(old, new)
    start = max(0, same - _QUOTED_BEFORE)
    if start and (space := old.find(" ", start - 1, same)) >= 0:
        start = space + 1
    return _quoted(old, start, same), _quoted(new, start, same)


def _quoted(text: str, start: int, difference: int) -> str:
    if not text:
        return ""
    end = difference + _QUOTED_AFTER
    last_space = text.rfind(" ", difference + _QUOTED_AFTER // 3, end + 1)
    if end < len(text) and last_space > 0:
        end = last_space
    shown = text[start:end].replace("\n", "↵")
    opening = "…" if start else ""
    closing = "…" if end < len(text) else ""
    return f"“{opening}{shown}{closing}”"


def _differing_texts(old: Json, new: Json) -> tuple[str, str]:
    """The smallest parts of two values that differ, as text."""
    if isinstance(old, str) and isinstance(new, str):
        return old, new
    old_parts = dict(children(old))
    new_parts = dict(children(new))
    if list(old_parts) == list(new_parts):
        for key, part in old_parts.items():
            # Python takes two objects for equal whatever the order of their keys.
            if part != new_parts[key] or dumps(part) != dumps(new_parts[key]):
                return _differing_texts(part, new_parts[key])
    return dumps(_abridged(old)), dumps(_abridged(new))


def _abridged(value: Json) -> Json:
    """Where the structure differs, the whole of an image or a document would add nothing but work."""
    if isinstance(value, dict):
        return {key: _abridged(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_abridged, value))
    if isinstance(value, str):
        return value[:_ABRIDGED]
    return value


def _volatile_thing(before: str, after: str) -> str:
    at = common_start(before, after)
    near_before = before[max(0, at - _NEARBY) : at + _NEARBY]
    near_after = after[max(0, at - _NEARBY) : at + _NEARBY]
    at_a_digit = before[at : at + 1].isdigit() or after[at : at + 1].isdigit()
    if at_a_digit and _CLOCK.search(near_before) and _CLOCK.search(near_after):
        return "a timestamp"
    if _ID.search(near_before) and _ID.search(near_after):
        return "an id"
    return ""


def block_edit(cause: Cause, path: Path, old: Block, new: Block, place: str) -> Reason:
    """`place` is what to call the block."""
    old_value = as_object(normal(old.value))
    new_value = dict.fromkeys(old_value) | as_object(normal(new.value))  # in the same order, which does not count here
    before, after = _differing_texts(old_value, new_value)
    volatile = ""
    if old.loose_key == new.loose_key and old.type != "text":
        part = "tool input" if "input" in old.fields else "schema"
        if sorted(before) == sorted(after):
            detail = f"keys of the {part} reordered in {place}"
        else:
            detail = f"a number in the {part} respelled in {place}"
    elif before.split() == after.split():
        detail = f"white space in {place} changed"
    elif volatile := _volatile_thing(before, after):
        detail = f"{volatile} in {place} changed"
    elif old.type == "tool_result" and len(after) < len(before) / 2:
        detail = f"the tool result in {place} was shortened"
    else:
        detail = f"{place} changed"
    quoted_before, quoted_after = contrast(before, after)
    return Reason(cause, path, detail, before=quoted_before, after=quoted_after, volatile=bool(volatile))
