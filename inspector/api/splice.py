"""Takes JSON text apart and puts it together again, so that what is not edited keeps its bytes."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from inspector.api.jsontext import DECODER, decode, dumps, loads
from inspector.api.values import Json

_SPACE = re.compile(r"[ \t\r\n]*")
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
_REFUSALS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

Raw = bytes | msgspec.Raw


class Member(NamedTuple):
    """One item of an array or object, with the white space around it."""

    lead: str
    key: str | None
    label: str  # the key as written, up to the value
    text: str
    trail: str


def split_object(raw: Raw) -> dict[str, Raw] | None:
    """The members of a JSON object, unparsed. None for any other JSON value."""
    try:
        return dict(_OBJECT.decode(raw))
    except _REFUSALS:  # msgspec also refuses lone surrogates, which logs do hold
        text = decode(bytes(raw))
        return {m.key or "": m.text.encode() for m in members(text)} if isinstance(loads(text), dict) else None


def split_array(raw: Raw) -> Sequence[Raw] | None:
    try:
        return _ARRAY.decode(raw)
    except _REFUSALS:
        text = decode(bytes(raw))
        return [member.text.encode() for member in members(text)] if isinstance(loads(text), list) else None


def _skip(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def members(text: str) -> list[Member]:
    """The members of a valid JSON array or object."""
    found = []
    position = _skip(text, 0)
    keyed = text[position] == "{"
    while text[position] not in "]}":
        label = start = _skip(text, position + 1)
        if text[start] in "]}":
            break
        key = None
        if keyed:
            key, end = DECODER.raw_decode(text, start)
            start = _skip(text, _skip(text, end) + 1)
        end = DECODER.raw_decode(text, start)[1]
        after = _skip(text, end)
        found.append(Member(text[position + 1 : label], key, text[label:start], text[start:end], text[end:after]))
        position = after
    return found


def refill(text: str, items: Sequence[tuple[str | None, str]]) -> str:
    """The container `text` holding `items` (key or None, JSON text) instead, laid out as before."""
    old = members(text)
    if [(member.key, member.text) for member in old] == list(items):
        return text
    known: defaultdict[str, deque[Member]] = defaultdict(deque)
    for member in old:
        known[member.text if member.key is None else member.key].append(member)
    first_lead, last_trail = (old[0].lead, old[-1].trail) if old else ("", "")
    usual_lead = old[-1].lead if len(old) > 1 else first_lead or " "
    parts = []
    for index, (key, item) in enumerate(items):
        twins = known[item if key is None else key]
        twin = twins.popleft() if twins else None
        label = twin.label if twin else "" if key is None else f"{dumps(key)}: "
        lead = first_lead if index == 0 else twin.lead if twin and twin is not old[0] else usual_lead
        trail = last_trail if index == len(items) - 1 else twin.trail if twin and twin is not old[-1] else ""
        parts.append(lead + label + item + trail)
    return text[: _skip(text, 0) + 1] + ",".join(parts) + text[len(text.rstrip()) - 1 :]


def rewrite(text: str, value: Json) -> str:
    """JSON text for `value` that reuses `text` wherever the two agree."""
    old = loads(text)
    if dumps(old) == dumps(value):
        return text
    if isinstance(old, dict) and isinstance(value, dict):
        texts = {member.key: member.text for member in members(text)}
        return refill(text, [(k, rewrite(texts[k], v) if k in texts else dumps(v)) for k, v in value.items()])
    if isinstance(old, list) and isinstance(value, list):
        originals = [member.text for member in members(text)]
        same = dict(zip(map(dumps, old), originals, strict=True))
        if len(old) == len(value):
            return refill(text, [(None, rewrite(*pair)) for pair in zip(originals, value, strict=True)])
        return refill(text, [(None, same.get(item, item)) for item in map(dumps, value)])
    return dumps(value)
