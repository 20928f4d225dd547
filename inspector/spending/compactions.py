"""What a compaction did to a conversation."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from inspector.prompt.authorship import summary_carried
from inspector.prompt.prompt import Prompt
from inspector.session.purposes import Purpose
from inspector.session.report import Report
from inspector.spending.context import context_of, thinking_sizes
from inspector.spending.items import Item

_TURNS = (Purpose.PROMPT, Purpose.RESULTS, Purpose.TASK, Purpose.RETRY)


class Compaction(Struct, frozen=True):
    """What one compaction kept, added and dropped of `messages`: tools and system prompt are not compacted."""

    before: Report | None  # the last turn before it, unless the log begins later
    after: Report
    summary: str
    dropped: list[Item]  # their paths lie in `before`
    kept: list[Item]
    added: list[Item]


def compactions_in(reports: Sequence[Report]) -> list[Compaction]:
    compacted = [report for report in reports if report.label.compacted]
    if not compacted:
        return []
    sizes = thinking_sizes(reports)
    return [_compare(turn_before(reports, report), report, sizes) for report in compacted]


def turn_before(reports: Sequence[Report], after: Report) -> Report | None:
    """The last turn before a compaction. The call for the summary is passed over, since no transcript holds it."""
    for index in reversed(range(min(after.number - 1, len(reports)))):
        report = reports[index]
        if report.conversation == after.conversation and report.billed and report.label.kind in _TURNS:
            return report
    return None


def _compare(before: Report | None, after: Report, sizes: Mapping[str, float]) -> Compaction:
    """What differs between the turns on either side of a compaction.

    A block is kept if the same content is there afterwards, even if the client took it out and put it back.
    """
    prompt = after.prompt()
    old = _message_items(_with_reply(before), sizes) if before else []
    new = _message_items(prompt, sizes)
    kept, added = _divide(new, among=old)
    _, dropped = _divide(old, among=new)
    server_summary = prompt.step.compaction
    return Compaction(
        before=before,
        after=after,
        summary=server_summary.block.text("content") if server_summary else summary_carried(after.request),
        dropped=dropped,
        kept=kept,
        added=added,
    )


def _with_reply(report: Report) -> Prompt:
    """The conversation as it stood after a request. A reply that holds the server's summary is already past that."""
    prompt = report.prompt()
    reply = report.exchange.reply()
    if reply is None or "compaction" in reply.types:
        return prompt
    request = report.request.with_messages(report.request.messages.extended([reply]))
    return prompt.edited(request)


def _message_items(prompt: Prompt, sizes: Mapping[str, float]) -> list[Item]:
    items = context_of(prompt, sizes)
    return [item for item in items if item.path[:1] == ("messages",)]


def _divide(items: list[Item], among: list[Item]) -> tuple[list[Item], list[Item]]:
    """Those that are among the others, and those that are not. Of equal items, the latest are the ones that stay."""
    available = Counter(item.identity for item in among)
    found = []
    missing = []
    for item in reversed(items):
        if available[item.identity]:
            available[item.identity] -= 1
            found.append(item)
        else:
            missing.append(item)
    return found[::-1], missing[::-1]
