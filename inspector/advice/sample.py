"""The best remedy at a bounded cost, for the end of `cache` and of a test's summary."""

from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from inspector.advice.adviser import Advice, Adviser
from inspector.advice.headroom import has_headroom, headrooms
from inspector.advice.replay import replayed, whole_exchange
from inspector.session.report import Report

_SAMPLE = 60  # requests: room for the longest batch of trims, and still a fraction of a second


class SampledAdvice(Struct, frozen=True):
    adviser: Adviser
    advice: Advice
    numbers: range | None  # the requests on which it was tried, unless that was all of them


def best_of_sample(reports: Sequence[Report]) -> SampledAdvice | None:
    """A long log is judged by the run of requests that has the most to gain."""
    if not has_headroom(reports):
        return None
    sample = reports
    numbers = None
    if len(reports) > _SAMPLE:
        totals = list(accumulate(headrooms(reports), initial=0.0))
        start = max(range(len(reports) - _SAMPLE + 1), key=lambda index: totals[index + _SAMPLE] - totals[index])
        start = max(0, start - 1)  # the first miss of the run needs the request before it
        sample = reports[start : start + _SAMPLE + 1]
        numbers = range(sample[0].number, sample[-1].number + 1)
    # Analysed anew, since the caller may have skipped the rules, and a thread's turns need their history.
    adviser = Adviser(list(replayed(map(whole_exchange, sample), ignore=())))
    found = adviser.advise()
    if found:
        return SampledAdvice(adviser=adviser, advice=found[0], numbers=numbers)
    return None
