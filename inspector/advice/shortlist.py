"""What `advise` finds, for `cache` and a run's summary, which must not keep anyone waiting."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from inspector.advice.adviser import Advice, Adviser
from inspector.advice.replay import replayed, whole_exchange
from inspector.cache.reasons import Cause
from inspector.session.report import Report

LONGEST_LOG = 150  # requests: about a second of replays. A stretch of a longer log would not tell what pays over it all


class Shortlist(Struct, frozen=True):
    found: Sequence[Advice] = ()  # best first
    was_tried: bool = False
    skipped: int = 0  # the requests of the log before those that it is about, which the advice numbers from 1

    def helping(self, report: Report) -> Advice | None:
        return next((advice for advice in self.found if advice.helps(report.number - self.skipped)), None)

    def causes_left(self, report: Report, advice: Advice) -> set[Cause]:
        """Those of the request's miss that the advice neither removes nor is meant for."""
        miss = advice.after.reports[report.number - self.skipped - 1].miss
        causes = {reason.cause for reason in miss.reasons} if miss else set()
        return causes.difference(*(remedy.cures for remedy in advice.applied.steps))


def shortlist_of(reports: Sequence[Report], ignore: Collection[str] = ()) -> Shortlist:
    """The reports may be the end of a log, such as those of one run. Nothing is tried on many."""
    if len(reports) > LONGEST_LOG:
        return Shortlist()
    skipped = reports[0].number - 1 if reports else 0
    if skipped:
        reports = list(replayed(map(whole_exchange, reports), ignore))
    return Shortlist(found=Adviser(reports, ignore).advise(), was_tried=True, skipped=skipped)
