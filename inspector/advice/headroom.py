"""A quick bound on what any remedy could save, so that a healthy log costs one pass over its figures."""

from collections.abc import Sequence

from inspector.api.exchange import Usage
from inspector.cache.cost import estimated_cost
from inspector.session.report import Report

WORTHWHILE = 0.01  # of the input's cost: less is within the error of a prediction, and no reason to change code


def has_headroom(reports: Sequence[Report]) -> bool:
    """Whether the log's input could cost a worthwhile share less."""
    total = sum(_cost(report, report.usage) for report in reports if report.billed)
    continued = {report.against for report in reports}
    headroom = sum(_headroom(report, report.against is not None or report.number in continued) for report in reports)
    return total > 0 and headroom >= WORTHWHILE * total


def _headroom(report: Report, in_conversation: bool) -> float:
    """A conversation that does not miss needs its writes, at the 5-minute price. All else might have been read."""
    if not report.billed:
        return 0
    usage = report.usage
    needed = usage.write if in_conversation and not report.lost_cache else 0
    return _cost(report, usage) - _cost(report, Usage(read=usage.total - needed, write=needed))


def _cost(report: Report, usage: Usage) -> float:
    inputs = Usage(read=usage.read, write=usage.write, uncached=usage.uncached, write_1h=usage.write_1h)
    return estimated_cost(report.request, inputs) or 0
