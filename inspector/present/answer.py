"""How the API answered, in words, beside what we predicted."""

from inspector.api.exchange import Exchange
from inspector.api.path import spell
from inspector.api.values import as_text, dig
from inspector.api.wording import dollars, joined
from inspector.present.reports import usage_line
from inspector.rules.engine import errors
from inspector.session.report import Report

SIMULATED = "simulated: nothing was sent"


def refusal(exchange: Exchange) -> str:
    code = as_text(dig(exchange.response, "error", "details", "error_code"))
    said = (f": {exchange.error_message}" if exchange.error_message else "") + (f" ({code})" if code else "")
    return f"The API answered {exchange.status or 'with an error'}{said}"


def prediction(report: Report) -> str:
    """Whether we were right. Only a 400 is ours to predict, and not every 400 is about the request."""
    predicted, exchange = errors(report.findings), report.exchange
    if exchange.accepted:
        return f"We predicted an error ({predicted[0].rule.name}), but the API accepted it." if predicted else ""
    if exchange.status not in (400, None) or not exchange.refused:
        return ""
    place = report.refusal_path[:2]
    if same := [finding for finding in predicted if finding.path[:2] == place or not place]:
        return f"We predicted an error {'there' if place else 'too'}: {same[0].rule.name}."
    return "We did not predict this" + (f", only an error at {spell(predicted[0].path)}." if predicted else ".")


def answer_lines(report: Report) -> list[str]:
    exchange, usage = report.exchange, report.exchange.usage
    if exchange.simulated:
        return [joined(SIMULATED, usage_line(report.predicted, estimated=True))]
    counted = exchange.request.envelope.counting and exchange.prompt_tokens
    facts = joined(
        exchange.stop_reason,
        f"{counted:,} input tokens" if counted else None,
        f"{usage_line(usage, estimated=False)} · {usage.output:,} output" if usage else None,
        dollars(report.cost) if usage else None,
        f"{exchange.duration_ms / 1000:.1f}\u00a0s" if exchange.duration_ms else None,
        exchange.request_id,
    )
    return list(
        filter(None, (refusal(exchange) if exchange.refused else "", exchange.failure, prediction(report), facts))
    )
