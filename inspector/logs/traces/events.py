"""The messages of a call as the GenAI conventions had them until version 1.36: each in an event of its own."""

from collections.abc import Iterable
from typing import NamedTuple

from inspector.base.jsontext import loads_or_none
from inspector.base.values import Json, Object, as_object, as_text, dig, objects

_ROLES = {
    "gen_ai.system.message": "system",
    "gen_ai.user.message": "user",
    "gen_ai.assistant.message": "assistant",
    "gen_ai.tool.message": "tool",
}
_REPLY = "gen_ai.choice"
NAMES = (*_ROLES, _REPLY)


class MessageEvent(NamedTuple):
    time: int  # in nanoseconds, or 0
    name: str
    body: Object


def as_attributes(events: Iterable[MessageEvent]) -> Object:
    """The attributes in which later versions hold the same.

    There are none if content was switched off. Calls and results are still written then, but blank.
    """
    asked = []
    said = []
    for _, name, body in sorted(events, key=lambda event: event.time):
        if name == _REPLY:
            said.append(_choice(body))
        elif name != "gen_ai.user.message" or not dig(body, "content", "tools"):  # OpenLLMetry lists the tools so
            asked.append(body | {"role": _ROLES[name]})
    if not any(message.get("content") for message in asked):
        return {}
    return {"gen_ai.input.messages": list(map(_decoded, asked)), "gen_ai.output.messages": list(map(_decoded, said))}


def _choice(body: Object) -> Object:
    message = _structure(body.get("message"))
    fields = message if isinstance(message, dict) else {"content": body.get("message")}
    return body | fields | {"role": "assistant"}


def _decoded(message: Object) -> Object:
    """The message with its lists, which a span's event can hold only as JSON. Any other JSON is what was written."""
    content = _structure(message.get("content"))
    is_blocks = isinstance(content, list) and bool(content) and all(map(_is_block, content))
    calls = objects(_structure(message.get("tool_calls")))
    return message | {"content": content if is_blocks else message.get("content"), "tool_calls": calls}


def _is_block(value: Json) -> bool:
    fields = as_object(value)
    is_bedrocks = len(fields) == 1 and not fields.keys().isdisjoint(("text", "toolUse", "toolResult", "image"))
    return is_bedrocks or "reasoningContent" in fields or bool(as_text(fields.get("type")))


def _structure(value: Json) -> Json:
    if isinstance(value, str) and value.startswith(("[", "{")):
        return loads_or_none(value) or value
    return value
