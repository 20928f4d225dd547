"""All that is known about one request of a session."""

from msgspec import Struct

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange, Usage
from inspector.api.path import Path, find_path, spell
from inspector.api.request import Request
from inspector.api.wording import about, dollars, joined
from inspector.cache.cost import estimated_cost, recorded_cost
from inspector.cache.misses import Miss, Outcome, diagnosis
from inspector.history.thinking import Lost
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import errors
from inspector.rules.rule import Finding

APPROXIMATE = "approximate: rebuilt from a transcript"


class Report(Struct, frozen=True, eq=False):
    number: int
    exchange: Exchange
    request: Request  # whole, where the exchange's own continues a thread
    conversation: int
    against: int | None
    findings: list[Finding]
    lost: list[Lost]
    outcome: Outcome

    def prompt(self, at: int | None = None) -> Prompt:
        """Made on demand: keeping one for each request would keep every history's steps."""
        return Prompt.of(self.exchange, self.request).at(at)

    def exact_request(self, file: str) -> Request:
        """The request, for a command that would repair or send it."""
        if self.exchange.approximate:
            raise InputError(f"request {self.number} is {APPROXIMATE}, without its tools and system prompt", file=file)
        return self.request

    @property
    def rejected(self) -> bool:
        """By the record, or else by our prediction."""
        return self.exchange.refused or (not self.exchange.accepted and bool(errors(self.findings)))

    @property
    def billed(self) -> bool:
        return not self.rejected and not self.request.envelope.counting

    @property
    def miss(self) -> Miss | None:
        return self.outcome.miss

    @property
    def lost_cache(self) -> bool:
        return self.miss is not None and self.miss.is_loss

    @property
    def stale_thinking(self) -> list[Path]:
        return [lost.path for lost in self.lost if lost.is_stale]

    @property
    def predicted(self) -> Usage:
        return self.outcome.forecast.usage

    @property
    def usage(self) -> Usage:
        return self.exchange.usage or self.predicted

    @property
    def cost(self) -> float | None:
        if not self.billed:
            return 0
        return recorded_cost(self.exchange) if self.exchange.usage else estimated_cost(self.request, self.predicted)

    @property
    def refusal_path(self) -> Path:
        """The place that the API's own error names."""
        return find_path(self.exchange.error_message) or ()

    def verdict(self) -> str:
        """One line on how the request fared."""
        exchange, failures = self.exchange, errors(self.findings)
        if exchange.refused:
            return f"refused with {exchange.status or 'an error'}: {exchange.error_message or exchange.failure}"
        if self.rejected:
            return f"would be rejected at {spell(failures[0].path) or 'the top'}: {failures[0].message}"
        if self.request.envelope.counting:
            return "token counting"
        if self.miss:
            return miss_line(self.miss)
        return self.outcome.remark or exchange.failure or ("" if self.against else "new conversation")

    def figures(self) -> list[str]:
        """Read, written, uncached and cost, for a table."""
        usage, estimated = self.usage, self.exchange.usage is None
        tokens = [count(each, estimated=estimated) for each in (usage.read, usage.write, usage.uncached)]
        cost = "?" if self.cost is None else dollars(self.cost, estimated=estimated)
        return [*tokens, cost] if self.billed else ["-"] * 4

    def miss_facts(self) -> list[str]:
        """What happened, where, what it cost and what to do."""
        if not self.miss:
            return []
        reason = self.miss.reason
        facts = [joined(reason.detail, reason.change)]
        if self.miss.is_loss:
            place = reason.path and f"first difference at {spell(reason.path)}"
            facts.append(joined(place or "", f"against request {self.miss.against}", f"lost {loss_line(self.miss)}"))
        return [*facts, reason.remedy]

    def cache_facts(self) -> list[str]:
        """The prediction beside the record."""
        exchange, facts = self.exchange, []
        if not exchange.approximate:
            facts.append(f"predicted: {usage_line(self.predicted, estimated=True)}")
        if exchange.usage:
            facts.append(f"recorded: {usage_line(exchange.usage, estimated=False)}")
        if diagnosis(exchange):
            facts.append(f"the API's diagnostics: {diagnosis(exchange)}")
        return [*facts, *filter(None, [self.outcome.remark])]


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
