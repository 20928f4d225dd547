"""`check` and `render`: one request."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

from msgspec.structs import replace

from inspector.api.envelope import PLATFORMS
from inspector.api.exchange import Exchange
from inspector.api.pool import MessagePool
from inspector.api.request import Request, request_from_arguments
from inspector.base.errors import InputError
from inspector.live.sdk_values import keep_iterators, plain_arguments
from inspector.prompt.prompt import Prompt
from inspector.rules import engine
from inspector.rules.registry import rule_named
from inspector.rules.rounds import CallWatch
from inspector.session.published import PublishedFinding, Rendering, findings_of, rendering_of

Body: TypeAlias = Mapping[str, Any] | Iterable[Any] | None


def check(
    body: Body = None,
    /,
    *,
    platform: str | None = None,
    api_version: str | None = None,
    ignore: Collection[str] = (),
    **arguments: Any,
) -> list[PublishedFinding]:
    """The findings for a request, errors first.

    Give a body, a list of messages, or the keyword arguments of `client.messages.create`.
    """
    ignored = rule_names(ignore)
    request = request_of(body, arguments, platform=platform, api_version=api_version)
    prompt = Prompt(request)
    troubles = engine.check_run(Exchange(request), prompt, CallWatch(), ignored)
    return findings_of(engine.in_order(engine.check(prompt, ignore=ignored) + troubles))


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
    request = request_of(body, arguments, platform=platform, api_version=api_version)
    if at is not None and not 0 <= at <= len(request.messages):
        raise InputError(f"at={at} is outside the {len(request.messages)} messages")
    return rendering_of(Prompt(request, at))


def rule_names(names: Collection[str]) -> frozenset[str]:
    """Raises `InputError` for one that is no rule's."""
    listed = [names] if isinstance(names, str) else names
    return frozenset(rule_named(name).name for name in listed)


def check_platform(platform: str | None) -> None:
    if platform not in (None, *PLATFORMS):
        raise InputError(f"platform must be one of {', '.join(PLATFORMS)}")


def request_of(
    body: Body,
    arguments: Mapping[str, Any],
    *,
    platform: str | None,
    api_version: str | None,
    pool: MessagePool | None = None,
) -> Request:
    if isinstance(body, str | bytes):
        raise TypeError("give the request as a dict, not as text")
    check_platform(platform)
    is_bare = False
    if isinstance(body, Mapping):
        keep_iterators(body)
        arguments = {**body, **arguments}
    elif body is not None:
        is_bare = not arguments
        arguments = {"messages": body, **arguments}
    request = request_from_arguments(plain_arguments(arguments), pool=pool)
    envelope = replace(request.envelope, platform=platform, api_version=api_version or request.envelope.api_version)
    return replace(request, envelope=envelope, bare=is_bare)
