"""The first difference between two histories that the cache minds."""

from collections.abc import Sequence

from inspector.api.history import History
from inspector.api.jsontext import dumps
from inspector.api.message import THINKING, Message
from inspector.api.path import Path, prompt_order, spell
from inspector.api.wording import excerpt
from inspector.cache.edits import block_edit, contrast
from inspector.cache.reasons import Reason

_GIST = 40  # characters


def first_unlike(old: Sequence[int], new: Sequence[int]) -> int | None:
    """Where two lists of keys part, or the shorter one ends. None if they are the same."""
    for index, (old_key, new_key) in enumerate(zip(old, new, strict=False)):
        if old_key != new_key:
            return index
    if len(old) == len(new):
        return None
    return min(len(old), len(new))


def _noun(message: Message) -> str:
    if message.turn_scoped:
        return "reminder"
    if message.is_directive:
        return "effort change"
    return f"{message.role} message"


def _gist(message: Message) -> str:
    return f"“{excerpt(message.text or dumps(message.content), _GIST)}”"


def _changed(path: Path, detail: str, before: str = "", after: str = "") -> Reason:
    return Reason("history-changed", path, detail, before=before, after=after)


def history_change(old: History, new: History, limit: Path) -> Reason | None:
    """`limit` is the last block of `old` that counts."""
    if limit[0] != "messages":
        return None
    start = old.shared_with(new)
    stop = min(int(limit[1]) + 1, len(old))
    offset = first_unlike([each.key for each in old[start:stop]], [each.key for each in new[start:stop]])
    if offset is None:
        return None
    at = start + offset
    path = ("messages", at)
    was = old[at]
    if at < len(new):
        now = new[at]
        moved_down = any(later.key == was.key for later in new[at + 1 :])
        moved_up = any(later.key == now.key for later in old[at + 1 :])
        if moved_down and not moved_up and not was.role == now.role == "system":
            return _changed(path, f"{_noun(now)} inserted at {spell(path)}", after=_gist(now))
        if was.role == now.role and (moved_down or not moved_up):
            return _message_edit(was, now, path, limit)
        # A sliding window may keep the first message, and drops whole turns after it.
        if moved_up and (at == 0 or (at == 1 and was.role == now.role == "assistant")):
            return _changed(path, "the oldest messages were dropped", _gist(was), _gist(now))
    if at == stop - 1:
        return _changed(path, "breakpoint on a message that is never resent", _gist(was))
    return _changed(path, f"{_noun(was)} deleted from {spell(path)}", _gist(was))


def _message_edit(was: Message, now: Message, path: Path, limit: Path) -> Reason | None:
    if was.settings_key != now.settings_key:
        field = "clear_at" if was.turn_scoped != now.turn_scoped else "output_config"
        detail = f"`{field}` of {spell(path)} changed"
        return _changed((*path, field), detail, dumps(was.fields.get(field)), dumps(now.fields.get(field)))
    old = [block.key for block in was.blocks]
    new = [block.key for block in now.blocks]
    at = first_unlike(old, new) or 0
    here = (*path, "content", at)
    if prompt_order(here) > prompt_order(limit):
        return None
    if _was_removed(at, old, new):
        gone = was.blocks[at]
        what = "thinking" if gone.type in THINKING else f"a {gone.type} block"
        return _changed(here, f"{what} deleted from {spell(path)}", *contrast(gone.text(), ""))
    if _was_removed(at, new, old):
        added = now.blocks[at]
        return _changed(here, f"a {added.type} block added to {spell(path)}", *contrast("", added.text()))
    if sorted(old) == sorted(new):
        return _changed(here, f"the blocks of {spell(path)} reordered")
    place = f"the reminder at {spell(path)}" if was.turn_scoped else spell(path)
    return block_edit("history-changed", here, was.blocks[at], now.blocks[at], place)


def _was_removed(at: int, old: list[int], new: list[int]) -> bool:
    if at >= len(old):
        return False
    if at >= len(new):
        return True
    later_one_moved_up = new[at] in old[at + 1 :]
    return later_one_moved_up and old[at] not in new
