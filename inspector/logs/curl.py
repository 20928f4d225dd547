"""A curl command. `shlex` cannot read `$'…'`, line continuations or here-documents, so the words are split here."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.api.envelope import beta_list, envelope_for
from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.logs import http
from inspector.logs.reading import Reading

NAME = "curl"

_COMMAND = re.compile(r"^[ \t]*(?:\$ )?curl(?:\.exe)?(?=\s)", re.MULTILINE)
_PIECE = re.compile(
    r"""(?P<space>(?:[ \t]|\\[ \t]*\n)+)
      | <<-?[ ]*(?P<quote>['"]?)(?P<tag>\w+)(?P=quote)[^\n]*\n(?P<document>.*?)\n[ \t]*(?P=tag)$
      | '(?P<single>[^']*)'
      | \$'(?P<ansi>(?:[^'\\]+|\\.)*+)'
      | "(?P<double>(?:[^"\\]+|\\.)*+)"
      | (?P<plain>(?:[^\s'"\\;|$]+|\\[^\n]|\$(?!'))++)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_ANSI_ESCAPE = re.compile(r"\\(?:[ux]((?<=u)[0-9a-fA-F]{4}|(?<=x)[0-9a-fA-F]{2})|(.))", re.DOTALL)
_ANSI = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_EXPANSION = re.compile(r"\\.|(\$[({]?\w+[)}]?|`)", re.DOTALL)
_DATA = ("-d", "--data", "--data-raw", "--data-binary", "--json")


class Word(NamedTuple):
    text: str
    line: int
    expansion: str = ""  # something in it that the shell would replace


def recognises(text: str) -> bool:
    return bool(_COMMAND.search(text))


def _unquoted(piece: re.Match[str]) -> tuple[str, str]:
    kind = piece.lastgroup or ""
    text = piece[kind]
    if kind == "ansi":
        return _ANSI_ESCAPE.sub(lambda x: chr(int(x[1], 16)) if x[1] else _ANSI.get(x[2], x[0]), text), ""
    if kind == "single" or piece["quote"]:
        return text, ""
    escapable = {"plain": ".", "double": r'[$`"\\]', "document": r"[$`\\]"}[kind]
    return re.sub(rf"\\(?:\n|({escapable}))", r"\1", text), next(filter(None, _EXPANSION.findall(text)), "")


def _words(text: str, position: int) -> list[Word]:
    """A here-document comes out as the word after `<<`."""
    words: list[Word] = []
    line, joined = text.count("\n", 0, position) + 1, False
    while piece := _PIECE.match(text, position):
        if piece["document"] is not None:
            content, expansion = _unquoted(piece)
            return [*words, Word("<<", line), Word(content, line + 1, expansion)]
        if not piece["space"]:
            content, expansion = _unquoted(piece)
            start = words.pop() if joined else Word("", line)
            words.append(Word(start.text + content, start.line, start.expansion or expansion))
        line, joined, position = line + piece[0].count("\n"), not piece["space"], piece.end()
    if text.startswith(("'", '"', "$'"), position):
        raise InputError("a quote in the curl command is never closed", line)
    return words


def _split_options(words: list[Word]) -> Iterator[Word]:
    """`--data=x` and `-dx` as two words."""
    for word in words:
        if joined := re.match(r"(--[a-z-]+)=|(-[dH])(?=.)", word.text):
            yield from (word._replace(text=joined[1] or joined[2]), word._replace(text=word.text[joined.end() :]))
        else:
            yield word


def read(text: str, reading: Reading) -> Iterator[Exchange]:
    text = text.replace("\r\n", "\n")
    for command in _COMMAND.finditer(text):
        yield _exchange(list(_split_options(_words(text, command.end()))), reading)


def _exchange(words: list[Word], reading: Reading) -> Exchange:
    options = [(name.text, value) for name, value in pairwise(words)]
    bodies = [value for name, value in options if name in (*_DATA, "<<")]
    if not bodies:
        raise InputError("the curl command has no body (-d)", words[0].line if words else None)
    body = bodies[-1]
    if body.text.startswith("@"):
        raise InputError(f"curl reads its body from {body.text[1:]}; open that instead", body.line)
    if body.expansion:
        raise InputError(f"the shell would replace {body.expansion} in the body: put its value there", body.line)
    pairs = (value.text.partition(":") for name, value in options if name in ("-H", "--header"))
    headers = http.header_map([{"name": name.strip(), "value": value.strip()} for name, _, value in pairs])
    url = next((word.text for word in words if word not in bodies and http.is_call("POST", word.text)), "")
    betas, version = headers.get("anthropic-beta", ""), headers.get("anthropic-version", "$")
    envelope = envelope_for(url, None if "$" in betas else beta_list(betas), None if "$" in version else version, None)
    try:
        return Exchange(Request.parse(reading.analysis, http.body_bytes(body.text), envelope))
    except InputError as error:
        raise InputError(f"in the body: {error.cause}", body.line + (error.line or 1) - 1) from None
