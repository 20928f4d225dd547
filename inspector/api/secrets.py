"""Keeps credentials off the screen and out of logs and exports."""

import re

from inspector.api.request import Request
from inspector.api.values import Json, as_list, as_text, dig

HIDDEN = "<hidden>"
TOKEN = "authorization_token"

API_KEY = re.compile(r"sk-ant-[\w-]{16,}")


def hide_keys(text: str) -> str:
    return API_KEY.sub(f"sk-ant-{HIDDEN}", text) if "sk-ant-" in text else text


def mcp_tokens(request: Request) -> dict[int, Json]:
    """By index into `mcp_servers`."""
    servers = enumerate(as_list(request.get("mcp_servers")))
    return {index: token for index, server in servers if (token := dig(server, TOKEN))}


def without_echoes(text: str, request: Request, *credentials: str | None) -> str:
    """An error from the API or from a gateway may quote a credential."""
    for secret in filter(None, (*credentials, *map(as_text, mcp_tokens(request).values()))):
        text = text.replace(secret, HIDDEN)
    return text


def _hidden(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: HIDDEN if key == TOKEN and item else _hidden(item) for key, item in value.items()}
    return [_hidden(item) for item in value] if isinstance(value, list) else value


def hide_tokens(request: Request) -> Request:
    return request.updated(("mcp_servers",), _hidden) if "mcp_servers" in request.fields else request


def restore_tokens(edited: Request, original: Request) -> Request:
    """Puts back the tokens that were hidden for editing, but only for a server whose address is unchanged."""

    def address(request: Request, index: int) -> str:
        return as_text(request.get("mcp_servers", index, "url"))

    def name(request: Request, index: int) -> str:
        return as_text(request.get("mcp_servers", index, "name"))

    tokens = mcp_tokens(original)
    for index, token in mcp_tokens(edited).items():
        twins = [old for old in tokens if address(original, old) == address(edited, index)]
        if token == HIDDEN and twins:
            twin = max(twins, key=lambda old: name(original, old) == name(edited, index))
            edited = edited.set(("mcp_servers", index, TOKEN), tokens[twin])
    return edited
