"""Takes JSON text apart and puts it together again, so that what is not edited keeps its bytes."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from inspector.base.errors import InputError
from inspector.base.jsontext import DECODER, MAX_ITEMS, TOO_LONG, check_value_count, decode, dumps, loads
from inspector.base.regex import Regex
from inspector.base.values import Json, Object

_SPACE = Regex(r"[ \t\r\n]*")
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
_REFUSALS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

Raw = bytes | msgspec.Raw
_KeyAndText: TypeAlias = tuple[str | None, str]  # an array's items have no key


class Member(Struct, frozen=True):
    """One item of an array or object, with the white space around it."""

    lead: str
    key: str | None
    label: str  # the key as written, up to the value
    text: str
    trail: str


def split_object(raw: Raw, *, is_bounded: bool = False) -> dict[str, Raw] | None:
    """The members of a JSON object, unparsed. None for any other JSON value.

    With `is_bounded`, the caller has made sure that they fit in memory, so its values are not counted.
    """
    if not is_bounded:
        check_value_count(raw)
    try:
        return dict(_OBJECT.decode(raw))
    except _REFUSALS:  # msgspec also refuses lone surrogates, which logs do hold
        text = decode(bytes(raw))
    if not isinstance(loads(text), dict):
        return None
    return {member.key or "": member.text.encode() for member in members(text)}


def split_array(raw: Raw, *, is_bounded: bool = False) -> Sequence[Raw] | None:
    """The items of a JSON array, unparsed. None for any other JSON value. `is_bounded` is as in `split_object`."""
    if not is_bounded:
        check_value_count(raw)
    items = _split_array(raw)
    if items and len(items) > MAX_ITEMS:
        raise InputError(TOO_LONG)
    return items


def _split_array(raw: Raw) -> Sequence[Raw] | None:
    try:
        return _ARRAY.decode(raw)
    except _REFUSALS:
        text = decode(bytes(raw))
    if not isinstance(loads(text), list):
        return None
    return [member.text.encode() for member in members(text)]


def _past_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space  # the pattern matches the empty string
    return space.end()


def members(text: str) -> list[Member]:
    """The members of a valid JSON array or object."""
    found = []
    separator = _past_space(text, 0)  # the opening bracket, and then each comma
    is_object = text[separator] == "{"
    while text[separator] not in "]}":
        start = _past_space(text, separator + 1)
        if text[start] in "]}":
            break
        key = None
        value_start = start
        if is_object:
            key, key_end = DECODER.raw_decode(text, start)
            colon = _past_space(text, key_end)
            value_start = _past_space(text, colon + 1)
        _, value_end = DECODER.raw_decode(text, value_start)
        next_separator = _past_space(text, value_end)
        member = Member(
            lead=text[separator + 1 : start],
            key=key,
            label=text[start:value_start],
            text=text[value_start:value_end],
            trail=text[value_end:next_separator],
        )
        found.append(member)
        separator = next_separator
    return found


def refill_array(text: str, items: Sequence[str]) -> str:
    """The array `text` holding these JSON texts instead, laid out as before."""
    return _refill(text, members(text), [(None, item) for item in items])


def refill_object(text: str, fields: dict[str, str]) -> str:
    """The object `text` holding these JSON texts instead, laid out as before.

    A key that was written twice stays so. Readers take its last value, so that is the one that changes.
    """
    old = members(text)
    texts: defaultdict[str | None, deque[str]] = defaultdict(deque)
    repeats_after: defaultdict[str | None, list[str | None]] = defaultdict(list)
    previous_key = None
    for member in old:
        if member.key not in fields:
            continue
        if member.key in texts:
            repeats_after[previous_key].append(member.key)
        else:
            previous_key = member.key
        texts[member.key].append(member.text)

    keys: list[str | None] = []
    for key, value in fields.items():
        keys += [key, *repeats_after[key]]
        if texts[key]:
            texts[key].pop()
        texts[key].append(value)
    return _refill(text, old, [(key, texts[key].popleft()) for key in keys])


def _refill(text: str, old: list[Member], items: list[_KeyAndText]) -> str:
    if items == [(member.key, member.text) for member in old]:
        return text
    new = _with_old_spacing(old, items)
    opening = text[: _past_space(text, 0) + 1]
    closing = text[len(text.rstrip()) - 1 :]
    return opening + ",".join(member.lead + member.label + member.text + member.trail for member in new) + closing


def _identity(key: str | None, text: str) -> str:
    """What makes a new member the same as an old one: its key, or in an array its text."""
    if key is None:
        return text
    return key


def _with_old_spacing(old: list[Member], items: list[_KeyAndText]) -> list[Member]:
    """The items as members, spaced as before.

    Each member keeps its own spacing, but the space inside the two brackets stays with the brackets.
    """
    after_opening = ""
    before_closing = ""
    if old:
        after_opening = old[0].lead
        before_closing = old[-1].trail
    after_comma = after_opening or " "
    if len(old) > 1:
        after_comma = old[-1].lead

    inner = _with_outer_spacing(old, lead=after_comma, trail="")
    unused: defaultdict[str, deque[Member]] = defaultdict(deque)
    for member in inner:
        unused[_identity(member.key, member.text)].append(member)

    new = []
    for key, text in items:
        same = unused[_identity(key, text)]
        if same:
            new.append(replace(same.popleft(), text=text))
        else:
            label = "" if key is None else f"{dumps(key)}: "
            new.append(Member(lead=after_comma, key=key, label=label, text=text, trail=""))
    return _with_outer_spacing(new, lead=after_opening, trail=before_closing)


def _with_outer_spacing(listed: list[Member], *, lead: str, trail: str) -> list[Member]:
    spaced = list(listed)
    if spaced:
        spaced[0] = replace(spaced[0], lead=lead)
        spaced[-1] = replace(spaced[-1], trail=trail)
    return spaced


def rewrite(text: str, value: Json) -> str:
    """JSON text for `value` that reuses `text` wherever the two agree."""
    old = loads(text)
    if dumps(old) == dumps(value):
        return text
    if isinstance(old, dict) and isinstance(value, dict):
        return _rewrite_object(text, value)
    if isinstance(old, list) and isinstance(value, list):
        return _rewrite_array(text, old, value)
    return dumps(value)


def _rewrite_object(text: str, value: Object) -> str:
    written = {member.key: member.text for member in members(text)}
    fields = {}
    for key, item in value.items():
        if key in written:
            fields[key] = rewrite(written[key], item)
        else:
            fields[key] = dumps(item)
    return refill_object(text, fields)


def _rewrite_array(text: str, old: list[Json], new: list[Json]) -> str:
    written = [member.text for member in members(text)]
    old_dumps = [dumps(item) for item in old]
    written_as = dict(zip(old_dumps, written, strict=True))
    same_length = len(old) == len(new)
    items = []
    for index, item in enumerate(new):
        dumped = dumps(item)
        if same_length and dumped == old_dumps[index]:
            items.append(written[index])
        elif dumped in written_as:  # it has moved
            items.append(written_as[dumped])
        elif same_length:  # it was edited where it stands
            items.append(rewrite(written[index], item))
        else:
            items.append(dumped)
    return refill_array(text, items)
