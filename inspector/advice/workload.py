"""The requests of a log as remedies see them: whole, in order, and each with the one that it continues."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.message import Message
from inspector.api.request import Request
from inspector.cache.entries import LIFETIMES
from inspector.lineage.similarity import Opening, agents_of
from inspector.prompt.head import declared_tools, system_prompt
from inspector.prompt.prompt import Prompt
from inspector.session.report import Report

_LEAST_GAPS = 2  # one is a log that begins in mid-conversation
_MANY_GAPS = 0.2  # of an agent's calls


class LoggedCall(Struct, frozen=True, eq=False, dict=True):
    """A call as remedies hand it on to each other.

    It is no `Report`: its request is replaced and its link redrawn without a new analysis, and `one_miss` makes one
    from a miss alone.
    """

    number: int
    exchange: Exchange  # its request is whole, even where the log's own continues a thread
    conversation: int
    continues: int | None
    billed: bool
    reads: bool = False  # from the cache, as it was sent
    firm: bool = False  # `continues` is no guess

    @classmethod
    def of(cls, report: Report) -> "LoggedCall":
        return cls(
            number=report.number,
            exchange=report.whole_exchange,
            conversation=report.conversation,
            continues=report.against,
            billed=report.billed,
            reads=report.usage.read > 0,
            firm=report.firm,
        )

    @property
    def request(self) -> Request:
        return self.exchange.request

    @cached_property
    def prompt(self) -> Prompt:
        return Prompt(self.request)

    @property
    def start(self) -> float | None:
        return self.exchange.started

    def seconds_since(self, earlier: "LoggedCall") -> float:
        """The time between the starts of the two. Without times in the log, no time passes, as in the simulation."""
        if self.start is None or earlier.start is None:
            return 0
        return self.start - earlier.start

    def sending(self, request: Request) -> "LoggedCall":
        return replace(self, exchange=replace(self.exchange, request=request))


def have_times(calls: Iterable[LoggedCall]) -> bool:
    """Whether the log gives the time of every call. Without them, nothing is known of pauses."""
    return all(call.start is not None for call in calls)


def have_usage(calls: Sequence[LoggedCall]) -> bool:
    """Whether the log gives the usage of at least half of the calls.

    Without it, a sample of busy traffic looks like quiet traffic: calls outside the log may read any entry.
    """
    return 2 * sum(call.exchange.usage is not None for call in calls) >= len(calls)


def may_end_before_pauses(calls: Sequence[LoggedCall]) -> bool:
    """Whether the calls are a short stretch of several conversations, with no gap that an hour's entry would bridge.

    Such a log may end while each of them pauses, so it cannot show that a 1-hour entry goes unread.
    """
    if not have_times(calls) or len({call.conversation for call in calls}) == 1:
        return False
    gaps = [call.seconds_since(earlier) for earlier, call in pairwise(calls)]
    return sum(gaps) < LIFETIMES["1h"] and max(gaps) <= LIFETIMES["5m"]


def can_be_rewritten(exchange: Exchange, request: Request) -> bool:
    """Whether remedies may work on the call.

    Token counts cost nothing, and a request that the log holds only in part cannot be priced.
    """
    return not (request.envelope.counting or exchange.approximate or request.continues_thread)


class Workload:
    def __init__(self, calls: Iterable[LoggedCall], spared: frozenset[int] = frozenset()) -> None:
        self._calls = {call.number: call for call in calls}
        self.spared = spared  # the calls of agents whose breakpoints are to stay as they are

    @classmethod
    def of(cls, reports: Sequence[Report]) -> "Workload":
        return cls(LoggedCall.of(report) for report in reports if can_be_rewritten(report.exchange, report.request))

    def __iter__(self) -> Iterator[LoggedCall]:
        return iter(self._calls.values())

    def __getitem__(self, number: int) -> LoggedCall:
        return self._calls[number]

    def parent(self, call: LoggedCall) -> LoggedCall | None:
        return self._calls.get(call.continues or 0)

    def links(self) -> Iterator[tuple[LoggedCall, LoggedCall]]:
        """Each call that continues another, after that other."""
        for call in self:
            if parent := self.parent(call):
                yield parent, call

    def without_guesses(self) -> "Workload":
        """The workload in which a call whose link is not firm begins a conversation.

        Only in that one may text be carried from one request into another.
        """
        calls: dict[int, LoggedCall] = {}
        for call in self:
            parent = calls.get(call.continues or 0) if call.firm else None
            if parent:
                calls[call.number] = replace(call, conversation=parent.conversation)
            else:
                calls[call.number] = replace(call, conversation=call.number, continues=None)
        return Workload(calls.values())

    def after(self, rewritten: Mapping[int, Request]) -> "Workload":
        """The workload with other requests in place of some, by their numbers."""
        calls = (call.sending(rewritten[call.number]) if call.number in rewritten else call for call in self)
        return Workload(calls, self.spared)

    def sparing(self, numbers: Iterable[int]) -> "Workload":
        return Workload(self, self.spared.union(numbers))

    def is_sample(self, calls: list[LoggedCall]) -> bool:
        """Whether many of the calls follow a turn that the log lacks."""
        return self._gaps(calls) >= max(_LEAST_GAPS, _MANY_GAPS * len(calls))

    def lacks_turns(self, calls: list[LoggedCall]) -> bool:
        return self._gaps(calls) >= _LEAST_GAPS

    def _gaps(self, calls: list[LoggedCall]) -> int:
        skipping = 0
        openings: Counter[int] = Counter()  # by last reply: examples recur from call to call, and real replies do not
        for call in calls:
            messages = call.request.messages
            parent = self.parent(call)
            if parent and (call.firm or _replies(parent.request.messages)):  # any first turn may be guessed
                skipping += len(_replies(messages[len(parent.request.messages) :])) > 1
            elif replies := _replies(messages):
                openings[replies[-1].loose_key] += 1
        return skipping + list(openings.values()).count(1)

    def agents(self) -> list[list[LoggedCall]]:
        """The calls, grouped by the code that seems to make them, since one rule has to serve all of an agent's calls.

        An agent is told by the model, tools and system prompt with which its conversations open.
        """
        openings: dict[int, Opening] = {}
        by_opening: defaultdict[Opening, list[LoggedCall]] = defaultdict(list)
        for call in self:
            if call.conversation not in openings:
                openings[call.conversation] = _opening(call.request)
            by_opening[openings[call.conversation]].append(call)
        agent_of = agents_of({opening: len(calls) for opening, calls in by_opening.items()})
        agents: defaultdict[Hashable, list[LoggedCall]] = defaultdict(list)
        for opening, calls in by_opening.items():
            agents[agent_of[opening]] += calls
        return [sorted(calls, key=lambda call: call.number) for calls in agents.values()]


def _replies(messages: Iterable[Message]) -> list[Message]:
    return [message for message in messages if message.role == "assistant"]


def _opening(request: Request) -> Opening:
    tools = declared_tools(request).section
    return Opening(model=request.model_id, tools=tools.loose_key, system=system_prompt(request).loose_key)
