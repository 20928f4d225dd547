"""Every rule, by name, in the order of the manual."""

from difflib import get_close_matches

from inspector.base.errors import InputError
from inspector.rules.families import (
    breakpoints,
    built_in_tools,
    call_blocks,
    cautions,
    compaction,
    content,
    effort,
    logged,
    mcp,
    media,
    pairing,
    parameters,
    placement,
    reminders,
    results,
    schemas,
    shape,
    strict_schemas,
    support,
    thinking,
    threads,
    tool_changes,
    tool_definitions,
)
from inspector.rules.rule import Rule
from inspector.rules.troubles import endings, tool_use, way_back

_FAMILIES = (
    placement.family,
    reminders.family,
    effort.family,
    tool_changes.family,
    mcp.family,
    cautions.family,
    support.family,
    breakpoints.family,
    pairing.family,
    call_blocks.family,
    results.family,
    tool_definitions.family,
    built_in_tools.family,
    schemas.family,
    strict_schemas.family,
    thinking.family,
    content.family,
    shape.family,
    parameters.family,
    media.family,
    compaction.family,
    threads.family,
    logged.family,
    way_back.family,
    endings.family,
    tool_use.family,
)

RULES: dict[str, Rule] = {rule.name: rule for family in _FAMILIES for rule in family.rules}

SETTING_CHECKS = tuple(check for family in _FAMILIES for check in family.setting.checks)
PARAMETER_CHECKS = tuple(check for family in _FAMILIES for check in family.parameter.checks)
TOOL_CHECKS = tuple(check for family in _FAMILIES for check in family.tool.checks)
MESSAGE_CHECKS = tuple(check for family in _FAMILIES for check in family.message.checks)
BLOCK_CHECKS = tuple(check for family in _FAMILIES for check in family.block.checks)
TURN_CHECKS = tuple(check for family in _FAMILIES for check in family.turn.checks)
REQUEST_CHECKS = tuple(check for family in _FAMILIES for check in family.request.checks)
ANSWER_CHECKS = tuple(check for family in _FAMILIES for check in family.answer.checks)
RUN_CHECKS = tuple(check for family in _FAMILIES for check in family.run.checks)


def rule_named(name: str) -> Rule:
    if name in RULES:
        return RULES[name]
    close = get_close_matches(name, RULES, n=1)
    hint = f"did you mean {close[0]}?" if close else "`inspector rules` lists them"
    raise InputError(f"there is no rule named {name}; {hint}")
