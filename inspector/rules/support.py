"""What the betas, the model and the platform allow, by the table in `models.toml`."""

from datetime import UTC, datetime

from inspector.api.envelope import Envelope
from inspector.api.models import Model
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.values import as_text
from inspector.prompt.features import missing_betas
from inspector.rules.context import Context
from inspector.rules.examples import ASK, RULE, TOOLS, case, inline, reminder, system, tool, user
from inspector.rules.rule import Family, Fix, Problem, Problems, removing

family = Family("Betas, models and platforms")

_REMINDED = (ASK, reminder("Be brief."))
_CITED = {
    "type": "document",
    "source": {"type": "text", "media_type": "text/plain", "data": "Open."},
    "citations": {"enabled": True},
}
_FORMAT = {"format": {"type": "json_schema", "schema": {"type": "string"}}}
_INLINE = (ASK, system(inline(tool("webcam"))))


def _sentence(title: str) -> str:
    return title[0].upper() + title[1:]


def _api_message(template: str | None, request: Request, path: Path) -> str | None:
    kind = request.get("thinking", "type") if path[0] == "thinking" else request.get(*path, "type")
    values = {"{path}": spell(path), "{type}": as_text(kind), "{model}": request.model_id}
    for blank, value in values.items():
        template = template and template.replace(blank, value)
    return template


def _adding(beta: str) -> Fix:
    return Fix(f"add the beta {beta}", lambda request: request.with_betas([beta]))


@family.rule(
    "request",
    failing=case(*_REMINDED, betas=[]),
    passing=case(*_REMINDED, betas=["mid-conversation-system-clear-at-2026-08-21"]),
)
def missing_beta(context: Context) -> Problems:
    """Once a feature is in the history, its beta has to go with all later requests. This is judged only where the
    list of betas is known; `--beta` supplies one."""
    request, used = context.request, context.prompt.features
    if request.betas is None:
        return
    for name, beta in missing_betas(used, request.betas, request).items():
        feature = context.request.catalog.features[name]
        api = _api_message(feature.without_beta, request, used[name])
        message = f"{_sentence(feature.title)} needs the beta {beta}."
        yield Problem(used[name], message, api, None, "warning" if feature.inferred else None, _adding(beta))


@family.rule("request", severity="note", failing=case(*_REMINDED), passing=case(ASK, RULE))
def betas_needed(context: Context) -> Problems:
    """A body alone does not say which betas went with it, so the inspector lists those that it needs. When the
    inspector sends such a request, it adds them."""
    if context.request.betas is None and (needed := context.prompt.betas_needed):
        fix = Fix("list them in `betas`", lambda request: request.with_betas(needed))
        yield Problem(
            ("betas",), f"Send this with the beta{'s' if len(needed) > 1 else ''} {', '.join(needed)}.", fix=fix
        )


def _lacks_system_messages(model: Model) -> bool:
    return "system-message" not in model.features + model.doubtful


@family.rule("request", failing=case(ASK, RULE, on=_lacks_system_messages), passing=case(ASK, RULE))
def unsupported_by_model(context: Context) -> Problems:
    """System messages, tool changes, per-message effort, prefill, a forced tool choice and some other features exist
    only on some models. Where the documentation and real traffic disagree, this is a warning."""
    if not (model := context.setting.model):
        return
    for name, path in context.prompt.features.items():
        feature = context.request.catalog.features[name]
        if name in model.doubtful:
            yield Problem(path, f"{model.id} may reject or ignore {feature.title}.", severity="warning")
        elif feature.by_model and name not in model.features:
            api = _api_message(model.api_messages.get(name, feature.without_model), context.request, path)
            yield Problem(path, f"{model.id} does not support {feature.title}.", api)


@family.rule(
    "request",
    failing=case(*_INLINE, tools=TOOLS, via=Envelope(platform="vertex")),
    passing=case(*_INLINE, tools=TOOLS, via=Envelope(platform="anthropic")),
)
def unsupported_by_platform(context: Context) -> Problems:
    """Bedrock and Vertex lack some features. The platform comes from a logged URL or from `--platform`."""
    model, platform = context.setting.model, context.setting.platform or ""
    for name, path in context.prompt.features.items():
        feature = context.request.catalog.features[name]
        if platform in feature.missing_on or (model and name in model.missing_on.get(platform, ())):
            yield Problem(path, f"{_sentence(feature.title)} is not available for this model on {platform}.")


@family.rule("request", severity="note", failing=case(model="claude-next"), passing=case())
def unknown_model(context: Context) -> Problems:
    """Nothing that depends on the model is checked for one that the table lacks. Add it to your own `models.toml`."""
    if context.request.model_id and not context.setting.model:
        as_of = context.request.catalog.as_of
        yield Problem(
            ("model",),
            f"{context.request.model_id} is not in the model table of {as_of}, so it is not checked.",
        )


@family.rule(
    "request",
    severity="warning",
    failing=case(on=lambda model: model.retired, via=Envelope(time=datetime(2027, 6, 1, tzinfo=UTC))),
    passing=case(),
)
def retired_model(context: Context) -> Problems:
    """A retired model answers 404. This is judged at the request's date, else today. Cloud platforms keep their own
    schedules, so it is a warning."""
    model, time = context.setting.model, context.request.envelope.time or datetime.now(UTC)
    if model and model.retired and time.date() > model.retired:
        yield Problem(("model",), f"{model.id} was retired on {model.retired}.", f"model: {context.request.model_id}")


@family.rule(
    "request",
    severity="warning",
    failing=case(speed="fast", on=lambda model: not model.fast_price),
    passing=case(speed="fast", on=lambda model: model.fast_price and not model.fast_until),
)
def fast_mode(context: Context) -> Problems:
    """Only some models are listed as having a fast mode. Where it has been withdrawn, asking for it is an error."""
    model, time = context.setting.model, context.request.envelope.time or datetime.now(UTC)
    if model and context.request.get("speed") == "fast":
        if model.fast_until and time.date() > model.fast_until:
            message = f"The fast mode of {model.id} ended on {model.fast_until}."
            yield Problem(("speed",), message, severity="error", fix=removing(("speed",)))
        elif not model.fast_price:
            yield Problem(("speed",), f"{model.id} is not known to have a fast mode.")


@family.rule("request", failing=case(user(_CITED), output_config=_FORMAT), passing=case(user(_CITED)))
def citations_with_format(context: Context) -> Problems:
    """Citations cannot be combined with an output format."""
    if (used := context.prompt.features).keys() >= {"citations", "output-format"}:
        yield Problem(used["output-format"], f"An output format excludes the citations at {spell(used['citations'])}.")
