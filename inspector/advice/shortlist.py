"""What `advise` finds, for `cache` and a run's summary, which must not keep anyone waiting."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from inspector.advice.adviser import Advice, Adviser
from inspector.session.report import Report

LONGEST_LOG = 150  # requests: about a second of replays. A stretch of a longer log would not tell what pays over it all


class Shortlist(Struct, frozen=True):
    found: Sequence[Advice] = ()  # best first
    was_tried: bool = False

    def helping(self, number: int) -> Advice | None:
        return next((advice for advice in self.found if advice.helps(number)), None)


def shortlist_of(reports: Sequence[Report], ignore: Collection[str] = ()) -> Shortlist:
    """Nothing is tried on a long log."""
    if len(reports) > LONGEST_LOG:
        return Shortlist()
    return Shortlist(found=Adviser(reports, ignore).advise(), was_tried=True)
