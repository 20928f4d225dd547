"""Leaves out the findings that could be false, because they depend on a value for which a placeholder stands."""

from inspector.api.path import Path, index_in
from inspector.api.placeholders import Placeholder
from inspector.api.request import Request
from inspector.rules.families import (
    breakpoints,
    built_in_tools,
    call_blocks,
    cautions,
    compaction,
    effort,
    mcp,
    pairing,
    parameters,
    placement,
    reminders,
    results,
    shape,
    support,
    thinking,
    threads,
    tool_changes,
    tool_definitions,
)
from inspector.rules.rule import Finding, Rule

# What a placeholder leaves open elsewhere in the request, by what it stands for.
_OF_CACHING = frozenset({breakpoints.breakpoints_below_minimum, cautions.system_without_breakpoint})
_OF_CALLS = frozenset(
    {*pairing.family.rules, *call_blocks.family.rules, *results.family.rules, cautions.deferred_tool_unreachable}
)
_OF_TOOLS = _OF_CALLS.union(
    *(module.family.rules for module in (tool_definitions, built_in_tools, tool_changes, mcp, cautions))
)
_OF_HISTORY = _OF_TOOLS.union(*(module.family.rules for module in (compaction, threads, effort)))
_OF_SETTINGS = frozenset().union(*(module.family.rules for module in (thinking, effort, parameters, cautions)))
_OF_ORDER = frozenset({*placement.family.rules, *reminders.family.rules})
_OF_BETAS = frozenset({support.missing_beta, support.betas_needed, cautions.deferred_tool_unreachable})
_LEFT_OPEN: dict[str | int, frozenset[Rule]] = {
    "betas": _OF_BETAS,
    **dict.fromkeys(("tools", "mcp_servers", "container"), _OF_TOOLS),
    **dict.fromkeys(("thinking", "output_config", "cache_control"), _OF_SETTINGS),
    "thread": _OF_HISTORY | _OF_ORDER,
}
_BLOCK = ("messages", 0, "content", 0)
_TEXTS = ("text", "description", "data", "title")  # fields whose value decides nothing elsewhere


def without_doubtful(findings: list[Finding], request: Request) -> list[Finding]:
    """The findings that hold whatever the placeholders stand for."""
    unknowns = [finding.subject for finding in findings if isinstance(finding.subject, Placeholder)]
    if not unknowns:
        return findings
    open_rules = _OF_CACHING.union(*{_left_open_by(unknown, request) for unknown in unknowns})
    places = {_extent(unknown) for unknown in unknowns}
    holders = {unknown.path[:length] for unknown in unknowns for length in range(1, len(unknown.path))}
    vague_turns = {unknown.path[1] for unknown in unknowns if _hides_turn(unknown, request)}

    def is_doubtful(finding: Finding) -> bool:
        path = finding.path
        index = index_in("messages", path)
        if finding.rule in open_rules or any(path[:length] in places for length in range(1, len(path) + 1)):
            return True
        if index is None:
            return () in places or path in holders
        if finding.rule in _OF_ORDER:
            return not vague_turns.isdisjoint((index - 1, index, index + 1))
        return path in holders and (index in vague_turns or finding.rule not in support.family.rules)

    return [finding for finding in findings if finding.rule is shape.placeholder or not is_doubtful(finding)]


def _extent(unknown: Placeholder) -> Path:
    """The part of the request of which it hides what it is. With its `type` or some fields, that is a whole object."""
    if unknown.is_spread or (unknown.path[-1] == "type" and len(unknown.path) > 1):
        return unknown.path[:-1]
    return unknown.path


def _hides_turn(unknown: Placeholder, request: Request) -> bool:
    """Whether it hides whose turn a message is, or whether an assistant's turn is paused."""
    if index_in("messages", unknown.path) is None or not unknown.is_whole or len(_extent(unknown)) > len(_BLOCK):
        return False
    role = request.get(*unknown.path[:2], "role")
    return role not in ("user", "system") or unknown.is_spread


def _left_open_by(unknown: Placeholder, request: Request) -> frozenset[Rule]:
    section = unknown.path[0]
    if unknown.path[-1] in _TEXTS:
        return frozenset()
    if unknown.is_spread and len(unknown.path) == 1:
        return _OF_TOOLS | _OF_SETTINGS | _OF_BETAS
    if section != "messages":
        return _LEFT_OPEN.get(section, frozenset())
    if request.get(*unknown.path[:2], "role") in ("user", "assistant"):
        return _OF_CALLS if unknown.is_whole or len(unknown.path) >= len(_BLOCK) else frozenset()
    return _OF_HISTORY if unknown.is_whole else frozenset()
