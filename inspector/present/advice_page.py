"""Remedies at length: what `advise` prints, and what the app shows of a replay."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from inspector.advice import claude_code
from inspector.advice.adviser import Advice, Adviser
from inspector.advice.headroom import WORTHWHILE
from inspector.api.wording import dollars, joined, plural
from inspector.cache.reasons import Cause
from inspector.present.advice import actions_cured, cure_sentence, detail_of, estimated_dollars
from inspector.present.before_after import differing_lines
from inspector.present.reports import usage_line
from inspector.present.spans import DOT, HANG, LINE_BREAK, Spans, sentence
from inspector.session.report import Report

_NUMBERS_SHOWN = 4
_DOUBT_WORTH_SAYING = 0.1  # of a saving


def heading_of(name: str, adviser: Adviser, found: Sequence[Advice]) -> str:
    heading = f"{name}: {plural(len(adviser.reports), 'request')}"
    if not found:
        return heading
    return joined(heading, f"the input costs {estimated_dollars(adviser.baseline.usd)}, predicted at list prices")


def advice_page(adviser: Adviser, found: Sequence[Advice]) -> Iterator[Spans]:
    if not found:
        yield from map(sentence, _no_advice_lines(adviser))
    shown_alone = {advice.applied.name for advice in found}
    for rank, advice in enumerate(found, start=1):
        yield ()
        yield (f"{rank}. ", "bold"), HANG, *_saving(advice)
        yield from _indented(_instructions(adviser, advice), 3)
        steps = advice.applied.steps
        repeats_others = len(steps) > 1 and all(remedy.name in shown_alone for remedy in steps)
        if not adviser.is_claude_code and not repeats_others:
            yield from _indented([(), *_request_lines(advice, advice.example), (), *_code_lines(advice)], 3)
    if others := uncured_lines(adviser, found):
        yield from [(), *others]


def advice_entry(adviser: Adviser, advice: Advice) -> Spans:
    """For a list to choose from."""
    return *_saving(advice), LINE_BREAK, ("  ", ""), HANG, *sentence(detail_of(adviser, advice))


def replay_heading(advice: Advice, *, rewritten: bool) -> Spans:
    replay = advice.after if rewritten else advice.before
    misses = plural(sum(report.lost_cache for report in replay.reports), "miss")
    figures = (joined(estimated_dollars(replay.usd), misses), "")
    if rewritten:
        return ("Rewritten", "bold"), DOT, figures, DOT, (_saves(advice), "good"), DOT, (advice.applied.name, "dim")
    return ("As sent", "bold"), DOT, figures, DOT, ("input only, predicted at list prices", "dim")


def replay_lines(adviser: Adviser, advice: Advice, number: int) -> Iterator[Spans]:
    """One request before and after, and then the remedy."""
    yield from _request_lines(advice, number)
    yield ()
    yield from _instructions(adviser, advice)
    if not adviser.is_claude_code:
        yield ()
        yield from _code_lines(advice)


def uncured_lines(adviser: Adviser, found: Sequence[Advice]) -> list[Spans]:
    """So that a short list of remedies does not pass for a healthy log."""
    groups: defaultdict[tuple[Cause, str], list[int]] = defaultdict(list)
    losses: defaultdict[tuple[Cause, str], float] = defaultdict(float)
    for report in adviser.reports:
        is_cured = any(advice.helps(report.number) for advice in found)
        if report.miss and report.lost_cache and report.billed and not is_cured:
            kind = (report.miss.reason.cause, cure_sentence(report))
            groups[kind].append(report.number)
            losses[kind] += report.miss.lost_usd or 0
    lines: list[Spans] = []
    for kind, numbers in groups.items():
        cause, what_to_do = kind
        facts = joined(_requests(numbers), f"lost {dollars(losses[kind], estimated=True)}")
        lines += [((cause, "warning"), DOT, (facts, "dim")), (HANG, *sentence(what_to_do))]
    if not lines:
        return []
    heading = "Misses that none of these cures:" if found else "The log still has misses:"
    return [((heading, "bold"),), *_indented(lines, 3)]


def _saves(advice: Advice) -> str:
    return f"saves {estimated_dollars(advice.saves_usd)} ({advice.share:.0%})"


def _saving(advice: Advice) -> Spans:
    changed = f"changes {plural(len(advice.applied.requests), 'request')}"
    return (advice.applied.name, "bold"), DOT, (_saves(advice), "good"), DOT, (changed, "dim")


def _instructions(adviser: Adviser, advice: Advice) -> Iterator[Spans]:
    if adviser.is_claude_code:
        actions = actions_cured(advice)
        for action, numbers in actions.items():
            yield HANG, *sentence(f"At {_requests(numbers)} you {action.did}.")
            yield HANG, *sentence(action.can_do, "good")
        if not actions:
            yield HANG, *sentence(claude_code.SHORTER_LIFETIME)
    else:
        for rewrite in advice.applied.steps.values():
            yield HANG, *sentence(rewrite.instruction)
            if rewrite.caveat:
                yield HANG, *sentence(rewrite.caveat, "warning")
    if advice.doubted_usd > _DOUBT_WORTH_SAYING * advice.saves_usd:
        doubted = estimated_dollars(advice.doubted_usd)
        yield HANG, (f"Of the saving, {doubted} is on requests that the record shows to have fared better.", "warning")


def _request_lines(advice: Advice, number: int) -> Iterator[Spans]:
    old = advice.before.reports[number - 1]
    new = advice.after.reports[number - 1]
    yield (f"Request {number:,} as sent", "bold"), DOT, HANG, (_figures(old), "dim")
    yield from _indented(differing_lines(old.request, new.request, "error"), 2)
    name = "Rewritten" if number in advice.applied.requests else "Not changed"
    yield (name, "bold"), DOT, HANG, (_figures(new), "dim")
    yield from _indented(differing_lines(new.request, old.request, "good"), 2)


def _figures(report: Report) -> str:
    if not report.billed:
        return "not billed"
    return joined(usage_line(report.predicted, estimated=True), estimated_dollars(report.cost))


def _code_lines(advice: Advice) -> Iterator[Spans]:
    yield (("In your code:", "bold"),)
    code = "\n\n".join(rewrite.code for rewrite in advice.applied.steps.values())
    yield from _indented(((((line, "string"),) if line else ()) for line in code.splitlines()), 2)


def _no_advice_lines(adviser: Adviser) -> list[str]:
    """Says what could not be tried, so that silence does not pass for health."""
    billed = [report for report in adviser.reports if report.billed]
    rejected = sum(report.rejected for report in adviser.reports)
    if len(billed) < 2:
        lines = ["A remedy is tried on a log of several requests that the API accepts, and this has too few."]
    elif all(report.cost is None for report in billed):
        lines = [f"No remedy could be priced: the model table has no price for {billed[0].request.model_id!r}."]
    elif all(report.exchange.approximate for report in billed):
        lines = ["This log lacks the exact requests, so no remedy could be tried. `inspector record` keeps them."]
    else:
        lines = [f"No remedy would save as much as {WORTHWHILE:.0%} of the input cost."]
    if rejected:
        lines.append(f"That leaves out {plural(rejected, 'rejected request')}. `inspector check` says why.")
    return lines


def _requests(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"request {numbers[0]}"
    shown = ", ".join(map(str, numbers[:_NUMBERS_SHOWN]))
    if len(numbers) > _NUMBERS_SHOWN:
        return f"requests {shown} and {len(numbers) - _NUMBERS_SHOWN:,} more"
    return f"requests {shown}"


def _indented(lines: Iterable[Spans], columns: int) -> Iterator[Spans]:
    for line in lines:
        yield ((" " * columns, ""), *line) if line else ()
