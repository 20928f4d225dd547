"""Keeps credentials off the screen and out of logs and exports."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from inspector.api.credentials import (
    HIDDEN,
    Credential,
    endpoint_credentials,
    header_credentials,
    hide_in_url,
    looks_generated,
    server_credentials,
)
from inspector.api.request import Request
from inspector.base.jsontext import dumps, loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import Json, as_list, as_text, dig

TOKEN = "authorization_token"

_KEY_PREFIX = "sk-ant-"
_API_KEY = Regex(rf"{_KEY_PREFIX}[\w-]{{16,}}")

_VARIABLES = (
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_AWS_API_KEY",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
)
_JSON_STRING = Regex(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*:)?')
# A member of an MCP server as it is being typed: a quote or the colon may be missing, or the wrong kind of quote.
_TYPED_MEMBER = Regex(rf"""\b(?P<name>{TOKEN}|url)\b(?P<between>["']?\s*[:=]?\s*["']?)(?P<value>[^"',{{}}\n]+)""")
_NEVER_ESCAPED = Regex(r"[A-Za-z0-9_-]+")

# Local gateways are given stand-ins such as "test" or "placeholder". Hiding those would garble ordinary text.
_SHORTEST_KEY = 8
_LONGEST_WORD = 15
_SHORTEST_ECHO = 4


# Keys


class _Hider:
    """Replaces Anthropic's API keys and the given secrets."""

    def __init__(self, secrets: Iterable[str]) -> None:
        secrets = sorted(set(secrets), key=len, reverse=True)  # one may be the start of another
        self.pattern = Regex("|".join([_API_KEY.pattern, *map(_pattern_for, secrets)]))
        # A part of each secret that stands in a text however that is escaped. Most texts have none.
        self._traces = [max(_NEVER_ESCAPED.findall(secret), key=len, default="") for secret in secrets]
        self._traces.append(_KEY_PREFIX)

    def _may_be_in(self, text: str) -> bool:
        return any(map(text.__contains__, self._traces))

    def in_text(self, text: str) -> str:
        if not self._may_be_in(text):
            return text
        return self.pattern.sub(_in_place_of, text)

    def in_json(self, json_text: str) -> str:
        """Hides the secrets in the strings of a JSON text, which stays valid. The other strings keep their spelling."""
        if not self._may_be_in(json_text):
            return json_text
        return _JSON_STRING.sub(self._in_string, json_text)

    def _in_string(self, match: re.Match[str]) -> str:
        if not self._may_be_in(match["string"]):
            return match[0]
        text = as_text(loads_or_none(match["string"]))
        hidden = self.in_text(text)
        is_field_name = match["colon"] and not looks_generated(text)
        if hidden == text or is_field_name:
            return match[0]
        return dumps(hidden) + (match["colon"] or "")


def _pattern_for(secret: str) -> str:
    """A pattern for a secret, also as JSON spells it.

    One that is made of words counts only where it is not a part of a longer word.
    """
    escaped = dumps(secret)[1:-1]
    spellings = "|".join(map(re.escape, dict.fromkeys([secret, escaped, escaped.replace("/", "\\/")])))
    if looks_generated(secret):
        return spellings
    return rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}}))(?:{spellings})(?![A-Za-z0-9])"


def _in_place_of(secret: re.Match[str]) -> str:
    if _API_KEY.fullmatch(secret[0]):
        return _KEY_PREFIX + HIDDEN
    return HIDDEN


def _is_placeholder(key: str) -> bool:
    is_word = len(key) <= _LONGEST_WORD and (key.isalpha() or key.isdigit()) and not looks_generated(key)
    return is_word or len(key) < _SHORTEST_KEY


def _hider(also: Iterable[Credential] = ()) -> _Hider:
    return _hider_for(tuple([os.environ.get(name, "") for name in _VARIABLES]), tuple(also))


@lru_cache(maxsize=8)  # every text on the screen asks
def _hider_for(variables: tuple[str, ...], also: tuple[Credential, ...]) -> _Hider:
    """A hider of what the SDK would take from the environment, whatever it looks like, and of `also`."""
    base_url, custom_headers, *keys = variables
    credentials = [*also, *endpoint_credentials(base_url), *(Credential(key.strip(), is_sure=True) for key in keys)]
    for line in custom_headers.splitlines():
        name, _, value = line.partition(":")
        credentials += header_credentials({name: value})
    return _Hider(text for text, is_sure in credentials if is_sure and not _is_placeholder(text))


def key_pattern() -> re.Pattern[str]:
    """A pattern that matches all that `hide_keys` hides."""
    return _hider().pattern.compiled


def hide_keys(text: str) -> str:
    """The text without Anthropic's API keys and the keys that are configured here."""
    if len(text) < _SHORTEST_KEY:
        return text
    return _hider().in_text(text)


def hide_keys_in_json(json_text: str, also: Iterable[Credential] = ()) -> str:
    """Valid JSON without what `hide_keys` hides, and without the sure credentials in `also`."""
    return _hider(also).in_json(json_text)


def without_echoes(error: str, credentials: Iterable[Credential]) -> str:
    """An error without the credentials that the API or a gateway quotes in it, however plain. JSON stays valid."""
    if not error:
        return error
    hider = _Hider(text for text, _ in credentials if len(text) >= _SHORTEST_ECHO)
    if isinstance(loads_or_none(error), dict | list):
        return hider.in_json(error)
    return hider.in_text(error)


# MCP servers


def mcp_tokens(request: Request) -> dict[int, Json]:
    """The tokens of the request's MCP servers, by index into `mcp_servers`."""
    servers = enumerate(as_list(request.get("mcp_servers")))
    return {index: token for index, server in servers if (token := dig(server, TOKEN))}


def mcp_secrets(request: Request) -> list[Credential]:
    """The servers' tokens, and the secret parts of their URLs."""
    secrets = [Credential(as_text(token), is_sure=True) for token in mcp_tokens(request).values()]
    for server in as_list(request.get("mcp_servers")):
        secrets += server_credentials(as_text(dig(server, "url")))
    return secrets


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
    """The request without the secrets of its MCP servers."""
    if "mcp_servers" not in request.fields:
        return request
    return request.updated(("mcp_servers",), _hidden)


def hide_typed_tokens(text: str) -> str:
    """Hides what `hide_tokens` does, in JSON that cannot be read. Any token and any `url` may be meant there."""
    return _TYPED_MEMBER.sub(lambda at: at["name"] + at["between"] + _hidden(at["value"], at["name"]), text)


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
    """The known server at the same address. Among several, the one of the same name."""
    url = as_text(dig(server, "url"))
    candidates = []
    for other in known:
        other_url = as_text(dig(other, "url"))
        if url in (other_url, hide_in_url(other_url)):
            candidates.append(other)
    return max(candidates, key=lambda other: dig(other, "name") == dig(server, "name"), default=None)
