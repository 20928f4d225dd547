"""Applies fixes, but only those that remove their finding and add no error."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple, TypeAlias

from inspector.api.path import Path, prompt_order
from inspector.api.request import Request, changed_at
from inspector.base.values import Json
from inspector.rules.fixes.common_fixes import ValueEdit
from inspector.rules.fixes.system_messages import revives_reminder
from inspector.rules.rule import Finding, Fix, Rule

Checker: TypeAlias = Callable[[Request], list[Finding]]

_FOLLOW_UPS = 5  # the longest chain that we know has four: a block goes, its message, a move, and a beta


class AppliedFix(NamedTuple):
    path: Path
    fix: Fix


class Fixed(NamedTuple):
    request: Request
    findings: list[Finding]  # that are left
    steps: list[AppliedFix]

    @property
    def is_safe(self) -> bool:
        return all(step.fix.safe for step in self.steps)


def fix_one(request: Request, findings: list[Finding], target: Finding, check: Checker) -> Fixed | None:
    """One fix, with those it calls for in turn, such as adding a beta. None if it would not be an improvement.

    Any of them may be a suggestion, so the result is for the user to agree to.
    """
    return _fix_together(request, findings, [target], check, unsafe=True)


def fix_all(request: Request, check: Checker, *, unsafe: bool = False) -> Fixed:
    """Every safe fix for an error or a warning. With `unsafe`, then the suggestions for what those leave."""
    done = _fix_rest(Fixed(request, check(request), []), check, unsafe=False)
    if unsafe:
        return _fix_rest(done, check, unsafe=True)
    return done


def _fix_rest(done: Fixed, check: Checker, *, unsafe: bool) -> Fixed:
    """Applies fixes until none helps. The fixes of one rule are tried together, to save a check for each."""
    futile: set[tuple[Rule, Path]] = set()
    seen = {done.request.to_bytes()}
    while targets := _next_targets(_fixable(done.findings, unsafe=unsafe), futile):
        step = _fix_together(done.request, done.findings, targets, check, unsafe=unsafe)
        if step is None and len(targets) > 1:
            step = _fix_together(done.request, done.findings, targets[:1], check, unsafe=unsafe)
        # The fixes for two warnings could undo each other.
        if step is None or (body := step.request.to_bytes()) in seen:
            futile.add((targets[0].rule, targets[0].path))
            continue
        seen.add(body)
        done = Fixed(step.request, step.findings, done.steps + step.steps)
    return done


def _fixable(findings: list[Finding], *, unsafe: bool) -> list[Finding]:
    faults = [finding for finding in findings if finding.severity != "note"]
    return [finding for finding in faults if finding.fix and (unsafe or finding.fix.safe)]


def _next_targets(fixable: list[Finding], futile: set[tuple[Rule, Path]]) -> list[Finding]:
    untried = [finding for finding in fixable if (finding.rule, finding.path) not in futile]
    return _like_first(untried)


def _like_first(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if _is_like(finding, findings[0])]


def _is_like(finding: Finding, other: Finding) -> bool:
    return finding.rule is other.rule and finding.severity == other.severity


def _count_errors(findings: list[Finding]) -> Counter[Rule]:
    return Counter(finding.rule for finding in findings if finding.severity == "error")


def _fix_together(
    request: Request, findings: list[Finding], targets: list[Finding], check: Checker, *, unsafe: bool
) -> Fixed | None:
    aim = targets[0]
    alike_before = sum(_is_like(finding, aim) for finding in findings)
    errors_before = _count_errors(findings)
    steps: list[AppliedFix] = []
    for _ in range(_FOLLOW_UPS):
        before = request
        request = _applied(request, targets, steps)
        # Fixes that are each safe may together take away every turn that cleared a reminder.
        if not unsafe and revives_reminder(before, request):
            return None
        left = check(request)
        added = _count_errors(left) - errors_before
        if not added:
            improved = sum(_is_like(finding, aim) for finding in left) < alike_before
            if improved:
                return Fixed(request, left, steps)
            return None
        new_errors = [new for new in left if new.rule in added and new.severity == "error"]
        targets = _like_first(_fixable(new_errors, unsafe=unsafe))
        if not targets:
            break
    return None


def _holder(finding: Finding) -> Path:
    """The message or the top-level field that a finding is in."""
    if finding.path[:1] == ("messages",):
        return finding.path[:2]
    return finding.path[:1]


def _applied(request: Request, findings: list[Finding], steps: list[AppliedFix]) -> Request:
    """The request with the fixes applied, last first, so that none shifts the place of one that is still to come."""
    by_place = {finding.path: finding for finding in findings}
    last_first = sorted(by_place.values(), key=lambda finding: prompt_order(finding.path), reverse=True)
    made: list[AppliedFix] = []
    for holder, group in groupby(last_first, _holder):
        fixes = [AppliedFix(finding.path, finding.fix) for finding in group if finding.fix]
        edits = [fix.apply for _, fix in fixes if isinstance(fix.apply, ValueEdit)]
        if holder and len(edits) == len(fixes) and all(edit.path[: len(holder)] == holder for edit in edits):
            request = _edited(request, holder, edits)
            made += fixes
        elif fixes:
            # Any other fix may rearrange its message, so the rest wait for the next check.
            before = request
            request = fixes[0].fix.apply(request)
            made.append(fixes[0])
            if _changes_earlier(before, request, holder):
                break
    steps += reversed(made)
    return request


def _changes_earlier(before: Request, after: Request, holder: Path) -> bool:
    """Whether a fix reached back past its own message, which leaves the places of the others in doubt."""
    if len(holder) < 2:
        return True
    return before.messages.shared_with(after.messages) < int(holder[1])


def _edited(request: Request, holder: Path, edits: list[ValueEdit]) -> Request:
    """The request with many edits made in one message or field.

    The innermost edits go first, since one further out may move what they are in.
    """
    inside_out = sorted(edits, key=lambda edit: len(edit.path), reverse=True)

    def change(value: Json) -> Json:
        for edit in inside_out:
            value = changed_at(value, edit.path[len(holder) :], edit.change)
        return value

    return request.updated(holder, change)
