"""How many tokens each part of a prompt takes. The sizes above a breakpoint add up to the size at it."""

from bisect import bisect_left
from collections.abc import Sequence

from msgspec.structs import replace

from inspector.api.path import SYSTEM, TOOLS, Path, block_number, index_in, section_of
from inspector.api.wording import about
from inspector.prompt.place import ORIGIN, Place
from inspector.prompt.prompt import Prompt

_FRAMING = 8  # tokens: no more than the start of a turn takes


def size_label(prompt: Prompt, path: Path) -> str:
    """Of a block, a tool or a whole section. `?` and `+` stand for what cannot be sized."""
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
