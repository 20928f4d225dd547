"""What the betas, the model and the platform allow, by the table in `models.toml`."""

from datetime import UTC, date, datetime
from functools import partial

from inspector.api.edits import without_beta
from inspector.api.envelope import NEW_VERSION, Envelope
from inspector.api.models import Feature, Model, bare_model_id
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.base.values import as_text
from inspector.prompt.features import missing_betas
from inspector.rules.api_types import TABLE
from inspector.rules.examples import ASK, RULE, TOOLS, case, inline, reminder, system, tool
from inspector.rules.fixes.common_fixes import guess, removing
from inspector.rules.fixes.feature_removal import removing_feature
from inspector.rules.names import misspelt, suggesting
from inspector.rules.rule import Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import FEATURES, RequestSite, RuleContext

family = Family("Betas, models and platforms")

_REMINDED = (ASK, reminder("Be brief."))
_INLINE = (ASK, system(inline(tool("webcam"))))
_CLEAR_AT_BETA = "mid-conversation-system-clear-at-2026-08-21"
_ON_BEDROCK = Envelope(platform="bedrock")
_DATE = Regex(r"-\d{4}-\d\d-\d\d$")


def _capitalised(title: str) -> str:
    return title[0].upper() + title[1:]


def _api_message(template: str | None, request: Request, path: Path) -> str | None:
    if template is None:
        return None
    holder = ("thinking",) if path[0] == "thinking" else path
    kind = as_text(request.get(*holder, "type"))
    return template.replace("{path}", spell(path)).replace("{type}", kind).replace("{model}", request.model_id)


def _with_beta_replaced(request: Request, old: str, new: str) -> Request:
    return without_beta(request, old).with_betas([new])


def _known_betas(setting: RuleContext) -> set[str]:
    return {*TABLE.betas, *(beta for feature in setting.catalog.features.values() for beta in feature.betas)}


def _meant_betas(setting: RuleContext) -> dict[str, str]:
    """For each beta that is sent and looks like a slip, the known one that it is nearest to."""
    known = _known_betas(setting)
    undated = {_DATE.sub("", beta): beta for beta in sorted(known)}
    meant = {}
    for beta in set(setting.betas or ()) - known:
        name = _DATE.sub("", beta)
        near = misspelt(name, undated)
        if near:
            meant[beta] = undated[near]
    return meant


def _is_later(sent: str, known: str) -> bool:
    """Whether the two differ only in their dates, and the first has a real and later one."""
    sent_date = _DATE.search(sent)
    if sent_date is None or _DATE.sub("", sent) != _DATE.sub("", known):
        return False
    try:
        date.fromisoformat(sent_date[0].removeprefix("-"))
    except ValueError:
        return False
    return sent > known


def _later_beta(setting: RuleContext, feature: Feature) -> str | None:
    """A beta that is sent, is not known, and may have succeeded one of the feature's."""
    if feature.exact_betas:
        return None
    unknown = sorted(set(setting.betas or ()) - _known_betas(setting))
    enabling = feature.betas_on(setting.platform)
    return next((sent for sent in unknown if any(_is_later(sent, beta) for beta in enabling)), None)


def _missing_beta(site: RequestSite, name: str, beta: str) -> Problem:
    feature = site.setting.catalog.features[name]
    path = site.prompt.features[name]
    if later := _later_beta(site.setting, feature):
        doubt = f"{_capitalised(feature.title)} is known to work with the beta {beta}; {later} may be its successor."
        return Problem(path, doubt, severity="warning")
    message = f"{_capitalised(feature.title)} needs the beta {beta}."
    fix = Fix(f"add the beta {beta}", lambda request: request.with_betas([beta]))
    if name == "mcp-tool-configuration":
        # Beside a later MCP beta, nothing says that the list of allowed tools would still be obeyed.
        fix = guess(fix, unless=not any(_is_later(sent, beta) for sent in site.setting.betas or ()))
    for sent, meant in _meant_betas(site.setting).items():
        if meant in feature.betas:
            message = f"{_capitalised(feature.title)} needs the beta {beta}, not {sent}."
            fix = Fix(f"send {beta} instead", partial(_with_beta_replaced, old=sent, new=beta))
    return Problem(
        path,
        message,
        api_message=_api_message(feature.without_beta, site.request, path),
        severity=error_if(not feature.inferred),
        fix=fix,
    )


@family.request(FEATURES, failing=case(*_REMINDED, betas=[]), passing=case(*_REMINDED, betas=[_CLEAR_AT_BETA]))
def missing_beta(site: RequestSite) -> Problems:
    """A beta feature needs its beta header, on every request whose history holds the feature. This is judged only where
    the list of betas is known; `--beta` supplies one. A later date of the right beta may be newer than the inspector,
    so it gets a warning, but for `fallbacks`, which takes no other date."""
    used = site.prompt.features
    if site.setting.betas is None:
        return
    features = site.setting.catalog.features
    order = {name: n for n, name in enumerate(used)}
    first_to_need: dict[str, str] = {}
    missing = missing_betas(used, site.setting.betas, site.request)
    # Of the features that want one beta, those that no later date may enable go first.
    for name in sorted(missing, key=lambda name: (bool(_later_beta(site.setting, features[name])), order[name])):
        first_to_need.setdefault(missing[name], name)
    for beta, name in first_to_need.items():
        yield _missing_beta(site, name, beta)


@family.setting(severity="warning", failing=case(betas=["inline-tools"]), passing=case(betas=[_CLEAR_AT_BETA]))
def misspelt_beta(setting: RuleContext) -> Problems:
    """The API rejects a beta that it does not know, even beside valid ones. Not every valid name is published, so this
    rule speaks only of one that lacks its date or is a slip away from a known name."""
    for sent, meant in sorted(_meant_betas(setting).items()):
        other_date = _DATE.search(sent) and _DATE.sub("", sent) == _DATE.sub("", meant)
        if other_date:
            continue
        yield Problem(
            ("betas",),
            suggesting(f"{sent} is not a beta that the inspector knows.", meant),
            api_message=f"Unexpected value(s) `{sent}` for the `anthropic-beta` header. …",
        )


@family.request(FEATURES, severity="note", failing=case(*_REMINDED), passing=case(ASK, RULE))
def betas_needed(site: RequestSite) -> Problems:
    """The request needs betas, and a body alone does not say whether they went with it. The finding lists them, and the
    inspector adds them when it sends the request."""
    if site.setting.betas is not None:
        return
    needed = site.prompt.betas_needed
    if needed:
        noun = "beta" if len(needed) == 1 else "betas"
        fix = Fix("list them in `betas`", lambda request: request.with_betas(needed))
        yield Problem(("betas",), f"Send this with the {noun} {', '.join(needed)}.", fix=fix)


def _lacks_system_messages(model: Model) -> bool:
    return "system-message" not in model.features + model.doubtful


@family.request(FEATURES, failing=case(ASK, RULE, on=_lacks_system_messages), passing=case(ASK, RULE))
def unsupported_by_model(site: RequestSite) -> Problems:
    """The model must support each feature that the request uses. System messages, tool changes, per-message effort,
    prefill, a forced tool choice, compaction and some others exist only on some models. Where the documentation and
    real traffic disagree, this is a warning."""
    model = site.setting.model
    if model is None:
        return
    for name, path in site.prompt.features.items():
        feature = site.setting.catalog.features[name]
        if name in model.doubtful:
            yield Problem(path, f"{model.id} may reject or ignore {feature.title}.", severity="warning")
        elif model.lacks_feature(name, feature):
            template = model.api_messages.get(name, feature.without_model)
            yield Problem(
                path,
                f"{model.id} does not support {feature.title}.",
                api_message=_api_message(template, site.request, path),
                fix=removing_feature(site.request, name, path),
            )


@family.request(
    FEATURES,
    failing=case(*_INLINE, tools=TOOLS, via=Envelope(platform="vertex")),
    passing=case(*_INLINE, tools=TOOLS, via=Envelope(platform="anthropic")),
)
def unsupported_by_platform(site: RequestSite) -> Problems:
    """Bedrock, Vertex and Foundry lack some features, such as most server tools and uploaded files. The platform comes
    from a logged URL or from `--platform`. Where it depends on the deployment or sources disagree, this is a
    warning."""
    model = site.setting.model
    platform = site.setting.platform
    if platform is None:
        return
    for name, path in site.prompt.features.items():
        feature = site.setting.catalog.features[name]
        title = _capitalised(feature.title)
        if platform in feature.missing_on:
            message = f"{title} is not available on {platform}."
        elif model and name in model.missing_on.get(platform, ()):
            message = f"{title} is not available for this model on {platform}."
        elif platform in feature.doubtful_on:
            message = f"{title} may not be available on {platform}. {feature.instead}"
            yield Problem(path, message.rstrip(), severity="warning")
            continue
        else:
            continue
        yield Problem(path, f"{message} {feature.instead}".rstrip(), fix=removing_feature(site.request, name, path))


def _is_absent_from_mantle(model: Model) -> bool:
    return "bedrock-mantle" in model.absent_from


@family.setting(
    severity="warning",
    failing=case(via=Envelope(platform="bedrock-mantle"), on=_is_absent_from_mantle),
    also_failing=[case(model="anthropic.claude-haiku-4-5-20251001-v1:0", via=_ON_BEDROCK)],
    passing=case(via=_ON_BEDROCK),
)
def model_on_platform(setting: RuleContext) -> Problems:
    """The platform must serve the model, under the id that the request gives. Bedrock's InvokeModel takes most ids only
    with a routing prefix such as `global.`, and takes API version 2026-10-21 only from Claude 4.7 on. A gateway's
    spelling, such as a version with a dot, works only at that gateway. Catalogues change, so this is a warning."""
    model = setting.model
    if model is None:
        return
    if not setting.catalog.platform_model(setting.model_id):
        message = f"{setting.model_id} is how a gateway spells {model.id}. Only a gateway takes it."
        if setting.platform:
            yield Problem(("model",), message)
        elif setting.model_id.lower().startswith("claude"):  # without a vendor before it, it may be a slip
            yield Problem(("model",), message, severity="note")
    elif setting.platform in model.absent_from:
        instead = "Use InvokeModel" if setting.platform == "bedrock-mantle" else "Use the Claude API"
        message = f"{model.id} is not known to be served on {setting.platform}. {instead}, or another model."
        yield Problem(("model",), message)
    elif setting.platform == "bedrock" and setting.model_id.startswith("anthropic.") and not model.retired:
        api_message = (
            f"Invocation of model ID {setting.model_id} with on-demand throughput isn’t supported. "
            "Retry your request with the ID or ARN of an inference profile that contains this model."
        )
        yield Problem(("model",), "On Bedrock this id needs a routing prefix, such as `global.`.", api_message)
    elif setting.platform == "bedrock" and setting.version == NEW_VERSION and model.needs_old_version_on_bedrock:
        message = f"On Bedrock, {model.id} does not take API version {NEW_VERSION}. Send bedrock-2023-05-31."
        yield Problem(("model",), message)


@family.setting(severity="note", failing=case(model="claude-next"), passing=case())
def unknown_model(setting: RuleContext) -> Problems:
    """The model is not in the model table, so nothing that depends on it is checked. Add it to your own
    `models.toml`."""
    if setting.model_id and not setting.model:
        catalog = setting.catalog
        message = f"{setting.model_id} is not in the model table of {catalog.as_of}, so it is not checked."
        current = [model.id for model in catalog.models.values() if not model.retired]
        written = bare_model_id(setting.model_id)
        newest_of_family = next((name for name in current if name.rstrip("-0123456789") == written), None)
        yield Problem(("model",), suggesting(message, newest_of_family or misspelt(written, current)))


def _day_of(request: Request) -> date:
    time = request.envelope.time or datetime.now(UTC)
    return time.date()


@family.request(
    severity="warning",
    failing=case(on=lambda model: model.retired, via=Envelope(time=datetime(2027, 6, 1, tzinfo=UTC))),
    passing=case(),
)
def retired_model(site: RequestSite) -> Problems:
    """A request to a retired model is answered with 404. This is judged at the request's date, else today. Cloud
    platforms keep their own schedules, so it is a warning."""
    model = site.setting.model
    if model and model.retired and _day_of(site.request) > model.retired:
        message = f"{model.id} was retired on {model.retired}."
        yield Problem(("model",), message, api_message=f"model: {site.request.model_id}", status=404)


@family.request(
    "fast-mode",
    severity="warning",
    failing=case(speed="fast", on=lambda model: not model.fast_price),
    passing=case(speed="fast", on=lambda model: model.fast_price and not model.fast_until),
)
def fast_mode(site: RequestSite) -> Problems:
    """Only some models are listed as having a fast mode. Where it has been withdrawn, asking for it is an error.
    Vertex rejects its beta on a request at standard speed."""
    model = site.setting.model
    if model is None:
        return
    if model.fast_until and _day_of(site.request) > model.fast_until:
        message = f"The fast mode of {model.id} ended on {model.fast_until}."
        yield Problem(("speed",), message, severity="error", fix=removing(("speed",)))
    elif not model.fast_price:
        api_message = f"'{site.request.model_id}' does not support the `speed` parameter.…"
        yield Problem(("speed",), f"{model.id} is not known to have a fast mode.", api_message)


@family.request.also(fast_mode)
def _fast_beta_on_vertex(site: RequestSite) -> Problems:
    if site.setting.platform != "vertex" or "fast-mode" in site.prompt.features:
        return
    for beta in site.setting.catalog.features["fast-mode-beta"].betas:
        if site.setting.sends_beta(beta):
            message = f"Vertex rejects the beta {beta} at standard speed. Leave it out: fast mode needs none there."
            fix = Fix("leave out that beta", partial(without_beta, beta=beta))
            yield Problem(("betas",), message, severity="error", fix=fix)
