"""What a request did with the cache, and what an edit would do to it, in words."""

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.api.path import Path, spell
from inspector.api.wording import about, dollars, joined, plural, token_figure
from inspector.cache.divergence import by_server
from inspector.cache.misses import Miss, diagnosis
from inspector.cache.reasons import Reason
from inspector.present.spans import Spans, sentence
from inspector.rules.engine import errors
from inspector.rules.rule import Finding
from inspector.session.effect import Effect
from inspector.session.report import Report


class MissFacts(Struct, frozen=True):
    """A miss, told in full."""

    what: str  # happened first
    more: list[str]  # its other causes, its place and its cost
    remedy: str


def miss_facts(miss: Miss, remedy: str) -> MissFacts:
    first = miss.reason
    more = _tool_lines(first)
    for other in miss.also:
        more += [joined(f"also {other.cause}: {other.detail}", other.change), *_tool_lines(other)]
    if miss.is_loss:
        is_a_difference = first.path and first.cause != "no-breakpoint"
        place = f"first difference at {spell(first.path)}" if first.path and is_a_difference else None
        more.append(joined(place, f"against request {miss.against}", f"lost {loss_line(miss)}"))
    return MissFacts(what=joined(first.detail, first.change), more=more, remedy=remedy)


def stale_thinking_line(stale: list[Path]) -> str:
    return f"{plural(len(stale), 'thinking block')} stale, from {spell(stale[0])}"


def _tool_lines(reason: Reason) -> list[str]:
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


def usage_line(usage: Usage, *, estimated: bool) -> str:
    parts = {"read": usage.read, "written": usage.write, "uncached": usage.uncached}
    return " · ".join(f"{token_figure(tokens, estimated=estimated)} {name}" for name, tokens in parts.items())


def loss_line(miss: Miss) -> str:
    estimated = not miss.observed
    return (
        f"{token_figure(miss.lost_tokens, estimated=estimated)} tokens, {dollars(miss.lost_usd, estimated=estimated)}"
    )


def miss_line(miss: Miss) -> str:
    if not miss.is_loss:
        return f"not cached: {miss.reason.detail}"
    return f"missed the cache: {miss.reason.detail} ({loss_line(miss)})"


# The effect of an edit


def effect_sentence(effect: Effect) -> str:
    """What an edit does to the cache and to earlier thinking, in words that follow "this edit"."""
    words = _on_the_cache(effect)
    newly_stale = len(effect.stale) - effect.stale_already
    if newly_stale:
        words += f" and invalidates {plural(newly_stale, 'thinking block')}"
    if effect.stale_already:
        words += f"; the request already had {plural(effect.stale_already, 'stale thinking block')}"
    return words


def _on_the_cache(effect: Effect) -> str:
    if effect.miss and effect.missed_already:
        return f"does not change the miss: the request already loses the cache {_extent(effect.miss)}"
    if effect.miss:
        return f"loses the cache {_extent(effect.miss)}"
    if effect.regains and effect.cached:
        return f"wins back the cache of request {effect.regains}"
    if effect.cached:
        return "keeps the cache"
    words = "keeps the prefix"
    if reason := effect.rewrites:
        words = f"changes the prefix ({reason.detail})"  # a new image or tool changes more than its own place
        if reason.path and reason.cause in ("history-changed", "system-changed"):
            words = f"changes the prefix at {spell(reason.path[:2])}"
    if not effect.stale:
        words += ", with no cache to lose"
    return words


def _extent(miss: Miss) -> str:
    path = miss.reason.path
    size = f"({about(miss.lost_tokens)} tokens)"
    if path and path[0] in ("tools", "system", "messages"):
        return f"from {spell(path[:2])} {size}"
    return f"{size}: {miss.reason.detail}"


def edit_verdict(effect: Effect, findings: list[Finding]) -> Spans:
    if errors(findings):
        return sentence(f"✖ The API would reject this. Otherwise the edit {effect_sentence(effect)}", "error")
    if effect.harmless:
        return sentence(f"✔ This edit {effect_sentence(effect)}", "good")
    return sentence(f"▲ This edit {effect_sentence(effect)}", "warning")
