"""Checks a request with all that its session knows: earlier replies, and what the API answered."""

from collections.abc import Collection

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.values import objects
from inspector.lineage.origins import InvalidThinking, Origins
from inspector.lineage.owed import NONE_LOST, LostReplies, has_whole_reply
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, check_continuation, in_order
from inspector.rules.replies import RecordedReplies
from inspector.rules.rule import Finding
from inspector.rules.sites import Thread
from inspector.rules.verdicts import carried_over, with_answer
from inspector.session.report import Report


def logged_findings(
    exchange: Exchange,
    prompt: Prompt,
    lost: list[InvalidThinking],
    thread: Thread | None,
    ignore: Collection[str],
    replies: RecordedReplies,
    owed: LostReplies = NONE_LOST,
) -> list[Finding]:
    """What the rules predict, set against the API's answer. Its reply is added to `replies`, for later requests.

    `prompt` is of the whole request. `thread` is what the exchange's own request continues, if it is a delta.
    """
    predicted = [] if exchange.approximate else check(prompt, lost, ignore, thread, replies, owed)
    if thread and not exchange.approximate:
        predicted = in_order(check_continuation(exchange.request, thread, ignore) + predicted)
    remember_reply(exchange, prompt, replies)
    return with_answer(predicted, prompt.request, exchange, ignore)


def remember_reply(exchange: Exchange, prompt: Prompt, replies: RecordedReplies) -> None:
    """Adds a whole reply to `replies`, so that a later request which sends it back altered can be told."""
    content = objects(exchange.content)
    if content and has_whole_reply(exchange):
        replies.add(content, prompt.step.loose_key)


def with_inherited_marked(findings: list[Finding], earlier: Report) -> list[Finding]:
    """The findings, with those troubles marked that only repeat the earlier request's, as its history is repeated."""
    known = {(finding.rule, finding.path, finding.message) for finding in earlier.findings if finding.rule.trouble}
    if not known:
        return findings
    return [replace(one, inherited=(one.rule, one.path, one.message) in known) for one in findings]


def draft_findings(
    request: Request,
    origins: Origins,
    ignore: Collection[str],
    source: Report | None,
    replies: RecordedReplies | None = None,
) -> list[Finding]:
    """The findings of a request that is in no log. The API's verdict on `source`, its original, carries over."""
    prompt = Prompt(request)
    owed = source.lost_replies if source else NONE_LOST
    findings = check(prompt, origins.lost(prompt), ignore, replies=replies, owed=owed)
    if source is None:
        return findings
    return carried_over(findings, request, source.request, source.findings)
