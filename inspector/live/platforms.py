"""The platforms: how each one's client is configured, the form of its requests, and how its traffic is known."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Literal
from urllib.parse import quote, urlsplit

from msgspec import Struct

from inspector.api.envelope import ID_HEADERS, OLD_VERSION, bare_url, is_messages_url
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads
from inspector.base.regex import Regex
from inspector.base.values import as_count, as_object, without
from inspector.logs.bedrock_wire import wrapped_count
from inspector.prompt.outgoing import headers, route

_OLD_VERSIONS = {"bedrock": "bedrock-2023-05-31", "vertex": "vertex-2023-10-16"}
_COUNTED_MAX_TOKENS = 1024  # Bedrock counts a whole request, which must have `max_tokens`

_OWN_HOSTS = {
    "anthropic": Regex(r"api\.anthropic\.com"),
    "aws": Regex(r"aws-external-anthropic\.[^.]+\.api\.aws"),
    "google-cloud": Regex(r"claude\.googleapis\.com"),
}
# These serve other makers' models too.
_SHARED_HOSTS = {
    "bedrock": Regex(r"(.+\.)?bedrock-runtime(-fips)?\..+\.(amazonaws\.com|api\.aws)"),
    "bedrock-mantle": Regex(r"bedrock-mantle\.[^.]+\.api\.aws"),
    "foundry": Regex(r".+\.services\.ai\.azure\.com"),
    "vertex": Regex(r"([^.]+-)?aiplatform(\.[^.]+\.rep)?\.googleapis\.com"),
}
_HOSTS = _OWN_HOSTS | _SHARED_HOSTS
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_CLAUDE_ON_A_CLOUD = Regex(r"/publishers/anthropic/models/|/model/.*(anthropic|arn).*/converse(-stream)?$")
_GATEWAY_ENDPOINT = Regex(r"/v1/|/chat/completions$")
_ENDPOINT = Regex(r"(/model/.+|/projects/[^/]+/locations/[^/]+/publishers/.+|/messages(/count_tokens)?)$")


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


# Tells what is meant for the API from the rest of a program's traffic.


class Address(Struct, frozen=True):
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> "Address":
        """A URL's host and port.

        All names of loopback give one address. Raises `ValueError` if the URL is malformed.
        """
        parts = urlsplit(url)
        host = (parts.hostname or "").removesuffix(".")
        usual_port = 443 if parts.scheme == "https" else 80
        return cls(host="127.0.0.1" if host in _LOOPBACK_NAMES else host, port=parts.port or usual_port)

    @property
    def is_loopback(self) -> bool:
        return self.host == "127.0.0.1"

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class Outgoing(Struct, frozen=True):
    """An HTTP request that is about to leave, in any library."""

    url: str
    headers: Mapping[str, str]  # by their names in lower case
    body: object = None

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @property
    def speaks_the_api(self) -> bool:
        """Whether it is a call of the API, whatever its host. Chat services too have paths that end in `/messages`."""
        if "anthropic-version" in self.headers or _CLAUDE_ON_A_CLOUD.search(self.path):
            return True
        if not is_messages_url(self.path):
            return False
        return "/model/" in self.path or self._fields().keys() >= {"model", "messages"}

    def _fields(self) -> Mapping[str, object]:
        if isinstance(self.body, bytes | str):
            with suppress(InputError):
                return as_object(loads(self.body))
        return as_object(self.body)

    @property
    def platform(self) -> str | None:
        """The platform that it is for, told by its host or by the name that the SDK's client gives itself."""
        host = Address.of(self.url).host
        client = self.headers.get("user-agent", "").partition("/")[0].removeprefix("Async")
        by_host = (platform for platform, pattern in _HOSTS.items() if pattern.fullmatch(host))
        by_client = (platform for platform, setup in PLATFORM_SETUPS.items() if setup.client == f"Async{client}")
        return next(by_host, None) or next(by_client, None)

    @property
    def endpoint(self) -> str:
        """The path without that of its base URL, which may hold a token."""
        found = _ENDPOINT.search(self.path.rstrip("/"))
        return found[0] if found else self.path


class ApiAddresses:
    """The hosts of the API on every platform, and the gateways that the user has configured."""

    def __init__(self, gateway_urls: Iterable[str]) -> None:
        self.gateways: set[Address] = set()
        for url in gateway_urls:
            with suppress(ValueError):  # no client can reach it either
                self.gateways.add(Address.of(bare_url(url)))

    def may_serve(self, address: Address) -> bool:
        """Whether the API may be behind it, for when nothing but the address is known."""
        return address in self.gateways or any(pattern.fullmatch(address.host) for pattern in _HOSTS.values())

    def would_receive(self, request: Outgoing) -> bool:
        address = Address.of(request.url)
        if any(pattern.fullmatch(address.host) for pattern in _OWN_HOSTS.values()):
            return True
        if address in self.gateways and _GATEWAY_ENDPOINT.search(request.path):
            return True
        return request.speaks_the_api
