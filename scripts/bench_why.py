"""Plants causes in a loopback model, and counts how often `why` finds them: `python -m scripts.bench_why [RUNS]`.

A run has found the cause if it names just the planted paragraphs, and is wrong if it names text that holds none.
What the cache saved is measured against the same calls with no cache.
"""

import asyncio
import sys
from collections.abc import Callable, Sequence
from random import Random
from statistics import median
from typing import NamedTuple

from inspector.api.exchange import Exchange, Usage
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.base.values import Object
from inspector.cache.cost import estimated_cost
from inspector.live.experiments.inquiry import Inquiry
from inspector.live.experiments.sampler import Sampler
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Submission
from inspector.rules.examples import assistant, call, result, tool, user
from inspector.session.conditions import Condition
from inspector.session.session import Session
from scripts.loopback import Loopback, loopback
from scripts.sampling_model import SamplingModel, calls_tool
from scripts.sandbox import scratch_folder

PARTS = 60
_RUNS = 20
_FIRST_SEED = 5_000  # the search was tuned on others
_CALLS = 150  # within which a strong cause should be found
_BUDGET = 5.0  # dollars, which no run reaches
_FILLING = "Parcels that arrive damaged are photographed, logged and returned to the depot. " * 3


class Case(NamedTuple):
    name: str
    causes: int
    rate: Callable[[list[bool]], float]  # given which causes are in the request


CASES = (
    Case("one cause, 10% to 90%", 1, lambda present: 0.9 if all(present) else 0.1),
    Case("a weaker one, 30% to 70%", 1, lambda present: 0.7 if all(present) else 0.3),
    Case("two, both needed", 2, lambda present: 0.9 if all(present) else 0.1),
    Case("two, each enough", 2, lambda present: 0.9 if any(present) else 0.1),
    Case("none, always 90%", 0, lambda _: 0.9),
    Case("none, always 50%", 0, lambda _: 0.5),
)


def paragraph(number: int) -> str:
    return f"Note {number:02}: {_FILLING}".strip()


def support_request() -> Object:
    """A request of 60 paragraphs: 4 tool descriptions, 16 in the system prompt, and 5 exchanges of 8."""
    notes = iter(map(paragraph, range(PARTS)))

    def text(count: int) -> str:
        return "\n\n".join(next(notes) for _ in range(count))

    tools = [tool(name, description=text(1)) for name in ("search_kb", "find_order", "escalate", "issue_refund")]
    system = text(16)
    messages = []
    for turn in range(5):
        call_id = f"toolu_kb{turn}"
        messages += [user(text(1)), assistant(call(call_id, "search_kb")), user(result(call_id, text(6)))]
        messages.append(assistant(text(1)))
    messages.append(user("My kettle came with a dent."))
    return {"model": "claude-sonnet-4-6", "max_tokens": 1024, "tools": tools, "system": system, "messages": messages}


def planted(causes: Sequence[int], rate: Callable[[list[bool]], float], seed: int = 0) -> SamplingModel:
    """A model that calls `issue_refund` at a rate that depends on which of those paragraphs it reads."""

    def rate_for(body: Object) -> float:
        written = dumps(body)
        return rate([paragraph(number) in written for number in causes])

    return SamplingModel(calls_tool("issue_refund", rate_for), seed)


class Run(NamedTuple):
    found: bool  # just what was planted
    wrong: bool  # it named text that holds no cause
    calls: int
    usd: float
    uncached_usd: float  # for the same calls without a cache


async def _run(case: Case, seed: int, server: Loopback) -> Run:
    causes = Random(seed).sample(range(PARTS), case.causes)
    server.model = model = planted(causes, case.rate, seed)
    server.received.clear()
    origin = Session().add(Exchange(Request.of(support_request())))
    submission = Submission(request=origin.request, origin=origin, history=Session(), check=lambda _: [])
    inquiry = Inquiry(submission, Condition.parse("tool:issue_refund"), Sampler(Destination(), _BUDGET))
    await inquiry.search.run()
    named = {cause["text"] for cause in inquiry.published()["causes"]}
    wanted = set(map(paragraph, causes))
    uncached = [Usage(uncached=usage.total, output=usage.output) for usage in model.usages]
    return Run(
        found=named == wanted,
        wrong=any(not any(cause in text for cause in wanted) for text in named),
        calls=len(model.bills),
        usd=sum(model.bills),
        uncached_usd=sum(estimated_cost(origin.request, usage) or 0 for usage in uncached),
    )


def _row(case: Case, runs: list[Run]) -> str:
    found = sum(run.found for run in runs) if case.causes else "-"
    quickly = sum(run.found and run.calls <= _CALLS for run in runs) if case.causes else "-"
    wrong = sum(run.wrong for run in runs)
    calls = median(run.calls for run in runs)
    usd = median(run.usd for run in runs)
    saved = 1 - sum(run.usd for run in runs) / sum(run.uncached_usd for run in runs)
    return f"{case.name:<26}{len(runs):>5}{found:>7}{quickly:>8}{wrong:>7}{calls:>7.0f}{usd:>7.2f}{saved:>13.0%}"


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else _RUNS
    print(f"{'planted':<26} runs  found  in {_CALLS}  wrong  calls    usd  cache saved")
    for case in CASES:
        with loopback() as server, scratch_folder(server.url):
            runs = [asyncio.run(_run(case, _FIRST_SEED + number, server)) for number in range(count)]
        print(_row(case, runs), flush=True)


if __name__ == "__main__":
    main()
