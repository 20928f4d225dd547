"""Edits that carry forward. The agent does not know of an edit, so each later request of its own would undo it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.edits import last_marker, marked_at_end, repeated_messages, with_betas_as_sent, with_part
from inspector.api.message import History, Message, Part
from inspector.api.request import BETA_KEYS, COUNTED, Request
from inspector.base.jsontext import dumps
from inspector.base.matching import gaps
from inspector.base.regex import Regex
from inspector.base.values import Json, as_list, as_object, objects, without
from inspector.lineage.merging import differ_by_clocks, merged
from inspector.lineage.similarity import brief_words, is_same_brief
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import name_of, toolset_name

# What an edit took out of a request, in a form that can be recognised in any later call.

Phrase: TypeAlias = tuple[str, ...]

_WORD = Regex(r"\w+(?:[@.+/-]\w+)*")  # an address, a path or a card number is one word
_WORDS_IN_A_PHRASE = 5  # fewer in a row recur by chance
_QUICKLY_SOUGHT = 200  # words: looking for more, one by one, takes longer than splitting a text up
_IDENTIFYING = Regex(r"(?=.*[\d@]).{4}|.{16}")  # a word that tells something by itself, unlike "open" or "12"
# These say how a prompt is built, and every request has the like.
_STRUCTURE = frozenset(
    {"type", "role", "id", "name", "tool_use_id", "cache_control", "media_type", "clear_at", "output_config"}
)


class Withheld(Struct, frozen=True, dict=True):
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
            if hash(text) in self.cleared or not self._may_be_in(text):
                continue
            if phrase := next(filter(self.phrases.__contains__, _phrases([text])), None):
                return " ".join(phrase)
            self.cleared.add(hash(text))
        return ""

    def _may_be_in(self, text: str) -> bool:
        """Whether the text has the longest word of any phrase, which is far quicker to tell than to split it up."""
        if len(self._longest_words) > _QUICKLY_SOUGHT or any(word in text for word in self._longest_words):
            return True
        self.cleared.add(hash(text))
        return False

    @cached_property
    def _longest_words(self) -> set[str]:
        return {max(phrase, key=len) for phrase in self.phrases}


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

    @property
    def deleted_tools(self) -> set[str]:
        """The names of the tools that it deletes, if that is all that it does.

        To remove a field of several is to want no tools at all, which says more than their names do.
        """
        if self.name != "tools":
            return set()
        old = objects(self.old and self.old.value)
        kept = objects(self.new and self.new.value)
        names = set(map(name_of, old)).difference(map(name_of, kept))
        only_deletes = [tool for tool in old if name_of(tool) not in names] == kept
        return names if only_deletes and (self.new or len(old) == 1) else set()

    def applied_to(self, request: Request) -> Request | None:
        """The request with the change. None if the agent has meanwhile changed what was edited."""
        current = request.fields.get(self.name)
        if request.envelope.counting and self._is_no_part_of_count(current):
            return request
        if _alike(current, self.new):
            return request
        if _alike(current, self.old):
            return with_part(request, self.name, self.new)
        if names := self.deleted_tools:
            return _without_tools(request, names)
        if current is None or self.old is None or self.new is None:
            return None
        both = merged(current.value, self.old.value, self.new.value)
        if both is None:
            return None
        return request.set((self.name,), both)

    def _is_no_part_of_count(self, current: Part | None) -> bool:
        """Whether this field's absence from a token count is in order.

        A token count takes only some fields, and an agent may leave out more of them.
        """
        return current is None and (self.old is not None or self.name not in COUNTED)


def _without_tools(request: Request, names: set[str]) -> Request:
    for index, tool in reversed(list(enumerate(as_list(request.get("tools"))))):
        if name_of(as_object(tool)) in names:
            request = request.delete(("tools", index))
    return request


def _alike(first: Part | None, second: Part | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.raw == second.raw or first.value == second.value


def _tool_by_tool(before: Request, change: FieldChange) -> list[FieldChange]:
    """A change that only deletes tools, as one change for each. Any other stays whole."""
    names = change.deleted_tools
    gone = [index for index, tool in enumerate(objects(before.get("tools"))) if name_of(tool) in names]
    if len(gone) < 2:
        return [change]
    changes = []
    for index in reversed(gone):
        after = before.delete(("tools", index))
        changes.append(FieldChange(name="tools", old=before.fields["tools"], new=after.fields["tools"]))
        before = after
    return changes


class Placement(Struct, frozen=True):
    """A message that an edit puts somewhere."""

    message: Message
    source: int | None  # the index of the agent's message that it is a moved or changed form of
    is_part: bool = False  # of a system message, whose other parts are edits of their own


class CarriedEdit(Struct, frozen=True, eq=False):
    """One thing that the user changed in a held request."""

    made_on: Request  # as the agent sent it
    withheld: Withheld = Withheld(tools={}, phrases=frozenset())
    removed: frozenset[Position] = frozenset()
    placed: dict[Position, Placement] = {}
    fields: tuple[FieldChange, ...] = ()
    betas_added: tuple[str, ...] = ()  # all those of its hold, since any of its edits may need them
    betas_removed: tuple[str, ...] = ()
    reworded: frozenset[int] = frozenset()  # the agent's messages that were changed in its hold: a clock may run there
    elsewhere: list["CarriedEdit"] = []  # the same edit, made again in other conversations

    @property
    def is_portable(self) -> bool:
        """Whether it has a meaning in another conversation: it adds a system message, or changes a field."""
        adds_system = (each.source is None and each.message.role == "system" for each in self.placed.values())
        return not self.removed and all(adds_system)

    def is_needless_in(self, request: Request) -> bool:
        """Whether all that it does is withdraw tools, of which the request offers none. A thread may hold any."""
        deletes = all(change.deleted_tools for change in self.fields)
        withdraws = all(each.message.types == {"tool_removal"} for each in self.placed.values())
        only_withdraws = bool(self.withheld.tools) and self.is_portable and deletes and withdraws
        return only_withdraws and not request.continues_thread and not self.withheld.tools_in(request)

    def form_for(self, request: Request) -> "CarriedEdit | None":
        """The edit as it was made in this request's conversation, if it was."""
        return next((form for form in (self, *self.elsewhere) if form._is_continued_by(request)), None)

    def is_repeated_by(self, request: Request) -> bool:
        return self.form_for(request) is not None

    def _is_continued_by(self, request: Request) -> bool:
        then = self.made_on.messages
        now = request.messages
        if len(now) < len(then):
            return False
        differing = (at for at in range(repeated_messages(then, now), len(then)) if then[at].key != now[at].key)
        return all(at in self.reworded and differ_by_clocks(then[at], now[at]) for at in differing)

    def can_be_made_in(self, carried: "Carried") -> bool:
        """Whether this is a conversation that lacks the edit, and can take it."""
        is_new = self.is_portable and not self.is_repeated_by(carried.own) and not carried.own.continues_thread
        is_needed = is_new and not self.is_needless_in(carried.request)
        return is_needed and self.with_settings(carried.request) is not None

    def make_again(self, carried: "Carried") -> None:
        """Makes a portable edit in another conversation too. Its system message goes at the end."""
        positions = list(carried.layout)
        room = _positions_before(positions, len(positions), len(self.placed))
        placed = dict(zip(room, self.placed.values(), strict=True))
        self.elsewhere.append(replace(self, made_on=carried.own, placed=placed, reworded=frozenset(), elsewhere=[]))

    def is_for_agent_of(self, request: Request) -> bool:
        """Whether the request is from the agent that was edited.

        An agent that starts afresh keeps its tools, or most of its system prompt. Its side calls keep neither.
        """
        tools = _tool_names(self.made_on)
        has_same_tools = tools == _tool_names(request)
        then = brief_words(self.made_on)
        now = brief_words(request)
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

    def rearranged(self, layout: Layout, own: Sequence[Message]) -> Layout | None:
        """The layout with the edit's changes, or None if they do not fit. `own` are the agent's messages now."""
        changed = {position: message for position, message in layout.items() if position not in self.removed}
        for position, placement in self.placed.items():
            message: Message | None = placement.message
            if placement.source is not None:
                message = _following(placement.message, self.made_on.messages[placement.source], own[placement.source])
            elif placement.is_part and position in changed:
                message = _joined(changed[position], placement.message)
            if message is None:
                return None
            changed[position] = message
        return changed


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


def _following(message: Message, then: Message, now: Message) -> Message | None:
    """The edited message with the clock and the marker that the agent's own has now. None if they clash.

    Agents move their breakpoint to the newest message. One left behind on each edit would soon be one too many.
    """
    if then.key != now.key:
        content = merged(now.content, then.content, message.content)
        if content is None:
            return None
        message = message.holding(message.fields | {"content": content})
    marker = last_marker(now)
    if marker == last_marker(then) or not message.blocks:
        return message
    return message.holding(message.fields | {"content": marked_at_end(message, marker)})


def _parts(placement: Placement) -> list[Placement]:
    """A new system message as one placement for each of its blocks. Any other message stays whole."""
    message = placement.message
    if placement.source is not None or message.role != "system" or len(message.blocks) < 2:
        return [placement]
    parts = (message.holding(message.fields | {"content": [block.value]}) for block in message.blocks)
    return [Placement(part, source=None, is_part=True) for part in parts]


def _joined(first: Message, second: Message) -> Message:
    return first.holding(first.fields | {"content": [block.value for block in (*first.blocks, *second.blocks)]})


class Carried(Struct, frozen=True):
    """One of the agent's requests, with the edits that fit it."""

    own: Request
    request: Request
    layout: Layout
    applied: tuple[CarriedEdit, ...]

    @classmethod
    def onto(cls, own: Request, edits: Sequence[CarriedEdit]) -> "Carried":
        return cls(own=own, request=own, layout=dict(enumerate(own.messages)), applied=()).with_edits(edits)

    def with_edits(self, edits: Sequence[CarriedEdit]) -> "Carried":
        own = self.own
        request = self.request
        layout = self.layout
        applied = []
        for edit in edits:
            form = edit.form_for(own)
            if form is None:
                continue
            changed = form.with_settings(request)
            rearranged = form.rearranged(layout, own.messages)
            if changed is not None and rearranged is not None:
                request = changed
                layout = rearranged
                applied.append(edit)
        if applied:
            layout = dict(sorted(layout.items()))
            request = request.with_messages(request.pool.message(message.raw) for message in layout.values())
        return Carried(own=own, request=request, layout=layout, applied=(*self.applied, *applied))

    def is_changed_in(self, edited: Request) -> bool:
        return bool(self._changes_to(edited))

    def edits_to(self, edited: Request) -> list[CarriedEdit]:
        """What the user did to `request` to get `edited`, as edits that can each be dropped."""
        edits = self._changes_to(edited)
        watched = []
        for edit in edits:  # each watches for what would come back without it
            others = self.with_edits([each for each in edits if each is not edit])
            watched.append(replace(edit, withheld=Withheld.between(others.request, edited)))
        return watched

    def _changes_to(self, edited: Request) -> list[CarriedEdit]:
        removed, placed = self._message_changes(edited.messages)
        old_betas = self.request.betas or ()
        new_betas = edited.betas or ()
        added = tuple(name for name in new_betas if name not in old_betas)
        reworded = frozenset(each.source for each in placed.values() if each.source is not None)
        edit = partial(CarriedEdit, made_on=self.own, betas_added=added, reworded=reworded)
        edits = [edit(removed=frozenset(gone), placed=put) for gone, put in _apart(removed, placed)]
        for change in _field_changes(self.request, edited):
            edits += [edit(fields=(part,)) for part in _tool_by_tool(self.request, change)]
        if dropped := tuple(name for name in old_betas if name not in new_betas):
            edits.append(edit(betas_removed=dropped))
        if added and not edits:
            edits.append(edit())
        return edits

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


def _apart(
    removed: list[Position], placed: dict[Position, Placement]
) -> Iterator[tuple[set[Position], dict[Position, Placement]]]:
    """The changes to the messages, in groups that do not depend on each other.

    Moves stay together, since each takes another's place. So do deletions, which part no call from its result.
    """
    moves = {at: each.source for at, each in placed.items() if each.source is not None and each.source != at}
    moved = {*moves, *moves.values()}
    if moved:
        yield moved.intersection(removed), {at: each for at, each in placed.items() if at in moved}
    for at, placement in placed.items():
        if at in moved:
            continue
        if at in removed:
            yield {at}, {at: placement}
        else:
            yield from ((set(), {at: part}) for part in _parts(placement))
    if deleted := set(removed) - moved - placed.keys():
        yield deleted, {}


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
