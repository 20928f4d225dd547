"""Works out where an agent's breakpoints belong, from what its requests have in common."""

from collections import defaultdict
from enum import Enum, auto
from itertools import islice

from msgspec import Struct

from inspector.advice.edits import repeated_messages
from inspector.advice.markers import markable_places
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.models import Price
from inspector.api.path import Path
from inspector.cache.entries import LIFETIMES
from inspector.cache.keys import Keys
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt

_OPENING_BLOCKS = 200  # a prefix that conversations share, such as few-shot examples, is no longer than this
_CLEARLY_MORE = 1.1  # a second shared breakpoint has to earn its slot


class HistoryPolicy(Enum):
    """Where each request ends the part of its own messages that it caches."""

    NOWHERE = auto()
    AT_END = auto()
    WHERE_SETTLED = auto()  # at the last block that the next request repeats


class BreakpointPlan(Struct, frozen=True):
    ttl: str
    shared: tuple[Path, ...] = ()  # the same in every request
    policy: HistoryPolicy = HistoryPolicy.NOWHERE
    ends: dict[int, Path] = {}  # by call, what the policy marks
    bridges: dict[int, Path] = {}  # by call, the entry before it where that is too far back to be found
    gain: float = 0  # over no caching, in tokens times price


class _Prefix(Struct, frozen=True):
    path: Path
    key: int
    tokens: int  # 0 if it is too short to be cached


class _Profile(Struct, frozen=True):
    """The prefixes of one call at which a breakpoint could stand."""

    call: LoggedCall
    parent: LoggedCall | None
    shareable: list[_Prefix]
    end: _Prefix | None
    repeated: _Prefix | None  # the longest that ends in the parent's messages and is the same there
    out_of_reach: bool  # of a breakpoint at the end


class Planner:
    """An estimate is enough to choose by: the replay prices the choice."""

    def __init__(self, workload: Workload, calls: list[LoggedCall], price: Price) -> None:
        self._price = price
        self._profiles = {call.number: _profile(call, workload.parent(call)) for call in calls}

    def plan(self, ttl: str) -> BreakpointPlan:
        shared, shared_gain = self._shared(ttl)
        policy = self._policy()
        ends = self._ends(policy)
        gain = self._history_gain(ends, shared, ttl)
        if gain <= 0:
            return BreakpointPlan(ttl=ttl, shared=shared, gain=shared_gain)
        bridges = {}
        for number, profile in self._profiles.items():
            if policy is HistoryPolicy.AT_END and profile.out_of_reach and self._tokens_read(profile, ends, ttl):
                bridges[number] = ends[profile.call.continues or 0].path
        return BreakpointPlan(
            ttl=ttl,
            shared=shared,
            policy=policy,
            ends={number: end.path for number, end in ends.items()},
            bridges=bridges,
            gain=shared_gain + gain,
        )

    def _read_gain(self, tokens: int) -> float:
        return tokens * (self._price.input - self._price.read)

    def _write_loss(self, tokens: int, ttl: str) -> float:
        write = self._price.write_1h if ttl == "1h" else self._price.write_5m
        return tokens * (write - self._price.input)

    def _shared(self, ttl: str) -> tuple[tuple[Path, ...], float]:
        """The best place in the head, and the best in the opening messages if that is clearly better."""
        gains: defaultdict[Path, float] = defaultdict(float)
        last_use: dict[int, LoggedCall] = {}
        for profile in self._profiles.values():
            for prefix in profile.shareable:
                earlier = last_use.get(prefix.key)
                last_use[prefix.key] = profile.call
                if profile.repeated:  # it reads its own conversation's entry, which is longer
                    continue
                if earlier and profile.call.seconds_since(earlier) <= LIFETIMES[ttl]:
                    gains[prefix.path] += self._read_gain(prefix.tokens)
                else:
                    gains[prefix.path] -= self._write_loss(prefix.tokens, ttl)
        chosen = []
        best_gain = 0.0
        for in_messages in (False, True):
            paths = [path for path in gains if (path[0] == "messages") == in_messages]
            best = max(paths, key=gains.__getitem__, default=None)
            if best and gains[best] > _CLEARLY_MORE * best_gain:
                chosen.append(best)
                best_gain = gains[best]
        return tuple(chosen), best_gain

    def _policy(self) -> HistoryPolicy:
        """By what most requests do: the code cannot know of a rare edit in advance."""
        appends = edits = 0
        for profile in self._profiles.values():
            parent = self._profiles.get(profile.call.continues or 0)
            if parent and profile.repeated == parent.end:
                appends += 1
            elif parent and profile.repeated:
                edits += 1
        if edits > appends:
            return HistoryPolicy.WHERE_SETTLED
        return HistoryPolicy.AT_END

    def _ends(self, policy: HistoryPolicy) -> dict[int, _Prefix]:
        if policy is HistoryPolicy.AT_END:
            return {number: profile.end for number, profile in self._profiles.items() if profile.end}
        ends = {}
        for number, profile in self._profiles.items():
            if profile.parent and profile.repeated:
                ends[number] = profile.repeated  # unless a later call continues this one
                ends[profile.parent.number] = profile.repeated
        return ends

    def _history_gain(self, ends: dict[int, _Prefix], shared: tuple[Path, ...], ttl: str) -> float:
        """What breakpoints at `ends` gain beyond the shared ones."""
        gain = 0.0
        last = max(self._profiles)
        for number, profile in self._profiles.items():
            if number not in ends:
                continue
            floor = max((prefix.tokens for prefix in profile.shareable if prefix.path in shared), default=0)
            read = max(floor, self._tokens_read(profile, ends, ttl))
            gain += self._read_gain(read - floor)
            if number != last:  # the log ends before it could show whether that write is read
                gain -= self._write_loss(max(0, ends[number].tokens - read), ttl)
        return gain

    def _tokens_read(self, profile: _Profile, ends: dict[int, _Prefix], ttl: str) -> int:
        if not profile.parent or not profile.repeated or profile.repeated != ends.get(profile.parent.number):
            return 0
        if profile.call.seconds_since(profile.parent) <= LIFETIMES[ttl]:
            return profile.repeated.tokens
        return 0


class _Keyed:
    def __init__(self, call: LoggedCall) -> None:
        self.prompt = Prompt(call.request)
        self.keys = Keys(self.prompt)
        self._minimum = call.request.model.min_cache if call.request.model else 0

    def prefix(self, place: Place) -> _Prefix:
        tokens = self.prompt.tokens(place)
        return _Prefix(path=place.path, key=self.keys.at(place), tokens=tokens if tokens >= self._minimum else 0)


def _profile(call: LoggedCall, parent: LoggedCall | None) -> _Profile:
    keyed = _Keyed(call)
    prompt = keyed.prompt
    end = next(markable_places(prompt), None)
    repeated = _repeated(_Keyed(parent), keyed) if parent else None
    shareable = [*prompt.declared.section.places[-1:], *prompt.system.places]
    if parent is None and prompt.count:
        opening = markable_places(prompt, _last_block(prompt, min(prompt.count, _OPENING_BLOCKS) - 1))
        shareable += [place for place in islice(opening, _OPENING_BLOCKS) if place.path[0] == "messages"]
    in_reach = end and repeated and any(place.path == repeated.path for place in keyed.keys.window(end))
    return _Profile(
        call=call,
        parent=parent,
        shareable=[keyed.prefix(place) for place in shareable],
        end=keyed.prefix(end) if end else None,
        repeated=repeated,
        out_of_reach=repeated is not None and not in_reach,
    )


def _last_block(prompt: Prompt, index: int) -> Path:
    return ("messages", index, "content", len(prompt.request.messages[index].blocks))


def _repeated(old: _Keyed, new: _Keyed) -> _Prefix | None:
    count = min(old.prompt.count, new.prompt.count)
    if count == 0:
        return None
    first_unlike = min(repeated_messages(old.prompt.request.messages, new.prompt.request.messages), count - 1)
    for place in markable_places(old.prompt, _last_block(old.prompt, first_unlike)):
        if place.path[0] != "messages":
            break
        twin = next(new.prompt.places_back(place.path), None)
        if twin and new.keys.at(twin) == old.keys.at(place):
            return old.prefix(place)
        if int(place.path[1]) < first_unlike:  # the messages are the same, so the head or a setting differs
            break
    return None
