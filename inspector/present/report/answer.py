"""How the API answered, in words, beside what we predicted."""

from inspector.api.exchange import Exchange
from inspector.api.path import spell
from inspector.api.wording import about, dollars, joined
from inspector.base.values import as_text, dig
from inspector.present.report.reports import usage_line
from inspector.rules.engine import errors
from inspector.rules.families.logged import rejected_by_api
from inspector.session.report import Report

SIMULATED = "simulated: nothing was sent"


def refusal(exchange: Exchange) -> str:
    answerer = "The stand-in" if exchange.simulated else "The API"
    text = f"{answerer} answered {exchange.status or 'with an error'}"
    if exchange.error_message:
        text += f": {exchange.error_message}"
    if code := as_text(dig(exchange.response, "error", "details", "error_code")):
        text += f" ({code})"
    return text


def prediction(report: Report) -> str:
    """Whether we were right. Only a 400 is ours to predict, and not every 400 is about the request."""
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
        return f"We did not predict this, only an error at {spell(predicted[0].path) or 'the top'}."
    return "We did not predict this."


def troubles_of(report: Report) -> list[str]:
    """What went wrong with the call, or with our prediction of it."""
    exchange = report.exchange
    troubles = [refusal(exchange)] if exchange.refused else []
    troubles += [exchange.failure, prediction(report)]
    return [trouble for trouble in troubles if trouble]


def answer_facts(report: Report) -> str:
    exchange = report.exchange
    if exchange.simulated:
        return joined(SIMULATED, _simulated_usage(report))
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
    return [line for line in (*troubles_of(report), answer_facts(report)) if line]
