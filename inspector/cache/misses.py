"""Compares a prediction with the record, and says what was lost. The record outranks the prediction."""

from collections.abc import Hashable
from enum import Enum, auto

from msgspec import Struct

from inspector.api.exchange import Exchange, Usage
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.tokens import may_reach
from inspector.api.wording import about, duration, joined
from inspector.base.values import as_text, dig
from inspector.cache.cost import TOKEN_SLACK, cost_of_loss
from inspector.cache.divergence import differences
from inspector.cache.entries import LIFETIMES
from inspector.cache.forecast import Forecast
from inspector.cache.reasons import Cause, Manner, Reason
from inspector.cache.shortfall import AcceptedRequest, Shortfall, expiry, reads_all
from inspector.cache.simulation import CachePrediction
from inspector.prompt.prompt import Prompt

_FIRST_BYTE = 1  # seconds: a response to a prompt that is long enough to be cached hardly begins sooner
_DIAGNOSED: dict[str, Cause] = {
    "model_changed": "model-changed",
    "system_changed": "system-changed",
    "tools_changed": "tools-changed",
    "messages_changed": "history-changed",
}
_NEARLY = 0.8  # a read that is this much of an estimate is within the estimate's error
_REFUTED = 0.5  # a record that leaves less than this much of a predicted loss unread shows that there was none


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
        """Whether anything was lost. A prefix that is too short was never cached."""
        return self.reason.cause != "below-minimum"

    @property
    def reasons(self) -> tuple[Reason, ...]:
        return (self.reason, *self.also)

    @property
    def kind(self) -> Hashable:
        """What stays the same when it recurs."""
        return tuple(reason.kind for reason in self.reasons)


class Surprise(Enum):
    """How the record and the prediction disagree, or the server itself shortened the prefix."""

    HIT = auto()
    MISS = auto()
    READ_FROM_OUTSIDE = auto()
    NOTHING_CACHED = auto()
    NO_BREAKPOINT_LEFT = auto()
    RESULTS_CLEARED = auto()
    THINKING_DROPPED = auto()
    COMPACTED = auto()
    THREAD_NOT_KEPT = auto()
    IMPOSSIBLE_USAGE = auto()


class Remark(Struct, frozen=True):
    surprise: Surprise
    text: str
    subject: Hashable = None  # the kind of miss that we predicted

    @property
    def kind(self) -> Hashable:
        """What stays the same when it recurs."""
        return (self.surprise, self.subject)


class Outcome(Struct, frozen=True):
    forecast: Forecast
    miss: Miss | None = None
    noted: Remark | None = None
    uncached_repeat: int = 0  # tokens that it repeats from an earlier request, and that are not cached
    stuck_at: Path | None = None  # where the cache ends before that repeat, if no breakpoint is left to add
    unseen_history: int = 0  # tokens of a thread that, by the record, never reached the model

    @property
    def remark(self) -> str:
        return self.noted.text if self.noted else ""


class Comparison:
    """Sets one prediction against its record.

    `prompt` has its sizes fitted to the exchange's usage, if there is any.
    """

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
        repeat = 0 if miss else self._uncached_repeat()
        stuck_at = self._stuck_at() if repeat else None
        if stuck_at and not remark:
            text = f"the cache ends at {spell(stuck_at)}, and no breakpoint is left: one must move"
            remark = Remark(Surprise.NO_BREAKPOINT_LEFT, text)
        return Outcome(self._forecast, miss, remark, uncached_repeat=repeat, stuck_at=stuck_at)

    def _stuck_at(self) -> Path | None:
        reach = self._forecast.reach
        is_full = len(self._prompt.breakpoints) >= self._prompt.request.catalog.limits["breakpoints"]
        if reach and is_full and self._prediction.repeat:
            return reach.path
        return None

    def _uncached_repeat(self) -> int:
        usage = self._usage or self._forecast.usage
        if repeat := self._prediction.repeat:
            return max(0, self._prompt.tokens(repeat) - usage.cached)
        # It has breakpoints, and yet the record shows no caching.
        if self._exact and not usage.cached:
            return self._expected_read()
        return 0

    def _too_short(self) -> Miss | None:
        """The miss of a request whose marked prefixes are all below the model's minimum.

        A recorded size settles what an estimate leaves open, as it does for an image that is given by its URL.
        """
        model = self._prompt.request.model
        usage = self._exchange.usage
        if not self._exact or model is None or (usage and usage.cached):
            return None
        sizes = [self._prompt.tokens(point.place) for point in self._prompt.breakpoints if point.place]
        if not sizes:
            return None
        size = max(sizes)
        if usage and self._usage is None:  # it sums up several calls, so the first was no larger
            size = min(size, usage.total)
        if not self._forecast.too_short and (usage is None or _at_least(size, usage) >= model.min_cache):
            return None
        detail = f"the prefix has {about(size)} tokens, and the minimum is {model.min_cache:,}"
        manner = Manner.USUAL
        if size >= model.min_cache or (usage is None and may_reach(size, model.min_cache)):
            manner = Manner.DOUBTFUL
            detail = f"the prefix may be too short: it has {about(size)} tokens, and the minimum is {model.min_cache:,}"
        continued = self._prediction.continued
        reason = Reason("below-minimum", None, detail, manner=manner)
        return Miss(reason, against=continued.number if continued else None)

    def _as_predicted(self) -> tuple[Miss | None, Remark | None]:
        """The miss and the remark where no usage tells of the prefix.

        Usage that sums up the server's own tool calls still limits the loss.
        """
        shortfall = self._prediction.shortfall
        if shortfall is None:
            return None, self._dropped_by_server()
        summed = self._exchange.usage
        if summed and _most_lost(shortfall, summed) < _REFUTED * self._predicted_loss(shortfall):
            return None, self._unexpected_hit(shortfall, summed)
        return self._miss(shortfall, shortfall.tokens), None

    def _predicted_loss(self, shortfall: Shortfall) -> int:
        return _loss(shortfall, shortfall.tokens, self._forecast.usage)

    def _cached_by(self, earlier: AcceptedRequest) -> int:
        usage = _prefix_usage(earlier)
        if usage:
            return usage.cached
        if earlier.reach:
            return earlier.reach.tokens
        return 0

    def _within_conversation(self, earlier: AcceptedRequest, usage: Usage) -> tuple[Miss | None, Remark | None]:
        shortfall = self._prediction.shortfall
        if shortfall and shortfall.earlier is not earlier:
            shortfall = None
        expected = self._cached_by(earlier)
        was_recorded = _prefix_usage(earlier) is not None
        enough = expected - TOKEN_SLACK if was_recorded else _NEARLY * expected
        if usage.read >= enough:
            return None, self._unexpected_hit(shortfall, usage)
        if shortfall:
            return self._miss(shortfall, expected), None
        dropped = self._dropped_by_server()
        if dropped and usage.read >= _NEARLY * self._expected_read():
            return None, dropped
        if usage.read and not was_recorded:
            return None, dropped
        return self._unexpected_miss(earlier, expected)

    def _across_calls(self, usage: Usage) -> tuple[Miss | None, Remark | None]:
        shortfall = self._prediction.shortfall
        if not usage.write or not self._exact:
            return None, self._surprise(usage)
        if shortfall:
            expected = round(shortfall.tokens * usage.total / max(1, self._forecast.usage.total))
            if shortfall.reasons[0].cause == "concurrent" and _has_read(shortfall.earlier, expected):
                return None, None  # a log lists calls as they end: that one came later, and read what this one wrote
            if usage.read < _NEARLY * expected:
                return self._miss(shortfall, expected), None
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

    def _unexpected_hit(self, shortfall: Shortfall | None, usage: Usage) -> Remark | None:
        if shortfall and self._predicted_loss(shortfall):
            text = f"we predicted a miss ({shortfall.reasons[0].detail}), but the record shows a hit"
            return Remark(Surprise.HIT, text, subject=shortfall.reasons[0].kind)
        return self._surprise(usage)

    def _unexpected_miss(self, earlier: AcceptedRequest, expected: int) -> tuple[Miss | None, Remark | None]:
        continues = earlier is self._prediction.continued
        reasons = _reasons_from_record(self._exchange, self._prompt, earlier, continues=continues)
        miss = self._miss(Shortfall(earlier, reasons, expected), expected)
        expected_a_hit = self._exact and self._forecast.hit is not None
        if miss and expected_a_hit:
            return miss, Remark(Surprise.MISS, "we predicted a hit, but the record shows a miss")
        return miss, None

    def _surprise(self, usage: Usage) -> Remark | None:
        if not self._exact:
            return None
        if usage.read and not self._forecast.hit:
            return Remark(Surprise.READ_FROM_OUTSIDE, "the record shows a read of an entry from outside this log")
        if self._forecast.usage.cached and not usage.cached:
            return Remark(Surprise.NOTHING_CACHED, self._nothing_cached(usage))
        return None

    def _nothing_cached(self, usage: Usage) -> str:
        """The remark on a record that shows no caching where we predicted some.

        A gateway is the last suspect, and none where the URL is the platform's own.
        """
        request = self._prompt.request
        remark = "we predicted caching, but the record shows none"
        if request.model is None and usage.total < max(model.min_cache for model in request.catalog.models.values()):
            return f"{remark}; the prefix may be under this model's minimum"
        if request.envelope.platform:
            return remark
        return f"{remark}; a gateway may drop `cache_control`"

    def _dropped_by_server(self) -> Remark | None:
        """The remark on a prefix that the server shortened. It is no miss: a plain append would fare no better."""
        continued = self._prediction.continued
        reach = continued.reach if continued else None
        if reach is None or not self._exact or reads_all(self._forecast, reach):
            return None
        prompt = self._prompt
        if prompt.clearing.results:
            surprise, what = Surprise.RESULTS_CLEARED, "context editing clears earlier results"
        elif prompt.clearing.thinking_from and prompt.step.thoughts:
            surprise, what = Surprise.THINKING_DROPPED, "the API drops earlier thinking"
        elif prompt.step.compaction:
            surprise, what = Surprise.COMPACTED, "compaction replaces the earlier turns"
        else:
            return None
        unread = max(0, reach.tokens - self._forecast.usage.read)
        return Remark(surprise, f"{what} here, so {about(unread)} cached tokens go unread")

    def _miss(self, shortfall: Shortfall, expected: int) -> Miss | None:
        """The miss that a shortfall comes to, or None if it loses nothing."""
        usage = self._usage or self._forecast.usage
        lost = _loss(shortfall, expected, usage)
        if recorded := self._exchange.usage:
            lost = min(lost, _most_lost(shortfall, recorded))
        if not lost:
            return None
        return Miss(
            reason=shortfall.reasons[0],
            against=shortfall.earlier.number,
            lost_tokens=lost,
            lost_usd=cost_of_loss(self._exchange, usage, lost),
            observed=self._usage is not None and not self._exchange.simulated,
            also=tuple(shortfall.reasons[1:]),
            earlier=shortfall.earlier.exchange,
        )


def _at_least(prefix: int, usage: Usage) -> float:
    """The least that a prefix can hold. The whole is recorded, so only its division at the breakpoint is estimated."""
    return prefix - TOKEN_SLACK - (1 - _NEARLY) * min(prefix, usage.total - prefix)


def _loss(shortfall: Shortfall, expected: int, usage: Usage) -> int:
    """Of the `expected` tokens, those that a request with this usage pays for again."""
    lost = min(expected - usage.read, _most_lost(shortfall, usage))
    return lost if lost > TOKEN_SLACK else 0


def _most_lost(shortfall: Shortfall, usage: Usage) -> int:
    """The most that can have been lost, which is what the request wrote.

    What follows its last breakpoint counts only if the lack of one is the trouble.
    """
    lacks_breakpoint = not usage.write or any(reason.cause == "no-breakpoint" for reason in shortfall.reasons)
    return usage.write + (usage.uncached if lacks_breakpoint else 0)


def _prefix_usage(earlier: AcceptedRequest) -> Usage | None:
    if earlier.exchange.prompt_tokens:
        return earlier.exchange.usage
    return None


def _has_read(earlier: AcceptedRequest, tokens: int) -> bool:
    usage = _prefix_usage(earlier)
    return usage is not None and usage.read >= _NEARLY * tokens


# A recorded miss that was not predicted, as in a transcript that does not hold the exact requests


def diagnosis(exchange: Exchange) -> str:
    """The API's own verdict, if it was asked for one."""
    return as_text(dig(exchange.response, "diagnostics", "cache_miss_reason", "type"))


def _reasons_from_record(
    exchange: Exchange, prompt: Prompt, earlier: AcceptedRequest, *, continues: bool
) -> list[Reason]:
    """At least one reason for a recorded miss that was not predicted.

    Separate calls are meant to differ after the prefix that they share, so that is no reason.
    """
    reasons = _visible_changes(exchange, prompt, earlier) if continues else []
    diagnosed = _DIAGNOSED.get(diagnosis(exchange))
    if diagnosed and all(reason.cause != diagnosed for reason in reasons):
        reasons.insert(
            0, Reason(diagnosed, None, f"the API's diagnostics say {diagnosis(exchange)}", manner=Manner.DIAGNOSED)
        )
    gap = _gap(earlier.exchange, exchange)
    usage = earlier.exchange.usage
    ttl = "1h" if usage and usage.write_1h else "5m"
    if _is_rebuilt(exchange, earlier) and gap > LIFETIMES[ttl]:
        reasons.append(expiry(gap, ttl, earlier.exchange))
    if not reasons and _may_have_raced(earlier.exchange, exchange) and not _is_rebuilt(exchange, earlier):
        reasons.append(
            Reason(
                "concurrent", None, "sent within a second of the request that wrote the entry", manner=Manner.DOUBTFUL
            )
        )
    return reasons or [_unexplained(exchange, earlier, gap)]


def _may_have_raced(earlier: Exchange, later: Exchange) -> bool:
    """Whether the later request may have been sent before the earlier one's response began.

    Where the log says when that was, the prediction has already judged this.
    """
    then = earlier.started
    now = later.started
    if earlier.first_byte_ms is not None or then is None or now is None:
        return False
    gap = abs(now - then)
    if earlier.duration_ms is None:
        return 0 < gap < _FIRST_BYTE
    return gap < min(_FIRST_BYTE, earlier.duration_ms / 1000)


def _is_rebuilt(exchange: Exchange, earlier: AcceptedRequest) -> bool:
    return exchange.approximate or earlier.exchange.approximate


def _visible_changes(exchange: Exchange, prompt: Prompt, earlier: AcceptedRequest) -> list[Reason]:
    old = Prompt(earlier.exchange.request)
    if _is_rebuilt(exchange, earlier):
        # Only a field that both have can be compared.
        known = old.request.fields.keys() & prompt.request.fields.keys()
        changes = differences(old, prompt, ("messages", -1))
        return [reason for reason in changes if reason.path and reason.path[0] in known]
    if old.breakpoints and not prompt.request.continues_thread:  # the prefix was longer than we estimated
        return differences(old, prompt, old.breakpoints[-1].path)
    return []


def _gap(earlier: Exchange, later: Exchange) -> float:
    then = earlier.started
    now = later.started
    if then is None or now is None:
        return 0
    return now - then


def _unexplained(exchange: Exchange, earlier: AcceptedRequest, gap: float) -> Reason:
    if _is_rebuilt(exchange, earlier):
        timing = f"; it came {duration(gap)} after the one before" if gap > 0 else ""
        advice = "This log does not hold the exact requests. Record them with `inspector record`."
        detail = f"the record shows a miss{timing}"
        may_have_expired = gap > LIFETIMES["5m"]
        return Reason("unexplained", None, detail, advice=advice, manner=Manner.DOUBTFUL, subject=may_have_expired)
    detail = "the record shows a miss, and nothing in the requests accounts for it"
    caveat = beta_caveat(earlier.exchange.request, exchange.request)
    return Reason("unexplained", None, joined(detail, caveat), subject=exchange.request.betas if caveat else None)


def beta_caveat(old: Request, new: Request) -> str:
    if old.betas is None or new.betas is None or set(old.betas) == set(new.betas):
        return ""
    return "the betas differ, which may matter to the cache"
