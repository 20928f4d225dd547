"""Asks why a request gets the reply that it does: the search for causes, run on real samples."""

import asyncio
from collections.abc import Sequence
from math import exp

from msgspec.structs import replace

from inspector.api.exchange import Usage
from inspector.api.path import spell
from inspector.base.errors import InputError
from inspector.base.values import Object
from inspector.cache.cost import estimated_cost
from inspector.experiments.elimination import CONTROL, Elimination, LeftOut
from inspector.experiments.plans import Ending, InquiryPlan
from inspector.experiments.question import Answer, Interruption
from inspector.experiments.rates import Rate
from inspector.experiments.suspects import Ablation, suspects_in
from inspector.live.experiments.repeating import terms_of
from inspector.live.experiments.sampler import Sampler
from inspector.live.experiments.variants import Variant, rate_of
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Submission
from inspector.session.conditions import Condition

_USUAL_CALLS = 100  # for one strong cause, as the benchmark measures it
_USUAL_WRITES = 6  # times the size of the prompt, which those calls write to the cache between them
_USUAL_REPLY = 300  # tokens, where none is on record


def refuse_simulator(destination: Destination) -> None:
    if destination.offline and not destination.script:
        raise InputError("The simulator cannot tell why: its replies do not depend on what it reads.")


class Inquiry:
    """One such question. Making it sends nothing, and raises `InputError` if it cannot be asked."""

    def __init__(self, submission: Submission, when: Condition, sampler: Sampler, name: str = "request") -> None:
        refuse_simulator(sampler.destination)
        self.when = when
        self.sampler = sampler
        self.suspects = suspects_in(submission.request)
        self.ablation = Ablation(submission.request)
        self.search = Elimination([suspect.first.block for suspect in self.suspects], self._draw)
        self._name = name
        self._submission = submission
        self._variants: dict[LeftOut, Variant] = {}
        self.control = self._variant(CONTROL)
        if not self.suspects:
            raise InputError("The request holds nothing but the user's latest prompt, so nothing can be left out.")

    @property
    def failure(self) -> str:
        """The error that ended it, if one did."""
        return next((variant.failure for variant in self._variants.values() if variant.failure), "")

    @property
    def answer(self) -> Answer:
        interruption = Interruption.BUDGET if self.sampler.ending is Ending.BUDGET else Interruption.STOPPED
        if self.failure:
            interruption = Interruption.FAILURE
        return Answer(when=self.when, suspects=self.suspects, search=self.search, interruption=interruption)

    @property
    def done(self) -> float:
        """A guess at how far it has come, which nears 1 and never reaches it."""
        return 1 - exp(-2 * self.sampler.calls / _USUAL_CALLS)

    async def plan(self) -> InquiryPlan:
        """What will be sent where, and at what price."""
        return InquiryPlan(
            terms=await terms_of(self.sampler, [self.control], self.when, _usual_cost(self.control)),
            parts=len(self.suspects),
            calls=_USUAL_CALLS,
            drops_thinking=self.ablation.drops_thinking,
        )

    def published(self) -> Object:
        """What is known, for `--json`."""
        causes = [
            {"path": spell(block), "text": suspect.text, **_counts(cause.rate)}
            for cause in self.search.causes
            for suspect in self.answer.suspects_of(cause)
            for block in suspect.blocks
        ]
        return {
            "when": self.when.text,
            "conclusion": self.answer.verdict,
            "baseline": _counts(self.search.baseline),
            "causes": causes,
            "calls": self.sampler.calls,
            "usd": round(self.sampler.budget.spent, 8) if self.control.ceiling else None,
        }

    def _variant(self, left_out: LeftOut) -> Variant:
        request = self.ablation.without(self.suspects[number] for number in left_out)
        self._variants[left_out] = self.sampler.variant(self._name, replace(self._submission, request=request))
        return self._variants[left_out]

    async def _draw(self, wanted: Sequence[LeftOut], times: int) -> list[Rate]:
        variants = [self._variants.get(one) or await asyncio.to_thread(self._variant, one) for one in wanted]
        drawn = await self.sampler.draw(variants, times, self.when, close_early=True)
        return [rate_of(samples) for samples in drawn]


def _usual_cost(control: Variant) -> float | None:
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


def _counts(rate: Rate) -> Object:
    return {"hits": rate.hits, "samples": rate.samples}
