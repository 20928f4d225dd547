"""How a remedy is declared: a transformation of the log, with the words that explain it."""

from collections import defaultdict
from collections.abc import Callable

from msgspec import Struct

from inspector.advice.workload import LoggedCall, Workload
from inspector.api.request import Request
from inspector.cache.reasons import Cause

_MOST_RULES = 3  # for one remedy: more would not be read


class Rewrite(Struct, frozen=True):
    """What a remedy makes of one log."""

    requests: dict[int, Request]  # those that it changes, by number
    instruction: str  # what to do, as one sentence
    code: str  # the lines of Python that do it with the SDK
    caveat: str = ""  # how the model's view would differ; empty only if it cannot notice
    agents: tuple[tuple[int, ...], ...] = ()  # the calls of each agent that it changes, where each has its own rule


class Remedy(Struct, frozen=True, eq=False):
    name: str
    cures: tuple[Cause, ...]
    rewrite: Callable[[Workload], Rewrite]
    moves_text: bool = False  # whether it may depends on what the text says
    is_what_if: bool = False  # it prices leaving a thing alone, so its requests are meant to say something else
    yields_to: str = ""  # a remedy that changes less for the model, and is offered alone where it saves about as much


def agent_by_agent(workload: Workload, rewrite: Callable[[list[LoggedCall]], Rewrite | None]) -> Rewrite:
    """Joins the rewrites of each agent's calls, and says whom each is for unless it is for all."""
    agents = [[call for call in calls if call.billed] for calls in workload.agents()]
    agents = [calls for calls in agents if calls]
    by_rule: defaultdict[tuple[str, str], list[tuple[list[LoggedCall], Rewrite]]] = defaultdict(list)
    for calls in sorted(agents, key=len, reverse=True):
        # One call says nothing of what is read, or of pauses.
        own = rewrite(calls) if len(calls) > 1 and calls[0].number not in workload.spared else None
        if own and own.requests:
            by_rule[own.instruction, own.code].append((calls, own))
    requests: dict[int, Request] = {}
    instructions = []
    snippets = []
    changed = []
    for (instruction, code), members in list(by_rule.items())[:_MOST_RULES]:
        for calls, own in members:
            requests |= own.requests
            changed.append(tuple(call.number for call in calls))
        if len(members) == len(agents):
            instructions.append(instruction)
            snippets.append(code)
        else:
            whom = "For calls like request " + " or ".join(str(calls[0].number) for calls, _ in members[:_MOST_RULES])
            instructions.append(f"{whom}: {instruction}")
            snippets.append(f"# {whom}:\n{code}")
    return Rewrite(
        requests=requests, instruction=" ".join(instructions), code="\n\n".join(snippets), agents=tuple(changed)
    )
