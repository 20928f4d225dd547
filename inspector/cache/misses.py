"""Compares a prediction with the record, and says what was lost. The record outranks the prediction."""

from msgspec import Struct

from inspector.api.exchange import Exchange, Usage
from inspector.api.tokens import may_reach
from inspector.api.wording import about
from inspector.cache.cost import dollars_lost, price_of
from inspector.cache.forecast import Forecast
from inspector.cache.reasons import Reason
from inspector.cache.shortfall import AcceptedRequest, Shortfall, reads_all
from inspector.cache.simulation import CachePrediction
from inspector.cache.surprises import reasons_from_record
from inspector.prompt.prompt import Prompt

_SLACK = 8  # tokens: recorded totals repeat to within a few
_NEARLY = 0.8  # a read that is this much of an estimate is within the estimate's error


class Miss(Struct, frozen=True):
    reason: Reason
    against: int | None
    lost_tokens: int = 0
    lost_usd: float | None = 0
    observed: bool = False  # the figures come from recorded usage
    also: tuple[Reason, ...] = ()  # the other causes: mending the first alone wins nothing back
    earlier: Exchange | None = None  # the one numbered `against`, with its whole request

    @property
    def is_loss(self) -> bool:
        """A prefix that is too short was never cached, so nothing was lost."""
        return self.reason.cause != "below-minimum"

    @property
    def reasons(self) -> tuple[Reason, ...]:
        return (self.reason, *self.also)


class Outcome(Struct, frozen=True):
    forecast: Forecast
    miss: Miss | None = None
    remark: str = ""  # where the record and the prediction disagree, or the server itself shortened the prefix
    uncached_repeat: int = 0  # tokens that it repeats from an earlier request, and that are not cached


class Comparison:
    """`prompt` has its sizes fitted to the exchange's usage, if there is any."""

    def __init__(self, prediction: CachePrediction, exchange: Exchange, prompt: Prompt, *, exact: bool = True) -> None:
        self._prediction = prediction
        self._forecast = prediction.forecast
        self._exchange = exchange
        self._prompt = prompt
        self._exact = exact
        # Usage that sums up the server's own tool calls says nothing about the prefix.
        self._usage = exchange.usage if exchange.prompt_tokens else None

    def outcome(self) -> Outcome:
        if too_short := self._too_short():
            return Outcome(self._forecast, too_short)
        if self._usage is None:
            miss, remark = self._as_predicted()
        elif (continued := self._prediction.continued) and self._cached_by(continued):
            miss, remark = self._within_conversation(continued, self._usage)
        else:
            miss, remark = self._across_calls(self._usage)
        return Outcome(self._forecast, miss, remark, uncached_repeat=0 if miss else self._uncached_repeat())

    def _uncached_repeat(self) -> int:
        usage = self._usage or self._forecast.usage
        if repeat := self._prediction.repeat:
            return max(0, self._prompt.tokens(repeat) - usage.cached)
        # It has breakpoints, and yet the record shows no caching.
        if self._exact and not usage.cached:
            return self._expected_read()
        return 0

    def _too_short(self) -> Miss | None:
        model = self._prompt.request.model
        usage = self._exchange.usage
        if not self._forecast.too_short or not self._exact or model is None or (usage and usage.cached):
            return None
        size = max(self._prompt.tokens(point.place) for point in self._prompt.breakpoints if point.place)
        detail = f"the prefix has {about(size)} tokens, and the minimum is {model.min_cache:,}"
        if usage is None and may_reach(size, model.min_cache):
            detail = f"the prefix may be too short: it has {about(size)} tokens, and the minimum is {model.min_cache:,}"
        continued = self._prediction.continued
        return Miss(Reason("below-minimum", None, detail), against=continued.number if continued else None)

    def _as_predicted(self) -> tuple[Miss | None, str]:
        shortfall = self._prediction.shortfall
        if shortfall is None:
            return None, self._dropped_by_server()
        return self._miss(shortfall, shortfall.tokens), ""

    def _cached_by(self, earlier: AcceptedRequest) -> int:
        usage = _prefix_usage(earlier)
        if usage:
            return usage.cached
        if earlier.reach:
            return earlier.reach.tokens
        return 0

    def _within_conversation(self, earlier: AcceptedRequest, usage: Usage) -> tuple[Miss | None, str]:
        shortfall = self._prediction.shortfall
        if shortfall and shortfall.earlier is not earlier:
            shortfall = None
        expected = self._cached_by(earlier)
        was_recorded = _prefix_usage(earlier) is not None
        enough = expected - _SLACK if was_recorded else _NEARLY * expected
        if usage.read >= enough:
            return None, self._unexpected_hit(shortfall, usage)
        if shortfall:
            return self._miss(shortfall, expected), ""
        dropped = self._dropped_by_server()
        if dropped and usage.read >= _NEARLY * self._expected_read():
            return None, dropped
        if usage.read and not was_recorded:
            return None, dropped
        return self._unexpected_miss(earlier, expected)

    def _across_calls(self, usage: Usage) -> tuple[Miss | None, str]:
        shortfall = self._prediction.shortfall
        if not usage.write or not self._exact:
            return None, self._surprise(usage)
        if shortfall:
            expected = round(shortfall.tokens * usage.total / max(1, self._forecast.usage.total))
            if shortfall.reasons[0].cause == "concurrent" and _has_read(shortfall.earlier, expected):
                return None, ""  # a log lists calls as they end: that one came later, and read what this one wrote
            if usage.read < _NEARLY * expected:
                return self._miss(shortfall, expected), ""
            return None, self._unexpected_hit(shortfall, usage)
        entry = self._forecast.entry
        if entry and not usage.read:
            writer = self._prediction.lookup.accepted[entry.writer]
            if self._cached_by(writer):
                return self._unexpected_miss(writer, self._expected_read())
        return None, self._surprise(usage)

    def _expected_read(self) -> int:
        hit = self._forecast.hit
        place = next(self._prompt.places_back(hit.path), None) if hit else None
        if place:
            return self._prompt.tokens(place)
        return 0

    def _unexpected_hit(self, shortfall: Shortfall | None, usage: Usage) -> str:
        if shortfall:
            return f"we predicted a miss ({shortfall.reasons[0].detail}), but the record shows a hit"
        return self._surprise(usage)

    def _unexpected_miss(self, earlier: AcceptedRequest, expected: int) -> tuple[Miss, str]:
        continues = earlier is self._prediction.continued
        reasons = reasons_from_record(self._exchange, self._prompt, earlier, continues=continues)
        miss = self._miss(Shortfall(earlier, reasons, expected), expected)
        expected_a_hit = self._exact and self._forecast.hit is not None
        return miss, "we predicted a hit, but the record shows a miss" if expected_a_hit else ""

    def _surprise(self, usage: Usage) -> str:
        if not self._exact:
            return ""
        if usage.read and not self._forecast.hit:
            return "the record shows a read of an entry from outside this log"
        if self._forecast.usage.cached and not usage.cached:
            return "we predicted caching, but the record shows none; a gateway may drop `cache_control`"
        return ""

    def _dropped_by_server(self) -> str:
        """This is no miss, since a plain append would have fared no better."""
        continued = self._prediction.continued
        reach = continued.reach if continued else None
        if reach is None or not self._exact or reads_all(self._forecast, reach):
            return ""
        prompt = self._prompt
        if prompt.clearing.results:
            what = "context editing clears earlier results"
        elif prompt.clearing.thinking_from and prompt.step.thoughts:
            what = "the API drops earlier thinking"
        elif prompt.step.compaction:
            what = "compaction replaces the earlier turns"
        else:
            return ""
        unread = max(0, reach.tokens - self._forecast.usage.read)
        return f"{what} here, so {about(unread)} cached tokens go unread"

    def _miss(self, shortfall: Shortfall, expected: int) -> Miss:
        usage = self._usage or self._forecast.usage
        lost = max(0, min(expected, usage.total) - usage.read)
        price = price_of(self._exchange, usage)
        return Miss(
            reason=shortfall.reasons[0],
            against=shortfall.earlier.number,
            lost_tokens=lost,
            lost_usd=dollars_lost(usage, lost, price) if price else None,
            observed=self._usage is not None and not self._exchange.simulated,
            also=tuple(shortfall.reasons[1:]),
            earlier=shortfall.earlier.exchange,
        )


def _prefix_usage(earlier: AcceptedRequest) -> Usage | None:
    if earlier.exchange.prompt_tokens:
        return earlier.exchange.usage
    return None


def _has_read(earlier: AcceptedRequest, tokens: int) -> bool:
    usage = _prefix_usage(earlier)
    return usage is not None and usage.read >= _NEARLY * tokens
