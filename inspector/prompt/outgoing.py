"""A request as it goes out. Sending, checking before a send, and exports all start from this."""

from msgspec.structs import replace

from inspector.api.envelope import CLOUDS, ID_HEADERS, NEW_VERSION, OLD_VERSION, Envelope
from inspector.api.request import BETA_KEYS, COUNTED, Request
from inspector.base.values import as_number
from inspector.prompt.prompt import Prompt

_MODEL_PREFIXES = {"bedrock": "global.anthropic.", "bedrock-mantle": "anthropic."}


def outgoing(request: Request, *, counting: bool = False, platform: str | None = None) -> Request:
    """The body as written, but for what belongs in headers and what only another platform would understand."""
    platform = platform or "anthropic"
    envelope = Envelope(
        api_version=_version_for(request, platform),
        platform=platform,
        counting=counting or request.envelope.counting,
    )
    if request.platform in (None, platform):  # an id means nothing on another platform
        envelope = replace(envelope, **request.ids)
    sent = replace(request.drop(*BETA_KEYS, *ID_HEADERS, "anthropic_version"), envelope=envelope, bare=False)
    if model := _model_id(request, platform):
        sent = sent.set(("model",), model)
    if counting and not request.envelope.counting:
        sent = sent.drop(*(key for key in sent.fields if key not in COUNTED))
    betas = request.betas
    if betas is None:
        betas = tuple(Prompt(sent).betas_needed)
    return replace(sent, envelope=replace(envelope, betas=betas))


def _version_for(request: Request, platform: str) -> str:
    """The API version: its own, or else the newest that the model takes there. An ARN may stand for any model."""
    if platform.startswith("bedrock"):
        if request.model is None:
            return request.api_version or OLD_VERSION
        if request.model.needs_old_version_on_bedrock:
            return OLD_VERSION
    return request.api_version or NEW_VERSION


def _model_id(request: Request, platform: str) -> str:
    """The model's id on a platform. Only another platform's spelling is changed: an unknown one may be a gateway's."""
    model = request.model
    if model is None or _is_spelled_for(request.model_id, platform):
        return request.model_id
    is_api_name = "model" in request.fields and request.model_id in (model.id, model.api_id, *model.aliases)
    if request.platform == platform and not is_api_name:
        return request.model_id
    if platform in CLOUDS:
        return model.ids_on.get(platform) or _MODEL_PREFIXES.get(platform, "") + model.id
    from_a_cloud = request.platform in CLOUDS or any(_is_spelled_for(request.model_id, cloud) for cloud in CLOUDS)
    if from_a_cloud:
        return model.api_id or model.id
    return request.model_id


def _is_spelled_for(model_id: str, platform: str) -> bool:
    if platform == "vertex":
        return "@" in model_id
    return platform in CLOUDS and "anthropic." in model_id


def streamed(request: Request) -> Request:
    """The request with `stream` set, unless it only counts tokens or warms the cache, which cannot be streamed."""
    if request.envelope.counting or as_number(request.get("max_tokens")) == 0:
        return request
    return request.set(("stream",), True)


def route(request: Request) -> str:
    if request.envelope.counting:
        return "/v1/messages/count_tokens"
    return "/v1/messages"


def headers(request: Request) -> dict[str, str]:
    found = {"anthropic-version": request.api_version or NEW_VERSION}
    if request.betas:
        found["anthropic-beta"] = ",".join(request.betas)
    return found | {ID_HEADERS[name]: value for name, value in request.ids.items()}
