"""The differences between two requests in words: every changed word is marked, and what is unchanged is folded."""

from collections.abc import Iterable, Iterator

from inspector.api.path import spell
from inspector.api.secrets import hide_keys
from inspector.api.wording import excerpt, plural
from inspector.base.jsontext import dumps
from inspector.base.matching import Mark, MarkedText, word_changes
from inspector.base.shortening import cut_and_counted
from inspector.base.values import Json
from inspector.present.spans import Span, Spans, indented_by
from inspector.session.diff import Difference

MARK_ROLES: dict[Mark, str] = {"same": "dim", "removed": "removed-words", "added": "added-words"}

_CONTEXT = 40  # characters kept on each side of a change
_WORTH_FOLDING = 40  # characters: fewer take no more room than the note that they are folded
_LONGEST_VALUE = 600  # characters of a value that was added or removed whole
_GLIMPSE = 120  # characters of a value that only moved
_SIGNS: dict[Mark, tuple[str, str]] = {"removed": ("[-", "-]"), "added": ("{+", "+}")}


def heading_of(difference: Difference) -> str:
    if difference.kind == "moved":
        return f"{spell(difference.origin)} moved to {spell(difference.path)}"
    if difference.kind == "reordered":
        return f"{spell(difference.path)} keys reordered"
    return f"{spell(difference.path)} {difference.kind}"


def marked_text(difference: Difference) -> list[MarkedText]:
    old = difference.old
    new = difference.new
    match difference.kind:
        case "added":
            return [MarkedText("added", _written(new))]
        case "removed":
            return [MarkedText("removed", _written(old))]
        case "moved":
            return [MarkedText("same", excerpt(dumps(new), _GLIMPSE))]
        case "reordered":
            return [MarkedText("removed", ", ".join(old)), MarkedText("added", ", ".join(new))]
    if isinstance(old, str) and isinstance(new, str):
        return word_changes(hide_keys(old), hide_keys(new))
    return [MarkedText("removed", _written(old)), MarkedText("added", _written(new))]


def passages(stretches: list[MarkedText]) -> Iterator[list[MarkedText] | int]:
    """Each group of nearby changes with the words around it, and between the groups how many characters are folded."""
    passage: list[MarkedText] = []
    for number, stretch in enumerate(stretches):
        if stretch.mark != "same" or len(stretches) == 1:
            passage.append(stretch)
            continue
        head = _word_start(stretch.text, _CONTEXT) if number > 0 else 0
        tail = len(stretch.text)
        if number < len(stretches) - 1:
            tail = _word_start(stretch.text, tail - _CONTEXT)
        if tail - head < _WORTH_FOLDING:
            passage.append(stretch)
            continue
        if passage:
            yield [*passage, MarkedText("same", stretch.text[:head])]
        yield tail - head
        passage = [MarkedText("same", stretch.text[tail:])] if tail < len(stretch.text) else []
    if passage:
        yield passage


def fold_note(characters: int) -> Span:
    return f"⋯ {plural(characters, 'character')} unchanged ⋯", "remark"


def signed(stretches: Iterable[MarkedText]) -> Spans:
    """The text with signs around its changed words, which mark them as well as colour does."""
    spans: list[Span] = []
    for mark, text in stretches:
        opening, closing = _SIGNS.get(mark, ("", ""))
        spans.append((opening + text + closing, MARK_ROLES[mark]))
    return tuple(spans)


def difference_lines(differences: Iterable[Difference]) -> Iterator[Spans]:
    """For each difference a heading, and then its words, indented."""
    for difference in differences:
        yield ((heading_of(difference), "name"),)
        for passage in passages(marked_text(difference)):
            spans = (fold_note(passage),) if isinstance(passage, int) else signed(passage)
            yield indented_by(spans, 4)


def _word_start(text: str, position: int) -> int:
    """The start of a word near `position`, so that a fold does not cut one in two."""
    position = max(0, min(position, len(text)))
    space = text.rfind(" ", max(0, position - _CONTEXT // 2), position)
    if space < 0:
        return position
    return space + 1


def _written(value: Json) -> str:
    return cut_and_counted(hide_keys(dumps(value)), _LONGEST_VALUE)
