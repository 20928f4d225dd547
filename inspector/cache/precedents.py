"""What other conversations offer a request: classifiers, RAG endpoints and first turns share a prefix across calls."""

from collections.abc import Iterator

from msgspec import Struct

from inspector.api.message import Block
from inspector.api.path import Path, prompt_order, spell
from inspector.api.tokens import size_of
from inspector.api.wording import common_start
from inspector.base.digest import chained, digest
from inspector.cache.divergence import contrast, differences
from inspector.cache.forecast import is_long_enough
from inspector.cache.keys import scope_of
from inspector.cache.reasons import Manner, Reason
from inspector.cache.shortfall import AcceptedRequest, Lookup, Shortfall, bad_timing, why_unread
from inspector.lineage.similarity import Systems, Variation, open_alike, outlines_of, variation_of
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt

_SHARED_TEXT = 1_000  # characters; the smallest prefix that any model caches is longer
_MATCHES_COMPARED = 2  # in `messages`: a comparison reads the whole prefix, and the last may be the question
_AGENTS_ON_ONE_TEMPLATE = 2  # two system prompts that are partly alike may be two agents; a third shows that one varies


class _Precedent(Struct, frozen=True):
    """The latest request that began in a certain way."""

    number: int
    variants: int  # how many conversations have begun so


class Precedents:
    """The first requests of conversations, indexed so that the work for a request does not grow with the log."""

    def __init__(self) -> None:
        self._by_prefix: dict[int, _Precedent] = {}
        self._by_outline: dict[int, _Precedent] = {}
        self._by_text_start: dict[int, tuple[_Precedent, Block]] = {}
        self._by_text_end: dict[int, tuple[_Precedent, Block]] = {}
        self._read_from: set[int] = set()  # the requests whose entries were read

    def note_read(self, writer: int) -> None:
        self._read_from.add(writer)

    def add(self, number: int, lookup: Lookup) -> None:
        places = _places(lookup.prompt)
        for place in places:
            key = lookup.keys.at(place)
            self._by_prefix[key] = _after(self._by_prefix.get(key), number)
        written = _unread(places, lookup)
        if not written:
            return
        by_path = _outlines(lookup.prompt, places)
        for key in {key for place in written for key in by_path[place.path]}:
            self._by_outline[key] = _after(self._by_outline.get(key), number)
        for place, key in _text_starts(places, written, lookup):
            known, _ = self._by_text_start.get(key, (None, None))
            self._by_text_start[key] = (_after(known, number), place.block)
        for place, key in _text_ends(written, lookup):
            known, _ = self._by_text_end.get(key, (None, None))
            self._by_text_end[key] = (_after(known, number), place.block)

    def longest_repeat(self, lookup: Lookup) -> tuple[Place, AcceptedRequest] | None:
        """The longest prefix that an earlier conversation began with too, cached or not."""
        for place in reversed(_places(lookup.prompt)):
            if precedent := self._by_prefix.get(lookup.keys.at(place)):
                return place, lookup.accepted[precedent.number]
        return None

    def shortfall(self, lookup: Lookup) -> Shortfall | None:
        """The most that a request which writes to the cache could have read instead."""
        places = _places(lookup.prompt)
        written = _unread(places, lookup)
        if not written:
            return None
        found = [
            _unread_entry(written, lookup),
            self._unmarked(lookup),
            self._nearly_the_same(places, written, lookup),
            self._same_start(places, written, lookup),
            self._same_end(written, lookup),
        ]
        return max(filter(None, found), key=lambda shortfall: shortfall.tokens, default=None)

    def _unmarked(self, lookup: Lookup) -> Shortfall | None:
        """The shortfall where whole blocks are shared, but the breakpoint comes after the part that varies."""
        repeat = self.longest_repeat(lookup)
        if repeat is None:
            return None
        place, earlier = repeat
        marked = lookup.forecast.writes[-1].path
        tokens = lookup.prompt.tokens(place)
        if earlier.reach is None or prompt_order(marked) <= prompt_order(place.path):
            return None
        if lookup.store.get(lookup.keys.at(place)) or not _is_worth_a_breakpoint(tokens, lookup):
            return None
        if self._may_be_another_agent(earlier, place, lookup):
            return None
        detail = f"the breakpoint is on a part that varies; what calls share ends at {spell(place.path)}"
        return _offer(earlier, [Reason("no-breakpoint", place.path, detail)], tokens, place, lookup)

    def _may_be_another_agent(self, earlier: AcceptedRequest, shared: Place, lookup: Lookup) -> bool:
        """Whether the two may be different agents, which share tools or a preamble but not their system prompt."""
        system = lookup.prompt.system
        if shared.path[0] == "messages" or not system.places:
            return False
        is_new_template = self._by_prefix[lookup.keys.at(shared)].variants < _AGENTS_ON_ONE_TEMPLATE
        if shared.path[0] == "tools":
            return is_new_template or not _open_alike(Prompt(earlier.exchange.request), lookup.prompt)
        own_tokens = system.end.tokens - shared.tokens
        return is_new_template and own_tokens >= _minimum(lookup)

    def _nearly_the_same(self, places: list[Place], written: list[Place], lookup: Lookup) -> Shortfall | None:
        """The shortfall where the prefix differs only by a clock, an id or a name, or by the order of its tools."""
        prompt = lookup.prompt
        worthwhile = [place for place in written if _is_worth_a_breakpoint(prompt.tokens(place), lookup)]
        if not worthwhile:
            return None
        by_path = _outlines(prompt, places)
        matches = []
        for place in worthwhile:
            if known := [self._by_outline[key] for key in by_path[place.path] if key in self._by_outline]:
                matches.append((place, max(known, key=lambda precedent: precedent.number)))
        in_head = [match for match in matches if match[0].path[0] != "messages"]
        in_messages = matches[len(in_head) :]
        for place, precedent in reversed(in_head + in_messages[-_MATCHES_COMPARED:]):
            if reasons := _accidental_differences(precedent, place, lookup):
                return _offer(lookup.accepted[precedent.number], reasons, prompt.tokens(place), place, lookup)
        return None

    def _same_start(self, places: list[Place], written: list[Place], lookup: Lookup) -> Shortfall | None:
        """The shortfall where one block holds both the fixed text and what varies."""
        for place, key in _text_starts(places, written, lookup):
            if key not in self._by_text_start:
                continue
            precedent, block = self._by_text_start[key]
            if block.key == place.block.key:
                continue
            if place.path[0] == "system" and precedent.variants < _AGENTS_ON_ONE_TEMPLATE:
                return None
            text = place.block.text()
            size, _ = size_of(place.block, lookup.prompt.tokenizer)
            varying_share = 1 - common_start(block.text(), text) / len(text)
            tokens = round(lookup.prompt.tokens(place) - varying_share * size)
            if not _is_worth_a_breakpoint(tokens, lookup):
                return None
            detail = f"the breakpoint is on a part that varies; what calls share ends inside {spell(place.path)}"
            reason = Reason(
                "no-breakpoint", place.path, detail, *contrast(block.text(), text), manner=Manner.INSIDE_BLOCK
            )
            return _offer(lookup.accepted[precedent.number], [reason], tokens, place, lookup)
        return None

    def _same_end(self, written: list[Place], lookup: Lookup) -> Shortfall | None:
        """The shortfall where what varies, such as a user's profile, stands before the fixed text of `system`."""
        prompt = lookup.prompt
        for place, key in _text_ends(written, lookup):
            precedent, block = self._by_text_end.get(key, (None, place.block))
            if precedent is None or precedent.variants < _AGENTS_ON_ONE_TEMPLATE:
                continue
            if precedent.number in self._read_from:  # a prompt that is used again is an agent's own
                continue
            text = place.block.text()
            size, _ = size_of(place.block, prompt.tokenizer)
            fixed = size * common_start(block.text()[::-1], text[::-1]) / len(text)
            varying = place.tokens - fixed
            tokens = round(prompt.tokens(place) - varying)
            # Agents may share a few closing rules, but most of each one's prompt is its own.
            if varying > fixed or not _is_worth_a_breakpoint(tokens, lookup):
                continue
            earlier = lookup.accepted[precedent.number]
            if reasons := differences(Prompt(earlier.exchange.request), prompt, place.path):
                return _offer(earlier, reasons, tokens, place, lookup)
        return None


def _after(known: _Precedent | None, number: int) -> _Precedent:
    return _Precedent(number=number, variants=known.variants + 1 if known else 1)


def _open_alike(old: Prompt, new: Prompt) -> bool:
    if not old.system.places:
        return False
    return open_alike(old.system.places[0].block.text(), new.system.places[0].block.text())


def _places(prompt: Prompt) -> list[Place]:
    """Where a shared prefix may end, in order."""
    tools = prompt.declared.section
    marked_tools = [place for place in tools.places[:-1] if place.path[1] in tools.marked] if tools.marked else []
    return [*marked_tools, *tools.places[-1:], *prompt.system.places, *prompt.message_places()]


def _unread(places: list[Place], lookup: Lookup) -> list[Place]:
    """The places that the request writes, and that are long enough to be cached by themselves."""
    forecast = lookup.forecast
    if not forecast.writes:
        return []
    start = prompt_order(forecast.hit.path) if forecast.hit else ()
    end = prompt_order(forecast.writes[-1].path)
    written = [place for place in places if start < prompt_order(place.path) <= end]
    return [place for place in written if is_long_enough(lookup.prompt, place)]


def _unread_entry(written: list[Place], lookup: Lookup) -> Shortfall | None:
    """The shortfall where the very same prefix was cached, but it is too late or too early to read it."""
    for place in reversed(written):
        entry = lookup.store.get(lookup.keys.at(place))
        reasons = why_unread(entry, place.path, lookup) if entry else []
        if entry and reasons:
            earlier = lookup.accepted[lookup.store.last_use(entry).number]
            return Shortfall(earlier, reasons, lookup.prompt.tokens(place), place)
    return None


def _offer(earlier: AcceptedRequest, reasons: list[Reason], tokens: int, place: Place, lookup: Lookup) -> Shortfall:
    entry = lookup.store.get(earlier.reach.key) if earlier.reach else None
    timing = bad_timing(entry, lookup) if entry else []
    return Shortfall(earlier, reasons + timing, tokens, place)


def _minimum(lookup: Lookup) -> int:
    request = lookup.prompt.request
    return (request.model or request.catalog.default).min_cache


def _is_worth_a_breakpoint(tokens: int, lookup: Lookup) -> bool:
    """Whether a shared prefix could be cached by itself.

    Where a shared breakpoint is read, it must also be most of what is written.
    """
    usage = lookup.forecast.usage
    gain = tokens - usage.read
    return gain >= _minimum(lookup) and (not usage.read or 2 * gain >= usage.write)


def _scope_key(prompt: Prompt) -> int:
    return digest(repr(scope_of(prompt)))


def _text_starts(places: list[Place], written: list[Place], lookup: Lookup) -> Iterator[tuple[Place, int]]:
    """Each long text that is written, with a key for its start and all that comes before it."""
    paths = {place.path for place in written}
    for at, place in enumerate(places):
        text = place.block.text()
        if len(text) > _SHARED_TEXT and place.path in paths:
            before = lookup.keys.at(places[at - 1]) if at else _scope_key(lookup.prompt)
            yield place, chained(before, digest(text[:_SHARED_TEXT]))


def _text_ends(written: list[Place], lookup: Lookup) -> Iterator[tuple[Place, int]]:
    """Each long text of `system` in a request that reads nothing, with a key for its end and the tools."""
    if lookup.forecast.hit:
        return
    prompt = lookup.prompt
    for place in written:
        text = place.block.text()
        if place.path[0] == "system" and len(text) > _SHARED_TEXT:
            before = chained(_scope_key(prompt), prompt.declared.section.loose_key)
            yield place, chained(before, digest(text[-_SHARED_TEXT:]))


def _accidental_differences(precedent: _Precedent, limit: Place, lookup: Lookup) -> list[Reason]:
    """All that differs up to `limit`, or nothing if any of it looks intended."""
    prompt = lookup.prompt
    old = Prompt(lookup.accepted[precedent.number].exchange.request)
    reasons = differences(old, prompt, limit.path)
    # Messages are meant to differ between calls, and so is what follows the last shared breakpoint.
    has_own_breakpoint = any(point.path == limit.path for point in prompt.explicit)
    may_differ = lookup.forecast.hit is not None and not has_own_breakpoint
    for reason in reasons:
        is_in_head = reason.cause in ("tools-changed", "system-changed")
        if not reason.volatile and (may_differ or not is_in_head):
            return []
    variation = variation_of(_text_up_to(old, limit), _text_up_to(prompt, limit))
    recurs = precedent.variants >= _AGENTS_ON_ONE_TEMPLATE
    if not recurs and Systems(old.request, prompt.request).differ_in_role:
        return []
    if variation is Variation.VALUES or (variation is Variation.FEW_WORDS and recurs):
        return reasons
    return []


# Telling one prompt with a varying value in it from the prompts of two agents


class _BlockOutlines(dict[int, tuple[int, int]]):
    """By the block's key. Every conversation under one system prompt asks for the same."""


def _outlines(prompt: Prompt, places: list[Place]) -> dict[Path, tuple[int, int]]:
    """For each place, two keys of the prefix that a clock, an id or the order of the tools does not change."""
    by_starts = chained(_scope_key(prompt), prompt.declared.names_key)
    by_ends = by_starts
    known = prompt.request.pool.memo(_BlockOutlines)
    found = {}
    for place in places:
        if place.path[0] != "tools":
            block = place.block
            if block.key not in known:
                known[block.key] = outlines_of(block)
            start, end = known[block.key]
            by_starts = chained(by_starts, start)
            by_ends = chained(by_ends, end)
        found[place.path] = (by_starts, by_ends)
    return found


def _text_up_to(prompt: Prompt, limit: Place) -> str:
    blocks = [place.block for place in prompt.places_back(limit.path)]
    return "\n".join(block.text() or block.text("description") for block in blocks)
