"""Lets one call write a prefix before the others that share it start."""

import math
from datetime import timedelta
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.request import Request
from inspector.cache.entries import LIFETIMES, readable_at
from inspector.cache.keys import Keys

_CODE = """\
async with client.messages.stream(**requests[0]) as first:
    await anext(first)  # the entry can be read from the first event on
    others = [client.messages.create(**request) for request in requests[1:]]
    replies = await asyncio.gather(first.get_final_message(), *others)"""


class _Write(Struct, frozen=True):
    start: float
    ready: float  # when its entry can be read


def rewrite(workload: Workload) -> Rewrite:
    calls = [call for call in workload if call.billed and call.start]
    delays = _delays(calls) if _calls_overlap(calls) else {}
    return Rewrite(
        requests={number: _delayed(workload[number].request, delay) for number, delay in delays.items()},
        instruction="Wait for the first response to begin before sending the other calls that share its prefix."
        f" They start up to {max(delays.values(), default=0):.1f} seconds later.",
        code=_CODE,
    )


def _seconds_to_write(call: LoggedCall) -> float:
    return (readable_at(call.exchange) or 0) - (call.start or 0)


def _calls_overlap(calls: list[LoggedCall]) -> bool:
    return any(call.seconds_since(earlier) < _seconds_to_write(earlier) for earlier, call in pairwise(calls))


def _delays(calls: list[LoggedCall]) -> dict[int, float]:
    """The delays in seconds, by call. A call that continues a delayed one starts later by as much."""
    writes: dict[int, _Write] = {}
    expiry: dict[int, float] = {}
    delays: dict[int, float] = {}
    for call in calls:
        real_start = call.start or 0
        start = real_start + delays.get(call.continues or 0, 0)
        duration = _seconds_to_write(call)
        entries = _entries(call)
        alive = [key for key in entries if expiry.get(key, -math.inf) >= start]
        # A log may list calls as they end. One that had written before the other began raced nothing.
        awaited = [writes[key].ready for key in alive if start + duration > writes[key].start]
        start = max([start, *awaited])
        for key, ttl in entries.items():
            if key not in alive:
                writes[key] = _Write(start=start, ready=start + duration)
            expiry[key] = start + LIFETIMES[ttl]
        if start > real_start:
            delays[call.number] = start - real_start
    return delays


def _entries(call: LoggedCall) -> dict[int, str]:
    """The lifetime of each entry that the call would read or write, by its key."""
    prompt = call.prompt
    keys = Keys(prompt)
    minimum = call.request.model.min_cache if call.request.model else 0
    points = [(point.place, point.ttl) for point in prompt.breakpoints if point.place]
    return {keys.at(place): ttl for place, ttl in points if prompt.tokens(place) >= minimum}


def _delayed(request: Request, seconds: float) -> Request:
    """The request, sent later. A log keeps whole milliseconds, and rounding them off must not bring the race back."""
    time = request.envelope.time
    delay = timedelta(milliseconds=math.ceil(seconds * 1000) + 1)
    return replace(request, envelope=replace(request.envelope, time=time and time + delay))


REMEDY = Remedy(name="warm-first", causes=("concurrent",), rewrite=rewrite)
