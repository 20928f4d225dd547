"""The remedy for one miss: whichever changes the request that missed, tried on it and the one before it."""

import re
from collections.abc import Hashable

from msgspec import Struct
from msgspec.structs import replace

from inspector.advice.adviser import Treatment, treated
from inspector.advice.remedies import REMEDIES
from inspector.advice.workload import LoggedCall, Workload, can_be_rewritten
from inspector.api.request import Request
from inspector.cache.misses import Miss
from inspector.cache.reasons import Cause, Reason

_EARLIER = 1
_MISSED = 2

# Where no remedy applies. These name nothing that a model or a platform could lack.
_PLAIN_ADVICE: dict[Cause, str] = {
    "model-changed": "Each model has its own cache. Stay on one, or give the other model a conversation of its own.",
    "tools-changed": "Send the same `tools` with every request, and refuse unwanted calls in your own code.",
    "system-changed": "Keep `system` fixed, and put what changes into the newest user turn.",
    "history-changed": "Resend earlier messages exactly as they were, and append what is new.",
    "setting-changed": "Keep this setting the same for the whole conversation.",
    "expired": "Send these requests closer together, or expect to write the prefix again after such a pause.",
    "lookback": "Keep a breakpoint where the previous request had its last one, as well as the new one.",
    "no-breakpoint": "Put a breakpoint on the last block that the next request will repeat.",
    "below-minimum": "Put the breakpoint later, once the prefix is long enough.",
    "concurrent": "Wait for the first response to begin before sending the others.",
    "unexplained": "Entries can be evicted, and a gateway may switch accounts.",
}


class Cure(Struct, frozen=True):
    name: str  # of the remedies
    request: Request  # with them applied
    instruction: str
    caveat: str
    changes_earlier: bool  # the request that it missed would have had to be written that way too


class _Sentences(dict[Hashable, str]):
    """A log repeats one miss thousands of times."""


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
    treatment = Treatment(steps={}, workload=Workload([earlier, missed]))
    causes = {reason.cause for reason in miss.reasons}
    for remedy in REMEDIES:
        if causes.intersection(remedy.cures):
            further = treated(treatment, remedy)
            if further is not treatment:
                treatment = further
                causes.difference_update(remedy.cures)
    if not treatment.steps:
        return None
    rewrites = treatment.steps.values()
    return Cure(
        name=treatment.name,
        request=treatment.workload[_MISSED].request,
        instruction=" ".join(rewrite.instruction for rewrite in rewrites),
        caveat=" ".join(filter(None, (rewrite.caveat for rewrite in rewrites))),
        changes_earlier=_EARLIER in treatment.requests,
    )


def instruction_for(miss: Miss, request: Request, continues: bool) -> str:
    """What to do about the miss, in a sentence or two."""
    known = request.analysis.memo(_Sentences)
    kinds = tuple(map(_kind, miss.reasons))
    key = (kinds, continues, request.model_id, request.platform, request.fields.get("thinking"))
    if key not in known:
        cure = cure_for(miss, request, continues)
        known[key] = cure.instruction if cure else miss.reason.advice or _PLAIN_ADVICE[miss.reason.cause]
    return known[key]


def _kind(reason: Reason) -> str:
    """Repeats differ in the number of a message. The length of a pause does matter."""
    return reason.detail if reason.cause == "expired" else re.sub(r"\d+", "", reason.detail)
