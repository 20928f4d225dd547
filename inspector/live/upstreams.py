"""Where the proxy forwards to, and the environment that makes an agent's clients call the proxy."""

import os
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from msgspec import Struct

from inspector.live.destination import OFFLINE_URL, check_base_url
from inspector.live.platforms import PLATFORM_SETUPS

OFFLINE_KEY = "inspector-offline-key"

SIGNED = (
    "A call that is signed with AWS credentials cannot pass a proxy, since the signature covers the host. "
    "Set AWS_REGION and a Bedrock API key in AWS_BEARER_TOKEN_BEDROCK, or open Bedrock's invocation log."
)
CONVERSE = (
    "Bedrock's Converse is another API, which the inspector does not read. "
    "Call InvokeModel instead, as the SDK's AnthropicBedrock does."
)

# The Vercel AI SDK takes `/v1` to be part of the base URL, so it leaves that out when it is given ours.
_UNVERSIONED = ("/messages", "/models", "/files", "/skills")
_VERTEX_HOSTS = {
    "global": "aiplatform.googleapis.com",
    "us": "aiplatform.us.rep.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
}


class Upstream(Struct, frozen=True):
    """The server of one platform."""

    platform: str
    url: str  # without user, password or query
    query: str = ""
    authorization: str = ""  # from a user and password in the configured URL
    http_proxy: str | None = None

    @classmethod
    def at(cls, platform: str, url: str) -> "Upstream":
        check_base_url(url, PLATFORM_SETUPS[platform].url_variable)
        parts = urlsplit(url)
        user, _, host = parts.netloc.rpartition("@")
        authorization = ""
        if user:
            pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
            authorization = f"Basic {b64encode(pair.encode()).decode()}"
        return cls(
            platform=platform,
            url=f"{parts.scheme}://{host}{parts.path.rstrip('/')}",
            query=parts.query,
            authorization=authorization,
            http_proxy=_http_proxy(parts.scheme, host),
        )

    @property
    def prefix(self) -> str:
        """The path under which the proxy serves it."""
        if self.platform == "anthropic":
            return ""
        return f"/_{self.platform}"

    def url_for(self, target: str) -> str:
        """`target` is the path and query that the proxy was asked for."""
        path, _, query = target.removeprefix(self.prefix).partition("?")
        if path.startswith(_UNVERSIONED) and not self.url.endswith("/v1"):
            path = f"/v1{path}"
        query = "&".join(filter(None, (self.query, query)))
        if query:
            return f"{self.url}{path}?{query}"
        return f"{self.url}{path}"


def _http_proxy(scheme: str, host: str) -> str | None:
    """As HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY have it."""
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(host):
        return None
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    check_base_url(proxy, "The proxy that the environment names")
    return proxy


def offline_upstreams() -> list[Upstream]:
    """Every platform's client is led to the stand-in, so that none reaches the network."""
    return [Upstream(platform=platform, url=OFFLINE_URL) for platform in PLATFORM_SETUPS]


def configured_upstreams() -> list[Upstream]:
    """The Claude API, and each platform that the environment configures in a way that can pass a proxy."""
    urls = _implied_urls(os.environ)
    for platform, setup in PLATFORM_SETUPS.items():
        if url := os.environ.get(setup.url_variable):
            urls[platform] = url
    if "anthropic" not in urls:
        from inspector.live.sender import configured_url  # slow

        urls["anthropic"] = configured_url()
    return [Upstream.at(platform, url) for platform, url in urls.items()]


def _implied_urls(environment: Mapping[str, str]) -> dict[str, str]:
    """The SDK's defaults. An AWS client is only redirected if it has a key: without one, it signs the host's name."""
    urls = {}
    aws_region = _aws_region(environment)
    if aws_region and environment.get("AWS_BEARER_TOKEN_BEDROCK"):
        urls["bedrock"] = f"https://bedrock-runtime.{aws_region}.amazonaws.com"
        urls["bedrock-mantle"] = f"https://bedrock-mantle.{aws_region}.api.aws/anthropic"
    if aws_region and environment.get("ANTHROPIC_AWS_API_KEY"):
        urls["aws"] = f"https://aws-external-anthropic.{aws_region}.api.aws"
    if region := environment.get("CLOUD_ML_REGION"):
        host = _VERTEX_HOSTS.get(region, f"{region}-aiplatform.googleapis.com")
        urls["vertex"] = f"https://{host}/v1"
    if resource := environment.get("ANTHROPIC_FOUNDRY_RESOURCE"):
        urls["foundry"] = f"https://{resource}.services.ai.azure.com/anthropic"
    return urls


def _aws_region(environment: Mapping[str, str]) -> str | None:
    return environment.get("AWS_REGION") or environment.get("AWS_DEFAULT_REGION")


def agent_variables(upstreams: list[Upstream], proxy_url: str, *, offline: bool) -> dict[str, str | None]:
    """What to change in an agent's environment. None removes a variable."""
    changes: dict[str, str | None] = {}
    for upstream in upstreams:
        changes[PLATFORM_SETUPS[upstream.platform].url_variable] = proxy_url + upstream.prefix
    if "ANTHROPIC_FOUNDRY_RESOURCE" in os.environ:  # the SDK refuses to have both
        changes["ANTHROPIC_FOUNDRY_RESOURCE"] = None
    if offline:
        changes["ANTHROPIC_API_KEY"] = OFFLINE_KEY
    if offline and (bedrock := changes.get("ANTHROPIC_BEDROCK_BASE_URL")):
        changes["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"] = bedrock  # for AWS's own SDKs
    proxies = getproxies()
    if proxies.keys() - {"no"} and proxies.get("no") != "*":
        bypassed = ",".join(filter(None, (proxies.get("no"), "127.0.0.1")))
        changes["NO_PROXY"] = bypassed
        changes["no_proxy"] = bypassed
    return changes


def why_nothing_came(upstreams: list[Upstream]) -> list[str]:
    """What may have kept an agent's calls away from the proxy, and what to do."""
    reasons = ["An agent that sets its own base URL goes past it: let it read ANTHROPIC_BASE_URL instead."]
    served = {upstream.platform for upstream in upstreams}
    uses_aws = _aws_region(os.environ) or os.environ.get("AWS_PROFILE") or os.environ.get("CLAUDE_CODE_USE_BEDROCK")
    if uses_aws and "bedrock" not in served:
        reasons.append(SIGNED)
    if uses_aws:
        reasons.append(CONVERSE)
    if "vertex" not in served or "foundry" not in served:
        reasons.append("For Vertex, set CLOUD_ML_REGION; for Foundry, ANTHROPIC_FOUNDRY_RESOURCE; then record again.")
    return reasons
