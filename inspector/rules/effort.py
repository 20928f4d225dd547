"""Effort, for the whole request and from one message on."""

from inspector.api.jsontext import dumps
from inspector.api.path import Path
from inspector.api.values import Json, as_object, dig
from inspector.api.wording import excerpt
from inspector.rules.context import At, Context, Setting
from inspector.rules.examples import ASK, case, system, user
from inspector.rules.rule import Family, Problem, Problems, removing, setting_to

family = Family("Effort")

LEVELS = ("low", "medium", "high", "xhigh", "max")
_LOW = system(output_config={"effort": "low"})


def _judge(level: Json, path: Path, setting: Setting) -> Problems:
    model = setting.model
    if level is None:
        return
    if level not in LEVELS:
        message = f"{excerpt(dumps(level))} is not an effort level: use {', '.join(LEVELS)}."
        yield Problem(path, message, severity=None if model else "warning")
    elif model and not model.efforts:
        api = "This model does not support the effort parameter."
        yield Problem(path, f"{model.id} has no effort setting.", api, fix=removing(path))
    elif model and level not in model.efforts:
        api = (
            f"This model does not support effort level '{level}'. Supported levels: {', '.join(sorted(model.efforts))}."
        )
        yield Problem(path, f"{model.id} has no effort level {level}.", api, fix=setting_to(path, "high", "use high"))
    elif level in LEVELS[3:] and setting.thinking_off and setting.has_quirk("effort-needs-thinking"):
        api = (
            f"output_config.effort '{level}' is not supported when thinking is disabled on this model. "
            "Use effort 'high' or below, or enable thinking."
        )
        message = f"Effort {level} needs thinking to be on for this model."
        yield Problem(path, message, api, fix=setting_to(path, "high", "use high"))


@family.rule(
    "request",
    failing=case(output_config={"effort": "xhigh"}, on=lambda model: "xhigh" not in model.efforts),
    passing=case(output_config={"effort": "xhigh"}),
)
def effort_level(context: Context) -> Problems:
    """The levels are low, medium, high, xhigh and max. Older models have fewer or none, and some keep the top two for
    when thinking is on."""
    path = ("output_config", "effort")
    yield from _judge(context.request.get(*path), path, context.setting)


@family.rule("message", "system", failing=case(ASK, system(output_config={"effort": "none"})), passing=case(ASK, _LOW))
def message_effort_level(at: At) -> Problems:
    """A system message chooses from the same effort levels as the request."""
    level = dig(at.message.fields, "output_config", "effort")
    yield from _judge(level, (*at.path, "output_config", "effort"), at.setting)


@family.rule("message", failing=case(user("Be quick.", output_config={"effort": "low"})), passing=case(ASK, _LOW))
def message_output_config(at: At) -> Problems:
    """Only a system message can carry `output_config`, and only for `effort`. A format or a task budget is set for the
    whole request."""
    config, path = as_object(at.message.fields.get("output_config")), (*at.path, "output_config")
    if config and at.message.role != "system":
        yield Problem(path, "Only a system message can set the effort.", severity="warning")
    elif config.get("format"):
        yield Problem((*path, "format"), "A message can set the effort, but not the output format.")
    elif config.get("task_budget"):
        yield Problem((*path, "task_budget"), "A message can set the effort, but not a budget.", severity="warning")


@family.rule(
    "message",
    "system",
    failing=case(ASK, _LOW, thinking={"type": "between_tools"}, on=lambda model: "between_tools" in model.thinking),
    passing=case(ASK, _LOW, on=lambda model: "between_tools" in model.thinking),
)
def effort_change_without_thinking(at: At) -> Problems:
    """On some models the effort can change in mid-conversation only while thinking is on."""
    old, new = at.setting.effort, at.message.effort
    if new and new != old and at.setting.thinking_off and at.setting.has_quirk("fixed-effort"):
        api = (
            f"messages.{at.index}: output_config.effort '{new}' differs from the '{old}' in effect before it; effort "
            f"cannot change when thinking is disabled on this model. Use effort '{old}', or enable thinking."
        )
        yield Problem(at.path, "With thinking off, this model's effort cannot change.", api)
