"""Every difference between two requests that the cache minds, in the order of the prompt."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from inspector.api.identity import normal
from inspector.api.message import THINKING, Block, History, Message
from inspector.api.path import Path, prompt_order, spell
from inspector.api.secrets import hide_keys
from inspector.api.wording import common_start, excerpt
from inspector.base.jsontext import dumps
from inspector.base.matching import differing_parts
from inspector.base.regex import Regex
from inspector.base.shortening import shortened
from inspector.base.values import Json, as_object
from inspector.cache.keys import LEVELS, scope_of, setting_digests, starts_with_inline_tool, switches
from inspector.cache.reasons import Cause, Manner, Reason
from inspector.lineage.similarity import CLOCK
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import name_of, server_of

_CLOCK = Regex(rf"{CLOCK.pattern}|\b1\d{{9}}\b")  # or seconds since 1970
_ID = Regex(r"[0-9a-f]{8}-[0-9a-f]{4}-|\b[0-9a-f]{16,}\b|#\d{4}")
_NEARBY = 24  # characters on either side of a difference: enough to hold a whole date
_ABRIDGED = 10_000  # characters
# A quotation must leave room for its twin on a line of 80 columns.
_QUOTED_BEFORE = 14
_QUOTED_AFTER = 26
_GIST = 40  # characters shown of a message
_VALUE = 40  # characters shown of a setting


def differences(old: Prompt, new: Prompt, limit: Path) -> list[Reason]:
    """Every difference that the cache minds, up to `limit`, the last block of `old` that was cached."""
    found = [
        _scope(old, new),
        _tools(old, new, limit) or _brought_in(old, new, limit),
        _system(old, new, limit),
        *_settings(old, new, limit),
        _history_change(old.request.messages, new.request.messages, limit),
    ]
    return [reason for reason in found if reason]


def _scope(old: Prompt, new: Prompt) -> Reason | None:
    was = scope_of(old)
    now = scope_of(new)
    if was.model != now.model:
        return Reason("model-changed", ("model",), "the model changed", before=was.model, after=now.model)
    if was.platform != now.platform:
        return Reason(
            "model-changed", ("model",), "the platform changed", was.platform, now.platform, subject="platform"
        )
    return None


def _first_counted(old: Sequence[Place], new: Sequence[Place], level: str, limit: Path) -> int | None:
    """Where the blocks of `tools` or `system` first differ, unless that is past the limit."""
    if old is new or LEVELS.index(str(limit[0])) < LEVELS.index(level):
        return None
    at = first_unlike([place.block.key for place in old], [place.block.key for place in new])
    if at is None or limit[0] != level:
        return at
    is_past_the_limit = at >= len(old) or old[at].path > limit
    if is_past_the_limit:
        return None
    return at


def _tools(old: Prompt, new: Prompt, limit: Path) -> Reason | None:
    if starts_with_inline_tool(old) != starts_with_inline_tool(new):
        inline_at = new.features.get("inline-tool") or old.features.get("inline-tool")
        advice = "Declare one tool that is not deferred from the first request on."
        return Reason(
            "tools-changed",
            inline_at,
            "the first inline tool changed the start of the prompt",
            advice=advice,
            manner=Manner.ADDED,
        )
    was = old.declared.section.places
    now = new.declared.section.places
    at = _first_counted(was, now, "tools", limit)
    if at is None:
        return None
    path = now[at].path if at < len(now) else was[at].path
    old_names = [name_of(place.block.fields) for place in was]
    new_names = [name_of(place.block.fields) for place in now]
    removed = _lacking(old_names, new_names)
    added = _lacking(new_names, old_names)
    if removed or added:
        parts = [_tools_that(names, verb) for names, verb in ((removed, "removed"), (added, "added")) if names]
        return Reason("tools-changed", path, "; ".join(parts), tools_removed=removed, tools_added=added)
    if old_names != new_names:
        before = _names_from(old_names, at)
        return Reason(
            "tools-changed",
            path,
            "tools reordered",
            before=before,
            after=_names_from(new_names, at),
            manner=Manner.REORDERED,
        )
    return _block_edit("tools-changed", path, was[at].block, now[at].block, f"tool {new_names[at]}")


def _lacking(names: list[str], others: list[str]) -> tuple[str, ...]:
    present = set(others)
    return tuple(name for name in names if name not in present)


def _names_from(names: list[str], at: int) -> str:
    more = ", …" if names[at + 3 :] else ""
    return ", ".join(names[at : at + 3]) + more


def by_server(names: Iterable[str]) -> dict[str, list[str]]:
    """Tool names by their MCP server. The others are under ""."""
    groups = defaultdict(list)
    for name in names:
        groups[server_of(name)].append(name)
    return groups


def _tools_that(names: tuple[str, ...], verb: str) -> str:
    if len(names) == 1:
        return f"tool {names[0]} {verb}"
    groups = by_server(names)
    listed = groups.pop("", [])
    listed += [f"{len(tools)} of the MCP server {server}" for server, tools in groups.items()]
    return f"{len(names)} tools {verb}: {', '.join(listed)}"


def _brought_in(old: Prompt, new: Prompt, limit: Path) -> Reason | None:
    """A change to a deferred tool that was loaded. It is part of the prompt from where something brought it in."""
    if limit[0] != "messages" or old.declared is new.declared:
        return None
    count = min(int(limit[1]) + 1, old.count)
    for name in old.steps[count].tools.changed:
        was = old.declared.toolbox.get(name)
        now = new.declared.toolbox.get(name)
        if was and now and was.state == "deferred" and was.definition.key != now.definition.key:
            edit = _block_edit("tools-changed", now.since, was.definition, now.definition, f"tool {name}")
            return replace(edit, advice="Leave a deferred tool alone once it has been loaded.")
    return None


def _system(old: Prompt, new: Prompt, limit: Path) -> Reason | None:
    was = old.system.places
    now = new.system.places
    at = _first_counted(was, now, "system", limit)
    if at is None:
        return None
    if at >= len(was):
        added = now[at]
        return Reason(
            "system-changed",
            added.path,
            f"{spell(added.path)} added",
            *contrast("", added.block.text()),
            manner=Manner.ADDED,
        )
    if at >= len(now):
        gone = was[at]
        return Reason(
            "system-changed",
            gone.path,
            f"{spell(gone.path)} removed",
            *contrast(gone.block.text(), ""),
            manner=Manner.REMOVED,
        )
    return _block_edit("system-changed", now[at].path, was[at].block, now[at].block, spell(now[at].path))


def _settings(old: Prompt, new: Prompt, limit: Path) -> Iterator[Reason]:
    if setting_digests(old) == setting_digests(new):
        return
    counted_levels = LEVELS[: LEVELS.index(str(limit[0])) + 1]
    for was, now in zip(switches(old), switches(new), strict=True):
        if was.value == now.value or now.level not in counted_levels:
            continue
        if now.path and old.request.model is not new.request.model and _is_default(old, new, now.path):
            continue  # it changed with the model, which is named already
        yield Reason(
            cause="setting-changed",
            path=now.path or was.path,
            detail=f"{now.name} changed",
            before=excerpt(was.value, _VALUE),
            after=excerpt(now.value, _VALUE),
            advice=now.advice,
            subject=now.name,
        )


def _is_default(old: Prompt, new: Prompt, path: Path) -> bool:
    return old.request.get(*path) is None and new.request.get(*path) is None


# The first difference between two histories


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


def _sort_of(message: Message) -> Hashable:
    return (message.role, message.turn_scoped, message.is_directive)


def _changed(path: Path, manner: Manner, subject: Hashable, detail: str, before: str = "", after: str = "") -> Reason:
    return Reason("history-changed", path, detail, before=before, after=after, manner=manner, subject=subject)


def _history_change(old: History, new: History, limit: Path) -> Reason | None:
    """The first change to the messages, up to `limit`, the last block of `old` that counts."""
    if limit[0] != "messages":
        return None
    start = old.shared_with(new)
    stop = min(int(limit[1]) + 1, len(old))
    if stop <= start:
        return None
    old_keys = [message.key for message in old[start:]]
    new_keys = [message.key for message in new[start:]]
    offset = first_unlike(old_keys[: stop - start], new_keys[: stop - start])
    if offset is None:
        return None
    at = start + offset
    path = ("messages", at)
    was = old[at]
    if at < len(new):
        now = new[at]
        moved_down = was.key in new_keys[offset + 1 :]
        moved_up = now.key in old_keys[offset + 1 :]
        if moved_down and not moved_up and not was.role == now.role == "system":
            return _changed(
                path, Manner.ADDED, _sort_of(now), f"{_noun(now)} inserted at {spell(path)}", after=_gist(now)
            )
        if was.role == now.role and (moved_down or not moved_up):
            return _message_edit(was, now, path, limit)
        # A sliding window may keep the first message, and drops whole turns after it.
        if moved_up and (at == 0 or (at == 1 and was.role == now.role == "assistant")):
            return _changed(
                path, Manner.SLIDING_WINDOW, None, "the oldest messages were dropped", _gist(was), _gist(now)
            )
    if at == stop - 1:
        return _changed(path, Manner.NEVER_RESENT, None, "breakpoint on a message that is never resent", _gist(was))
    return _changed(path, Manner.REMOVED, _sort_of(was), f"{_noun(was)} deleted from {spell(path)}", _gist(was))


def _message_edit(was: Message, now: Message, path: Path, limit: Path) -> Reason | None:
    if was.settings_key != now.settings_key:
        field = "clear_at" if was.turn_scoped != now.turn_scoped else "output_config"
        detail = f"`{field}` of {spell(path)} changed"
        return _changed(
            (*path, field), Manner.USUAL, None, detail, dumps(was.fields.get(field)), dumps(now.fields.get(field))
        )
    old = [block.key for block in was.blocks]
    new = [block.key for block in now.blocks]
    at = first_unlike(old, new) or 0
    here = (*path, "content", at)
    if prompt_order(here) > prompt_order(limit):
        return None
    if _was_removed(at, old, new):
        gone = was.blocks[at]
        what = "thinking" if gone.type in THINKING else f"a {gone.type} block"
        return _changed(
            here, Manner.REMOVED, gone.type, f"{what} deleted from {spell(path)}", *contrast(gone.text(), "")
        )
    if _was_removed(at, new, old):
        added = now.blocks[at]
        return _changed(
            here, Manner.ADDED, added.type, f"a {added.type} block added to {spell(path)}", *contrast("", added.text())
        )
    if sorted(old) == sorted(new):
        return _changed(here, Manner.REORDERED, None, f"the blocks of {spell(path)} reordered")
    place = f"the reminder at {spell(path)}" if was.turn_scoped else spell(path)
    edit = _block_edit("history-changed", here, was.blocks[at], now.blocks[at], place)
    return replace(edit, subject=(was.turn_scoped, edit.subject))


def _was_removed(at: int, old: list[int], new: list[int]) -> bool:
    if at >= len(old):
        return False
    if at >= len(new):
        return True
    later_one_moved_up = new[at] in old[at + 1 :]
    return later_one_moved_up and old[at] not in new


# What happened to one block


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


def _as_texts(old: Json, new: Json) -> tuple[str, str]:
    if isinstance(old, str) and isinstance(new, str):
        return old, new
    return dumps(_abridged(old)), dumps(_abridged(new))


def _abridged(value: Json) -> Json:
    """The value with its long strings cut: the whole of an image or a document would add nothing but work."""
    return shortened(value, lambda text: text[:_ABRIDGED])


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


def _block_edit(cause: Cause, path: Path, old: Block, new: Block, place: str) -> Reason:
    """Names what happened to one block, which it calls `place`."""
    old_value = as_object(normal(old.value))
    new_value = dict.fromkeys(old_value) | as_object(normal(new.value))  # in the same order, which does not count here
    before, after = _as_texts(*differing_parts(old_value, new_value))
    volatile = ""
    manner = Manner.USUAL
    if old.loose_key == new.loose_key and old.type != "text":
        part = "tool input" if "input" in old.fields else "schema"
        if sorted(before) == sorted(after):
            manner = Manner.REORDERED
            detail = f"keys of the {part} reordered in {place}"
        else:
            manner = Manner.RESPELLED
            detail = f"a number in the {part} respelled in {place}"
    elif before.split() == after.split():
        manner = Manner.WHITE_SPACE
        detail = f"white space in {place} changed"
    elif volatile := _volatile_thing(before, after):
        detail = f"{volatile} in {place} changed"
    elif old.type == "tool_result" and len(after) < len(before) / 2:
        manner = Manner.SHORTENED
        detail = f"the tool result in {place} was shortened"
    else:
        detail = f"{place} changed"
    quoted_before, quoted_after = contrast(before, after)
    tool = name_of(new.fields) if cause == "tools-changed" else None
    return Reason(
        cause,
        path,
        detail,
        before=quoted_before,
        after=quoted_after,
        volatile=bool(volatile),
        manner=manner,
        subject=(tool, volatile),
    )
