"""Remedies in a sentence or two: under a miss, at the end of a summary, and as JSON."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec import Struct

from inspector.advice import user_actions
from inspector.advice.adviser import Advice, Shortlist
from inspector.advice.one_miss import MissRemedy, could_be_appended, usual_remedy
from inspector.advice.user_actions import UserAction
from inspector.api.request import Request
from inspector.api.wording import dollars
from inspector.cache.misses import Miss
from inspector.cache.reasons import CAUSES, Cause
from inspector.prompt.head import is_claude_codes
from inspector.session.report import Report

_DIME = 0.1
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
_APPEND_OWN_WORDS = (
    "Keep `system` fixed. Append your own words as a system message, and put outside text into the newest user turn."
)


class AdviceResult(Struct, frozen=True):
    """A line of `advise --json`."""

    file: str
    remedy: str
    detail: str
    saves_usd: float
    before_usd: float
    after_usd: float
    requests: int  # how many it changes
    caveat: str  # what changes for the model


def result_of(file: str, advice: Advice) -> AdviceResult:
    return AdviceResult(
        file=file,
        remedy=advice.applied.name,
        detail=detail_of(advice),
        saves_usd=round(advice.saves_usd, _DECIMALS),
        before_usd=round(advice.before.usd, _DECIMALS),
        after_usd=round(advice.after.usd, _DECIMALS),
        requests=len(advice.applied.requests),
        caveat=caveat_of(advice),
    )


def remedy_sentence(report: Report, shortlist: Shortlist | None = None) -> str:
    """What to do about the report's miss. With a shortlist, it names no remedy that is not on it."""
    miss = report.miss
    if miss is None:
        return ""
    if shortlist is None:
        return miss_sentence(miss, report.request, continues=miss.against == report.against, firm=report.firm)
    advice = shortlist.helping(report)
    if is_claude_codes(report.request):
        return _claude_code_sentence(miss, report.request, hour_pays=advice is not None)
    if advice is None:
        return _with_plain_advice([], miss, report.request, CAUSES)
    causes = {reason.cause for reason in miss.reasons}
    steps = advice.applied.steps
    meant = [step for remedy, step in steps.items() if causes.intersection(remedy.causes)] or list(steps.values())
    left = shortlist.causes_left(report, advice)
    sentences = [*(step.instruction for step in meant), *(step.caveat for step in meant)]
    return _with_plain_advice(sentences, miss, report.request, left)


def miss_sentence(miss: Miss, request: Request, *, continues: bool = True, firm: bool = True) -> str:
    """What to do about a miss, judged by its two requests alone."""
    if is_claude_codes(request):
        return _claude_code_sentence(miss, request, hour_pays=True)
    if remedy := usual_remedy(miss, request, continues, firm):
        return _with_plain_advice([remedy.instruction, remedy.caveat], miss, request, remedy.left)
    return _with_plain_advice([], miss, request, CAUSES)


def _claude_code_sentence(miss: Miss, request: Request, *, hour_pays: bool) -> str:
    actions = user_actions.actions_behind(miss, request)
    if not hour_pays:
        actions = [user_actions.SHORT_PAUSE if action == user_actions.NEEDS_AN_HOUR else action for action in actions]
    return " ".join(map(_action_sentence, actions)) or miss.reason.advice or user_actions.NOT_YOUR_DOING


def _with_plain_advice(sentences: list[str], miss: Miss, request: Request, left: Collection[Cause]) -> str:
    """The sentences, and then one for each cause that they leave."""
    advice = _PLAIN_ADVICE
    if "system-changed" in left and could_be_appended(miss, request):
        advice = advice | {"system-changed": _APPEND_OWN_WORDS}
    plain = [reason.advice or advice[reason.cause] for reason in miss.reasons if reason.cause in left]
    return " ".join(dict.fromkeys(filter(None, sentences + plain)))


def remedy_preview(remedy: MissRemedy) -> str:
    """What a preview of the remedy says."""
    earlier = "It pays once the earlier requests are written this way too." if remedy.changes_earlier else ""
    return " ".join(filter(None, [remedy.instruction, earlier, remedy.caveat]))


def best_remedy_lines(reports: Sequence[Report], shortlist: Shortlist) -> list[str]:
    """The best remedy, for the end of a summary. Empty if none pays."""
    if not shortlist.was_tried and any(report.lost_cache or report.outcome.uncached_repeat for report in reports):
        return ["`inspector advise` tries the remedies on a log as long as this."]
    if not shortlist.found:
        return []
    advice = shortlist.found[0]
    saving = f"{compared_dollars(advice.saves_usd)}, {advice.share:.0%} of the input cost"
    details = filter(None, [detail_of(advice), caveat_of(advice)])
    return [f"Best remedy: {advice.applied.name} would save {saving}.", *(f"  {line}" for line in details)]


def detail_of(advice: Advice) -> str:
    """What to do, as running text."""
    if advice.is_for_claude_code:
        return " ".join([*map(_action_sentence, actions_remedied(advice)), *settings_of(advice)])
    return " ".join(rewrite.instruction for rewrite in advice.applied.steps.values())


def settings_of(advice: Advice) -> list[str]:
    """What Claude Code's user can do that prevents no miss."""
    return [step.instruction for remedy, step in advice.applied.steps.items() if not remedy.causes]


def caveat_of(advice: Advice) -> str:
    """What changes for the model. Claude Code's user is told to leave a thing alone, which says it all."""
    return "" if advice.is_for_claude_code else advice.applied.caveat


def actions_remedied(advice: Advice) -> dict[UserAction, list[int]]:
    """What Claude Code's user did that the advice is meant for, with the requests at which each showed."""
    causes = {cause for remedy in advice.applied.steps for cause in remedy.causes}
    actions: defaultdict[UserAction, list[int]] = defaultdict(list)
    for report in advice.before.reports:
        if report.miss and advice.helps(report.number):
            for action in user_actions.actions_behind(report.miss, report.request, causes):
                actions[action].append(report.number)
    return actions


def _action_sentence(action: UserAction) -> str:
    return f"You {action.did}. {action.can_do}"


def compared_dollars(usd: float, *, estimated: bool = True) -> str:
    """A cost or a saving, with a further digit below a dime, where whole cents would hide the saving."""
    return dollars(usd, estimated=estimated, decimals=3 if 0 < usd < _DIME else 2)
