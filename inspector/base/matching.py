"""Finds where two sequences, texts or JSON values differ, in time that grows with their length and no faster."""

import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import compress, count
from operator import ne
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from inspector.base.jsontext import dumps
from inspector.base.regex import Regex
from inspector.base.values import Json, children

Mark: TypeAlias = Literal["same", "removed", "added"]

_WORD = Regex(r"\w+|\s+|.", re.DOTALL)
_MATCHED_EXACTLY = 300  # items on either side: difflib takes cubic time on repeated ones
_WORDS_IN_STEP = 12  # words and spaces that must agree before two long texts count as back in step


class Gap(Struct, frozen=True):
    """The items of the old sequence that gave way to items of the new."""

    old: range
    new: range


class MarkedText(NamedTuple):
    mark: Mark
    text: str


def gaps(old: Sequence[Hashable], new: Sequence[Hashable], in_step: int = 1) -> Iterator[Gap]:
    """Where the two differ, in order. `in_step` items in a row must agree to end a gap that is too long for difflib."""
    start = common_length(old, new)
    tail = common_length(old[start:][::-1], new[start:][::-1])
    rest = Gap(range(start, len(old) - tail), range(start, len(new) - tail))
    while not _is_small(rest):
        gap = _first_gap(old, new, rest, in_step)
        yield from _exact_gaps(old, new, gap)
        same = _common_run(old, new, Gap(rest.old[len(gap.old) :], rest.new[len(gap.new) :]))
        rest = Gap(rest.old[len(gap.old) + same :], rest.new[len(gap.new) + same :])
    yield from _exact_gaps(old, new, rest)


def unmatched(items: Sequence[Hashable], others: Sequence[Hashable]) -> list[int]:
    """The indices of the items that `others` lacks, or has somewhere else."""
    return [index for gap in gaps(others, items) for index in gap.new]


def differing_parts(old: Json, new: Json) -> tuple[Json, Json]:
    """The first and smallest parts in which two values differ. Where their keys or lengths do, that is the whole."""
    old_parts = dict(children(old))
    new_parts = dict(children(new))
    if list(old_parts) == list(new_parts):
        for key, part in old_parts.items():
            # Python takes two objects for equal whatever the order of their keys.
            if part != new_parts[key] or dumps(part) != dumps(new_parts[key]):
                return differing_parts(part, new_parts[key])
    return old, new


def word_changes(old: str, new: str) -> list[MarkedText]:
    """All of both texts, in stretches that are the same, removed or added."""
    old_words = _WORD.findall(old)
    new_words = _WORD.findall(new)
    stretches: list[MarkedText] = []
    position = 0
    for gap in _joined_over_spaces(gaps(old_words, new_words, _WORDS_IN_STEP), old_words):
        stretches.append(MarkedText("same", "".join(old_words[position : gap.old.start])))
        stretches.append(MarkedText("removed", "".join(old_words[gap.old.start : gap.old.stop])))
        stretches.append(MarkedText("added", "".join(new_words[gap.new.start : gap.new.stop])))
        position = gap.old.stop
    stretches.append(MarkedText("same", "".join(old_words[position:])))
    return [stretch for stretch in stretches if stretch.text]


def _joined_over_spaces(found: Iterator[Gap], old_words: list[str]) -> list[Gap]:
    """The gaps, joined where only a space or a sign parts two changed words, which read better as one change."""
    joined: list[Gap] = []
    for gap in found:
        last = joined[-1] if joined else None
        if last and gap.old.start - last.old.stop == 1 and not old_words[last.old.stop][0].isalnum():
            joined[-1] = Gap(range(last.old.start, gap.old.stop), range(last.new.start, gap.new.stop))
        else:
            joined.append(gap)
    return joined


def _is_small(gap: Gap) -> bool:
    return max(len(gap.old), len(gap.new)) <= _MATCHED_EXACTLY


def common_length(old: Sequence[Hashable], new: Sequence[Hashable]) -> int:
    """How many leading items the two share."""
    return next(compress(count(), map(ne, old, new)), min(len(old), len(new)))


def _common_run(old: Sequence[Hashable], new: Sequence[Hashable], within: Gap) -> int:
    differ = map(ne, map(old.__getitem__, within.old), map(new.__getitem__, within.new))
    return next(compress(count(), differ), min(len(within.old), len(within.new)))


def _first_gap(old: Sequence[Hashable], new: Sequence[Hashable], rest: Gap, in_step: int) -> Gap:
    """Looks ahead on both sides at once, for the nearest run of items that the other side has too."""
    old_runs: dict[Hashable, int] = {}
    new_runs: dict[Hashable, int] = {}
    for ahead in range(max(len(rest.old), len(rest.new))):
        old_run = _run(old, rest.old[ahead:], in_step)
        new_run = _run(new, rest.new[ahead:], in_step)
        old_runs.setdefault(old_run, ahead)
        new_runs.setdefault(new_run, ahead)
        if old_run and old_run in new_runs:
            return Gap(rest.old[:ahead], rest.new[: new_runs[old_run]])
        if new_run and new_run in old_runs:
            return Gap(rest.old[: old_runs[new_run]], rest.new[:ahead])
    return rest


def _run(items: Sequence[Hashable], within: range, length: int) -> tuple[Hashable, ...]:
    if len(within) < length:
        return ()
    return tuple(items[within.start : within.start + length])


def _exact_gaps(old: Sequence[Hashable], new: Sequence[Hashable], within: Gap) -> Iterator[Gap]:
    if not _is_small(within):
        yield within
        return
    old_items = old[within.old.start : within.old.stop]
    new_items = new[within.new.start : within.new.stop]
    # New against old, so that of two neighbours that swapped, the first is said to have moved.
    matcher = SequenceMatcher(None, new_items, old_items, autojunk=False)
    for tag, new_start, new_stop, old_start, old_stop in matcher.get_opcodes():
        if tag != "equal":
            yield Gap(within.old[old_start:old_stop], within.new[new_start:new_stop])
