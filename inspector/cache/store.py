"""The prompt cache, simulated."""

import math

from msgspec import Struct

from inspector.api.exchange import Exchange, Usage
from inspector.api.path import Path, prompt_order
from inspector.cache.keys import Keys
from inspector.prompt.place import Place
from inspector.prompt.prompt import Breakpoint, Prompt

LIFETIMES = {"5m": 300, "1h": 3600}


class Entry(Struct, eq=False):
    key: int
    ttl: str
    used: float | None  # when it was last written or read; None where the log has no times
    ready: float  # when the response that wrote it began
    shorter: "Entry | None"  # the entry before it on its prefix

    def idle(self, now: float | None) -> float:
        return 0 if now is None or self.used is None else now - self.used

    def expired(self, now: float | None) -> bool:
        return self.idle(now) > LIFETIMES[self.ttl]

    def pending(self, now: float | None) -> bool:
        return now is not None and now < self.ready


class Stretch(Struct, frozen=True):
    """A prefix of one request, and the entry that holds it."""

    path: Path
    tokens: int
    depth: tuple[int, int]  # comparable between requests: plain estimate, then parts of unknown size
    entry: Entry


class Forecast(Struct, frozen=True):
    usage: Usage
    hit: Stretch | None
    writes: tuple[Stretch, ...]
    too_short: bool  # there are breakpoints, and all are below the minimum

    @property
    def reach(self) -> Stretch | None:
        """The longest prefix that is cached after the request."""
        return self.writes[-1] if self.writes else self.hit


def start_of(exchange: Exchange) -> float | None:
    time = exchange.request.envelope.time
    return time.timestamp() if time else None


def _stretch(prompt: Prompt, place: Place, entry: Entry) -> Stretch:
    tokens, unknown = prompt.estimate(place)
    return Stretch(place.path, prompt.tokens(place), (round(tokens), unknown), entry)


class Store:
    def __init__(self) -> None:
        self._entries: dict[int, Entry] = {}

    def forecast(self, prompt: Prompt, keys: Keys, exchange: Exchange) -> Forecast:
        """What the request would read and write. This changes nothing."""
        total, now = prompt.tokens(), start_of(exchange)
        marked = [(point, point.place) for point in prompt.breakpoints if point.place]
        points = [(point, place) for point, place in marked if _long_enough(prompt, place, exchange)]
        hit = self._longest_hit(prompt, keys, points, now)
        streamed = prompt.request.get("stream") is True
        wait = exchange.first_byte_ms or (0 if streamed else exchange.duration_ms) or 0
        ready = -math.inf if now is None else now + wait / 1000
        writes: list[Stretch] = []
        for point, place in points:
            if hit is None or prompt_order(place.path) > prompt_order(hit.path):
                shorter = writes[-1].entry if writes else hit.entry if hit else None
                writes.append(_stretch(prompt, place, Entry(keys.at(place), point.ttl, now, ready, shorter)))
        read = min(hit.tokens if hit else 0, total)
        cached, hour = (
            min(total, max([read, *(x.tokens for x in writes if x.entry.ttl in ttls)])) for ttls in (LIFETIMES, ("1h",))
        )
        return Forecast(
            Usage(read, cached - read, total - cached, hour - read), hit, tuple(writes), bool(marked) and not points
        )

    def _longest_hit(
        self, prompt: Prompt, keys: Keys, points: list[tuple[Breakpoint, Place]], now: float | None
    ) -> Stretch | None:
        hours = [prompt_order(point.path) for point, _ in points if point.ttl == "1h"]
        for _, breakpoint in reversed(points):
            for place in keys.window(breakpoint):
                entry = self._entries.get(keys.at(place))
                # A 1h marker is never built on a 5m entry that ends before it.
                usable = entry and not (entry.ttl == "5m" and hours and hours[-1] > prompt_order(place.path))
                if entry and usable and not entry.expired(now) and not entry.pending(now):
                    return _stretch(prompt, place, entry)
        return None

    def commit(self, forecast: Forecast, now: float | None) -> None:
        entry = forecast.hit.entry if forecast.hit else None
        while entry and now is not None:  # a read keeps the shorter entries on its prefix alive too
            if entry.used is None or 0 < now - entry.used <= LIFETIMES[entry.ttl]:
                entry.used = now
            entry = entry.shorter
        for written in forecast.writes:
            old = self._entries.get(written.entry.key)
            if old and not old.expired(now):
                written.entry.ready = min(written.entry.ready, old.ready)
            self._entries[written.entry.key] = written.entry

    def latest(self, entry: Entry) -> Entry:
        """Another request may have written the same prefix since."""
        return self._entries.get(entry.key, entry)


def _long_enough(prompt: Prompt, place: Place, exchange: Exchange) -> bool:
    """Parts of unknown size, and a record of caching at the last breakpoint, get the benefit of the doubt."""
    model, usage = prompt.request.model, exchange.usage
    if usage and usage.cached and place is prompt.breakpoints[-1].place:
        return True
    hidden = prompt.observed is None and place.unknown > 0
    return model is None or hidden or prompt.tokens(place) >= model.min_cache
