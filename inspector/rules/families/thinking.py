"""The `thinking` setting, and thinking blocks that are sent back."""

from functools import partial

from inspector.api.edits import with_content
from inspector.api.message import THINKING
from inspector.api.models import Model
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.base.values import Object, as_number, as_object, as_text, without
from inspector.prompt.features import REDACTED_TEXT
from inspector.prompt.head import is_claude_codes
from inspector.rules.examples import AGAIN, ASK, assistant, case, text, thought
from inspector.rules.fixes.common_fixes import guess, removing, setting_to
from inspector.rules.names import meant_field
from inspector.rules.rule import Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import ENDS_IN_THINKING, LOST_THINKING, BlockSite, ParameterSite, RequestSite, TurnSite

family = Family("Thinking")

_THOUGHT = (ASK, assistant(thought(), text("Yes.")), AGAIN)
_INSTEAD = ' Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
_REFUSALS = {
    "enabled": f'"thinking.type.enabled" is not supported for this model.{_INSTEAD}',
    "disabled": f'"thinking.type.disabled" is not supported for this model.{_INSTEAD}',
    "adaptive": "adaptive thinking is not supported on this model",
    "between_tools": '"thinking.type.between_tools" is not supported for this model.',
}
_NEAREST_MODE = {"enabled": "adaptive", "adaptive": "enabled", "disabled": "between_tools", "between_tools": "disabled"}
_CHANGES = {
    "tools": "The tools have changed",
    "system": "The system prompt has changed",
    "history": "An earlier message has changed",
    "gap": "An earlier thinking block has gone",
}
_BEHAVIOUR = ("thinking", "block_binding", "prefix_mismatch_behavior")
_BUDGET: Path = ("thinking", "budget_tokens")
_SHORTEST_SIGNATURE = 4  # real ones run to hundreds of characters, but a recorder's stand-ins have been accepted


def _is_manual(model: Model) -> bool:
    return "enabled" in model.thinking and "adaptive" not in model.thinking


def _budget(tokens: int) -> Object:
    return {"type": "enabled", "budget_tokens": tokens}


def _switching_mode(site: ParameterSite, model: Model) -> Fix:
    thinking = as_object(site.value)
    mode = _NEAREST_MODE[thinking["type"]]
    if mode not in model.thinking:
        return guess(removing(site.path, "remove `thinking`, so that the model's default holds"))
    options: Object = {}
    if mode == "adaptive":
        options = without(thinking, "budget_tokens")
    elif mode == "enabled":
        options = thinking | _budget(site.setting.catalog.limits["thinking_budget"])
    return setting_to(site.path, options | {"type": mode}, f"use {mode}")


@family.parameter(
    "thinking",
    failing=case(thinking=_budget(2048)),
    also_failing=[
        case(thinking={"type": "adaptive"}, on=_is_manual),
        case(thinking={"type": "between_tools"}, on=_is_manual),
    ],
    passing=case(thinking={"type": "adaptive"}),
)
def thinking_mode(site: ParameterSite) -> Problems:
    """Each model takes only some values of `thinking.type`. The newest think adaptively, always, and are steered by
    effort instead of a budget."""
    mode = as_text(as_object(site.value).get("type"))
    model = site.setting.model
    if model and mode in _REFUSALS and mode not in model.thinking:
        yield Problem(
            ("thinking", "type"),
            f"{model.id} takes thinking of type {' or '.join(model.thinking)}, not {mode}.",
            api_message=model.api_messages.get(mode, _REFUSALS[mode]),
            fix=_switching_mode(site, model),
        )


def _making_room(budget: int, max_tokens: int, site: RequestSite) -> Fix | None:
    """A fix that brings `max_tokens` above the thinking budget.

    The reply keeps the room that it was given, and the thinking gets its own on top.
    """
    model = site.setting.model
    wanted = budget + max_tokens
    if model and model.max_output:
        wanted = min(wanted, model.max_output)
    if max_tokens <= 0:
        return None
    if wanted > budget:
        return guess(setting_to(("max_tokens",), wanted, f"raise `max_tokens` to {wanted}"))
    smaller = max(max_tokens // 2, site.setting.catalog.limits["thinking_budget"])
    return setting_to(_BUDGET, smaller, f"make it {smaller}")


@family.request(
    "thinking",
    failing=case(thinking=_budget(8192), on=_is_manual),
    also_failing=[case(thinking=_budget(512), on=_is_manual)],
    passing=case(thinking=_budget(2048), on=_is_manual),
)
def thinking_budget(site: RequestSite) -> Problems:
    """A manual thinking budget is at least 1,024 tokens, and less than `max_tokens` unless thinking is interleaved with
    tool calls."""
    request = site.request
    model = site.setting.model
    if site.setting.thinking != "enabled" or (model and "enabled" not in model.thinking):
        return
    least = site.setting.catalog.limits["thinking_budget"]
    budget = request.get(*_BUDGET)
    options = as_object(request.get("thinking"))
    if "budget_tokens" not in options and any(meant_field(key, ("budget_tokens",)) for key in options):
        return  # it is under another name, which `request-shape` says
    max_tokens = request.get("max_tokens")
    if (as_number(budget) or 0) < least:
        api_message = f"thinking.enabled.budget_tokens: Input should be greater than or equal to {least}"
        yield Problem(
            _BUDGET,
            f"Manual thinking needs a budget of at least {least:,} tokens.",
            api_message=None if budget is None else api_message,
            fix=setting_to(_BUDGET, least, f"make it {least}"),
        )
    elif type(budget) is int and type(max_tokens) is int and budget >= max_tokens:
        if site.setting.sends_beta("interleaved-thinking"):
            return
        may_be_interleaved = site.setting.betas is None and request.get("tools")
        yield Problem(
            _BUDGET,
            "The thinking budget must be less than `max_tokens`.",
            api_message="`max_tokens` must be greater than `thinking.budget_tokens`. …",
            severity=error_if(not may_be_interleaved),
            fix=None if may_be_interleaved else _making_room(budget, max_tokens, site),
        )


@family.parameter(
    "thinking",
    failing=case(thinking={"type": "adaptive", "budget_tokens": 2048}),
    passing=case(thinking={"type": "adaptive"}),
)
def thinking_option(site: ParameterSite) -> Problems:
    """Adaptive thinking has no budget, and thinking that is off has no options at all."""
    options = {key: value for key, value in as_object(site.value).items() if value is not None}
    mode = options.pop("type", None)
    for key in options:
        if mode in ("disabled", "between_tools") or (mode == "adaptive" and key == "budget_tokens"):
            path = ("thinking", key)
            api_message = f"thinking.{mode}.{key}: Extra inputs are not permitted"
            yield Problem(path, f"Thinking of type {mode} has no `{key}`.", api_message, fix=removing(path))


def _without_thinking(request: Request, index: int) -> Request:
    blocks = request.messages[index].blocks
    return with_content(request, index, [block.value for block in blocks if block.type not in THINKING])


def _removing_thinking(site: BlockSite) -> Fix:
    """A fix that removes all of a message's thinking, which goes or stays as one.

    Safe if none has a text or a signature.
    """
    fix = Fix("remove this message's thinking", partial(_without_thinking, index=int(site.path[1])))
    thinking = [block for block in site.message.blocks if block.type in THINKING]
    held = [value for block in thinking for value in without(block.fields, "type", "cache_control").values()]
    return guess(fix, unless=not any(str(value or "").strip(". …") for value in held))


@family.block(
    *THINKING,
    failing=case(ASK, assistant(thought("..."), text("Yes.")), AGAIN),
    also_failing=[case(ASK, assistant({"type": "redacted_thinking", "data": ""}, text("Yes.")), AGAIN)],
    passing=case(*_THOUGHT),
)
def thinking_signature(site: BlockSite) -> Problems:
    """A thinking block must go back with its signature, exactly as it came. The signature, not the text, carries the
    thinking. Offline, only a missing or empty signature, or an obvious placeholder, can be told from a real one."""
    block = site.block
    field = "signature" if block.type == "thinking" else "data"
    fix = _removing_thinking(site)
    if block.fields.get(field) is None:
        api_message = f"{spell(site.path)}.{block.type}.{field}: Field required"
        yield Problem(site.path, f"This thinking block has no `{field}`.", api_message, fix=fix)
    elif len(block.text(field).strip(". …")) < _SHORTEST_SIGNATURE:
        api_message = f"{spell(site.path)}: Invalid `{field}` in `{block.type}` block"
        yield Problem(site.path, f"This thinking block's `{field}` is empty or a placeholder.", api_message, fix=fix)


@family.request(
    "redacted-text",
    severity="note",
    failing=case(ASK, assistant(thought(thinking=REDACTED_TEXT), text("Yes.")), AGAIN),
    passing=case(*_THOUGHT),
)
def thinking_text_redacted(site: RequestSite) -> Problems:
    """Claude Code's raw bodies have `<REDACTED>` for the text of thinking, so they are no faithful copy of the request.
    The request that it sent had the real text, and the API may refuse this one as modified."""
    message = "The recorder removed the text of the thinking, here and after. Sent again, it may be refused."
    yield Problem(site.prompt.features["redacted-text"], message)


@family.turn(
    ENDS_IN_THINKING, severity="warning", failing=case(ASK, assistant(thought()), AGAIN), passing=case(*_THOUGHT)
)
def ends_in_thinking(site: TurnSite) -> Problems:
    """An assistant message that ends in a thinking block is rejected on some routes. The usual cause is a reply that
    ran out of tokens while thinking."""
    goes_on = site.next.role == "assistant" if site.next else site.setting.open_ended
    if site.message.role == "assistant" and not goes_on:
        api_message = f"messages.{site.index}: The final block in an assistant message cannot be `thinking`."
        yield Problem(site.path, "This assistant message ends in a thinking block.", api_message)


def _dropping_stale(mode: str) -> Fix:
    def drop(request: Request) -> Request:
        return request.set(("thinking", "type"), mode).set(_BEHAVIOUR, "drop_block")

    return guess(Fix('have the API drop such blocks ("drop_block")', drop))


def _removing_from(first: int) -> Fix:
    def remove(request: Request) -> Request:
        for index in reversed(range(first, len(request.messages))):
            if request.messages[index].types & THINKING:
                request = _without_thinking(request, index)
        return request

    return guess(Fix("remove the thinking from here on", remove))


@family.request(
    LOST_THINKING,
    failing=case(*_THOUGHT, system="It is 09:05.", after=case(ASK, system="It is 09:00.")),
    passing=case(*_THOUGHT, system="It is 09:00.", after=case(ASK, system="It is 09:00.")),
)
def stale_thinking(site: RequestSite) -> Problems:
    """On the newest models, an edit to the system prompt, the tools or the history invalidates the thinking after it. A
    thinking block is bound to all that came before it. Some models then answer 400, some only on certain accounts, and
    with "drop_block" the API drops the block. It takes a log, or an edit in the app, to tell. Claude Code makes such
    edits itself, as after `/compact`, yet is documented to need no change, so its requests get a warning."""
    setting = site.setting
    stale = [lost for lost in site.lost if lost.is_stale]
    if setting.model is None or not stale or setting.counting:
        return
    first = stale[0]
    message = f"{_CHANGES[first.reason]} since request {first.origin.number}, which invalidates this thinking"
    if len(stale) > 1:
        message += f", and {len(stale) - 1} after it"
    subject = (first.reason, len(stale) > 1)
    behaviour = site.request.get(*_BEHAVIOUR)
    if behaviour == "drop_block":
        yield Problem(first.path, f"{message}; the API drops it.", severity="note", subject=subject)
        return
    unchecked = setting.has_quirk("unchecked-on-bedrock") and setting.on_bedrock
    unchecked = unchecked or is_claude_codes(site.request)
    always_checked = setting.model.prefix_check == "always" and not unchecked and not setting.batch
    api_message = (
        f"{spell(first.path)}: Invalid `signature` in `thinking` block. "
        "The block is bound to a different conversation. "
        'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
    )
    yield Problem(
        first.path,
        f"{message}.",
        api_message=api_message,
        severity=error_if(behaviour == "error" or always_checked),
        fix=_removing_from(int(first.path[1])) if setting.thinking_off else _dropping_stale(setting.thinking),
        subject=subject,
    )


@family.request(
    LOST_THINKING,
    severity="note",
    failing=case(*_THOUGHT, on=_is_manual, after=case(ASK)),
    passing=case(*_THOUGHT, after=case(ASK)),
)
def unreadable_thinking(site: RequestSite) -> Problems:
    """The API drops the thinking of another model that this one cannot read, with no error and no charge."""
    for lost in site.lost:
        if lost.reason == "model" and lost.origin.model:
            message = f"This model cannot read the thinking of {lost.origin.model.id}, so the API drops it."
            yield Problem(lost.path, message)
            return
