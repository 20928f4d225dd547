"""The remedy for one miss: whichever changes the request that missed, tried on it and the one before it."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.advice.adviser import AppliedRemedies, with_remedy
from inspector.advice.remedies import REMEDIES
from inspector.advice.workload import LoggedCall, Workload, can_be_rewritten
from inspector.api.request import Request
from inspector.cache.misses import Miss

_EARLIER = 1
_MISSED = 2


class Cure(Struct, frozen=True):
    name: str  # of the remedies
    request: Request  # with them applied
    instruction: str
    caveat: str
    changes_earlier: bool  # the request that it missed would have had to be written that way too


def cure_for(miss: Miss, request: Request, continues: bool) -> Cure | None:
    """`continues` says whether the miss is against the same conversation. Each of its causes gets one remedy."""
    if miss.earlier is None or not can_be_rewritten(miss.earlier, miss.earlier.request):
        return None
    earlier = LoggedCall(number=_EARLIER, exchange=miss.earlier, conversation=1, continues=None, billed=True)
    missed = LoggedCall(
        number=_MISSED,
        exchange=replace(miss.earlier, request=request),
        conversation=1 if continues else 2,
        continues=_EARLIER if continues else None,
        billed=True,
    )
    applied = AppliedRemedies(steps={}, workload=Workload([earlier, missed]))
    causes = {reason.cause for reason in miss.reasons}
    for remedy in REMEDIES:
        if causes.intersection(remedy.cures):
            further = with_remedy(applied, remedy)
            if further is not applied:
                applied = further
                causes.difference_update(remedy.cures)
    if not applied.steps:
        return None
    rewrites = applied.steps.values()
    return Cure(
        name=applied.name,
        request=applied.workload[_MISSED].request,
        instruction=" ".join(rewrite.instruction for rewrite in rewrites),
        caveat=" ".join(filter(None, (rewrite.caveat for rewrite in rewrites))),
        changes_earlier=_EARLIER in applied.requests,
    )
