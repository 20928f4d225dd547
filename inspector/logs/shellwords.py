"""The words of a shell command. `shlex` cannot read `$'…'`, line continuations or here-documents."""

import re
from typing import NamedTuple

from inspector.api.errors import InputError

HERE_DOCUMENT = "<<"
HERE_STRING = "<<<"

_PIECE = re.compile(
    r"""(?P<space>(?:[ \t]|\\[ \t]*\n)+)
      | <<-?[ ]*(?P<quote>['"]?)(?P<tag>\w+)(?P=quote)[^\n]*\n(?P<document>.*?)\n[ \t]*(?P=tag)(?=\)|$)
      | '(?P<single>[^']*)'
      | \$'(?P<ansi>(?:[^'\\]+|\\.)*+)'
      | "(?P<double>(?:\$\([^()]*\)|[^"\\$]+|\\.|\$)*+)"
      | (?P<plain>(?:\$\([^()]*\)|[^\s'"\\;|&$)`]+|&(?!&)|\\[^\n]|\$(?!'))++)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_ANSI_ESCAPE = re.compile(r"\\(?:u(?P<wide>[0-9a-fA-F]{4})|x(?P<byte>[0-9a-fA-F]{2})|(?P<letter>.))", re.DOTALL)
_ANSI_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_ESCAPABLE = {"plain": ".", "double": r'[$`"\\]', "document": r"[$`\\]"}
_EXPANSION = re.compile(r"\\.|(\$[({]?\w+[)}]?|`)", re.DOTALL)


class ShellWord(NamedTuple):
    text: str
    line: int
    expansion: str = ""  # something in it that the shell would replace


class ShellCommand(NamedTuple):
    words: list[ShellWord]
    end: int


def split_command(text: str, position: int) -> ShellCommand:
    """From `position` to the end of the command. A here-document comes out as the word after `<<`."""
    words: list[ShellWord] = []
    line = text.count("\n", 0, position) + 1
    is_within_word = False
    while piece := _PIECE.match(text, position):
        if piece["document"] is not None:
            words += [ShellWord(HERE_DOCUMENT, line), _unquoted(piece, line + 1)]
            return ShellCommand(words=words, end=piece.end())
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
    return ShellCommand(words=words, end=position)


def _joined(first: ShellWord, second: ShellWord) -> ShellWord:
    return ShellWord(text=first.text + second.text, line=first.line, expansion=first.expansion or second.expansion)


def _unquoted(piece: re.Match[str], line: int) -> ShellWord:
    kind = piece.lastgroup or ""
    text = piece[kind]
    if kind == "ansi":
        return ShellWord(_ANSI_ESCAPE.sub(_ansi_character, text), line)
    if kind == "single" or piece["quote"]:
        return ShellWord(text, line)
    expansions = filter(None, _EXPANSION.findall(text))
    unescaped = re.sub(rf"\\(?:\n|({_ESCAPABLE[kind]}))", r"\1", text)
    return ShellWord(text=unescaped, line=line, expansion=next(expansions, ""))


def _ansi_character(escape: re.Match[str]) -> str:
    if code := escape["wide"] or escape["byte"]:
        return chr(int(code, 16))
    return _ANSI_LETTERS.get(escape["letter"], escape[0])
