"""Cuts a prompt into parts that can be read by themselves. It goes by layout and punctuation, so by no one language."""

import re
from collections.abc import Iterator

from inspector.base.regex import Regex

LONGEST_UNIT = 800  # characters: what is longer is too dear to say again, and too much to move
LONG_LINE = 200  # characters: a paragraph, and no longer one statement

CLOCK = Regex(
    r"""(?=\d)(?<!\d)(?:  # looking ahead first makes the search four times as fast
        \d{1,2}[:h]\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp][Mm]\b)?
      | \d{4}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.]\d{4}
      | 1\d{9}(?:\d{3}|\.\d+)?  # since 1970
      | \d{1,4}[年月日時时点分秒]
    )(?!\d)""",
    re.VERBOSE,
)
# Each alternative begins with one plain character, which lets the search skip all others.
_SENTENCE_END = Regex(r"(?:\n| (?<=[^\W\d][.!?] )(?![a-z\d])| (?<=\d\d[.!?] )(?=[A-Z])|。|\uff01|\uff1f)\s*")
_COMPLETE = Regex(
    r"""(?:[.!?。\uff01\uff1f।؟]["'”»)*]*|[}\]]|</.*>)$|^[^\W\d][^:\uff1a]{0,40}(?:: |\uff1a).*[^:\uff1a,]$"""
)
_DEPENDENT = Regex(r"\s+\S|[-*+•・|>]|\(?\w{1,2}[.)] |[{\[]\s*$|```")  # indented, listed, quoted or data
_LABELLED = Regex(r"(?:[-*] |[<\[])?[^\W\d].*[^,{\[]$")
_SECTION = Regex(r"\s*#{1,6} ")
_HEADED = Regex(r"\s*#{1,6} |.*[:\uff1a][ \r]*\n\s*\n(?![-*+•・]|\d)")  # by a line that stands over paragraphs
_OWN_LABEL = Regex(r"[<\[{]|[^:\uff1a\n]{1,40}[:\uff1a]")
ENDS_PARAGRAPH = Regex(r"\n\s*\n\Z")
_TAG = Regex(r"<(/?)([^\W\d][\w:.-]*+)[^<>]*(?<!/)>")


def sentences(text: str) -> list[str]:
    """The sentences, which add up to the text. A line's end ends one too."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    cut = [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]
    return [sentence for sentence in cut if sentence.strip()]


def is_labelled(line: str) -> bool:
    """Whether words in it say what its value is. A bare value, or a member of some JSON, needs what is around it."""
    return bool(_LABELLED.match(line))


def units(text: str) -> list[str]:
    """The parts, which add up to the text.

    A heading, a list, an element or a piece of JSON is never parted from what it holds.
    """
    sections: list[list[str]] = [[]]
    for block in _blocks(text):
        if _HEADED.match(block):
            sections.append([])
        sections[-1].append(block)
    cut: list[str] = []
    for section in sections:
        whole = "".join(section)
        if not _HEADED.match(whole):
            cut += _in_paragraphs(section)
        elif section is sections[-1] and len(whole) > LONGEST_UNIT:
            cut += _with_labelled_apart(section)
        else:
            cut.append(whole)
    return cut


def outside_brackets(text: str, cut: int) -> int:
    """The cut, or the start of the short piece of JSON that it would halve."""
    last = "".join(units(text[: max(cut, 0)])[-1:])
    is_open = last.count("{") > last.count("}")
    return cut - len(last) if is_open and len(last) <= LONGEST_UNIT else cut


def _with_labelled_apart(blocks: list[str]) -> list[str]:
    """The blocks, with each bare one joined to the one before.

    Code adds to a written prompt after its last section. What has a label is that; a bare sentence may not be.
    """
    cut = blocks[:1]
    for block in blocks[1:]:
        if is_bare(block):
            cut[-1] += block
        else:
            cut.append(block)
    return cut


def _in_paragraphs(blocks: list[str]) -> Iterator[str]:
    """The blocks, joined into units.

    A short paragraph of plain sentences stays whole, since its first may introduce the others.
    """
    runs: list[list[str]] = []
    for block in blocks:
        if runs and is_bare(block) and is_bare(runs[-1][-1]) and not ENDS_PARAGRAPH.search(runs[-1][-1]):
            runs[-1].append(block)
        else:
            runs.append([block])
    for run in runs:
        if len(run) > 1 and sum(map(len, run)) <= 2 * LONG_LINE:
            yield "".join(run)
        else:
            yield from (unit for block in run for unit in _cut_if_long(block))


def is_bare(block: str) -> bool:
    """Whether it opens with no label, tag or bracket that says what it is."""
    return not _OWN_LABEL.match(block)


def _blocks(text: str) -> Iterator[str]:
    """The text in blocks.

    A complete line is one. Any other may be a heading, and takes the rest of its paragraph along.
    """
    block: list[str] = []
    runs_on = False
    awaits_body = False
    for line, is_enclosed in _lines(text):
        if not line.strip():
            runs_on = awaits_body
        elif not is_enclosed:
            is_dependent = not _SECTION.match(line) and bool(runs_on or _DEPENDENT.match(line))
            if block and not is_dependent:
                yield "".join(block)
                block = []
            awaits_body = not is_dependent and not _COMPLETE.search(line.strip())
            runs_on = awaits_body or (runs_on and is_dependent)
        else:
            runs_on = awaits_body = False
        block.append(line)
    if block:
        yield "".join(block)


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """The lines, each with whether it begins inside a bracket, a fence, or a tag that the text closes."""
    closed = {name for slash, name in _TAG.findall(text) if slash}
    depth = 0
    is_fenced = False
    for line in text.splitlines(keepends=True):
        yield line, depth > 0 or is_fenced
        is_fenced ^= line.count("```") % 2 == 1
        tags = sum(-1 if slash else 1 for slash, name in _TAG.findall(line) if name in closed)
        brackets = sum(map(line.count, "{[")) - sum(map(line.count, "}]"))
        depth = max(0, depth + tags + brackets)


def _cut_if_long(block: str) -> list[str]:
    if len(block) > LONG_LINE and "\n" not in block.strip() and not _TAG.search(block) and "{" not in block:
        return sentences(block)
    return [block]
