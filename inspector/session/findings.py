"""The findings for one exchange of a log, which knows more than a lone request does."""

from collections.abc import Collection

from inspector.api.exchange import Exchange
from inspector.history.thinking import Lost
from inspector.prompt.prompt import Prompt
from inspector.rules.context import Thread
from inspector.rules.engine import check, check_continuation
from inspector.rules.rule import Finding


def predicted_findings(
    exchange: Exchange, prompt: Prompt, lost: list[Lost], thread: Thread | None, ignore: Collection[str]
) -> list[Finding]:
    """`prompt` is of the whole request. `thread` is what the exchange's own request continues, if it is a delta."""
    if exchange.approximate:
        return []
    findings = check(prompt, lost, ignore)
    if thread:
        return check_continuation(exchange.request, thread, ignore) + findings
    return findings
