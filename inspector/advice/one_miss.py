"""The remedy for one miss: whichever changes the request that missed, tried on it and the one before it."""

from collections.abc import Hashable

from msgspec import Struct
from msgspec.structs import replace

from inspector.advice import varying_text
from inspector.advice.adviser import AppliedRemedies, with_remedy
from inspector.advice.remedies import REMEDIES
from inspector.advice.remedy import Remedy
from inspector.advice.rewriting import system_text
from inspector.advice.varying_text import names_a_source, pattern_of
from inspector.advice.workload import LoggedCall, Workload, can_be_rewritten
from inspector.api.request import Request
from inspector.cache.divergence import differences
from inspector.cache.entries import LIFETIMES
from inspector.cache.misses import Miss
from inspector.cache.reasons import Cause
from inspector.prompt.features import supports

_EARLIER = 1
_MISSED = 2
_LONGEST_INSTRUCTION = 200  # characters: a sentence or two, in its old and its new wording


class MissRemedy(Struct, frozen=True):
    name: str  # of the remedies
    request: Request  # with them applied
    instruction: str
    caveat: str
    changes_earlier: bool  # the request that it missed would have had to be written that way too
    moves_text: bool
    left: frozenset[Cause]  # the causes that no remedy removes


class _UsualRemedies(dict[Hashable, MissRemedy | None]):
    """The remedies found so far. A log repeats one miss thousands of times."""


def usual_remedy(miss: Miss, request: Request, continues: bool, firm: bool) -> MissRemedy | None:
    """The remedy for the first miss of this kind. Its words hold for this one too, and its request does not."""
    known = request.pool.memo(_UsualRemedies)
    key = (
        miss.kind,
        _minutes_paused(miss, request),
        continues,
        firm,
        request.model_id,
        request.platform,
        request.fields.get("thinking"),
    )
    if key not in known:
        known[key] = remedy_for(miss, request, continues, firm)
    usual = known[key]
    if usual is None or not usual.moves_text:
        return usual
    worded = (
        key,
        *(pattern_of(reason.change) for reason in miss.reasons),
    )  # a clock may move where a mail may not
    if worded not in known:
        known[worded] = remedy_for(miss, request, continues, firm)
    return known[worded]


def could_be_appended(miss: Miss, request: Request) -> bool:
    """Whether a system message could say what changed in `system`, if those are the operator's own words.

    Only the reader knows that, so no remedy moves them. A passage, or text that names its source, is taken not to be.
    """
    if miss.earlier is None or not supports(request, "system-message"):
        return False
    if all(reason.cause != "system-changed" for reason in miss.reasons):
        return False
    changed = "".join(varying_text.differences([system_text(miss.earlier.request), system_text(request)]))
    return len(changed) <= _LONGEST_INSTRUCTION and not names_a_source(changed)


def _minutes_paused(miss: Miss, request: Request) -> int | None:
    """How long the pause before an expiry was, since that decides its remedy."""
    before = miss.earlier.request.envelope.time if miss.earlier else None
    now = request.envelope.time
    if before and now and any(reason.cause == "expired" for reason in miss.reasons):
        return round((now - before).total_seconds() / 60)
    return None


def remedy_for(miss: Miss, request: Request, continues: bool, firm: bool) -> MissRemedy | None:
    """The remedies that would have spared one miss.

    `continues` says whether the miss is against the same conversation. Remedies are tried until no cause is left.
    """
    if miss.earlier is None or not can_be_rewritten(miss.earlier, miss.earlier.request):
        return None
    earlier = LoggedCall(number=_EARLIER, exchange=miss.earlier, conversation=1, continues=None, billed=True)
    missed = LoggedCall(
        number=_MISSED,
        exchange=replace(miss.earlier, request=request),
        conversation=1 if continues else 2,
        continues=_EARLIER if continues else None,
        billed=True,
        firm=firm,
    )
    applied = AppliedRemedies(steps={}, workload=Workload([earlier, missed]))
    causes = {reason.cause for reason in miss.reasons}
    beyond_remedy = {"expired"} if missed.seconds_since(earlier) > LIFETIMES["1h"] else set()
    for remedy in REMEDIES:
        if causes.intersection(remedy.causes) - beyond_remedy:
            further = with_remedy(applied, remedy)
            if further is not applied and _still_caches(further.workload):
                applied = further
                causes -= _removed_by(remedy, applied.workload)
    if not applied.steps:
        return None
    rewrites = applied.steps.values()
    return MissRemedy(
        name=applied.name,
        request=applied.workload[_MISSED].request,
        instruction=" ".join(rewrite.instruction for rewrite in rewrites),
        caveat=applied.caveat,
        changes_earlier=_EARLIER in applied.requests,
        moves_text=any(remedy.moves_text for remedy in applied.steps),
        left=frozenset(causes),
    )


def _still_caches(workload: Workload) -> bool:
    """Whether the requests have breakpoints, and no more than are allowed.

    Two requests are too few to show that caching never pays, and a breakpoint too many is refused.
    """
    most = max(len(call.prompt.breakpoints) for call in workload)
    return 0 < most <= workload[_MISSED].request.catalog.limits["breakpoints"]


def _removed_by(remedy: Remedy, workload: Workload) -> set[Cause]:
    """The causes that the remedy has removed.

    A remedy may remove one of its causes and not another, as when the tools are put in order beside a clock.
    """
    old = workload[_EARLIER].prompt
    new = workload[_MISSED].prompt
    paths = [point.path for point in old.breakpoints]
    if workload[_MISSED].continues is None:  # separate calls are meant to differ in their messages
        paths = [path for path in paths if path[0] != "messages"] or paths[:1]
    remaining = differences(old, new, paths[-1]) if paths else []
    return set(remedy.causes) - {reason.cause for reason in remaining}
