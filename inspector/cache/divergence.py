"""The first difference between two requests that the cache minds, in words."""

import re
from collections.abc import Iterator, Sequence

from inspector.api.identity import normal
from inspector.api.jsontext import dumps
from inspector.api.message import THINKING, Block, Message
from inspector.api.path import Path, prompt_order, spell
from inspector.api.secrets import hide_keys
from inspector.api.values import Json, as_object, children
from inspector.api.wording import common_start, excerpt
from inspector.cache.keys import LEVELS, scope_of, starts_with_inline_tool, switches
from inspector.cache.reasons import Reason, contrast
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import name_of

_CLOCK = re.compile(r"\d{1,2}:\d\d|\d{4}-\d\d-\d\d|\d{1,2}/\d{1,2}/\d{2,4}|\b1\d{9}\b")
_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|\b[0-9a-f]{16,}\b")
_NEARBY = 24
_USE_REMINDER = 'Send short-lived text as a system message with `clear_at: "next_user_message"`, and leave it in place.'
_KEEP_REMINDER = "Leave a cleared reminder in the array, unchanged: it costs no tokens."
_KEEP_ORDER = "Serialise it the same way every time. Sets, maps and JSONB columns reorder things."
_EFFORT = "Leave the top-level effort alone, and append a system message with `output_config.effort`."


def _first_difference(old: Sequence[int], new: Sequence[int]) -> int | None:
    """None if `new` begins with all of `old`."""
    return next((n for n, key in enumerate(old) if n >= len(new) or new[n] != key), None)


def _first_unlike(old: Sequence[Place], new: Sequence[Place]) -> int | None:
    """None only if the two are the same."""
    at = _first_difference([x.block.key for x in old], [x.block.key for x in new])
    return len(old) if at is None and len(new) > len(old) else at


def _texts(old: Json, new: Json) -> tuple[str, str]:
    """The smallest parts of two values that differ, as text."""
    if isinstance(old, str) and isinstance(new, str):
        return hide_keys(old), hide_keys(new)
    olds, news = dict(children(old)), dict(children(new))
    if olds and list(olds) == list(news):
        key = next((key for key in olds if dumps(olds[key]) != dumps(news[key])), None)
        if key is not None:
            return _texts(olds[key], news[key])
    return hide_keys(dumps(old)), hide_keys(dumps(new))


def _edit(old: Block, new: Block, place: str) -> tuple[str, str, str]:
    """What happened to a block, with its text before and after."""
    plain = as_object(normal(old.value))
    before, after = _texts(plain, dict.fromkeys(plain) | as_object(normal(new.value)))
    at = common_start(before, after)
    near = [text[max(0, at - _NEARBY) : at + _NEARBY] for text in (before, after)]
    if old.loose_key == new.loose_key and old.type != "text":
        part = "tool input" if "input" in old.fields else "schema"
        spelled = sorted(before) != sorted(after)
        detail = (
            f"a number in the {part} respelled in {place}" if spelled else f"keys of the {part} reordered in {place}"
        )
    elif before.split() == after.split():
        detail = f"white space in {place} changed"
    elif all(map(_CLOCK.search, near)) and re.search(r"\d", before[at : at + 1] + after[at : at + 1]):
        detail = f"a timestamp in {place} changed"
    elif all(map(_ID.search, near)):
        detail = f"an id in {place} changed"
    elif old.type == "tool_result" and len(after) < len(before) / 2:
        detail = f"the tool result in {place} was shortened"
    else:
        detail = f"{place} changed"
    return detail, *contrast(before, after)


def _names_from(names: list[str], at: int) -> str:
    return ", ".join(names[at : at + 3]) + (", …" if names[at + 3 :] else "")


def _tools(old: Prompt, new: Prompt, limit: Path) -> Reason | None:
    olds, news = old.declared.section.places, new.declared.section.places
    if starts_with_inline_tool(old) != starts_with_inline_tool(new):
        advice = "Declare one tool that is not deferred from the first request on."
        path = new.features.get("inline-tool") or old.features.get("inline-tool")
        return Reason("tools-changed", path, "the first inline tool changed the start of the prompt", advice=advice)
    at = _first_unlike(olds, news)
    if at is None or (limit[0] == "tools" and (at >= len(olds) or olds[at].path > limit)):
        return None
    path = news[at].path if at < len(news) else olds[at].path
    before, after = ([name_of(place.block.fields) for place in places] for places in (olds, news))
    moved = _names_from(before, at), _names_from(after, at)
    if before != after and sorted(before) == sorted(after):
        return Reason("tools-changed", path, "tools reordered", *moved, _KEEP_ORDER)
    if at < len(after) and after[at] not in before:
        return Reason("tools-changed", path, f"tool {after[at]} added", *moved)
    if at >= len(after) or before[at : at + 1] != after[at : at + 1]:
        return Reason("tools-changed", path, f"tool {(before[at:] or after[at:])[0]} removed", *moved)
    advice = _KEEP_ORDER if olds[at].block.loose_key == news[at].block.loose_key else ""
    return Reason("tools-changed", path, *_edit(olds[at].block, news[at].block, f"tool {after[at]}"), advice)


def _brought_in(old: Prompt, new: Prompt, limit: Path) -> Reason | None:
    """A deferred tool is part of the prompt from where something brought it in."""
    count = min(int(limit[1]) + 1, old.count) if limit[0] == "messages" else 0
    for name in old.steps[count].tools.changed:
        was, now = old.declared.toolbox.get(name), new.declared.toolbox.get(name)
        if was and now and was.state == "deferred" and was.definition.key != now.definition.key:
            advice = "Leave a deferred tool alone once it has been loaded. To change it, define it anew inline."
            return Reason("tools-changed", now.since, *_edit(was.definition, now.definition, f"tool {name}"), advice)
    return None


def _system(old: Prompt, new: Prompt, limit: Path) -> Reason | None:
    olds, news = old.system.places, new.system.places
    at = _first_unlike(olds, news)
    if at is None or limit[0] == "tools" or (limit[0] == "system" and (at >= len(olds) or olds[at].path > limit)):
        return None
    path = news[at].path if at < len(news) else olds[at].path
    if at < min(len(olds), len(news)):
        return Reason("system-changed", path, *_edit(olds[at].block, news[at].block, spell(path)))
    texts = (hide_keys(places[at].block.text()) if at < len(places) else "" for places in (olds, news))
    return Reason(
        "system-changed", path, f"{spell(path)} {'added' if at < len(news) else 'removed'}", *contrast(*texts)
    )


def _settings(old: Prompt, new: Prompt, limit: Path) -> Iterator[Reason]:
    for was, now in zip(switches(old), switches(new), strict=True):
        if was.value != now.value and LEVELS.index(now.level) <= LEVELS.index(str(limit[0])):
            advice = _EFFORT if now.name == "effort" else ""
            values = excerpt(was.value, 40), excerpt(now.value, 40)
            yield Reason("setting-changed", now.path or was.path, f"{now.name} changed", *values, advice)


def _noun(message: Message) -> str:
    return "reminder" if message.turn_scoped else "effort change" if message.is_directive else f"{message.role} message"


def _gist(message: Message) -> str:
    return f"“{excerpt(message.text or dumps(message.content), 40)}”"


def _history(old: Prompt, new: Prompt, limit: Path) -> Reason | None:
    olds, news = old.request.messages, new.request.messages
    start, stop = olds.shared_with(news), int(limit[1]) + 1 if limit[0] == "messages" else 0
    offset = _first_difference([x.key for x in olds[start:stop]], [x.key for x in news[start:stop]])
    if offset is None:
        return None
    at = start + offset
    path, was, now = ("messages", at), olds[at], news[at] if at < len(news) else None
    later_olds, later_news = ({x.key for x in messages[at + 1 :]} for messages in (olds, news))
    advice = _KEEP_REMINDER if was.turn_scoped else _USE_REMINDER if was.role != "assistant" else ""
    if now and now.key not in later_olds and was.key in later_news and not (was.role == now.role == "system"):
        return Reason("history-changed", path, f"{_noun(now)} inserted at {spell(path)}", "", _gist(now))
    if now and was.role == now.role and (now.key not in later_olds or was.key in later_news):
        return _message_edit(was, now, path, limit)
    if now and at == 0 and now.key in later_olds:
        advice = "Trim rarely and in large steps, or use compaction or context editing."
        return Reason("history-changed", path, "the oldest messages were dropped", _gist(was), _gist(now), advice)
    detail = (
        "breakpoint on a message that is never resent" if at == stop - 1 else f"{_noun(was)} deleted from {spell(path)}"
    )
    return Reason("history-changed", path, detail, _gist(was), "", advice)


def _message_edit(was: Message, now: Message, path: Path, limit: Path) -> Reason | None:
    if (was.turn_scoped, was.effort) != (now.turn_scoped, now.effort):
        field = "clear_at" if was.turn_scoped != now.turn_scoped else "output_config"
        values = (dumps(message.fields.get(field)) for message in (was, now))
        return Reason("history-changed", (*path, field), f"`{field}` of {spell(path)} changed", *values)
    olds, news = ([block.key for block in message.blocks] for message in (was, now))
    n = _first_difference([*olds, 0], [*news, 0]) or 0
    here = (*path, "content", n)
    if prompt_order(here) > prompt_order(limit):
        return None
    advice = _KEEP_REMINDER if was.turn_scoped else ""
    if n < len(olds) and (n >= len(news) or (news[n] in olds[n + 1 :] and olds[n] not in news)):
        gone = was.blocks[n]
        detail = f"{'thinking' if gone.type in THINKING else f'a {gone.type} block'} deleted from {spell(path)}"
        advice = advice or (_USE_REMINDER if gone.type == "text" else "")
        return Reason("history-changed", here, detail, *contrast(hide_keys(gone.text()), ""), advice)
    if n >= len(olds) or (olds[n] in news[n + 1 :] and news[n] not in olds):
        detail = f"a {now.blocks[n].type} block added to {spell(path)}"
        return Reason("history-changed", here, detail, *contrast("", hide_keys(now.blocks[n].text())), advice)
    if sorted(olds) == sorted(news):
        return Reason("history-changed", here, f"the blocks of {spell(path)} reordered", advice=_KEEP_ORDER)
    place = f"the reminder at {spell(path)}" if was.turn_scoped else spell(path)
    advice = advice or (_KEEP_ORDER if was.blocks[n].loose_key == now.blocks[n].loose_key else "")
    return Reason("history-changed", here, *_edit(was.blocks[n], now.blocks[n], place), advice)


def divergence(old: Prompt, new: Prompt, limit: Path) -> Reason | None:
    """`limit` is the last block of `old` that counts: what follows it was never cached."""
    if (was := scope_of(old)) != (now := scope_of(new)):
        part = int(was[0] == now[0])
        return Reason("model-changed", ("model",), f"the {('model', 'platform')[part]} changed", was[part], now[part])
    found = _tools(old, new, limit) or _brought_in(old, new, limit) or _system(old, new, limit)
    return found or next(_settings(old, new, limit), None) or _history(old, new, limit)
