"""The prompt cache over a log: what each request is predicted to do, from requests and times alone."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.base.sharing import forked
from inspector.cache.entries import LIFETIMES, CacheStore
from inspector.cache.forecast import Forecast, commit, forecast_for
from inspector.cache.keys import Keys
from inspector.cache.precedents import Precedents
from inspector.cache.shortfall import AcceptedRequest, Lookup, Shortfall, shortfall_from
from inspector.prompt.place import Place
from inspector.prompt.prompt import Prompt


class CachePrediction(Struct, frozen=True):
    lookup: Lookup
    continued: AcceptedRequest | None
    shortfall: Shortfall | None = None
    repeat: Place | None = None  # the end of a prefix that an earlier request had too, past this one's breakpoints

    @property
    def forecast(self) -> Forecast:
        return self.lookup.forecast

    def before_messages(self) -> "CachePrediction":
        """The prediction without a shortfall in `messages`, for a request whose messages are another agent's."""
        place = self.shortfall.place if self.shortfall else None
        if place and place.path[0] == "messages":
            return replace(self, shortfall=None)
        return self


class CacheSimulation:
    def __init__(self) -> None:
        self._store = CacheStore()
        self._precedents = Precedents()
        self._accepted: dict[int, AcceptedRequest] = {}

    def fork(self) -> "CacheSimulation":
        twin = forked(self)
        twin._store = forked(self._store)
        twin._precedents = forked(self._precedents)
        return twin

    def knows(self, number: int) -> bool:
        return number in self._accepted

    def predict(
        self, prompt: Prompt, now: float | None, continues: int | None, *, exact: bool = True
    ) -> CachePrediction:
        """What a request would read and write, and why it reads no more. This changes nothing.

        Unless the request is `exact`, it is too little known to be blamed for a miss.
        """
        keys = Keys(prompt)
        forecast = forecast_for(prompt, keys, self._store, now)
        lookup = Lookup(
            prompt=prompt, keys=keys, forecast=forecast, store=self._store, accepted=self._accepted, now=now
        )
        continued = self._accepted.get(continues or 0)
        if not exact:
            return CachePrediction(lookup, continued)
        shortfall = None
        if continued and continued.reach:
            shortfall = shortfall_from(continued, lookup)
        elif forecast.writes:
            shortfall = self._precedents.shortfall(lookup)
        repeat = None if shortfall else self._uncached_repeat(lookup, continued)
        return CachePrediction(lookup, continued, shortfall=shortfall, repeat=repeat)

    def commit(self, number: int, exchange: Exchange, prediction: CachePrediction) -> None:
        """Notes that the API took a request. Of the answer, only its times and its content count, never its usage."""
        commit(self._store, prediction.forecast, exchange, number)
        self._accepted[number] = AcceptedRequest(number, exchange, prediction.forecast.reach)
        if entry := prediction.forecast.entry:
            self._precedents.note_read(entry.writer)
        continued = prediction.continued
        is_first_to_cache = continued and not continued.reach and prediction.forecast.writes
        if (continued is None or is_first_to_cache) and not exchange.approximate:
            self._precedents.add(number, prediction.lookup)

    def _uncached_repeat(self, lookup: Lookup, continued: AcceptedRequest | None) -> Place | None:
        model = lookup.prompt.request.model
        if model is None or lookup.forecast.usage.uncached < model.min_cache:
            return None
        repeat = _repeated_from(continued, lookup.prompt) if continued else None
        repeat = repeat or self._precedents.longest_repeat(lookup)
        if repeat is None:
            return None
        place, earlier = repeat
        then = earlier.exchange.started
        too_late = lookup.now is not None and then is not None and lookup.now - then > LIFETIMES["1h"]
        uncached = lookup.prompt.tokens(place) - lookup.forecast.usage.cached
        if uncached >= model.min_cache and not too_late:
            return place
        return None


def _repeated_from(earlier: AcceptedRequest, prompt: Prompt) -> tuple[Place, AcceptedRequest] | None:
    old = earlier.exchange.request
    new = prompt.request
    same_head = all(old.fields.get(key) is new.fields.get(key) for key in ("model", "tools", "system"))
    shared = old.messages.shared_with(new.messages)
    if not same_head or not shared:
        return None
    place = next(prompt.places_back(prompt.steps[shared].end.path or None), None)
    if place:
        return (place, earlier)
    return None
