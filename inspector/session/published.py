"""The published results. `--json` prints these, and the Python API returns them: fields may be added, never changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.api.path import spell
from inspector.base.jsontext import plain
from inspector.base.values import Json, dig
from inspector.cache.misses import Miss, diagnosis
from inspector.cache.reasons import Reason
from inspector.prompt.prompt import MessageState, Prompt
from inspector.prompt.tools import State
from inspector.rules.rule import Finding, Severity
from inspector.session.report import Report

if TYPE_CHECKING:
    from inspector.session.story import Scene, ToolCall


class PublishedFinding(Struct, frozen=True):
    rule: str
    severity: Severity
    path: str
    message: str
    api_message: str | None
    error_code: str | None
    fix: str | None
    suggestion: str | None
    basis: str


class PublishedEffort(Struct, frozen=True):
    level: str | None
    pending: str | None


class PublishedMessage(Struct, frozen=True):
    index: int
    role: str
    state: MessageState


class PublishedBreakpoint(Struct, frozen=True):
    path: str
    ttl: str
    automatic: bool
    tokens: int | None


class Rendering(Struct, frozen=True):
    tokens: int
    effort: PublishedEffort
    tools: dict[str, State]
    messages: list[PublishedMessage]
    breakpoints: list[PublishedBreakpoint]
    unknown_parts: int
    betas_needed: list[str]


class Split(Struct, frozen=True):
    read: int
    write: int
    uncached: int


class OtherCause(Struct, frozen=True):
    cause: str
    path: str | None
    detail: str
    before: str
    after: str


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
    also: list[OtherCause]
    tools_removed: list[str]
    tools_added: list[str]
    source: list[str]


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
    time: str | None
    model: str | None
    output: int | None
    label: str


class PublishedCall(Struct, frozen=True):
    name: str
    input: Json
    result: str | None
    is_error: bool
    duration_ms: float | None


class Telling(Struct, frozen=True):
    conversation: int
    time: str | None
    label: str
    duration_ms: float | None
    stop_reason: str | None
    text: str
    calls: list[PublishedCall]


def call_of(call: "ToolCall") -> PublishedCall:
    return PublishedCall(
        name=call.name,
        input=plain(call.input),
        result=call.result,
        is_error=call.is_error,
        duration_ms=call.duration_ms,
    )


def telling_of(scene: "Scene") -> Telling:
    """What the agent did at one request."""
    report = scene.report
    time = report.request.envelope.time
    return Telling(
        conversation=report.conversation,
        time=time.isoformat() if time else None,
        label=report.label.text,
        duration_ms=scene.duration_ms,
        stop_reason=scene.stop_reason,
        text=scene.text,
        calls=list(map(call_of, scene.calls)),
    )


def _finding_of(finding: Finding) -> PublishedFinding:
    fix = finding.fix
    return PublishedFinding(
        rule=finding.rule.name,
        severity=finding.severity,
        path=spell(finding.path),
        message=finding.message,
        api_message=finding.api_message,
        error_code=finding.error_code,
        fix=fix.label if fix and fix.safe else None,
        suggestion=fix.label if fix and not fix.safe else None,
        basis=finding.basis,
    )


def findings_of(findings: list[Finding]) -> list[PublishedFinding]:
    return list(map(_finding_of, findings))


def rendering_of(prompt: Prompt) -> Rendering:
    pending = prompt.step.pending
    messages = [
        PublishedMessage(index=index, role=message.role, state=prompt.state(index))
        for index, message in enumerate(prompt.request.messages[: prompt.count])
    ]
    breakpoints = []
    for point in prompt.breakpoints:
        tokens = prompt.tokens(point.place) if point.place else None
        breakpoints.append(
            PublishedBreakpoint(path=spell(point.path), ttl=point.ttl, automatic=point.automatic, tokens=tokens)
        )
    _, unknown_parts = prompt.estimate(None)
    return Rendering(
        tokens=prompt.tokens(),
        effort=PublishedEffort(level=prompt.effort.level or None, pending=pending.level if pending else None),
        tools={tool.name: tool.state for tool in prompt.step.tools.all()},
        messages=messages,
        breakpoints=breakpoints,
        unknown_parts=unknown_parts,
        betas_needed=prompt.betas_needed,
    )


def _split(usage: Usage) -> Split:
    return Split(read=usage.read, write=usage.write, uncached=usage.uncached)


def _rounded(usd: float | None) -> float | None:
    if usd is None:
        return None
    return round(usd, 6)


def _path_of(reason: Reason) -> str | None:
    if reason.path:
        return spell(reason.path)
    return None


def _other_cause(reason: Reason) -> OtherCause:
    return OtherCause(
        cause=reason.cause, path=_path_of(reason), detail=reason.detail, before=reason.before, after=reason.after
    )


def _miss_of(miss: Miss, remedy: str, source: Sequence[str]) -> CacheMiss:
    first = miss.reason
    return CacheMiss(
        cause=first.cause,
        path=_path_of(first),
        against=miss.against,
        detail=first.detail,
        lost_tokens=miss.lost_tokens,
        lost_usd=_rounded(miss.lost_usd),
        before=first.before,
        after=first.after,
        remedy=remedy,
        also=list(map(_other_cause, miss.also)),
        tools_removed=[name for reason in miss.reasons for name in reason.tools_removed],
        tools_added=[name for reason in miss.reasons for name in reason.tools_added],
        source=list(source),
    )


def caching_of(report: Report, remedy: str = "", source: Sequence[str] = ()) -> Caching:
    """What a request did with the cache. For a miss, `remedy` says what to do and `source` where its text is from."""
    exchange = report.exchange
    usage = exchange.usage
    time = report.request.envelope.time
    return Caching(
        predicted=_split(report.predicted),
        observed=_split(usage) if usage else None,
        miss=_miss_of(report.miss, remedy, source) if report.miss else None,
        stale_thinking=list(map(spell, report.stale_thinking)),
        conversation=report.conversation,
        rejected=report.rejected,
        approximate=exchange.approximate,
        cost_usd=_rounded(report.cost),
        diagnostics=diagnosis(exchange) or None,
        remark=report.outcome.remark or None,
        time=time.isoformat() if time else None,
        model=report.request.model_id or None,
        output=Usage.recorded(dig(exchange.response, "usage")).output if usage else None,
        label=report.label.text,
    )
