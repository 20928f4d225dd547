"""Whether what varies in a prompt may be taken from its place and said later."""

import re

from inspector.advice.texts import SplitTexts, differences, is_value, pattern_of, shared_start, timeless
from inspector.advice.units import CLOCK, ENDS_PARAGRAPH, LONG_LINE, LONGEST_UNIT, is_bare, sentences

_NAME_WORDS = 3  # more can be an instruction
_LABEL = re.compile(r"[^\W\d][^:\uff1a\n]{0,40}[:\uff1a]")
_LABEL_WORD = re.compile(r"[^\W\d]{4,}")
# No such list is complete. What makes a move safe is that only a labelled value moves; these only refuse more.
_POINTS_BACK = re.compile(
    r"\b(?:above|preced|précéd|previous|foregoing|oben|obig|dessus|arriba|anterior|acima|sopra|hierboven|ovan|powyż|выше)"
    r"|上記|上述|以上|上面|위의",
    re.IGNORECASE,
)
_POINTS_ON = re.compile(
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
    """By the sentences beside it. One without a label may be a late item, far from its lead-in."""
    paragraph = sentences(before.rstrip().rpartition("\n\n")[2])
    leads = paragraph if is_bare(part) else paragraph[-2:]
    return any(map(_POINTS_ON.search, leads)) or any(map(_POINTS_BACK.search, sentences(after)[:1]))


def _may_be_item(before: str, part: str, after: str) -> bool:
    """In a list without bullets, whose lead-in may forbid it: it stands amid a paragraph, or follows a few words."""
    if not before.strip() or ENDS_PARAGRAPH.search(before):
        return False
    if before.endswith("\n") and len(before.splitlines()[-1]) > LONG_LINE:
        return False
    goes_on = bool(after) and is_bare(after) and not ENDS_PARAGRAPH.search(part)
    previous = sentences(before)[-1].strip()
    return is_bare(previous) and (goes_on or is_value(previous))


def can_move(split: SplitTexts) -> bool:
    """Only a short value that says what it is, and that the words around it leave alone."""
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
    """A user may have chosen the name, so no word that it passes may say whose text stands where."""
    parts = split.parts[text]
    first = next((index for index, part in enumerate(parts) if not split.is_fixed(part)), len(parts))
    passed = "".join(filter(split.is_fixed, parts[first:]))
    return _is_left_alone(split, parts) and not _POINTS_BACK.search(passed) and not _POINTS_ON.search(passed)
