"""Checks a request: its parts, then the whole, and turns what the rules raise into findings."""

from collections.abc import Collection

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.path import index_in, prompt_order
from inspector.api.request import Request
from inspector.base.sharing import to_list
from inspector.base.values import objects
from inspector.lineage.origins import InvalidThinking
from inspector.lineage.owed import NONE_LOST, LostReplies
from inspector.prompt.prompt import Prompt
from inspector.rules import sites
from inspector.rules.api_types import PARAMETERS
from inspector.rules.families import pairing, threads
from inspector.rules.fixes.system_messages import minding_reminders
from inspector.rules.incremental import RuleMemo, RuleProblem, Scan, run_checks
from inspector.rules.left_open import without_doubtful
from inspector.rules.registry import RUN_CHECKS
from inspector.rules.replies import RecordedReplies
from inspector.rules.rounds import CallWatch
from inspector.rules.rule import RANKS, Finding, Fix, Problem, Rule
from inspector.rules.sites import (
    RequestSite,
    RuleContext,
    RunSite,
    Thread,
)
from inspector.rules.suppression import with_losses_as_causes, without_symptoms
from inspector.rules.unpaired import LooseEnds, Unpaired


def _unpaired(scan: Scan, prompt: Prompt, setting: RuleContext) -> LooseEnds:
    ends = to_list(scan.unpaired)
    step = prompt.step
    # Such a request stops within the assistant's turn, before any result is due.
    turn_goes_on = step.speaker == "assistant" and (setting.counting or setting.open_ended)
    if not turn_goes_on:
        ends += [Unpaired(kind="call", path=call.path, block=call.block) for call in step.calls.waiting.values()]
    return LooseEnds(ends)


def _of_request(site: RequestSite, memo: RuleMemo, in_parts: list[RuleProblem]) -> list[RuleProblem]:
    names = site.request.fields.keys() & PARAMETERS.keys()
    names.update(site.prompt.features)
    if site.prompt.features:
        names.add(sites.FEATURES)
    if in_parts:
        names.add(sites.FAULTY_PARTS)
    if site.unpaired:
        names.add(sites.UNPAIRED)
    if site.lost:
        names.add(sites.LOST_THINKING)
    if site.owed:
        names.add(sites.LOST_REPLIES)
    if site.prompt.explicit or "cache_control" in site.request.fields:
        names.add(sites.MARKERS)
    return run_checks(memo.request_checks[frozenset(names)], site)


def finding_of(rule: Rule, problem: Problem, request: Request) -> Finding:
    fix = problem.fix
    if fix is not None and not isinstance(fix, Fix):
        fix = fix(request)
    return Finding(
        rule=rule,
        severity=problem.severity or rule.severity,
        path=problem.path,
        message=problem.message,
        api_message=problem.api_message,
        error_code=problem.error_code,
        fix=fix,
        status=problem.status,
        subject=problem.subject,
    )


def in_order(findings: list[Finding]) -> list[Finding]:
    """The findings with errors first, and otherwise as they stand in the prompt."""
    return sorted(findings, key=lambda finding: (RANKS[finding.severity], prompt_order(finding.path)))


def _is_settled(raised: RuleProblem, thread: Thread) -> bool:
    """Whether a problem lies in turns that the thread has stored.

    The API does not judge a thread's stored turns again, though their calls still need results.
    """
    if raised.rule in pairing.family.rules:
        return False
    index = index_in("messages", raised.problem.path)
    return index is not None and index < thread.stored


def check(
    prompt: Prompt,
    lost: list[InvalidThinking] | None = None,
    ignore: Collection[str] = (),
    thread: Thread | None = None,
    replies: RecordedReplies | None = None,
    owed: LostReplies = NONE_LOST,
) -> list[Finding]:
    """The findings, errors first.

    `lost` is the thinking that the conversation's history shows to be invalid. `thread` is what the request continues,
    if it is a thread's continuation or was rebuilt from one. `replies` are those that its session has seen,
    and `owed` those of its own conversation that it may lack.
    """
    request = prompt.request
    setting = RuleContext.of(prompt)
    memo = request.pool.memo(RuleMemo)
    checker = memo.checker(setting)
    scan = checker.of_messages(prompt, replies or RecordedReplies())
    site = RequestSite(
        setting=setting,
        request=request,
        prompt=prompt,
        unpaired=_unpaired(scan, prompt, setting),
        lost=lost or [],
        thread=thread,
        owed=owed,
    )
    in_parts = checker.of_fields(request) + to_list(scan.raised)
    raised = _of_request(site, memo, in_parts) + in_parts
    if thread and not request.continues_thread:
        raised = [item for item in raised if not _is_settled(item, thread)]
    if not raised:
        return []
    raised = with_losses_as_causes(raised, ignore)
    findings = [finding_of(rule, problem, request) for rule, problem in raised]
    findings = without_symptoms(without_doubtful(findings, request), ignore)
    if "clear-at" in prompt.features:
        findings = [minding_reminders(finding, request) for finding in findings]
    return in_order(findings)


def check_continuation(continuation: Request, thread: Thread, ignore: Collection[str]) -> list[Finding]:
    """The findings that no longer show once the continuation has been rebuilt into a whole request."""
    findings = check(Prompt(continuation), None, ignore, thread)
    own = [finding for finding in findings if finding.rule in threads.family.rules or finding.path == ("thread",)]
    return [replace(finding, fix=None) for finding in own]  # a fix would be applied to the whole request


def check_run(exchange: Exchange, prompt: Prompt, watch: CallWatch, ignore: Collection[str]) -> list[Finding]:
    """The troubles that one exchange adds to an agent's run. `watch` has seen the earlier ones, and is shown this."""
    if prompt.request.envelope.counting:
        return []
    news = watch.add(prompt, objects(exchange.content))
    site = RunSite(request=prompt.request, prompt=prompt, exchange=exchange, news=news)
    raised = run_checks(RUN_CHECKS, site)
    return [finding_of(rule, problem, site.request) for rule, problem in raised if rule.name not in ignore]


def errors(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]
