"""Tells one prompt with a varying value in it from the prompts of two agents."""

import re
from collections import Counter
from enum import Enum, auto
from itertools import islice

from inspector.api.message import Block
from inspector.api.path import Path
from inspector.base.digest import chained, digest
from inspector.cache.keys import scope_of
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt

_WORD = re.compile(r"\w+(?:[@./:+-]\w+)*")  # a date, an id or an address is one word
_LABELLED = re.compile(r"[:=] ?(\w+)")  # as in "user: alice"
_OUTLINE_WORDS = 30  # enough to tell two prompts apart
_OUTLINE_CHARACTERS = 600  # in which to look for them, so that a long text costs no more than a short one
_VARYING_WORDS = 16  # a date in words, a time, a name and a few ids; more is another prompt
_VARYING_SHARE = 0.1  # of a short prompt's words, for the same reason


class Variation(Enum):
    VALUES = auto()  # dates, ids or names
    FEW_WORDS = auto()  # which may be values, or may be another agent's role
    MUCH = auto()


def _outline(words: list[str]) -> int:
    """Of ordinary words alone, which leaves out dates, ids and names."""
    ordinary = (word for word in words if word.isalpha() and not word[0].isupper())
    return digest(" ".join(islice(ordinary, _OUTLINE_WORDS)))


def _outlines_of(block: Block) -> tuple[int, int]:
    """Of its start and of its end, since what varies is rarely at both. A block that is no text counts whole."""
    if block.type != "text":
        return block.loose_key, block.loose_key
    text = block.text()
    start = _WORD.findall(text[:_OUTLINE_CHARACTERS])
    end = _WORD.findall(text[-_OUTLINE_CHARACTERS:])
    return _outline(start), _outline(end[::-1])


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
                known[block.key] = _outlines_of(block)
            start, end = known[block.key]
            by_starts = chained(by_starts, start)
            by_ends = chained(by_ends, end)
        found[place.path] = (by_starts, by_ends)
    return found


def variation_between(old: Prompt, new: Prompt, limit: Place) -> Variation:
    old_text = _text_up_to(old, limit)
    new_text = _text_up_to(new, limit)
    old_words = Counter(_WORD.findall(old_text))
    new_words = Counter(_WORD.findall(new_text))
    differing = (old_words - new_words) + (new_words - old_words)
    allowed = min(_VARYING_WORDS, _VARYING_SHARE * new_words.total())
    if differing.total() > 2 * allowed:
        return Variation.MUCH
    prose = {word for word in differing if word.isalpha() and word.islower()}
    prose -= set(_LABELLED.findall(old_text + new_text))
    has_digits = any(character.isdigit() for word in differing for character in word)
    if has_digits or not prose:
        return Variation.VALUES
    return Variation.FEW_WORDS


def _text_up_to(prompt: Prompt, limit: Place) -> str:
    blocks = [place.block for place in prompt.places_back(limit.path)]
    return "\n".join(block.text() or block.text("description") for block in blocks)
