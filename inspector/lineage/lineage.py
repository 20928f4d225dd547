"""Finds the earlier request that a new one continues, in a log that interleaves agents, retries and side calls.

Evidence comes first: ids of replies, threads, sessions and agents. After that, the content decides.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import islice, takewhile
from typing import TypeAlias

from inspector.api.exchange import Exchange
from inspector.api.message import Message
from inspector.base.regex import Regex
from inspector.base.values import as_text
from inspector.lineage.links import (
    Basis,
    Continuation,
    Link,
    call_ids,
    first_message,
    goes_on_without,
    has_call_id,
    head_of,
    is_named_caller,
    is_same_caller,
    is_stock_phrase,
    is_unique,
    last_of_role,
    summary_key,
    user_message_beside,
    user_of,
    written_summary_key,
)
from inspector.lineage.similarity import Systems, are_alike
from inspector.prompt.prompt import Prompt

_CANDIDATES = 12  # kept for each clue, so that unrelated requests with a common opening cost a constant each
_TURNS_TRIED = 4  # from the end: a client that adds more between two calls repeats the history exactly
_MESSAGES_COMPARED = 16  # from the end, to see what two requests have in common: several turns
_SIGNS_OF_ONE_USER = 2  # shared messages that outweigh a differing system prompt: a question and its answer
_BILLING_BLOCK = 1_000  # characters searched; the block is far shorter
_PREVIOUS_REQUEST = Regex(r"cc_prev_req=([\w-]+)")

_Groups: TypeAlias = Iterator[list[Link]]


class Lineage:
    def __init__(self) -> None:
        self._by_id: dict[str, Link] = {}
        self._by_clue: dict[Hashable, tuple[Link, ...]] = {}
        self._continued: set[int] = set()

    def add(self, link: Link, continues: Link | None) -> None:
        if continues:
            self._continued.add(continues.number)
            if link.request.continues_thread:  # so that a retry finds it too, where the log has no replies
                self._by_id.setdefault(_thread_parent(link.exchange), continues)
        for name in (link.exchange.message_id, link.exchange.request_id):
            if name:
                self._by_id[name] = link
        for clue in _clues_to(link):
            self._by_clue[clue] = (*self._by_clue.get(clue, ())[1 - _CANDIDATES :], link)

    def known(self, *clue: Hashable) -> tuple[Link, ...]:
        return self._by_clue.get(clue, ())

    def by_id(self, name: object) -> Link | None:
        if name:
            return self._by_id.get(as_text(name))
        return None

    def is_continued(self, link: Link) -> bool:
        return link.number in self._continued

    def stored_thread(self, exchange: Exchange) -> Link | None:
        """The request whose reply a thread continuation names."""
        name = _thread_parent(exchange)
        link = self.by_id(name)
        if link and link.exchange.message_id == name:
            return link
        return None

    def find(self, exchange: Exchange, prompt: Prompt) -> Continuation | None:
        search = _LinkSearch(self, exchange, prompt)
        if prompt.request.continues_thread:
            return search.in_thread()
        return search.named() or search.by_content() or search.compacted()


def _thread_parent(exchange: Exchange) -> str:
    return as_text(exchange.request.get("thread", "previous_message_id"))


def _clues_to(link: Link) -> Iterator[Hashable]:
    exchange = link.exchange
    messages = link.request.messages
    if exchange.session_id:
        yield "caller", exchange.session_id, exchange.agent_id, link.head
    if link.request.get("thread") and not exchange.message_id:
        yield "thread", link.request.model_id
    if link.reply:
        yield "replied", link.reply.loose_key
        if summary := written_summary_key(link.reply):
            yield "summarised", summary
    opening = first_message(messages)
    if opening is None or link.request.continues_thread:
        return
    yield "whole", link.loose_key
    last_turn = last_of_role(messages, "assistant")
    last_question = last_of_role(messages, "user")
    if last_turn is None:
        yield from (("called", call_id) for call_id in call_ids(link.reply))
        yield "opened", opening.loose_key
        yield "opened under", link.head
        # However many others open alike meanwhile, these find it.
        yield "opened by", opening.loose_key, user_of(exchange) or exchange.session_id or link.head
        return
    yield "ended", last_turn.loose_key
    if last_question and not is_stock_phrase(opening):
        yield "asked", opening.loose_key, last_question.loose_key


class _LinkSearch:
    """The search for what one request continues."""

    def __init__(self, lineage: Lineage, exchange: Exchange, prompt: Prompt) -> None:
        self._lineage = lineage
        self._known = lineage.known
        self._exchange = exchange
        self._prompt = prompt
        self._request = prompt.request
        self._messages = prompt.request.messages
        self._head = head_of(prompt)
        self._opening = first_message(self._messages)
        self._systems: dict[int, Systems] = {}  # by the key of the other one

    def in_thread(self) -> Continuation | None:
        """The request that a thread's continuation follows.

        Without replies, the id that a continuation names is unknown. A thread that is new is the likeliest.
        """
        if named := self._lineage.by_id(_thread_parent(self._exchange)):
            return Continuation(named, Basis.NAMED, firm=named.exchange.message_id == _thread_parent(self._exchange))
        threads = self._known("thread", self._request.model_id)
        waiting = [link for link in threads if not self._lineage.is_continued(link) and self._is_ours(link)]
        new = [link for link in waiting if not link.request.continues_thread]
        likeliest = new or waiting
        if likeliest:
            return Continuation(likeliest[-1], Basis.OPEN_THREAD, firm=False)
        return None

    def named(self) -> Continuation | None:
        link = self._lineage.by_id(self._request.get("diagnostics", "previous_message_id")) or self._named_in_system()
        if link is None:
            return None
        # A server may name its latest reply, whoever got it.
        return Continuation(link, Basis.NAMED, firm=self._is_firm(link, rivals=[]))

    def _named_in_system(self) -> Link | None:
        blocks = self._prompt.system.blocks
        previous = _PREVIOUS_REQUEST.search(blocks[0].text(), 0, _BILLING_BLOCK) if blocks else None
        link = self._lineage.by_id(previous[1]) if previous else None
        # A subagent's first call also names the call before it.
        theirs = first_message(link.request.messages) if link else None
        if theirs and self._opening and theirs.loose_key == self._opening.loose_key:
            return link
        return None

    def compacted(self) -> Continuation | None:
        """The request before the history was replaced with a summary. A transcript lacks the call that wrote it."""
        summary = summary_key(self._prompt)
        exchange = self._exchange
        if not summary and not exchange.compaction:
            return None
        if writers := self._known("summarised", summary):
            return Continuation(writers[-1], Basis.SUMMARY, firm=self._is_ours(writers[-1]))
        if calls := self._known("caller", exchange.session_id, exchange.agent_id, self._head):
            return Continuation(calls[-1], Basis.COMPACTED, firm=True)
        return None

    def by_content(self) -> Continuation | None:
        if self._opening is None:
            return None
        if self._prompt.step.last_assistant < 0:
            opened = self._known("opened", self._opening.loose_key)
            retried = [link for link in opened if self._retries(link, self._opening)]
            return self._without_reply() or self._best(retried, Basis.RETRY)
        turn = self._messages[self._prompt.step.last_assistant]
        for basis, groups in _TIERS:
            for links in groups(self, self._opening, turn):
                if best := self._best(links, basis):
                    return self._as_reader(best, turn) or best
        return None

    def _without_reply(self) -> Continuation | None:
        """The answered request that this one goes on from, where the client keeps no replies in its history."""
        results = (block.call_id for block in self._messages[-1].blocks if block.type == "tool_result")
        callers = [link for call_id in results for link in self._known("called", call_id) if self._is_ours(link)]
        if callers:
            return self._best(callers, Basis.WITHOUT_REPLY)
        for step in islice(reversed(self._prompt.steps), 1, _TURNS_TRIED):
            asked = [link for link in self._known("whole", step.loose_key) if link.reply and self._is_ours(link)]
            waiting = [link for link in asked if not self._lineage.is_continued(link) and self._has_our_model(link)]
            if best := self._best(waiting, Basis.WITHOUT_REPLY):
                return best
        joined = filter(self._joins_question_of, self._known("opened under", self._head))
        return self._best(list(joined), Basis.WITHOUT_REPLY)

    def _joins_question_of(self, link: Link) -> bool:
        """Whether this request is the link's, with the user's next words joined to its end in place of its reply."""
        theirs = link.request.messages
        if link.reply is None or len(theirs) != len(self._messages) or self._lineage.is_continued(link):
            return False
        if not goes_on_without(link.reply, theirs[-1], self._messages[-1]):
            return False
        is_own = self._is_ours(link) and self._is_own_setup(link)
        return is_own and all(theirs[n].loose_key == self._messages[n].loose_key for n in range(len(theirs) - 1))

    def _as_reader(self, found: Continuation, turn: Message) -> Continuation | None:
        """The link as one that reads along, if another agent wrote the last reply and its question is dropped."""
        if self._extends(found.link):
            return None
        writers = self._known("replied", turn.loose_key) or self._parents(turn)
        if writers and all(map(self._is_another_agents, writers)):
            return Continuation(found.link, Basis.READS_ALONG, firm=False)
        return None

    # The tiers. Each is given the first message and the last reply, and yields groups of candidates, the nearest first.

    def next_turn(self, _: Message, turn: Message) -> _Groups:
        waiting = [link for link in self._parents(turn) if not self._lineage.is_continued(link)]
        yield [link for link in waiting if self._reply_fits(link, turn)]

    def same_turn(self, _: Message, turn: Message) -> _Groups:
        siblings = self._siblings(turn)
        yield [link for link in siblings if self._extends(link) or self._ends_alike(link)]
        yield list(filter(self._joins_question_of, siblings))

    def carries_reply(self, _: Message, turn: Message) -> _Groups:
        yield [link for link in self._known("replied", turn.loose_key) if self._carries_reply(link, turn)]

    def same_question(self, opening: Message, _: Message) -> _Groups:
        for question in self._last("user")[:1]:
            yield self._who_asked(opening, question)

    def branch(self, _: Message, turn: Message) -> _Groups:
        yield self._parents(turn)

    def earlier_turn(self, _opening: Message, _turn: Message) -> _Groups:
        for earlier in self._last("assistant")[1:]:
            yield [link for link in self._known("ended", earlier.loose_key) if self._goes_on_from(link, earlier)]

    def earlier_question(self, opening: Message, _: Message) -> _Groups:
        for question in self._last("user")[1:]:
            yield self._who_asked(opening, question)

    def repeats(self, _: Message, turn: Message) -> _Groups:
        for step in reversed(self._prompt.steps):
            if repeated := self._known("whole", step.loose_key):
                yield [link for link in repeated if self._may_follow(link, turn)]

    def same_opening(self, opening: Message, turn: Message) -> _Groups:
        yield [link for link in self._known("opened", opening.loose_key) if self._may_follow(link, turn)]

    def other_question(self, _: Message, turn: Message) -> _Groups:
        yield self._siblings(turn)

    def reworded(self, _opening: Message, _turn: Message) -> _Groups:
        if len(self._last("assistant")) == 1:
            yield [link for link in self._known("opened under", self._head) if self._was_reworded(link)]

    def _parents(self, turn: Message) -> list[Link]:
        """The links whose messages are all that stands before the last reply."""
        before_turn = self._prompt.steps[self._request.reply_near(len(self._messages), -1) or 0]
        links = self._known("whole", before_turn.loose_key)
        if self._opening and len(links) == _CANDIDATES:
            caller = user_of(self._exchange) or self._exchange.session_id or self._head
            own = self._known("opened by", self._opening.loose_key, caller)
            links += tuple(link for link in own if link.loose_key == before_turn.loose_key and link not in links)
        return [link for link in links if self._may_follow(link, turn)]

    def _siblings(self, turn: Message) -> list[Link]:
        return [link for link in self._known("ended", turn.loose_key) if self._shares_turn(link, turn)]

    def _who_asked(self, opening: Message, question: Message) -> list[Link]:
        return [link for link in self._known("asked", opening.loose_key, question.loose_key) if self._is_ours(link)]

    # The signs

    def _last(self, role: str) -> list[Message]:
        """The request's last messages of a role, the latest first."""
        return list(islice((message for message in reversed(self._messages) if message.role == role), _TURNS_TRIED))

    def _is_ours(self, link: Link) -> bool:
        return is_same_caller(self._exchange, link.exchange)

    def _is_another_users(self, link: Link) -> bool:
        return bool(user_of(link.exchange)) and not self._is_ours(link)

    def _extends(self, link: Link) -> bool:
        count = len(link.request.messages)
        return count <= self._prompt.count and self._prompt.steps[count].loose_key == link.loose_key

    def _ends_alike(self, link: Link) -> bool:
        ours = last_of_role(self._messages, "user")
        theirs = last_of_role(link.request.messages, "user")
        return (ours and ours.loose_key) == (theirs and theirs.loose_key)

    def _retries(self, link: Link, opening: Message) -> bool:
        """Whether a first turn is the link's, sent again.

        Many users ask one short question, and many agents get one text.
        """
        if not self._is_ours(link) or not self._extends(link):
            return False
        if link.exchange.failure:
            return link.head == self._head
        if is_stock_phrase(opening):
            return False
        same_system = link.head.system == self._head.system
        if not is_unique(opening):
            return same_system and link.reply is None
        same_tools = link.head.tools == self._head.tools and self._head.tools != 0
        return same_system or (same_tools and link.reply is None)

    def _may_follow(self, link: Link, turn: Message) -> bool:
        """Whether this request may follow the link whose messages it repeats.

        After a mere "Hi", that must have our prompt, or await its reply.
        """
        if not self._is_ours(link):  # a fork, or a session resumed under a new id
            return link.reply is not None and link.reply.key == turn.key and link.grown
        is_greeting = len(link.request.messages) == 1 and is_stock_phrase(link.request.messages[0])
        if not is_greeting or link.head == self._head:
            return True
        return self._reply_fits(link, turn) and not self._lineage.is_continued(link)

    def _reply_fits(self, link: Link, turn: Message) -> bool:
        return link.reply is None or link.reply.loose_key == turn.loose_key

    def _carries_reply(self, link: Link, turn: Message) -> bool:
        """Whether `turn` is the reply that the link got.

        A reply such as "OK" occurs in unrelated conversations, so it must also answer the same question.
        """
        is_canned = len(link.request.messages) == 1 and not has_call_id(turn) and self._is_another_users(link)
        if is_unique(turn) and not is_canned:
            return True
        their_turn = last_of_role(link.request.messages, "assistant")
        if their_turn and their_turn.loose_key == turn.loose_key and not link.grown:
            return False  # an example that the reply happens to equal
        asked = user_message_beside(self._messages, turn, -1)
        return are_alike(asked, last_of_role(link.request.messages, "user")) and self._may_follow(link, turn)

    def _shares_turn(self, link: Link, turn: Message) -> bool:
        """Whether the last reply that both have ties them.

        Without a sign that a model wrote it, it is an example in a prompt.
        """
        if has_call_id(turn):
            asks_anew = self._prompt.step.new_input and not self._ends_alike(link)
            return link.grown or self._extends(link) or not asks_anew
        if not self._is_ours(link):
            return False
        return self._extends(link) or (link.grown and self._is_same_story(link, turn))

    def _goes_on_from(self, link: Link, turn: Message) -> bool:
        """Whether this request, which has later replies, goes on from `turn`, the link's last."""
        if has_call_id(turn):
            return True
        ours = user_message_beside(self._messages, turn, 1)
        theirs = user_message_beside(link.request.messages, turn, 1)
        return self._is_ours(link) and self._is_same_story(link, turn) and (link.grown or are_alike(ours, theirs))

    def _is_same_story(self, link: Link, turn: Message) -> bool:
        theirs = link.request.messages
        if is_unique(turn) or are_alike(self._opening, first_message(theirs)):
            return True
        # A window that slides over the history changes the opening, but not what stands beside the turn.
        for direction in (-1, 1):
            one = user_message_beside(self._messages, turn, direction)
            other = user_message_beside(theirs, turn, direction)
            if one and other and one.loose_key == other.loose_key:
                return True
        return False

    def _was_reworded(self, link: Link) -> bool:
        """Whether the first message changed, as when it holds a timestamp, and no reply was logged."""
        if link.reply or self._lineage.is_continued(link) or not self._is_ours(link):
            return False
        return are_alike(self._opening, first_message(link.request.messages))

    def _shared_head(self, link: Link) -> int:
        return (link.head.tools == self._head.tools) + (link.head.system == self._head.system)

    def _beside(self, link: Link) -> Systems:
        if link.head.system not in self._systems:
            self._systems[link.head.system] = Systems(link.request, self._request)
        return self._systems[link.head.system]

    def _distance(self, link: Link) -> int:
        if link.head.system == self._head.system:
            return 0
        return self._beside(link).distance

    def _has_our_model(self, link: Link) -> bool:
        return link.request.model_id == self._request.model_id

    @cached_property
    def _is_second_opinion(self) -> bool:
        """Whether another model has just answered these very messages.

        After a refusal or a failure, it is a fallback.
        """
        twins = [link for link in self._known("whole", self._prompt.step.loose_key) if self._is_ours(link)]
        answered = [link for link in twins if not link.exchange.failure and link.exchange.stop_reason != "refusal"]
        return not all(map(self._has_our_model, answered))

    @cached_property
    def _only_answers_calls(self) -> bool:
        last = last_of_role(self._messages, "user")
        return last is not None and last.types == {"tool_result"}

    def _is_another_agents(self, link: Link) -> bool:
        """Whether another agent sent the link.

        A reviewer, a call for a title or a second model can carry the same history.
        """
        if not self._has_our_model(link) and self._is_second_opinion:
            return True
        if link.head.system == self._head.system:
            return False
        systems = self._beside(link)
        other_tools = link.head.tools != self._head.tools
        goes_on_with_the_work = (self._head.tools and not other_tools) or self._only_answers_calls
        if not goes_on_with_the_work and (systems.differ_in_role or systems.are_unrelated):
            return True
        caches = bool(self._prompt.breakpoints)
        if link.caches and caches and link.head.tools and self._head.tools:  # side calls go without one or the other
            return False
        other_caching = link.caches != caches
        if other_caching and not systems.share_most_words:
            return True
        return other_tools + (not self._has_our_model(link)) + other_caching >= 2

    # The choice

    def _likeness(self, link: Link) -> tuple[int, ...]:
        """What rival links are ranked by. The latest wins only where nothing else tells them apart."""
        theirs = link.request.messages
        extends = self._extends(link)
        following = self._messages[len(theirs)] if len(theirs) < len(self._messages) else None
        has_its_reply = link.reply is not None and following is not None and link.reply.key == following.key
        shared = len(theirs) if extends else theirs.shared_with(self._messages)
        return (
            self._is_ours(link),
            is_named_caller(self._exchange, link.exchange),
            extends,
            has_its_reply,
            self._shared_head(link),
            self._has_our_model(link),
            shared,
            -self._distance(link),
            link.number,
        )

    def _best(self, links: list[Link], basis: Basis) -> Continuation | None:
        eligible = [link for link in links if not self._is_another_agents(link)]
        if not eligible:
            return None
        best = eligible[0] if len(eligible) == 1 else max(eligible, key=self._likeness)
        best = self._own_twin_of(best) or best
        others = [link for link in eligible if link.conversation != best.conversation]
        rivals = list(filter(self._has_our_model, others))
        return Continuation(best, basis, firm=self._is_firm(best, rivals))

    def _own_twin_of(self, link: Link) -> Link | None:
        """Where the same messages went to several models or prompts, the request that went to ours."""
        if self._is_own_setup(link):
            return None
        twins = reversed(self._known("whole", link.loose_key))
        return next((twin for twin in twins if self._is_own_setup(twin) and self._is_ours(twin)), None)

    def _is_own_setup(self, link: Link) -> bool:
        return link.head == self._head and self._has_our_model(link)

    def _is_firm(self, link: Link, rivals: list[Link]) -> bool:
        """Whether text may be carried over. `rivals` are of other conversations, and fit on the same basis."""
        if not self._is_ours(link):
            return False
        if link.head == self._head and self._extends(link):  # it holds nothing that this one lacks
            return True
        if link.head.system != self._head.system:
            systems = self._beside(link)
            if systems.differ_in_role or systems.are_unrelated:
                return False
        shared = self._shared_with(link)
        if any(message.role == "assistant" and has_call_id(message) for message in shared) and link.grown:
            return True
        if rivals or not shared:
            return False
        if is_named_caller(self._exchange, link.exchange):
            return True
        if not self._is_next_after(link, shared) or self._has_lookalike(link):
            return False
        # The log may lack the true predecessor, and many users open with one greeting or one suggested question.
        if self._distance(link):
            return self._signs_in(shared, link) >= _SIGNS_OF_ONE_USER
        return self._extends(link) or self._signs_in(shared, link) > 0

    def _has_lookalike(self, link: Link) -> bool:
        """Whether another conversation opened just so, under another prompt. A guess may have taken it as continued."""
        if last_of_role(link.request.messages, "assistant"):
            return False
        others = (other for other in self._known("whole", link.loose_key) if other.conversation != link.conversation)
        return any(
            other.head != link.head and self._is_ours(other) and (not link.reply or self._reply_fits(other, link.reply))
            for other in others
        )

    def _is_next_after(self, link: Link, shared: list[Message]) -> bool:
        """Whether nothing says that the link's conversation went another way."""
        if link.reply:
            return link.reply in shared and (is_unique(link.reply) or not self._lineage.is_continued(link))
        question = last_of_role(link.request.messages, "user")
        return not self._lineage.is_continued(link) and any(are_alike(question, ours) for ours in self._last("user"))

    def _signs_in(self, shared: list[Message], link: Link) -> int:
        """How many of these messages are no greeting, no answer to one, and no example that every call carries."""
        if not link.grown:
            latest = (
                link.reply,
                *takewhile(lambda message: message.role != "assistant", reversed(link.request.messages)),
            )
            shared = [message for message in shared if message in latest]
        questions = sum(message.role == "user" and not is_stock_phrase(message) for message in shared)
        replies = sum(message.role == "assistant" for message in shared)
        was_greeted = replies > 0 and self._opening is not None and is_stock_phrase(self._opening)
        return questions + replies - was_greeted

    def _shared_with(self, link: Link) -> list[Message]:
        """Those of the link's last messages, and its reply, that are among this request's last."""
        ours = {message.loose_key for message in islice(reversed(self._messages), _MESSAGES_COMPARED)}
        theirs = [link.reply, *islice(reversed(link.request.messages), _MESSAGES_COMPARED)]
        return [message for message in theirs if message and message.loose_key in ours]


# The surest first. The first tier that has a candidate decides.
_TIERS: tuple[tuple[Basis, Callable[[_LinkSearch, Message, Message], _Groups]], ...] = (
    (Basis.NEXT_TURN, _LinkSearch.next_turn),
    (Basis.SAME_TURN, _LinkSearch.same_turn),
    (Basis.CARRIES_REPLY, _LinkSearch.carries_reply),
    (Basis.SAME_QUESTION, _LinkSearch.same_question),
    (Basis.BRANCH, _LinkSearch.branch),
    (Basis.EARLIER_TURN, _LinkSearch.earlier_turn),
    (Basis.EARLIER_QUESTION, _LinkSearch.earlier_question),
    (Basis.REPEATS, _LinkSearch.repeats),
    (Basis.SAME_OPENING, _LinkSearch.same_opening),
    (Basis.OTHER_QUESTION, _LinkSearch.other_question),
    (Basis.REWORDED, _LinkSearch.reworded),
)
