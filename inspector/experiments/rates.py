"""How often something happened, and whether two such rates differ beyond chance."""

from collections.abc import Iterable
from math import comb, sqrt

from msgspec import Struct

CHANCE = 0.05  # how often a difference may be claimed where there is none
_Z = 1.96  # for an interval of 95%


class Rate(Struct, frozen=True):
    """A count of hits.

    Undecided samples are the long ones, so no fair draw. The interval and the tests allow for them going either way.
    """

    hits: int = 0
    samples: int = 0  # that were decided
    undecided: int = 0

    @classmethod
    def of(cls, verdicts: Iterable[bool | None]) -> "Rate":
        """The rate of some verdicts, of which None is undecided."""
        listed = list(verdicts)
        undecided = listed.count(None)
        return cls(hits=listed.count(True), samples=len(listed) - undecided, undecided=undecided)

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.hits + other.hits, self.samples + other.samples, self.undecided + other.undecided)

    @property
    def drawn(self) -> int:
        return self.samples + self.undecided

    @property
    def share(self) -> float:
        return self.hits / self.samples if self.samples else 0

    @property
    def interval(self) -> tuple[float, float]:
        """Where the true rate lies, with 95% confidence."""
        misses = self.samples - self.hits
        return _lower_bound(self.hits, self.drawn), 1 - _lower_bound(misses, self.drawn)


def _lower_bound(hits: int, samples: int) -> float:
    """The lower end of Wilson's score interval, which also serves for few samples and for rates near 0 or 1."""
    if not hits:
        return 0
    spread = _Z * sqrt(hits * (samples - hits) / samples + _Z**2 / 4)
    return (hits + _Z**2 / 2 - spread) / (samples + _Z**2)


def chance_of_lead(higher: Rate, lower: Rate) -> float:
    """How likely `higher` would lead by this much or more if the true rates were equal: Fisher's exact test."""
    hits = higher.hits + lower.hits + lower.undecided
    splits = range(higher.hits, min(hits, higher.drawn) + 1)
    as_extreme = sum(comb(higher.drawn, own) * comb(lower.drawn, hits - own) for own in splits)
    return as_extreme / comb(higher.drawn + lower.drawn, hits)


def chance_of_gap(first: Rate, second: Rate) -> float:
    """How likely so large a gap, in either direction, would be if the true rates were equal."""
    return min(1, 2 * chance_of_lead(first, second), 2 * chance_of_lead(second, first))


def differ(first: Rate, second: Rate, *, comparisons: int = 1) -> bool:
    """Whether two rates differ beyond chance. The more `comparisons` are made, the more each one has to show."""
    return chance_of_gap(first, second) <= CHANCE / comparisons
