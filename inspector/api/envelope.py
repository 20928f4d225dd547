"""What travels with a request body: where it went, when, and with which headers. None means unknown."""

import re
from datetime import datetime
from urllib.parse import unquote

from msgspec import Struct

OLD_VERSION = "2023-06-01"
NEW_VERSION = "2026-10-21"

_HOSTS = {
    "api.anthropic.com": "anthropic",
    "bedrock-mantle": "bedrock-mantle",
    "aws-external-anthropic": "aws",
    ".services.ai.azure.com": "foundry",
}
_MODEL_IN_URL = {
    "bedrock": re.compile(r"/model/(.+)/(?:invoke|invoke-with-response-stream|count-tokens)$"),
    "vertex": re.compile(r"/publishers/anthropic/models/([^/:]+):(?:rawPredict|streamRawPredict)$"),
}
CLOUDS = ("vertex", "bedrock", "bedrock-mantle")  # which Anthropic does not operate
PLATFORMS = ("anthropic", "aws", "google-cloud", "vertex", "bedrock", "bedrock-mantle", "foundry")


class Envelope(Struct, frozen=True):
    betas: tuple[str, ...] | None = None
    api_version: str | None = None
    platform: str | None = None
    model: str | None = None
    counting: bool = False
    time: datetime | None = None
    fragment: bool = False  # one message, copied out of its conversation


def bare_url(url: str) -> str:
    """Without the user, password and query, any of which can hold a credential."""
    return re.sub(r"^(\w+://)?[^/]*@", r"\1", re.split(r"[?#]", url)[0])


def is_messages_url(url: str) -> bool:
    url = bare_url(url).rstrip("/")
    if _MODEL_IN_URL["bedrock"].search(url):
        return "anthropic" in url or "arn" in url
    return url.endswith(("/messages", "/messages/count_tokens")) or bool(_MODEL_IN_URL["vertex"].search(url))


def envelope_for(url: str, betas: tuple[str, ...] | None, version: str | None, time: datetime | None) -> Envelope:
    url = bare_url(url)
    platform = next((name for host, name in _HOSTS.items() if host in url), None)
    counting = "count_tokens" in url or "count-tokens" in url
    model = None
    for name, pattern in _MODEL_IN_URL.items():
        if match := pattern.search(url):
            platform, model = name, None if match[1] == "count-tokens" else unquote(match[1])
    if version is None and time and time.date().isoformat() < NEW_VERSION:
        version = OLD_VERSION
    return Envelope(betas, version, platform, model, counting, time)


def beta_list(value: object) -> tuple[str, ...] | None:
    """Beta names from a list or a comma-separated header."""
    if not isinstance(value, str | list):
        return None
    items = [value] if isinstance(value, str) else [item for item in value if isinstance(item, str)]
    return tuple(dict.fromkeys(name.strip() for item in items for name in item.split(",") if name.strip()))
