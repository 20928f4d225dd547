"""Finds the earlier request that a new one continues, in a log that interleaves agents, retries and side calls."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct

from inspector.api.digest import chained
from inspector.api.exchange import Exchange
from inspector.api.message import Message
from inspector.api.request import Request
from inspector.api.values import as_text
from inspector.prompt.prompt import Prompt

_CANDIDATES = 12  # kept per clue, so that unrelated requests with a common opening cost a constant each
_TURNS_TRIED = 4
_SIMILAR = 0.6


class Link(Struct, frozen=True, eq=False):
    """An accepted request that a later one can continue."""

    number: int
    exchange: Exchange
    request: Request
    reply: Message | None
    head: tuple[int, int]
    loose_key: int  # of all its messages
    conversation: int
    caches: bool  # it has a breakpoint


def head_of(prompt: Prompt) -> tuple[int, int]:
    return prompt.declared.section.loose_key, prompt.system.loose_key


def _assistant_turns(request: Request) -> Iterator[Message]:
    return (message for message in reversed(request.messages) if message.role == "assistant")


def _opening(request: Request) -> Message | None:
    return next((message for message in request.messages if not message.is_directive), None)


def _words(message: Message | None) -> set[str]:
    return set(message.text[:4000].split()) if message else set()


class Lineage:
    def __init__(self) -> None:
        self._by_id: dict[str, Link] = {}
        self._continued: set[int | None] = set()
        self._clues: defaultdict[tuple[str, int], deque[Link]] = defaultdict(lambda: deque(maxlen=_CANDIDATES))

    def add(self, link: Link, continues: int | None) -> None:
        self._continued.add(continues)
        for name in filter(None, (link.exchange.message_id, link.exchange.request_id)):
            self._by_id[name] = link
        if link.reply:
            self._clues["replied", link.reply.loose_key].append(link)
        if last := next(_assistant_turns(link.request), None):
            self._clues["ended", last.loose_key].append(link)
            self._clues["whole", link.loose_key].append(link)
        elif opening := _opening(link.request):
            self._clues["opened", opening.loose_key].append(link)
            self._clues["opened under", chained(*link.head)].append(link)

    def by_id(self, name: object) -> Link | None:
        return self._by_id.get(as_text(name))

    def find(self, prompt: Prompt) -> Link | None:
        request = prompt.request
        if named := self._named(prompt):
            return named
        turns = list(islice(_assistant_turns(request), _TURNS_TRIED))
        opening = _opening(request)
        if not opening:
            return None
        openers = self._known("opened", opening.loose_key)
        if not turns:  # a retry, unless both the tools and the system prompt are another agent's
            retries = [link for link in openers if _extends(prompt, link) and _shared_head(prompt, link)]
            return _best(prompt, retries)
        siblings = self._related(prompt, "ended", turns[0])
        repeats = [link for link in siblings if _extends(prompt, link) or _ends_alike(request, link)]
        earlier = (self._related(prompt, "ended", turn) for turn in turns[1:])
        # However many turns were added at once, a request that is wholly repeated is continued.
        extended = (self._known("whole", step.loose_key) for step in reversed(prompt.steps))
        for links in chain(
            [repeats, self._related(prompt, "replied", turns[0])], earlier, extended, [openers, siblings]
        ):
            if best := _best(prompt, links):
                return best
        return self._reworded(prompt, opening) if len(turns) == 1 else None

    def _named(self, prompt: Prompt) -> Link | None:
        billing = prompt.system.blocks[0].text()[:1000] if prompt.system.blocks else ""
        previous = re.search(r"cc_prev_req=([\w-]+)", billing)
        link = self.by_id(prompt.request.get("diagnostics", "previous_message_id"))
        if link is None and previous and (link := self.by_id(previous[1])):
            # A subagent's first call also names the call before it.
            ours, theirs = _opening(prompt.request), _opening(link.request)
            return link if ours and theirs and ours.loose_key == theirs.loose_key else None
        return link

    def _known(self, clue: str, key: int) -> list[Link]:
        return list(self._clues.get((clue, key), ()))

    def _related(self, prompt: Prompt, clue: str, turn: Message) -> list[Link]:
        """A turn such as "OK" occurs in unrelated conversations, so it needs a second sign."""
        links = self._known(clue, turn.loose_key)
        if "tool_use" in turn.types or len(turn.text) > 200:
            return links
        words = _words(_opening(prompt.request))
        return [link for link in links if _similar(words, link) or _slid(prompt.request, link, turn)]

    def _reworded(self, prompt: Prompt, opening: Message) -> Link | None:
        """The first message changed, as when it holds a timestamp, and no reply was logged."""
        words = _words(opening)
        openers = self._known("opened under", chained(*head_of(prompt)))
        unanswered = (link for link in openers if not link.reply and link.number not in self._continued)
        return _best(prompt, [link for link in unanswered if _similar(words, link)])


def _similar(words: set[str], link: Link) -> bool:
    theirs = _words(_opening(link.request))
    return len(words & theirs) >= _SIMILAR * min(len(words), len(theirs))


def _slid(request: Request, link: Link, turn: Message) -> bool:
    """The turn stands beside the same message in both, as when a window slides over the history."""

    def neighbours(messages: Sequence[Message]) -> set[int]:
        at = next(
            (n for n in range(len(messages) - 1, -1, -1) if messages[n].loose_key == turn.loose_key), len(messages)
        )
        return {message.loose_key for message in messages[max(0, at - 1) : at + 2]} - {turn.loose_key}

    return bool(neighbours(request.messages) & neighbours(link.request.messages))


def _extends(prompt: Prompt, link: Link) -> bool:
    count = len(link.request.messages)
    return count <= prompt.count and prompt.steps[count].loose_key == link.loose_key


def _ends_alike(request: Request, link: Link) -> bool:
    def last_user(messages: Sequence[Message]) -> int | None:
        return next((message.loose_key for message in reversed(messages) if message.role == "user"), None)

    return last_user(request.messages) == last_user(link.request.messages)


def _shared_head(prompt: Prompt, link: Link) -> int:
    return sum(ours == theirs for ours, theirs in zip(head_of(prompt), link.head, strict=True))


def _is_another_agents(prompt: Prompt, link: Link) -> bool:
    """A side call, such as for a title, can carry the same history. Its system prompt differs, and so does more."""
    (tools, system), same_model = head_of(prompt), prompt.request.model_id == link.request.model_id
    differences = (tools != link.head[0], not same_model, bool(prompt.breakpoints) != link.caches)
    return system != link.head[1] and sum(differences) >= 2


def _best(prompt: Prompt, links: list[Link]) -> Link | None:
    def likeness(link: Link) -> tuple[int, ...]:
        extends = _extends(prompt, link)
        shared = len(link.request.messages) if extends else link.request.messages.shared_with(prompt.request.messages)
        same_model = link.request.model_id == prompt.request.model_id
        return extends, _shared_head(prompt, link), same_model, shared, link.number

    return max((link for link in links if not _is_another_agents(prompt, link)), key=likeness, default=None)
