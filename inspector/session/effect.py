"""What going from one request to another does to the cache and to earlier thinking."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.cache.divergence import differences
from inspector.cache.forecast import Forecast
from inspector.cache.misses import Comparison, Miss
from inspector.cache.reasons import Reason
from inspector.cache.simulation import CacheSimulation
from inspector.lineage.origins import InvalidThinking, Origins
from inspector.prompt.place import UNCALIBRATED, Calibration
from inspector.prompt.prompt import Prompt
from inspector.session.report import Report


class Effect(Struct, frozen=True):
    cached: bool  # the first request caches anything at all
    forecast: Forecast
    miss: Miss | None
    lost: list[InvalidThinking]
    rewrites: Reason | None  # with nothing cached: how the second departs from the first, if it does
    regains: int | None = None  # the request whose cache the first one lost, and the second reads again
    # Of a draft whose original was never sent, and so had troubles of its own in store:
    missed_already: bool = False
    stale_already: int = 0  # thinking blocks

    @property
    def stale(self) -> list[Path]:
        return [lost.path for lost in self.lost if lost.is_stale]

    @property
    def harmless(self) -> bool:
        return not self.miss and not self.stale

    def beyond(self, unedited: "Effect") -> "Effect":
        """This effect, with a note of what the request would have lost without the edit."""
        same_miss = self.miss is not None and _first_cause(self.miss) == _first_cause(unedited.miss)
        return replace(self, missed_already=same_miss, stale_already=min(len(self.stale), len(unedited.stale)))


def _first_cause(miss: Miss | None) -> tuple[str, Path | None] | None:
    """A miss's first cause and its place. The cache is lost from there on, whatever else differs later."""
    if miss:
        return (miss.reason.cause, miss.reason.path)
    return None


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
        calibration: Calibration = UNCALIBRATED,
    ) -> None:
        """Unless it is `valid`, the request cannot be where its own thinking blocks came from.

        `sent` is what filled the cache, if that was not this request alone.
        """
        self.prompt = Prompt(request, calibration=calibration)
        self.origins = origins.fork() if origins else Origins()
        if valid:
            self.origins.adopt(number, self.prompt)
        self._number = number
        self._cache = CacheSimulation()
        self._cached = False
        for each in [request] if sent is None else sent:
            prediction = self._cache.predict(self.prompt.edited(each), None, number, exact=False)
            self._cache.commit(number, _timeless(each), prediction)
            self._cached = prediction.forecast.reach is not None

    def effect_of(self, prompt: Prompt) -> Effect:
        """The effect of sending `prompt` next. Pass `baseline.prompt.edited(request)`, so both are sized alike."""
        prediction = self._cache.predict(prompt, None, self._number, exact=self._cached)
        miss = Comparison(prediction, _timeless(prompt.request), prompt).outcome().miss
        changes = [] if self._cached else differences(self.prompt, prompt, _last_block(self.prompt))
        return Effect(
            cached=self._cached,
            forecast=prediction.forecast,
            miss=miss if miss and miss.is_loss else None,
            lost=self.origins.lost(prompt),
            rewrites=changes[0] if changes else None,
        )


def _last_block(prompt: Prompt) -> Path:
    messages = prompt.request.messages
    return ("messages", len(messages) - 1, "content", len(messages[-1].blocks) - 1 if messages else 0)


def _timeless(request: Request) -> Exchange:
    return Exchange(replace(request, envelope=replace(request.envelope, time=None)))


def effect_between(first: Request, second: Request, origins: Origins | None = None) -> Effect:
    baseline = Baseline(first, origins=origins)
    baseline.origins.learn(baseline.origins.presumed(1, first, second))
    return baseline.effect_of(Prompt(second))


def effect_between_reports(first: Report, second: Report, origins: Origins | None = None) -> Effect:
    """The effect between two logged requests, with the log's own miss if that was measured against the first."""
    effect = effect_between(first.request, second.request, origins)
    miss = second.miss
    if effect.miss and miss and miss.earlier and miss.earlier.request.is_same(first.request):
        return replace(effect, miss=miss)
    return effect
