"""Runs the rules on the parts of a request, and keeps what each found for as long as its site is the same."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec import Struct

from inspector.api.message import Message, Part
from inspector.api.path import Path
from inspector.api.request import LISTED, Request
from inspector.base.sharing import LinkedList, SharedList
from inspector.base.values import Json, as_list, as_object, dig
from inspector.prompt.calls import Calls
from inspector.prompt.prompt import Prompt
from inspector.prompt.resume import PrefixMemo
from inspector.prompt.steps import Step
from inspector.rules import registry, sites
from inspector.rules.replies import RecordedReplies
from inspector.rules.rule import Problem, Rule, RuleCheck, Site
from inspector.rules.sites import (
    BlockSite,
    MessageSite,
    ParameterSite,
    RuleContext,
    ToolSite,
    TurnSite,
)
from inspector.rules.unpaired import Unpaired, is_misplaced, unpaired_at

_QUICKLY_SCANNED = 64  # messages, which take no longer to scan than to find an earlier scan of


class RuleProblem(NamedTuple):
    rule: Rule
    problem: Problem


class _Selector(dict[frozenset[str], tuple[RuleCheck[Site], ...]]):
    """Gives the checks of one scope that apply to a set of names."""

    def __init__(self, checks: tuple[RuleCheck[Site], ...]) -> None:
        self._checks = checks

    def __missing__(self, names: frozenset[str]) -> tuple[RuleCheck[Site], ...]:
        self[names] = tuple(check for check in self._checks if not check.only or check.only & names)
        return self[names]


def run_checks(checks: Iterable[RuleCheck[Site]], site: Site) -> list[RuleProblem]:
    return [RuleProblem(check.rule, problem) for check in checks for problem in check.run(site)]


class _Summary(Struct, frozen=True):
    """What a message comes to by itself, wherever it stands."""

    has_problems: bool
    has_misplaced: bool  # a call or a result in a message of the wrong role
    names: frozenset[str]  # by which turn rules apply to it
    turn_checks: tuple[RuleCheck[TurnSite], ...]


class Scan(Struct, frozen=True):
    """What the messages up to one have come to."""

    raised: LinkedList[RuleProblem] | None = None
    unpaired: LinkedList[Unpaired] | None = None


class _Scans(PrefixMemo[Scan]):
    """The scans of an analysis's conversations."""


class RuleMemo:
    """What an analysis's rules have found so far."""

    def __init__(self) -> None:
        self.parameter_checks = _Selector(registry.PARAMETER_CHECKS)
        self.message_checks = _Selector(registry.MESSAGE_CHECKS)
        self.block_checks = _Selector(registry.BLOCK_CHECKS)
        self.turn_checks = _Selector(registry.TURN_CHECKS)
        self.request_checks = _Selector(registry.REQUEST_CHECKS)
        self._checkers: dict[RuleContext, PartChecker] = {}

    def checker(self, setting: RuleContext) -> "PartChecker":
        checker = self._checkers.get(setting)
        if checker is None:
            checker = self._checkers[setting] = PartChecker(setting, self)
        return checker


class PartChecker:
    """Checks the parts of requests that have one setting. It forgets a part once no request holds it."""

    def __init__(self, setting: RuleContext, memo: RuleMemo) -> None:
        self._setting = setting
        self._memo = memo
        self._of_setting = run_checks(registry.SETTING_CHECKS, setting)
        self._of_parts: WeakKeyDictionary[Part, dict[str, list[RuleProblem]]] = WeakKeyDictionary()
        self._summaries: WeakKeyDictionary[Message, _Summary] = WeakKeyDictionary()

    def of_fields(self, request: Request) -> list[RuleProblem]:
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

    def _of_parameter(self, name: str, part: Part) -> list[RuleProblem]:
        checks = self._memo.parameter_checks[frozenset([name])]
        raised = run_checks(checks, ParameterSite(self._setting, name, part))
        if name == "tools":
            for n, definition in enumerate(as_list(part.value)):
                raised += self._of_tool(definition, ("tools", n))
        return raised

    def of_messages(self, prompt: Prompt, replies: RecordedReplies) -> Scan:
        request = prompt.request
        if len(request.messages) <= _QUICKLY_SCANNED:
            scans = [Scan(), *self._scan_on(Scan(), 0, prompt, replies)]
            return scans[-1]

        def finish(known: SharedList[Scan]) -> SharedList[Scan]:
            settled = known.prefix(len(known) - 1)  # the last shared message may have a new neighbour
            scan = settled[-1] if settled else Scan()
            return settled.extended(self._scan_on(scan, len(settled), prompt, replies))

        return request.pool.memo(_Scans).resumed((self, prompt.declared, replies.key), request, finish)[-1]

    def _scan_on(self, scan: Scan, start: int, prompt: Prompt, replies: RecordedReplies) -> Iterator[Scan]:
        """A scan for each message from `start` on. For an ordinary one that was seen before, no rule runs."""
        messages = prompt.request.messages[start:]
        steps = prompt.steps[start:]
        for offset, message in enumerate(messages):
            index = start + offset
            after = steps[offset + 1]
            summary = self._summaries.get(message) or self._summarise(message, index, replies)
            unusual_calls = summary.has_misplaced or not _are_ordinary(after.calls)
            checks = summary.turn_checks
            user_again = message.role == "user" == steps[offset].speaker
            if unusual_calls or after.changes or index == 0 or user_again:
                checks = self._memo.turn_checks[summary.names | _events(index, after, unusual_calls, user_again)]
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
                    replies=replies,
                )
                raised += run_checks(checks, site)
            if raised or unusual_calls:
                scan = _extended(scan, raised, unpaired_at(message, index, after.calls))
            yield scan

    def _summarise(self, message: Message, index: int, replies: RecordedReplies) -> _Summary:
        names = {message.role, *message.types}
        if message.blocks and message.blocks[-1].type == "thinking":
            names.add(sites.ENDS_IN_THINKING)
        if message.role == "assistant" and replies.may_be_altered(message):
            names.add(sites.ALTERED_REPLY)
        summary = self._summaries[message] = _Summary(
            has_problems=bool(self._of_message(message, index)),
            has_misplaced=any(is_misplaced(message, kind) for kind in message.types),
            names=frozenset(names),
            turn_checks=self._memo.turn_checks[frozenset(names)],
        )
        return summary

    def _of_message(self, message: Message, index: int) -> list[RuleProblem]:
        setting = self._setting
        checks = self._memo.message_checks[message.types | {message.role}]
        raised = run_checks(checks, MessageSite(setting, message, index))
        for n, block in enumerate(message.blocks):
            path = ("messages", index, "content", n)
            site = BlockSite(setting=setting, message=message, block=block, path=path)
            raised += run_checks(self._memo.block_checks[frozenset([block.type])], site)
            if block.type == "tool_addition":
                inline = ("tool", "definition")
                raised += self._of_tool(dig(block.fields, *inline), (*path, *inline))
        return raised

    def _of_tool(self, definition: Json, path: Path) -> list[RuleProblem]:
        if not as_object(definition):
            return []
        return run_checks(registry.TOOL_CHECKS, ToolSite(setting=self._setting, tool=definition, path=path))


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


def _events(index: int, after: Step, unusual_calls: bool, user_again: bool) -> set[str]:
    happened = {
        sites.FIRST_MESSAGE: index == 0,
        sites.TOOLS_CHANGE: bool(after.changes),
        sites.UNUSUAL_CALLS: unusual_calls,
        sites.USER_AGAIN: user_again,
    }
    return {event for event in happened if happened[event]}


def _extended(scan: Scan, raised: list[RuleProblem], unpaired: Iterable[Unpaired]) -> Scan:
    all_raised = scan.raised
    for item in raised:
        all_raised = LinkedList(item, all_raised)
    all_ends = scan.unpaired
    for end in unpaired:
        all_ends = LinkedList(end, all_ends)
    return Scan(raised=all_raised, unpaired=all_ends)
