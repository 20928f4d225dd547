"""The plan, the progress and the answer of an inquiry, in words that the command and the app share."""

from collections.abc import Iterator, Sequence
from math import exp
from typing import TypeAlias

from inspector.api.exchange import Usage
from inspector.api.path import index_in, section_of, spell
from inspector.api.wording import dollars, excerpt, plural
from inspector.cache.cost import estimated_cost
from inspector.live.experiments.elimination import ROUND, Cause, Conclusion, Stage
from inspector.live.experiments.inquiry import BETWEEN_WORDS, Inquiry
from inspector.live.experiments.rates import Rate
from inspector.live.experiments.repeating import terms
from inspector.live.experiments.sampler import Ending
from inspector.live.experiments.suspects import LONGEST_PART, Suspect

Line: TypeAlias = tuple[tuple[str, str], ...]  # pieces of text, each with its role

_USUAL_CALLS = 100  # for one strong cause, as the benchmark measures it
_USUAL_WRITES = 6  # times the size of the prompt, which those calls write to the cache between them
_USUAL_REPLY = 300  # tokens, where none is on record


async def plan_rows(inquiry: Inquiry) -> list[tuple[str, str]]:
    """What will be sent where, and at what price."""
    usd = _usual_cost(inquiry)
    cost = f"{dollars(usd, estimated=True)} for about {_USUAL_CALLS} calls; a weak cause takes more"
    shared = await terms(inquiry.sampler, [inquiry.control], ROUND, inquiry.when)
    rows = [
        ("plan", f"measure the rate, leave out {plural(len(inquiry.suspects), 'part')} in groups, confirm"),
        ("when", inquiry.when.text),
        *((name, cost if name == "cost" else value) for name, value in shared),
    ]
    if usd and usd > inquiry.sampler.budget.limit:
        rows.append(("caution", "the budget is likely to end before the search does"))
    if inquiry.ablation.drops_thinking:
        rows.append(("caution", "earlier thinking is left out throughout, as any edit would invalidate it"))
    return rows


def share_done(inquiry: Inquiry) -> float:
    """A guess at how far it has come, which nears 1 and never reaches it."""
    return 1 - exp(-2 * inquiry.sampler.calls / _USUAL_CALLS)


def _usual_cost(inquiry: Inquiry) -> float | None:
    control = inquiry.control
    tokens = control.prompt.tokens()
    recorded = control.submission.origin.exchange.usage
    output = recorded.output if recorded else _USUAL_REPLY
    if control.request.model and tokens < control.request.model.min_cache:
        usage = Usage(uncached=tokens, output=output)
    else:
        written = tokens * _USUAL_WRITES // _USUAL_CALLS
        usage = Usage(read=tokens - written, write=written, output=output)
    each = estimated_cost(control.request, usage)
    return None if each is None else each * _USUAL_CALLS


def _activity(inquiry: Inquiry) -> str:
    """What it is doing now."""
    search = inquiry.search
    return {
        Stage.MEASURING: "measuring the rate",
        Stage.SCREENING: "looking for other parts" if search.causes else "leaving out large groups",
        Stage.NARROWING: f"narrowing down: {len(search.lead):,} of {plural(len(inquiry.suspects), 'part')} left",
        Stage.CONFIRMING: "confirming on fresh samples",
    }[search.stage]


def answer_lines(inquiry: Inquiry, subject: str) -> list[Line]:
    """What is known of `subject`, such as "request 12", also while the search goes on."""
    baseline = inquiry.search.baseline
    headline = f"{subject} {_deed(inquiry.when.text)} in {baseline.hits} of {plural(baseline.samples, 'sample')}"
    if baseline.undecided:
        headline += f", with {baseline.undecided} more cut off"
    if not baseline.drawn:
        headline = f"{subject} has no samples"
    lines: list[Line] = [((headline, "bold"),)]
    for cause in inquiry.search.causes:
        lines += _cause_lines(inquiry, cause)
    is_settled = inquiry.search.conclusion in (None, Conclusion.SEARCHED)
    lines.append((("  ", ""), (_conclusion(inquiry), "" if is_settled else "warning")))
    return lines


def _deed(condition: str) -> str:
    name, _, argument = condition.partition(":")
    if " & " in condition or name not in ("tool", "said", "stop"):
        return f"meets {condition}"
    if name == "said":
        words = argument.replace(BETWEEN_WORDS, " ")
        return f"says “{words}”"
    return f"calls {argument}" if name == "tool" else f"stops with {argument}"


def _cause_lines(inquiry: Inquiry, cause: Cause) -> Iterator[Line]:
    suspects = inquiry.suspects_of(cause)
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


def _figures(rate: Rate) -> Line:
    low, high = rate.interval
    cut_off = f"; {rate.undecided} cut off" if rate.undecided else ""
    return (f"   {rate.hits} of {rate.samples}", "bold"), (f"   ({low:.0%} to {high:.0%}{cut_off})", "dim")


def _quoted(suspect: Suspect, indent: int) -> Line:
    return ((f"{' ' * indent}“{excerpt(' '.join(suspect.text.split()), LONGEST_PART)}”", ""),)


def _conclusion(inquiry: Inquiry) -> str:
    search = inquiry.search
    match search.conclusion:
        case None:
            return f"{_activity(inquiry)}…"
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
            return f"no {other}part stands out: it seemed rarer without {_stretch(inquiry, search.lead)}, unconfirmed"
        case Conclusion.MANY:
            return "more parts may matter"
        case Conclusion.UNDECIDED:
            return "the budget cut most replies off, so they decide nothing"
    return _interruption(inquiry)


def _interruption(inquiry: Inquiry) -> str:
    search = inquiry.search
    reason = "the budget ended" if inquiry.sampler.ending is Ending.BUDGET else "stopped"
    if inquiry.failure:
        reason = "a call failed"
    moment = "before the other parts were tried" if search.causes else "before a cause was confirmed"
    if search.lead:
        return f"{reason} {moment}; it was looking at {_stretch(inquiry, search.lead)}"
    return f"{reason} {moment}"


def _stretch(inquiry: Inquiry, numbers: Sequence[int]) -> str:
    first, last = (spell(section_of(inquiry.suspects[number].first.block)) for number in (numbers[0], numbers[-1]))
    where = f"in {first}" if first == last else f"from {first} to {last}"
    return f"{plural(len(numbers), 'part')} {where}"
