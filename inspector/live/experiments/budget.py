"""The most that a call can cost, and the money that an experiment has left. Nothing here touches the network."""

from contextlib import suppress
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Usage
from inspector.base.errors import InputError
from inspector.base.values import as_count
from inspector.cache.cost import estimated_cost
from inspector.experiments.plans import NO_BUDGET
from inspector.prompt.prompt import Prompt

DEFAULT_BUDGET = 1.0  # dollars
_SHORTEST_USEFUL = 256  # tokens: a lower `max_tokens` would mostly buy undecided samples
_ROOMY = 1024  # tokens that a reply is given however short those before it were
_HEADROOM = 4  # times the longest reply so far
_DOUBT_SHARE = 0.2  # of the budget, that closing streams early may tie up


def read_budget(text: str) -> float:
    """The budget that a user wrote. Raises `InputError` if it is none."""
    if text.strip().lower() == "none":
        return NO_BUDGET
    with suppress(ValueError):
        if 0 < (usd := float(text.strip().removeprefix("$"))) < inf:
            return usd
    raise InputError(f"“{text}” is no budget: give dollars above 0, such as 2.50, or none")


class Ceiling(Struct, frozen=True):
    """The most that one call of a request can cost: nothing is read from the cache, and the reply fills its room."""

    prompt: float  # dollars
    per_token: float  # of output
    max_tokens: int  # as the request has it
    least_tokens: int  # below which it is not worth sending, or not valid

    @classmethod
    def of(cls, prompt: Prompt, tokens: int) -> "Ceiling | None":
        """The ceiling of a prompt that has at most so many tokens. None if a price is unknown."""
        request = prompt.request
        max_tokens = as_count(request.get("max_tokens"))
        usage = _dearest_usage(prompt, tokens)
        for_prompt = estimated_cost(request, usage)
        with_a_token = estimated_cost(request, replace(usage, output=1))
        if for_prompt is None or with_a_token is None:
            return None
        per_token = with_a_token - for_prompt
        least = as_count(request.get("thinking", "budget_tokens")) + _SHORTEST_USEFUL
        return cls(prompt=for_prompt, per_token=per_token, max_tokens=max_tokens, least_tokens=min(least, max_tokens))

    def usd(self, max_tokens: int) -> float:
        return self.prompt + max_tokens * self.per_token

    def tokens_for(self, usd: float) -> int:
        """The highest `max_tokens` that this much money covers. It is negative if the prompt alone costs more."""
        if usd >= self.usd(self.max_tokens):
            return self.max_tokens
        if usd < self.prompt:
            return -1
        return int((usd - self.prompt) / self.per_token)


def _dearest_usage(prompt: Prompt, tokens: int) -> Usage:
    lifetimes = {point.ttl for point in prompt.breakpoints}
    if not lifetimes:
        return Usage(uncached=tokens)
    return Usage(write=tokens, write_1h=tokens if "1h" in lifetimes else 0)


class Budget:
    """Money, of which each call holds its worst case until its bill is known."""

    def __init__(self, limit: float = DEFAULT_BUDGET) -> None:
        self.limit = limit
        self.spent = 0.0  # as far as is known
        self.in_doubt = 0.0  # what calls that ended without a bill may have cost on top of that
        self._held: list[float] = []
        self._longest_reply: int | None = None

    @property
    def left(self) -> float:
        return self.limit - self.spent - self.in_doubt - sum(self._held)

    def max_tokens_for(self, ceiling: Ceiling, side_by_side: int) -> int | None:
        """The `max_tokens` with which a call may leave now, or None if it may not.

        Until a reply has shown how long they are, a call gets its share of the money, lest one that breaks or runs on
        use it all. Then it is lowered so that calls fit side by side. Below that, a call rather waits for the others.
        When it is alone, it takes what is left.
        """
        affordable = ceiling.tokens_for(self.left)
        wanted = ceiling.max_tokens
        least = self.least_tokens(ceiling)
        if self._longest_reply is None:
            share = ceiling.prompt + (self.left - ceiling.prompt) / side_by_side
            wanted = min(wanted, max(_ROOMY, least, ceiling.tokens_for(share)))
        elif ceiling.usd(wanted) * side_by_side > self.left:
            wanted = min(wanted, max(_ROOMY, least, _HEADROOM * self._longest_reply))
        if affordable >= wanted:
            return wanted
        if affordable >= least and not self._held:
            return affordable
        return None

    def least_tokens(self, ceiling: Ceiling) -> int:
        """The lowest `max_tokens` that is worth sending: room for the longest reply so far."""
        return min(ceiling.max_tokens, max(ceiling.least_tokens, self._longest_reply or 0))

    def hold(self, worst: float) -> None:
        self._held.append(worst)

    def settle(self, held: float, usd: float, in_doubt: float = 0) -> None:
        """Puts what a call cost in place of what it held."""
        self._held.remove(held)
        self.spent += usd
        self.in_doubt += in_doubt

    def note_reply(self, tokens: int) -> None:
        self._longest_reply = max(self._longest_reply or 0, tokens)

    def can_doubt(self, usd: float) -> bool:
        """Whether to close a stream whose rest may cost this much.

        A closed stream is billed, but never says for what, so it counts at its worst for good.
        """
        return self.in_doubt + usd <= _DOUBT_SHARE * self.limit
