"""Plays a log's replies back to an agent that may have changed since, each conversation in its own order."""

from collections import deque

from msgspec import Struct

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.values import as_object
from inspector.live.offline.answers import SimulatedAnswer
from inspector.logs.log import Log
from inspector.session.report import Report
from inspector.session.session import Session

_PLAYED_FIELDS = ("content", "stop_reason", "stop_sequence", "stop_details")
_ALIKE = 0.5  # of the words of two openings: a date or a path in a prompt changes far fewer
_WORDS_COMPARED = 500  # a pasted document would drown the words of the task


class _Traits(Struct, frozen=True):
    """What tells the requests of one conversation from those of another."""

    last_reply: int | None
    words: frozenset[str]  # of the opening
    system: bytes
    tools: bytes

    @classmethod
    def of(cls, request: Request) -> "_Traits":
        replies = (message for message in reversed(request.messages) if message.role == "assistant")
        last_reply = next(replies, None)
        return cls(
            last_reply=last_reply.loose_key if last_reply else None,
            words=frozenset(request.opening_words.split()[:_WORDS_COMPARED]),
            system=_field_bytes(request, "system"),
            tools=_field_bytes(request, "tools"),
        )


def _field_bytes(request: Request, name: str) -> bytes:
    if name in request.fields:
        return request.field_bytes(name)
    return b""


class _Likeness(Struct, frozen=True, order=True):
    """Between a request and a recorded one. The stronger signs come first."""

    same_last_reply: bool
    shared_words: float
    same_system: bool
    same_tools: bool

    @classmethod
    def between(cls, ours: _Traits, theirs: _Traits) -> "_Likeness":
        return cls(
            same_last_reply=ours.last_reply == theirs.last_reply,
            shared_words=len(ours.words & theirs.words) / max(1, len(ours.words | theirs.words)),
            same_system=bool(ours.system) and ours.system == theirs.system,
            same_tools=bool(ours.tools) and ours.tools == theirs.tools,
        )


class _RecordedTurn(Struct, frozen=True):
    traits: _Traits
    answer: SimulatedAnswer

    @classmethod
    def of(cls, report: Report) -> "_RecordedTurn":
        response = as_object(report.exchange.response)
        body = {key: response[key] for key in _PLAYED_FIELDS if key in response}
        return cls(traits=_Traits.of(report.request), answer=SimulatedAnswer(body))


class Playback:
    def __init__(self, log: Log) -> None:
        conversations: dict[int, deque[_RecordedTurn]] = {}
        for report in Session().read(log):
            if report.exchange.content and not report.exchange.failure:
                conversations.setdefault(report.conversation, deque()).append(_RecordedTurn.of(report))
        if not conversations:
            raise InputError("this log holds no replies to play back")
        self._conversations = list(conversations.values())

    def next(self, request: Request) -> SimulatedAnswer | None:
        ours = _Traits.of(request)
        candidates = [turns for turns in self._conversations if turns and self._fits(ours, turns[0].traits)]
        if not candidates:
            return None
        best = max(candidates, key=lambda turns: _Likeness.between(ours, turns[0].traits))
        return best.popleft().answer

    def _fits(self, ours: _Traits, theirs: _Traits) -> bool:
        """A call that yesterday's agent did not make must not take the reply of another."""
        likeness = _Likeness.between(ours, theirs)
        if ours.last_reply is not None:
            return likeness.same_last_reply or likeness.shared_words >= _ALIKE
        if theirs.last_reply is not None:
            return False
        only_one = len(self._conversations) == 1
        return likeness.shared_words >= _ALIKE or likeness.same_system or likeness.same_tools or only_one
