"""Asks why a request gets the reply that it does: the search for causes, run on real samples."""

import asyncio
from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from inspector.api.path import spell
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.values import Object
from inspector.live.experiments.elimination import CONTROL, Cause, Elimination, LeftOut
from inspector.live.experiments.rates import Rate
from inspector.live.experiments.sampler import Sampler
from inspector.live.experiments.suspects import Ablation, Suspect, suspects_in
from inspector.live.experiments.variants import Variant, rate_of
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Submission
from inspector.session.conditions import STOP_REASONS, Condition
from inspector.session.story import Reply

BETWEEN_WORDS = r"\W*"

_OPENING_WORDS = 3  # more would seldom recur
_WORD = Regex(r"\w{1,20}")


def behaviour_of(reply: Reply, request: Request) -> str:
    """What a reply did, as a condition: its calls, or an unusual end, or that it called nothing, or how it began."""
    if names := dict.fromkeys(call.name for call in reply.calls):
        return " & ".join(f"tool:{name}" for name in names)
    if reply.stop_reason in STOP_REASONS and reply.stop_reason != "end_turn":
        return f"stop:{reply.stop_reason}"
    opening = _WORD.findall(reply.text)[:_OPENING_WORDS]
    if request.get("tools") or not opening:
        return "stop:end_turn"
    return "said:" + BETWEEN_WORDS.join(opening)


def asked_and_replied(conversation: Request, index: int) -> tuple[Request, Reply]:
    """The request that the model's turn at `index` answered, and that turn."""
    start = conversation.reply_near(index + 1, -1) or 0
    turn = takewhile(lambda message: message.role == "assistant", conversation.messages[start:])
    content = [block.value for message in turn for block in message.blocks]
    return conversation.with_messages(conversation.messages.prefix(start)), Reply(content, recorded=False)


def refuse_simulator(destination: Destination) -> None:
    if destination.offline:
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

    def suspects_of(self, cause: Cause) -> list[Suspect]:
        """What a cause names: each suspect that suffices, or else one that has all its text."""
        suspects = [self.suspects[number] for number in cause.suspects]
        if cause.each_suffices or len(suspects) == 1:
            return suspects
        return [Suspect("\n\n".join(suspect.text for suspect in suspects), (suspects[0].first,))]

    def published(self) -> Object:
        """What is known, for `--json`."""
        causes = [
            {"path": spell(block), "text": suspect.text, **_counts(cause.rate)}
            for cause in self.search.causes
            for suspect in self.suspects_of(cause)
            for block in suspect.blocks
        ]
        return {
            "when": self.when.text,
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


def _counts(rate: Rate) -> Object:
    return {"hits": rate.hits, "samples": rate.samples}
