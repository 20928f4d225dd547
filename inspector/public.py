"""The Python API."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from inspector.api.arguments import request_from_arguments
from inspector.api.envelope import PLATFORMS
from inspector.api.errors import InputError
from inspector.api.request import Request
from inspector.api.values import Json
from inspector.prompt.prompt import Prompt
from inspector.rules import engine
from inspector.rules.book import rule_named
from inspector.session.results import Finding, Rendering, findings_of, rendering_of

Body = Mapping[str, Any] | Iterable[Any] | None


def check(
    body: Body = None,
    /,
    *,
    platform: str | None = None,
    api_version: str | None = None,
    ignore: Collection[str] = (),
    **arguments: Any,
) -> list[Finding]:
    """The findings for a request, errors first.

    Give a body, a list of messages, or the keyword arguments of `client.messages.create`.
    """
    names = [rule_named(name).name for name in ([ignore] if isinstance(ignore, str) else ignore)]
    return findings_of(engine.check(Prompt(_request(body, arguments, platform, api_version)), ignore=names))


def render(
    body: Body = None,
    /,
    *,
    at: int | None = None,
    platform: str | None = None,
    api_version: str | None = None,
    **arguments: Any,
) -> Rendering:
    """What the model sees. With `at`, what it saw when it wrote `messages[at]`. The rest is as for `check`."""
    request = _request(body, arguments, platform, api_version)
    if at is not None and not 0 <= at <= len(request.messages):
        raise InputError(f"at={at} is outside the {len(request.messages)} messages")
    return rendering_of(Prompt(request, at))


def _request(body: Body, arguments: dict[str, Any], platform: str | None, api_version: str | None) -> Request:
    if isinstance(body, str | bytes):
        raise TypeError("give the request as a dict, not as text")
    if platform not in (None, *PLATFORMS):
        raise InputError(f"platform must be one of {', '.join(PLATFORMS)}")
    given = {} if body is None else dict(body) if isinstance(body, Mapping) else {"messages": body}
    bare = body is not None and not isinstance(body, Mapping) and not arguments
    request = request_from_arguments(_plain(given | arguments | {"timeout": None}))
    envelope = replace(request.envelope, platform=platform, api_version=api_version or request.envelope.api_version)
    return replace(request, envelope=envelope, bare=bare)


def _plain(value: Any) -> Json:
    """As the SDK would serialise it, without importing the SDK."""
    if hasattr(value, "to_dict"):  # a block from a response, or a tool made by `@beta_tool`
        return _plain(value.to_dict(mode="json") if hasattr(value, "model_dump") else value.to_dict())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if type(item).__name__ not in ("Omit", "NotGiven")}
    return (
        [_plain(item) for item in value]
        if isinstance(value, Iterable) and not isinstance(value, str | bytes)
        else value
    )
