"""How one request fared: in a sign, in a line, and beside what we predicted. Every display asks here."""

from collections.abc import Sequence
from string import ascii_lowercase

from inspector.api.exchange import Exchange
from inspector.api.path import spell_place
from inspector.api.wording import about, dollars, joined, plural
from inspector.base.values import as_text, dig
from inspector.present.report.cache_use import loss_line, miss_line, usage_line
from inspector.present.spans import DOT, Span, Spans, sentence, separated, stacked
from inspector.rules.engine import errors
from inspector.rules.families.logged import rejected_by_api
from inspector.rules.rule import Finding, gravest
from inspector.session.purposes import Purpose
from inspector.session.report import APPROXIMATE, Report, Status

NO_MARK: Span = ("", "dim")


_AGENT_ROLES = ("blue", "pink", "teal", "violet", "accent")  # none of them means good, bad or cached
_SIMULATED = "simulated: nothing was sent"


def mark_of(report: Report) -> Span:
    """The most important thing about a request, in one sign."""
    if report.went_wrong:
        return "✖", "error"
    if report.lost_cache:
        return "▲", "warning"
    return event_of(report)


def trouble_mark(troubles: Sequence[Finding]) -> Span:
    """The sign for troubles of the agent's run, in the colour of the gravest."""
    severity = gravest(troubles)
    return ("!", severity) if severity else NO_MARK


def agent_of(report: Report) -> Span:
    """A letter and a colour for each conversation. They repeat in a log that has very many."""
    index = report.conversation - 1
    return ascii_lowercase[index % len(ascii_lowercase)], _AGENT_ROLES[index % len(_AGENT_ROLES)]


def event_of(report: Report) -> Span:
    """The sign for what kind of request it is, whether or not it went well."""
    label = report.label
    if label.kind is Purpose.COMPACTION or label.compacted:
        return "≡", "keyword"
    if report.exchange.simulated:
        return "○", "dim"
    if label.kind is Purpose.COUNT:
        return "#", "dim"
    if label.kind is Purpose.PROMPT:
        return "»", "bold"
    return NO_MARK


def failure_and_miss(report: Report, *, brief: bool = False) -> Spans:
    """A line if the request failed or its reply broke off, and a line if it missed the cache."""
    if report.status.is_failure:
        return sentence(f"✖ {verdict_of(report, brief=brief)}", "error")
    lines = []
    if report.exchange.failure:
        lines.append(sentence(f"✖ {report.exchange.failure}", "error"))
    if report.miss and report.lost_cache:
        miss = report.miss
        others = plural(len(miss.also), "more cause") if miss.also else ""
        lines.append(sentence(joined(f"▲ miss: {miss.reason.detail}", others, f"lost {loss_line(miss)}"), "warning"))
    return stacked(lines)


def _cautions(report: Report) -> str:
    """How far what is shown of a request can be trusted, and what surprised us about it."""
    exchange = report.exchange
    facts = []
    if exchange.approximate:
        facts.append(APPROXIMATE)
    if exchange.simulated:
        facts.append("replayed" if exchange.replayed else "simulated")
    if exchange.edited:
        facts.append("edited before it was sent")
    if exchange.discarded:
        facts.append("reply discarded")
    if exchange.model_content:
        facts.append("reply edited")
    if report.miss and not (report.lost_cache or report.rejected or exchange.replayed):
        facts.append(verdict_of(report))
    return joined(*facts, report.outcome.remark)


def usage_of(report: Report) -> str:
    if not report.billed:
        return ""
    return usage_line(report.usage, estimated=report.estimated)


def verdict_of(report: Report, *, brief: bool = False) -> str:
    """One line on how the request fared. If `brief`, a refusal starts with its status code."""
    exchange = report.exchange
    match report.status:
        case Status.REFUSED:
            answer = f"{exchange.status or 'an error'}: {exchange.failure_message}"
            return answer if brief else f"refused with {answer}"
        case Status.UNANSWERED:
            return f"failed: {exchange.failure}"
        case Status.INVALID:
            first = errors(report.findings)[0]
            return f"would be rejected at {spell_place(first.path)}: {first.message}"
        case Status.COUNTED:
            return "token counting"
        case Status.BILLED:
            return _billed_verdict(report)


def _billed_verdict(report: Report) -> str:
    if report.miss:
        return miss_line(report.miss)
    if remark := report.outcome.remark or report.exchange.failure:
        return remark
    if report.label.compacted:
        return "a summary replaces the earlier turns"
    if report.against:
        return ""
    return "new conversation"


def request_verdict(report: Report, reports: Sequence[Report], to_compactions: Sequence[str] = ()) -> Spans:
    """A request's failure, miss, compaction and cautions, or nothing if it simply went well.

    `to_compactions` are the keys that lead to the page on compactions, where there is one.
    """
    events = stacked(filter(None, (failure_and_miss(report), _compaction(report, reports, to_compactions))))
    cautions = sentence(_cautions(report), "dim")
    return separated(filter(None, (events, cautions)), DOT)


def _compaction(report: Report, reports: Sequence[Report], keys: Sequence[str]) -> Spans:
    if not report.label.compacted:
        return ()
    from inspector.present.cost.context_sizes import compaction_line  # slow to import, and few requests need it

    way = " then ".join(f"`{key}`" for key in keys)
    offer = f"{way} shows what was dropped" if way else ""
    return sentence(joined(f"≡ {compaction_line(reports, report)}", offer), "keyword")


# The answer, beside what we predicted


def refusal(exchange: Exchange) -> str:
    answerer = "The simulator" if exchange.simulated else "The API"
    text = f"{answerer} answered {exchange.status or 'with an error'}"
    if exchange.error_message:
        text += f": {exchange.error_message}"
    if code := as_text(dig(exchange.response, "error", "details", "error_code")):
        text += f" ({code})"
    return text


def _prediction(report: Report) -> str:
    """A sentence on whether we were right. Only a 400 is ours to predict, and not every 400 is about the request."""
    exchange = report.exchange
    if exchange.simulated:
        return ""
    overruled = [finding for finding in report.findings if finding.basis == "overruled" and finding.severity != "note"]
    if overruled:
        return f"We predicted an error ({overruled[0].rule.name}), but the API accepted it."
    if exchange.status not in (400, None) or not exchange.refused or exchange.approximate:
        return ""
    predicted = [finding for finding in errors(report.findings) if finding.rule is not rejected_by_api]
    if confirmed := [finding for finding in predicted if finding.basis == "recorded"]:
        return f"We predicted an error there: {confirmed[0].rule.name}."
    if predicted:
        return f"We did not predict this, only an error at {spell_place(predicted[0].path)}."
    return "We did not predict this."


def answer_faults(report: Report, *, with_failure: bool = True) -> list[str]:
    """What went wrong with the call, or with our prediction of it."""
    exchange = report.exchange
    faults = [refusal(exchange)] if exchange.refused else []
    faults += [exchange.failure if with_failure else "", _prediction(report)]
    return list(filter(None, faults))


def answer_facts(report: Report) -> str:
    exchange = report.exchange
    if exchange.replayed:
        return "replayed from a log: nothing was sent"
    if exchange.simulated:
        return joined(_SIMULATED, _simulated_usage(report))
    facts = [exchange.stop_reason]
    if exchange.request.envelope.counting and exchange.prompt_tokens:
        facts.append(f"{exchange.prompt_tokens:,} input tokens")
    if usage := exchange.usage:
        facts += [usage_line(usage, estimated=False), f"{usage.output:,} output", dollars(report.cost)]
    if exchange.duration_ms:
        facts.append(f"{exchange.duration_ms / 1000:.1f}\u00a0s")
    return joined(*facts, exchange.request_id)


def _simulated_usage(report: Report) -> str:
    exchange = report.exchange
    if exchange.refused:
        return ""
    if exchange.request.envelope.counting:
        return f"{about(exchange.prompt_tokens or report.predicted.total)} input tokens"
    return usage_line(exchange.usage or report.predicted, estimated=True)


def answer_lines(report: Report) -> list[str]:
    return [line for line in (*answer_faults(report), answer_facts(report)) if line]
