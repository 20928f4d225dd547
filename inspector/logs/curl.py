"""A curl command, on its own or within a script."""

import re
from collections.abc import Iterator
from itertools import pairwise

from inspector.api.envelope import Envelope, beta_list, envelope_for, is_messages_url
from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.logs import batches, http
from inspector.logs.reading import Reading
from inspector.logs.record import Record
from inspector.logs.shellwords import HERE_DOCUMENT, ShellWord, split_command

NAME = "curl"

_COMMAND = re.compile(
    r"""(?: ^[ \t]*(?:\$[ ]|(?:if|time|until|while)[ ]+)?  # first on its line
          | ^[^\#'\n]*?(?:\$\(|=["]?`|&&)\s*                # or substituted, outside comments and quotes
        )curl(?:\.exe)?(?=\s)""",
    re.MULTILINE | re.VERBOSE,
)
_OPTION_WITH_VALUE = re.compile(r"(--[a-z-]+)=|(-[dH])(?=.)")
_BODY_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--json", HERE_DOCUMENT)
_HEADER_OPTIONS = ("-H", "--header")


def recognises(text: str) -> bool:
    return bool(_COMMAND.search(text))


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    reading.format = NAME
    text = text.replace("\r\n", "\n")
    commands = [list(_split_options(split_command(text, curl.end()))) for curl in _COMMAND.finditer(text)]
    with_bodies = [words for words in commands if _values_of(_BODY_OPTIONS, words)]
    if not with_bodies:
        line = commands[0][0].line if commands[0] else None
        raise InputError("the curl command has no body (-d)", line=line)
    reading.skipped += len(commands) - len(with_bodies)
    for words in with_bodies:
        yield from _read_command(words, reading)


def _split_options(words: list[ShellWord]) -> Iterator[ShellWord]:
    """`--data=x` and `-dx` as two words."""
    for word in words:
        if option := _OPTION_WITH_VALUE.match(word.text):
            yield word._replace(text=option[1] or option[2])
            yield word._replace(text=word.text[option.end() :])
        else:
            yield word


def _values_of(options: tuple[str, ...], words: list[ShellWord]) -> list[ShellWord]:
    return [value for name, value in pairwise(words) if name.text in options]


def _read_command(words: list[ShellWord], reading: Reading) -> list[Exchange]:
    body = _values_of(_BODY_OPTIONS, words)[-1]
    if body.text.startswith("@"):
        raise InputError(f"curl reads its body from {body.text[1:]}; open that instead", line=body.line)
    if body.expansion:
        raise InputError(f"the shell would replace {body.expansion} in the body: put its value there", line=body.line)
    envelope = _envelope([word for word in words if word is not body])
    raw = http.body_bytes(body.text)
    try:
        record = Record.parse(raw)
        if batches.recognises(record):
            return list(batches.read([record], reading, envelope))
        return [Exchange(Request.parse(reading.analysis, raw, envelope))]
    except InputError as error:
        line_in_body = error.line or 1
        raise InputError(f"in the body: {error.cause}", line=body.line + line_in_body - 1) from None


def _envelope(words: list[ShellWord]) -> Envelope:
    """A header whose value is a variable is unknown."""
    pairs = []
    for header in _values_of(_HEADER_OPTIONS, words):
        name, _, value = header.text.partition(":")
        pairs.append({"name": name.strip(), "value": value.strip()})
    headers = http.header_map(pairs)
    betas = headers.get("anthropic-beta", "")
    version = headers.get("anthropic-version")
    urls = (word.text.removesuffix("/batches") for word in words)
    return envelope_for(
        url=next(filter(is_messages_url, urls), ""),
        betas=None if "$" in betas else beta_list(betas),
        version=None if version is None or "$" in version else version,
        time=None,
    )
