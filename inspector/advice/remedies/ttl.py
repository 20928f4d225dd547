"""Chooses between the 5-minute and the 1-hour lifetime, for each agent by its own pauses."""

from enum import Enum
from itertools import pairwise

from inspector.advice.markers import markable_places, markers_of, with_markers
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.cache.entries import LIFETIMES
from inspector.prompt.prompt import Prompt

_HOUR_MARKER = 'cache_control = {"type": "ephemeral", "ttl": "1h"}'


class Lifetime(Enum):
    """A choice of lifetimes, as the sentence that advises it."""

    HOUR = 'Give the breakpoints `ttl: "1h"`, which outlasts the pauses.'
    SHARED_HOUR = 'Give the breakpoint on the shared prefix `ttl: "1h"`, which lasts from one call to the next.'
    MINUTES = "Use the 5-minute lifetime: the pauses do not repay the dearer 1-hour writes."


_CODE = {
    Lifetime.HOUR: f"# On every breakpoint, from the first request on:\n{_HOUR_MARKER}",
    Lifetime.SHARED_HOUR: f"# On the shared prefix. Later breakpoints keep 5 minutes.\n{_HOUR_MARKER}",
    Lifetime.MINUTES: 'cache_control = {"type": "ephemeral"}  # with no "ttl"',
}


def rewrite(workload: Workload) -> Rewrite:
    requests: dict[int, Request] = {}
    choices: dict[Lifetime, None] = {}
    for calls in workload.agents():
        billed = [call for call in calls if call.billed]
        if len(billed) < 2:  # one call says nothing of pauses
            continue
        choice = _choose(workload, billed)
        for call in calls:
            request = _with_lifetime(call, choice)
            if request is not call.request:
                requests[call.number] = request
                choices[choice] = None
    instruction = " For another agent: ".join(choice.value for choice in choices)
    return Rewrite(requests=requests, instruction=instruction, code="\n".join(_CODE[choice] for choice in choices))


def _needs_an_hour(pause: float) -> bool:
    return LIFETIMES["5m"] < pause <= LIFETIMES["1h"]


def _choose(workload: Workload, calls: list[LoggedCall]) -> Lifetime:
    if _hour_repays_conversations(workload, calls):
        return Lifetime.HOUR
    if any(_needs_an_hour(call.seconds_since(earlier)) for earlier, call in pairwise(calls)):
        return Lifetime.SHARED_HOUR
    return Lifetime.MINUTES


def _hour_repays_conversations(workload: Workload, calls: list[LoggedCall]) -> bool:
    """Whether the histories that it keeps over a pause are worth the higher price of every write."""
    model = calls[0].request.model
    if model is None or model.price is None:
        return False
    kept = 0
    last_continued: dict[int, LoggedCall] = {}  # by conversation: its size is about all that the conversation wrote
    for call in calls:
        parent = workload.parent(call)
        last_continued[call.conversation] = parent or call
        if parent and _needs_an_hour(call.seconds_since(parent)):
            kept += Prompt(parent.request).tokens()
    written = sum(Prompt(call.request).tokens() for call in last_continued.values()) if kept else 0
    price = model.price
    return kept * (price.write_5m - price.read) > written * (price.write_1h - price.write_5m)


def _with_lifetime(call: LoggedCall, choice: Lifetime) -> Request:
    prompt = Prompt(call.request)

    def ttl_for(path: Path) -> str:
        if choice is Lifetime.SHARED_HOUR:
            if _may_be_shared(call, prompt, path):
                return "1h"
            return "5m"
        if choice is Lifetime.HOUR:
            return "1h"
        return "5m"

    markers = {path: ttl_for(path) for path in markers_of(prompt)}
    return with_markers(prompt, markers, ttl_for(prompt.automatic.path) if prompt.automatic else None)


def _may_be_shared(call: LoggedCall, prompt: Prompt, path: Path) -> bool:
    """The head, or what comes before the question in a conversation's first request."""
    if path[0] != "messages":
        return True
    return call.continues is None and path != next(markable_places(prompt), prompt.step.end).path


REMEDY = Remedy(name="ttl", cures=("expired",), rewrite=rewrite)
