"""Follows an agent's calls from request to request, so that each is judged once, however often a history repeats it."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from inspector.api.identity import normal
from inspector.api.message import as_blocks, is_error_result, is_tool_call
from inspector.api.path import Path
from inspector.base.values import Json, Object, as_text, dig
from inspector.prompt.prompt import Prompt
from inspector.prompt.steps import Result

_LONGEST_CYCLE = 4  # rounds


class Answered(Struct, frozen=True):
    """A call with its result."""

    call: Object
    result: Object
    call_path: Path = ()  # both are empty in a reply, which has no place in the request
    result_path: Path = ()
    seen_in_reply: bool = False  # the call was judged when it was made

    @property
    def name(self) -> str:
        return as_text(self.call.get("name"))

    @property
    def is_clients(self) -> bool:
        return self.result.get("type") == "tool_result"

    @property
    def text(self) -> str:
        """The result's text, or the code of a server tool's error."""
        content = self.result.get("content")
        parts = [as_text(dig(part, "text")) for part in as_blocks(content)]
        return as_text(dig(content, "error_code")) or "\n".join(parts)

    @property
    def failed(self) -> bool:
        return is_error_result(self.result)

    @property
    def is_empty(self) -> bool:
        content = self.result.get("content")
        if not isinstance(content, str | list | None):
            return False
        return all(dig(part, "type") == "text" and _is_blank(dig(part, "text")) for part in as_blocks(content))

    def repeats(self, other: "Answered") -> bool:
        """Whether both are the same call with the same result, apart from their ids."""
        if self.name != other.name or self.call.get("input") != other.call.get("input"):
            return False
        return bool(normal(as_blocks(self.result.get("content"))) == normal(as_blocks(other.result.get("content"))))


def _is_blank(text: Json) -> bool:
    words = as_text(text)
    return not words or words.isspace()


class Loop(Struct, frozen=True):
    """A run of rounds, each of which repeats the one that came `period` rounds before it."""

    first_call: str  # its id, which tells this loop from others
    period: int
    rounds: int

    @property
    def times(self) -> int:
        return self.rounds // self.period


class Round(Struct, frozen=True, eq=False):
    """The calls of one assistant turn, with what the client answered."""

    calls: list[Answered]
    earlier: "Round | None"  # the one just before, unless the user has spoken since
    loops: dict[int, Loop]  # that it is part of so far, by their period

    def latest(self, count: int) -> list["Round"]:
        """This round and those before it, newest first, up to `count` in all."""
        rounds = [self]
        while len(rounds) < count and rounds[-1].earlier:
            rounds.append(rounds[-1].earlier)
        return rounds


def _round_after(earlier: Round | None, calls: list[Answered]) -> Round:
    loops = {}
    before = earlier.latest(_LONGEST_CYCLE) if earlier else []
    for period, other in enumerate(before, start=1):
        if len(calls) == len(other.calls) and all(any(map(call.repeats, other.calls)) for call in calls):
            begun = Loop(first_call=as_text(other.calls[0].call.get("id")), period=period, rounds=period)
            loop = before[0].loops.get(period, begun)
            loops[period] = Loop(first_call=loop.first_call, period=period, rounds=loop.rounds + 1)
    return Round(calls=calls, earlier=earlier, loops=loops)


class News(Struct, frozen=True):
    """What an exchange shows of calls and results that no earlier one of its log has shown."""

    answered: list[Answered]  # in the request, and then the server's in the reply
    rounds: list[Round]


class _Seen(Struct, frozen=True):
    result_key: int
    latest_round: Round | None


class CallWatch:
    """The calls that one session has seen. They are known by their ids, which outlast the trimming of a history."""

    def __init__(self) -> None:
        self._seen: dict[str, _Seen] = {}
        self._awaited: set[str] = set()  # made in a reply, and not yet seen with a result in a request

    def add(self, prompt: Prompt, reply: list[Object]) -> News:
        """What is new in a request and its reply. The work is in proportion to that, and not to the history."""
        new, latest = self._unseen(prompt)
        answered = []
        rounds = []
        for turn_end, together in groupby(new, lambda pair: _last_assistant(prompt, pair.result_path)):
            pairs = list(together)
            if clients := [pair for pair in pairs if pair.is_clients]:
                latest = _round_after(latest if _follows_results(prompt, turn_end) else None, clients)
                rounds.append(latest)
            for pair in pairs:
                self._seen[as_text(pair.call.get("id"))] = _Seen(_result_key(prompt, pair.result_path), latest)
            answered += [pair for pair in pairs if pair.is_clients or not pair.seen_in_reply]
        self._awaited.update(as_text(block.get("id")) for block in reply if is_tool_call(block))
        return News(answered=[*answered, *_answered_by_server(prompt, reply)], rounds=rounds)

    def _unseen(self, prompt: Prompt) -> tuple[list[Answered], Round | None]:
        """The results at the end of a history that no request has had, oldest first, and the round before them."""
        new: list[Answered] = []
        results = prompt.step.results
        while results and self._is_new(results.last, prompt):
            call = results.last.call
            pair = Answered(
                call=call.block.fields,
                result=prompt.request.get(*results.last.path),
                call_path=call.path,
                result_path=results.last.path,
                seen_in_reply=call.id in self._awaited,
            )
            new.append(pair)
            self._awaited.discard(call.id)
            results = results.earlier
        return new[::-1], self._seen[results.last.call.id].latest_round if results else None

    def _is_new(self, result: Result, prompt: Prompt) -> bool:
        seen = self._seen.get(result.call.id)
        if seen is None or result.call.id in self._awaited:  # a mock may give every call the same id
            return True
        # An older result that differs has been pruned. The latest was answered anew, as on another branch.
        is_latest = int(result.path[1]) > prompt.step.last_assistant
        return is_latest and seen.result_key != _result_key(prompt, result.path)


def _result_key(prompt: Prompt, path: Path) -> int:
    return prompt.request.messages[int(path[1])].blocks[int(path[3])].loose_key


def _last_assistant(prompt: Prompt, path: Path) -> int:
    """The last assistant message up to a place."""
    return prompt.steps[int(path[1]) + 1].last_assistant


def _follows_results(prompt: Prompt, turn_end: int) -> bool:
    """Whether an assistant turn came after tool results, and not after a new prompt."""
    start = turn_end
    while start and prompt.steps[start].speaker == "assistant":
        start -= 1
    return bool(prompt.steps[start].calls.answered)


def _answered_by_server(prompt: Prompt, reply: list[Object]) -> Iterator[Answered]:
    calls = {call.id: call.block.fields for call in prompt.step.calls.server.values()}
    for block in reply:
        if is_tool_call(block):
            calls[as_text(block.get("id"))] = block
        elif call := calls.get(as_text(block.get("tool_use_id"))):
            yield Answered(call=call, result=block, seen_in_reply=True)
