"""A log repeats its history, and with it the findings. This gathers each with the requests that it recurs in."""

import re
from collections import Counter
from collections.abc import Hashable

from msgspec import Struct

from inspector.api.path import index_in
from inspector.api.request import Request
from inspector.rules.rule import Finding

_NUMBER = re.compile(r"\d[\d,]*")


class Recurrence(Struct):
    finding: Finding  # as it first showed
    requests: list[int]


class Recurrences:
    """A finding recurs where its message does, wherever that has moved to, or else at the same place in the same
    words. Its figures may change, as a prompt grows."""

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
            recurrence.requests.append(number)
            for clue in clues:
                self._by_clue[clue] = recurrence


def _clues(finding: Finding, request: Request) -> list[Hashable]:
    first_sentence = finding.message.partition(". ")[0].removesuffix(".")
    kind = (finding.rule, finding.severity, _NUMBER.sub("", first_sentence))
    by_place = (kind, finding.path)
    index = index_in("messages", finding.path)
    if index is None or index >= len(request.messages):
        return [by_place]
    by_content = (kind, request.messages[index].key, finding.path[2:])
    return [by_content, by_place]
