"""Applies fixes, but only those that remove their finding and add no error."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from inspector.api.path import spell
from inspector.api.request import Request
from inspector.rules.engine import errors
from inspector.rules.rule import Finding, Rule

Checker: TypeAlias = Callable[[Request], list[Finding]]

_FOLLOW_UPS = 3


class Repair(NamedTuple):
    request: Request
    findings: list[Finding]  # that are left
    steps: list[str]


def _tally(findings: list[Finding]) -> Counter[Rule]:
    return Counter(finding.rule for finding in findings)


def _like(target: Finding, findings: list[Finding]) -> int:
    return sum(x.rule is target.rule and x.severity == target.severity for x in findings)


def repair(request: Request, findings: list[Finding], target: Finding, check: Checker) -> Repair | None:
    """One fix, with those it calls for in turn, such as adding a beta. None if it would not be an improvement."""
    finding: Finding | None = target
    steps = []
    for _ in range(_FOLLOW_UPS):
        if not finding or not finding.fix:
            break
        request = finding.fix.apply(request)
        steps.append(f"{spell(finding.path) or 'request'}: {finding.fix.label}")
        left = check(request)
        added = _tally(errors(left)) - _tally(errors(findings))
        if not added:
            return Repair(request, left, steps) if _like(target, left) < _like(target, findings) else None
        finding = next((new for new in left if new.rule in added and new.fix), None)
    return None


def repair_all(request: Request, check: Checker) -> Repair:
    """Every fix for an error or a warning, one at a time, since each can shift the places of the others."""
    done = Repair(request, check(request), [])
    for _ in range(4 * len(done.findings)):  # a fix for a warning can bring on another
        fixable = (finding for finding in done.findings if finding.fix and finding.severity != "note")
        step = next(filter(None, (repair(done.request, done.findings, x, check) for x in fixable)), None)
        if step is None:
            break
        done = Repair(step.request, step.findings, done.steps + step.steps)
    return done
