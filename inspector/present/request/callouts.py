"""What is said on a row about it: a finding, a miss, or what a fix changes."""

from inspector.api.message import Block, as_blocks
from inspector.api.path import TOOLS, Path, block_number, blocks_path, section_of, spell
from inspector.api.request import Request
from inspector.api.wording import excerpt, joined
from inspector.base.matching import MarkedText, word_changes
from inspector.cache.misses import Miss
from inspector.present.report.finding_words import fix_offer
from inspector.present.request.block_pieces import describe, describe_tool
from inspector.present.request.differences import MARK_ROLES, marked_text, passages
from inspector.present.spans import Span, Spans, sentence, text_of
from inspector.rules.rule import GLYPHS, Finding
from inspector.session.diff import Difference

FOLD: Span = (" ⋯ ", "dim")  # stands for unchanged words

_LONGEST_COMPARED = 200_000  # characters: comparing more would hold up the screen, and `d` still can
_GLIMPSE = 240  # characters of a value in a fix's preview


def finding_callout(finding: Finding, *, fix_key: str | None) -> Spans:
    """What stands beside a finding's place. With `fix_key`, it offers the fix on that key."""
    if finding.severity == "error":
        spans: Spans = ((f" {finding.status} ", "badge-error"), (" ", ""), *sentence(finding.message, "bold"))
    else:
        spans = sentence(f"{GLYPHS[finding.severity]} {finding.message}", finding.severity)
    if finding.basis == "recorded" and finding.api_message and finding.api_message not in finding.message:
        spans += ((f" The API said: {finding.api_message}", "error"),)
    if finding.fix and fix_key:
        spans += fix_offer(finding.fix, fix_key)
    return spans


def miss_callout(miss: Miss, *, is_marked: bool) -> str:
    """The callout at a miss. `is_marked` says that the changed words are marked in the text, and need no quoting."""
    reason = miss.reason
    return joined(f"▲ first difference: {reason.detail}", "" if is_marked else reason.change)


def change_callout(difference: Difference) -> Spans:
    """The callout at what a fix added, changed or moved."""
    if difference.kind == "moved":
        return ((f"moved here from {spell(difference.origin)}", "added"),)
    heading = ((f"{spell(difference.path)} {difference.kind}: ", "added"),)
    stretches = marked_text(difference)
    if difference.kind == "changed":
        return (*heading, *with_folds(stretches))
    return (*heading, *((excerpt(text, _GLIMPSE), MARK_ROLES[mark]) for mark, text in stretches))


def vacancy_callout(difference: Difference) -> Spans:
    """The callout at the place that a fix took something from."""
    if difference.kind == "moved":
        return ((f"{spell(difference.origin)} stood here", "dim"),)
    return change_callout(difference)


def changed_words(old: Request, new: Request, path: Path) -> list[MarkedText]:
    """The changed words of the block at a path, if it was edited in place and no blocks came or went around it."""
    section = section_of(path)
    number = block_number(path)
    if number is None:
        return []
    old_blocks = as_blocks(old.get(*blocks_path(section)))
    new_blocks = as_blocks(new.get(*blocks_path(section)))
    if len(old_blocks) != len(new_blocks) or number >= len(new_blocks):
        return []
    was = Block(old_blocks[number])
    now = Block(new_blocks[number])
    if (was.type, was.text("name")) != (now.type, now.text("name")):
        return []
    old_text = _body_text(was, section)
    new_text = _body_text(now, section)
    if old_text == new_text or len(old_text) + len(new_text) > _LONGEST_COMPARED:
        return []
    return word_changes(old_text, new_text)


def in_full(stretches: list[MarkedText]) -> Spans:
    """The new text, with the old words struck through where they stood."""
    spans: list[Span] = []
    previous = "same"
    for mark, text in stretches:
        if (previous, mark) == ("removed", "added"):  # else a terminal without styles would run the two together
            spans.append(("→", "dim"))
        spans.append((text, "" if mark == "same" else MARK_ROLES[mark]))
        previous = mark
    return tuple(spans)


def with_folds(stretches: list[MarkedText]) -> Spans:
    """Like `in_full`, but only the words around each change, run together."""
    spans: list[Span] = []
    for passage in passages(stretches):
        if isinstance(passage, int):
            spans.append(FOLD)
        else:
            spans += [(text.replace("\n", "↵"), role) for text, role in in_full(passage)]
    return tuple(spans)


def _body_text(block: Block, section: Path) -> str:
    if section == TOOLS:
        return text_of(describe_tool(block, section, name="").body)
    return text_of(describe(block, section).body)
