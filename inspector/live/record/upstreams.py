"""Where the proxy forwards to, and the environment that makes an agent's clients call the proxy."""

import os
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass, proxy_bypass_environment  # type: ignore[attr-defined]

from msgspec import Struct

from inspector.api.credentials import hide_in_url
from inspector.base.errors import InputError
from inspector.live.platforms import PLATFORM_SETUPS
from inspector.live.send.destination import OFFLINE_URL, check_base_url

# Offline, these take the place of the user's, so that a client which gets past us has nothing to pay with.
DUMMY_KEYS = {
    "ANTHROPIC_API_KEY": "inspector-offline-key",
    "ANTHROPIC_AUTH_TOKEN": "inspector-offline-token",
    "ANTHROPIC_AWS_API_KEY": "inspector-offline-aws-key",
    "ANTHROPIC_FOUNDRY_API_KEY": "inspector-offline-foundry-key",
    "AWS_BEARER_TOKEN_BEDROCK": "inspector-offline-bedrock-token",
    "CLAUDE_CODE_OAUTH_TOKEN": "inspector-offline-login",
}

SIGNED = (
    "A call that is signed with AWS credentials cannot pass a proxy, since the signature covers the host. "
    "Set AWS_REGION and a Bedrock API key in AWS_BEARER_TOKEN_BEDROCK, or open Bedrock's invocation log."
)
CONVERSE = (
    "Bedrock's Converse is another API, which the inspector does not read. "
    "Call InvokeModel instead, as the SDK's AnthropicBedrock does."
)

# LangChain and LiteLLM prefer these to ANTHROPIC_BASE_URL.
_OTHER_NAMES = ("ANTHROPIC_API_URL", "ANTHROPIC_API_BASE")
# Those of AWS's own SDKs and of LiteLLM, by platform. They sign the host's name, so we set these only offline.
_SIGNING_CLIENTS = {
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "bedrock",
    "AWS_BEDROCK_RUNTIME_ENDPOINT": "bedrock",
    "BEDROCK_MANTLE_API_BASE": "bedrock-mantle",
    "ANTHROPIC_AWS_API_BASE": "aws",
}
# LiteLLM sends other makers' models to these too, so their hosts are guarded and they are not set.
_SHARED_GATEWAYS = ("AZURE_AI_API_BASE", "VERTEXAI_API_BASE", "VERTEX_API_BASE")
# With these, LangChain and Claude Code would take a way of their own, past the base URL and the guard.
_SIDE_DOORS = ("ANTHROPIC_PROXY", "ANTHROPIC_UNIX_SOCKET")
_MESSAGES = "/v1/messages"  # LiteLLM takes a base URL with or without it

# The Vercel AI SDK takes `/v1` to be part of the base URL, so it leaves that out when it is given ours.
_UNVERSIONED = ("/messages", "/models", "/files", "/skills")
_VERTEX_HOSTS = {
    "global": "aiplatform.googleapis.com",
    "us": "aiplatform.us.rep.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
}


class Upstream(Struct, frozen=True):
    """The server that one variable names."""

    platform: str
    variable: str
    url: str  # without user, password or query
    query: str = ""
    authorization: str = ""  # from a user and password in the configured URL
    http_proxy: str | None = None
    suffix: str = ""  # the endpoint, where the variable names that too

    @classmethod
    def at(cls, platform: str, variable: str, url: str) -> "Upstream":
        check_base_url(url, variable)
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        path = parts.path.rstrip("/")
        suffix = _MESSAGES if variable in _OTHER_NAMES and path.endswith(_MESSAGES) else ""
        if proxy := http_proxy_for(url, getproxies()):
            check_base_url(proxy, "The proxy that the environment names")
        return cls(
            platform=platform,
            variable=variable,
            url=f"{parts.scheme}://{host}{path.removesuffix(suffix)}",
            query=parts.query,
            authorization=basic_authorization(url),
            http_proxy=proxy,
            suffix=suffix,
        )

    @property
    def prefix(self) -> str:
        """The path under which the proxy serves it."""
        if self.variable in _OTHER_NAMES:
            return f"/_{self.variable.lower()}"
        if self.platform == "anthropic":
            return ""
        return f"/_{self.platform}"

    @property
    def lends_credentials(self) -> bool:
        """Whether forwarding adds a secret that the caller need not know."""
        has_token = hide_in_url(self.url) != self.url
        return bool(self.authorization or self.query or has_token or "@" in (self.http_proxy or ""))

    def url_for(self, target: str) -> str:
        """`target` is the path and query that the proxy was asked for."""
        path, _, query = target.removeprefix(self.prefix).partition("?")
        if path.startswith(_UNVERSIONED) and not self.url.endswith("/v1"):
            path = f"/v1{path}"
        query = "&".join(filter(None, (self.query, query)))
        if query:
            return f"{self.url}{path}?{query}"
        return f"{self.url}{path}"


def basic_authorization(url: str) -> str:
    """The header's value for the user and password in a URL. Empty if it has none."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return ""
    pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return f"Basic {b64encode(pair.encode()).decode()}"


def http_proxy_for(url: str, proxies: Mapping[str, str]) -> str | None:
    """The proxy for a URL, by HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY. `proxies` is from `getproxies`."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    exempt = {"no": proxies.get("no", "").replace("*.", ".")}
    if not proxy or proxy_bypass_environment(host, exempt) or proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def users_environment() -> dict[str, str]:
    """This process's environment, with the base URL of the user's profile or the SDK if it sets none."""
    environment = dict(os.environ)
    if not environment.get("ANTHROPIC_BASE_URL"):
        from inspector.live.send.sender import configured_url  # slow

        with suppress(InputError):  # a broken profile need not stop a run that is offline
            environment["ANTHROPIC_BASE_URL"] = configured_url()
    return environment


def has_profiles() -> bool:
    """Whether the SDK may know a gateway that no variable names. Asking it takes a second."""
    return bool(os.environ.get("ANTHROPIC_CONFIG_DIR")) or os.path.isdir(os.path.expanduser("~/.config/anthropic"))


def offline_upstreams(environment: Mapping[str, str]) -> list[Upstream]:
    """Upstreams that lead every platform's client to the simulator, so that none reaches the network."""
    variables = {setup.url_variable: platform for platform, setup in PLATFORM_SETUPS.items()}
    variables |= {name: "anthropic" for name in _OTHER_NAMES if environment.get(name)}
    return [Upstream(platform=platform, variable=name, url=OFFLINE_URL) for name, platform in variables.items()]


def configured_upstreams(environment: Mapping[str, str]) -> list[Upstream]:
    """The Claude API, and each platform that the environment configures in a way that can pass a proxy."""
    implied = _implied_urls(environment)
    if not environment.get("ANTHROPIC_BASE_URL"):
        from inspector.live.send.sender import configured_url

        implied["anthropic"] = configured_url()  # which says what is wrong with the profile
    upstreams = []
    for platform, setup in PLATFORM_SETUPS.items():
        if url := environment.get(setup.url_variable) or implied.get(platform):
            upstreams.append(Upstream.at(platform, setup.url_variable, url))
    others = [Upstream.at("anthropic", name, environment[name]) for name in _OTHER_NAMES if environment.get(name)]
    return upstreams + others


def gateway_urls(environment: Mapping[str, str]) -> list[str]:
    """Every base URL that is configured for some client."""
    own_names = (setup.url_variable for setup in PLATFORM_SETUPS.values())
    names = (*own_names, *_OTHER_NAMES, *_SIGNING_CLIENTS, *_SHARED_GATEWAYS)
    return [environment[name] for name in names if environment.get(name)]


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
    project = environment.get("ANTHROPIC_GOOGLE_CLOUD_PROJECT") or environment.get("GOOGLE_CLOUD_PROJECT")
    if project and (workspace := environment.get("ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID")):
        location = environment.get("ANTHROPIC_GOOGLE_CLOUD_LOCATION", "global")
        path = f"/v1/projects/{project}/locations/{location}/workspaces/{workspace}/invoke"
        urls["google-cloud"] = f"https://claude.googleapis.com{path}"
    return urls


def _aws_region(environment: Mapping[str, str]) -> str | None:
    return environment.get("AWS_REGION") or environment.get("AWS_DEFAULT_REGION")


def agent_variables(
    upstreams: list[Upstream], proxy_url: str, environment: Mapping[str, str], *, offline: bool
) -> dict[str, str | None]:
    """What to change in an agent's environment. None removes a variable."""
    changes: dict[str, str | None] = {each.variable: proxy_url + each.prefix + each.suffix for each in upstreams}
    if "ANTHROPIC_FOUNDRY_RESOURCE" in environment:  # the SDK refuses to have both
        changes["ANTHROPIC_FOUNDRY_RESOURCE"] = None
    if offline:
        changes |= {
            name: key for name, key in DUMMY_KEYS.items() if name == "ANTHROPIC_API_KEY" or environment.get(name)
        }
        for name in _OTHER_NAMES:  # also where they are unset, since a `.env` file would fill them in
            changes.setdefault(name, proxy_url)
        changes |= {
            name: changes[PLATFORM_SETUPS[platform].url_variable] for name, platform in _SIGNING_CLIENTS.items()
        }
        return changes | {name: None for name in _SIDE_DOORS if name in environment}
    proxies = getproxies()
    if proxies.keys() - {"no"} and proxies.get("no") != "*":
        bypassed = ",".join(filter(None, (proxies.get("no"), "127.0.0.1")))
        changes["NO_PROXY"] = bypassed
        changes["no_proxy"] = bypassed
    return changes


def why_nothing_came(upstreams: list[Upstream]) -> list[str]:
    """What may have kept an agent's calls away from the proxy, and what to do."""
    reasons = ["An agent that sets its own base URL is not recorded: let it read ANTHROPIC_BASE_URL instead."]
    served = {upstream.platform for upstream in upstreams}
    uses_aws = _aws_region(os.environ) or os.environ.get("AWS_PROFILE") or os.environ.get("CLAUDE_CODE_USE_BEDROCK")
    if uses_aws and "bedrock" not in served:
        reasons.append(SIGNED)
    if uses_aws:
        reasons.append(CONVERSE)
    if "vertex" not in served or "foundry" not in served:
        reasons.append("For Vertex, set CLOUD_ML_REGION; for Foundry, ANTHROPIC_FOUNDRY_RESOURCE; then record again.")
    if "google-cloud" not in served and os.environ.get("ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID"):
        reasons.append("For Google Cloud, set ANTHROPIC_GOOGLE_CLOUD_PROJECT too.")
    return reasons
