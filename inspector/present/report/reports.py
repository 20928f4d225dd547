"""How one request of a session fared, in words."""

from inspector.advice.shortlist import Shortlist
from inspector.api.exchange import Usage
from inspector.api.path import spell
from inspector.api.wording import about, dollars, joined
from inspector.cache.divergence import by_server
from inspector.cache.misses import Miss, diagnosis
from inspector.cache.reasons import Reason
from inspector.present.remedies.advice import cure_sentence
from inspector.rules.engine import errors
from inspector.session.report import Report


def verdict_of(report: Report) -> str:
    """One line on how the request fared."""
    exchange = report.exchange
    if exchange.refused:
        return f"refused with {exchange.status or 'an error'}: {exchange.failure_message}"
    if exchange.failed:
        return f"failed: {exchange.failure}"
    if report.rejected:
        first = errors(report.findings)[0]
        return f"would be rejected at {spell(first.path) or 'the top'}: {first.message}"
    if report.request.envelope.counting:
        return "token counting"
    if report.miss:
        return miss_line(report.miss)
    if remark := report.outcome.remark or exchange.failure:
        return remark
    if report.label.compacted:
        return "a summary replaces the earlier turns"
    if report.against:
        return ""
    return "new conversation"


def figures_of(report: Report) -> list[str]:
    """Read, written, uncached and cost, for a table."""
    if not report.billed:
        return ["-"] * 4
    usage = report.usage
    estimated = report.estimated
    tokens = [count(each, estimated=estimated) for each in (usage.read, usage.write, usage.uncached)]
    cost = "?" if report.cost is None else dollars(report.cost, estimated=estimated)
    return [*tokens, cost]


def miss_facts(report: Report, shortlist: Shortlist | None = None) -> list[str]:
    """What happened, where, what it cost and, last, what to do."""
    miss = report.miss
    if miss is None:
        return []
    first = miss.reason
    facts = [joined(first.detail, first.change), *tool_lines(first)]
    for other in miss.also:
        facts += [joined(f"also {other.cause}: {other.detail}", other.change), *tool_lines(other)]
    if miss.is_loss:
        is_a_difference = first.path and first.cause != "no-breakpoint"
        place = f"first difference at {spell(first.path)}" if first.path and is_a_difference else None
        facts.append(joined(place, f"against request {miss.against}", f"lost {loss_line(miss)}"))
    return [*facts, cure_sentence(report, shortlist)]


def tool_lines(reason: Reason) -> list[str]:
    """Every tool that came or went, for the MCP servers that the detail only counts."""
    lines = []
    for verb, names in (("removed", reason.tools_removed), ("added", reason.tools_added)):
        for server, tools in by_server(names).items():
            if server and len(names) > 1:
                short_names = [tool.removeprefix(f"mcp__{server}__") for tool in tools]
                lines.append(f"{verb} from {server}: {', '.join(short_names)}")
    return lines


def cache_facts(report: Report) -> list[str]:
    """The prediction beside the record."""
    exchange = report.exchange
    facts = []
    if not exchange.approximate:
        facts.append(f"predicted: {usage_line(report.predicted, estimated=True)}")
    if exchange.usage and not exchange.simulated:
        facts.append(f"recorded: {usage_line(exchange.usage, estimated=False)}")
    if diagnosis(exchange):
        facts.append(f"the API's diagnostics: {diagnosis(exchange)}")
    if report.outcome.remark:
        facts.append(report.outcome.remark)
    return facts


def count(tokens: int, *, estimated: bool) -> str:
    if estimated and tokens:
        return about(tokens)
    return f"{tokens:,}"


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
