"""Tells the fixed part of a prompt from the part that varies, given several versions of it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from inspector.advice.units import CLOCK, LONGEST_UNIT, is_labelled, sentences, units
from inspector.api.wording import common_start

_NUMBER = re.compile(r"(?<![A-Za-z\d])[A-Za-z]{0,8}+\d[A-Za-z\d]{0,31}")
_LONGEST_VALUE = 48  # bytes: a name, a plan or a date in words, and no room for a passage
_LONGEST_OWN_WORDS = 400  # bytes, of all wordings together: a rule or a reminder, and not a mail or a page
_MOST_WORDINGS = 2  # a switch in the code. A place that takes more wordings is being filled with data.
_SOURCED = re.compile(
    r"""https?:// | \bwww\. | \w@[\w-]+\.\w | ^\s*>  # an address, or a quoted line
      | <[^<>]{1,200}\b(?:src|source|url|href|path|file|title|from|author)=
      | [<\[](?:\w+[_-])?(?:doc|document|page|e?mail|passage|snippet|excerpt|quote|attachment|file|result|selection)s?\b
      | untrusted | retrieved | pasted""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


class SplitTexts(Struct, frozen=True):
    """Versions of one text, each cut into the same fixed parts and its own varying ones."""

    parts: dict[str, list[str]]  # by the whole text, which they add up to
    shared: frozenset[str]  # without the white space around them

    def is_fixed(self, part: str) -> bool:
        return part.strip() in self.shared

    def fixed(self, text: str) -> str:
        return "".join(filter(self.is_fixed, self.parts[text])).strip()

    def varying(self, text: str) -> str:
        return "\n".join(part.strip() for part in self.parts[text] if not self.is_fixed(part))


def split_texts(texts: Iterable[str]) -> SplitTexts | None:
    """None unless what varies is short and stands by itself, and all the rest keeps its order."""
    distinct = list(dict.fromkeys(texts))
    return _split_at_clocks(distinct) or _split({text: units(text) for text in distinct})


def _split_at_clocks(texts: list[str]) -> SplitTexts | None:
    """A sentence that tells the time needs nothing around it, if it says which time it tells."""
    if len(set(map(timeless, texts))) > 1:
        return None
    split = _split({text: sentences(text) for text in texts})
    if split is None:
        return None
    parts = split.parts[texts[0]]
    wordings = Counter(timeless(part.strip()) for part in parts)
    clocks = [part.strip() for part in parts if not split.is_fixed(part)]
    in_structure = {line for unit in units(texts[0]) if len(unit) <= LONGEST_UNIT for line in _nested_lines(unit)}
    if all(is_labelled(clock) and wordings[timeless(clock)] == 1 and clock not in in_structure for clock in clocks):
        return split
    return None


def _nested_lines(unit: str) -> list[str]:
    """None of a Markdown section, whose heading is about its prose."""
    lines = [line.strip() for line in unit.strip().splitlines()]
    if unit.startswith("#") and len(lines) > 2:
        return []
    return lines[1:]


def _split(parts: dict[str, list[str]]) -> SplitTexts | None:
    stripped = [[part.strip() for part in version] for version in parts.values()]
    split = SplitTexts(parts=parts, shared=frozenset(stripped[0]).intersection(*stripped[1:]))
    orders = {tuple(filter(split.is_fixed, version)) for version in stripped}
    # Two versions that differ only in where a part stands cannot be told apart once it is taken out.
    states = {split.varying(text) for text in parts}
    if len(orders) > 1 or len(states) < len(set(map(tuple, stripped))) or max(map(len, states)) > LONGEST_UNIT:
        return None
    return split


def pattern_of(text: str) -> str:
    """The same for texts that differ only in a time, a count or an id."""
    return _NUMBER.sub("0", text.strip())


def timeless(text: str) -> str:
    """The same for texts that differ only in a time or a date."""
    return CLOCK.sub("0", text)


def shared_start(texts: Sequence[str]) -> str:
    first = min(texts)
    return first[: common_start(first, max(texts))]


def shared_end(texts: Sequence[str]) -> str:
    return shared_start([text[::-1] for text in texts])[::-1]


def differences(versions: Sequence[str]) -> list[str]:
    """For each version, the wording that sets it apart, without numbers and without the label that all give it."""
    lines = [pattern_of(version).splitlines() for version in versions]
    constant = set(lines[0]).intersection(*lines[1:])
    changed = [[line for line in version if line not in constant] for version in lines]
    if len(set(map(len, changed))) > 1:
        return ["\n".join(version) for version in changed]
    columns = [_without_shared_ends(column) for column in zip(*changed, strict=True)]
    return ["\n".join(column[index] for column in columns) for index in range(len(versions))]


def _without_shared_ends(texts: Sequence[str]) -> list[str]:
    start = len(shared_start(texts))
    rests = [text[start:] for text in texts]
    end = len(shared_end(rests))
    return [rest[: len(rest) - end] for rest in rests]


def is_value(wording: str) -> bool:
    return len(wording.encode(errors="replace")) <= _LONGEST_VALUE


def is_short_note(text: str) -> bool:
    return len(text.encode(errors="replace")) <= _LONGEST_OWN_WORDS


def names_a_source(text: str) -> bool:
    """Whether it shows that it came from outside. An open page or a pinned mail recurs as the harness's words do."""
    return bool(_SOURCED.search(text))


def are_own_words(uses: Iterable[str]) -> bool:
    """Whether these wordings, one for each time that one was sent, can only be written in the harness's code.

    No log says where a text came from. But code holds few wordings, they are short, and it sends each again.
    """
    counts = Counter(uses)
    return len(counts) <= _MOST_WORDINGS and is_short_note("".join(counts)) and 1 not in counts.values()
