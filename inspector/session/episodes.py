"""The troubles of a run as a person counts them, and the places at which they and the errors are to be seen."""

from collections.abc import Hashable, Iterable

from msgspec import Struct

from inspector.api.path import REPLY, SETTINGS, Path, prompt_order, section_of
from inspector.rules.engine import errors
from inspector.rules.rule import Finding
from inspector.session.report import Report


class Episode(Struct, eq=False):
    """A trouble for as long as it lasts from one request to the next, such as a loop."""

    finding: Finding  # as it last showed, which tells the most
    report: Report  # of that finding
    requests: list[int]


class Episodes:
    """Gathers the episodes of a growing log, looking at each request once."""

    def __init__(self, reports: Iterable[Report] = ()) -> None:
        self._begun: list[Episode] = []
        self._latest: dict[tuple[int | None, Hashable], Episode] = {}  # by their last request, and what they are
        for report in reports:
            self.add(report)

    def add(self, report: Report) -> None:
        for finding in report.troubles:
            kind = finding.trouble_key
            episode = self._latest.pop((report.against, kind), None)
            if episode is None:
                episode = Episode(finding, report, requests=[])
                self._begun.append(episode)
            episode.finding = finding
            episode.report = report
            episode.requests.append(report.number)
            self._latest[report.number, kind] = episode

    def in_order(self) -> list[Episode]:
        """The episodes by where they end, less those whose finding a later request has withdrawn."""
        standing = [episode for episode in self._begun if episode.finding in episode.report.findings]
        return sorted(standing, key=lambda episode: (episode.report.number, _screen_order(shown_at(episode.finding))))

    def by_request(self) -> dict[int, list[Episode]]:
        """The episodes that end at each request."""
        ending: dict[int, list[Episode]] = {}
        for episode in self.in_order():
            ending.setdefault(episode.report.number, []).append(episode)
        return ending


def shown_at(finding: Finding) -> Path:
    """Where a finding is to be seen. A trouble that is in no part of the prompt is in the reply."""
    if finding.rule.trouble and section_of(finding.path) == SETTINGS:
        return REPLY
    return finding.path


def places_gone_wrong(report: Report, ending: Iterable[Episode]) -> list[Path]:
    """The places of a request's errors and of the episodes that end there, from top to bottom."""
    places = [finding.path for finding in errors(report.findings)]
    if not places and (report.status.is_failure or report.exchange.failure):
        places.append(report.refusal_path or REPLY)
    places += [shown_at(episode.finding) for episode in ending]
    return sorted(places, key=_screen_order)


def _screen_order(path: Path) -> tuple[bool, tuple[int, ...]]:
    return section_of(path) == REPLY, prompt_order(path)
