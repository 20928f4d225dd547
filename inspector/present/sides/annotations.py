"""What is said about the rows of one view, and at which row: findings, the miss, and what a fix changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from inspector.api.path import MESSAGES, REPLY, TOOLS, Path, block_number, block_path, section_of
from inspector.api.wording import plural
from inspector.base.matching import MarkedText
from inspector.editing.turns import Awaited
from inspector.present.report.how_it_fared import answer_facts, answer_faults
from inspector.present.request import callouts
from inspector.present.sides.rows import MOST_BLOCKS, Row, Rows
from inspector.present.spans import Spans, sentence
from inspector.rules.rule import Finding, Severity, gravest
from inspector.rules.troubles.endings import reply_cut_off
from inspector.session.diff import Difference
from inspector.session.episodes import shown_at

_MOST_FINDINGS = 3  # on one row; the list of problems has them all
_GROUNDS: dict[Severity, str] = {"error": "error-ground", "warning": "background", "note": "background"}


class Callout(NamedTuple):
    spans: Spans
    sign: Literal["╰", "┄", ""] = "╰"  # it speaks of the row above, of the place where it stands, or of the reply
    ground: str = "background"


class Move(NamedTuple):
    """What a fix would do, in positions of sections."""

    finding: Finding
    source: int
    target: int  # it lands after this one


class Annotations:
    def __init__(self, rows: Rows, fixed: Sequence[Difference] = ()) -> None:
        """`fixed` is what a fix that is being previewed has changed."""
        self._rows = rows
        self._view = rows.contents.view
        self._is_silent = rows.look.plain
        self._findings: defaultdict[int, list[Finding]] = defaultdict(list)
        self._fixed: defaultdict[int, list[Difference]] = defaultdict(list)
        self._vacated: defaultdict[Path, list[Difference]] = defaultdict(list)
        if self._is_silent:
            return
        for finding in self._view.findings:
            if self._view.at is None or finding.severity == "error":  # the others may not hold of an earlier turn
                self._findings[rows.position(shown_at(finding))].append(finding)
        for difference in fixed:
            took_message = len(difference.vacancy) == 2 and difference.vacancy[0] == "messages"
            if took_message:
                self._vacated[difference.vacancy].append(difference)
            if difference.kind != "removed" or not took_message:
                self._fixed[rows.position(difference.path)].append(difference)

    def _is_at(self, path: Path, row: Path) -> bool:
        return self._rows.nearest(Row(path)).path == row

    def sections(self) -> set[Path]:
        """The sections that anything is said about."""
        view = self._view
        last = ("messages", len(view.request.messages) - 1)
        places = [last, REPLY, *self._vacated]
        if self.miss_path is not None:
            places.append(self.miss_path)
        positions = {*self._findings, *self._fixed, *map(self._rows.position, places)}
        return set(map(self._rows.section_at, positions))

    # Findings

    def findings_at(self, row: Path) -> list[Finding]:
        nearby = self._findings.get(self._rows.position(row), [])
        if not self._rows.is_heading(section_of(row)):
            return nearby
        return [finding for finding in nearby if self._is_at(shown_at(finding), row)]

    def severity_at(self, row: Path) -> Severity | None:
        """The gravest severity at a row. An open section's heading also answers for its blocks."""
        if row == REPLY:
            answer = self._view.answer
            if answer and answer.failed and not self._is_silent:
                return "error"
        findings = self.findings_at(row)
        if row == section_of(row):
            findings = self._findings.get(self._rows.position(row), [])
        return gravest(findings)

    @cached_property
    def move(self) -> Move | None:
        """The move of the first error whose fix moves something to another row. More arrows would be a tangle."""
        if self._is_silent or not self._rows.look.shows_fixes:
            return None
        for finding in self._view.findings:
            target = finding.fix.target if finding.fix and finding.severity == "error" else None
            if target and section_of(target) != section_of(finding.path):
                position = self._rows.position
                return Move(finding=finding, source=position(finding.path), target=position(target))
        return None

    # A fix's preview

    def is_fixed(self, row: Path) -> bool:
        return bool(self._fixed_at(row))

    def _fixed_at(self, row: Path) -> list[Difference]:
        nearby = self._fixed.get(self._rows.position(row), [])
        return [difference for difference in nearby if self._is_at(difference.path, row)]

    # The miss

    @cached_property
    def miss_path(self) -> Path | None:
        miss = self._view.miss
        if self._is_silent or miss is None or self._view.at is not None:
            return None
        return miss.reason.path

    @cached_property
    def changed_words(self) -> list[MarkedText]:
        miss = self._view.miss
        if self.miss_path is None or miss is None or miss.earlier is None:
            return []
        section = section_of(self.miss_path)
        if section and self._view.request.get(*section) is None:  # the miss is that it was removed
            return []
        is_crowded = section != TOOLS and len(self._rows.contents.items(section)) > MOST_BLOCKS
        if is_crowded or self._rows.is_absent(section):  # its text may not be on screen, so the callout quotes it
            return []
        return callouts.changed_words(miss.earlier.request, self._view.request, self.miss_path)

    @cached_property
    def _changed_block(self) -> Path | None:
        number = block_number(self.miss_path or ())
        if self.miss_path is None or number is None or not self.changed_words:
            return None
        return block_path(section_of(self.miss_path), number)

    @property
    def changed_tool(self) -> Path | None:
        block = self._changed_block
        if block and section_of(block) == TOOLS:
            return block
        return None

    def changed_words_in(self, path: Path) -> list[MarkedText]:
        """The words that changed at a miss. `path` is a block, or a section whose content is one string."""
        block = self._changed_block
        if block is None:
            return []
        is_only_text = path == section_of(block) and not self._rows.contents.items(path)
        if path == block or is_only_text:
            return self.changed_words
        return []

    def miss_above(self, row: Path) -> str:
        miss = self._view.miss
        if not miss or not self.miss_path or not self._is_at(self.miss_path, row):
            return ""
        return callouts.miss_callout(miss, is_marked=bool(self.changed_words))

    # Callouts

    def above(self, row: Path) -> Iterator[Callout]:
        for difference in self._vacated.get(row, [])[:_MOST_FINDINGS]:
            yield Callout(callouts.vacancy_callout(difference), sign="┄")

    def below(self, row: Path, fix_key: str) -> Iterator[Callout]:
        """All that stands beneath a row on the screen, where `fix_key` takes a fix."""
        if self._is_silent:
            return
        findings = self.findings_at(row)
        first_fixable = next((finding for finding in findings if finding.fix), None)  # the one that `f` takes
        for finding in findings[:_MOST_FINDINGS]:
            with_fix = finding is first_fixable and self._rows.look.shows_fixes
            spans = callouts.finding_callout(finding, fix_key=fix_key if with_fix else None)
            yield Callout(spans, ground=_GROUNDS[finding.severity])
        if more := len(findings[_MOST_FINDINGS:]):
            yield Callout(((f"{plural(more, 'more problem')} here; Tab lists them", "dim"),))
        yield from self.after_findings(row)

    def after_findings(self, row: Path) -> Iterator[Callout]:
        """What else stands beneath a row: what a fix changed, how the call fared, and what waits for its turn."""
        for difference in self._fixed_at(row)[:_MOST_FINDINGS]:
            yield Callout(callouts.change_callout(difference), ground="added-ground")
        view = self._view
        if row in (REPLY, ("messages", view.reply_at)) and not view.is_arriving and not view.effect:
            yield from self._about_answer(self.findings_at(row))
        count = len(self._view.request.messages)
        if row == ("messages", count - 1):
            yield from self.above(("messages", count))
        if row in (("messages", count - 1), MESSAGES):
            yield from self._about_waiting()

    def _about_waiting(self) -> Iterator[Callout]:
        waiting = self._view.waiting
        count = len(self._view.request.messages)
        if waiting and waiting.queued < count:
            subject = "This goes" if waiting.queued == count - 1 else f"These {count - waiting.queued} go"
            turn = "your next turn" if waiting.awaited is Awaited.USER else "the tool results"
            yield Callout(((f"{subject} after {turn}.", "note"),))

    def _about_answer(self, findings: Sequence[Finding]) -> Iterator[Callout]:
        """How the call fared. Where a finding says that the reply broke off, the cause is left to the header."""
        report = self._view.report
        is_told = any(finding.rule is reply_cut_off for finding in findings)
        for fault in answer_faults(report, with_failure=not is_told):
            yield Callout(sentence(fault, "error"), ground="error-ground")
        if facts := answer_facts(report):
            yield Callout(((facts, "dim"),), sign="")
