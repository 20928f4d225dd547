"""Whether a request lost the cache of the one that it continues, and why. The record outranks the prediction."""

from msgspec import Struct

from inspector.api.exchange import Exchange, Usage
from inspector.api.path import prompt_order, spell
from inspector.api.request import Request
from inspector.api.values import as_text, dig
from inspector.api.wording import about, duration, joined
from inspector.cache.cost import cost_of_miss
from inspector.cache.divergence import divergence
from inspector.cache.keys import Keys
from inspector.cache.reasons import Cause, Reason
from inspector.cache.store import Entry, Forecast, Store, Stretch, start_of
from inspector.prompt.prompt import Prompt

_DIAGNOSED: dict[str, Cause] = {
    "model_changed": "model-changed",
    "system_changed": "system-changed",
    "tools_changed": "tools-changed",
    "messages_changed": "history-changed",
}
_SLACK = 8  # tokens: totals repeat to within a few
_NEARLY = 0.8  # of an estimate


class Miss(Struct, frozen=True):
    reason: Reason
    against: int | None
    lost_tokens: int = 0
    lost_usd: float | None = 0
    observed: bool = False  # the figures come from recorded usage

    @property
    def is_loss(self) -> bool:
        """A prefix that is too short was never cached, so nothing was lost."""
        return self.reason.cause != "below-minimum"


class Earlier(Struct, frozen=True):
    """The request that this one continues."""

    number: int
    exchange: Exchange
    request: Request
    reach: Stretch | None


class Outcome(Struct, frozen=True):
    forecast: Forecast
    miss: Miss | None = None
    remark: str = ""  # where the record and the prediction disagree, or the server itself shortened the prefix


def diagnosis(exchange: Exchange) -> str:
    """The API's own verdict, if it was asked for one."""
    return as_text(dig(exchange.response, "diagnostics", "cache_miss_reason", "type"))


def _unread(prompt: Prompt, reach: Stretch, store: Store, now: float | None) -> Reason:
    """The prefix is unchanged, and yet its entry is not read."""
    entry, points = store.latest(reach.entry), [point for point in prompt.breakpoints if point.place]
    beyond = [point for point in points if prompt_order(point.path) >= prompt_order(reach.path)]
    if not beyond:
        return Reason(
            "no-breakpoint", None, f"no breakpoint at or after {spell(reach.path)}" if points else "no breakpoint"
        )
    if expired := _expired(entry, now):
        return expired
    if entry.pending(now):
        return Reason("concurrent", None, "sent before the response that wrote the entry had begun")
    if entry.ttl == "5m" and beyond[0].ttl == "1h":
        detail = "a 1h breakpoint cannot build on a 5m entry"
        return Reason("setting-changed", beyond[0].path, detail, "5m", "1h", "Choose the TTL at the first request.")
    return Reason("lookback", None, f"the entry at {spell(reach.path)} is 20 or more blocks behind the next breakpoint")


def _predicted(
    prompt: Prompt, keys: Keys, forecast: Forecast, earlier: Earlier, store: Store, now: float | None
) -> Reason | None:
    """Why the request will read less than the earlier one cached, if that is its own doing or the clock's."""
    if (reach := earlier.reach) is None or _reads_all(forecast, reach):
        return None
    in_range = prompt_order(reach.path) < prompt_order(("messages", prompt.count))
    twin = next(prompt.places_back(reach.path), None) if in_range else None
    if twin and keys.at(twin) == reach.entry.key:
        return _unread(prompt, reach, store, now)
    return divergence(Prompt(earlier.request), prompt, reach.path) or _expired(store.latest(reach.entry), now)


def _reads_all(forecast: Forecast, reach: Stretch) -> bool:
    return forecast.hit is not None and (forecast.hit.entry.key == reach.entry.key or forecast.hit.depth > reach.depth)


def _expired(entry: Entry, now: float | None) -> Reason | None:
    ttl = "1-hour" if entry.ttl == "1h" else "5-minute"
    return Reason("expired", None, f"{duration(entry.idle(now))} idle, {ttl} TTL") if entry.expired(now) else None


def _dropped_by_server(prompt: Prompt, forecast: Forecast, reach: Stretch | None) -> str:
    """This is no miss, since a plain append would have fared no better."""
    if reach is None or _reads_all(forecast, reach):
        return ""
    dropped = {
        "context editing clears earlier results": prompt.clearing.results,
        "the API drops earlier thinking": prompt.clearing.thinking_from and prompt.step.thoughts,
        "compaction replaces the earlier turns": prompt.step.compaction,
    }
    what = next((name for name, happens in dropped.items() if happens), "")
    return what and f"{what} here, so {about(max(0, reach.tokens - forecast.usage.read))} cached tokens go unread"


def _unexplained(exchange: Exchange, earlier: Earlier) -> Reason:
    if cause := _DIAGNOSED.get(diagnosis(exchange)):
        return Reason(cause, None, f"the API's diagnostics say {diagnosis(exchange)}")
    now, then = start_of(exchange), start_of(earlier.exchange)
    gap = f"; it came {duration(now - then)} after the one before" if now and then and now > then else ""
    if exchange.approximate or earlier.exchange.approximate:
        advice = "A transcript does not hold the exact requests. Record them with `inspector record`."
        return Reason("unexplained", None, f"the record shows a miss{gap}", advice=advice)
    detail = "the record shows a miss, and nothing in the requests accounts for it"
    return Reason("unexplained", None, joined(detail, beta_caveat(earlier.request, exchange.request)))


def beta_caveat(old: Request, new: Request) -> str:
    differ = old.betas is not None and new.betas is not None and set(old.betas) != set(new.betas)
    return "the betas differ, which may matter to the cache" if differ else ""


def _surprise(forecast: Forecast, usage: Usage) -> str:
    if usage.read and not forecast.hit:
        return "the record shows a read of an entry from outside this log"
    if forecast.usage.cached and not usage.cached:
        return "we predicted caching, but the record shows none; a gateway may drop `cache_control`"
    return ""


def _miss(reason: Reason, earlier: Earlier, request: Request, usage: Usage, expected: int, observed: bool) -> Miss:
    lost = max(0, min(expected, usage.total) - usage.read)
    return Miss(reason, earlier.number, lost, cost_of_miss(request, usage, lost), observed)


def judge(prompt: Prompt, exchange: Exchange, earlier: Earlier | None, store: Store) -> Outcome:
    keys, usage, request = Keys(prompt), exchange.usage, prompt.request
    forecast = store.forecast(prompt, keys, exchange)
    guessed = exchange.approximate or request.continues_thread or bool(earlier and earlier.exchange.approximate)
    if forecast.too_short and request.model and not guessed and not (usage and usage.cached):
        size = about(max(prompt.tokens(point.place) for point in prompt.breakpoints if point.place))
        detail = f"the prefix has {size} tokens, and the minimum is {request.model.min_cache:,}"
        return Outcome(forecast, Miss(Reason("below-minimum", None, detail), earlier.number if earlier else None))
    surprise = _surprise(forecast, usage) if usage and not guessed else ""
    if earlier is None:
        return Outcome(forecast, None, surprise)
    reason = None if guessed else _predicted(prompt, keys, forecast, earlier, store, start_of(exchange))
    dropped = "" if guessed or reason else _dropped_by_server(prompt, forecast, earlier.reach)
    # Usage that sums up the server's own tool calls says nothing about the prefix.
    recorded = earlier.exchange.usage if earlier.exchange.prompt_tokens else None
    expected = recorded.cached if recorded else earlier.reach.tokens if earlier.reach else 0
    if usage is None or not exchange.prompt_tokens:
        miss = _miss(reason, earlier, request, forecast.usage, expected, False) if reason else None
        return Outcome(forecast, miss, dropped)
    if usage.read >= (expected - _SLACK if recorded else _NEARLY * expected):
        wrong = reason and f"we predicted a miss ({reason.detail}), but the record shows a hit"
        return Outcome(forecast, None, wrong or surprise)
    if reason:
        return Outcome(forecast, _miss(reason, earlier, request, usage, expected, True))
    if (dropped and usage.read >= _NEARLY * forecast.usage.read) or (not recorded and usage.read):
        return Outcome(forecast, None, dropped)
    miss = _miss(_unexplained(exchange, earlier), earlier, request, usage, expected, True)
    return Outcome(forecast, miss, "" if guessed else "we predicted a hit, but the record shows a miss")
