"""Ways between a call that hands over a task and the subagent that did it."""

from collections.abc import Sequence

from inspector.api.message import as_blocks
from inspector.api.path import REPLY, Path, block_number, block_path, section_of
from inspector.base.values import as_text, dig
from inspector.session.labels import Delegation, Labeller
from inspector.session.purposes import Purpose
from inspector.session.report import Report


def subagents_in(reports: Sequence[Report]) -> list[list[Report]]:
    """The requests of each subagent, in the order in which they began."""
    runs: dict[int, list[Report]] = {}
    for report in reports:
        if report.label.kind is Purpose.TASK or report.conversation in runs:
            runs.setdefault(report.conversation, []).append(report)
    return list(runs.values())


def subagents_at(report: Report, path: Path, labels: Labeller) -> list[int]:
    """The first request of each subagent that the call or result at `path` belongs to. A message may hold several."""
    section = section_of(path)
    blocks = report.exchange.content
    if section != REPLY:
        blocks = as_blocks(dig(report.request.get(*section), "content")) if section else []
    number = block_number(path)
    if number is not None:
        blocks = blocks[number : number + 1]
    call_ids = (as_text(dig(block, "tool_use_id") or dig(block, "id")) for block in blocks)
    return list(filter(None, map(labels.subagent_of, call_ids)))


def path_of_call(caller: Report, delegation: Delegation) -> Path:
    """Where the call stands in the reply that made it."""
    for number, block in enumerate(caller.exchange.content):
        if dig(block, "id") == delegation.call_id:
            return block_path(REPLY, number)
    return REPLY
