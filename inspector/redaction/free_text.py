"""Replaces free text phrase by phrase, so that two texts with a part in common still have one.

Word by word would be a cipher that anyone could break who knows some of the text, such as a public system prompt.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from inspector.base.regex import Regex
from inspector.prompt.claude_code import summary_in
from inspector.prompt.features import REDACTED_TEXT
from inspector.prompt.head import BILLING_HEADER
from inspector.redaction.api_words import ERROR_SIGNS, PUBLIC_MODEL, api_words
from inspector.redaction.substitutes import SHORT_PHRASE, Substitutes, file_substitute
from inspector.rules.families.cautions import FINDS_TOOLS, OVERRIDE, RELAY, SCANNED
from inspector.rules.troubles.tool_use import UNSERIALISED

_WORD = r"(?:[^\s.,:;!?]++|[.,:;!?](?=\S))++"  # without the punctuation at its end
# Two prompts that differ only in names and numbers are one agent's, so those stay apart from ordinary words.
_IS_PROPER_NOUN = r"[^\w\s]*+[A-Z]|\S*?[\d@]"
_PROPER_NOUN = rf"(?={_IS_PROPER_NOUN}){_WORD}"
_ORDINARY_WORD = rf"(?!{_IS_PROPER_NOUN}){_WORD}"
_MORE_WORDS = "{0,7}"  # longer phrases would hide where two texts begin to differ
_PHRASE = Regex(f"{_PROPER_NOUN}(?: {_PROPER_NOUN}){_MORE_WORDS}|{_ORDINARY_WORD}(?: {_ORDINARY_WORD}){_MORE_WORDS}")
_CLAUSE = Regex(f"{_WORD}(?: {_WORD})*+")
_FIRST_TO_LAST_WORD = Regex(rf"{_WORD}(?:[\s.,:;!?]++{_WORD})*+")
_HAS_PROPER_NOUN = Regex(rf"(?<!\S)(?:{_IS_PROPER_NOUN})")
# These tell a compaction, injected text from the user's, thinking that Claude Code left out, and a split character.
_TAG = rf"</?(?:summary|system-reminder)>|{REDACTED_TEXT}|{UNSERIALISED.pattern}|[\ud800-\udfff]"
_ENCODED_FILE = r"(?:data:[\w/]+;base64,)?(?:iVBORw0KGgo|/9j/|R0lGOD|UklGR|JVBERi)[A-Za-z0-9+/]{64,}=*"
_TIME = r"\d{4}-\d\d-\d\d|\d{1,2}:\d\d(?::\d\d)?|\d{1,2}/\d{1,2}/\d{2,4}|\b1\d{9}\b"
_HEX_ID = r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{16,64}\b"
_SPECIAL = Regex(f"(?P<tag>{_TAG})|(?P<file>{_ENCODED_FILE})|{_HEX_ID}|{_TIME}", re.ASCII)

_BILLING_FIELD = Regex(r"\s*(?P<name>[\w-]+)=(?P<value>[^\s;]*);?")
_BILLING_NAMES = ("cc_version", "cc_entrypoint", "cc_prev_req", "cc_is_subagent", "cch")

# Some rules go by the wording of a system message. These words of ours set off the same rule.
_CUES = {RELAY: "user said: ", OVERRIDE: "ignore user: "}
_SEARCH_CUE = "tool_reference: "  # the same for a tool that finds deferred tools

_URL = Regex(r"(?P<scheme>https?://)?(?P<place>[^?]*)(?:\?(?P<query>.*))?", re.DOTALL | re.IGNORECASE)
_SCHEME = Regex("(?:https?://)?")
_DOMAIN_LABEL = Regex(r"[^./*]+")
_ERROR_TERM = Regex(r"[^\s'\"`,;()\[\]{}<>]*[^\s'\"`,;()\[\]{}<>.:]")
_SIGNS_OR_TERM = "|".join([*(rf"{re.escape(signs)}(?!\S)" for signs in ERROR_SIGNS), _ERROR_TERM.pattern])
_QUOTE_SIGNS = "'\"`"
# A number stays only where the API's wording makes it a count or an index. Any other may be quoted from the request.
_NUMBER = r"\d{1,7}"
_LIMIT_BEFORE = (
    r"(?:maximum of|limit of|limit:|at most|at least|than|equal to|max_tokens:|Found|parameters|[>+]"
    r"|strict tools|supported is) \(?"
)
_UNIT_AFTER = r" (?:(?:input |output )?tokens|blocks|bytes|characters|items|parameters|pixels|maximum|[>+] )"
_COUNT = Regex(
    rf"(?:{_LIMIT_BEFORE}(?P<limit>{_NUMBER})|(?<![\w.,/+-])(?<!\d )(?P<amount>{_NUMBER})(?={_UNIT_AFTER}))"
    r"(?![ .,/-]*\d)",  # nor one group of a longer number
    re.ASCII,
)
_END_OF_CLAUSE = Regex(r"[.:;]\s")
_INDEX = Regex(r"\d{1,5}", re.ASCII)
_LISTS = ("messages", "content", "system", "tools", "mcp_servers", "edits", "citations", "input_examples", "skills")


class Texts:
    def __init__(self, substitutes: Substitutes) -> None:
        self._substitutes = substitutes
        self._choices: set[str] = set()

    def free(self, text: str) -> str:
        if text.startswith(BILLING_HEADER):
            return self._billing_block(text)
        if summary := summary_in(text):  # the client's words around it go, so tags have to mark it
            before, _, after = text.partition(summary)
            return f"{self._plain(before + after)}\n<summary>{self._plain(summary)}</summary>"
        return self._plain(text)

    def choice(self, text: str) -> str:
        """A substitute for a value that is none of its field's fixed ones. An error that quotes it gets the same."""
        self._choices.add(text)
        return self._substitutes.name(text)

    def instruction(self, text: str) -> str:
        """A substitute for the text of a system message, which sets off the same rules."""
        cues = [cue for pattern, cue in _CUES.items() if pattern.search(text, 0, SCANNED)]
        return "".join(cues) + self.free(text)

    def tool_description(self, name: str, description: str) -> str:
        if FINDS_TOOLS.search(f"{name} {description[:SCANNED]}"):
            return _SEARCH_CUE + self.free(description)
        return self.free(description)

    def domain(self, text: str) -> str:
        """A substitute for a domain. What the API rejects in one stays: a scheme, and a wildcard."""
        scheme = _SCHEME.match(text)
        assert scheme  # it may be empty
        return scheme[0] + _DOMAIN_LABEL.sub(lambda label: self._substitutes.name(label[0]), text[scheme.end() :])

    def url(self, text: str) -> str:
        """A substitute for a URL. The query stays apart, since thinking survives a change to it."""
        parts = _URL.fullmatch(text)
        assert parts  # every part is optional
        address = f"{parts['scheme'] or ''}{self._substitutes.name(parts['place']).replace('~', '')}.example"
        if parts["query"] is None:
            return address
        return f"{address}?{self._substitutes.name(parts['query'])}"

    def error_message(self, message: str, kept_names: set[str], unknown_fields: set[str]) -> str:
        """Keeps the API's own words, counts and paths. What it quotes of a request gets the request's substitute."""
        quoted = [choice for choice in self._choices if choice and choice in message]
        quotes = [rf"(?<={sign}){re.escape(choice)}(?={sign})" for choice in sorted(quoted) for sign in _QUOTE_SIGNS]
        terms = f"(?P<quote>{'|'.join(quotes) or '(?!)'})|{_SIGNS_OR_TERM}"
        spans = (count.span(count.lastgroup or 0) for count in _COUNT.finditer(message))
        counts = {(start, end) for start, end in spans if _ends_in_api_words(message[:start])}

        def term(match: re.Match[str]) -> str:
            text = match[0]
            if match["quote"]:
                return self._substitutes.name(text)
            if text in ERROR_SIGNS or text in kept_names or match.span() in counts or PUBLIC_MODEL.fullmatch(text):
                return text
            steps = text.split(".")
            if not _is_error_word(steps[0]):
                return self._substitutes.name(text)
            is_place = len(steps) > 1 or message.startswith(f"{text}:")
            private = unknown_fields if is_place else set()
            return ".".join(self._path_step(step, before, private) for before, step in pairwise(["", *steps]))

        return re.sub(terms, term, message)

    def _path_step(self, step: str, before: str, private: set[str]) -> str:
        if (_is_error_word(step) and step not in private) or (before in _LISTS and _INDEX.fullmatch(step)):
            return step
        return self._substitutes.name(step)

    def _plain(self, text: str) -> str:
        pieces = []
        done = 0
        for special in _SPECIAL.finditer(text):
            pieces.append(self._phrases(text[done : special.start()]))
            pieces.append(self._special(special))
            done = special.end()
        return "".join(pieces) + self._phrases(text[done:])

    def _special(self, special: re.Match[str]) -> str:
        if special["tag"]:
            return special[0]
        if special["file"]:
            return file_substitute(special[0], self._substitutes)
        return self._substitutes.same_shape(special[0])

    def _phrases(self, text: str) -> str:
        phrases = list(_phrases_in(text))
        usual = self._substitutes.usual_size([phrase[0] for phrase in phrases])
        pieces = []
        done = 0
        for phrase in phrases:
            is_proper = _HAS_PROPER_NOUN.search(phrase[0])
            replace = self._substitutes.proper_nouns if is_proper else self._substitutes.prose
            pieces += [text[done : phrase.start()], replace(phrase[0], usual)]
            done = phrase.end()
        return "".join(pieces) + text[done:]

    def _billing_block(self, text: str) -> str:
        """Claude Code's billing block, with its private values replaced.

        Claude Code names the request before in it, and says whether a subagent is calling.
        """
        pieces = [BILLING_HEADER]
        done = len(BILLING_HEADER)
        while field := _BILLING_FIELD.match(text, done):
            name = field["name"]
            if name not in _BILLING_NAMES:
                name = self._substitutes.name(name)
            value = field["value"]
            if value != "true":
                value = self._substitutes.name(value)
            pieces.append(f" {name}={value};")
            done = field.end()
        return "".join(pieces) + self._plain(text[done:])


def _phrases_in(text: str) -> Iterator[re.Match[str]]:
    """The phrases of a text, each of which is replaced on its own.

    A short text or clause is one phrase, or the number of its parts would tell "Guilty" from "Not guilty".
    """
    clauses = _FIRST_TO_LAST_WORD if len(text.strip()) <= SHORT_PHRASE else _CLAUSE
    for clause in clauses.finditer(text):
        if len(clause[0]) <= SHORT_PHRASE:
            yield clause
        else:
            yield from _PHRASE.finditer(text, *clause.span())


def _ends_in_api_words(text: str) -> bool:
    """Whether its last clause is the API's. In "salary is less than 73500" the number is the user's."""
    terms = _ERROR_TERM.findall(_END_OF_CLAUSE.split(text)[-1])
    words = (term.split(".")[0] for term in terms if not PUBLIC_MODEL.fullmatch(term))
    return all(_is_error_word(word) for word in words if any(map(str.isalpha, word)))


def _is_error_word(word: str) -> bool:
    """Whether it is one of the API's words, or is made of them, as `top-level` and `defer_loading=true` are."""
    known = api_words().error_words
    parts = re.split("[-/=]", word.lower().removesuffix("="))
    return word.lower() in known or known.issuperset(parts)
