"""How one request of a session fared, in words."""

from inspector.api.exchange import Usage
from inspector.api.path import spell
from inspector.api.wording import about, dollars, joined
from inspector.cache.misses import Miss, diagnosis
from inspector.rules.engine import errors
from inspector.session.report import Report


def verdict_of(report: Report) -> str:
    """One line on how the request fared."""
    exchange, failures = report.exchange, errors(report.findings)
    if exchange.refused:
        return f"refused with {exchange.status or 'an error'}: {exchange.error_message or exchange.failure}"
    if report.rejected:
        return f"would be rejected at {spell(failures[0].path) or 'the top'}: {failures[0].message}"
    if report.request.envelope.counting:
        return "token counting"
    if report.miss:
        return miss_line(report.miss)
    return report.outcome.remark or exchange.failure or ("" if report.against else "new conversation")


def figures_of(report: Report) -> list[str]:
    """Read, written, uncached and cost, for a table."""
    usage, estimated = report.usage, report.exchange.usage is None
    tokens = [count(each, estimated=estimated) for each in (usage.read, usage.write, usage.uncached)]
    cost = "?" if report.cost is None else dollars(report.cost, estimated=estimated)
    return [*tokens, cost] if report.billed else ["-"] * 4


def miss_facts(report: Report) -> list[str]:
    """What happened, where, what it cost and what to do."""
    if not report.miss:
        return []
    reason = report.miss.reason
    facts = [joined(reason.detail, reason.change)]
    if report.miss.is_loss:
        place = reason.path and f"first difference at {spell(reason.path)}"
        facts.append(joined(place or "", f"against request {report.miss.against}", f"lost {loss_line(report.miss)}"))
    return [*facts, reason.remedy]


def cache_facts(report: Report) -> list[str]:
    """The prediction beside the record."""
    exchange, facts = report.exchange, []
    if not exchange.approximate:
        facts.append(f"predicted: {usage_line(report.predicted, estimated=True)}")
    if exchange.usage:
        facts.append(f"recorded: {usage_line(exchange.usage, estimated=False)}")
    if diagnosis(exchange):
        facts.append(f"the API's diagnostics: {diagnosis(exchange)}")
    return [*facts, *filter(None, [report.outcome.remark])]


def count(tokens: int, *, estimated: bool) -> str:
    return about(tokens) if estimated and tokens else f"{tokens:,}"


def usage_line(usage: Usage, *, estimated: bool) -> str:
    parts = {"read": usage.read, "written": usage.write, "uncached": usage.uncached}
    return " · ".join(f"{count(tokens, estimated=estimated)} {name}" for name, tokens in parts.items())


def loss_line(miss: Miss) -> str:
    estimated = not miss.observed
    return f"{count(miss.lost_tokens, estimated=estimated)} tokens, {dollars(miss.lost_usd, estimated=estimated)}"


def miss_line(miss: Miss) -> str:
    if not miss.is_loss:
        return f"not cached: {miss.reason.detail}"
    return f"missed the cache: {miss.reason.detail} ({loss_line(miss)})"
