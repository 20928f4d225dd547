"""A curl command, on its own or within a script."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from inspector.api.envelope import ID_HEADERS, Envelope, beta_list, envelope_for, is_messages_url, with_ids
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.base.values import without
from inspector.logs import http
from inspector.logs.format import Form, Format
from inspector.logs.formats import batches, sdk_call
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading

_HERE_DOCUMENT = "<<"
_HERE_STRING = "<<<"

_PIECE = Regex(
    r"""(?P<space>(?:[ \t]|\\[ \t]*\n)+)
      | <<-?[ ]*(?P<quote>['"]?)(?P<tag>\w+)(?P=quote)[^\n]*\n(?P<document>.*?)\n[ \t]*(?P=tag)(?=\)|$)
      | '(?P<single>[^']*)'
      | \$'(?P<ansi>(?:[^'\\]+|\\.)*+)'
      | "(?P<double>(?:\$\([^()]*\)|[^"\\$]+|\\.|\$)*+)"
      | (?P<plain>(?:\$\([^()]*\)|[^\s'"\\;|&$)`]+|&(?!&)|\\[^\n]|\$(?!'))++)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_ANSI_ESCAPE = Regex(r"\\(?:u(?P<wide>[0-9a-fA-F]{4})|x(?P<byte>[0-9a-fA-F]{2})|(?P<letter>.))", re.DOTALL)
_ANSI_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_ESCAPABLE = {"plain": ".", "double": r'[$`"\\]', "document": r"[$`\\]"}
_EXPANSION = Regex(r"\\.|(\$[({]?\w+[)}]?|`)", re.DOTALL)
_COMMAND = Regex(
    r"""(?: ^[ \t]*(?:\$[ ])?                                          # first on its line
          | ^(?:[^\#'\n]|'[^'\n]*')*?(?:[(|;&]|[{)][ ]|="?`)[ \t]*     # or later, outside comments and single quotes
        )
        (?:(?:if|then|else|do|while|until|time|sudo|exec|!|timeout[ ]+\w+|[A-Z_]+=[^\s(|;&]*)[ ]+)*
        (?:/[\w/]*/)?curl(?:\.exe)?(?=\s)""",
    re.MULTILINE | re.VERBOSE,
)
_OPTION_WITH_VALUE = Regex(r"--(?P<long>[a-z-]+)=|-[fikLNsSv]*(?P<short>[dH])")
_BODY_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--json", _HERE_DOCUMENT, _HERE_STRING)
_HEADER_OPTIONS = ("-H", "--header")


# The words of a shell command. `shlex` cannot read `$'…'`, line continuations or here-documents.


class _ShellWord(NamedTuple):
    text: str
    line: int
    expansion: str = ""  # something in it that the shell would replace


class _ShellCommand(NamedTuple):
    words: list[_ShellWord]
    end: int


def _split_command(text: str, position: int) -> _ShellCommand:
    """The words from `position` to the command's end. A here-document comes out as the word after `<<`."""
    words: list[_ShellWord] = []
    line = text.count("\n", 0, position) + 1
    is_within_word = False
    while piece := _PIECE.match(text, position):
        if piece["document"] is not None:
            words += [_ShellWord(_HERE_DOCUMENT, line), _unquoted(piece, line + 1)]
            return _ShellCommand(words=words, end=piece.end())
        if piece[0].startswith("#") and not is_within_word:  # a comment
            break
        if not piece["space"]:
            word = _unquoted(piece, line)
            if is_within_word:
                word = _joined(words.pop(), word)
            words.append(word)
        is_within_word = not piece["space"]
        line += piece[0].count("\n")
        position = piece.end()
    if text.startswith(("'", '"', "$'"), position):
        raise InputError("a quote in the command is never closed", line=line)
    return _ShellCommand(words=words, end=position)


def _joined(first: _ShellWord, second: _ShellWord) -> _ShellWord:
    return _ShellWord(text=first.text + second.text, line=first.line, expansion=first.expansion or second.expansion)


def _unquoted(piece: re.Match[str], line: int) -> _ShellWord:
    kind = piece.lastgroup or ""
    text = piece[kind]
    if kind == "ansi":
        return _ShellWord(_ANSI_ESCAPE.sub(_ansi_character, text), line)
    if kind == "single" or piece["quote"]:
        return _ShellWord(text, line)
    expansions = filter(None, _EXPANSION.findall(text))
    unescaped = re.sub(rf"\\(?:\n|({_ESCAPABLE[kind]}))", r"\1", text)
    return _ShellWord(text=unescaped, line=line, expansion=next(expansions, ""))


def _ansi_character(escape: re.Match[str]) -> str:
    if code := escape["wide"] or escape["byte"]:
        return chr(int(code, 16))
    return _ANSI_LETTERS.get(escape["letter"], escape[0])


# The command


def _recognises(text: str) -> bool:
    has_command = "curl" in text and bool(_COMMAND.search(text))
    return has_command and not sdk_call.has_call(text)  # a prompt may quote a command


def _read(text: str, reading: Reading) -> Iterator[Exchange]:
    commands = list(_commands_in(text.replace("\r\n", "\n")))
    with_bodies = [words for words in commands if _values_of(_BODY_OPTIONS, words)]
    if not with_bodies:
        line = commands[0][0].line if commands[0] else None
        raise InputError("the curl command has no body (-d)", line=line)
    calls = list(filter(_mentions_messages, with_bodies)) or with_bodies
    reading.skipped += len(commands) - len(calls)
    for words in calls:
        yield from _read_command(words, reading)


def _commands_in(text: str) -> Iterator[list[_ShellWord]]:
    """The words of each curl command. One that a body quotes is not one of the script's."""
    position = 0
    while curl := _COMMAND.search(text[position:]):  # the rest of a line counts as a line
        words, position = _split_command(text, position + curl.end())
        if words and words[-1].text == "^":
            raise InputError("this is written for Windows' cmd; copy the command for bash", line=words[-1].line)
        yield list(_split_options(words))


def _mentions_messages(words: list[_ShellWord]) -> bool:
    """Whether its URL or its body does. A script may also post to other services."""
    return any(is_messages_url(word.text) or '"messages"' in word.text for word in words)


def _split_options(words: list[_ShellWord]) -> Iterator[_ShellWord]:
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


def _values_of(options: tuple[str, ...], words: list[_ShellWord]) -> list[_ShellWord]:
    return [value for name, value in pairwise(words) if name.text in options]


def _read_command(words: list[_ShellWord], reading: Reading) -> list[Exchange]:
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
            return list(batches.read_creation(record, envelope, reading))
        return [Exchange(Request.parse(reading.pool, raw, envelope))]
    except InputError as error:
        line_in_body = error.line or 1
        raise InputError(f"in the body: {error.cause}", line=body.line + line_in_body - 1) from None


def _envelope(words: list[_ShellWord]) -> Envelope:
    """The command's envelope. A header whose value is a variable is unknown."""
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


FORMAT = Format(text=Form(_recognises, _read), is_authored=True)
