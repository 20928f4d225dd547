"""How a remedy is declared: a transformation of the log, with the words and the code that explain it."""

from collections import defaultdict
from collections.abc import Callable
from textwrap import indent

from msgspec import Struct

from inspector.advice.workload import LoggedCall, Workload
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.jsontext import dumps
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
    causes: tuple[Cause, ...]  # of the misses that it is meant for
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


# The Python that sets markers. It works on a copy, since markers that stay in a history pile up until a 400.

_COPY = """\
# A copy in plain JSON, so that the history that you keep stays as it is.
request = json.loads(json.dumps(request, default=lambda block: block.to_dict(mode="json", exclude_none=True)))"""

# It leaves `blocks`: all that can hold a marker, in the order of the prompt.
BLOCKS = """\
parts = [request.get("tools", []), request.get("system", []), *(m["content"] for m in request["messages"])]
blocks = [block for part in parts if isinstance(part, list) for block in part]"""


def wrapper(name: str, lines: list[str]) -> str:
    """The code of a function that changes the arguments of a call as the lines say, and of the call that uses it."""
    body = indent("\n".join([_COPY, *lines, "return request"]), "    ")
    return f"def {name}(request):\n{body}\n\nreply = client.messages.create(**{name}(request))"


def subscripts(path: Path) -> str:
    """A path as Python, such as `request["messages"][0]["content"]`."""
    return "request" + "".join(f"[{dumps(step)}]" for step in path)


def code_for_blocks(holder: str) -> str:
    """The code that turns a string into a text block, since only a block can hold a marker."""
    return f'if isinstance({holder}, str):\n    {holder} = [{{"type": "text", "text": {holder}}}]'
