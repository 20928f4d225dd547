"""Which parts of a prompt are read from the cache, and which are written to it."""

from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.api.path import Path, prompt_order
from inspector.cache.forecast import Forecast
from inspector.prompt.prompt import Prompt

CacheUse: TypeAlias = Literal["read", "written", "uncached"]

_TOLERANCE = 1.15  # a prefix may be estimated at so much above the recorded tokens that it stands for


class CacheExtent(Struct, frozen=True):
    read_to: Path | None = None
    written_to: Path | None = None

    @classmethod
    def of(cls, prompt: Prompt, forecast: Forecast, recorded: Usage | None) -> "CacheExtent":
        """The record outranks the forecast. It gives only tokens, so the prefix is the longest that they cover."""
        hit = forecast.hit
        if recorded is None:
            return cls(read_to=hit.path if hit else None, written_to=forecast.reach.path if forecast.reach else None)
        sizes = {point.path: prompt.tokens(point.place) for point in prompt.breakpoints if point.place}
        last_breakpoint = max(sizes, key=prompt_order, default=None)
        if not recorded.write:
            return cls(read_to=last_breakpoint if recorded.read else None)
        # Something was written, so the read ended before the last breakpoint.
        ends = {path: size for path, size in sizes.items() if path != last_breakpoint}
        if hit and hit.path != last_breakpoint:
            ends[hit.path] = prompt.tokens(next(prompt.places_back(hit.path), None))
        covered = [path for path, size in ends.items() if size <= recorded.read * _TOLERANCE]
        return cls(read_to=max(covered, key=prompt_order, default=None), written_to=last_breakpoint)

    def use_of(self, path: Path) -> CacheUse:
        if path[:1] not in (("tools",), ("system",), ("messages",)):
            return "uncached"
        order = prompt_order(path)
        if self.read_to and order <= prompt_order(self.read_to):
            return "read"
        if self.written_to and order <= prompt_order(self.written_to):
            return "written"
        return "uncached"
