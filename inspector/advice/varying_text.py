"""Tells the fixed part of a prompt from the part that varies, and whether that part may be said somewhere else."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from inspector.advice.units import (
    CLOCK,
    ENDS_PARAGRAPH,
    LONG_LINE,
    LONGEST_UNIT,
    is_bare,
    is_labelled,
    sentences,
    units,
)
from inspector.api.wording import common_start
from inspector.base.regex import Regex

_NUMBER = Regex(r"(?<![A-Za-z\d])[A-Za-z]{0,8}+\d[A-Za-z\d]{0,31}")
_LONGEST_VALUE = 48  # bytes: a name, a plan or a date in words, and no room for a passage
_LONGEST_OWN_WORDS = 400  # bytes, of all wordings together: a rule or a reminder, and not a mail or a page
_MOST_WORDINGS = 2  # a switch in the code. A place that takes more wordings is being filled with data.
_SOURCED = Regex(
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

    @classmethod
    def of(cls, texts: list[str], cut: Callable[[str], list[str]]) -> "SplitTexts":
        parts = {text: cut(text) for text in texts}
        first, *others = (map(str.strip, version) for version in parts.values())
        return cls(parts=parts, shared=frozenset(first).intersection(*others))

    def is_fixed(self, part: str) -> bool:
        return part.strip() in self.shared

    def fixed(self, text: str) -> str:
        return "".join(filter(self.is_fixed, self.parts[text])).strip()

    def varying(self, text: str) -> str:
        return "\n".join(part.strip() for part in self.parts[text] if not self.is_fixed(part))


def split_texts(texts: Iterable[str]) -> SplitTexts | None:
    """The texts in their fixed and varying parts.

    None unless what varies is short and stands by itself, and all the rest keeps its order.
    """
    distinct = list(dict.fromkeys(texts))
    return _split_at_clocks(distinct) or _split(distinct, units)


def _split_at_clocks(texts: list[str]) -> SplitTexts | None:
    """The texts with only their clocks set apart.

    A sentence that tells the time needs nothing around it, if it says which time it tells.
    """
    if len(set(map(timeless, texts))) > 1:
        return None
    split = _split(texts, sentences)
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
    """The lines under a unit's first. A Markdown section has none, since its heading is about its prose."""
    lines = [line.strip() for line in unit.strip().splitlines()]
    if unit.startswith("#") and len(lines) > 2:
        return []
    return lines[1:]


def _split(texts: list[str], cut: Callable[[str], list[str]]) -> SplitTexts | None:
    # More versions only share less, so two may show that too much varies before all are cut.
    if len(SplitTexts.of(texts[:2], cut).varying(texts[0])) > LONGEST_UNIT:
        return None
    split = SplitTexts.of(texts, cut)
    stripped = [[part.strip() for part in version] for version in split.parts.values()]
    orders = {tuple(filter(split.is_fixed, version)) for version in stripped}
    # Two versions that differ only in where a part stands cannot be told apart once it is taken out.
    states = {split.varying(text) for text in texts}
    if len(orders) > 1 or len(states) < len(set(map(tuple, stripped))) or max(map(len, states)) > LONGEST_UNIT:
        return None
    return split


def pattern_of(text: str) -> str:
    """A form that is the same for texts that differ only in a time, a count or an id."""
    return _NUMBER.sub("0", text.strip())


def timeless(text: str) -> str:
    """A form that is the same for texts that differ only in a time or a date."""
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


# Whether what varies in a prompt may be taken from its place and said later.

_NAME_WORDS = 3  # more can be an instruction
_LABEL = Regex(r"[^\W\d][^:\uff1a\n]{0,40}[:\uff1a]")
_LABEL_WORD = Regex(r"[^\W\d]{4,}")
# No such list is complete. What makes a move safe is that only a labelled value moves; these only refuse more.
_POINTS_BACK = Regex(
    r"\b(?:above|preced|précéd|previous|foregoing|oben|obig|dessus|arriba|anterior|acima|sopra|hierboven|ovan|powyż|выше)"
    r"|上記|上述|以上|上面|위의",
    re.IGNORECASE,
)
_POINTS_ON = Regex(
    r"\b(?:below|following|follows|next (?:line|para|sent|rule|text)|unten|folgend|dessous|suivant|abajo"
    r"|siguiente|abaixo|seguint|sotto|seguent|hieronder|nedan|poniż|ниже)|下記|以下|下面|아래",
    re.IGNORECASE,
)


def stands_alone(split: SplitTexts) -> bool:
    """Whether what varies means the same without the fixed text around it. A sentence that tells the time does."""
    varying = [[part.strip() for part in parts if not split.is_fixed(part)] for parts in split.parts.values()]
    clocks = set.intersection(*(set(map(timeless, parts)) for parts in varying))
    templates = set.intersection(*(set(map(pattern_of, parts)) for parts in varying))
    for parts in split.parts.values():
        for index, part in enumerate(parts):
            if split.is_fixed(part) or timeless(part.strip()) in clocks:
                continue
            before = "".join(filter(split.is_fixed, parts[:index]))[-LONGEST_UNIT:]
            after = next(filter(split.is_fixed, parts[index:]), "")
            is_template = pattern_of(part) in templates
            if (is_bare(part) or not is_template) and _is_pointed_at(before, part, after):
                return False
            if is_bare(part) and not is_template and _may_be_item(before, part, after):
                return False
    return True


def _is_pointed_at(before: str, part: str, after: str) -> bool:
    """Whether the sentences beside a part refer to it. One without a label may be a late item, far from its lead-in."""
    paragraph = sentences(before.rstrip().rpartition("\n\n")[2])
    leads = paragraph if is_bare(part) else paragraph[-2:]
    return any(map(_POINTS_ON.search, leads)) or any(map(_POINTS_BACK.search, sentences(after)[:1]))


def _may_be_item(before: str, part: str, after: str) -> bool:
    """Whether a part may be in a list without bullets, whose lead-in may forbid it.

    Such an item stands amid a paragraph, or follows a few words.
    """
    if not before.strip() or ENDS_PARAGRAPH.search(before):
        return False
    if before.endswith("\n") and len(before.splitlines()[-1]) > LONG_LINE:
        return False
    goes_on = bool(after) and is_bare(after) and not ENDS_PARAGRAPH.search(part)
    previous = sentences(before)[-1].strip()
    return is_bare(previous) and (goes_on or is_value(previous))


def can_move(split: SplitTexts) -> bool:
    """Whether what varies may move: a short value that says what it is, and that the words around it leave alone."""
    states = [split.varying(text) for text in split.parts]
    if not all(map(is_value, differences(states))) or not stands_alone(split):
        return False
    if is_numeric(split):
        return all(_is_left_alone(split, parts) for parts in split.parts.values())
    return all(_names_can_move(split, text) for text in split.parts) and _are_names(states)


def is_numeric(split: SplitTexts) -> bool:
    """Whether only times, counts and ids vary. A line that tells the time may also name the day."""
    states = (split.varying(text).splitlines() for text in split.parts)
    return len({tuple("" if CLOCK.search(line) else pattern_of(line) for line in state) for state in states}) == 1


def _is_left_alone(split: SplitTexts, parts: list[str]) -> bool:
    """Whether each varying part has words of its own, and its neighbours neither point at it nor speak of it."""
    for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
        if split.is_fixed(part):
            continue
        following = after.strip().partition("\n")[0].casefold() if split.is_fixed(after) else ""
        preceding = before.strip().rpartition("\n")[2] if split.is_fixed(before) else ""
        label = _LABEL.match(part.strip())
        is_spoken_of = label and any(word in following for word in _LABEL_WORD.findall(label[0].casefold()))
        has_words = any(map(str.isalpha, pattern_of(part)))
        if not has_words or is_spoken_of or _POINTS_BACK.search(following) or _POINTS_ON.search(preceding):
            return False
    return True


def _are_names(states: list[str]) -> bool:
    """Whether all have the same lines, each a label and a few words. One that comes and goes is no value."""
    lines = [state.splitlines() for state in states]
    if len(set(map(len, lines))) > 1:
        return False
    for column in zip(*lines, strict=True):
        if len(set(map(pattern_of, column))) == 1 or all(map(CLOCK.search, column)):
            continue
        if not _LABEL.match(shared_start(column)):
            return False
        if any(len(wording.split()) > _NAME_WORDS for wording in differences(column)):
            return False
    return True


def _names_can_move(split: SplitTexts, text: str) -> bool:
    """Whether names may move to the end of the text.

    A user may have chosen the name, so no word that it passes may say whose text stands where.
    """
    parts = split.parts[text]
    first = next((index for index, part in enumerate(parts) if not split.is_fixed(part)), len(parts))
    passed = "".join(filter(split.is_fixed, parts[first:]))
    return _is_left_alone(split, parts) and not _POINTS_BACK.search(passed) and not _POINTS_ON.search(passed)
