"""Context editing, compaction and fallbacks."""

from inspector.api.message import THINKING, Block
from inspector.api.path import Path
from inspector.api.request import edits_of
from inspector.api.values import as_list, as_number, as_text, dig
from inspector.rules.context import At, Context
from inspector.rules.examples import AGAIN, ANSWER, ASK, assistant, case, text, thought
from inspector.rules.rule import Family, Problem, Problems, setting_to

family = Family("Context editing, compaction and fallbacks")

_EDITS = ("context_management", "edits")
_CLEAR_THINKING, _CLEAR_RESULTS = {"type": "clear_thinking_20251015"}, {"type": "clear_tool_uses_20250919"}
_SUMMARY = assistant({"type": "compaction", "content": "The pass is open.", "signature": "c2lnbmVkIHN1bW1hcnk="})
_SUMMARIZE = {"type": "summarize"}
_FALLBACK = {"type": "fallback", "from": {"model": "first"}, "to": {"model": "second"}}


@family.rule(
    "request",
    failing=case(context_management={"edits": [_CLEAR_RESULTS, _CLEAR_THINKING]}),
    passing=case(context_management={"edits": [_CLEAR_THINKING, _CLEAR_RESULTS]}),
)
def context_edit(context: Context) -> Problems:
    """`clear_thinking` comes first among the edits, keeps at least one turn, and needs thinking to be on. A compaction
    threshold is at least 50,000 tokens."""
    least, written = context.request.catalog.limits["compaction_trigger"], as_list(context.request.get(*_EDITS))
    for n, edit in enumerate(edits_of(context.request)):
        kind, path, trigger = as_text(edit.get("type")), (*_EDITS, n), as_number(dig(edit, "trigger", "value"))
        if kind.startswith("compact_") and trigger is not None and trigger < least:
            fix = setting_to((*path, "trigger", "value"), least, f"make it {least}")
            yield Problem(
                path, "The compaction threshold is too low.", f"trigger.value must be at least {least}", fix=fix
            )
        if not kind.startswith("clear_thinking"):
            continue
        if n:
            fix = setting_to(_EDITS, [edit, *written[:n], *written[n + 1 :]], "move it to the front")
            yield Problem(path, "`clear_thinking` must be the first edit.", fix=fix)
        if dig(edit, "keep", "value") == 0:
            yield Problem(path, "`clear_thinking` must keep at least one turn.")
        if context.setting.thinking_off:
            api = f"`{kind}` strategy requires `thinking` to be enabled or adaptive"
            yield Problem(path, "`clear_thinking` needs thinking to be on.", api)


@family.rule("block", "compaction", failing=case(ASK, _SUMMARY, AGAIN), passing=case(_SUMMARY, AGAIN))
def compaction_block(at: At, block: Block, path: Path) -> Problems:
    """A signed summary, from compaction on demand, replaces what it summarises: it is the conversation's very first
    block, and the only summary. No summary can be an empty string."""
    if block.fields.get("content") == "":
        yield Problem(path, "A summary cannot be an empty string.")
    elif block.signature and at.before.compaction and at.before.compaction.block.signature:
        yield Problem(path, "There is already a summary before this one.", None, "compaction_block_ambiguous")
    elif block.signature and (at.before.speaker or path[-1] or at.message.role == "system"):
        message = "A signed summary must be the first block: remove the messages that it summarises."
        yield Problem(path, message, None, "compaction_block_misplaced")


@family.rule(
    "request",
    failing=case(ASK, ANSWER, compaction=_SUMMARIZE, stop_sequences=["END"]),
    passing=case(ASK, ANSWER, compaction=_SUMMARIZE),
)
def compaction_conflict(context: Context) -> Problems:
    """A request for a summary takes no context edits, stop sequences, output format or forced tool, and cannot end in
    an unfinished turn. A signed summary excludes threshold compaction."""
    request, step, used = context.request, context.prompt.step, context.prompt.features
    if request.get("compaction") and not context.setting.counting:
        paths = [(key,) for key in ("context_management", "stop_sequences") if request.get(key)]
        for path in (*paths, *(used[name] for name in ("output-format", "forced-tool") if name in used)):
            yield Problem(path, f"A request for a summary cannot have this `{path[-1]}`.")
        if step.spoken and step.spoken.is_paused:
            message = "A paused turn must finish before it is summarised."
            yield Problem(("compaction",), message, None, "compaction_incomplete_turn")
    if step.compaction and step.compaction.block.signature and used.get("threshold-compaction") == _EDITS[:1]:
        yield Problem(_EDITS, "Threshold compaction cannot be used after a signed summary.")


@family.rule(
    "block",
    "fallback",
    severity="warning",
    failing=case(ASK, assistant(thought(), _FALLBACK, text("Yes.")), AGAIN),
    passing=case(ASK, assistant(_FALLBACK, text("Yes.")), AGAIN),
)
def fallback_leftovers(at: At, block: Block, path: Path) -> Problems:
    """When a turn fell back to another model, the client should drop the first model's thinking and tool calls from
    before the marker. The marker itself stays."""
    if any(earlier.type in THINKING | {"tool_use"} for earlier in at.message.blocks[: int(path[-1])]):
        yield Problem(path, "The refusing model's thinking or calls are still before this fallback marker.")


@family.rule("request", failing=case(fallbacks=[{"model": "other"}] * 2), passing=case())
def fallback_list(context: Context) -> Problems:
    """A list of fallbacks names at most three models, each once, and not the request's own."""
    names = [as_text(dig(entry, "model")) for entry in as_list(context.request.get("fallbacks"))]
    if len(names) > (most := context.request.catalog.limits["fallbacks"]):
        yield Problem(("fallbacks",), f"There can be at most {most} fallbacks.")
    for n, name in enumerate(names[:most]):
        if name and name in (context.request.model_id, *names[:n]):
            yield Problem(("fallbacks", n), f"{name} has already been tried by then.")
