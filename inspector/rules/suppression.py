"""One cause, one finding: leaves out the findings that are only another's symptoms."""

from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from inspector.api.path import Path
from inspector.rules.families import (
    breakpoints,
    built_in_tools,
    compaction,
    content,
    effort,
    mcp,
    media,
    pairing,
    parameters,
    placement,
    reminders,
    schemas,
    shape,
    strict_schemas,
    support,
    thinking,
    threads,
    tool_changes,
)
from inspector.rules.incremental import RuleProblem
from inspector.rules.names import meant_field
from inspector.rules.rule import RANKS, Finding, Problem, Rule
from inspector.rules.troubles import way_back

# The comparison with the SDK's types notices much that another rule explains better.
_BY_TYPES = frozenset(
    {
        shape.request_shape,
        shape.tool_shape,
        shape.message_shape,
        shape.block_shape,
        shape.unknown_parameter,
        shape.unknown_value,
        shape.unknown_tool_option,
        shape.unknown_content,
    }
)
_KNOW_BETTER = (
    breakpoints.breakpoint_form,
    breakpoints.breakpoint_on_block,
    built_in_tools.toolset_options,
    effort.effort_level,
    effort.message_effort_level,
    effort.message_output_config,
    mcp.mcp_server,
    media.document_data,
    media.image_data,
    parameters.counting_parameter,
    placement.system_content,
    reminders.clear_at_role,
    reminders.clear_at_value,
    schemas.input_schema,
    strict_schemas.output_schema,
    content.system_prompt_content,
    thinking.thinking_budget,
    thinking.thinking_option,
    thinking.thinking_signature,
    threads.thread_continuation,
    tool_changes.tool_change_form,
)
# Where a feature is lacking altogether, how it is used no longer matters.
_OF_ITS_USE = frozenset(
    {
        *placement.family.rules,
        *reminders.family.rules,
        *effort.family.rules,
        *compaction.family.rules,
        built_in_tools.skills_without_code,
        content.prefill_ends_in_space,
        support.missing_beta,
        support.unsupported_by_model,
        support.unsupported_by_platform,
    }
)

# What is wrong with a request that has lost a reply, or a part of one.
_OF_A_LOSS = frozenset(
    {
        content.blank_text,
        pairing.orphan_result,
        pairing.server_call_unpaired,
        placement.system_before_user,
        shape.block_shape,
        shape.message_shape,
        support.missing_beta,
        thinking.thinking_signature,
    }
)

# A finding of the first rule explains those of the others at its place or within it.
_EXPLAINS: dict[Rule, frozenset[Rule]] = {
    **dict.fromkeys(_KNOW_BETTER, _BY_TYPES),
    support.unsupported_by_model: _OF_ITS_USE,
    support.unsupported_by_platform: _OF_ITS_USE,
    parameters.sampling: frozenset({parameters.sampling_in_new_version}),
    pairing.orphan_result: frozenset({shape.block_shape}),
    content.blank_text: frozenset({breakpoints.breakpoint_on_block}),
    content.block_in_wrong_role: frozenset({thinking.thinking_signature}),
    built_in_tools.tool_type_unsupported: frozenset({support.missing_beta}),
}


def with_losses_as_causes(raised: list[RuleProblem], ignore: Collection[str]) -> list[RuleProblem]:
    """The problems, with each loss of a reply in the place of the errors that follow from it.

    The loss takes the API's words for them, so that a recorded refusal is put down to it too.
    """
    losses = [item for item in raised if item.problem.symptoms and item.rule.name not in ignore]
    if not losses:
        return raised
    by_place = {place: loss for loss in losses for place in loss.problem.symptoms}
    first_errors: dict[int, Problem] = {}  # by the identity of the loss
    kept = []
    for item in raised:
        path = item.problem.path
        cause = next((by_place[path[:n]] for n in range(len(path) + 1) if path[:n] in by_place), None)
        if cause is None or item.rule not in _OF_A_LOSS:
            kept.append(item)
        elif (item.problem.severity or item.rule.severity) == "error":
            first_errors.setdefault(id(cause), item.problem)
    return [_as_cause(item, first_errors[id(item)]) if id(item) in first_errors else item for item in kept]


def _as_cause(loss: RuleProblem, error: Problem) -> RuleProblem:
    problem = loss.problem
    if (problem.severity or loss.rule.severity) != "error":
        problem = replace(problem, message=f"{problem.message} The API refuses what is left: {error.message}")
    problem = replace(problem, severity="error", api_message=error.api_message or problem.api_message)
    return RuleProblem(loss.rule, problem)


def without_symptoms(findings: list[Finding], ignore: Collection[str]) -> list[Finding]:
    """The findings that no other explains.

    A cause that is ignored silences the general rules that only repeat it, but hides no other fault.
    """
    heeded = [finding for finding in findings if finding.rule.name not in ignore]
    causes: dict[Path, list[Finding]] = defaultdict(list)
    for finding in findings:
        is_heeded = finding.rule.name not in ignore
        if finding.rule is shape.another_api and is_heeded:
            return [finding]
        if finding.rule in _EXPLAINS and (is_heeded or finding.rule in _KNOW_BETTER):
            causes[finding.path].append(finding)
    unexplained = [finding for finding in heeded if not _is_explained(finding, causes)]
    return _with_habits_joined(_without_misnamed(unexplained))


def _without_misnamed(findings: list[Finding]) -> list[Finding]:
    """The findings without those of unknown parameters that the finding for a missing one already names."""
    missing = [str(finding.path[0]) for finding in findings if finding.subject is shape.MISSING]
    if not missing:
        return findings
    return [finding for finding in findings if not _stands_in(finding, missing)]


def _stands_in(finding: Finding, missing: list[str]) -> bool:
    return finding.rule is shape.unknown_parameter and meant_field(str(finding.path[0]), missing) is not None


def _with_habits_joined(findings: list[Finding]) -> list[Finding]:
    """The findings with like alterations of replies joined.

    A client that alters one reply alters them all alike. Where that is no error, the first stands for the rest.
    """
    habits: dict[str, list[Finding]] = defaultdict(list)
    joined = []
    for finding in findings:
        if finding.rule is way_back.reply_altered and finding.severity != "error":
            habits[finding.message].append(finding)
        else:
            joined.append(finding)
    for message, alike in habits.items():
        first = min(alike, key=lambda finding: RANKS[finding.severity])
        if len(alike) > 1:
            first = replace(first, message=f"{message} It is one of {len(alike):,} such replies.")
        joined.append(first)
    return joined


def _is_explained(finding: Finding, causes: dict[Path, list[Finding]]) -> bool:
    for length in range(len(finding.path) + 1):
        for cause in causes.get(finding.path[:length], ()):
            if cause is finding:
                return False  # of two at one place that explain each other, the first stays
            if finding.rule in _EXPLAINS[cause.rule] and RANKS[cause.severity] <= RANKS[finding.severity]:
                return True
    return False
