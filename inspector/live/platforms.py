"""The platforms: how each one's client is configured, and the form of its requests."""

from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from inspector.api.envelope import ID_HEADERS, OLD_VERSION
from inspector.api.request import Request
from inspector.base.values import as_count, without
from inspector.logs.bedrock_wire import wrapped_count
from inspector.prompt.outgoing import headers, route

_OLD_VERSIONS = {"bedrock": "bedrock-2023-05-31", "vertex": "vertex-2023-10-16"}
_COUNTED_MAX_TOKENS = 1024  # Bedrock counts a whole request, which must have `max_tokens`


class Platform(Struct, frozen=True):
    client: str  # the SDK's class
    url_variable: str
    credentials: str  # where the user should look when they are refused
    extra: Literal["bedrock", "vertex"] | None = None  # which of our optional extras it may need


PLATFORM_SETUPS = {
    "anthropic": Platform(
        client="AsyncAnthropic",
        url_variable="ANTHROPIC_BASE_URL",
        credentials="ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN",
    ),
    "aws": Platform(
        client="AsyncAnthropicAWS",
        url_variable="ANTHROPIC_AWS_BASE_URL",
        credentials="ANTHROPIC_AWS_API_KEY or your AWS profile",
        extra="bedrock",
    ),
    "bedrock": Platform(
        client="AsyncAnthropicBedrock",
        url_variable="ANTHROPIC_BEDROCK_BASE_URL",
        credentials="AWS_BEARER_TOKEN_BEDROCK or your AWS profile",
        extra="bedrock",
    ),
    "bedrock-mantle": Platform(
        client="AsyncAnthropicBedrockMantle",
        url_variable="ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        credentials="AWS_BEARER_TOKEN_BEDROCK or your AWS profile",
        extra="bedrock",
    ),
    "foundry": Platform(
        client="AsyncAnthropicFoundry",
        url_variable="ANTHROPIC_FOUNDRY_BASE_URL",
        credentials="ANTHROPIC_FOUNDRY_API_KEY",
    ),
    "google-cloud": Platform(
        client="AsyncAnthropicGoogleCloud",
        url_variable="ANTHROPIC_GOOGLE_CLOUD_BASE_URL",
        credentials="your Google Cloud login",
        extra="vertex",
    ),
    "vertex": Platform(
        client="AsyncAnthropicVertex",
        url_variable="ANTHROPIC_VERTEX_BASE_URL",
        credentials="your Google Cloud login",
        extra="vertex",
    ),
}


class WireForm(Struct, frozen=True):
    path: str
    headers: dict[str, str]
    body: bytes


def plain_form(request: Request) -> WireForm:
    return WireForm(path=route(request), headers=headers(request), body=request.to_bytes())


def bedrock_form(request: Request) -> WireForm:
    """The request as Bedrock takes it: the model and streaming in the path, the betas and version in the body."""
    model = f"/model/{quote(request.model_id, safe=':')}"
    body = _versioned(request, "bedrock").drop("model", "stream")
    if request.betas:
        body = body.set(("anthropic_beta",), list(request.betas))
    ids = {ID_HEADERS[name]: value for name, value in request.ids.items()}
    if request.envelope.counting:
        budget = as_count(request.get("thinking", "budget_tokens"))
        whole = body.set(("max_tokens",), budget + _COUNTED_MAX_TOKENS)
        return WireForm(path=f"{model}/count-tokens", headers=ids, body=wrapped_count(whole))
    action = "invoke-with-response-stream" if request.get("stream") is True else "invoke"
    return WireForm(path=f"{model}/{action}", headers=ids, body=body.to_bytes())


def vertex_form(request: Request, project: str, region: str) -> WireForm:
    """The request as Vertex takes it: the model in the path, and the version in the body."""
    models = f"/projects/{quote(project, safe=':')}/locations/{quote(region, safe='')}/publishers/anthropic/models"
    body = _versioned(request, "vertex")
    kept = without(headers(request), "anthropic-version")
    if request.envelope.counting:
        return WireForm(path=f"{models}/count-tokens:rawPredict", headers=kept, body=body.to_bytes())
    action = "streamRawPredict" if request.get("stream") is True else "rawPredict"
    path = f"{models}/{quote(request.model_id, safe='@')}:{action}"
    return WireForm(path=path, headers=kept, body=body.drop("model").to_bytes())


def _versioned(request: Request, platform: str) -> Request:
    version = request.api_version
    if version == OLD_VERSION:
        version = _OLD_VERSIONS[platform]
    return request.set(("anthropic_version",), version)
