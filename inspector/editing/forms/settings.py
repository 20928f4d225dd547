"""The form for a request's settings. Only what the user changes in it is written."""

from functools import partial

from msgspec.structs import replace

from inspector.api.edits import with_betas_in_body, with_ttl
from inspector.api.models import Model
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps
from inspector.base.values import Json, as_object, as_text, without
from inspector.editing.draft import Edit
from inspector.editing.edits import with_needed_betas
from inspector.editing.forms.form import Answers, FieldKind, Form, FormField, read_integer, read_list, read_number
from inspector.editing.saving import standalone
from inspector.prompt.prompt import ttl_of
from inspector.rules.families.effort import LEVELS

_UNSET = {"": "not set"}
_THINKING_TYPES = ("adaptive", "between_tools", "enabled", "disabled")
_TOOL_CHOICES = ("auto", "any", "none")
_EFFORT: Path = ("output_config", "effort")
_BUDGET: Path = ("thinking", "budget_tokens")
_MODEL_HINT = "With its context window, and the price of a million tokens in and out. Any other id can be typed."
_ID_COLUMN = 22


def settings_form(request: Request) -> Form[Edit]:
    fields = [
        replace(_choice("model", "model", request.model_id, _models(request)), hint=_MODEL_HINT, takes_others=True),
        FormField(name="max_tokens", label="max_tokens", value=_written(request.get("max_tokens"))),
        _choice("effort", "effort", as_text(request.get(*_EFFORT)), _plain(LEVELS)),
        _choice("thinking", "thinking", as_text(request.get("thinking", "type")), _plain(_THINKING_TYPES)),
        FormField(
            name="budget",
            label="thinking budget",
            value=_written(request.get(*_BUDGET)),
            hint="In tokens, and only for thinking of the type `enabled`.",
        ),
        _choice("cache", "automatic caching", _automatic_ttl(request), {"": "off", "5m": "5 minutes", "1h": "1 hour"}),
        _choice("tool_choice", "tool_choice", as_text(request.get("tool_choice", "type")), _plain(_TOOL_CHOICES)),
        FormField(name="temperature", label="temperature", value=_written(request.get("temperature"))),
        FormField(
            name="betas",
            label="betas",
            kind=FieldKind.LINES,
            value="\n".join(request.betas or ()),
            hint="One a line. Those that an edit needs are added for you.",
        ),
    ]
    return Form(title="Settings", fields=fields, read=partial(_read, request, fields), verb="apply")


def _written(value: Json) -> str:
    if value is None:
        return ""
    return dumps(value)


def _plain(choices: tuple[str, ...]) -> dict[str, str]:
    return _UNSET | {choice: choice for choice in choices}


def _choice(name: str, label: str, value: str, choices: dict[str, str]) -> FormField:
    """A field with a list of choices. A value that we do not know stays among the choices."""
    if value not in choices:
        choices = {value: value or _UNSET[""]} | choices
    return FormField(name=name, label=label, kind=FieldKind.CHOICE, value=value, choices=choices)


def _models(request: Request) -> dict[str, str]:
    catalog = request.catalog
    in_service = [model for model in catalog.models.values() if not model.retired or model.retired > catalog.as_of]
    return {model.api_id or model.id: _describe(model) for model in in_service}


def _describe(model: Model) -> str:
    description = f"{model.id:<{_ID_COLUMN}}{model.context // 1000:>5,}K"
    if model.price:
        description += f"  ${model.price.input:g} / ${model.price.output:g}"
    return description


def _automatic_ttl(request: Request) -> str:
    marker = request.get("cache_control")
    if marker is None:
        return ""
    return ttl_of(marker)


def _read(request: Request, fields: list[FormField], answers: Answers) -> Edit:
    changed = {field.name: answers[field.name].strip() for field in fields if answers[field.name] != field.value}
    edited = request
    if changed:
        edited = replace(standalone(request), bare=False)
    for name, answer in changed.items():
        edited = _with_answer(edited, name, answer)
    if "thinking" in changed and edited.get("thinking", "type") == "enabled" and edited.get(*_BUDGET) is None:
        raise InputError("Thinking of the type `enabled` needs a budget.")
    return Edit(with_needed_betas(request, edited), (), "edit the settings")


def _with_answer(request: Request, name: str, answer: str) -> Request:
    match name, answer:
        case "betas", _:
            return with_betas_in_body(request, read_list(answer.replace("\n", ",")))
        case "effort", "":
            return _without(request, _EFFORT)
        case "budget", "":
            return _without(request, _BUDGET)
        case "cache", "":
            return request.drop("cache_control")
        case _, "":
            return request.drop(name)
        case "effort", _:
            return request.set(_EFFORT, answer)
        case "budget", _:
            if request.get("thinking", "type") != "enabled":
                raise InputError("Only thinking of the type `enabled` takes a budget.")
            return request.set(_BUDGET, read_integer(answer, "The thinking budget"))
        case "thinking", "enabled":
            return request.set(("thinking", "type"), answer)
        case "thinking", _:
            return _without(request.set(("thinking", "type"), answer), _BUDGET)
        case "cache", _:
            return request.set(("cache_control",), with_ttl(request.get("cache_control"), answer))
        case "tool_choice", "none":
            return request.set((name,), {"type": answer})
        case "tool_choice", _:
            return request.set((name,), without(as_object(request.get(name)), "name") | {"type": answer})
        case "max_tokens", _:
            return request.set((name,), read_integer(answer, "`max_tokens`"))
        case "temperature", _:
            return request.set((name,), read_number(answer, "`temperature`"))
    return request.set((name,), answer)


def _without(request: Request, path: Path) -> Request:
    """The request without a nested setting. An object that would be left empty goes too."""
    holder, key = path
    fields = as_object(request.get(holder))
    if key not in fields:
        return request
    if len(fields) == 1:
        return request.drop(str(holder))
    return request.delete(path)
