"""Puts the breakpoints where later requests read them, which may mean turning caching on or off."""

from functools import partial
from textwrap import indent

from msgspec import Struct

from inspector.advice.breakpoint_plan import BreakpointPlan, Planner, history_end, user_places
from inspector.advice.remedy import BLOCKS, Remedy, Rewrite, agent_by_agent, code_for_blocks, subscripts, wrapper
from inspector.advice.rewriting import markable_places, markers_of, with_markers
from inspector.advice.workload import LoggedCall, Workload, have_times, have_usage, may_end_before_pauses
from inspector.api.edits import marker_for
from inspector.api.path import Path, prompt_order, spell
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.prompt.prompt import Prompt

_OFTEN = 0.2  # of the calls: with so many reads a 5-minute entry about pays, and more calls would repay a longer one


class _Rule(Struct, frozen=True):
    """Every marker of a request. The rewritten log, the instruction and the code are all made from it."""

    plan: BreakpointPlan
    fixed: dict[Path, str]  # the plan's shared places, and markers that every request has had there, with lifetimes
    history_ttl: str
    automatic: bool  # the end is marked at the top level
    replaces: bool  # the requests have other markers, which go


def rewrite(workload: Workload) -> Rewrite:
    return agent_by_agent(workload, partial(_for_agent, workload))


def _for_agent(workload: Workload, calls: list[LoggedCall]) -> Rewrite | None:
    plan = _plan(workload, calls)
    if plan is None:
        return None
    caches_nothing = not plan.shared and not plan.from_end
    if caches_nothing and sum(call.reads for call in calls) >= _OFTEN * len(calls):
        return None
    rule = _rule(plan, calls)
    if caches_nothing and rule.fixed:
        return None
    if rule.replaces and not plan.from_end and workload.lacks_turns(calls) and any(call.reads for call in calls):
        return None  # the turns that would read these histories are not in the log
    gives_up_hour = _ends_with_hour(calls[0].prompt) and not (plan.from_end and rule.history_ttl == "1h")
    if gives_up_hour and may_end_before_pauses(calls) and any(call.reads for call in calls):
        return None
    if not any(_moves_a_breakpoint(call.prompt, rule) for call in calls):
        return None  # what is left to change is for `ttl`
    placed = {call: _placed(call.prompt, rule) for call in calls}
    if _may_lack_readers(calls) and not all(_keeps_what_others_may_read(*each) for each in placed.items()):
        return None
    return Rewrite(
        requests={call.number: request for call, request in placed.items() if request is not call.request},
        instruction=_instruction(rule, calls),
        code=_code(rule, calls),
    )


def _plan(workload: Workload, calls: list[LoggedCall]) -> BreakpointPlan | None:
    """The best plan, with the lifetime that the agent uses, unless only the other gains anything."""
    model = calls[0].request.model
    if model is None or model.price is None:
        return None
    planner = Planner(workload, calls, model.price)
    points = calls[0].prompt.breakpoints
    own = planner.plan(points[0].ttl if points else "5m")
    if not have_times(calls) or (points and own.gain > 0):
        return own
    return max(planner.plan("5m"), planner.plan("1h"), key=lambda plan: plan.gain)


def _ends_with_hour(prompt: Prompt) -> bool:
    return any(point.ttl == "1h" for point in prompt.breakpoints[-1:])


def _may_lack_readers(calls: list[LoggedCall]) -> bool:
    """Whether calls outside the log may read what these wrote.

    Usage shows it if they do, except where a cache that works is sampled at its first turns only.
    """
    is_first_turns = any(call.reads for call in calls) and not any(call.continues for call in calls)
    return is_first_turns or not have_usage(calls)


def _open_to_others(call: LoggedCall) -> dict[Path, str]:
    """The markers before a conversation's first question, with lifetimes. Calls outside the log may read there."""
    prompt = call.prompt
    question = history_end(prompt, 1)
    if call.continues or question is None or call.request.model is None:
        return {}
    minimum = call.request.model.min_cache
    cached = [point for point in prompt.explicit if point.place and prompt.tokens(point.place) >= minimum]
    return {point.path: point.ttl for point in cached if prompt_order(point.path) < prompt_order(question.path)}


def _keeps_what_others_may_read(call: LoggedCall, rewritten: Request) -> bool:
    """Whether the markers that are open to other calls stay.

    Taking such a marker off saves a fifth at best, and costs many times the bill if it was read.
    """
    needed = _open_to_others(call)
    return not needed or needed.items() <= markers_of(Prompt(rewritten)).items()


def _rule(plan: BreakpointPlan, calls: list[LoggedCall]) -> _Rule:
    """The plan as a rule.

    Fixed markers before the last that is wanted are free and may serve other traffic, so they stay if they fit.
    """
    prompts = [call.prompt for call in calls]
    first = prompts[0]
    present = [markers_of(prompt) for prompt in prompts]
    ends = [history_end(prompt, plan.from_end) for prompt in prompts] if plan.from_end else []
    earliest_end = min((prompt_order(end.path) for end in ends if end), default=())
    last_wanted = max([earliest_end, *map(prompt_order, plan.shared)])
    everywhere = [path for path in present[0] if all(path in markers for markers in present)]
    needed = _open_to_others(calls[0]) if _may_lack_readers(calls) else {}
    unplanned = [path for path in everywhere if path not in plan.shared]
    harmless = [path for path in unplanned if path in needed or prompt_order(path) < last_wanted]
    free_slots = first.request.catalog.limits["breakpoints"] - len(plan.shared) - bool(plan.from_end) - plan.bridges
    paths = sorted([*plan.shared, *harmless[::-1][:free_slots]], key=prompt_order)
    # An agent may keep its head for an hour and its history for five minutes.
    lifetimes = [point.ttl for point in first.breakpoints]
    is_mixed = plan.ttl == "1h" and lifetimes[:1] == ["1h"] and lifetimes[-1] == "5m"
    fixed = {path: "5m" if is_mixed and path[0] == "messages" else plan.ttl for path in paths}
    # Sources disagree on whether Bedrock takes a top-level marker.
    may_be_refused = first.request.platform == "bedrock" and not first.request.get("cache_control")
    return _Rule(
        plan=plan,
        fixed=fixed,
        history_ttl="5m" if is_mixed else plan.ttl,
        automatic=plan.from_end == 1 and not may_be_refused,
        replaces=any(point.automatic or point.path not in fixed for prompt in prompts for point in prompt.breakpoints),
    )


def _markers(prompt: Prompt, rule: _Rule) -> dict[Path, str]:
    """The markers that the rule puts on blocks, with their lifetimes."""
    moving = []
    if rule.plan.bridges:
        last_user = prompt.step.last_user
        moving.append(next((place for place in user_places(prompt) if place.path[1] != last_user), None))
    if rule.plan.from_end and not rule.automatic:
        moving.append(history_end(prompt, rule.plan.from_end))
    return rule.fixed | {place.path: rule.history_ttl for place in moving if place}


def _moves_a_breakpoint(prompt: Prompt, rule: _Rule) -> bool:
    wanted = set(_markers(prompt, rule))
    if rule.automatic and (end := next(markable_places(prompt), None)):
        wanted.add(end.path)
    return wanted != {point.path for point in prompt.breakpoints}


def _placed(prompt: Prompt, rule: _Rule) -> Request:
    return with_markers(prompt, _markers(prompt, rule), rule.history_ttl if rule.automatic else None)


def _instruction(rule: _Rule, calls: list[LoggedCall]) -> str:
    plan = rule.plan
    places = [f"on {spell(path)}, which the calls share" for path in plan.shared]
    if plan.from_end == 1:
        places.append("at the end of each request")
    if plan.from_end > 1:
        changing = "block" if plan.from_end == 2 else f"{plan.from_end - 1} blocks"
        places.append(f"before the user's last {changing}, which later requests change")
    if plan.bridges:
        places.append("on the user's message before that, since some turns have many blocks")
    if not places:
        return f"Send no breakpoint{_exception(calls)}: too little of what is written is read."
    kind = "breakpoint"
    if plan.ttl == "1h":
        kind = "1-hour breakpoint"
    elif any(point.ttl == "1h" for call in calls for point in call.prompt.breakpoints):
        kind = "5-minute breakpoint"
    sentences = [f"Put a {kind} {', and one '.join(places)}{_ending(rule, calls)}"]
    if plan.from_end and rule.history_ttl != plan.ttl:
        sentences.append("Those in `messages` keep 5 minutes.")
    if plan.from_end and rule.replaces:
        kept = " and ".join(spell(path) for path in rule.fixed if path not in plan.shared)
        sentences.append(f"Take the others off, except on {kept}." if kept else "Take the others off.")
    if not have_times(calls):
        sentences.append("The log has no times, so this assumes that no entry expires between calls.")
    return " ".join(sentences)


def _ending(rule: _Rule, calls: list[LoggedCall]) -> str:
    if rule.plan.from_end:
        return "."
    last = list(rule.fixed)[-1]
    if last in rule.plan.shared:
        return f", and none after it{_exception(calls)}."
    return f", keep that on {spell(last)}, and put none after it{_exception(calls)}."


def _exception(calls: list[LoggedCall]) -> str:
    """The words on where the advice does not hold.

    A chat needs a breakpoint on its history too, and the log may hold only its first turns.
    """
    return "" if any(call.continues for call in calls) else " unless the conversation goes on"


def _code(rule: _Rule, calls: list[LoggedCall]) -> str:
    lines = []
    if rule.replaces and not rule.plan.from_end and _exception(calls):
        longest = max(len(call.request.messages) for call in calls)
        lines.append(f'if len(request["messages"]) > {longest}:  # the conversation goes on\n    return request')
    if rule.replaces:
        lines += [BLOCKS, 'for block in [request, *blocks]:\n    block.pop("cache_control", None)']
    for path, lifetime in rule.fixed.items():
        if any(isinstance(call.request.get(*path[:-1]), str) for call in calls):
            lines.append(code_for_blocks(subscripts(path[:-1])))
        lines.append(f'{subscripts(path)}["cache_control"] = {dumps(marker_for(lifetime))}')
    value = dumps(marker_for(rule.history_ttl))
    from_end = 0 if rule.automatic else rule.plan.from_end
    if from_end or rule.plan.bridges:
        lines.append('turns = [message for message in request["messages"] if message["role"] == "user"]')
        lines.append("for turn in turns:\n" + indent(code_for_blocks('turn["content"]'), "    "))
    if rule.plan.bridges:
        lines.append(f'if len(turns) > 1:\n    turns[-2]["content"][-1]["cache_control"] = {value}')
    if from_end:
        lines.append('said = [block for turn in turns for block in turn["content"]]')
        lines.append(f'if len(said) >= {from_end}:\n    said[-{from_end}]["cache_control"] = {value}')
    if rule.automatic:
        lines.append(f'request["cache_control"] = {value}')
    return wrapper("with_breakpoints", lines)


REMEDY = Remedy(name="breakpoints", causes=("no-breakpoint", "lookback"), rewrite=rewrite)
