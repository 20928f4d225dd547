"""Finds the suspects without which a behaviour becomes rarer. It knows them by number, and never sees a request.

Samples that guide the search prove nothing, since the search follows their luck. Only fresh ones name a cause.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto
from itertools import accumulate
from math import exp, lgamma, log
from typing import TypeAlias

from msgspec import Struct

from inspector.api.path import MESSAGES, SYSTEM, TOOLS, Path
from inspector.experiments.rates import Rate, chance_of_lead

LeftOut: TypeAlias = frozenset[int]
# Gives that many new samples of each variant, or fewer if no more can be had.
Draw: TypeAlias = Callable[[Sequence[LeftOut], int], Awaitable[list[Rate]]]

CONTROL: LeftOut = frozenset()
_ROUND = 10  # samples of a variant between two looks, when a rate is measured or a cause confirmed
_BATCH = 3  # the same while searching: few are wasted, and the later ones read what the first has cached
_RAREST = 0.25  # a rarer behaviour would take several hundred calls to trace
_FREQUENT = 0.8  # a rate that one round shows well enough
_LOWERED = 0.45  # the search looks for a fall to this share of the rate
_PROMISING = 0.005  # the chance of so large a fall, at which a group is taken to matter
_UNPROMISING = 0.1  # the odds of a fall at which it is taken not to: three hits in a row
_MOST_TO_SCREEN = 36  # samples of one group
_MOST_TO_NARROW = 90  # samples, to find one suspect in a group
_FADED = 0.4  # the odds of any fall in a group, at which it is given up
_SURE = 0.95  # the belief in one suspect at which it is put to the test
_CERTAIN = 50  # log odds, beyond which nothing changes and a float could overflow
_CONFIRMING_ROUNDS = 4
_CHANCE = 0.005  # at each look, so that the few looks of a whole search stay well below 5%
_HOPELESS = 0.3  # a chance at which more rounds are unlikely to confirm anything
_MOST_TOGETHER = 3  # suspects that each suffice
_MOST_CAUSES = 4
_MOST_REFUTED = 2


class Stage(Enum):
    MEASURING = auto()
    SCREENING = auto()
    NARROWING = auto()
    CONFIRMING = auto()


class Conclusion(Enum):
    SEARCHED = auto()  # no further group of suspects lowered the rate
    RARE = auto()  # the behaviour does not recur, or too seldom
    UNCLEAR = auto()  # some group lowered the rate, but no suspect in it was confirmed
    MANY = auto()  # it stopped with as many causes as are worth telling
    UNDECIDED = auto()  # most samples were cut off
    INTERRUPTED = auto()


class Cause(Struct, frozen=True):
    """One suspect that matters, or several, if the rate falls only without them all."""

    suspects: tuple[int, ...]
    rate: Rate  # without them, on fresh samples
    each_suffices: bool = False  # otherwise several are one whole block, in which no paragraph stands out


class _Halt(Exception):
    def __init__(self, conclusion: Conclusion) -> None:
        self.conclusion = conclusion


class Elimination:
    """One search. Its fields say at any time what is known so far."""

    def __init__(self, blocks: Sequence[Path], draw: Draw) -> None:
        """`blocks` says where each suspect is, in the prompt's order."""
        self.causes: list[Cause] = []  # the strongest first
        self.stage = Stage.MEASURING
        self.lead: Sequence[int] = ()  # the suspects among which it is looking
        self.conclusion: Conclusion | None = None
        self._blocks = blocks
        self._draw = draw
        self._set_aside: set[int] = set()  # groups that gave no cause, and must not hide one elsewhere
        self._rates: dict[LeftOut, Rate] = defaultdict(Rate)

    @property
    def baseline(self) -> Rate:
        return self._rates[CONTROL]

    async def run(self) -> None:
        try:
            self.conclusion = await self._find_causes() if await self._recurs() else Conclusion.RARE
        except _Halt as halt:
            self.conclusion = halt.conclusion
        finally:  # also on Ctrl-C
            self.conclusion = self.conclusion or Conclusion.INTERRUPTED

    async def _sample(self, variants: Sequence[LeftOut], times: int) -> list[Rate]:
        """New samples of each variant, which are also added to its rate."""
        fresh = await self._draw(variants, times)
        for variant, rate in zip(variants, fresh, strict=True):
            self._rates[variant] += rate
        if any(rate.drawn < times for rate in fresh):
            raise _Halt(Conclusion.INTERRUPTED)
        if any(self._rates[variant].undecided > max(self._rates[variant].samples, _BATCH) for variant in variants):
            raise _Halt(Conclusion.UNDECIDED)
        return fresh

    async def _recurs(self) -> bool:
        await self._sample([CONTROL], _ROUND)
        if 0 < self.baseline.share < _FREQUENT:
            await self._sample([CONTROL], _ROUND)
        return self.baseline.share >= _RAREST

    async def _find_causes(self) -> Conclusion:
        """Finds one cause after another. Each stays in the request while the others are looked for."""
        refuted = 0
        while len(self.causes) < _MOST_CAUSES:
            group = await self._group_that_matters()
            if not group:
                self.lead = sorted(self._set_aside)
                return Conclusion.UNCLEAR if self.lead else Conclusion.SEARCHED
            if cause := await self._cause_in(group):
                self.causes = sorted([*self.causes, cause], key=lambda cause: cause.rate.share)
                continue
            refuted += 1
            if refuted >= _MOST_REFUTED or len(group) == 1:  # a second try has the first one's samples to go by
                self._set_aside.update(group)
            else:
                await self._sample([frozenset(group), CONTROL], _ROUND)  # in case the group only had bad luck
        self.lead = ()
        return Conclusion.MANY

    # Coarse: groups

    async def _group_that_matters(self) -> list[int]:
        self.stage = Stage.SCREENING
        self.lead = ()
        for group in self._groups():
            if await self._lowers(frozenset(group)):
                return group
        return []

    def _groups(self) -> list[list[int]]:
        """Ever longer ends of the request, which leave its start in the cache, and then the early sections alone.

        One test without everything would not do: what asks for a behaviour often overrides what forbids it, and
        without both the behaviour is back.
        """
        tools, system, messages = map(self._unsettled_in, (TOOLS, SYSTEM, MESSAGES))
        ends = (messages[len(messages) // 2 :], messages, system + messages, tools + system + messages)
        return [group for group in (*ends, system, tools) if group]

    def _unsettled_in(self, place: Path) -> list[int]:
        settled = {suspect for cause in self.causes for suspect in cause.suspects} | self._set_aside
        within = (suspect for suspect, block in enumerate(self._blocks) if block[: len(place)] == place)
        return [suspect for suspect in within if suspect not in settled]

    async def _lowers(self, variant: LeftOut) -> bool:
        """Whether the behaviour seems rarer in a variant. It samples until that is likely or unlikely enough.

        The control keeps pace, since one that had a lucky start would make every variant seem to matter.
        """
        while True:
            rate = self._rates[variant]
            if chance_of_lead(self.baseline, rate) <= _PROMISING:
                return True
            if _odds_of_a_fall(self.baseline, rate) <= _UNPROMISING or rate.drawn >= _MOST_TO_SCREEN:
                return False
            await self._sample([variant] if 2 * rate.drawn < self.baseline.drawn else [variant, CONTROL], _BATCH)

    # Fine: one suspect

    async def _cause_in(self, group: list[int]) -> Cause | None:
        """The cause in a group that matters.

        If the rate holds without the suspect found, another must do the same, and is looked for with that one gone.
        Where many do, their whole block is tried.
        """
        found: list[int] = []
        while group and len(found) < _MOST_TOGETHER:
            position = await self._narrow(group, frozenset(found))
            if position is None:
                break
            found.append(group[position])
            group = group[position + 1 :]
            gone = frozenset(found)
            if await self._lowers(gone):
                return await self._confirmed(gone, against=[gone - {suspect} for suspect in found])
        block = frozenset(self._unsettled_in(self._blocks[found[0]]) if found else ())
        if len(block) > 1 and await self._lowers(block):
            return await self._confirmed(block, against=[CONTROL])
        return None

    async def _narrow(self, group: list[int], gone: LeftOut) -> int | None:
        """Where the shortest end of the group begins without which the rate falls: a bisection that allows for noise.

        Each step cuts where the belief is halved, so an unlucky sample costs a few more and never the answer. None if
        the fall turns out to have been luck.
        """
        self.stage = Stage.NARROWING
        drawn = 0
        while True:
            ends = (variant for variant in self._rates if _is_end(variant, group, gone))
            tried = {len(variant - gone): self._rates[variant] for variant in ends}
            rates = [tried.get(len(group) - cut, Rate()) for cut in range(len(group))]
            beliefs, odds = _beliefs(rates, self.baseline + tried.get(0, Rate()) if gone else self.baseline)
            if odds < _FADED:
                return None
            best = max(range(len(group)), key=beliefs.__getitem__)
            up_to = list(accumulate(beliefs))
            likely = [n for n, total in enumerate(up_to) if total > 0.025 and total - beliefs[n] < 0.975]
            self.lead = group[likely[0] : likely[-1] + 1]
            if beliefs[best] >= _SURE or drawn >= _MOST_TO_NARROW:
                return best
            cut = min(range(1, len(group)), key=lambda cut: abs(up_to[cut - 1] - 0.5))
            await self._sample([gone.union(group[cut:])], _BATCH)
            drawn += _BATCH

    async def _confirmed(self, gone: LeftOut, against: list[LeftOut]) -> Cause | None:
        """The cause, if fresh samples show a lower rate without it than in each of the other variants."""
        self.stage = Stage.CONFIRMING
        self.lead = sorted(gone)
        variants = [gone, *against]
        totals = [Rate()] * len(variants)
        for _ in range(_CONFIRMING_ROUNDS):
            fresh = await self._sample(variants, _ROUND)
            totals = [total + rate for total, rate in zip(totals, fresh, strict=True)]
            lowered, *others = totals
            chance = max(chance_of_lead(rate, lowered) for rate in others)
            if chance <= _CHANCE:
                return Cause(tuple(self.lead), lowered, each_suffices=len(against) > 1)
            if chance > _HOPELESS and lowered.drawn > _ROUND:
                break
        return None


def _odds_of_a_fall(usual: Rate, rate: Rate) -> float:
    """How much better a lowered rate explains the samples than the usual one does: Wald's likelihood ratio."""
    share = (usual.hits + 1) / (usual.samples + 2)
    for_a_miss = (1 - _LOWERED * share) / (1 - share)
    return exp(rate.hits * log(_LOWERED) + (rate.samples - rate.hits) * log(for_a_miss))


def _is_end(variant: LeftOut, group: list[int], gone: LeftOut) -> bool:
    """Whether a variant lacks what is gone, some end of the group, and nothing else."""
    return variant == gone.union(group[len(group) - len(variant - gone) :])


def _beliefs(rates: list[Rate], usual: Rate) -> tuple[list[float], float]:
    """How likely the cause is at each position, and the odds that there is one at all.

    `rates` are those without the suspects from each position on. The cuts up to the cause share one rate, and the
    later ones share the usual one. Neither is known.
    """
    total = sum(rates, usual)
    scores = []
    for without_it in accumulate(rates):
        with_it = Rate(total.hits - without_it.hits, total.samples - without_it.samples)
        scores.append(_log_likelihood(without_it) + _log_likelihood(with_it))
    best = max(scores)
    weights = [exp(score - best) for score in scores]
    whole = sum(weights)
    odds = exp(min(best - _log_likelihood(total), _CERTAIN)) * whole / len(weights)
    return [weight / whole for weight in weights], odds


def _log_likelihood(rate: Rate) -> float:
    """Of samples that share a rate, of which any value is as likely as another."""
    return lgamma(rate.hits + 1) + lgamma(rate.samples - rate.hits + 1) - lgamma(rate.samples + 2)
