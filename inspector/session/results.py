"""The published results. `--json` prints these, and the Python API returns them: fields may be added, never changed."""

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.api.path import spell
from inspector.cache.misses import Miss, diagnosis
from inspector.prompt.prompt import MessageState, Prompt
from inspector.prompt.tools import State
from inspector.rules.rule import Finding as RuleFinding
from inspector.rules.rule import Severity
from inspector.session.report import Report


class Finding(Struct, frozen=True):
    rule: str
    severity: Severity
    path: str
    message: str
    api_message: str | None
    error_code: str | None
    fix: str | None


class Effort(Struct, frozen=True):
    level: str | None
    pending: str | None


class Message(Struct, frozen=True):
    index: int
    role: str
    state: MessageState


class Breakpoint(Struct, frozen=True):
    path: str
    ttl: str
    automatic: bool
    tokens: int | None


class Rendering(Struct, frozen=True):
    tokens: int
    effort: Effort
    tools: dict[str, State]
    messages: list[Message]
    breakpoints: list[Breakpoint]
    unknown_parts: int
    betas_needed: list[str]


class Split(Struct, frozen=True):
    read: int
    write: int
    uncached: int


class CacheMiss(Struct, frozen=True):
    cause: str
    path: str | None
    against: int | None
    detail: str
    lost_tokens: int
    lost_usd: float | None
    before: str
    after: str
    remedy: str


class Caching(Struct, frozen=True):
    predicted: Split
    observed: Split | None
    miss: CacheMiss | None
    stale_thinking: list[str]
    conversation: int
    rejected: bool
    approximate: bool
    cost_usd: float | None
    diagnostics: str | None
    remark: str | None


def findings_of(findings: list[RuleFinding]) -> list[Finding]:
    return [
        Finding(
            x.rule.name,
            x.severity,
            spell(x.path),
            x.message,
            x.api_message,
            x.error_code,
            x.fix.label if x.fix else None,
        )
        for x in findings
    ]


def rendering_of(prompt: Prompt) -> Rendering:
    messages, pending = prompt.request.messages[: prompt.count], prompt.step.pending
    return Rendering(
        prompt.tokens(),
        Effort(prompt.effort.level or None, pending.level if pending else None),
        {tool.name: tool.state for tool in prompt.step.tools.all()},
        [Message(index, message.role, prompt.state(index)) for index, message in enumerate(messages)],
        [
            Breakpoint(spell(x.path), x.ttl, x.automatic, prompt.tokens(x.place) if x.place else None)
            for x in prompt.breakpoints
        ],
        prompt.estimate(None)[1],
        prompt.betas_needed,
    )


def _split(usage: Usage) -> Split:
    return Split(usage.read, usage.write, usage.uncached)


def _rounded(usd: float | None) -> float | None:
    return usd and round(usd, 6)


def miss_of(miss: Miss) -> CacheMiss:
    reason, path = miss.reason, spell(miss.reason.path or ()) or None
    figures = miss.lost_tokens, _rounded(miss.lost_usd)
    return CacheMiss(
        reason.cause, path, miss.against, reason.detail, *figures, reason.before, reason.after, reason.remedy
    )


def caching_of(report: Report) -> Caching:
    exchange = report.exchange
    return Caching(
        _split(report.predicted),
        _split(exchange.usage) if exchange.usage else None,
        miss_of(report.miss) if report.miss else None,
        list(map(spell, report.stale_thinking)),
        report.conversation,
        report.rejected,
        exchange.approximate,
        _rounded(report.cost),
        diagnosis(exchange) or None,
        report.outcome.remark or None,
    )
