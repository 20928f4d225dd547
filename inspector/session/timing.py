"""Where a session's time went: to the model, to each tool, or to waiting for the user."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from inspector.session.purposes import Purpose
from inspector.session.report import Report
from inspector.session.story import Scene, ToolCall, gap_ms, time_together


class Activity(StrEnum):
    """What a session is waiting for. Where several overlap, as with a subagent, the moment counts for the first."""

    MODEL = "model"
    TOOLS = "tools"
    USER = "user"
    OTHER = "other"


class ToolUse(Struct, frozen=True):
    """All the calls of one tool."""

    name: str
    calls: list[ToolCall]

    @property
    def failures(self) -> int:
        return sum(call.is_error for call in self.calls)

    @property
    def duration_ms(self) -> float | None:
        """The time until their results came, if that of any is known. Calls that ran side by side count once."""
        batches: defaultdict[tuple[int, int], list[ToolCall]] = defaultdict(list)
        for call in self.calls:
            batches[call.request, call.answer.request if call.answer else 0].append(call)
        known = [time for time in map(time_together, batches.values()) if time is not None]
        return sum(known) if known else None


def tool_uses(scenes: Iterable[Scene]) -> list[ToolUse]:
    """The calls of each tool: the slowest tool first, and among equals the most called."""
    calls: defaultdict[str, list[ToolCall]] = defaultdict(list)
    for scene in scenes:
        for call in scene.calls:
            calls[call.name].append(call)
    uses = [ToolUse(name, its_calls) for name, its_calls in calls.items()]
    return sorted(uses, key=lambda use: (use.duration_ms or 0, len(use.calls)), reverse=True)


def time_spent(scenes: Iterable[Scene]) -> dict[Activity, float]:
    """The milliseconds of each activity, which add up to the session's length. It is empty if the log has no times."""
    changes = []
    for activity, start, length in _periods(list(scenes)):
        changes += [(start, 1, activity), (start + length, -1, activity)]
    if not changes:
        return {}
    changes.sort()
    spent = dict.fromkeys(Activity, 0.0)
    under_way: Counter[Activity] = Counter()
    last = changes[0][0]
    for moment, change, activity in changes:
        foremost = next((each for each in spent if under_way[each] > 0), Activity.OTHER)
        spent[foremost] += moment - last
        under_way[activity] += change
        last = moment
    return spent


def _periods(scenes: Sequence[Scene]) -> Iterator[tuple[Activity, float, float]]:
    """Each stretch of an activity, with its start and its length in milliseconds."""
    reports = [scene.report for scene in scenes]
    for scene in scenes:
        exchange = scene.report.exchange
        started = exchange.started
        if started is None or scene.duration_ms is None:
            continue
        start = round(started * 1_000)
        yield Activity.MODEL, start, scene.duration_ms
        if in_tools := time_together(scene.calls):
            yield Activity.TOOLS, start + scene.duration_ms + exchange.reply_held_ms, in_tools
        if waited := _wait_for_prompt(scene.report, reports):
            yield Activity.USER, start - exchange.held_ms - waited, waited


def _wait_for_prompt(report: Report, reports: Sequence[Report]) -> float | None:
    """The time from the conversation's last reply until a request that brings the user's next prompt."""
    if report.label.kind is not Purpose.PROMPT or not report.against:
        return None
    return gap_ms(reports[report.against - 1], report)
