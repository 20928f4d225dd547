"""The `thinking` setting, and thinking blocks that are sent back."""

from inspector.api.message import THINKING, Block
from inspector.api.models import Model
from inspector.api.path import Path, spell
from inspector.api.values import as_number, as_object, as_text, dig, without
from inspector.rules.context import At, Context
from inspector.rules.examples import AGAIN, ASK, assistant, case, text, thought
from inspector.rules.rule import Family, Fix, Problem, Problems, Severity, removing, setting_to

family = Family("Thinking")

_THOUGHT = (ASK, assistant(thought(), text("Yes.")), AGAIN)
_INSTEAD = ' Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
_REFUSALS = {
    "enabled": f'"thinking.type.enabled" is not supported for this model.{_INSTEAD}',
    "disabled": f'"thinking.type.disabled" is not supported for this model.{_INSTEAD}',
    "adaptive": "adaptive thinking is not supported on this model",
    "between_tools": '"thinking.type.between_tools" is not supported for this model.',
}
_CHANGES = {
    "tools": "The tools have changed",
    "system": "The system prompt has changed",
    "history": "An earlier message has changed",
    "gap": "An earlier thinking block has gone",
}
_BEHAVIOUR = ("thinking", "block_binding", "prefix_mismatch_behavior")
_SHORTEST_SIGNATURE = 4


def _manual(model: Model) -> bool:
    return "enabled" in model.thinking and "adaptive" not in model.thinking


def _budget(tokens: int) -> dict[str, object]:
    return {"type": "enabled", "budget_tokens": tokens}


@family.rule("request", failing=case(thinking=_budget(2048)), passing=case(thinking={"type": "adaptive"}))
def thinking_mode(context: Context) -> Problems:
    """Each model takes only some values of `thinking.type`. The newest think adaptively, always, and are steered by
    effort instead of a budget."""
    mode, model = as_text(context.request.get("thinking", "type")), context.setting.model
    if model and mode in _REFUSALS and mode not in model.thinking:
        nearest = {"enabled": "adaptive", "disabled": "between_tools", "between_tools": "disabled"}.get(mode)
        options = without(context.request.get("thinking"), "budget_tokens") if nearest == "adaptive" else {}
        fix = (
            setting_to(("thinking",), options | {"type": nearest}, f"use {nearest}")
            if nearest in model.thinking
            else None
        )
        message = f"{model.id} takes thinking of type {' or '.join(model.thinking)}, not {mode}."
        api = model.api_messages.get(mode, _REFUSALS[mode])
        yield Problem(("thinking", "type"), message, api, fix=fix or removing(("thinking",)))


@family.rule(
    "request", failing=case(thinking=_budget(8192), on=_manual), passing=case(thinking=_budget(2048), on=_manual)
)
def thinking_budget(context: Context) -> Problems:
    """A manual budget is at least 1,024 tokens, and less than `max_tokens` unless thinking is interleaved with tool
    calls."""
    request, least, path = (
        context.request,
        context.request.catalog.limits["thinking_budget"],
        ("thinking", "budget_tokens"),
    )
    budget, most = as_number(request.get(*path)), as_number(request.get("max_tokens"))
    if request.get("thinking", "type") != "enabled":
        return
    if budget is None or budget < least:
        api = None if budget is None else f"…Input should be greater than or equal to {least}"
        fix = setting_to(path, least, f"make it {least}")
        yield Problem(path, f"Manual thinking needs a budget of at least {least:,} tokens.", api, fix=fix)
    elif most is not None and budget >= most:
        betas = request.betas
        interleaved = request.get("tools") if betas is None else any("interleaved-thinking" in x for x in betas)
        if not (interleaved and betas):
            api = "`max_tokens` must be greater than `thinking.budget_tokens`. …"
            message = "The thinking budget must be less than `max_tokens`."
            yield Problem(path, message, api, severity="warning" if interleaved else None)


@family.rule(
    "request",
    failing=case(thinking={"type": "adaptive", "budget_tokens": 2048}),
    passing=case(thinking={"type": "adaptive"}),
)
def thinking_option(context: Context) -> Problems:
    """Adaptive thinking has no budget, and thinking that is off has no options at all."""
    thinking = as_object(context.request.get("thinking"))
    mode = thinking.get("type")
    for key, value in thinking.items():
        off = mode in ("disabled", "between_tools") and key != "type"
        if value is not None and (off or (mode, key) == ("adaptive", "budget_tokens")):
            api = f"thinking.{mode}.{key}: Extra inputs are not permitted"
            yield Problem(
                ("thinking", key), f"Thinking of type {mode} has no `{key}`.", api, fix=removing(("thinking", key))
            )


@family.rule(
    "block", *THINKING, failing=case(ASK, assistant(thought("..."), text("Yes.")), AGAIN), passing=case(*_THOUGHT)
)
def thinking_signature(at: At, block: Block, path: Path) -> Problems:
    """The signature, not the text, carries the thinking, so a block goes back exactly as it came. Offline, only an
    empty signature or an obvious stand-in can be told from a real one."""
    field = "signature" if block.type == "thinking" else "data"
    if isinstance(block.fields.get(field), str) and len(block.signature.strip(". …")) < _SHORTEST_SIGNATURE:
        api = f"{spell(path)}: Invalid `{field}` in `{block.type}` block"
        yield Problem(path, f"This thinking block's `{field}` is empty or a stand-in.", api)


@family.rule(
    "message", "assistant", severity="warning", failing=case(ASK, assistant(thought()), AGAIN), passing=case(*_THOUGHT)
)
def ends_in_thinking(at: At) -> Problems:
    """A reply that ran out of tokens while thinking is rejected on some routes when it is sent back."""
    if at.message.blocks and at.message.blocks[-1].type == "thinking" and not (at.next and at.next.role == "assistant"):
        api = f"messages.{at.index}: The final block in an assistant message cannot be `thinking`."
        yield Problem(at.path, "This assistant message ends in a thinking block.", api)


def _dropping_stale(mode: str) -> Fix:
    return Fix(
        'have the API drop such blocks ("drop_block")',
        lambda request: request.set(("thinking", "type"), mode).set(_BEHAVIOUR, "drop_block"),
    )


@family.rule(
    "request",
    failing=case(*_THOUGHT, system="It is 09:05.", after=case(ASK, system="It is 09:00.")),
    passing=case(*_THOUGHT, system="It is 09:00.", after=case(ASK, system="It is 09:00.")),
)
def stale_thinking(context: Context) -> Problems:
    """On the newest models a thinking block is bound to the system prompt, the tools and all that came before it, so an
    edit invalidates the thinking after it. Some models then answer 400, some only on certain accounts, and with
    "drop_block" the API drops the block. It takes a log, or an edit in the app, to tell."""
    model, behaviour = context.setting.model, context.request.get(*_BEHAVIOUR)
    stale = [lost for lost in context.lost if lost.is_stale]
    if not model or not stale or context.setting.counting:
        return
    unchecked = context.setting.has_quirk("unchecked-on-bedrock") and "bedrock" in (context.setting.platform or "")
    answered = dig(context.prompt.response, "type") == "message"
    certain = not answered and (behaviour == "error" or (model.prefix_check == "always" and not unchecked))
    severity: Severity = "note" if behaviour == "drop_block" else "error" if certain else "warning"
    first, others = stale[0], f", and {len(stale) - 1} after it" if len(stale) > 1 else ""
    api = (
        f"{spell(first.path)}: Invalid `signature` in `thinking` block. "
        "The block is bound to a different conversation. "
        'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
    )
    message = f"{_CHANGES[first.reason]} since request {first.origin.number}, which invalidates this thinking{others}."
    if severity == "note":
        yield Problem(first.path, f"{message[:-1]}; the API drops it.", severity=severity)
    else:
        fix = None if context.setting.thinking_off else _dropping_stale(context.setting.thinking)
        yield Problem(first.path, message, api, None, severity, fix)


@family.rule(
    "request",
    severity="note",
    failing=case(*_THOUGHT, on=_manual, after=case(ASK)),
    passing=case(*_THOUGHT, after=case(ASK)),
)
def unreadable_thinking(context: Context) -> Problems:
    """A model reads only some other models' thinking. The API drops the rest, with no error and no charge."""
    if lost := next((lost for lost in context.lost if lost.reason == "model"), None):
        writer = lost.origin.model.id if lost.origin.model else ""
        yield Problem(lost.path, f"This model cannot read the thinking of {writer}, so the API drops it.")
