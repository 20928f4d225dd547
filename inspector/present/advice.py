"""Remedies in a sentence or two: under a miss, at the end of a summary, and as JSON."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from inspector.advice import claude_code
from inspector.advice.adviser import Advice, Adviser
from inspector.advice.claude_code import Habit
from inspector.advice.cure import Cure, instruction_for
from inspector.advice.sample import best_of_sample
from inspector.api.request import Request
from inspector.api.wording import dollars
from inspector.cache.misses import Miss
from inspector.session.report import Report

_DECIMALS = 8  # of a dollar: one token's read is a hundredth of a millionth on the cheapest model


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
        remedy=advice.treatment.name,
        detail=detail_of(adviser, advice),
        saves_usd=round(advice.saves_usd, _DECIMALS),
        before_usd=round(advice.before.usd, _DECIMALS),
        after_usd=round(advice.after.usd, _DECIMALS),
        requests=len(advice.treatment.requests),
    )


def cure_sentence(report: Report) -> str:
    """What to do about the report's miss."""
    if report.miss is None:
        return ""
    return miss_sentence(report.miss, report.request, continues=report.miss.against == report.against)


def miss_sentence(miss: Miss, request: Request, *, continues: bool = True) -> str:
    """For a miss that has no report, such as a draft's."""
    if claude_code.is_its_request(request):
        habits = claude_code.habits_behind(miss, request)
        return " ".join(map(_habit_sentence, habits)) or miss.reason.advice or claude_code.NOT_YOUR_DOING
    return instruction_for(miss, request, continues)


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
    return [f"Best remedy: {advice.treatment.name} would save {saving}.", f"  {detail_of(best.adviser, advice)}"]


def detail_of(adviser: Adviser, advice: Advice) -> str:
    """What to do, as running text."""
    if adviser.is_claude_code:
        return " ".join(map(_habit_sentence, habits_cured(advice))) or claude_code.SHORTER_LIFETIME
    return " ".join(rewrite.instruction for rewrite in advice.treatment.steps.values())


def habits_cured(advice: Advice) -> dict[Habit, list[int]]:
    """With the requests at which each showed."""
    causes = {cause for remedy in advice.treatment.steps for cause in remedy.cures}
    habits: defaultdict[Habit, list[int]] = defaultdict(list)
    for report in advice.before.reports:
        if report.miss and advice.helps(report.number):
            for habit in claude_code.habits_behind(report.miss, report.request, causes):
                habits[habit].append(report.number)
    return habits


def _habit_sentence(habit: Habit) -> str:
    return f"You {habit.did}. {habit.can_do}"


def estimated_dollars(usd: float | None) -> str:
    """Below a dime, whole cents would hide the saving."""
    if usd and 0.01 <= usd < 0.1:
        return f"~${usd:.3f}"
    return dollars(usd, estimated=True)
