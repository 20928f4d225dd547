"""Runs the rules as seldom as it can: what a rule found is kept for as long as all that it can see is the same."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.message import Message, Part
from inspector.api.path import index_in, prompt_order
from inspector.api.request import LISTED, Request
from inspector.api.shared_list import SharedList
from inspector.api.values import as_list, as_object, dig
from inspector.history.thinking import Lost, Origins
from inspector.prompt.calls import Calls
from inspector.prompt.linked import LinkedList, to_list
from inspector.prompt.prompt import Prompt
from inspector.prompt.resume import PrefixMemo
from inspector.prompt.steps import Step
from inspector.rules import book, context, pairing, threads
from inspector.rules.api_types import PARAMETERS
from inspector.rules.causes import without_symptoms
from inspector.rules.context import (
    BlockSite,
    MessageSite,
    ParameterSite,
    RequestSite,
    Setting,
    Thread,
    ToolSite,
    TurnSite,
)
from inspector.rules.loose_ends import LooseEnd, LooseEnds, is_misplaced, loose_ends_at
from inspector.rules.rule import RANKS, Finding, Fix, Problem, Rule, RuleCheck, Site

_QUICKLY_SCANNED = 64  # messages, which take no longer to scan than to find an earlier scan of


class _Raised(NamedTuple):
    rule: Rule
    problem: Problem


class _Selector(dict[frozenset[str], tuple[RuleCheck[Site], ...]]):
    """For a set of names, the checks of one scope that apply."""

    def __init__(self, checks: tuple[RuleCheck[Site], ...]) -> None:
        self._checks = checks

    def __missing__(self, names: frozenset[str]) -> tuple[RuleCheck[Site], ...]:
        self[names] = tuple(check for check in self._checks if not check.only or check.only & names)
        return self[names]


def _run(checks: Iterable[RuleCheck[Site]], site: Site) -> list[_Raised]:
    return [_Raised(check.rule, problem) for check in checks for problem in check.run(site)]


class _Summary(Struct, frozen=True):
    """What a message comes to by itself, wherever it stands."""

    has_problems: bool
    has_misplaced: bool  # a call or a result in a message of the wrong role
    names: frozenset[str]  # by which turn rules apply to it
    turn_checks: tuple[RuleCheck[TurnSite], ...]


class _Scan(Struct, frozen=True):
    """What the messages up to one have come to."""

    raised: LinkedList[_Raised] | None = None
    loose_ends: LinkedList[LooseEnd] | None = None


class _Scans(PrefixMemo[_Scan]):
    """The scans of an analysis's conversations."""


class _Memo:
    """What an analysis's rules have found so far."""

    def __init__(self) -> None:
        self.parameter_checks = _Selector(book.PARAMETER_CHECKS)
        self.message_checks = _Selector(book.MESSAGE_CHECKS)
        self.block_checks = _Selector(book.BLOCK_CHECKS)
        self.turn_checks = _Selector(book.TURN_CHECKS)
        self.request_checks = _Selector(book.REQUEST_CHECKS)
        self._checkers: dict[Setting, _Checker] = {}

    def checker(self, setting: Setting) -> "_Checker":
        checker = self._checkers.get(setting)
        if checker is None:
            checker = self._checkers[setting] = _Checker(setting, self)
        return checker


class _Checker:
    """Checks the parts of requests that have one setting. It forgets a part once no request holds it."""

    def __init__(self, setting: Setting, memo: _Memo) -> None:
        self._setting = setting
        self._memo = memo
        self._of_setting = _run(book.SETTING_CHECKS, setting)
        self._of_parts: WeakKeyDictionary[Part, dict[str, list[_Raised]]] = WeakKeyDictionary()
        self._summaries: WeakKeyDictionary[Message, _Summary] = WeakKeyDictionary()

    def of_fields(self, request: Request) -> list[_Raised]:
        raised = list(self._of_setting)
        for name, part in request.fields.items():
            if part is LISTED:
                continue
            by_name = self._of_parts.get(part)
            if by_name is None:
                by_name = self._of_parts[part] = {}
            if name not in by_name:
                by_name[name] = self._of_parameter(name, part)
            raised += by_name[name]
        return raised

    def _of_parameter(self, name: str, part: Part) -> list[_Raised]:
        checks = self._memo.parameter_checks[frozenset([name])]
        raised = _run(checks, ParameterSite(self._setting, name, part))
        if name == "tools":
            for n, tool in enumerate(map(as_object, as_list(part.value))):
                if tool:
                    raised += _run(book.TOOL_CHECKS, ToolSite(setting=self._setting, tool=tool, path=("tools", n)))
        return raised

    def of_messages(self, prompt: Prompt) -> _Scan:
        request = prompt.request
        if len(request.messages) <= _QUICKLY_SCANNED:
            scans = [_Scan(), *self._scan_on(_Scan(), 0, prompt)]
            return scans[-1]

        def finish(known: SharedList[_Scan]) -> SharedList[_Scan]:
            settled = known.prefix(len(known) - 1)  # the last shared message may have a new neighbour
            scan = settled[-1] if settled else _Scan()
            return settled.extended(self._scan_on(scan, len(settled), prompt))

        return request.analysis.memo(_Scans).resumed((self, prompt.declared), request, finish)[-1]

    def _scan_on(self, scan: _Scan, start: int, prompt: Prompt) -> Iterator[_Scan]:
        messages = prompt.request.messages[start:]
        steps = prompt.steps[start:]
        for offset, message in enumerate(messages):
            index = start + offset
            after = steps[offset + 1]
            summary = self._summaries.get(message) or self._summarise(message, index)
            unusual_calls = summary.has_misplaced or not _are_ordinary(after.calls)
            checks = summary.turn_checks
            if unusual_calls or after.changes or index == 0:
                checks = self._memo.turn_checks[summary.names | _events(index, after, unusual_calls)]
            raised = self._of_message(message, index) if summary.has_problems else []
            if checks:
                site = TurnSite(
                    setting=self._setting,
                    messages=prompt.request.messages,
                    message=message,
                    index=index,
                    before=steps[offset],
                    after=after,
                    next=messages[offset + 1] if offset + 1 < len(messages) else None,
                )
                raised += _run(checks, site)
            if raised or unusual_calls:
                scan = _extended(scan, raised, loose_ends_at(message, index, after.calls))
            yield scan

    def _summarise(self, message: Message, index: int) -> _Summary:
        names = {message.role, *message.types}
        if message.blocks and message.blocks[-1].type == "thinking":
            names.add(context.ENDS_IN_THINKING)
        if message.role == "assistant" and self._setting.replies.may_be_altered(message):
            names.add(context.ALTERED_REPLY)
        summary = self._summaries[message] = _Summary(
            has_problems=bool(self._of_message(message, index)),
            has_misplaced=any(is_misplaced(message, kind) for kind in message.types),
            names=frozenset(names),
            turn_checks=self._memo.turn_checks[frozenset(names)],
        )
        return summary

    def _of_message(self, message: Message, index: int) -> list[_Raised]:
        setting = self._setting
        checks = self._memo.message_checks[message.types | {message.role}]
        raised = _run(checks, MessageSite(setting, message, index))
        for n, block in enumerate(message.blocks):
            path = ("messages", index, "content", n)
            site = BlockSite(setting=setting, message=message, block=block, path=path)
            raised += _run(self._memo.block_checks[frozenset([block.type])], site)
            if block.type == "tool_addition" and (tool := as_object(dig(block.fields, "tool", "definition"))):
                raised += _run(
                    book.TOOL_CHECKS, ToolSite(setting=setting, tool=tool, path=(*path, "tool", "definition"))
                )
        return raised


def _are_ordinary(calls: Calls) -> bool:
    """Whether a message's calls are new, and its results answer the model's direct calls to plain tools in time."""
    if calls.abandoned or calls.repeats:
        return False
    for answer in calls.answers.values():
        if answer.pairing != "first" or answer.call is None:
            return False
        call = answer.call.block.fields
        if "toolset_name" in call or ("caller" in call and dig(call, "caller", "tool_id")):
            return False
    return True


def _events(index: int, after: Step, unusual_calls: bool) -> set[str]:
    happened = {
        context.FIRST_MESSAGE: index == 0,
        context.TOOLS_CHANGE: bool(after.changes),
        context.UNUSUAL_CALLS: unusual_calls,
    }
    return {event for event in happened if happened[event]}


def _extended(scan: _Scan, raised: list[_Raised], loose_ends: Iterable[LooseEnd]) -> _Scan:
    all_raised = scan.raised
    for item in raised:
        all_raised = LinkedList(item, all_raised)
    all_ends = scan.loose_ends
    for end in loose_ends:
        all_ends = LinkedList(end, all_ends)
    return _Scan(raised=all_raised, loose_ends=all_ends)


def _loose_ends(scan: _Scan, prompt: Prompt, setting: Setting) -> LooseEnds:
    ends = to_list(scan.loose_ends)
    step = prompt.step
    # Such a request stops within the assistant's turn, before any result is due.
    turn_goes_on = step.speaker == "assistant" and (setting.counting or setting.open_ended)
    if not turn_goes_on:
        ends += [LooseEnd(kind="call", path=call.path, block=call.block) for call in step.calls.waiting.values()]
    return LooseEnds(ends)


def _of_request(site: RequestSite, memo: _Memo, in_parts: list[_Raised]) -> list[_Raised]:
    names = site.request.fields.keys() & PARAMETERS.keys()
    names.update(site.prompt.features)
    if site.prompt.features:
        names.add(context.FEATURES)
    if in_parts:
        names.add(context.FAULTY_PARTS)
    if site.loose_ends:
        names.add(context.LOOSE_ENDS)
    if site.lost:
        names.add(context.LOST_THINKING)
    if site.prompt.explicit or "cache_control" in site.request.fields:
        names.add(context.MARKERS)
    return _run(memo.request_checks[frozenset(names)], site)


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
    )


def in_order(findings: list[Finding]) -> list[Finding]:
    """Errors first, and otherwise as they stand in the prompt."""
    return sorted(findings, key=lambda finding: (RANKS[finding.severity], prompt_order(finding.path)))


def _is_settled(raised: _Raised, thread: Thread) -> bool:
    """The API does not judge a thread's stored turns again, though their calls still need results."""
    if raised.rule in pairing.family.rules:
        return False
    index = index_in("messages", raised.problem.path)
    return index is not None and index < thread.stored


def check(
    prompt: Prompt, lost: list[Lost] | None = None, ignore: Collection[str] = (), thread: Thread | None = None
) -> list[Finding]:
    """The findings, errors first.

    `lost` is the thinking that the conversation's history shows to be invalid. `thread` is what the request continues,
    if it is a thread's continuation or was rebuilt from one.
    """
    request = prompt.request
    setting = Setting.of(prompt)
    memo = request.analysis.memo(_Memo)
    checker = memo.checker(setting)
    scan = checker.of_messages(prompt)
    site = RequestSite(
        setting=setting,
        request=request,
        prompt=prompt,
        loose_ends=_loose_ends(scan, prompt, setting),
        lost=lost or [],
        thread=thread,
    )
    in_parts = checker.of_fields(request) + to_list(scan.raised)
    raised = _of_request(site, memo, in_parts) + in_parts
    if thread and not request.continues_thread:
        raised = [item for item in raised if not _is_settled(item, thread)]
    if not raised:
        return []
    findings = without_symptoms([finding_of(rule, problem, request) for rule, problem in raised], ignore)
    return in_order(findings)


def check_unlogged(request: Request, origins: Origins, ignore: Collection[str]) -> list[Finding]:
    """For a request that is in no log, with any thinking that it invalidates."""
    prompt = Prompt(request)
    return check(prompt, origins.lost(prompt), ignore)


def check_continuation(continuation: Request, thread: Thread, ignore: Collection[str]) -> list[Finding]:
    """The findings that no longer show once the continuation has been rebuilt into a whole request."""
    findings = check(Prompt(continuation), None, ignore, thread)
    own = [finding for finding in findings if finding.rule in threads.family.rules or finding.path == ("thread",)]
    return [replace(finding, fix=None) for finding in own]  # a fix would be applied to the whole request


def errors(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]
