"""Context editing, compaction and fallbacks."""

from collections.abc import Iterator
from functools import partial

from inspector.api.edits import with_content
from inspector.api.models import Model
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.values import Json, Object, as_list, as_number, as_object, as_text, dig
from inspector.rules.examples import AGAIN, ANSWER, ASK, assistant, case, text, thought
from inspector.rules.families.parameters import too_many_output_tokens
from inspector.rules.fixes.common_fixes import changing, guess, removing, removing_block, setting_to
from inspector.rules.fixes.feature_removal import letting_model_choose, removing_compaction_edit
from inspector.rules.replies import outlasts_fallback
from inspector.rules.rule import Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import BlockSite, ParameterSite, RequestSite, TurnSite

family = Family("Context editing, compaction and fallbacks")

EDITS = ("context_management", "edits")
_REMAINING = ("output_config", "task_budget", "remaining")
_NOT_ASKED_OF_FALLBACKS = ("fallback-list", "task-budget")
_FIRST_FALLBACK_BETA = "server-side-fallback-2026-06-01"
_SECOND_FALLBACK_BETA = "server-side-fallback-2026-07-01"  # with it, a fallback uses its default for what it lacks

_CLEAR_THINKING = {"type": "clear_thinking_20251015"}
_CLEAR_RESULTS = {"type": "clear_tool_uses_20250919"}
_SUMMARY = assistant({"type": "compaction", "content": "The pass is open.", "signature": "c2lnbmVkIHN1bW1hcnk="})
_SUMMARIZE = {"type": "summarize"}
_FALLBACK = {"type": "fallback", "from": {"model": "first"}, "to": {"model": "second"}}


def _to_front(edits: Json, edit: Object) -> list[Json]:
    return [edit, *(other for other in as_list(edits) if other != edit)]


def _judge_clear_thinking(edit: Object, path: Path, site: ParameterSite) -> Problems:
    if site.setting.thinking_off:
        api_message = f"`{edit['type']}` strategy requires `thinking` to be enabled or adaptive"
        yield Problem(
            path, "`clear_thinking` needs thinking to be on.", api_message, fix=removing(path, "remove the edit")
        )
    elif dig(edit, "keep", "value") == 0:
        fix = setting_to((*path, "keep", "value"), 1, "keep one turn")
        yield Problem(path, "`clear_thinking` must keep at least one turn.", fix=fix)
    elif path[-1] != 0:
        fix = changing(EDITS, partial(_to_front, edit=edit), "move it to the front")
        yield Problem(path, "`clear_thinking` must be the first edit.", fix=fix)


@family.parameter(
    "context_management",
    failing=case(context_management={"edits": [_CLEAR_RESULTS, _CLEAR_THINKING]}),
    also_failing=[
        case(context_management={"edits": [_CLEAR_THINKING]}, on=lambda model: model.default_thinking == "disabled"),
        case(
            context_management={
                "edits": [{"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 9}}]
            }
        ),
    ],
    passing=case(context_management={"edits": [_CLEAR_THINKING, _CLEAR_RESULTS]}),
)
def context_edit(site: ParameterSite) -> Problems:
    """`clear_thinking` comes first among the context edits, keeps at least one turn, and needs thinking to be on. A
    compaction threshold is at least 50,000 tokens."""
    least = site.setting.catalog.limits["compaction_trigger"]
    for n, edit in enumerate(map(as_object, as_list(dig(site.value, "edits")))):
        path = (*EDITS, n)
        kind = as_text(edit.get("type"))
        trigger = as_number(dig(edit, "trigger", "value"))
        if kind.startswith("clear_thinking"):
            yield from _judge_clear_thinking(edit, path, site)
        elif kind.startswith("compact_") and trigger is not None and trigger < least:
            fix = setting_to((*path, "trigger", "value"), least, f"make it {least}")
            yield Problem(
                path, "The compaction threshold is too low.", f"trigger.value must be at least {least}", fix=fix
            )


def _from_summary(request: Request, path: Path) -> Request:
    index = int(path[1])
    blocks = request.messages[index].blocks[int(path[3]) :]
    return with_content(request, index, [block.value for block in blocks]).spliced(0, index)


@family.turn("compaction", failing=case(ASK, _SUMMARY, AGAIN), passing=case(_SUMMARY, AGAIN))
def compaction_block(site: TurnSite) -> Problems:
    """A signed summary, from compaction on demand, must be the conversation's very first block and its only summary. It
    replaces what it summarises. No summary can be an empty string."""
    earlier = site.before.compaction
    for n, block in enumerate(site.message.blocks):
        if block.type != "compaction":
            continue
        path = site.block_path(n)
        fix = guess(Fix("remove what comes before it", partial(_from_summary, path=path)))
        if block.fields.get("content") == "":
            fix = guess(removing_block(path, "remove the block"), unless=not block.fields.get("tool_changes"))
            yield Problem(path, "A summary cannot be an empty string.", fix=fix)
        elif block.signature and earlier and earlier.block.signature:
            message = "There is already a summary before this one."
            yield Problem(path, message, error_code="compaction_block_ambiguous", fix=fix)
        elif block.signature and site.message.role == "system":
            message = "A signed summary goes in a user or an assistant message."
            fix = setting_to((*site.path, "role"), "assistant", "make the message the assistant's")
            fix = guess(fix, unless=len(site.message.blocks) == 1)
            yield Problem(path, message, error_code="compaction_block_misplaced", fix=fix)
        elif block.signature and (site.before.speaker or n):
            message = "A signed summary must be the first block: remove the messages that it summarises."
            yield Problem(path, message, error_code="compaction_block_misplaced", fix=fix)


def _conflicts_with_summarising(site: RequestSite) -> Problems:
    request = site.request
    used = site.prompt.features
    paths: list[Path] = [(key,) for key in ("context_management", "stop_sequences") if request.get(key)]
    paths += [used[name] for name in ("output-format", "forced-tool") if name in used]
    for path in paths:
        fix = letting_model_choose(request) if path == ("tool_choice",) else guess(removing(path))
        yield Problem(path, f"A request for a summary cannot have this `{path[-1]}`.", fix=fix)
    if "async-result" in used:
        yield Problem(("compaction",), "A conversation with a running or late result cannot be summarised on demand.")
    last = site.prompt.step.spoken
    if last is None and request.messages:
        message = "There is no user or assistant turn to summarise."
        yield Problem(("compaction",), message, error_code="compaction_nothing_to_summarize")
    elif last and (last.is_paused or site.prompt.step.calls.server):
        message = "A paused turn must finish before it is summarised."
        yield Problem(("compaction",), message, error_code="compaction_incomplete_turn")


@family.request(
    "compaction",
    failing=case(ASK, ANSWER, compaction=_SUMMARIZE, stop_sequences=["END"]),
    passing=case(ASK, ANSWER, compaction=_SUMMARIZE),
)
def compaction_conflict(site: RequestSite) -> Problems:
    """A request for a summary takes no context edits, stop sequences, output format, forced tool or async results. It
    cannot end in an unfinished turn. A signed summary excludes threshold compaction. Neither the request for one nor a
    request that holds one can say how much of a task budget remains."""
    summarises = bool(site.request.get("compaction")) and not site.setting.counting
    summary = site.prompt.step.compaction
    holds_summary = summary is not None and bool(summary.block.signature)
    if summarises:
        yield from _conflicts_with_summarising(site)
    elif holds_summary and site.prompt.features.get("threshold-compaction") == EDITS[:1]:
        yield Problem(
            EDITS, "Threshold compaction cannot be used after a signed summary.", fix=removing_compaction_edit()
        )
    if (summarises or holds_summary) and site.request.get(*_REMAINING) is not None:
        yield Problem(
            _REMAINING, "`remaining` cannot be set with compaction on demand.", fix=guess(removing(_REMAINING))
        )


@family.block(
    "fallback",
    severity="warning",
    failing=case(ASK, assistant(thought(), _FALLBACK, text("Yes.")), AGAIN),
    passing=case(ASK, assistant(_FALLBACK, text("Yes.")), AGAIN),
)
def fallback_leftovers(site: BlockSite) -> Problems:
    """After a fallback to another model, the client should drop the thinking and tool calls from before the `fallback`
    marker. The marker itself stays."""
    before = site.message.blocks[: int(site.path[-1])]
    if not all(outlasts_fallback(block, site.message.blocks) for block in before):
        yield Problem(site.path, "The refusing model's thinking or calls are still before this fallback marker.")


def _judge_overrides(entry: Object, path: Path, model: Model, site: RequestSite) -> Problems:
    """The problems of a fallback's entry, which is judged as if the request were made to its model."""
    max_tokens = entry.get("max_tokens") or site.request.get("max_tokens")
    yield from too_many_output_tokens(max_tokens, (*path, "max_tokens"), model, entry["model"])
    mode = dig(entry, "thinking", "type")
    if mode in ("adaptive", "enabled", "disabled", "between_tools") and mode not in model.thinking:
        message = f"{model.id} does not take thinking of type {mode}."
        yield Problem((*path, "thinking"), message, fix=guess(removing((*path, "thinking"))))
    effort = as_text(dig(entry, "output_config", "effort"))
    if effort and effort not in model.efforts:
        effort_path = (*path, "output_config", "effort")
        yield Problem(effort_path, f"{model.id} has no effort level {effort}.", fix=guess(removing(effort_path)))
    for name, title in _unsupported_by(model, entry, site):
        message = f"The request must suit its fallbacks too, and {model.id} does not support {title}."
        yield Problem(path, message, severity=error_if(name == "async-tools"))


def _unsupported_by(model: Model, entry: Object, site: RequestSite) -> Iterator[tuple[str, str]]:
    """What a fallback takes over from the request and cannot do: its name, and its title."""
    setting = site.setting
    for name in site.prompt.features:
        feature = setting.catalog.features[name]
        if name not in _NOT_ASKED_OF_FALLBACKS and model.lacks_feature(name, feature):
            yield name, feature.title
    for tool in site.prompt.declared.section.blocks:
        if tool.type in model.rejected_tools:
            yield tool.type, tool.type
    if not setting.sends_beta(_FIRST_FALLBACK_BETA) or setting.sends_beta(_SECOND_FALLBACK_BETA):
        return
    mode = as_text(site.request.get("thinking", "type"))
    if mode and "thinking" not in entry and mode not in model.thinking:
        yield "thinking", f"thinking of type {mode}"
    effort = as_text(site.request.get("output_config", "effort"))
    if effort and "output_config" not in entry and effort not in model.efforts:
        yield "effort", f"the effort level {effort}"


@family.request("fallbacks", failing=case(fallbacks=[{"model": "other"}] * 2), passing=case(fallbacks="default"))
def fallback_list(site: RequestSite) -> Problems:
    """A list of fallbacks names at most three models, each once, and not the request's own. Each entry must suit its
    model. A request that redeems a fallback credit has no fallbacks."""
    request = site.request
    if request.get("fallbacks") and request.get("fallback_credit_token"):
        message = "`fallbacks` cannot be combined with `fallback_credit_token`."
        yield Problem(("fallbacks",), message, fix=guess(removing(("fallbacks",))))
    entries = as_list(request.get("fallbacks"))
    most = site.setting.catalog.limits["fallbacks"]
    if len(entries) > most:
        fix = guess(setting_to(("fallbacks",), entries[:most], f"keep the first {most}"))
        yield Problem(("fallbacks",), f"There can be at most {most} fallbacks.", fix=fix)
    tried = [request.model_id]
    for n, entry in enumerate(map(as_object, entries[:most])):
        path = ("fallbacks", n)
        name = as_text(entry.get("model"))
        model = request.pool.model(name)
        if name and name in tried:
            fix = guess(removing(path, "remove this entry"), unless=entry.keys() == {"model"})
            yield Problem(path, f"{name} has already been tried by then.", fix=fix)
        elif model:
            yield from _judge_overrides(entry, path, model, site)
        tried.append(name)
