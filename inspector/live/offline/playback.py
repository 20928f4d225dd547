"""Plays a log's replies back to an agent that may have changed since: offline, or until a rerun goes live."""

import json
from collections.abc import Hashable
from enum import Enum, auto

from msgspec import Struct

from inspector.api.message import Message
from inspector.api.request import Request
from inspector.api.wording import plural
from inspector.base.digest import digest
from inspector.base.errors import InputError
from inspector.base.values import as_list, as_object, as_text, dig, without
from inspector.lineage.similarity import Systems, is_same_task, overlap, task_words
from inspector.live.offline.answers import SimulatedAnswer
from inspector.live.offline.reply_limits import within_limits
from inspector.logs.log import Log
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.session.story import Story, new_messages

_LIMITS = ("max_tokens", "stop_sequences")


class _Traits(Struct, frozen=True):
    """What tells one request of a run from the others."""

    point: Hashable  # the last reply, and whether it asks for a compaction
    task: frozenset[str]  # the words of the opening
    question: frozenset[str]  # the words that the user has just added, if it brings no results

    @classmethod
    def of(cls, request: Request) -> "_Traits":
        replies = (message for message in reversed(request.messages) if message.role == "assistant")
        last_reply = next(replies, None)
        return cls(
            point=(_gist(last_reply) if last_reply else None, bool(request.get("compaction"))),
            task=task_words(request),
            question=_question(request),
        )

    def asks_the_same(self, other: "_Traits") -> bool:
        pairs = ((self.task, other.task), (self.question, other.question))
        return all(ours == theirs or is_same_task(ours, theirs) for ours, theirs in pairs)


def _gist(reply: Message) -> int:
    """A key of the words and calls of a reply, which a client keeps whatever it does to ids and thinking."""
    words = "".join(block.text() for block in reply.blocks if block.type == "text").split()
    calls = [[block.text("name"), block.fields.get("input")] for block in reply.blocks if block.type == "tool_use"]
    return digest(json.dumps([words, calls], sort_keys=True, default=str))


def _question(request: Request) -> frozenset[str]:
    added = [message for message in new_messages(request) if message.role == "user" and message.blocks]
    if not added or any("tool_result" in message.types for message in added):
        return frozenset()
    return frozenset(added[-1].blocks[-1].text().split())


def _tool_names(request: Request) -> set[str]:
    return {as_text(dig(tool, "name")) for tool in as_list(request.get("tools"))}


class _RecordedTurn(Struct, frozen=True, eq=False):
    report: Report
    traits: _Traits

    def is_for_agent_of(self, request: Request) -> bool:
        """Whether the agent still has the tools that the reply calls, and either its prompt or all its tools."""
        recorded = self.report.request
        tools = _tool_names(request)
        lacking = _tool_names(recorded) - tools
        if any(as_text(dig(block, "name")) in lacking for block in self.report.exchange.content):
            return False
        return tools == _tool_names(recorded) or not Systems(recorded, request).are_unrelated

    def likeness(self, request: Request, traits: _Traits) -> tuple[float, ...]:
        """How alike a request is to this one. The stronger signs come first, and the earlier turn breaks a tie."""
        recorded = self.report.request
        same = (recorded.get(name) == request.get(name) for name in ("system", "tools", "model"))
        words = (overlap(traits.task, self.traits.task), overlap(traits.question, self.traits.question))
        return *words, *same, -self.report.number

    def answer(self, request: Request) -> SimulatedAnswer:
        """The whole reply but its id, which a server may still know."""
        recorded = self.report.request
        body = without(as_object(self.report.exchange.response), "id")
        if recorded.model_id != request.model_id:
            body = without(body, "model")
        if all(recorded.get(name) == request.get(name) for name in _LIMITS):
            return SimulatedAnswer(body)  # it did fit, whatever we would estimate
        return within_limits(SimulatedAnswer(body), request)


class Playback:
    """Gives each reply of a log once, to a request that is at the same point of the same task."""

    def __init__(self, log: Log) -> None:
        self.name = log.name
        reports = list(Session().read(log))
        self.story = Story(reports)
        self._waiting: dict[Hashable, list[_RecordedTurn]] = {}  # by their `point`
        for report in reports:
            exchange = report.exchange
            is_reply = exchange.content or exchange.stop_reason
            if is_reply and not (exchange.failure or exchange.discarded):
                turn = _RecordedTurn(report, _Traits.of(report.request))
                self._waiting.setdefault(turn.traits.point, []).append(turn)
        if not self._waiting:
            raise InputError("this log holds no replies to play back")

    def next(self, request: Request) -> SimulatedAnswer | None:
        turn = self.turn_for(request)
        if turn is None:
            return None
        self.use_up(turn)
        return turn.answer(request)

    def turn_for(self, request: Request) -> _RecordedTurn | None:
        """The recorded turn that a whole request stands for."""
        traits = _Traits.of(request)
        due = (turn for turn in self._waiting.get(traits.point, ()) if turn.traits.asks_the_same(traits))
        fitting = (turn for turn in due if turn.is_for_agent_of(request))
        return max(fitting, key=lambda turn: turn.likeness(request, traits), default=None)

    def use_up(self, turn: _RecordedTurn) -> None:
        self._waiting[turn.traits.point].remove(turn)

    def has_left_before(self, number: int) -> bool:
        return any(turns[0].report.number < number for turns in self._waiting.values() if turns)


class Fate(Enum):
    """What becomes of a request in a rerun."""

    REPLAYED = auto()
    GOES_LIVE = auto()  # it is request N, or would be the first to be sent
    LIVE = auto()
    STRAY = auto()  # it comes before request N, and the log has no reply for it


class Rerun:
    """Answers the requests before number `live_from` from a log.

    The numbers are those of the log, so it does not matter in which order parallel conversations come this time.
    """

    def __init__(self, playback: Playback, live_from: int) -> None:
        if live_from > len(playback.story) + 1:
            held = plural(len(playback.story), "request")
            raise InputError(f"--live-from {live_from} is past the end of this log of {held}", file=playback.name)
        self.playback = playback
        self.live_from = live_from
        self.refused = 0  # how many calls were neither answered from the log nor sent
        self._has_come = False  # request N
        self._live_tasks: set[frozenset[str]] = set()

    @property
    def is_live(self) -> bool:
        """Whether the run has got to request N."""
        return self._has_come or not self.playback.has_left_before(self.live_from)

    def fate_of(self, request: Request) -> Fate:
        turn = self.playback.turn_for(request)
        if turn and turn.report.number < self.live_from:
            return Fate.REPLAYED
        if not (turn or self.is_live or task_words(request) in self._live_tasks):
            return Fate.STRAY
        if not self._live_tasks or (turn and turn.report.number == self.live_from):
            return Fate.GOES_LIVE
        return Fate.LIVE

    def take(self, request: Request) -> SimulatedAnswer | None:
        """Moves on past a request. Returns its recorded reply, or None if it is to be sent."""
        turn = self.playback.turn_for(request)
        if turn:
            self.playback.use_up(turn)
            if turn.report.number < self.live_from:
                return turn.answer(request)
            self._has_come |= turn.report.number == self.live_from
        self._live_tasks.add(task_words(request))
        return None
