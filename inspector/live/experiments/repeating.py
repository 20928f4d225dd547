"""Repeats some variants of a request: the plan and its price before, and the tally as the replies arrive."""

from collections.abc import Sequence
from datetime import UTC, datetime
from difflib import get_close_matches
from itertools import permutations
from math import comb
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Usage
from inspector.api.wording import dollars, plural
from inspector.cache.cost import estimated_cost
from inspector.causes.rates import differ
from inspector.live.experiments.budget import NO_BUDGET
from inspector.live.experiments.sampler import Sampler
from inspector.live.experiments.variants import Variant
from inspector.live.send.approval import cautions_for
from inspector.session.conditions import Condition
from inspector.session.tallies import Observed, Tally, VariantTally, outcomes_of


class Repetition(Struct, frozen=True):
    sampler: Sampler
    variants: Sequence[Variant]
    times: int
    when: Condition | None = None

    async def plan(self) -> list[tuple[str, str]]:
        """What the user should know before it runs, as rows with a name each."""
        each = f" each: {', '.join(variant.name for variant in self.variants)}" if len(self.variants) > 1 else ""
        rows = [("plan", plural(self.times, "sample") + each)]
        if self.when:
            rows.append(("when", self.when.text))
        cost = _expected_cost(self.variants, self.times)
        return rows + await terms(self.sampler, self.variants, self.when, cost=cost)

    async def run(self) -> None:
        await self.sampler.draw(self.variants, self.times, self.when)

    @property
    def done(self) -> float:
        """The share of the samples that have been drawn."""
        return sum(len(variant.samples) for variant in self.variants) / (self.times * len(self.variants))

    def tally(self) -> Tally:
        observed = [[Observed(one.reply, one.hit, one.cut_off) for one in variant.samples] for variant in self.variants]
        rates = [variant.rate for variant in self.variants]
        leads = [
            (one, other)
            for one, other in permutations(range(len(rates)), 2)
            if rates[one].share > rates[other].share
            and differ(rates[one], rates[other], comparisons=comb(len(rates), 2))
        ]
        variants = list(map(self._tally_of, self.variants))
        return Tally(variants, outcomes_of(observed), when=self.when.text if self.when else "", leads=leads)

    def _tally_of(self, variant: Variant) -> VariantTally:
        times = [sample.exchange.duration_ms or 0 for sample in variant.samples]
        rate = variant.rate
        return VariantTally(
            name=variant.name,
            model=variant.request.model_id,
            samples=len(variant.samples),
            usd=variant.usd if variant.ceiling or self.sampler.destination.offline else None,
            median_ms=median(times) if times else None,
            failure=variant.failure,
            hits=rate.hits,
            undecided=rate.undecided,
            interval=rate.interval,
        )


async def terms(
    sampler: Sampler, variants: Sequence[Variant], when: Condition | None, *, cost: str
) -> list[tuple[str, str]]:
    """The rows of any experiment's plan: where the samples go, and at what price."""
    rows = [
        ("endpoint", await sampler.endpoint(variants[0])),
        ("model", ", ".join(dict.fromkeys(variant.request.model_id or "none" for variant in variants))),
    ]
    if sampler.destination.script:
        return [*rows, ("caution", "a lesson's scripted model answers, and not the one named here")]
    if sampler.destination.offline:
        return [*rows, ("caution", "the simulator does not sample, so its counts say nothing about the model")]
    limit = sampler.budget.limit
    rows.append(("cost", cost))
    rows.append(("budget", "none" if limit == NO_BUDGET else dollars(limit)))
    cautions = dict.fromkeys(caution for variant in variants for caution in _cautions(variant, sampler))
    return rows + [("caution", caution) for caution in (*cautions, *_unknown_tools(variants, when))]


def _unknown_tools(variants: Sequence[Variant], when: Condition | None) -> list[str]:
    """A caution for each tool that is counted and that no variant has. It is no error, as models do make up names."""
    tools = [tool for variant in variants for tool in variant.prompt.step.tools.all()]
    if when is None or any(tool.kind != "custom" for tool in tools):  # the API's own may be called by other names
        return []
    names = [tool.name for tool in tools]
    cautions = []
    for unknown in when.tools_beyond(names):
        advice = "".join(f": did you mean {near}?" for near in get_close_matches(unknown, names, n=1))
        cautions.append(f"no tool is named {unknown}{advice}")
    return cautions


def _expected_cost(variants: Sequence[Variant], times: int) -> str:
    """What the samples should cost if the first of each variant fills the cache for the others."""
    total = 0.0
    recorded = variants[0].submission.origin.exchange.usage
    output = recorded.output if recorded else 0
    for variant in variants:
        predicted = variant.submission.history.predict(variant.request, datetime.now(UTC)).usage
        first = replace(predicted.scaled(variant.prompt.tokens() / max(1, predicted.total)), output=output)
        later = Usage(read=first.cached, uncached=first.uncached, output=output)
        for usage, count in ((first, 1), (later, times - 1)):
            usd = estimated_cost(variant.request, usage)
            if usd is None:
                return dollars(None)
            total += count * usd
    scope = "if the replies are as long as the recorded one" if output else "for the input, and the replies on top"
    return f"{dollars(total, estimated=True)} {scope}"


def _cautions(variant: Variant, sampler: Sampler) -> list[str]:
    found = list(cautions_for(variant.request, variant.submission.origin))
    model = variant.request.model
    if model and not variant.prompt.breakpoints and variant.prompt.tokens() >= model.min_cache:
        found.append("with no breakpoint, each sample pays for the whole prompt")
    if (ceiling := variant.ceiling) and (first := ceiling.usd(ceiling.least_tokens)) > sampler.budget.limit:
        found.append(f"the budget does not cover the first call, which could cost {dollars(first)}")
    if variant.server_tools and sampler.allow_server_tools:
        found.append(f"with {' and '.join(variant.server_tools)}, the last call can overrun the budget")
    return found
