"""Tells which findings and failures of a log are one and the same, since they repeat with its history."""

from collections import Counter
from collections.abc import Hashable

from msgspec import Struct

from inspector.api.path import index_in, without_indices
from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.rules.engine import errors
from inspector.rules.families.logged import rejected_by_api
from inspector.rules.registry import RUN_CHECKS
from inspector.rules.rule import RANKS, Finding
from inspector.rules.troubles.tool_use import call_loop
from inspector.session.report import Report

_OF_EVENTS = frozenset(check.rule for check in RUN_CHECKS)  # their findings are alike wherever they happen
_FIGURE_OR_ID = Regex(r"\b[^\W\d]*\d[\w,]*")


class Recurrence(Struct):
    finding: Finding  # as it first showed, or a trouble at its worst
    requests: list[int]


class Recurrences:
    """Gathers each finding with the requests that it recurs in.

    A finding recurs in the same message, wherever that has moved to, or else at the same place if it says the same.
    """

    def __init__(self) -> None:
        self.all: list[Recurrence] = []
        self._by_clue: dict[Hashable, Recurrence] = {}

    def add(self, number: int, request: Request, findings: list[Finding]) -> None:
        # One request can hold the same faulty message many times, and each is a finding of its own.
        seen: Counter[Hashable] = Counter()
        for finding in findings:
            clues = []
            for clue in _clues(finding, request):
                seen[clue] += 1
                clues.append((clue, seen[clue]))
            known = (self._by_clue[clue] for clue in clues if clue in self._by_clue)
            recurrence = next((other for other in known if other.requests[-1] != number), None)
            if recurrence is None:
                recurrence = Recurrence(finding=finding, requests=[])
                self.all.append(recurrence)
            elif _supersedes(finding, recurrence.finding):
                recurrence.finding = finding
            recurrence.requests.append(number)
            for clue in clues:
                self._by_clue[clue] = recurrence


def _supersedes(later: Finding, earlier: Finding) -> bool:
    """Whether a trouble has grown since it was last seen."""
    return later.rule is call_loop or RANKS[later.severity] < RANKS[earlier.severity]


def _clues(finding: Finding, request: Request) -> list[Hashable]:
    if finding.rule in _OF_EVENTS:
        return [finding.trouble_key]
    subject = finding.subject
    if finding.rule is rejected_by_api:
        subject = _without_figures(finding.api_message or "")
    kind = (finding.rule, finding.severity, subject)
    by_place = (kind, finding.path, finding.message if subject is None else "")
    index = index_in("messages", finding.path)
    if index is None or index >= len(request.messages):
        return [by_place]
    by_content = (kind, request.messages[index].key, finding.path[2:])
    return [by_content, by_place]


def failure_kind(report: Report) -> Hashable:
    """What stays the same when a request fails as an earlier one did: the rule, the error's type, or else its words."""
    exchange = report.exchange
    causes = [finding for finding in errors(report.findings) if finding.rule is not rejected_by_api]
    if exchange.failed:
        causes = [finding for finding in causes if finding.basis == "recorded"]
    if causes:
        return report.status, causes[0].rule, without_indices(causes[0].path)
    if exchange.error_type and not exchange.is_at_fault:
        return report.status, exchange.status, exchange.error_type
    return report.status, exchange.status, _without_figures(exchange.failure_message)


def _without_figures(error: str) -> str:
    """An error that no rule knows, without its indices, sizes and ids. Only its words tell it from another."""
    return _FIGURE_OR_ID.sub("", error)
