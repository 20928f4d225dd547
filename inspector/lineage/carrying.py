"""Edits that carry forward. The agent does not know of an edit, so each later request of its own would undo it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from inspector.api.edits import last_marker, marked_at_end, repeated_messages, with_betas_as_sent, with_part
from inspector.api.identity import normal
from inspector.api.message import History, Message, Part
from inspector.api.request import BETA_KEYS, COUNTED, Request
from inspector.base.jsontext import dumps
from inspector.base.matching import gaps
from inspector.base.values import Json, Object, objects, without
from inspector.lineage.similarity import is_same_brief
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import name_of, toolset_name

# What an edit took out of a request, in a form that can be recognised in any later call.

Phrase: TypeAlias = tuple[str, ...]

_WORD = re.compile(r"\w+(?:[@.+/-]\w+)*")  # an address, a path or a card number is one word
_WORDS_IN_A_PHRASE = 5  # fewer in a row recur by chance
_IDENTIFYING = re.compile(r"(?=.*[\d@]).{4}|.{16}")  # a word that tells something by itself, unlike "open" or "12"
# These say how a prompt is built, and every request has the like.
_STRUCTURE = frozenset(
    {"type", "role", "id", "name", "tool_use_id", "cache_control", "media_type", "clear_at", "output_config"}
)


class Withheld(Struct, frozen=True):
    tools: dict[str, str]  # the MCP server of each, or ""
    phrases: frozenset[Phrase]
    cleared: set[int] = set()  # the hashes of texts that have none of them, since each call repeats the history

    @classmethod
    def between(cls, before: Request, after: Request) -> "Withheld":
        """What `before` has and `after` has nowhere."""
        old_texts = set(prompt_texts(before))
        new_texts = set(prompt_texts(after))
        phrases = set(_phrases(old_texts - new_texts))
        if phrases:
            phrases.difference_update(_phrases(new_texts))
        return cls(tools=_withdrawn_tools(before, after), phrases=frozenset(phrases))

    def tools_in(self, request: Request) -> list[str]:
        """The withdrawn tools that the request lets the model call."""
        if not self.tools:
            return []
        toolbox = Prompt(request).step.tools
        found = {name: toolbox.get(name) or toolbox.get(toolset_name(server)) for name, server in self.tools.items()}
        return [name for name, tool in found.items() if tool and tool.state != "withdrawn"]

    def text_in(self, texts: Iterable[str]) -> str:
        """The first of the withheld words that the texts hold, or nothing."""
        if not self.phrases:
            return ""
        for text in texts:
            if hash(text) in self.cleared:
                continue
            if phrase := next(filter(self.phrases.__contains__, _phrases([text])), None):
                return " ".join(phrase)
            self.cleared.add(hash(text))
        return ""


def _withdrawn_tools(before: Request, after: Request) -> dict[str, str]:
    old = Prompt(before).step.tools
    new = Prompt(after).step.tools
    withdrawn = {}
    for tool in (*old.all(), *new.all()):
        was = old.get(tool.name) or old.get(toolset_name(tool.server))
        now = new.get(tool.name)
        if was and was.state != "withdrawn" and (now is None or now.state == "withdrawn"):
            withdrawn[tool.name] = tool.server
    return withdrawn


def prompt_texts(request: Request) -> Iterator[str]:
    """All that the request says in words, without its settings."""
    descriptions = [tool.get("description") for tool in objects(request.get("tools"))]
    return texts_in([request.get("messages"), request.get("system"), request.get("metadata"), descriptions])


def texts_in(value: Json) -> Iterator[str]:
    """The strings of any JSON. In a tool's input, every field is the model's own and counts."""
    pending = [(value, False)]
    while pending:
        item, is_input = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, list):
            pending += [(each, is_input) for each in reversed(item)]
        elif isinstance(item, dict):
            said = [key for key in reversed(item) if is_input or key not in _STRUCTURE]
            pending += [(item[key], is_input or key == "input") for key in said]


def _phrases(texts: Iterable[str]) -> Iterator[Phrase]:
    """Each run of a few words, a shorter text as a whole, and each word that identifies something."""
    for text in texts:
        words = _WORD.findall(text)
        yield from zip(*(words[start:] for start in range(_WORDS_IN_A_PHRASE)), strict=False)
        if 0 < len(words) < _WORDS_IN_A_PHRASE:
            yield tuple(words)
        yield from zip(filter(_IDENTIFYING.match, words))


# An edit, and the requests that it is carried onto.

# Where a message stands. The agent's own have their index, and an inserted one lies between two whole numbers.
# So an edit means the same whichever other edits are in force.
Position: TypeAlias = int | Fraction
Layout: TypeAlias = dict[Position, Message]

# These say how one call is made, and are no part of the conversation.
_NEVER_CARRIED = ("messages", "stream", "thread", *BETA_KEYS)


class FieldChange(Struct, frozen=True):
    """The change of a top-level field. None stands for its absence."""

    name: str
    old: Part | None
    new: Part | None

    def applied_to(self, request: Request) -> Request | None:
        """The request with the change. None if the agent has meanwhile changed what was edited."""
        current = request.fields.get(self.name)
        if request.envelope.counting and self._is_no_part_of_count(current):
            return request
        if _alike(current, self.new):
            return request
        if _alike(current, self.old):
            return with_part(request, self.name, self.new)
        if current is None or self.old is None or self.new is None:
            return None
        merged = _merged(current.value, self.old.value, self.new.value)
        if merged is None:
            return None
        return request.set((self.name,), merged)

    def _is_no_part_of_count(self, current: Part | None) -> bool:
        """Whether this field's absence from a token count is in order.

        A token count takes only some fields, and an agent may leave out more of them.
        """
        return current is None and (self.old is not None or self.name not in COUNTED)


def _alike(first: Part | None, second: Part | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.raw == second.raw or first.value == second.value


def _merged(current: Json, old: Json, new: Json) -> Json:
    """`current` with the change from `old` to `new`, where the agent changed other items than the user did."""
    if all(isinstance(value, list) for value in (current, old, new)):
        return _merged_items(current, old, new)
    if all(isinstance(value, dict) for value in (current, old, new)):
        return _merged_members(current, old, new)
    return None


def _merged_members(current: Object, old: Object, new: Object) -> Object | None:
    merged = dict(current)
    for key in old | new:
        if old.get(key) == new.get(key):
            continue
        if current.get(key) not in (old.get(key), new.get(key)):
            return None
        if key in new:
            merged[key] = new[key]
        else:
            merged.pop(key, None)
    return merged


def _merged_items(current: list[Json], old: list[Json], new: list[Json]) -> list[Json] | None:
    merged = list(current)
    changes = list(gaps(list(map(dumps, old)), list(map(dumps, new))))
    for gap in reversed(changes):
        wanted = normal(old[gap.old.start : gap.old.stop])
        starts = (gap.old.start, *range(len(merged)))  # where it was, if it is still there
        start = next((at for at in starts if normal(merged[at : at + len(wanted)]) == wanted), None)
        if start is None:
            return None
        merged[start : start + len(wanted)] = new[gap.new.start : gap.new.stop]
    return merged


class Placement(Struct, frozen=True):
    """A message that an edit puts somewhere."""

    message: Message
    source: int | None  # the index of the agent's message that it is a moved or changed form of


class CarriedEdit(Struct, frozen=True, eq=False):
    """All that the user changed in one held request."""

    made_on: Request  # as the agent sent it
    withheld: Withheld
    removed: frozenset[Position]
    placed: dict[Position, Placement]
    fields: tuple[FieldChange, ...]
    betas_added: tuple[str, ...]
    betas_removed: tuple[str, ...]

    def is_repeated_by(self, request: Request) -> bool:
        return repeats(request, self.made_on.messages)

    def is_for_agent_of(self, request: Request) -> bool:
        """Whether the request is from the agent that was edited.

        An agent that starts afresh keeps its tools, or most of its system prompt. Its side calls keep neither.
        """
        tools = _tool_names(self.made_on)
        has_same_tools = tools == _tool_names(request)
        then = _system_words(self.made_on)
        now = _system_words(request)
        if has_same_tools and (tools or then == now):
            return True
        return is_same_brief(then, now)

    def with_settings(self, request: Request) -> Request | None:
        for change in self.fields:
            changed = change.applied_to(request)
            if changed is None:
                return None
            request = changed
        if not (self.betas_added or self.betas_removed):
            return request
        betas = dict.fromkeys((*(request.betas or ()), *self.betas_added))
        return with_betas_as_sent(request, [name for name in betas if name not in self.betas_removed])

    def rearrange(self, layout: Layout, own: Sequence[Message]) -> None:
        """Makes the edit's changes in the layout. `own` are the agent's messages now."""
        for position in self.removed:
            layout.pop(position, None)
        for position, placement in self.placed.items():
            message = placement.message
            if placement.source is not None:
                message = _following_marker(message, self.made_on.messages[placement.source], own[placement.source])
            layout[position] = message


class LapseKind(Enum):
    TOOL = auto()  # one that the edit withdrew is offered
    TEXT = auto()  # that the edit removed is there
    MISFIT = auto()  # the edit belongs here, and cannot be applied


class Lapse(NamedTuple):
    """A way in which a call would undo an edit."""

    edit: CarriedEdit
    kind: LapseKind
    what: str = ""  # the tools' names, or some of the words


def repeats(request: Request, history: History) -> bool:
    """Whether the request begins with these messages."""
    return repeated_messages(history, request.messages) == len(history)


def _tool_names(request: Request) -> set[str]:
    return set(map(name_of, objects(request.get("tools"))))


def _system_words(request: Request) -> set[str]:
    return {word for text in texts_in(request.get("system")) for word in text.split()}


def _following_marker(message: Message, then: Message, now: Message) -> Message:
    """The edited message with the marker that the agent's own has now.

    Agents move their breakpoint to the newest message. One left behind on each edit would soon be one too many.
    """
    marker = last_marker(now)
    if marker == last_marker(then) or not message.blocks:
        return message
    return message.holding(message.fields | {"content": marked_at_end(message, marker)})


class Carried(Struct, frozen=True):
    """One of the agent's requests, with the edits that fit it."""

    own: Request
    request: Request
    layout: Layout
    applied: tuple[CarriedEdit, ...]

    @classmethod
    def onto(cls, own: Request, edits: Sequence[CarriedEdit]) -> "Carried":
        request = own
        layout: Layout = dict(enumerate(own.messages))
        applied = []
        for edit in edits:
            if not edit.is_repeated_by(own):
                continue
            changed = edit.with_settings(request)
            if changed is not None:
                request = changed
                edit.rearrange(layout, own.messages)
                applied.append(edit)
        if applied:
            layout = dict(sorted(layout.items()))
            request = request.with_messages(request.pool.message(message.raw) for message in layout.values())
        return cls(own=own, request=request, layout=layout, applied=tuple(applied))

    def edit_to(self, edited: Request) -> CarriedEdit | None:
        """What the user did to `request` to get `edited`. None if that is nothing."""
        removed, placed = self._message_changes(edited.messages)
        fields = _field_changes(self.request, edited)
        old_betas = self.request.betas or ()
        new_betas = edited.betas or ()
        if not (removed or placed or fields) and set(old_betas) == set(new_betas):
            return None
        return CarriedEdit(
            made_on=self.own,
            withheld=Withheld.between(self.request, edited),
            removed=frozenset(removed),
            placed=placed,
            fields=fields,
            betas_added=tuple(name for name in new_betas if name not in old_betas),
            betas_removed=tuple(name for name in old_betas if name not in new_betas),
        )

    def _message_changes(self, edited: Sequence[Message]) -> tuple[list[Position], dict[Position, Placement]]:
        positions = list(self.layout)
        old = [_content(message) for message in self.layout.values()]
        new = [_content(message) for message in edited]
        removed: list[Position] = []
        added: Layout = {}
        for gap in gaps(old, new):
            freed = positions[gap.old.start : gap.old.stop]
            arrivals = edited[gap.new.start : gap.new.stop]
            slots = freed + _positions_before(positions, gap.old.stop, len(arrivals) - len(freed))
            removed += freed
            added.update(zip(slots, arrivals, strict=False))
        placed = {at: Placement(message, self._source(message, at, removed)) for at, message in added.items()}
        return removed, placed

    def _source(self, message: Message, position: Position, removed: list[Position]) -> int | None:
        own = [at for at in removed if at.denominator == 1]
        moved_from = next((at for at in own if self.layout[at].value == message.value), None)
        if moved_from is not None:
            return int(moved_from)
        if position in own:
            return int(position)
        return None


def _content(part: Part | None) -> str | None:
    """The value in a plain spelling.

    White space and escapes are no edit, though an editor may change them everywhere.
    """
    if part:
        return dumps(part.value)
    return None


def _positions_before(positions: list[Position], index: int, count: int) -> list[Position]:
    """Room for `count` messages just before `positions[index]`, short of the next whole number."""
    left = positions[index - 1] if index else Fraction(-1)
    right = min([Fraction(math.floor(left) + 1), *positions[index : index + 1]])
    return [left + (right - left) * Fraction(step, count + 1) for step in range(1, count + 1)]


def _field_changes(before: Request, after: Request) -> tuple[FieldChange, ...]:
    changes = []
    beside = {"model": before.envelope.model, **before.ids}  # an editor shows these in the body
    for name in without(before.fields | after.fields, *_NEVER_CARRIED):
        old = before.fields.get(name)
        new = after.fields.get(name)
        is_only_written_out = old is None and new is not None and name in beside and new.value == beside[name]
        if _content(old) != _content(new) and not is_only_written_out:
            changes.append(FieldChange(name=name, old=old, new=new))
    return tuple(changes)
