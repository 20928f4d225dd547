"""Works out where an agent's breakpoints belong, as a rule that its code can apply to each request by itself."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, takewhile

from msgspec import Struct

from inspector.advice.rewriting import markable_places
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.edits import repeated_messages
from inspector.api.models import Price
from inspector.api.path import Path, prompt_order
from inspector.cache.entries import LIFETIMES
from inspector.cache.keys import Keys
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt

_OPENING_BLOCKS = 200  # a prefix that conversations share, such as few-shot examples, is no longer than this
_CLEARLY_MORE = 1.1  # a second shared breakpoint has to earn its slot
_MOST = 0.9  # of an agent's requests: its code cannot know of a rare edit in advance


class BreakpointPlan(Struct, frozen=True):
    ttl: str
    shared: tuple[Path, ...] = ()  # the same in every request
    from_end: int = 0  # which of the user's blocks ends the cached history: 1 is the last, and 0 is none
    bridges: bool = False  # the user's message before is marked too, since some turns are too long to look back over
    gain: float = 0  # over no caching, in tokens times price


class _Prefix(Struct, frozen=True):
    path: Path
    key: int
    tokens: int  # 0 if it is too short to be cached


class _Keyed:
    def __init__(self, call: LoggedCall) -> None:
        self.prompt = call.prompt
        self.keys = Keys(self.prompt)
        self._minimum = call.request.model.min_cache if call.request.model else 0

    def prefix(self, place: Place) -> _Prefix:
        tokens = self.prompt.tokens(place)
        return _Prefix(path=place.path, key=self.keys.at(place), tokens=tokens if tokens >= self._minimum else 0)


class _Profile(Struct, frozen=True):
    """The prefixes of one call at which a breakpoint could stand."""

    call: LoggedCall
    parent: LoggedCall | None
    shareable: list[_Prefix]
    repeated: _Prefix | None  # the longest that ends in the parent's messages and is the same there
    settled_from_end: int  # the last of the parent's user blocks within that, counted from its end
    out_of_reach: bool  # of a breakpoint at the end


def user_places(prompt: Prompt) -> Iterator[Place]:
    """The blocks of the user's messages, last first. Unlike a reply's, every one of them can take a marker."""
    for place in prompt.places_back():
        if place.path[0] != "messages":
            return
        if prompt.request.messages[int(place.path[1])].role == "user":
            yield place


def history_end(prompt: Prompt, from_end: int) -> Place | None:
    """The user's block at that count from the end, if there are so many."""
    return next(islice(user_places(prompt), from_end - 1, None), None)


def _has_place(prompt: Prompt, path: Path) -> bool:
    """Whether there is a block at the path that can take a marker."""
    if path[0] == "messages" and int(path[1]) >= prompt.count:
        return False
    place = next(markable_places(prompt, path), None)
    return place is not None and place.path == path


class Planner:
    """Chooses the places for one agent's breakpoints.

    An estimate is enough to choose by: the replay prices the choice.
    """

    def __init__(self, workload: Workload, calls: list[LoggedCall], price: Price) -> None:
        self._price = price
        self._profiles = {call.number: _profile(call, workload.parent(call)) for call in calls}

    def plan(self, ttl: str) -> BreakpointPlan:
        shared, shared_gain = self._shared(ttl)
        from_end = self._from_end()
        ends = self._ends(from_end)
        gain = self._history_gain(ends, shared, ttl)
        if gain <= 0:
            return BreakpointPlan(ttl=ttl, shared=shared, gain=shared_gain)
        far = (profile for profile in self._profiles.values() if profile.out_of_reach)
        bridges = from_end == 1 and any(self._tokens_read(profile, ends, ttl) for profile in far)
        return BreakpointPlan(ttl=ttl, shared=shared, from_end=from_end, bridges=bridges, gain=shared_gain + gain)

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
            better = [path for path in paths if gains[path] > _CLEARLY_MORE * best_gain]
            best = next(filter(self._is_in_every_call, sorted(better, key=gains.__getitem__, reverse=True)), None)
            if best:
                chosen.append(best)
                best_gain = gains[best]
        return tuple(chosen), best_gain

    def _is_in_every_call(self, path: Path) -> bool:
        return all(_has_place(profile.call.prompt, path) for profile in self._profiles.values())

    def _from_end(self) -> int:
        """How far from the end the history's breakpoint belongs.

        The end itself where most requests only append. Otherwise, far enough back for nearly all that edit.
        """
        counts = sorted(profile.settled_from_end for profile in self._profiles.values() if profile.repeated)
        if not counts or 2 * counts.count(1) >= len(counts):
            return 1
        return counts[int(_MOST * (len(counts) - 1))]

    def _ends(self, from_end: int) -> dict[int, _Prefix]:
        ends = {}
        for number, profile in self._profiles.items():
            keyed = _Keyed(profile.call)
            if place := history_end(keyed.prompt, from_end):
                ends[number] = keyed.prefix(place)
        return ends

    def _history_gain(self, ends: dict[int, _Prefix], shared: tuple[Path, ...], ttl: str) -> float:
        """What breakpoints at `ends` gain beyond the shared ones."""
        gain = 0.0
        # The log may end before it could show that these calls' writes are read.
        continuing = {number for number, profile in self._profiles.items() if profile.parent}
        continued = {profile.call.continues for profile in self._profiles.values()}
        last_turns = {max(self._profiles), *(continuing - continued)}
        for number, profile in self._profiles.items():
            if number not in ends:
                continue
            floor = max((prefix.tokens for prefix in profile.shareable if prefix.path in shared), default=0)
            read = max(floor, self._tokens_read(profile, ends, ttl))
            gain += self._read_gain(read - floor)
            if number not in last_turns:
                gain -= self._write_loss(max(0, ends[number].tokens - read), ttl)
        return gain

    def _tokens_read(self, profile: _Profile, ends: dict[int, _Prefix], ttl: str) -> int:
        written = ends.get(profile.parent.number) if profile.parent else None
        if not (profile.parent and profile.repeated and written):
            return 0
        is_repeated = prompt_order(written.path) <= prompt_order(profile.repeated.path)
        if is_repeated and profile.call.seconds_since(profile.parent) <= LIFETIMES[ttl]:
            return written.tokens
        return 0


def _profile(call: LoggedCall, parent: LoggedCall | None) -> _Profile:
    keyed = _Keyed(call)
    prompt = keyed.prompt
    end = next(markable_places(prompt), None)
    earlier = _Keyed(parent) if parent else None
    repeated = _repeated(earlier, keyed) if earlier else None
    shareable = [*prompt.declared.section.places[-1:], *prompt.system.places]
    if parent is None and prompt.count:
        opening = markable_places(prompt, _last_block(prompt, min(prompt.count, _OPENING_BLOCKS) - 1))
        shareable += [place for place in islice(opening, _OPENING_BLOCKS) if place.path[0] == "messages"]
    in_reach = end and repeated and any(place.path == repeated.path for place in keyed.keys.window(end))
    return _Profile(
        call=call,
        parent=parent,
        shareable=[keyed.prefix(place) for place in shareable],
        repeated=repeated,
        settled_from_end=1 + _user_blocks_after(earlier.prompt, repeated.path) if earlier and repeated else 0,
        out_of_reach=repeated is not None and not in_reach,
    )


def _user_blocks_after(prompt: Prompt, path: Path) -> int:
    later = takewhile(lambda place: prompt_order(place.path) > prompt_order(path), user_places(prompt))
    return len(list(later))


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
