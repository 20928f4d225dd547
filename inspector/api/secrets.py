"""Keeps credentials off the screen and out of logs and exports."""

import json
import os
import re
from collections.abc import Iterable, Mapping

from inspector.api.request import Request
from inspector.api.values import Json, as_list, as_text, dig

HIDDEN = "<hidden>"
TOKEN = "authorization_token"

API_KEY = re.compile(r"sk-ant-[\w-]{16,}")

_KEY_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_AWS_API_KEY",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
)
_SECRET_NAME = re.compile(r"key|token|secret|auth|passw|credential|cookie|signature|^sig$|^code$", re.IGNORECASE)
# Generated secrets are long and mix letters with digits. The words and version numbers of a URL do not.
_RANDOM_TEXT = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.~%+=-]{20,}")
_URL = re.compile(r"(?P<scheme>\w+://)?(?P<user>[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)(?P<rest>.*)", re.DOTALL)
_URL_PARAMETER = re.compile(r"(?<=[?&#])(?P<name>[^=&#]*=)?(?P<value>[^&#]+)")

# Local gateways are given stand-ins such as "test" or "placeholder". Hiding those would garble ordinary text.
_SHORTEST_KEY = 8
_LONGEST_WORD = 15
_SHORTEST_ECHO = 4


# Keys


def header_credentials(headers: Mapping[str, str]) -> list[str]:
    """The secrets among HTTP headers, without a scheme such as `Bearer`."""
    values = [value.split() for name, value in headers.items() if _SECRET_NAME.search(name)]
    return [words[-1] for words in values if words]


def _is_placeholder(key: str) -> bool:
    is_word = len(key) <= _LONGEST_WORD and (key.isalpha() or key.isdigit())
    return is_word or len(key) < _SHORTEST_KEY


def _configured_keys() -> list[str]:
    """What the SDK would take from the environment, whatever it looks like."""
    keys = [os.environ.get(name, "").strip() for name in _KEY_VARIABLES]
    for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
        name, _, value = line.partition(":")
        keys += header_credentials({name: value})
    return [key for key in keys if key and not _is_placeholder(key)]


def key_pattern() -> re.Pattern[str]:
    """Matches all that `hide_keys` hides."""
    return re.compile("|".join([API_KEY.pattern, *map(re.escape, _configured_keys())]))


def hide_keys(text: str, also: Iterable[str] = ()) -> str:
    """Without Anthropic's API keys, the keys that are configured here, and the credentials in `also`."""
    if len(text) < _SHORTEST_KEY:
        return text
    if "sk-ant-" in text:
        text = API_KEY.sub(f"sk-ant-{HIDDEN}", text)
    others = [key for key in also if not _is_placeholder(key)]
    return _replaced(text, [*_configured_keys(), *others])


def without_echoes(text: str, credentials: Iterable[str]) -> str:
    """An error from the API or from a gateway may quote a credential, however plain it looks."""
    return _replaced(text, [secret for secret in credentials if len(secret) >= _SHORTEST_ECHO])


def _replaced(text: str, secrets: list[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):  # one may be the start of another
        text = text.replace(secret, HIDDEN)
        if not secret.isalnum():
            escaped = json.dumps(secret)[1:-1]
            text = text.replace(escaped, HIDDEN).replace(escaped.replace("/", "\\/"), HIDDEN)
    return text


# MCP servers


def mcp_tokens(request: Request) -> dict[int, Json]:
    """By index into `mcp_servers`."""
    servers = enumerate(as_list(request.get("mcp_servers")))
    return {index: token for index, server in servers if (token := dig(server, TOKEN))}


def mcp_secrets(request: Request) -> list[str]:
    """The servers' tokens, and the secret parts of their URLs."""
    secrets = [as_text(token) for token in mcp_tokens(request).values()]
    for server in as_list(request.get("mcp_servers")):
        url = as_text(dig(server, "url"))
        secrets += [url[start:end] for start, end in _secret_spans(url)]
    return secrets


def _secret_spans(url: str) -> list[tuple[int, int]]:
    """Hosted servers take their secret as a password, as a part of the path or as a parameter."""
    parts = _URL.fullmatch(url)
    assert parts  # every group may be empty
    spans = []
    if parts["user"]:
        spans.append((parts.start("user"), parts.end("user") - 1))
    for segment in re.compile(r"[^/]+").finditer(url, *parts.span("path")):
        if _RANDOM_TEXT.fullmatch(segment[0]):
            spans.append(segment.span())
    for parameter in _URL_PARAMETER.finditer(url, parts.start("rest")):
        name = (parameter["name"] or "").removesuffix("=")
        if _SECRET_NAME.search(name) or _RANDOM_TEXT.fullmatch(parameter["value"]):
            spans.append(parameter.span("value"))
    return spans


def hide_in_url(url: str) -> str:
    for start, end in reversed(_secret_spans(url)):
        url = url[:start] + HIDDEN + url[end:]
    return url


def _hidden(value: Json, key: str = "") -> Json:
    if key == TOKEN and value:
        return HIDDEN
    if key == "url" and isinstance(value, str):
        return hide_in_url(value)
    if isinstance(value, dict):
        return {name: _hidden(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item) for item in value]
    return value


def hide_tokens(request: Request) -> Request:
    """Without the secrets of its MCP servers."""
    if "mcp_servers" not in request.fields:
        return request
    return request.updated(("mcp_servers",), _hidden)


def restore_tokens(edited: Request, original: Request) -> Request:
    """Puts back the secrets that were hidden for editing, but only for a server whose address is unchanged."""
    known = as_list(original.get("mcp_servers"))
    for index, server in enumerate(as_list(edited.get("mcp_servers"))):
        before = _same_server(server, known)
        if before is None:
            continue
        if HIDDEN in as_text(dig(server, "url")):
            edited = edited.set(("mcp_servers", index, "url"), before["url"])
        if dig(server, TOKEN) == HIDDEN and dig(before, TOKEN):
            edited = edited.set(("mcp_servers", index, TOKEN), before[TOKEN])
    return edited


def _same_server(server: Json, known: list[Json]) -> Json:
    """The one at the same address. Among several, the one of the same name."""
    url = as_text(dig(server, "url"))
    candidates = []
    for other in known:
        other_url = as_text(dig(other, "url"))
        if url in (other_url, hide_in_url(other_url)):
            candidates.append(other)
    return max(candidates, key=lambda other: dig(other, "name") == dig(server, "name"), default=None)
