"""JSON and fenced code, coloured by Pygments."""

import re
from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.lexers.data import JsonLexer
from pygments.token import Comment, Generic, Keyword, Name, Number, Punctuation, String, _TokenType
from pygments.util import ClassNotFound

from inspector.api.wording import visible
from inspector.tui.spans import Span, Spans

_ROLES = {
    Name.Tag: "name",
    Name.Function: "name",
    Name.Class: "name",
    Name.Builtin: "call",
    String: "string",
    Number: "number",
    Keyword: "keyword",
    Comment: "remark",
    Punctuation: "dim",
    Generic.Inserted: "good",
    Generic.Deleted: "error",
}
_FENCE = re.compile(r"^(```([\w+#-]{1,20})[^\n]*\n)(.*?)(^```|\Z)", re.MULTILINE | re.DOTALL)
_LONGEST_LINE = 500  # some lexers take quadratic time on a line
_JSON = JsonLexer()


@lru_cache(maxsize=256)
def _role(token: _TokenType) -> str:
    return next((role for family, role in _ROLES.items() if token[: len(family)] == family), "")


def _lexed(lexer: Lexer, text: str) -> Spans:
    spans = tuple((value, _role(token)) for _, token, value in lexer.get_tokens_unprocessed(text))
    return spans if "".join([value for value, _ in spans]) == text else ((text, ""),)  # some drop an unended line


@lru_cache(maxsize=1024)
def json_spans(text: str, *, in_string: bool = False) -> Spans:
    """A fragment will do, if `in_string` says whether it begins inside a string."""
    spans = _lexed(_JSON, ('"' if in_string else "") + visible(text))
    return ((spans[0][0][1:], spans[0][1]), *spans[1:]) if in_string else spans


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@lru_cache(maxsize=256)
def text_spans(text: str, role: str = "") -> Spans:
    text, position = visible(text), 0
    spans: list[Span] = []
    for fence in _FENCE.finditer(text):
        opening, language, code, closing = fence.groups()
        lexer = _lexer(language) if max(map(len, code.split("\n"))) <= _LONGEST_LINE else None
        spans += [(text[position : fence.start()], role), (opening, "dim")]
        spans += [*(_lexed(lexer, code) if lexer else [(code, role)]), (closing, "dim")]
        position = fence.end()
    return *spans, (text[position:], role)
