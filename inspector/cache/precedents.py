"""What other conversations offer a request: classifiers, RAG endpoints and first turns share a prefix across calls."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from inspector.api.digest import chained, digest
from inspector.api.message import Block
from inspector.api.path import Path, prompt_order, spell
from inspector.api.tokens import size_of
from inspector.api.wording import common_start
from inspector.cache.divergence import differences
from inspector.cache.edits import contrast
from inspector.cache.forecast import is_long_enough
from inspector.cache.keys import scope_of
from inspector.cache.reasons import Reason
from inspector.cache.shortfall import Earlier, Lookup, Shortfall, bad_timing, why_unread
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt

_WORD = re.compile(r"\w+(?:[@./:+-]\w+)*")  # a date, an id or an address is one word
_OUTLINE_WORDS = 40  # from the start of a text: enough to tell two prompts apart, and cheap on a long one
_OUTLINE_CHARACTERS = 2_000  # in which to look for them
_VARYING_WORDS = 16  # a date in words, a time, a name and a few ids; more is another prompt
_VARYING_SHARE = 0.1
_SHARED_START = 1_000  # characters; the smallest prefix that any model caches is longer
_AGENTS_ON_ONE_TEMPLATE = 2  # two system prompts that begin alike may be two agents; a third shows that the end varies
_MESSAGE_PLACES = 64  # of a first request; examples and documents come long before that


class _Template(Struct, frozen=True):
    """The latest block that began in a certain way."""

    number: int
    block: Block
    variants: int


class Precedents:
    """The first requests of conversations, indexed so that the work for a request does not grow with the log."""

    def __init__(self) -> None:
        self._by_prefix: dict[int, int] = {}  # request numbers
        self._by_outline: dict[int, int] = {}
        self._templates: dict[int, _Template] = {}

    def add(self, number: int, lookup: Lookup) -> None:
        places = _places(lookup.prompt)
        for place in places:
            self._by_prefix[lookup.keys.at(place)] = number
        if not lookup.forecast.writes:
            return
        written = _unread(places, lookup)
        outlines = _outlines(lookup.prompt, places)
        for place in written:
            self._by_outline[outlines[place.path]] = number
        for place, clue in _template_clues(places, written, lookup):
            known = self._templates.get(clue)
            variants = known.variants + (known.block.key != place.block.key) if known else 1
            self._templates[clue] = _Template(number, place.block, variants)

    def longest_repeat(self, lookup: Lookup) -> tuple[Place, Earlier] | None:
        """The longest prefix that an earlier conversation began with too, cached or not."""
        for place in reversed(_places(lookup.prompt)):
            if number := self._by_prefix.get(lookup.keys.at(place)):
                return place, lookup.accepted[number]
        return None

    def shortfall(self, lookup: Lookup) -> Shortfall | None:
        """The most that a request which writes to the cache could have read instead."""
        if not lookup.forecast.writes:
            return None
        places = _places(lookup.prompt)
        written = _unread(places, lookup)
        found = [
            _unread_entry(written, lookup),
            self._unmarked(lookup),
            self._nearly_the_same(places, written, lookup),
            self._same_start(places, written, lookup),
        ]
        return max(filter(None, found), key=lambda shortfall: shortfall.tokens, default=None)

    def _unmarked(self, lookup: Lookup) -> Shortfall | None:
        """Whole blocks are shared, but the breakpoint comes after the part that varies."""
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
        detail = f"the breakpoint is on a part that varies; what calls share ends at {spell(place.path)}"
        return _offer(earlier, [Reason("no-breakpoint", place.path, detail)], tokens, place, lookup)

    def _nearly_the_same(self, places: list[Place], written: list[Place], lookup: Lookup) -> Shortfall | None:
        """The prefix differs only by a clock, an id or a name, or by the order of its tools."""
        prompt = lookup.prompt
        if lookup.forecast.hit:  # what differs after the last shared breakpoint is no miss, unless it has its own
            marked = {point.path for point in prompt.explicit}
            written = [place for place in written if place.path in marked]
        outlines = _outlines(prompt, places) if written else {}
        for place in reversed(written):
            earlier = lookup.accepted.get(self._by_outline.get(outlines[place.path], 0))
            if earlier is None or not _is_worth_a_breakpoint(prompt.tokens(place), lookup):
                continue
            old = Prompt(earlier.exchange.request)
            reasons = differences(old, prompt, place.path)
            if reasons and all(map(_may_be_an_accident, reasons)) and _few_words_differ(old, prompt, place):
                return _offer(earlier, reasons, prompt.tokens(place), place, lookup)
        return None

    def _same_start(self, places: list[Place], written: list[Place], lookup: Lookup) -> Shortfall | None:
        """One block holds both the fixed text and what varies."""
        for place, clue in _template_clues(places, written, lookup):
            known = self._templates.get(clue)
            if known is None or known.block.key == place.block.key:
                continue
            if place.path[0] == "system" and known.variants < _AGENTS_ON_ONE_TEMPLATE:
                return None
            text = place.block.text()
            varying_share = 1 - common_start(known.block.text(), text) / len(text)
            tokens = round(
                lookup.prompt.tokens(place) - varying_share * size_of(place.block, lookup.prompt.tokenizer)[0]
            )
            if not _is_worth_a_breakpoint(tokens, lookup):
                return None
            detail = f"the breakpoint is on a part that varies; what calls share ends inside {spell(place.path)}"
            reason = Reason("no-breakpoint", place.path, detail, *contrast(known.block.text(), text))
            return _offer(lookup.accepted[known.number], [reason], tokens, place, lookup)
        return None


def _places(prompt: Prompt) -> list[Place]:
    """Where a shared prefix may end, in order."""
    tools = prompt.declared.section
    marked_tools = [place for place in tools.places[:-1] if place.block.marker is not None] if tools.marked else []
    in_messages = islice(prompt.message_places(), _MESSAGE_PLACES)
    return [*marked_tools, *tools.places[-1:], *prompt.system.places, *in_messages]


def _unread(places: list[Place], lookup: Lookup) -> list[Place]:
    """Those that the request writes, and that are long enough to be cached by themselves."""
    hit = lookup.forecast.hit
    start = prompt_order(hit.path) if hit else ()
    end = prompt_order(lookup.forecast.writes[-1].path)
    written = [place for place in places if start < prompt_order(place.path) <= end]
    return [place for place in written if is_long_enough(lookup.prompt, place)]


def _unread_entry(written: list[Place], lookup: Lookup) -> Shortfall | None:
    """The very same prefix was cached, but it is too late or too early to read it."""
    for place in reversed(written):
        entry = lookup.store.get(lookup.keys.at(place))
        reasons = why_unread(entry, place.path, lookup) if entry else []
        if entry and reasons:
            earlier = lookup.accepted[lookup.store.last_use(entry).number]
            return Shortfall(earlier, reasons, lookup.prompt.tokens(place), place)
    return None


def _offer(earlier: Earlier, reasons: list[Reason], tokens: int, place: Place, lookup: Lookup) -> Shortfall:
    entry = lookup.store.get(earlier.reach.key) if earlier.reach else None
    timing = bad_timing(entry, lookup) if entry else []
    return Shortfall(earlier, reasons + timing, tokens, place)


def _is_worth_a_breakpoint(tokens: int, lookup: Lookup) -> bool:
    """It could be cached by itself. Where a shared breakpoint is read, it must also be most of what is written."""
    model = lookup.prompt.request.model or lookup.prompt.request.catalog.default
    usage = lookup.forecast.usage
    gain = tokens - usage.read
    return gain >= model.min_cache and (not usage.read or 2 * gain >= usage.write)


def _outline(block: Block) -> int:
    """The first ordinary words of a text, which leaves out dates, ids and names. Other blocks count whole."""
    if block.type != "text":
        return block.loose_key
    words = _WORD.findall(block.text(), 0, _OUTLINE_CHARACTERS)
    ordinary = (word for word in words if word.isalpha() and not word[0].isupper())
    return digest(" ".join(islice(ordinary, _OUTLINE_WORDS)))


def _outlines(prompt: Prompt, places: list[Place]) -> dict[Path, int]:
    """For each place's path, a key that a clock, an id or the order of the tools does not change."""
    key = chained(digest(repr(scope_of(prompt))), prompt.declared.names_key)
    outlines: dict[Path, int] = {}
    for place in places:
        if place.path[0] != "tools":
            key = chained(key, _outline(place.block))
        outlines[place.path] = key
    return outlines


def _template_clues(places: list[Place], written: list[Place], lookup: Lookup) -> Iterator[tuple[Place, int]]:
    """Each long text that is written, with a key for its start and all that comes before it."""
    before = digest(repr(scope_of(lookup.prompt)))
    paths = {place.path for place in written}
    for place in places:
        text = place.block.text()
        if len(text) > _SHARED_START and place.path in paths:
            yield place, chained(before, digest(text[:_SHARED_START]))
        before = lookup.keys.at(place)


def _may_be_an_accident(reason: Reason) -> bool:
    """Messages are meant to differ between calls, and so are the settings of two agents."""
    if reason.cause == "history-changed":
        return reason.volatile
    return reason.cause in ("tools-changed", "system-changed")


def _few_words_differ(old: Prompt, new: Prompt, limit: Place) -> bool:
    old_words = _words_up_to(old, limit)
    new_words = _words_up_to(new, limit)
    differing = (old_words - new_words) + (new_words - old_words)
    if any(word.isalpha() and word.islower() for word in differing):  # prose that differs is another agent's
        return False
    allowed = min(_VARYING_WORDS, _VARYING_SHARE * new_words.total())
    return differing.total() <= 2 * allowed


def _words_up_to(prompt: Prompt, limit: Place) -> Counter[str]:
    words: Counter[str] = Counter()
    for place in prompt.places_back(limit.path):
        words.update(_WORD.findall(place.block.text() or place.block.text("description")))
    return words
