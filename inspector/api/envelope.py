"""What travels with a request body: where it went, when, and with which headers. None means unknown."""

import re
from collections.abc import Mapping
from datetime import datetime
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from inspector.base.regex import Regex

OLD_VERSION = "2023-06-01"
NEW_VERSION = "2026-10-21"

CLOUDS = ("vertex", "bedrock", "bedrock-mantle")  # which Anthropic does not operate
PLATFORMS = ("anthropic", "aws", "google-cloud", "vertex", "bedrock", "bedrock-mantle", "foundry")

# The SDK's arguments that travel as headers, and say whose call it is. `Envelope` has a field for each.
ID_HEADERS = {"workspace_id": "anthropic-workspace-id", "user_profile_id": "anthropic-user-profile-id"}

_HOSTS = {
    "api.anthropic.com": "anthropic",
    "bedrock-mantle": "bedrock-mantle",
    "aws-external-anthropic": "aws",
    ".services.ai.azure.com": "foundry",
}
_MODEL_IN_URL = {
    "bedrock": Regex(r"/model/(.+)/(?:invoke|invoke-with-response-stream|count-tokens)$"),
    "vertex": Regex(r"/publishers/anthropic/models/([^/:]+):(?:rawPredict|streamRawPredict)$"),
}
_VERTEX_REGION = Regex(r"/locations/(?!global/)[^/]+/publishers/anthropic/")
_QUERY = Regex(r"[?#].*", re.DOTALL)
_USER_AND_PASSWORD = Regex(r"^(\w+://)?[^/]*@")


class Envelope(Struct, frozen=True):
    betas: tuple[str, ...] | None = None
    api_version: str | None = None
    platform: str | None = None
    model: str | None = None
    counting: bool = False
    time: datetime | None = None
    fragment: bool = False  # one message, copied out of its conversation
    batch: bool = False  # an item of a Message Batch
    custom_id: str | None = None  # of such an item
    custom_id_taken: bool = False  # an earlier item of its batch has the same
    regional: bool = False  # sent to one of Vertex's regions, not to its global endpoint
    workspace_id: str | None = None
    user_profile_id: str | None = None
    left_out: tuple[str, ...] = ()  # the names of other headers and query parameters, which only its author can send


def with_ids(envelope: Envelope, headers: Mapping[str, str]) -> Envelope:
    """The envelope with the ids that are among the headers, whose names are in lower case."""
    return replace(envelope, **{name: headers[header] for name, header in ID_HEADERS.items() if headers.get(header)})


def bare_url(url: str) -> str:
    """The URL without its user, password and query, any of which can hold a credential."""
    without_query = _QUERY.sub("", url)
    return _USER_AND_PASSWORD.sub(r"\1", without_query)


def is_messages_url(url: str) -> bool:
    url = bare_url(url).rstrip("/")
    if _MODEL_IN_URL["bedrock"].search(url):
        return may_be_claude_on_bedrock(url)
    if _MODEL_IN_URL["vertex"].search(url):
        return True
    return url.endswith(("/messages", "/messages/count_tokens"))


def may_be_claude_on_bedrock(model_id: str) -> bool:
    """Whether a Bedrock model id may name a Claude model.

    Bedrock serves other makers' models too, and an ARN does not say whose it names.
    """
    return "anthropic" in model_id or "arn" in model_id


def envelope_for(url: str, betas: tuple[str, ...] | None, version: str | None, time: datetime | None) -> Envelope:
    if version is None and time and time.date().isoformat() < NEW_VERSION:
        version = OLD_VERSION
    if not url:
        return Envelope(betas=betas, api_version=version, time=time)
    url = bare_url(url)
    return Envelope(
        betas=betas,
        api_version=version,
        platform=_platform_in(url),
        model=_model_in(url),
        counting="count_tokens" in url or "count-tokens" in url,
        time=time,
        regional=bool(_VERTEX_REGION.search(url)),
    )


def _platform_in(url: str) -> str | None:
    for platform, pattern in _MODEL_IN_URL.items():
        if pattern.search(url):
            return platform
    for host, platform in _HOSTS.items():
        if host in url:
            return platform
    return None


def _model_in(url: str) -> str | None:
    for pattern in _MODEL_IN_URL.values():
        match = pattern.search(url)
        if match and match[1] != "count-tokens":  # Vertex puts this endpoint in the model's place
            return unquote(match[1])
    return None


def url_with_model(url: str, model: str) -> str:
    """The URL with another model, where its platform names the model in the path."""
    address, mark, query = url.partition("?")
    for pattern in _MODEL_IN_URL.values():
        if match := pattern.search(address):
            return address[: match.start(1)] + quote(model, safe=":@") + address[match.end(1) :] + mark + query
    return url


def beta_list(value: object) -> tuple[str, ...] | None:
    """Beta names from a list or a comma-separated header."""
    if isinstance(value, list):
        value = ",".join(item for item in value if isinstance(item, str))
    if not isinstance(value, str):
        return None
    names = [name.strip() for name in value.split(",")]
    return tuple(dict.fromkeys(filter(None, names)))
