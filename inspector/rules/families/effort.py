"""Effort, for the whole request and from one message on."""

from functools import partial

from inspector.api.message import Message
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.api.wording import excerpt
from inspector.base.jsontext import dumps
from inspector.base.values import Json, as_object, as_text, dig
from inspector.rules.examples import ASK, case, system, user
from inspector.rules.fixes.common_fixes import guess, removing, setting_to
from inspector.rules.names import nearest, suggesting, surely_means
from inspector.rules.rule import Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import MessageSite, ParameterSite, RuleContext

family = Family("Effort")

LEVELS = ("low", "medium", "high", "xhigh", "max")
_NEED_THINKING = ("xhigh", "max")
_OTHER_NAMES = {"none": "low", "minimal": "low"}  # OpenAI's levels below ours
_LOW = system(output_config={"effort": "low"})


def _unknown_level(level: Json, path: Path, setting: RuleContext) -> Problem:
    meant = _OTHER_NAMES.get(as_text(level)) or nearest(as_text(level), LEVELS)
    fix = None
    if meant:
        fix = guess(setting_to(path, meant, f"use {meant}"), unless=surely_means(as_text(level), meant))
    return Problem(
        path,
        suggesting(f"{excerpt(dumps(level))} is not an effort level: use {', '.join(LEVELS)}.", meant),
        severity=error_if(setting.model),
        fix=fix,
    )


def _judge_level(level: Json, path: Path, setting: RuleContext) -> Problems:
    model = setting.model
    if level is None:
        return
    use_high = setting_to(path, "high", "use high")
    if level not in LEVELS:
        yield _unknown_level(level, path, setting)
    elif model and not model.efforts:
        api_message = "This model does not support the effort parameter."
        yield Problem(path, f"{model.id} has no effort setting.", api_message, fix=removing(path))
    elif model and level not in model.efforts:
        supported = ", ".join(sorted(model.efforts))
        api_message = f"This model does not support effort level '{level}'. Supported levels: {supported}."
        yield Problem(path, f"{model.id} has no effort level {level}.", api_message, fix=use_high)
    elif level in _NEED_THINKING and setting.thinking_off and setting.has_quirk("effort-needs-thinking"):
        api_message = (
            f"output_config.effort '{level}' is not supported when thinking is disabled on this model. "
            "Use effort 'high' or below, or enable thinking."
        )
        yield Problem(path, f"Effort {level} needs thinking to be on for this model.", api_message, fix=guess(use_high))


@family.parameter(
    "output_config",
    failing=case(output_config={"effort": "xhigh"}, on=lambda model: "xhigh" not in model.efforts),
    also_failing=[
        case(output_config={"effort": "low"}, on=lambda model: not model.efforts),
        case(
            output_config={"effort": "max"},
            thinking={"type": "disabled"},
            on=lambda model: "effort-needs-thinking" in model.quirks,
        ),
    ],
    passing=case(output_config={"effort": "xhigh"}),
)
def effort_level(site: ParameterSite) -> Problems:
    """The effort must be a level that the model has: low, medium, high, xhigh or max. Older models have fewer or none,
    and some keep the top two for when thinking is on."""
    yield from _judge_level(dig(site.value, "effort"), ("output_config", "effort"), site.setting)


@family.message("system", failing=case(ASK, system(output_config={"effort": "none"})), passing=case(ASK, _LOW))
def message_effort_level(site: MessageSite) -> Problems:
    """A per-message effort must be a level that the model has. The levels are the same as for the request."""
    level = dig(site.message.fields, "output_config", "effort")
    yield from _judge_level(level, (*site.path, "output_config", "effort"), site.setting)


def _effort_in_own_message(request: Request, index: int) -> Request:
    path = ("messages", index, "output_config")
    directive = Message.of({"role": "system", "content": [], "output_config": request.get(*path)})
    return request.delete(path).spliced(index, index, directive)


def _raising(request: Request, path: Path) -> Fix:
    """Moves a field of a message's `output_config` to the request's."""
    name = path[-1]

    def move(request: Request) -> Request:
        return request.delete(path).set(("output_config", name), request.get(*path))

    if request.get("output_config", name) in (None, request.get(*path)):
        return Fix(f"move it to the request's `output_config.{name}`", move)
    return guess(Fix(f"put it in place of the request's `output_config.{name}`", move))


@family.message(failing=case(user("Be quick.", output_config={"effort": "low"})), passing=case(ASK, _LOW))
def message_output_config(site: MessageSite) -> Problems:
    """Only a system message can carry `output_config`, and only for `effort`. A format or a task budget is set for the
    whole request."""
    config = as_object(site.message.fields.get("output_config"))
    if not config:
        return
    path = (*site.path, "output_config")
    if site.message.role != "system":
        fix = Fix("set it in a system message of its own", partial(_effort_in_own_message, index=site.index))
        yield Problem(path, "Only a system message can set the effort.", severity="warning", fix=fix)
    elif config.get("format"):
        path = (*path, "format")
        yield Problem(
            path, "A message can set the effort, but not the output format.", fix=partial(_raising, path=path)
        )
    elif config.get("task_budget"):
        path = (*path, "task_budget")
        message = "A message can set the effort, but not a budget."
        yield Problem(path, message, severity="warning", fix=partial(_raising, path=path))


@family.message(
    "system",
    failing=case(ASK, _LOW, thinking={"type": "between_tools"}, on=lambda model: "between_tools" in model.thinking),
    passing=case(ASK, _LOW, on=lambda model: "between_tools" in model.thinking),
)
def effort_change_without_thinking(site: MessageSite) -> Problems:
    """On some models the effort can change in mid-conversation only while thinking is on."""
    old = site.setting.effort
    new = site.message.effort
    if new and new != old and site.setting.thinking_off and site.setting.has_quirk("fixed-effort"):
        api_message = (
            f"messages.{site.index}: output_config.effort '{new}' differs from the '{old}' in effect before it; effort "
            f"cannot change when thinking is disabled on this model. Use effort '{old}', or enable thinking."
        )
        fix = Fix("turn on adaptive thinking", lambda request: request.set(("thinking",), {"type": "adaptive"}))
        yield Problem(site.path, "With thinking off, this model's effort cannot change.", api_message, fix=guess(fix))
