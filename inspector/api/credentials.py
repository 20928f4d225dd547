"""Tells which parts of a call's headers and URLs, or of a text, are credentials."""

import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from inspector.api.envelope import bare_url
from inspector.base.regex import Regex

HIDDEN = "<hidden>"

# These are matched against a name's words, in lower case and joined by hyphens.
_SURE_NAME = Regex(
    r"(?:authorization|secret|password|passwd|credentials?|(?<![a-z])auth"
    r"|(?:api|access|auth|secret|subscription|virtual|private)-?key"
    r"|(?:^|api|access|auth|bearer|security|session|refresh)-?token)$"
)
_POSSIBLE_NAME = Regex(r"(?:key|token|secret|auth|authentication|signature|jwt)(?:-v?\d+|-value)?$|^sig$|^code$")
_HARMLESS_NAME = Regex(r"(?:cache|idempotency|partition|routing|shard|sort|public|websocket)-?(?:key|token)$")
_WORD_BREAK = Regex(r"[\W_]+|(?<=[a-z])(?=[A-Z])")

_JSON_MEMBER = Regex(r'"([^"\\]+)"\s*:\s*"([^"\\]+)"')
_COOKIE_VALUE = Regex(r'="?([^;"\s]+)')
_BASIC = Regex(r"basic\s+(?P<encoded>(?:[a-z0-9+/]{4})*(?:[a-z0-9+/]{2}==|[a-z0-9+/]{3}=)?)", re.I | re.ASCII)

_CHANGE_OF_KIND = Regex(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])")
_FEWEST_CHANGES = 4  # `reader42`, `gpt4o` and `harbourLibraryCard` have fewer
_LONG_RUN = Regex(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{16}|[A-Za-z]{24}")
_LONG_AND_MIXED = Regex(r"(?=.*\d)(?=.*[A-Za-z])[\w.~%+=-]{20,}")

_URL = Regex(r"(?P<scheme>\w+://)?(?P<user>[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)(?P<rest>.*)", re.DOTALL)
_SEGMENT = Regex(r"[^/]+")
_PARAMETER = Regex(r"(?<=[?&#])(?:(?P<name>[^=&#]*)=)?(?P<value>[^&#]+)")
# What Bedrock's and Vertex's clients add to a base URL. It names the model, and so must be kept.
_CLOUD_ROUTE = Regex(
    r"/model/.+/(?:invoke|invoke-with-response-stream|count-tokens)$"
    r"|(?:/projects/[^/]+/locations/[^/]+)?/publishers/anthropic/models/[^/]+$"
)
_PLAIN_WORD = r"(?:[A-Z]?[a-z]{1,12}|v?\d{1,2}(?:alpha|beta)?\d?)"
_PLAIN_SEGMENT = Regex(rf"{_PLAIN_WORD}(?:[-_.]{_PLAIN_WORD}){{0,2}}")
_SECRET_WORD = Regex(r"(?<![a-z])(?:key|token|tok|secret|password|sk)(?![a-z])", re.IGNORECASE)

# The value is only looked at, since it may hold the next name. `…` ends an excerpt, and `→` joins old and new words.
_IN_TEXT = Regex(
    r"://[^\s/:@]{0,200}:(?P<password>[^\s/@…]{1,200})[@…]"
    r"""|(?:(?P<scheme>(?:Bearer|bearer|Basic) )|[:=] ?(?:\\?["'])?(?:[Tt]oken )?)(?=(?P<value>[\w.~+/%→-]++=*+…?))"""
)
_NOT_IN_A_NAME = Regex(r"[^\w-]")
_LONGEST_NAME = 40  # characters that are read of it: its end decides


class Credential(NamedTuple):
    """A text that is or may be a secret.

    A sure one is hidden wherever it stands. Any other may be an ordinary word, so only errors lose it.
    """

    text: str
    is_sure: bool


def looks_generated(text: str) -> bool:
    """Whether it is random characters, which no prompt holds by chance."""
    return len(_CHANGE_OF_KIND.findall(text)) >= _FEWEST_CHANGES or bool(_LONG_RUN.search(text))


def _by_its_look(text: str) -> Credential:
    return Credential(text, is_sure=looks_generated(text))


def _words_of(name: str) -> str:
    return _WORD_BREAK.sub("-", name.strip()).lower()


def _by_its_name(name: str, value: str) -> list[Credential]:
    words = _words_of(name)
    if _SURE_NAME.search(words):
        return [Credential(value, is_sure=True)]
    if _POSSIBLE_NAME.search(words) and not _HARMLESS_NAME.search(words):
        return [_by_its_look(value)]
    return []


# Headers


def header_credentials(headers: Mapping[str, str]) -> list[Credential]:
    """The credentials in the headers, without a scheme such as `Bearer`."""
    return [credential for name, value in headers.items() for credential in _in_header(name, value.strip())]


def _in_header(name: str, value: str) -> list[Credential]:
    if not value:
        return []
    if value.startswith("{"):  # a gateway's settings, which can hold a provider's key
        return [credential for member in _JSON_MEMBER.findall(value) for credential in _by_its_name(*member)]
    if name.strip().lower() == "cookie":
        return [Credential(text, is_sure=True) for text in _COOKIE_VALUE.findall(value) if looks_generated(text)]
    found = _by_its_name(name, value.split()[-1])
    if found and (basic := _BASIC.fullmatch(value)):
        found.append(_password_in(b64decode(basic["encoded"]).decode(errors="replace")))
    return found


def _password_in(user_and_password: str) -> Credential:
    """The password, or else the user: some servers take their token in the user's place."""
    user, _, password = user_and_password.partition(":")
    if password:
        return Credential(password, is_sure=True)
    return _by_its_look(user)


# URLs


def _parts_of(url: str) -> re.Match[str]:
    parts = _URL.fullmatch(url)
    assert parts  # every group may be empty
    return parts


def _secret_parameters(url: str) -> Iterator[tuple[re.Match[str], Credential]]:
    for parameter in _PARAMETER.finditer(url, _parts_of(url).start("rest")):
        if named := _by_its_name(parameter["name"] or "", parameter["value"]):
            yield parameter, named[0]
        elif _LONG_AND_MIXED.fullmatch(parameter["value"]):
            yield parameter, _by_its_look(parameter["value"])


def _url_credentials(url: str, segments: list[re.Match[str]]) -> list[Credential]:
    """The secrets of a URL, each both as it is written and decoded, since a server may quote either."""
    found = [_by_its_look(segment[0]) for segment in segments]
    found += [credential for _, credential in _secret_parameters(url)]
    if user := _parts_of(url)["user"]:
        found.append(_password_in(user.removesuffix("@")))
    return found + [Credential(unquote(text), is_sure) for text, is_sure in found if "%" in text]


def _without(url: str, spans: list[tuple[int, int]]) -> str:
    for start, end in sorted(spans, reverse=True):
        url = url[:start] + HIDDEN + url[end:]
    return url


def _server_segments(url: str) -> list[re.Match[str]]:
    """The parts of an MCP server's path that look like a token.

    No others are hidden, since a request cannot be sent again once its server's URL has a gap.
    """
    segments = _SEGMENT.finditer(url, *_parts_of(url).span("path"))
    return [segment for segment in segments if _LONG_AND_MIXED.fullmatch(segment[0]) or looks_generated(segment[0])]


def server_credentials(url: str) -> list[Credential]:
    """The secrets in an MCP server's URL: a password, a part of the path or a parameter."""
    return _url_credentials(url, _server_segments(url))


def hide_in_url(url: str) -> str:
    """An MCP server's URL without its secrets."""
    parts = _parts_of(url)
    spans = [segment.span() for segment in _server_segments(url)]
    spans += [parameter.span("value") for parameter, _ in _secret_parameters(url)]
    if parts["user"]:
        spans.append((parts.start("user"), parts.end("user") - 1))
    return _without(url, spans)


def _endpoint_segments(url: str) -> list[re.Match[str]]:
    """All of the base URL's path but plain words and versions: nothing needs it, and a token may be short."""
    start, end = _parts_of(url).span("path")
    if route := _CLOUD_ROUTE.search(url, start, end):
        end = route.start()
    secret = []
    is_announced = False
    for segment in _SEGMENT.finditer(url, start, end):
        announces = bool(_SECRET_WORD.fullmatch(segment[0]))  # as in /token/abc
        is_plain = _PLAIN_SEGMENT.fullmatch(segment[0]) and not _SECRET_WORD.search(segment[0])
        if is_announced or not (is_plain or announces):
            secret.append(segment)
        is_announced = announces
    return secret


def endpoint_credentials(url: str) -> list[Credential]:
    """The credentials in a base URL, or in the URL of a call."""
    return _url_credentials(url, _endpoint_segments(url))


def shown_url(url: str) -> str:
    """A base URL, or the URL of a call, as it may be shown and logged."""
    url = bare_url(url)
    return _without(url, [segment.span() for segment in _endpoint_segments(url)])


# Text


def labelled_credentials(text: str) -> Iterator[tuple[int, int]]:
    """Where a text has a URL's password, or a value that it calls a credential, as a command or a `.env` file does."""
    for found in _IN_TEXT.finditer(text):
        if found["password"]:
            yield found.span("password")
            continue
        value = found["value"]
        name = text[max(0, found.start() - _LONGEST_NAME) : found.start()].rstrip("\"'\\ ")
        words = _words_of(_NOT_IN_A_NAME.split(name)[-1])
        is_named = found["scheme"] or _SURE_NAME.search(words) or words.endswith("-token")
        is_cut = value.endswith("…")  # so it cannot be judged
        if is_named and (is_cut or (looks_generated(value) and any(map(str.isdigit, value)))):
            yield found.span("value")
