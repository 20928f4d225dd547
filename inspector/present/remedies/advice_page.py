"""Remedies at length: what `advise` prints, and what the app shows of a replay."""

from collections.abc import Iterable, Iterator, Sequence

from inspector.advice.adviser import Advice, Adviser, Shortlist
from inspector.advice.pricing import WORTHWHILE, PricedLog
from inspector.api.wording import dollars, joined, plural, request_numbers
from inspector.present.remedies.before_after import differing_lines
from inspector.present.remedies.remedy_sentences import (
    actions_remedied,
    caveat_of,
    compared_dollars,
    detail_of,
    remedy_sentence,
    settings_of,
)
from inspector.present.report.cache_use import usage_line
from inspector.present.spans import DOT, HANG, LINE_BREAK, Spans, sentence
from inspector.session.losses import misses_by_cause
from inspector.session.report import Report
from inspector.session.totals import totals


def heading_of(name: str, adviser: Adviser, found: Sequence[Advice]) -> str:
    heading = f"{name}: {plural(len(adviser.reports), 'request')}"
    if not found:
        return heading
    return joined(heading, f"the input costs {_cost_of(adviser.sent)} at list prices")


def _cost_of(log: PricedLog) -> str:
    return compared_dollars(log.usd, estimated=totals(log.reports).estimated)


def advice_page(adviser: Adviser, found: Sequence[Advice]) -> Iterator[Spans]:
    if not found:
        yield from map(sentence, _no_advice_lines(adviser))
    shown_alone = {advice.applied.name for advice in found}
    for rank, advice in enumerate(found, start=1):
        yield ()
        yield (f"{rank}. ", "bold"), HANG, *_saving(advice)
        yield from _indented(_instructions(advice), 3)
        steps = advice.applied.steps
        repeats_others = len(steps) > 1 and all(remedy.name in shown_alone for remedy in steps)
        if not advice.is_for_claude_code and not repeats_others:
            yield from _indented([(), *_request_lines(advice, advice.example), (), *_code_lines(advice)], 3)
    if others := misses_left_lines(adviser, found):
        yield from [(), *others]


def advice_entry(advice: Advice) -> Spans:
    """A remedy as an entry in a list to choose from."""
    entry = *_saving(advice), LINE_BREAK, ("  ", ""), HANG, *sentence(detail_of(advice))
    if caveat := caveat_of(advice):
        return *entry, LINE_BREAK, ("  ", ""), HANG, *sentence(caveat, "warning")
    return entry


def replay_heading(advice: Advice, *, rewritten: bool) -> Spans:
    replay = advice.after if rewritten else advice.before
    misses = plural(sum(report.lost_cache for report in replay.reports), "miss")
    figures = (joined(_cost_of(replay), misses), "")
    if rewritten:
        return ("Rewritten", "bold"), DOT, figures, DOT, (_saves(advice), "good"), DOT, (advice.applied.name, "dim")
    return ("As sent", "bold"), DOT, figures, DOT, ("input only, at list prices", "dim")


def replay_lines(advice: Advice, number: int) -> Iterator[Spans]:
    """One request before and after, and then the remedy."""
    yield from _request_lines(advice, number)
    yield ()
    yield from _instructions(advice)
    if not advice.is_for_claude_code:
        yield ()
        yield from _code_lines(advice)


def misses_left_lines(adviser: Adviser, found: Sequence[Advice]) -> list[Spans]:
    """The misses that no remedy prevents, so that a short list of remedies does not pass for a healthy log."""
    shortlist = Shortlist(found=found, was_tried=True)
    left = (report for report in adviser.reports if report.lost_cache and not shortlist.helping(report))
    lines: list[Spans] = []
    for group in misses_by_cause(left):
        facts = joined(request_numbers(group.numbers), f"lost {dollars(group.usd, estimated=True)}")
        lines.append(((group.cause, "warning"), DOT, (facts, "dim")))
        what_to_do = dict.fromkeys(remedy_sentence(report, shortlist) for report in group.reports)
        lines += [(HANG, *sentence(text)) for text in what_to_do]
    if not lines:
        return []
    heading = "Misses that none of these prevents:" if found else "The log still has misses:"
    return [((heading, "bold"),), *_indented(lines, 3)]


def _saves(advice: Advice) -> str:
    return f"saves {compared_dollars(advice.saves_usd)} ({advice.share:.0%})"


def _saving(advice: Advice) -> Spans:
    changed = f"changes {plural(len(advice.applied.requests), 'request')}"
    return (advice.applied.name, "bold"), DOT, (_saves(advice), "good"), DOT, (changed, "dim")


def _instructions(advice: Advice) -> Iterator[Spans]:
    if advice.is_for_claude_code:
        actions = actions_remedied(advice)
        for action, numbers in actions.items():
            yield HANG, *sentence(f"At {request_numbers(numbers)} you {action.did}.")
            yield HANG, *sentence(action.can_do, "good")
        for setting in settings_of(advice):
            yield HANG, *sentence(setting)
    else:
        for rewrite in advice.applied.steps.values():
            yield HANG, *sentence(rewrite.instruction)
            if rewrite.caveat:
                yield HANG, *sentence(rewrite.caveat, "warning")


def _request_lines(advice: Advice, number: int) -> Iterator[Spans]:
    old = advice.before.reports[number - 1]
    new = advice.after.reports[number - 1]
    yield (f"Request {number:,} as sent", "bold"), DOT, HANG, (_figures(advice.before, number), "dim")
    yield from _indented(differing_lines(old.request, new.request, "error"), 2)
    name = "Rewritten" if number in advice.applied.requests else "Not changed"
    yield (name, "bold"), DOT, HANG, (_figures(advice.after, number), "dim")
    yield from _indented(differing_lines(new.request, old.request, "good"), 2)


def _figures(log: PricedLog, number: int) -> str:
    report = log.reports[number - 1]
    if not report.billed:
        return "not billed"
    estimated = report.estimated
    return joined(
        usage_line(report.usage, estimated=estimated), compared_dollars(log.costs[number - 1], estimated=estimated)
    )


def _code_lines(advice: Advice) -> Iterator[Spans]:
    yield (("In your code:", "bold"),)
    code = "\n\n".join(rewrite.code for rewrite in advice.applied.steps.values())
    yield from _indented(((((line, "string"),) if line else ()) for line in code.splitlines()), 2)


def _no_advice_lines(adviser: Adviser) -> list[str]:
    """Why there is no advice and what could not be tried, so that silence does not pass for health."""
    billed = [report for report in adviser.reports if report.billed]
    rejected = sum(report.is_faulty for report in adviser.reports)
    if len(billed) < 2:
        lines = ["A remedy is tried on a log of several requests that the API accepts, and this has too few."]
    elif all(report.cost is None for report in billed):
        lines = [f"No remedy could be priced: the model table has no price for {billed[0].request.model_id!r}."]
    elif all(report.exchange.approximate for report in billed):
        lines = ["This log lacks the exact requests, so no remedy could be tried. `inspector record` keeps them."]
    elif totals(billed).lost_usd >= WORTHWHILE * adviser.sent.usd:
        lines = ["None of the rewrites that `advise` can try is both safe and cheaper on this log."]
    else:
        lines = [f"No remedy would save as much as {WORTHWHILE:.0%} of the input cost."]
    if not adviser.is_claude_code and any(map(_writes_without_usage, billed[1:])):
        lines.append("The log has no usage, so it cannot show that a breakpoint or its lifetime is wasted.")
    if rejected:
        lines.append(f"That leaves out {plural(rejected, 'rejected request')}. `inspector check` says why.")
    return lines


def _writes_without_usage(report: Report) -> bool:
    return report.exchange.usage is None and report.predicted.write > report.predicted.read


def _indented(lines: Iterable[Spans], columns: int) -> Iterator[Spans]:
    for line in lines:
        yield ((" " * columns, ""), *line) if line else ()
