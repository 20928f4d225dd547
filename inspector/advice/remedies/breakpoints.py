"""Puts the breakpoints where later requests read them, which may mean turning caching on or off."""

from inspector.advice.markers import markable_places, marker, markers_of, ttl_at, with_markers
from inspector.advice.placement import BreakpointPlan, HistoryPolicy, Planner
from inspector.advice.remedies import ttl
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.workload import LoggedCall, Workload
from inspector.api.jsontext import dumps
from inspector.api.path import Path, prompt_order, spell
from inspector.api.request import Request
from inspector.prompt.prompt import Prompt


def rewrite(workload: Workload) -> Rewrite:
    requests: dict[int, Request] = {}
    most_changed: list[LoggedCall] = []
    explained = BreakpointPlan(ttl="5m")
    for calls in workload.agents():
        plan = _plan(workload, [call for call in calls if call.billed])
        if plan is None:
            continue
        placed = {call: _placed(call, plan) for call in calls}
        changed = [call for call, request in placed.items() if request is not call.request]
        requests |= {call.number: placed[call] for call in changed}
        if len(changed) > len(most_changed):
            most_changed = changed
            explained = plan
    instruction = _instruction(explained, first_turns_only=not any(call.continues for call in most_changed))
    if len(most_changed) < len(requests):
        instruction += " The log's other agents need other places."
    code = _code(explained, most_changed[0].request) if most_changed else ""
    return Rewrite(requests=requests, instruction=instruction, code=code)


def _plan(workload: Workload, calls: list[LoggedCall]) -> BreakpointPlan | None:
    """With the lifetime that the agent uses, unless only the other gains anything and `ttl` cannot set it."""
    model = calls[0].request.model if calls else None
    if len(calls) < 2 or model is None or model.price is None:  # one call says nothing of what is read
        return None
    planner = Planner(workload, calls, model.price)
    points = Prompt(calls[0].request).breakpoints
    own = planner.plan(points[0].ttl) if points else None
    if own and (own.gain > 0 or _only_needs_a_longer_life(calls)):
        return own
    return max(planner.plan("5m"), planner.plan("1h"), key=lambda plan: plan.gain)


def _only_needs_a_longer_life(calls: list[LoggedCall]) -> bool:
    changed = ttl.rewrite(Workload(calls)).requests.values()
    return any(point.ttl == "1h" for request in changed for point in Prompt(request).breakpoints)


def _placed(call: LoggedCall, plan: BreakpointPlan) -> Request:
    """Markers before the last one that is wanted cost nothing, so they stay while there are slots for them."""
    if not call.billed:
        return call.request
    prompt = Prompt(call.request)
    end = plan.ends.get(call.number)
    wanted = [path for path in plan.shared if _takes_marker(prompt, path)]
    wanted += filter(None, [plan.bridges.get(call.number), end])
    last = max(map(prompt_order, wanted), default=())
    present = markers_of(prompt)
    harmless = [path for path in present if path not in wanted and prompt_order(path) < last]
    free_slots = call.request.catalog.limits["breakpoints"] - len(set(wanted))
    paths = wanted + harmless[::-1][:free_slots]
    keeps_lifetimes = any(point.ttl == plan.ttl for point in prompt.breakpoints)
    markers = {path: ttl_at(prompt, path) if keeps_lifetimes else plan.ttl for path in paths}
    automatic = None
    if end and end not in present and _marks_automatically(call.request, plan):
        automatic = markers.pop(end)
    return with_markers(prompt, markers, automatic)


def _takes_marker(prompt: Prompt, path: Path) -> bool:
    if path[0] == "messages" and int(path[1]) >= prompt.count:
        return False
    place = next(markable_places(prompt, path), None)
    return place is not None and place.path == path


def _marks_automatically(request: Request, plan: BreakpointPlan) -> bool:
    """Sources disagree on whether Bedrock takes a top-level marker."""
    may_be_refused = request.platform == "bedrock" and not request.get("cache_control")
    return plan.policy is HistoryPolicy.AT_END and not may_be_refused


def _instruction(plan: BreakpointPlan, *, first_turns_only: bool) -> str:
    places = [f"on {spell(path)}, which the calls share" for path in plan.shared[-1:]]
    if plan.policy is HistoryPolicy.AT_END:
        places.append("at the end of each request")
    if plan.policy is HistoryPolicy.WHERE_SETTLED:
        places.append("on the last block that the next request will repeat unchanged")
    if plan.bridges:
        places.append("where the request before had its last, after a turn of many blocks")
    if not places:
        return "Send no breakpoint: what these calls write to the cache is not read."
    kind = "1-hour breakpoint" if plan.ttl == "1h" else "breakpoint"
    ending = "." if plan.policy is HistoryPolicy.AT_END else ", and none after it."
    if first_turns_only and plan.policy is HistoryPolicy.NOWHERE:  # a chat needs one on its history too
        ending = ", and none after it unless the conversation goes on."
    return f"Put a {kind} {', and one '.join(places)}{ending}"


def _code(plan: BreakpointPlan, request: Request) -> str:
    value = dumps(marker(plan.ttl))
    lines = [_marking(request, path, value) for path in plan.shared]
    if plan.bridges:
        lines.append(f'previous_last_block["cache_control"] = {value}')
    if _marks_automatically(request, plan):
        lines.append(f"client.messages.create(..., cache_control={value})")
    elif plan.policy is HistoryPolicy.AT_END:
        lines.append("# Take the marker off the turn before, and then:")
        lines.append(f'messages[-1]["content"][-1]["cache_control"] = {value}')
    elif plan.policy is HistoryPolicy.WHERE_SETTLED:
        lines.append(f'last_unchanging_block["cache_control"] = {value}')
    if plan.policy is not HistoryPolicy.AT_END:
        scope = "later block" if lines else "block"
        lines.append(f"# No cache_control at the top level, nor on any {scope}.")
        lines.append("client.messages.create(..., messages=messages)")
    return "\n".join(lines)


def _marking(request: Request, path: Path, value: str) -> str:
    holder = _subscripts(path[:-1])
    if isinstance(request.get(*path[:-1]), str):
        return f'{holder} = [{{"type": "text", "text": {holder}, "cache_control": {value}}}]'
    return f'{_subscripts(path)}["cache_control"] = {value}'


def _subscripts(path: Path) -> str:
    """As Python: `messages[0]["content"][1]`."""
    return str(path[0]) + "".join(f"[{dumps(step)}]" for step in path[1:])


REMEDY = Remedy(name="breakpoints", cures=("no-breakpoint", "lookback"), rewrite=rewrite)
