"""Whether a request lost the cache of the one that it continues, and why. The record outranks the prediction."""

from msgspec import Struct

from inspector.api.exchange import Exchange, Usage
from inspector.api.path import prompt_order, spell
from inspector.api.request import Request
from inspector.api.values import as_text, dig
from inspector.api.wording import about, duration
from inspector.cache.cost import cost_of_miss
from inspector.cache.divergence import divergence
from inspector.cache.keys import Keys
from inspector.cache.reasons import Cause, Reason
from inspector.cache.store import Forecast, Store, Stretch, start_of
from inspector.prompt.prompt import Prompt

_DIAGNOSED: dict[str, Cause] = {
    "model_changed": "model-changed",
    "system_changed": "system-changed",
    "tools_changed": "tools-changed",
    "messages_changed": "history-changed",
}
_SLACK = 8  # tokens: totals repeat to within a few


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
    if entry.expired(now):
        return Reason(
            "expired", None, f"{duration(entry.idle(now))} idle, {'1-hour' if entry.ttl == '1h' else '5-minute'} TTL"
        )
    if entry.pending(now):
        return Reason("concurrent", None, "sent before the response that wrote the entry had begun")
    if entry.ttl == "5m" and beyond[0].ttl == "1h":
        detail = "a 1h breakpoint cannot build on a 5m entry"
        return Reason("setting-changed", beyond[0].path, detail, "5m", "1h", "Choose the TTL at the first request.")
    return Reason("lookback", None, f"the entry at {spell(reach.path)} is 20 or more blocks behind the next breakpoint")


def _predicted(
    prompt: Prompt, keys: Keys, forecast: Forecast, earlier: Earlier, store: Store, now: float | None
) -> Reason | str:
    """A reason, or else a remark."""
    reach, hit = earlier.reach, forecast.hit
    if reach is None or (hit and (hit.entry.key == reach.entry.key or hit.depth > reach.depth)):
        return ""
    twin = next(prompt.places_back(reach.path), None) if prompt_order(reach.path) < (3, prompt.count) else None
    if twin and keys.at(twin) == reach.entry.key:
        return _unread(prompt, reach, store, now)
    found = divergence(Prompt(earlier.request), prompt, reach.path)
    return (
        found or "the API itself drops earlier content here (thinking, cleared results or compaction), so less is read"
    )


def _unexplained(exchange: Exchange, earlier: Earlier) -> Reason:
    if cause := _DIAGNOSED.get(diagnosis(exchange)):
        return Reason(cause, None, f"the API's diagnostics say {diagnosis(exchange)}")
    now, then = start_of(exchange), start_of(earlier.exchange)
    gap = f"; it came {duration(now - then)} after the one before" if now and then and now > then else ""
    if exchange.approximate or earlier.exchange.approximate:
        advice = "A transcript does not hold the exact requests. Record them with `inspector record`."
        return Reason("unexplained", None, f"the record shows a miss{gap}", advice=advice)
    betas = earlier.request.betas, exchange.request.betas
    differ = (
        "; the betas differ, which may matter"
        if None not in betas and set(betas[0] or ()) != set(betas[1] or ())
        else ""
    )
    return Reason("unexplained", None, f"the record shows a miss, and nothing in the requests accounts for it{differ}")


def _miss(reason: Reason, earlier: Earlier, request: Request, usage: Usage, expected: int, observed: bool) -> Miss:
    lost = max(0, min(expected, usage.total) - usage.read)
    return Miss(reason, earlier.number, lost, cost_of_miss(request, usage, lost), observed)


def judge(prompt: Prompt, exchange: Exchange, earlier: Earlier | None, store: Store) -> Outcome:
    keys, usage, request = Keys(prompt), exchange.usage, prompt.request
    forecast = store.forecast(prompt, keys, exchange)
    guessed = exchange.approximate or request.continues_thread or bool(earlier and earlier.exchange.approximate)
    if forecast.too_short and request.model and not guessed and not (usage and usage.cached):
        size = about(max(prompt.tokens(point.place) for point in prompt.breakpoints if point.place))
        reason = Reason(
            "below-minimum", None, f"the prefix has {size} tokens, and the minimum is {request.model.min_cache:,}"
        )
        return Outcome(forecast, Miss(reason, earlier.number if earlier else None))
    warm = (
        "the record shows a read of an entry from outside this log" if usage and usage.read and not forecast.hit else ""
    )
    if earlier is None:
        return Outcome(forecast, None, "" if guessed else warm)
    verdict = "" if guessed else _predicted(prompt, keys, forecast, earlier, store, start_of(exchange))
    # Usage that sums up the server's own tool calls says nothing about the prefix.
    recorded = earlier.exchange.usage if earlier.exchange.prompt_tokens else None
    expected = recorded.cached if recorded else earlier.reach.tokens if earlier.reach else 0
    if usage is None or not exchange.prompt_tokens:
        if isinstance(verdict, str):
            return Outcome(forecast, None, verdict)
        return Outcome(forecast, _miss(verdict, earlier, request, forecast.usage, expected, False))
    if usage.read >= (expected - _SLACK if recorded else 0.8 * expected):
        wrong = isinstance(verdict, Reason) and f"we predicted a miss ({verdict.detail}), but the record shows a hit"
        return Outcome(forecast, None, wrong or ("" if guessed else warm))
    if isinstance(verdict, str) and (verdict or (not recorded and usage.read)):
        return Outcome(forecast, None, verdict)
    reason = verdict if isinstance(verdict, Reason) else _unexplained(exchange, earlier)
    wrong = "we predicted a hit, but the record shows a miss" if reason is not verdict and not guessed else ""
    return Outcome(forecast, _miss(reason, earlier, request, usage, expected, True), wrong)
