"""What a session makes of recorded usage: whether to believe it, and how to price a prediction at its size."""

from collections.abc import Sequence

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.wording import about
from inspector.base.values import as_object, without
from inspector.prompt.prompt import Prompt
from inspector.session.report import Report

_IMPOSSIBLE_FACTOR = 5  # no estimate of ours has been half as far off
_TINY_PROMPT = 100  # tokens: below this, the API's own framing could account for the factor


def without_usage(exchange: Exchange) -> Exchange:
    if exchange.usage is None:
        return exchange
    response = without(as_object(exchange.response), "usage")
    return replace(exchange, response=response, status=exchange.status or 200)


def doubt_about_usage(exchange: Exchange, prompt: Prompt) -> str:
    """Why the usage cannot be true, if so. A larger figure always can: the API adds things that no request shows."""
    recorded = prompt.observed
    if not recorded or exchange.usage is None or exchange.approximate:
        return ""
    estimated, _ = prompt.estimate(None)
    if estimated < _TINY_PROMPT or recorded * _IMPOSSIBLE_FACTOR > estimated:
        return ""
    return f"the recorded usage is set aside: {recorded:,} tokens cannot be true of a prompt of {about(estimated)}"


def with_size_only(exchange: Exchange) -> Exchange:
    """The exchange without its usage, but for the prompt's size."""
    if exchange.usage is None:
        return exchange
    return replace(without_usage(exchange), priced_tokens=exchange.prompt_tokens)


def priced_at(report: Report, size: int, earlier: Sequence[Report]) -> Report:
    """A prediction whose dollars compare with the bill: they do not carry the error of the token estimate.

    What it reads has the size that it had in the request that wrote it, and the rest makes up the whole.
    """
    predicted = report.predicted
    if not predicted.total or size * _IMPOSSIBLE_FACTOR <= predicted.total:
        return report
    read = predicted.read * size / predicted.total
    entry = report.outcome.forecast.entry
    if entry and (writer := earlier[entry.writer - 1]).priced:
        read = min(size, predicted.read * writer.priced.total / writer.predicted.total)
    factor = (size - read) / max(1, predicted.total - predicted.read)
    miss = report.miss
    if miss and miss.lost_usd:
        miss = replace(miss, lost_usd=miss.lost_usd * factor)
    priced = replace(predicted.scaled(factor), read=round(read))
    return replace(report, priced=priced, outcome=replace(report.outcome, miss=miss))


def is_thread_billed(previous: Report) -> bool:
    """Whether the turn before had real usage, so that a small figure for the next is no stub's."""
    usage = previous.exchange.usage
    return bool(previous.outcome.unseen_history) or (usage is not None and usage.total + usage.output >= _TINY_PROMPT)
