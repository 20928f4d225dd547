"""Runs every rule. Findings about a message are kept from one request to the next, as long as its prefix is."""

from collections.abc import Collection, Iterator
from functools import cache, lru_cache

from inspector.api.path import prompt_order
from inspector.api.request import Request
from inspector.api.values import as_object, dig
from inspector.history.thinking import Lost, Origins
from inspector.prompt.linked import LinkedList, to_list
from inspector.prompt.prompt import Prompt
from inspector.prompt.resume import PrefixMemo
from inspector.rules import threads
from inspector.rules.book import RULES
from inspector.rules.context import At, Context, Setting, Thread
from inspector.rules.rule import GLYPHS, Finding, Fix, Problem, Rule, Scope

Raised = tuple[Rule, Problem]


class _MessageFindings(PrefixMemo[LinkedList[Raised] | None]):
    """For each message, the problems up to it."""


@cache
def _rules_of(scope: Scope) -> list[Rule]:
    return [rule for rule in RULES.values() if rule.scope == scope]


@lru_cache(maxsize=256)
def _rules_for(scope: Scope, kind: str) -> list[Rule]:
    return [rule for rule in _rules_of(scope) if not rule.only or kind in rule.only]


def _run(scope: Scope, kind: str, *arguments: object) -> list[Raised]:
    return [(rule, problem) for rule in _rules_for(scope, kind) for problem in rule.check(*arguments)]


@lru_cache(maxsize=64)
def _of_declared_tools(setting: Setting) -> list[Raised]:
    tools = enumerate(setting.declared.section.blocks)
    return [
        raised for n, tool in tools if tool.fields for raised in _run("tool", "", setting, tool.fields, ("tools", n))
    ]


def _of_message(at: At) -> Iterator[Raised]:
    yield from _run("message", at.message.role, at)
    for n, block in enumerate(at.message.blocks):
        path = (*at.path, "content", n)
        yield from _run("block", block.type, at, block, path)
        if block.type == "tool_addition" and (definition := as_object(dig(block.fields, "tool", "definition"))):
            yield from _run("tool", "", at.setting, definition, (*path, "tool", "definition"))


def _of_messages(prompt: Prompt, setting: Setting) -> list[Raised]:
    messages, steps = prompt.request.messages, prompt.steps

    def finish(trails: list[LinkedList[Raised] | None]) -> None:
        del trails[-1:]  # the last shared message may have a new neighbour
        trail = trails[-1] if trails else None
        for index in range(len(trails), len(messages)):
            following = messages[index + 1] if index + 1 < len(messages) else None
            for raised in _of_message(At(setting, index, messages[index], steps[index], steps[index + 1], following)):
                trail = LinkedList(raised, trail)
            trails.append(trail)

    return (
        to_list(prompt.request.analysis.memo(_MessageFindings).results(setting, prompt.request, finish)[-1])
        if messages
        else []
    )


def _finding(rule: Rule, problem: Problem, request: Request) -> Finding:
    fix = problem.fix if problem.fix is None or isinstance(problem.fix, Fix) else problem.fix(request)
    severity = problem.severity or rule.severity
    return Finding(rule, severity, problem.path, problem.message, problem.api_message, problem.error_code, fix)


def check(
    prompt: Prompt, lost: list[Lost] | None = None, ignore: Collection[str] = (), thread: Thread | None = None
) -> list[Finding]:
    """The findings, errors first. `lost` is the thinking that the conversation's history shows to be invalid."""
    request, setting = prompt.request, Setting.of(prompt)
    raised = _run("request", "", Context(request, prompt, setting, lost or [], thread))
    raised += _of_declared_tools(setting) + _of_messages(prompt, setting)
    findings = [_finding(rule, problem, request) for rule, problem in raised if rule.name not in ignore]
    rank = list(GLYPHS).index
    return sorted(findings, key=lambda finding: (rank(finding.severity), prompt_order(finding.path)))


def check_unlogged(request: Request, origins: Origins, ignore: Collection[str]) -> list[Finding]:
    """For a request that is in no log, with any thinking that it invalidates."""
    prompt = Prompt(request)
    return check(prompt, origins.lost(prompt), ignore)


def check_continuation(continuation: Request, thread: Thread, ignore: Collection[str]) -> list[Finding]:
    """The errors that no longer show once the continuation has been rebuilt into a whole request."""
    found = errors(check(Prompt(continuation), None, ignore, thread))
    return [x for x in found if x.rule in threads.family.rules or x.path == ("thread",)]


def errors(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]
