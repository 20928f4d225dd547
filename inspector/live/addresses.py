"""Tells what is meant for the API from the rest of a program's traffic."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct

from inspector.api.envelope import bare_url, is_messages_url
from inspector.base.errors import InputError
from inspector.base.jsontext import loads
from inspector.base.regex import Regex
from inspector.base.values import as_object
from inspector.live.platforms import PLATFORM_SETUPS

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
