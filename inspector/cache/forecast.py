"""What a request would read from the cache and write to it."""

from msgspec import Struct

from inspector.api.exchange import Exchange, Usage
from inspector.api.path import Path, prompt_order
from inspector.cache.entries import CacheEntry, CacheStore, Use, readable_at
from inspector.cache.keys import Keys
from inspector.prompt.place import Place
from inspector.prompt.prompt import Breakpoint, Prompt


class CachedPrefix(Struct, frozen=True):
    """A prefix of one request, up to and including the block at `path`."""

    path: Path
    key: int
    ttl: str
    tokens: int
    depth: tuple[int, int]  # comparable between requests: the plain estimate, then the parts of unknown size


class Forecast(Struct, frozen=True):
    usage: Usage
    hit: CachedPrefix | None = None
    writes: tuple[CachedPrefix, ...] = ()
    too_short: bool = False  # there are breakpoints, and all are below the minimum
    entry: CacheEntry | None = None  # that is hit

    @property
    def reach(self) -> CachedPrefix | None:
        """The longest prefix that is cached after the request."""
        if self.writes:
            return self.writes[-1]
        return self.hit


def _prefix_at(prompt: Prompt, keys: Keys, place: Place, ttl: str) -> CachedPrefix:
    tokens, unknown = prompt.estimate(place)
    depth = (round(tokens), unknown)
    return CachedPrefix(path=place.path, key=keys.at(place), ttl=ttl, tokens=prompt.tokens(place), depth=depth)


def is_long_enough(prompt: Prompt, place: Place) -> bool:
    """Whether the prefix reaches the model's minimum.

    An unknown model, or a part of unknown size, gets the benefit of the doubt.
    """
    model = prompt.request.model
    return model is None or place.unknown > 0 or prompt.tokens(place) >= model.min_cache


def forecast_for(prompt: Prompt, keys: Keys, store: CacheStore, now: float | None) -> Forecast:
    """What a request that is sent at `now` would read and write. This changes nothing."""
    marked = [(point, point.place) for point in prompt.breakpoints if point.place]
    points = [(point, place) for point, place in marked if is_long_enough(prompt, place)]
    hit = None
    entry = None
    if found := _longest_hit(keys, points, store, now):
        place, entry = found
        hit = _prefix_at(prompt, keys, place, entry.ttl)
        read_up_to = prompt_order(place.path)
        points = [(point, later) for point, later in points if prompt_order(later.path) > read_up_to]
    writes = tuple([_prefix_at(prompt, keys, place, point.ttl) for point, place in points])
    too_short = bool(marked) and not hit and not writes
    usage = _split(prompt.tokens(), hit, writes)
    return Forecast(usage=usage, hit=hit, writes=writes, too_short=too_short, entry=entry)


def _longest_hit(
    keys: Keys, points: list[tuple[Breakpoint, Place]], store: CacheStore, now: float | None
) -> tuple[Place, CacheEntry] | None:
    last_hour = max([prompt_order(point.path) for point, _ in points if point.ttl == "1h"], default=())
    for _, breakpoint in reversed(points):
        for place in keys.window(breakpoint):
            entry = store.get(keys.at(place))
            if entry is None or entry.is_pending(now) or store.is_expired(entry, now):
                continue
            # A 1h marker is never built on a 5m entry that ends before it.
            if entry.ttl == "1h" or not last_hour or last_hour <= prompt_order(place.path):
                return place, entry
    return None


def _split(total: int, hit: CachedPrefix | None, writes: tuple[CachedPrefix, ...]) -> Usage:
    read = min(hit.tokens, total) if hit else 0
    cached = read
    cached_for_an_hour = read
    for written in writes:
        cached = min(total, max(cached, written.tokens))
        if written.ttl == "1h":
            cached_for_an_hour = cached
    return Usage(read=read, write=cached - read, uncached=total - cached, write_1h=cached_for_an_hour - read)


def commit(store: CacheStore, forecast: Forecast, exchange: Exchange, number: int) -> None:
    """Makes the reads and writes happen."""
    use = Use(number, exchange.started)
    readable = readable_at(exchange)
    entry = forecast.entry
    if entry:
        store.read(entry, use)
    for written in forecast.writes:
        entry = store.write(written.key, written.ttl, use, readable, entry)
    if entry and (key := _key_after_server_results(exchange)):
        store.write(key, "5m", use, readable, entry)


def _key_after_server_results(exchange: Exchange) -> int | None:
    """The key of the prefix that ends with the reply's last result of a server tool, if it has any.

    For a request with a breakpoint, the API sets one of its own after each such result.
    """
    reply = exchange.reply() if exchange.has_server_results else None
    if reply is None:
        return None
    request = exchange.request
    continued = Prompt(request.with_messages(request.messages.extended([reply])))
    results = [place for place in continued.step.places if place.block.is_server_result]
    if results:
        return Keys(continued).at(results[-1])
    return None
