"""A request that is to be sampled, and the samples of it."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.live.experiments.budget import Ceiling
from inspector.live.experiments.rates import Rate
from inspector.live.send.dispatch import Submission
from inspector.prompt.prompt import Prompt
from inspector.rules.rule import Finding
from inspector.session.story import Reply

_ESTIMATE_MARGIN = 1.5  # at its worst, an estimate of tokens is short by a third
# Features with which the server does more than answer: those that may act on the world, and those that only cost.
_ACTING = {
    "mcp": "MCP servers",
    "mcp-listing": "MCP servers",
    "code-execution": "code execution",
    "web-fetch": "web fetch",
}
_READING = {
    "web-search": "web search",
    "tool-search": "tool search",
    "advisor_20260301": "the advisor",
    "fallbacks": "fallbacks",
    "threshold-compaction": "compaction",
}


class Sample(Struct, frozen=True):
    exchange: Exchange
    usd: float | None  # None if the price is unknown
    hit: bool | None = None  # whether the condition held; None if there is none, or if it is undecided
    cut_off: bool = False  # by a `max_tokens` that the budget lowered
    closed: bool = False  # before its end, since the condition was known to hold

    @property
    def reply(self) -> Reply:
        return Reply.of(self.exchange.response) or Reply([])


def rate_of(samples: Iterable[Sample]) -> Rate:
    return Rate.of(sample.hit for sample in samples)


class Variant:
    """One request of an experiment. `Sampler.variant` makes it, and `Sampler.draw` fills it in."""

    def __init__(self, name: str, submission: Submission, request: Request, errors: list[Finding]) -> None:
        self.name = name
        self.submission = submission
        self.request = request  # as it goes out, but for `max_tokens`
        self.errors = errors  # for which we expect the API to reject it
        self.prompt: Prompt = submission.origin.prompt().edited(request)
        self.ceiling = Ceiling.of(self.prompt, self._most_tokens())
        self.samples: list[Sample] = []
        self.usd = 0.0  # also of the calls that gave no sample
        self.failure = ""  # why no more can be drawn of it
        self.is_warm = False  # an answer has begun, so what it caches can be read

    @property
    def rate(self) -> Rate:
        return rate_of(self.samples)

    def _most_tokens(self) -> int:
        """A bound on the prompt's size, for as long as no answer has given it.

        A part that cannot be sized, such as a file on the server, may fill the window, unless the record of the
        original takes it in. With server tools there is no bound to keep.
        """
        original = self.submission.origin.prompt()
        _, unsized = self.prompt.estimate(None)
        _, on_record = original.estimate(None) if original.observed else (0, 0)
        model = self.request.model
        if model and unsized > on_record and not self.server_tools:
            return max(model.context, model.beta_context)
        return round(self.prompt.tokens() * _ESTIMATE_MARGIN)

    def learn_from(self, exchange: Exchange, usd: float) -> None:
        """Sets the ceiling by an answer: to the real size of the prompt, or to the dearest call with server tools."""
        if self.ceiling and self.server_tools:
            self.ceiling = replace(self.ceiling, prompt=max(self.ceiling.prompt, usd))
        elif exchange.prompt_tokens:
            self.ceiling = Ceiling.of(self.prompt, exchange.prompt_tokens)

    @property
    def acting_tools(self) -> list[str]:
        """What the server would run for it, with effects that each sample repeats."""
        features = {*self.prompt.features, *(["mcp"] if self.request.get("mcp_servers") else [])}
        return list(dict.fromkeys(name for feature, name in _ACTING.items() if feature in features))

    @property
    def server_tools(self) -> list[str]:
        """All that the server may run for it. Each means further model calls, so its ceiling does not hold."""
        return self.acting_tools + [name for feature, name in _READING.items() if feature in self.prompt.features]
