"""A request that is to be sampled, and the samples of it."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.media import image_tokens, read_image
from inspector.api.message import THINKING, nested_blocks
from inspector.api.models import Model
from inspector.api.request import Request
from inspector.base.values import Object, as_text, dig
from inspector.experiments.rates import Rate
from inspector.live.experiments.budget import Ceiling
from inspector.live.send.dispatch import Submission
from inspector.prompt.prompt import Prompt
from inspector.rules.rule import Finding
from inspector.session.story import Reply

_ESTIMATE_MARGIN = 1.5  # at its worst, an estimate of tokens is short by a third
_DENSEST_THINKING = 2  # characters a token; text in base64 has about five
_HUGE_EDGE = 3000  # pixels, more than any model takes
# Features with which the server does more than answer: those that may act on the world, and those that only cost.
_ACTING = ("mcp", "mcp-listing", "code-execution", "web-fetch")
_READING = ("web-search", "tool-search", "advisor_20260301", "fallbacks", "threshold-compaction")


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


def _window(model: Model) -> int:
    return max(model.context, model.beta_context)


def _most_hidden_in(block: Object, model: Model) -> int:
    """The most tokens that a block may have beyond its estimate. Thinking is carried, encrypted, in its signature."""
    kind = as_text(block.get("type"))
    if kind in THINKING:
        return sum(len(as_text(block.get(field))) for field in ("thinking", "signature", "data")) // _DENSEST_THINKING
    if kind == "image" and read_image(block) is None:
        return image_tokens(_HUGE_EDGE, _HUGE_EDGE, model.tokenizer)
    document = dig(block, "content", "content") if kind == "web_fetch_tool_result" else block
    if dig(document, "type") == "document" and dig(document, "source", "type") not in ("text", "content"):
        return _window(model)
    return 0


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

        Parts that cannot be sized count at their largest, unless the record of the original takes them in.
        """
        most = round(self.prompt.tokens() * _ESTIMATE_MARGIN)
        original = self.submission.origin.prompt()
        _, unsized = self.prompt.estimate(None)
        _, on_record = original.estimate(None) if original.observed else (0, 0)
        model = self.request.model
        if model is None or unsized <= on_record:
            return most
        blocks = (block.fields for message in self.request.messages for block in message.blocks)
        most += sum(_most_hidden_in(part, model) for block in blocks for _, part in nested_blocks(block))
        return min(most, _window(model))

    def learn_from(self, exchange: Exchange, usd: float) -> None:
        """Sets the ceiling by an answer: to the real size of the prompt, or to the dearest call with server tools."""
        if self.ceiling and self.server_tools:
            self.ceiling = replace(self.ceiling, prompt=max(self.ceiling.prompt, usd))
        elif exchange.prompt_tokens:
            self.ceiling = Ceiling.of(self.prompt, exchange.prompt_tokens)

    @property
    def acting_tools(self) -> list[str]:
        """The features that the server would run for it, with effects that each sample repeats."""
        features = {*self.prompt.features, *(["mcp"] if self.request.get("mcp_servers") else [])}
        return [feature for feature in _ACTING if feature in features]

    @property
    def server_tools(self) -> list[str]:
        """All that the server may run for it. Each means further model calls, so its ceiling does not hold."""
        return self.acting_tools + [feature for feature in _READING if feature in self.prompt.features]
