"""Chooses between the 5-minute and the 1-hour lifetime, for each agent by its own pauses."""

from functools import partial
from itertools import pairwise

from inspector.advice.remedy import BLOCKS, Remedy, Rewrite, agent_by_agent, wrapper
from inspector.advice.rewriting import markable_places, with_markers
from inspector.advice.workload import LoggedCall, Workload, have_times, have_usage, may_end_before_pauses
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.cache.entries import LIFETIMES
from inspector.prompt.prompt import Prompt

_MARKERS = 'markers = [block["cache_control"] for block in [*blocks, request] if block.get("cache_control")]'


def rewrite(workload: Workload) -> Rewrite:
    return agent_by_agent(workload, partial(_for_agent, workload))


def _for_agent(workload: Workload, calls: list[LoggedCall]) -> Rewrite | None:
    if not have_times(calls):
        return None
    if _hour_repays_conversations(workload, calls):
        instruction = 'Give every breakpoint `ttl: "1h"`, from the first request on: it outlasts the pauses.'
        return _rewrite(calls, None, instruction)
    if not have_usage(calls) or may_end_before_pauses(calls):
        return None  # calls outside the log may fill its pauses, or need the hour
    has_pauses = any(_needs_an_hour(call.seconds_since(earlier)) for earlier, call in pairwise(calls))
    shared = _shared_markers(calls) if has_pauses else []
    if shared:
        return _rewrite(calls, len(shared), _shared_instruction(calls, shared))
    return _rewrite(calls, 0, 'Take `ttl: "1h"` off every breakpoint: what it keeps does not repay the dearer writes.')


def one_lifetime(lifetime: str, instruction: str, workload: Workload) -> Rewrite:
    """Gives all breakpoints one lifetime, for a client that has one setting.

    It changes nothing unless the pauses call for it.
    """
    calls = [call for call in workload if call.billed]
    is_known = len(calls) > 1 and have_times(calls) and not workload.spared
    if not is_known or _hour_repays_conversations(workload, calls) != (lifetime == "1h"):
        return Rewrite(requests={}, instruction=instruction, code="")
    return _rewrite(calls, None if lifetime == "1h" else 0, instruction)


def _rewrite(calls: list[LoggedCall], hours: int | None, instruction: str) -> Rewrite:
    """Gives the first `hours` markers of each request an hour, or all with None, and the others five minutes."""
    changed = {call: _with_lifetimes(call.prompt, hours) for call in calls}
    lines = [BLOCKS, _MARKERS]
    if hours != 0:
        lines.append(f'for marker in markers{f"[:{hours}]" if hours else ""}:\n    marker["ttl"] = "1h"')
    if hours is not None:
        lines.append(f'for marker in markers{f"[{hours}:]" if hours else ""}:\n    marker.pop("ttl", None)')
    return Rewrite(
        requests={call.number: request for call, request in changed.items() if request is not call.request},
        instruction=instruction,
        code=wrapper("with_lifetimes", lines),
    )


def _with_lifetimes(prompt: Prompt, hours: int | None) -> Request:
    def lifetime(position: int) -> str:
        return "1h" if hours is None or position < hours else "5m"

    markers = {point.path: lifetime(position) for position, point in enumerate(prompt.explicit)}
    return with_markers(prompt, markers, lifetime(len(markers)) if prompt.automatic else None)


def _needs_an_hour(pause: float) -> bool:
    return LIFETIMES["5m"] < pause <= LIFETIMES["1h"]


def _shared_markers(calls: list[LoggedCall]) -> list[Path]:
    """The first markers, as far as every call has them in one place, and before its question."""
    prompts = [call.prompt for call in calls]
    questions = {next(markable_places(prompt), prompt.step.end).path for prompt in prompts}
    shared = []
    for first, *others in zip(*(prompt.explicit for prompt in prompts), strict=False):
        if first.path in questions or any(other.path != first.path for other in others):
            break
        shared.append(first.path)
    return shared


def _shared_instruction(calls: list[LoggedCall], shared: list[Path]) -> str:
    """The instruction to give the shared markers an hour. It names only what differs from the log."""
    points = [call.prompt.breakpoints for call in calls]
    sentences = []
    if any(point.ttl != "1h" for each in points for point in each[: len(shared)]):
        places = " and ".join(map(spell, shared))
        sentences.append(f'Set `ttl: "1h"` on {places}, so that what the calls share lasts from one to the next.')
    if any(point.ttl == "1h" for each in points for point in each[len(shared) :]):
        sentences.append(f'Take `ttl: "1h"` off the breakpoints after {spell(shared[-1])}: it does not repay there.')
    return " ".join(sentences)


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
            kept += parent.prompt.tokens()
    written = sum(call.prompt.tokens() for call in last_continued.values()) if kept else 0
    price = model.price
    return kept * (price.write_5m - price.read) > written * (price.write_1h - price.write_5m)


REMEDY = Remedy(name="ttl", causes=("expired",), rewrite=rewrite)
