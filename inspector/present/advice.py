"""Remedies in a sentence or two: under a miss, at the end of a summary, and as JSON."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from msgspec import Struct

from inspector.advice import claude_code
from inspector.advice.adviser import Advice, Adviser
from inspector.advice.claude_code import UserAction
from inspector.advice.cure import Cure, cure_for
from inspector.advice.sample import best_of_sample
from inspector.api.request import Request
from inspector.api.wording import dollars
from inspector.cache.misses import Miss
from inspector.cache.reasons import Cause, Reason
from inspector.session.report import Report

_DECIMALS = 8  # of a dollar: one token's read is a hundredth of a millionth on the cheapest model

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


class _Sentences(dict[Hashable, str]):
    """A log repeats one miss thousands of times."""


class AdviceResult(Struct, frozen=True):
    """A line of `advise --json`."""

    file: str
    remedy: str
    detail: str
    saves_usd: float
    before_usd: float
    after_usd: float
    requests: int  # how many it changes


def result_of(file: str, adviser: Adviser, advice: Advice) -> AdviceResult:
    return AdviceResult(
        file=file,
        remedy=advice.applied.name,
        detail=detail_of(adviser, advice),
        saves_usd=round(advice.saves_usd, _DECIMALS),
        before_usd=round(advice.before.usd, _DECIMALS),
        after_usd=round(advice.after.usd, _DECIMALS),
        requests=len(advice.applied.requests),
    )


def cure_sentence(report: Report) -> str:
    """What to do about the report's miss."""
    if report.miss is None:
        return ""
    continues = report.miss.against == report.against
    return miss_sentence(report.miss, report.request, continues=continues, firm=report.firm)


def miss_sentence(miss: Miss, request: Request, *, continues: bool = True, firm: bool = True) -> str:
    """For a miss that has no report, such as a draft's."""
    if claude_code.is_its_request(request):
        actions = claude_code.actions_behind(miss, request)
        return " ".join(map(_action_sentence, actions)) or miss.reason.advice or claude_code.NOT_YOUR_DOING
    return _instruction(miss, request, continues, firm)


def _instruction(miss: Miss, request: Request, continues: bool, firm: bool) -> str:
    """What to do about the miss, in a sentence or two."""
    known = request.analysis.memo(_Sentences)
    kinds = tuple(map(_kind, miss.reasons))
    key = (kinds, continues, firm, request.model_id, request.platform, request.fields.get("thinking"))
    if key not in known:
        known[key] = _for_every_cause(miss, cure_for(miss, request, continues, firm))
    return known[key]


def _for_every_cause(miss: Miss, cure: Cure | None) -> str:
    sentences = [cure.instruction] if cure else []
    for reason in miss.reasons:
        if cure is None or reason.cause in cure.left:
            sentences.append(reason.advice or _PLAIN_ADVICE[reason.cause])
    return " ".join(dict.fromkeys(sentences))


def _kind(reason: Reason) -> str:
    """Repeats differ in the number of a message. The length of a pause does matter."""
    if reason.cause == "expired":
        return reason.detail
    return re.sub(r"\d+", "", reason.detail)


def cure_preview(cure: Cure) -> str:
    """What a preview of the remedy says."""
    earlier = "It pays once the earlier requests are written this way too." if cure.changes_earlier else ""
    return " ".join(filter(None, [cure.instruction, earlier, cure.caveat]))


def best_remedy_lines(reports: Sequence[Report]) -> list[str]:
    """The end of a summary. Empty if no remedy pays."""
    best = best_of_sample(reports)
    if best is None:
        return []
    advice = best.advice
    saving = f"{estimated_dollars(advice.saves_usd)}, {advice.share:.0%} of the input cost"
    if best.numbers:
        saving += f" of requests {best.numbers[0]:,} to {best.numbers[-1]:,}"
    return [f"Best remedy: {advice.applied.name} would save {saving}.", f"  {detail_of(best.adviser, advice)}"]


def detail_of(adviser: Adviser, advice: Advice) -> str:
    """What to do, as running text."""
    if adviser.is_claude_code:
        return " ".join(map(_action_sentence, actions_cured(advice))) or claude_code.SHORTER_LIFETIME
    return " ".join(rewrite.instruction for rewrite in advice.applied.steps.values())


def actions_cured(advice: Advice) -> dict[UserAction, list[int]]:
    """With the requests at which each showed."""
    causes = {cause for remedy in advice.applied.steps for cause in remedy.cures}
    actions: defaultdict[UserAction, list[int]] = defaultdict(list)
    for report in advice.before.reports:
        if report.miss and advice.helps(report.number):
            for action in claude_code.actions_behind(report.miss, report.request, causes):
                actions[action].append(report.number)
    return actions


def _action_sentence(action: UserAction) -> str:
    return f"You {action.did}. {action.can_do}"


def estimated_dollars(usd: float | None) -> str:
    """Below a dime, whole cents would hide the saving."""
    if usd and 0.01 <= usd < 0.1:
        return f"~${usd:.3f}"
    return dollars(usd, estimated=True)
