"""The answer of `why`, in words that the command and the app share."""

from collections.abc import Iterator, Sequence

from inspector.api.path import index_in, section_of, spell
from inspector.api.wording import excerpt, plural
from inspector.experiments.elimination import Cause, Conclusion, Stage
from inspector.experiments.question import BETWEEN_WORDS, Answer, Interruption
from inspector.experiments.rates import Rate
from inspector.experiments.suspects import LONGEST_PART, Suspect
from inspector.present.report.tally_lines import interval_text
from inspector.present.spans import Spans
from inspector.session.conditions import Condition

_INTERRUPTIONS = {
    Interruption.STOPPED: "stopped",
    Interruption.BUDGET: "the budget ended",
    Interruption.FAILURE: "a call failed",
}


def _activity(answer: Answer) -> str:
    """What it is doing now."""
    search = answer.search
    return {
        Stage.MEASURING: "measuring the rate",
        Stage.SCREENING: "looking for other parts" if search.causes else "leaving out large groups",
        Stage.NARROWING: f"narrowing down: {len(search.lead):,} of {plural(len(answer.suspects), 'part')} left",
        Stage.CONFIRMING: "confirming on fresh samples",
    }[search.stage]


def answer_lines(answer: Answer, subject: str) -> list[Spans]:
    """What is known of `subject`, such as "request 12", also while the search goes on."""
    baseline = answer.search.baseline
    headline = f"{subject} {_deed(answer.when)} in {baseline.hits} of {plural(baseline.samples, 'sample')}"
    if baseline.undecided:
        headline += f", with {baseline.undecided} more cut off"
    if not baseline.drawn:
        headline = f"{subject} has no samples"
    lines: list[Spans] = [((headline, "bold"),)]
    for cause in answer.search.causes:
        lines += _cause_lines(answer, cause)
    is_settled = answer.search.conclusion in (None, Conclusion.SEARCHED)
    lines.append((("  ", ""), (_conclusion(answer), "" if is_settled else "warning")))
    return lines


def _deed(condition: Condition) -> str:
    match condition.terms:
        case [("tool", name)]:
            return f"calls {name}"
        case [("said", pattern)]:
            return f"says “{pattern.replace(BETWEEN_WORDS, ' ')}”"
        case [("stop", reason)]:
            return f"stops with {reason}"
    return f"meets {condition.text}"


def _cause_lines(answer: Answer, cause: Cause) -> Iterator[Spans]:
    suspects = answer.suspects_of(cause)
    if cause.each_suffices:
        heading = "without both of these" if len(suspects) == 2 else f"without all {len(suspects)} of these"
        yield (f"  {heading}, of which each suffices", ""), *_figures(cause.rate)
        for suspect in suspects:
            yield ("    ", ""), (_place_of(suspect), "name")
            yield _quoted(suspect, indent=6)
        return
    yield ("  without ", ""), (_place_of(suspects[0]), "name"), *_figures(cause.rate)
    if len(cause.suspects) > 1:
        yield ((f"    all {len(cause.suspects)} parts of it together; none was confirmed alone", "dim"),)
    yield _quoted(suspects[0], indent=4)


def _place_of(suspect: Suspect) -> str:
    block = suspect.first.block
    place = spell(block if index_in("messages", block) is None else section_of(block))
    named = f"{place}, {suspect.first.title}" if block != ("system",) else "the system prompt"
    if copies := len(suspect.occurrences) - 1:
        return f"{named}, and {copies} more of the same"
    return named


def _figures(rate: Rate) -> Spans:
    cut_off = f"; {rate.undecided} cut off" if rate.undecided else ""
    return (f"   {rate.hits} of {rate.samples}", "bold"), (f"   ({interval_text(rate.interval)}{cut_off})", "dim")


def _quoted(suspect: Suspect, indent: int) -> Spans:
    return ((f"{' ' * indent}“{excerpt(' '.join(suspect.text.split()), LONGEST_PART)}”", ""),)


def _conclusion(answer: Answer) -> str:
    search = answer.search
    match search.conclusion:
        case None:
            return f"{_activity(answer)}…"
        case Conclusion.SEARCHED if search.causes:
            return "no other part was found to matter"
        case Conclusion.SEARCHED:
            return "nothing stands out: no part that was left out made it clearly rarer"
        case Conclusion.RARE if search.baseline.hits:
            return "it recurs too seldom to be traced"
        case Conclusion.RARE:
            return "it did not recur, so there is nothing to trace"
        case Conclusion.UNCLEAR:
            other = "other " if search.causes else ""
            return f"no {other}part stands out: it seemed rarer without {_stretch(answer, search.lead)}, unconfirmed"
        case Conclusion.MANY:
            return "more parts may matter"
        case Conclusion.UNDECIDED:
            return "the budget cut most replies off, so they decide nothing"
    return _interruption(answer)


def _interruption(answer: Answer) -> str:
    search = answer.search
    reason = _INTERRUPTIONS[answer.interruption]
    moment = "before the other parts were tried" if search.causes else "before a cause was confirmed"
    if search.lead:
        return f"{reason} {moment}; it was looking at {_stretch(answer, search.lead)}"
    return f"{reason} {moment}"


def _stretch(answer: Answer, numbers: Sequence[int]) -> str:
    first, last = (spell(section_of(answer.suspects[number].first.block)) for number in (numbers[0], numbers[-1]))
    where = f"in {first}" if first == last else f"from {first} to {last}"
    return f"{plural(len(numbers), 'part')} {where}"
