"""A request as it goes to the Claude API. Sending, checking before a send, and exports all start from this."""

from msgspec.structs import replace

from inspector.api.envelope import CLOUDS, NEW_VERSION, Envelope
from inspector.api.request import BETA_KEYS, Request
from inspector.api.values import as_number
from inspector.prompt.prompt import Prompt
from inspector.rules.fields import COUNTED


def _model_id(request: Request) -> str:
    """A gateway's own spelling is left alone, since the base URL may be that gateway."""
    spelling, model = request.model_id, request.model
    foreign = request.platform in CLOUDS or "anthropic." in spelling or "@" in spelling
    return (model.api_id or model.id) if model and foreign else spelling


def outgoing(request: Request, *, counting: bool = False) -> Request:
    """The body as written, but for what belongs in headers and what only Bedrock or Vertex would understand."""
    counting = counting or request.envelope.counting
    sent = replace(request.drop(*BETA_KEYS, "anthropic_version"), envelope=Envelope(counting=counting), bare=False)
    if model := _model_id(request):
        sent = sent.set(("model",), model)
    if counting and not request.envelope.counting:
        sent = sent.drop(*(key for key in sent.fields if key not in COUNTED))
    betas = tuple(Prompt(sent).betas_needed) if request.betas is None else request.betas
    return replace(sent, envelope=Envelope(betas, request.api_version or NEW_VERSION, "anthropic", counting=counting))


def streamed(request: Request) -> Request:
    """A request that only warms the cache must not be streamed."""
    plain = request.envelope.counting or as_number(request.get("max_tokens")) == 0
    return request if plain else request.set(("stream",), True)


def route(request: Request) -> str:
    return "/v1/messages/count_tokens" if request.envelope.counting else "/v1/messages"


def headers(request: Request) -> dict[str, str]:
    betas = {"anthropic-beta": ",".join(request.betas)} if request.betas else {}
    return {"anthropic-version": request.api_version or NEW_VERSION, **betas}
