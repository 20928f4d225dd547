"""A curl command, on its own or within a script."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from inspector.api.envelope import ID_HEADERS, Envelope, beta_list, envelope_for, is_messages_url, with_ids
from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.api.values import without
from inspector.logs import batches, http
from inspector.logs.reading import Reading
from inspector.logs.record import Record
from inspector.logs.shellwords import HERE_DOCUMENT, HERE_STRING, ShellWord, split_command

NAME = "curl"

_COMMAND = re.compile(
    r"""(?: ^[ \t]*(?:\$[ ])?                                          # first on its line
          | ^(?:[^\#'\n]|'[^'\n]*')*?(?:[(|;&]|[{)][ ]|="?`)[ \t]*     # or later, outside comments and single quotes
        )
        (?:(?:if|then|else|do|while|until|time|sudo|exec|!|timeout[ ]+\w+|[A-Z_]+=[^\s(|;&]*)[ ]+)*
        (?:/[\w/]*/)?curl(?:\.exe)?(?=\s)""",
    re.MULTILINE | re.VERBOSE,
)
_OPTION_WITH_VALUE = re.compile(r"--(?P<long>[a-z-]+)=|-[fikLNsSv]*(?P<short>[dH])")
_BODY_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--json", HERE_DOCUMENT, HERE_STRING)
_HEADER_OPTIONS = ("-H", "--header")


def recognises(text: str) -> bool:
    return "curl" in text and bool(_COMMAND.search(text))


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    reading.format = NAME
    commands = list(_commands_in(text.replace("\r\n", "\n")))
    with_bodies = [words for words in commands if _values_of(_BODY_OPTIONS, words)]
    if not with_bodies:
        line = commands[0][0].line if commands[0] else None
        raise InputError("the curl command has no body (-d)", line=line)
    calls = list(filter(_mentions_messages, with_bodies)) or with_bodies
    reading.skipped += len(commands) - len(calls)
    for words in calls:
        yield from _read_command(words, reading)


def _commands_in(text: str) -> Iterator[list[ShellWord]]:
    """A command that a body quotes is not one of the script's."""
    position = 0
    while curl := _COMMAND.search(text[position:]):  # the rest of a line counts as a line
        words, position = split_command(text, position + curl.end())
        if words and words[-1].text == "^":
            raise InputError("this is written for Windows' cmd; copy the command for bash", line=words[-1].line)
        yield list(_split_options(words))


def _mentions_messages(words: list[ShellWord]) -> bool:
    """In its URL or its body. A script may also post to other services."""
    return any(is_messages_url(word.text) or '"messages"' in word.text for word in words)


def _split_options(words: list[ShellWord]) -> Iterator[ShellWord]:
    """`--data=x`, `-dx` and `-sdx` as an option and its value."""
    for word in words:
        option = _OPTION_WITH_VALUE.match(word.text)
        if option is None:
            yield word
            continue
        name = f"--{option['long']}" if option["long"] else f"-{option['short']}"
        yield word._replace(text=name)
        if value := word.text[option.end() :]:
            yield word._replace(text=value)


def _values_of(options: tuple[str, ...], words: list[ShellWord]) -> list[ShellWord]:
    return [value for name, value in pairwise(words) if name.text in options]


def _read_command(words: list[ShellWord], reading: Reading) -> list[Exchange]:
    body = _values_of(_BODY_OPTIONS, words)[-1]
    if body.text == "@-":
        raise InputError("curl reads its body from a pipe; put the body after -d, or open it by itself", line=body.line)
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
    envelope = envelope_for(
        url=next(filter(is_messages_url, urls), ""),
        betas=None if "$" in betas else beta_list(betas),
        version=None if version is None or "$" in version else version,
        time=None,
    )
    variables = tuple(name for name in ID_HEADERS.values() if "$" in headers.get(name, ""))
    return with_ids(replace(envelope, left_out=variables), without(headers, *variables))
