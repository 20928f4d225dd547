"""What going from one request to another does to the cache and to earlier thinking."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.cache.divergence import divergence
from inspector.cache.keys import Keys
from inspector.cache.misses import Earlier, Miss, judge
from inspector.cache.store import Forecast, Store
from inspector.history.thinking import Lost, Origins
from inspector.prompt.prompt import Prompt

_PAST_ANY_BLOCK = 10**9


class Effect(Struct, frozen=True):
    cached: bool  # the first request caches anything at all
    forecast: Forecast
    miss: Miss | None
    lost: list[Lost]
    rewrites: Path | None  # with nothing cached: where the second departs from the first, if it does
    regains: int | None = None  # the request whose cache the first one lost, and the second reads again

    @property
    def stale(self) -> list[Path]:
        return [lost.path for lost in self.lost if lost.is_stale]

    @property
    def harmless(self) -> bool:
        return not self.miss and not self.stale


class Baseline:
    """A request as loaded or last sent, for others to be compared with. Time plays no part."""

    def __init__(
        self,
        request: Request,
        number: int = 1,
        origins: Origins | None = None,
        *,
        valid: bool = True,
        sent: Sequence[Request] | None = None,
    ) -> None:
        """Unless it is `valid`, the request cannot be where its own thinking blocks came from. `sent` is what filled
        the cache, if that was not this request alone."""
        self.prompt = Prompt(request)
        self.origins = origins.fork() if origins else Origins()
        if valid:
            self.origins.adopt(number, self.prompt)
        self._store, reach = Store(), None
        for prompt in map(Prompt, [request] if sent is None else sent):
            forecast = self._store.forecast(prompt, Keys(prompt), _timeless(prompt.request))
            self._store.commit(forecast, None)
            reach = forecast.reach
        self._earlier = Earlier(number, _timeless(request), request, reach)

    def effect_of(self, prompt: Prompt) -> Effect:
        outcome, old = judge(prompt, _timeless(prompt.request), self._earlier, self._store), self.prompt
        cached = self._earlier.reach is not None
        reason = None if cached else divergence(old, prompt, ("messages", old.count - 1, "content", _PAST_ANY_BLOCK))
        miss = outcome.miss if outcome.miss and outcome.miss.is_loss else None
        return Effect(cached, outcome.forecast, miss, self.origins.lost(prompt), reason.path if reason else None)


def _timeless(request: Request) -> Exchange:
    return Exchange(replace(request, envelope=replace(request.envelope, time=None)))


def effect_between(first: Request, second: Request, origins: Origins | None = None) -> Effect:
    baseline = Baseline(first, origins=origins)
    baseline.origins.presume(1, first, second)
    return baseline.effect_of(Prompt(second))
