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
from inspector.cache.cost import estimated_cost
from inspector.experiments.plans import Answerer, RepetitionPlan, Terms
from inspector.experiments.rates import differ
from inspector.experiments.tallies import Observed, Tally, VariantTally, outcomes_of
from inspector.live.experiments.sampler import Sampler
from inspector.live.experiments.variants import Variant
from inspector.live.send.approval import cautions_for
from inspector.live.send.destination import Destination
from inspector.session.conditions import Condition


class Repetition(Struct, frozen=True):
    sampler: Sampler
    variants: Sequence[Variant]
    times: int
    when: Condition | None = None

    async def plan(self) -> RepetitionPlan:
        """What the user should know before it runs."""
        recorded = self.variants[0].submission.origin.exchange.usage
        output = recorded.output if recorded else 0
        usd = _expected_cost(self.variants, self.times, output)
        return RepetitionPlan(
            terms=await terms_of(self.sampler, self.variants, self.when, usd),
            variants=[variant.name for variant in self.variants],
            times=self.times,
            counts_replies=output > 0,
        )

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


async def terms_of(sampler: Sampler, variants: Sequence[Variant], when: Condition | None, usd: float | None) -> Terms:
    """The terms of any experiment that is expected to cost `usd`."""
    cautions = (caution for variant in variants for caution in cautions_for(variant.request, variant.submission.origin))
    ceilings = (variant.ceiling for variant in variants if variant.ceiling)
    first_usd = max((ceiling.usd(ceiling.least_tokens) for ceiling in ceilings), default=0)
    server_tools = [feature for variant in variants for feature in variant.server_tools]
    return Terms(
        when=when.text if when else "",
        endpoint=await sampler.endpoint(variants[0]),
        models=list(dict.fromkeys(variant.request.model_id for variant in variants)),
        answerer=_answerer_at(sampler.destination),
        usd=usd,
        budget=sampler.budget.limit,
        send_cautions=list(dict.fromkeys(cautions)),
        lacks_breakpoint=any(map(_lacks_breakpoint, variants)),
        uncovered_usd=first_usd if first_usd > sampler.budget.limit else 0,
        overrunning=server_tools if sampler.allow_server_tools else [],
        unknown_tools=_unknown_tools(variants, when),
    )


def _answerer_at(destination: Destination) -> Answerer:
    if destination.script:
        return Answerer.SCRIPT
    return Answerer.SIMULATOR if destination.offline else Answerer.API


def _lacks_breakpoint(variant: Variant) -> bool:
    model = variant.request.model
    return model is not None and not variant.prompt.breakpoints and variant.prompt.tokens() >= model.min_cache


def _unknown_tools(variants: Sequence[Variant], when: Condition | None) -> dict[str, str]:
    """Each tool that is counted and that no variant has, with a like name. It is no error, as models make up names."""
    tools = [tool for variant in variants for tool in variant.prompt.step.tools.all()]
    if when is None or any(tool.kind != "custom" for tool in tools):  # the API's own may be called by other names
        return {}
    names = [tool.name for tool in tools]
    return {unknown: "".join(get_close_matches(unknown, names, n=1)) for unknown in when.tools_beyond(names)}


def _expected_cost(variants: Sequence[Variant], times: int, output: int) -> float | None:
    """What the samples should cost if the first of each variant fills the cache for the others."""
    total = 0.0
    for variant in variants:
        predicted = variant.submission.history.predict(variant.request, datetime.now(UTC)).usage
        first = replace(predicted.scaled(variant.prompt.tokens() / max(1, predicted.total)), output=output)
        later = Usage(read=first.cached, uncached=first.uncached, output=output)
        for usage, count in ((first, 1), (later, times - 1)):
            usd = estimated_cost(variant.request, usage)
            if usd is None:
                return None
            total += count * usd
    return total
