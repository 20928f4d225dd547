"""Tells the fixed part of a prompt from the part that varies, given several versions of it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct

from inspector.api.wording import common_start

# Characters. What varies takes the rest of its line along, up to this much, so that it still reads as a sentence.
# Likewise, less fixed text than this between two varying parts belongs with them.
_CONTEXT = 200
_WORDS_ALONG = 4  # in place of the rest of a longer line
_HEADING = re.compile(r"(?:^(?:#.*|<[^/\n].*>|.*:)\n)+\Z", re.MULTILINE)
_CLOSING_TAGS = re.compile(r"(?:\n[ \t]*</.*)*")

_ALIKE = 0.8  # of a text: versions of one prompt, even where several agents share a preamble
WORTH_CACHING = 1_000  # characters: well under any model's minimum, which counts the tools too
_GROUPS_TRIED = 4  # a preamble that many agents share can outvote the right group, but only for a few of them


class SplitTexts(Struct, frozen=True):
    fixed: str
    varying: dict[str, str]  # by the whole text


def split_texts(texts: Sequence[str]) -> SplitTexts:
    start = _fixed_start(texts)
    rests = [text[len(start) :] for text in texts]
    end = _fixed_end(rests)
    middles = [rest[: len(rest) - len(end)] for rest in rests]
    passages = _fixed_passages(middles)
    varying = {}
    for text, middle in zip(texts, middles, strict=True):
        for passage in passages:
            middle = middle.replace(passage, "", 1)
        varying[text] = middle.strip()
    parts = (part.strip() for part in (start, *passages, end))
    return SplitTexts(fixed="\n".join(filter(None, parts)), varying=varying)


def pattern_of(text: str) -> str:
    """The same for texts that differ only in a time, a count or an id."""
    return re.sub(r"\b\w*\d\w*", "0", text.strip())


def _common_start(texts: Sequence[str]) -> str:
    first = min(texts)
    return first[: common_start(first, max(texts))]


def _fixed_start(texts: Sequence[str]) -> str:
    """What all begin with, less the words and the heading that introduce the first difference."""
    shared = _common_start(texts)
    if all(text[len(shared) : len(shared) + 1] in ("", "\n") for text in texts):
        return shared
    near = max(0, len(shared) - _CONTEXT)
    line_end = shared.rfind("\n", near)
    if line_end >= 0:
        heading = _HEADING.search(shared, near, line_end + 1)
        return shared[: heading.start() if heading else line_end + 1]
    sentence_end = shared.rfind(". ", near)
    if sentence_end >= 0:
        return shared[: sentence_end + 1]
    if near == 0:
        return ""
    return shared[:near] + shared[near:].rsplit(" ", _WORDS_ALONG)[0]


def _fixed_end(texts: Sequence[str]) -> str:
    """What all end with, less the words and the tags that close the last difference."""
    shared = _common_start([text[::-1] for text in texts])[::-1]
    line_end = shared.find("\n", 0, _CONTEXT)
    if line_end >= 0:
        tags = _CLOSING_TAGS.match(shared, line_end)
        return shared[tags.end() if tags else line_end :]
    sentence_end = shared.find(". ", 0, _CONTEXT)
    if sentence_end >= 0:
        return shared[sentence_end + 1 :]
    if len(shared) <= _CONTEXT:
        return ""
    return shared[shared.find(" ", 0, _CONTEXT) + 1 :]


def _fixed_passages(texts: Sequence[str]) -> list[str]:
    """The long runs of lines that all hold."""
    lines = [text.splitlines(keepends=True) for text in texts]
    shared = set(lines[0]).intersection(*lines[1:])
    passages = []
    for is_shared, run in groupby(lines[0], key=lambda line: line in shared):
        passage = "".join(run)
        if is_shared and len(passage) > _CONTEXT and all(passage in text for text in texts):
            passages.append(_bare(passage))
    return passages


def _bare(passage: str) -> str:
    """Without the tags that close what varies before it, and the heading of what varies after it."""
    tags = _CLOSING_TAGS.match(f"\n{passage}")
    heading = _HEADING.search(passage, len(passage) - _CONTEXT)
    start = tags.end() if tags else 0
    stop = heading.start() if heading else len(passage)
    return passage[start:stop]


class _Versions:
    """Texts that are like the first of them."""

    def __init__(self, text: str) -> None:
        self.texts = [text]
        self._backwards = text[::-1]
        self._lines = set(text.splitlines())

    def pieces(self) -> list[str]:
        """Its lines, and its runs of characters counted from either end: a change leaves most of them as they were."""
        text = self.texts[0]
        starts = range(0, len(text), _CONTEXT)
        runs = [side[start : start + _CONTEXT] for side in (text, self._backwards) for start in starts]
        return text.splitlines() + runs

    def shared_length(self, other: "_Versions") -> int:
        ends = common_start(self.texts[0], other.texts[0]) + common_start(self._backwards, other._backwards)
        return max(ends, sum(map(len, self._lines & other._lines)))


def group_versions(texts: Iterable[str]) -> list[list[str]]:
    """The distinct texts that are versions of one prompt, in groups of two or more."""
    long_enough = [text for text in dict.fromkeys(texts) if len(text) >= WORTH_CACHING]
    close = _grouped(long_enough, _ALIKE)
    # What is left may still share a part, as when long retrieved text follows the same instructions.
    loose = _grouped([group[0] for group in close if len(group) == 1], 0)
    return [group for group in close + loose if len(group) > 1]


def _grouped(texts: list[str], share: float) -> list[list[str]]:
    """Each text is compared only with the groups that have the most pieces of it, so the time is linear."""
    groups: list[list[str]] = []
    latest_with: dict[str, _Versions] = {}
    for text in texts:
        new = _Versions(text)
        pieces = new.pieces()
        votes = Counter(latest_with[piece] for piece in pieces if piece in latest_with)
        enough = max(WORTH_CACHING, share * len(text))
        for versions, _ in votes.most_common(_GROUPS_TRIED):
            if versions.shared_length(new) >= enough:
                versions.texts.append(text)
                break
        else:
            groups.append(new.texts)
            latest_with.update(dict.fromkeys(pieces, new))
    return groups
