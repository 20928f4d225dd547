"""The check that every rewrite passes before it is offered. It reads the requests, and trusts no remedy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property, lru_cache
from operator import attrgetter

from inspector.advice.appending import IN_FORCE, WITHDRAWN
from inspector.advice.rewriting import callable_key, has_search, system_blocks, system_text
from inspector.advice.units import LONGEST_UNIT, sentences
from inspector.advice.varying_text import is_short_note, pattern_of, timeless
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.edits import repeated_messages
from inspector.api.message import TOOL_CHANGES, Block, Message
from inspector.api.request import Request
from inspector.prompt.head import declared_tools
from inspector.prompt.prompt import Prompt

_LEADS = frozenset({WITHDRAWN.strip(), IN_FORCE.strip()})
_key = attrgetter("key")


class Harm(Enum):
    FOREIGN_TEXT = auto()  # it is not from the request's own conversation
    LOST_STATEMENT = auto()  # or one that was withdrawn still stands, or prose is in another order
    GAINED_AUTHORITY = auto()
    OTHER_TOOLS = auto()


class _Said:
    """All that the requests of one conversation hold."""

    def __init__(self, calls: list[LoggedCall]) -> None:
        self.by_operator: set[str] = set()
        self.in_messages: set[str | int] = set()
        self.notes: Counter[str] = Counter()  # of how many user messages each wording is a part
        requests = {call.number: call.request for call in calls}
        messages: dict[tuple[int, int], Message] = {}  # by its key and that of the one before it
        for call in calls:
            parent = requests.get(call.continues or 0)
            known = call.request.messages.shared_with(parent.messages) if parent else 0
            before = call.request.messages[known - 1].key if known else 0
            for message in call.request.messages[known:]:
                messages[before, message.key] = message
                before = message.key
            self.by_operator.update(_statements(system_text(call.request)))
        for message in messages.values():
            self.in_messages |= _contents([message])
            if message.role == "system":
                self.by_operator.update(_statements(message.text))
            elif message.role == "user":
                self.notes.update(set(map(pattern_of, _statements(message.text))))


class _Check:
    def __init__(self, workload: Workload) -> None:
        self._calls: defaultdict[int, list[LoggedCall]] = defaultdict(list)
        for call in workload:
            self._calls[call.conversation].append(call)
        self._said: dict[int, _Said] = {}

    def said(self, conversation: int) -> _Said:
        if conversation not in self._said:
            self._said[conversation] = _Said(self._calls[conversation])
        return self._said[conversation]

    @cached_property
    def _notes(self) -> Counter[str]:
        notes: Counter[str] = Counter()
        for conversation in list(self._calls):
            notes.update(self.said(conversation).notes)
        return notes

    def harm(self, call: LoggedCall, new: Request, is_what_if: bool) -> Harm | None:
        old = call.request
        gone, added = _changed_messages(old, new)
        has_same_system = _has_same_system(old, new)
        if added or not has_same_system:
            said = self.said(call.conversation)
            system = () if has_same_system else _statements(system_text(new))
            if _contents(added).union(system) - said.in_messages - said.by_operator - _LEADS:
                return Harm.FOREIGN_TEXT
            if not said.by_operator.issuperset(system) or any(self._gains_authority(one, said) for one in added):
                return Harm.GAINED_AUTHORITY
        if is_what_if:
            return None
        if _loses_content(old, gone, added):
            return Harm.LOST_STATEMENT
        updates = [message for message in added if message.text and not message.turn_scoped]
        has_updates = any(message.role == "system" for message in updates)
        if (has_updates or not has_same_system) and not _instructs_alike(old, new, updates):
            return Harm.LOST_STATEMENT
        changes_tools = any(message.types & TOOL_CHANGES for message in (*gone, *added))
        if (changes_tools or not _declares_same_tools(old, new)) and _tools(old) != _tools(new):
            return Harm.OTHER_TOOLS
        return None

    def _gains_authority(self, message: Message, said: _Said) -> bool:
        """Whether a system message says what the operator never said.

        A short note that the harness sends again and again may, for one turn.
        """
        if message.role != "system":
            return False
        promoted = set(_statements(message.text)) - said.by_operator - _LEADS
        recurs = all(self._notes[pattern_of(statement)] > 1 for statement in promoted)
        return bool(promoted) and not (message.turn_scoped and is_short_note(message.text) and recurs)


def harm_of(workload: Workload, rewritten: Mapping[int, Request], *, is_what_if: bool = False) -> Harm | None:
    """The first harm that one remedy's requests would do. A what-if may say less, or offer other tools."""
    workload = workload.without_guesses()
    check = _Check(workload)
    harms = (check.harm(workload[number], request, is_what_if) for number, request in rewritten.items())
    return next(filter(None, harms), None)


@lru_cache(maxsize=512)  # a prompt and its updates come again with every request
def _statements(text: str) -> tuple[str, ...]:
    return tuple(sentence.strip() for sentence in sentences(text))


def _contents(messages: Iterable[Message]) -> set[str | int]:
    """The statements, and the other blocks by their keys."""
    contents: set[str | int] = set()
    for message in messages:
        for block in message.blocks:
            if block.type == "text":
                contents.update(_statements(block.text()))
            elif block.type not in TOOL_CHANGES:
                contents.add(block.loose_key)
    return contents


def _has_same_system(old: Request, new: Request) -> bool:
    return old.fields.get("system") is new.fields.get("system") or system_text(old) == system_text(new)


def _declares_same_tools(old: Request, new: Request) -> bool:
    """Whether `tools` is the same but for its breakpoints."""
    if old.fields.get("tools") is new.fields.get("tools"):
        return True
    was = declared_tools(old).section.blocks
    now = declared_tools(new).section.blocks
    return list(map(_key, was)) == list(map(_key, now))


def _changed_messages(old: Request, new: Request) -> tuple[list[Message], list[Message]]:
    """The messages that go and those that come, whatever their breakpoints."""
    start = repeated_messages(old.messages, new.messages)
    was = old.messages[start:]
    now = new.messages[start:]
    # Nearly all are in both as often, and finding those takes no loop in Python.
    unlike = {key for key, _ in Counter(map(_key, was)).items() ^ Counter(map(_key, now)).items()}
    gone = [message for message in was if message.key in unlike]
    added = [message for message in now if message.key in unlike]
    return _beyond(gone, added), _beyond(added, gone)


def _beyond(messages: Sequence[Message], others: Sequence[Message]) -> list[Message]:
    """The messages that `others` lacks, or has less often."""
    left = Counter(map(_key, others))
    surplus = []
    for message in messages:
        left[message.key] -= 1
        if left[message.key] < 0:
            surplus.append(message)
    return surplus


def _loses_content(old: Request, gone: list[Message], added: list[Message]) -> bool:
    """Whether anything that was said is gone.

    A cleared reminder says nothing. Where trimmed turns are put back, what stood in for them may go.
    """
    restores = any(message.role == "assistant" or "tool_result" in message.types for message in added)
    is_untrimmed = restores and not any(message.role == "system" for message in added)
    stated = [one for one in gone if one is old.messages[-1] or not (one.turn_scoped or is_untrimmed)]
    return bool(stated) and not _contents(stated) <= _contents(added)


def _instructs_alike(old: Request, new: Request, updates: list[Message]) -> bool:
    """Whether `system`, once the updates have been applied to it, says all that it said, and no more."""
    wanted = _statements(system_text(old))
    in_force = Counter(_statements(system_text(new)))
    restated: set[str] = set()
    clocks: list[str] = []
    for message in updates:
        withdrawn, _, stated = message.text.rpartition(IN_FORCE)
        if stated.startswith(WITHDRAWN):
            withdrawn, stated = stated, ""
        if stated == message.text:
            clocks = list(_statements(stated))  # each such update replaces the one before it
            continue
        in_force.subtract(_statements(withdrawn.removeprefix(WITHDRAWN)))
        in_force.update(_statements(stated))
        restated.update(_statements(stated))
    replaced = set(map(timeless, clocks))
    stale = [statement for statement in in_force if statement not in wanted and timeless(statement) in replaced]
    standing = set(+in_force).difference(stale).union(clocks)
    return standing == set(wanted) and _keeps_order(wanted, system_blocks(new), restated.union(clocks))


def _keeps_order(wanted: Sequence[str], blocks: list[Block], restated: set[str]) -> bool:
    """Whether the statements that stay are in their old order.

    Only a short last block may hold what stood elsewhere.
    """
    if len(blocks) > 1 and len(blocks[-1].text()) <= LONGEST_UNIT:
        blocks = blocks[:-1]
    staying = set(wanted) - restated
    remaining = iter(wanted)
    return all(one in remaining for block in blocks for one in _statements(block.text()) if one in staying)


def _tools(request: Request) -> dict[str, int]:
    """The definitions of those that the model can call, or can find by a search."""
    tools = list(Prompt(request).step.tools.all())
    states = ("offered", "deferred") if has_search(tool.definition for tool in tools) else ("offered",)
    return {tool.name: callable_key(tool.definition) for tool in tools if tool.state in states}
