"""Lets one call write a prefix before the others that share it start."""

import math
from datetime import timedelta

from msgspec.structs import replace

from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.request import Request
from inspector.cache.entries import LIFETIMES, readable_at
from inspector.cache.keys import Keys
from inspector.prompt.prompt import Prompt

_CODE = """\
async with client.messages.stream(**requests[0]) as first:
    await anext(first)  # the entry can be read from the first event on
    others = [client.messages.create(**request) for request in requests[1:]]
    replies = await asyncio.gather(first.get_final_message(), *others)"""


def rewrite(workload: Workload) -> Rewrite:
    delays = _delays(workload) if _calls_overlap(workload) else {}
    return Rewrite(
        requests={number: _delayed(workload[number].request, delay) for number, delay in delays.items()},
        instruction="Wait for the first response to begin before sending the other calls that share its prefix.",
        code=_CODE,
        caveat=f"Those calls start up to {max(delays.values(), default=0):.1f} seconds later.",
    )


def _seconds_to_write(call: LoggedCall) -> float:
    return (readable_at(call.exchange) or 0) - (call.start or 0)


def _calls_overlap(workload: Workload) -> bool:
    busy_until = -math.inf
    for call in workload:
        if call.start is not None:
            if call.start < busy_until:
                return True
            busy_until = call.start + _seconds_to_write(call)
    return False


def _delays(workload: Workload) -> dict[int, float]:
    """In seconds, by call. A call that continues a delayed one starts later by as much."""
    ready: dict[int, float] = {}  # when each entry can be read
    expiry: dict[int, float] = {}
    delays: dict[int, float] = {}
    for call in workload:
        if call.start is None or not call.billed:
            continue
        start = call.start + delays.get(call.continues or 0, 0)
        entries = _entries(call)
        alive = [key for key in entries if expiry.get(key, -math.inf) >= start]
        start = max([start, *(ready[key] for key in alive)])
        for key, ttl in entries.items():
            if key not in alive:
                ready[key] = start + _seconds_to_write(call)
            expiry[key] = start + LIFETIMES[ttl]
        if start > call.start:
            delays[call.number] = start - call.start
    return delays


def _entries(call: LoggedCall) -> dict[int, str]:
    """The lifetime of each entry that the call would read or write, by its key."""
    prompt = Prompt(call.request)
    keys = Keys(prompt)
    minimum = call.request.model.min_cache if call.request.model else 0
    points = [(point.place, point.ttl) for point in prompt.breakpoints if point.place]
    return {keys.at(place): ttl for place, ttl in points if prompt.tokens(place) >= minimum}


def _delayed(request: Request, seconds: float) -> Request:
    """A log keeps whole milliseconds, and rounding them off must not bring the race back."""
    time = request.envelope.time
    delay = timedelta(milliseconds=math.ceil(seconds * 1000) + 1)
    return replace(request, envelope=replace(request.envelope, time=time and time + delay))


REMEDY = Remedy(name="warm-first", cures=("concurrent",), rewrite=rewrite)
