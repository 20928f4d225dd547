"""Checks a request with all that its session knows: earlier replies, and what the API answered."""

from collections.abc import Collection

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.values import objects
from inspector.lineage.origins import InvalidThinking, Origins
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, check_continuation, in_order
from inspector.rules.replies import RecordedReplies
from inspector.rules.rule import Finding
from inspector.rules.sites import Thread
from inspector.rules.verdicts import carried_over, with_answer
from inspector.session.report import Report

# After these the client is right to send back less than it got.
_CUT_SHORT = ("max_tokens", "refusal", "model_context_window_exceeded")


def logged_findings(
    exchange: Exchange,
    prompt: Prompt,
    lost: list[InvalidThinking],
    thread: Thread | None,
    ignore: Collection[str],
    replies: RecordedReplies,
) -> list[Finding]:
    """What the rules predict, set against the API's answer. Its reply is added to `replies`, for later requests.

    `prompt` is of the whole request. `thread` is what the exchange's own request continues, if it is a delta.
    """
    predicted = [] if exchange.approximate else check(prompt, lost, ignore, thread, replies)
    if thread and not exchange.approximate:
        predicted = in_order(check_continuation(exchange.request, thread, ignore) + predicted)
    _remember_reply(exchange, prompt, replies)
    return with_answer(predicted, prompt.request, exchange, ignore)


def _remember_reply(exchange: Exchange, prompt: Prompt, replies: RecordedReplies) -> None:
    content = objects(exchange.content)
    is_whole = not exchange.failure and exchange.stop_reason not in _CUT_SHORT
    if content and is_whole and not exchange.approximate:
        replies.add(content, prompt.step.loose_key)


def draft_findings(
    request: Request,
    origins: Origins,
    ignore: Collection[str],
    source: Report | None,
    replies: RecordedReplies | None = None,
) -> list[Finding]:
    """The findings of a request that is in no log. The API's verdict on `source`, its original, carries over."""
    prompt = Prompt(request)
    findings = check(prompt, origins.lost(prompt), ignore, replies=replies)
    if source is None:
        return findings
    return carried_over(findings, request, source.request, source.findings)
