"""Where the user has said that requests go."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.values import Json

OFFLINE_URL = "offline://simulator"  # what the log names in place of an address


class Destination(Struct, frozen=True):
    base_url: str | None = None
    via: str | None = None  # a platform; None is the Claude API
    offline: bool = False
    replies: Path | None = None  # what the simulator says
    script: Callable[[Request], Json] | None = None  # or, in a lesson, what it says to each request


def check_base_url(url: str, name: str) -> None:
    """Raises `InputError` if a base URL cannot be used.

    The message never quotes the URL: in a malformed one, any part may be the password.
    """
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        has_address = False
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"{name} must begin with http:// or https://.")
    if not has_address or "@" in parts.path + parts.query + parts.fragment or not url.isprintable():
        raise InputError(f"{name} is no valid URL. Check its host and port, and percent-encode any password in it.")
