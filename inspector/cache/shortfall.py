"""Why a request is predicted to read less than the one that it continues had cached."""

from collections.abc import Sequence

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.path import Path, prompt_order, spell
from inspector.api.wording import duration
from inspector.cache.divergence import differences
from inspector.cache.entries import LIFETIMES, CacheEntry, CacheStore
from inspector.cache.forecast import CachedPrefix, Forecast
from inspector.cache.keys import Keys
from inspector.cache.reasons import Manner, Reason
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt


class AcceptedRequest(Struct, frozen=True, eq=False):
    """An accepted request that a later one is measured against."""

    number: int
    exchange: Exchange  # with the whole request, where it continued a thread
    reach: CachedPrefix | None


class Shortfall(Struct, frozen=True):
    """What earlier traffic offered a request, and every reason why it is not read."""

    earlier: AcceptedRequest
    reasons: list[Reason]
    tokens: int
    place: Place | None = None  # where the offer ends in this request, for one from another conversation


class Lookup(Struct, frozen=True):
    """One request, as it meets the cache."""

    prompt: Prompt
    keys: Keys
    forecast: Forecast
    store: CacheStore
    accepted: dict[int, AcceptedRequest]  # by number
    now: float | None


def reads_all(forecast: Forecast, reach: CachedPrefix) -> bool:
    """Whether it reads that prefix, a longer one, or an entry of its own that goes as far, as under another model."""
    hit = forecast.hit
    if hit is None:
        return False
    has_its_own = not forecast.writes and prompt_order(hit.path) >= prompt_order(reach.path)
    return hit.key == reach.key or hit.depth > reach.depth or has_its_own


def shortfall_from(earlier: AcceptedRequest, lookup: Lookup) -> Shortfall | None:
    """What goes unread of an earlier request's prefix, if that is this request's own doing or the clock's."""
    reach = earlier.reach
    entry = lookup.store.get(reach.key) if reach else None
    if reach is None or entry is None or reads_all(lookup.forecast, reach):
        return None
    if _repeats(lookup, reach):
        reasons = why_unread(entry, reach.path, lookup)
    else:
        reasons = differences(Prompt(earlier.exchange.request), lookup.prompt, reach.path) + bad_timing(entry, lookup)
    if reasons:
        return Shortfall(earlier, reasons, reach.tokens)
    return None


def _repeats(lookup: Lookup, prefix: CachedPrefix) -> bool:
    if prompt_order(prefix.path) >= prompt_order(("messages", lookup.prompt.count)):
        return False
    twin = next(lookup.prompt.places_back(prefix.path), None)
    return twin is not None and lookup.keys.at(twin) == prefix.key


def why_unread(entry: CacheEntry, path: Path, lookup: Lookup) -> list[Reason]:
    """The reasons why an entry is not read, although the prefix up to `path` is unchanged."""
    points = [point for point in lookup.prompt.breakpoints if point.place]
    beyond = [point for point in points if prompt_order(point.path) >= prompt_order(path)]
    reasons = bad_timing(entry, lookup)
    if not beyond:
        detail = f"no breakpoint at or after {spell(path)}" if points else "no breakpoint"
        return [Reason("no-breakpoint", None, detail, subject=bool(points)), *reasons]
    nearest = beyond[0]
    if entry.ttl == "5m" and nearest.ttl == "1h":
        detail = "a 1h breakpoint cannot build on a 5m entry"
        advice = "Choose the TTL at the first request."
        reasons.append(
            Reason("setting-changed", nearest.path, detail, before="5m", after="1h", advice=advice, subject="ttl")
        )
    window: Sequence[Place] = list(lookup.keys.window(nearest.place)) if nearest.place else ()
    if all(place.path != path for place in window):
        lookback = lookup.prompt.request.catalog.limits["lookback"]
        detail = f"the entry at {spell(path)} is {lookback} or more blocks behind the next breakpoint"
        reasons.append(Reason("lookback", None, detail))
    return reasons


def bad_timing(entry: CacheEntry, lookup: Lookup) -> list[Reason]:
    if entry.is_pending(lookup.now):
        return [Reason("concurrent", None, "sent before the response that wrote the entry had begun")]
    if lookup.store.is_expired(entry, lookup.now):
        last_user = lookup.accepted[lookup.store.last_use(entry).number]
        return [expiry(lookup.store.age(entry, lookup.now), entry.ttl, last_user.exchange)]
    return []


def expiry(age: float, ttl: str, last_use: Exchange) -> Reason:
    """Why an entry expired. Its lifetime runs from a request's start, so a long reply uses it up."""
    lifetime = "1-hour" if ttl == "1h" else "5-minute"
    writing = min(age, (last_use.duration_ms or 0) / 1000)
    idle = age - writing
    subject = (ttl, age > LIFETIMES["1h"])  # no lifetime covers a longer pause
    if idle > LIFETIMES[ttl]:
        return Reason("expired", None, f"{duration(idle)} idle, {lifetime} TTL", subject=subject)
    detail = f"the reply before took {duration(writing)} and the pause after it {duration(idle)}, {lifetime} TTL"
    return Reason("expired", None, detail, manner=Manner.SLOW_REPLY, subject=subject)
