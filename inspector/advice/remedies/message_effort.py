"""Leaves the top-level effort alone, and changes it by message."""

from inspector.advice.appending import CallInContext, Restated, append_changes, betas_for
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.workload import Workload
from inspector.api.edits import pooled_message, with_field, with_part
from inspector.api.request import Request
from inspector.base.jsontext import dumps
from inspector.base.values import as_object, as_text, without
from inspector.prompt.features import supports
from inspector.prompt.prompt import Prompt
from inspector.rules.sites import RuleContext

_CODE = """\
# The top-level effort stays as it was in the first request, and `last_effort` begins as that.
messages.append({"role": "user", "content": user_input})
if effort != last_effort:
    messages.append({"role": "system", "content": [], "output_config": {"effort": effort}})
    last_effort = effort
reply = client.beta.messages.create(**settings, messages=messages, betas=%s)"""


def rewrite(workload: Workload) -> Rewrite:
    workload = workload.without_guesses()
    changed = next((call for parent, call in workload.links() if _level(parent.request) != _level(call.request)), None)
    return Rewrite(
        requests=append_changes(workload, _restate) if changed else {},
        instruction="Leave the top-level effort alone, and append a system message with `output_config.effort`.",
        code=_CODE % dumps(betas_for(changed.request, ["message-effort"]) if changed else []),
    )


def _level(request: Request) -> str:
    default = request.model.default_effort if request.model else ""
    return as_text(request.get("output_config", "effort")) or default


def _restate(context: CallInContext) -> Restated | None:
    real = context.call.request
    first = context.first.request
    if _level(real) == _level(first) and context.told is None:
        return Restated(request=context.request)
    if real.model is not first.model or not supports(real, "message-effort"):
        return None
    kept = _with_effort_of(context.request, first)
    prompt = Prompt(kept)
    wanted = Prompt(real).effort.level
    if prompt.effort.level == wanted:
        return Restated(request=kept)
    setting = RuleContext.of(prompt)
    # Inside a tool loop a message's effort only waits for the user's next words, so the reply would differ.
    if not prompt.step.new_input or (setting.thinking_off and setting.has_quirk("fixed-effort")):
        return None
    directive = {"role": "system", "content": [], "output_config": {"effort": wanted}}
    return Restated(request=kept, message=pooled_message(real, directive))


def _with_effort_of(request: Request, first: Request) -> Request:
    if _level(request) == _level(first):
        return request
    config = without(as_object(request.get("output_config")), "effort")
    if effort := first.get("output_config", "effort"):
        config["effort"] = effort
    if config:
        return with_field(request, "output_config", config)
    return with_part(request, "output_config", None)


REMEDY = Remedy(name="message-effort", causes=("setting-changed",), rewrite=rewrite)
