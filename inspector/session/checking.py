"""The findings for one exchange of a log, which knows more than a lone request does."""

from collections.abc import Collection

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.values import objects
from inspector.lineage.origins import InvalidThinking, Origins
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, check_continuation, check_unlogged, in_order
from inspector.rules.replies import RecordedReplies
from inspector.rules.rule import Finding
from inspector.rules.sites import Thread
from inspector.rules.verdicts import carried_over, with_answer
from inspector.session.report import Report

# After these the client is right to send back less than it got.
_CUT_SHORT = ("max_tokens", "refusal", "model_context_window_exceeded")


def logged_findings(
    exchange: Exchange, prompt: Prompt, lost: list[InvalidThinking], thread: Thread | None, ignore: Collection[str]
) -> list[Finding]:
    """What the rules predict, set against the API's answer. Its reply is kept, to compare later requests' turns with.

    `prompt` is of the whole request. `thread` is what the exchange's own request continues, if it is a delta.
    """
    predicted = [] if exchange.approximate else check(prompt, lost, ignore, thread)
    if thread and not exchange.approximate:
        predicted = in_order(check_continuation(exchange.request, thread, ignore) + predicted)
    _remember_reply(exchange, prompt)
    return with_answer(predicted, prompt.request, exchange, ignore)


def _remember_reply(exchange: Exchange, prompt: Prompt) -> None:
    content = objects(exchange.content)
    is_whole = not exchange.failure and exchange.stop_reason not in _CUT_SHORT
    if content and is_whole and not exchange.approximate:
        prompt.request.pool.memo(RecordedReplies).add(content, prompt.step.loose_key)


def draft_findings(request: Request, origins: Origins, ignore: Collection[str], source: Report | None) -> list[Finding]:
    """For a request that is in no log. `source` is the logged one that it was made from, whose verdict carries over."""
    findings = check_unlogged(request, origins, ignore)
    if source is None:
        return findings
    return carried_over(findings, request, source.request, source.findings)
