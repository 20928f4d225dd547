"""Tells one prompt with a varying value in it from the prompts of two agents."""

from inspector.api.path import Path
from inspector.base.digest import chained, digest
from inspector.cache.keys import scope_of
from inspector.lineage.similarity import Variation, outlines_of, variation_of
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt


class _BlockOutlines(dict[int, tuple[int, int]]):
    """By the block's key. Every conversation under one system prompt asks for the same."""


def outlines(prompt: Prompt, places: list[Place]) -> dict[Path, tuple[int, int]]:
    """For each place, two keys of the prefix that a clock, an id or the order of the tools does not change."""
    by_starts = chained(digest(repr(scope_of(prompt))), prompt.declared.names_key)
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


def variation_between(old: Prompt, new: Prompt, limit: Place) -> Variation:
    """How the two differ up to a place."""
    return variation_of(_text_up_to(old, limit), _text_up_to(new, limit))


def _text_up_to(prompt: Prompt, limit: Place) -> str:
    blocks = [place.block for place in prompt.places_back(limit.path)]
    return "\n".join(block.text() or block.text("description") for block in blocks)
