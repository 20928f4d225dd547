"""JSON and source code, coloured by Pygments."""

import re
from functools import cache, lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.lexers.data import JsonLexer
from pygments.token import Comment, Generic, Keyword, Name, Number, Punctuation, String, _TokenType

from inspector.api.wording import visible
from inspector.base.regex import Regex
from inspector.present.request.named_fields import CODE
from inspector.present.request.piece import PROSE
from inspector.present.spans import Span, Spans, sliced, text_of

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
_FENCE = Regex(r"^(```([\w+#-]{1,20})[^\n]*\n)(.*?)(^```|\Z)", re.MULTILINE | re.DOTALL)
_LONGEST_LINE = 500  # characters: some lexers take quadratic time on a line
_COMMON_LANGUAGES = ("bash", "python")
_JSON = JsonLexer()


def highlighted(spans: Spans) -> Spans:
    """The spans with code coloured, whether it is a span of its own or fenced inside prose."""
    coloured: list[Span] = []
    for text, role in spans:
        if role == PROSE:
            coloured += _prose_spans(text)
        elif role.startswith(CODE):
            coloured += _code_spans(visible(text), role.removeprefix(CODE))
        else:
            coloured.append((text, role))
    return tuple(coloured)


def load_common_lexers() -> None:
    """Loads the usual lexers ahead of time. Call it on a thread: each takes longer to load than a key may."""
    for language in _COMMON_LANGUAGES:
        _code_spans("", language)


@lru_cache(maxsize=1024)
def json_spans(text: str, *, in_string: bool = False) -> Spans:
    """JSON text in colour. A fragment will do, if `in_string` says whether it begins inside a string."""
    if not in_string:
        return _lexed(_JSON, visible(text))
    reopened = '"' + visible(text)
    return sliced(_lexed(_JSON, reopened), 1, len(reopened))


@lru_cache(maxsize=256)
def _prose_spans(text: str) -> Spans:
    text = visible(text)
    spans: list[Span] = []
    position = 0
    for fence in _FENCE.finditer(text):
        opening, language, code, closing = fence.groups()
        spans.append((text[position : fence.start()], ""))
        spans += [(opening, "dim"), *_code_spans(code, language), (closing, "dim")]
        position = fence.end()
    return (*spans, (text[position:], ""))


@lru_cache(maxsize=256)
def _code_spans(code: str, language: str) -> Spans:
    if language == "json":
        return json_spans(code)
    longest_line = max(map(len, code.split("\n")))
    if longest_line > _LONGEST_LINE or language.lower() not in _languages():
        return ((code, ""),)
    # Some lexers drop a last line that is not ended.
    return sliced(_lexed(_lexer(language.lower()), code + "\n"), 0, len(code))


@cache
def _languages() -> frozenset[str]:
    """The names that Pygments' own lexers go by.

    Asking Pygments for any other would make it search every installed package.
    """
    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language)


def _lexed(lexer: Lexer, text: str) -> Spans:
    spans = tuple((value, _role(token)) for _, token, value in lexer.get_tokens_unprocessed(text))
    if text_of(spans) != text:  # no colour is better than lost text
        return ((text, ""),)
    return spans


@cache
def _role(token: _TokenType) -> str:
    return next((role for family, role in _ROLES.items() if token[: len(family)] == family), "")
