"""An experiment's plan, what speaks against it and its account, in words that the commands and the app share."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from inspector.api.wording import dollars, joined, plural
from inspector.experiments.plans import (
    NO_BUDGET,
    Account,
    Answerer,
    Ending,
    InquiryPlan,
    Objection,
    RepetitionPlan,
    Terms,
)

_Row: TypeAlias = tuple[str, str]  # a name, and its value

_FEATURES = {
    "mcp": "MCP servers",
    "mcp-listing": "MCP servers",
    "code-execution": "code execution",
    "web-fetch": "web fetch",
    "web-search": "web search",
    "tool-search": "tool search",
    "advisor_20260301": "the advisor",
    "threshold-compaction": "compaction",
}
_OFFLINE_CAUTIONS = {
    Answerer.SCRIPT: "a lesson's scripted model answers, and not the one named here",
    Answerer.SIMULATOR: "the simulator does not sample, so its counts say nothing about the model",
}


def repetition_rows(plan: RepetitionPlan) -> list[_Row]:
    each = f" each: {', '.join(plan.variants)}" if len(plan.variants) > 1 else ""
    cost = dollars(plan.terms.usd, estimated=True)
    if plan.terms.usd is not None and plan.counts_replies:
        cost += " if the replies are as long as the recorded one"
    elif plan.terms.usd is not None:
        cost += " for the input, and the replies on top"
    return [("plan", plural(plan.times, "sample") + each), *_term_rows(plan.terms, cost)]


def inquiry_rows(plan: InquiryPlan) -> list[_Row]:
    terms = plan.terms
    cost = f"{dollars(terms.usd, estimated=True)} for about {plan.calls} calls; a weak cause takes more"
    rows = [("plan", f"measure the rate, leave out {plural(plan.parts, 'part')} in groups, confirm")]
    rows += _term_rows(terms, cost)
    if terms.usd and terms.usd > terms.budget:
        rows.append(("caution", "the budget is likely to end before the search does"))
    if plan.drops_thinking:
        rows.append(("caution", "earlier thinking is left out throughout, as any edit would invalidate it"))
    return rows


def _term_rows(terms: Terms, cost: str) -> Iterator[_Row]:
    if terms.when:
        yield "when", terms.when
    yield "endpoint", terms.endpoint
    yield "model", ", ".join(model or "none" for model in terms.models)
    if terms.answerer is not Answerer.API:
        yield "caution", _OFFLINE_CAUTIONS[terms.answerer]
        return
    yield "cost", cost
    yield "budget", "none" if terms.budget == NO_BUDGET else dollars(terms.budget)
    for caution in _cautions(terms):
        yield "caution", caution


def _cautions(terms: Terms) -> Iterator[str]:
    yield from terms.send_cautions
    if terms.lacks_breakpoint:
        yield "with no breakpoint, each sample pays for the whole prompt"
    if terms.uncovered_usd:
        yield f"the budget does not cover the first call, which could cost {dollars(terms.uncovered_usd)}"
    if terms.overrunning:
        yield f"with {_named(terms.overrunning)}, the last call can overrun the budget"
    for unknown, near in terms.unknown_tools.items():
        yield f"no tool is named {unknown}: did you mean {near}?" if near else f"no tool is named {unknown}"


def _named(features: Iterable[str]) -> str:
    return " and ".join(dict.fromkeys(_FEATURES.get(feature, feature) for feature in features))


def objection_line(objection: Objection) -> str:
    reasons = []
    if objection.acting:
        reasons.append(f"Each sample would repeat the effects of {_named(objection.acting)}.")
    elif objection.unbounded:
        reasons.append(f"No budget can bound what {_named(objection.unbounded)} may add to a call.")
    if objection.unpriced_model is not None:
        reasons.append(f"The price of {objection.unpriced_model or 'the model'} is unknown, so no budget can hold.")
    return " ".join(reasons)


def hindrance_line(account: Account) -> str:
    """What holds an experiment up or has ended it early, or nothing."""
    if account.ending is Ending.BUDGET:
        return f"The budget ended it: the next call could cost {dollars(account.needed_usd)}, and less is left."
    if account.ending is Ending.STOPPED:
        return "Stopped. Replies that were still arriving are not counted."
    return "Waiting, as the API is limiting the rate or has failed." if account.is_paused else ""


def account_line(account: Account, *, with_budget: bool = True) -> str:
    """What an experiment has used so far."""
    if account.is_simulated:
        return joined(plural(account.calls, "call"), "simulated")
    spent = dollars(account.usd, estimated=account.is_estimate)
    if with_budget and account.budget != NO_BUDGET:
        spent += f" of {dollars(account.budget)}"
    usage = account.usage
    return joined(
        plural(account.calls, "call"),
        spent,
        f"{usage.read / usage.total:.0%} read from the cache" if usage.total else "",
        f"{account.retries} tried again" if account.retries else "",
    )
