"""How many tokens each part of a prompt takes, and which parts the cache reads and writes."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Usage
from inspector.api.path import SYSTEM, TOOLS, Path, block_number, index_in, prompt_order, section_of
from inspector.api.wording import about
from inspector.cache.forecast import Forecast
from inspector.prompt.place import ORIGIN, Place
from inspector.prompt.prompt import Prompt

CacheUse: TypeAlias = Literal["read", "written", "uncached"]

_TOLERANCE = 1.15  # a prefix may be estimated at so much above the recorded tokens that it stands for

_FRAMING = 8  # tokens: no more than the start of a turn takes


# Which parts of a prompt are read from the cache, and which are written to it.


class CacheExtent(Struct, frozen=True):
    read_to: Path | None = None
    written_to: Path | None = None

    @classmethod
    def of(cls, prompt: Prompt, forecast: Forecast, recorded: Usage | None) -> "CacheExtent":
        """How far a request read and wrote the cache.

        The record outranks the forecast. It gives only tokens, so the prefix is the longest that they cover.
        """
        hit = forecast.hit
        if recorded is None:
            return cls(read_to=hit.path if hit else None, written_to=forecast.reach.path if forecast.reach else None)
        sizes = {point.path: prompt.tokens(point.place) for point in prompt.breakpoints if point.place}
        last_breakpoint = max(sizes, key=prompt_order, default=None)
        if not recorded.write:
            return cls(read_to=last_breakpoint if recorded.read else None)
        # Something was written, so the read ended before the last breakpoint.
        ends = {path: size for path, size in sizes.items() if path != last_breakpoint}
        if hit and hit.path != last_breakpoint:
            ends[hit.path] = prompt.tokens(next(prompt.places_back(hit.path), None))
        covered = [path for path, size in ends.items() if size <= recorded.read * _TOLERANCE]
        return cls(read_to=max(covered, key=prompt_order, default=None), written_to=last_breakpoint)

    def use_of(self, path: Path) -> CacheUse:
        if path[:1] not in (("tools",), ("system",), ("messages",)):
            return "uncached"
        order = prompt_order(path)
        if self.read_to and order <= prompt_order(self.read_to):
            return "read"
        if self.written_to and order <= prompt_order(self.written_to):
            return "written"
        return "uncached"


# Sizes. Those above a breakpoint add up to the size at it.


def size_label(prompt: Prompt, path: Path) -> str:
    """The size of a block, a tool or a whole section. `?` and `+` stand for what cannot be sized.

    A log's page stores a row once for all its requests, so `page/stepper.js` words its sizes, and must agree.
    """
    extent = _extent(prompt, path)
    if extent is None:
        return ""
    start, end = extent
    tokens = max(0, prompt.tokens(end) - _tokens_at(prompt, start))
    unknown = prompt.estimate(end)[1] - (prompt.estimate(start)[1] if start else 0)
    if unknown <= 0:
        return about(tokens)
    if prompt.calibration.per_unknown:  # the record tells what all such parts take together
        return about(tokens)
    if tokens > _FRAMING:
        return f"{about(tokens)}+"
    return "?"


def plain_estimate(prompt: Prompt, path: Path) -> tuple[float, int] | None:
    """The tokens of a part before they are fitted to the record, and how many things of unknown size it holds."""
    extent = _extent(prompt, path)
    if extent is None:
        return None
    start, end = extent
    tokens, unknown = prompt.estimate(end)
    tokens_before, unknown_before = prompt.estimate(start) if start else (0, 0)
    return max(0, tokens - tokens_before), max(0, unknown - unknown_before)


def position_of(path: Path, places: Sequence[Place]) -> int | None:
    """Which of a section's places is that of a block. None if the block is not in the prompt."""
    position = bisect_left(places, path, key=lambda place: place.path)
    is_there = position < len(places) and places[position].path == path
    if is_there:
        return position
    return None


def _tokens_at(prompt: Prompt, place: Place | None) -> int:
    if place is None:
        return round(prompt.calibration.offset)
    return prompt.tokens(place)


def _extent(prompt: Prompt, path: Path) -> tuple[Place | None, Place] | None:
    """The place just before a part, and the place at its end."""
    section = section_of(path)
    places = _places(prompt, section)
    if not places:
        return None
    if block_number(path) is None:
        return _start_of(prompt, section), places[-1]
    position = position_of(path, places)
    if position is None:
        return None
    if places[position] is prompt.step.compaction:
        return _end_of_head(prompt), places[position]
    if position:
        return places[position - 1], places[position]
    if section == TOOLS:  # the API's preamble on using tools is no part of the first one
        return replace(ORIGIN, path=TOOLS), places[0]
    return _start_of(prompt, section), places[0]


def _places(prompt: Prompt, section: Path) -> Sequence[Place]:
    if section == TOOLS:
        return prompt.declared.section.places
    if section == SYSTEM:
        return prompt.system.places
    index = index_in("messages", section)
    if index is None or index >= prompt.count:
        return ()
    return prompt.steps[index + 1].places


def _start_of(prompt: Prompt, section: Path) -> Place | None:
    if section == TOOLS:
        return None
    if section == SYSTEM:
        return _last(prompt.declared.section.places)
    index = int(section[1])
    before = prompt.steps[index].end
    if index <= prompt.first_shown or not before.path:
        return _end_of_head(prompt)
    return before


def _end_of_head(prompt: Prompt) -> Place | None:
    return _last(prompt.system.places) or _last(prompt.declared.section.places)


def _last(places: Sequence[Place]) -> Place | None:
    if places:
        return places[-1]
    return None
