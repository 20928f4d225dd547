"""Finds text in a request, or across a log."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from inspector.api.message import ENCODED_FIELDS, Part
from inspector.api.path import REPLY, SETTINGS, SYSTEM, TOOLS, Path, block_path, section_of
from inspector.api.request import LISTED, Request
from inspector.api.secrets import hide_keys, hide_tokens
from inspector.api.wording import excerpt
from inspector.base.jsontext import dumps, loads
from inspector.base.regex import Regex
from inspector.base.values import Json, as_list, as_number, as_text, children, dig
from inspector.session.report import Report

_ENCODED_TYPES = ("base64", "redacted_thinking")  # of the objects whose `data` is encoded
_PLUMBING = frozenset({"type", "id", "tool_use_id", "cache_control", "media_type", "role", "is_error", "caller"})
_AROUND_WORDS = " \t\n.,;:!?*_`'\"“”‘’()[]"
_QUOTED = 90  # characters: with its place, a quote fits two lines of 80 columns
_QUOTED_BEFORE = 15
_MOST_READ = 20_000  # characters of a reply whose phrases are offered; any other can be typed
_FIGURE = Regex(r"(?<![\w./-])[$€£]?\d(?:[\d.,:/-]*\d)?(?:%|[ -]?[^\W\d_]+)?")
_CODE = Regex(r"\b[^\W\d_]+(?:[\d_]\w*|[./:-]+\w+)(?:[./:-]+\w+)*")
_WORD = Regex(r"\b[^\W\d_]{4,}\b")
_SPACE_IN_JSON = Regex(r"\s*([:,{}\[\]])\s*")
_JSON_ESCAPE = Regex(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/nrt]')
_TYPED_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}


class SearchMatch(NamedTuple):
    number: int  # of the request
    path: Path


class Search:
    """A search for one text, ignoring case. Each distinct message is searched once, however often it is repeated."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._words = text.casefold()
        self._json = _SPACE_IN_JSON.sub(r"\1", self._words)
        self._is_syntax = any(sign in text for sign in '"\\{}[]:,')
        self._found: dict[Part, bool] = {}

    def places(self, request: Request, reply: Json = None) -> Iterator[Path]:
        """The places that match, in the order of the screen."""
        return self._places(request, reply, earlier=None)

    def in_log(self, reports: Iterable[Report], all_reports: Sequence[Report]) -> Iterator[SearchMatch]:
        """Each match once: in the request that brought it, and not in those that repeat it."""
        for report in reports:
            earlier = all_reports[report.against - 1] if report.against else None
            for path in self._places(report.request, report.exchange.content, earlier):
                yield SearchMatch(number=report.number, path=path)

    def _places(self, request: Request, reply: Json, earlier: Report | None) -> Iterator[Path]:
        settings = hide_tokens(request).settings
        is_repeated = earlier is not None and earlier.request.settings == request.settings
        if not is_repeated and self._holds(settings):
            yield SETTINGS
        for section in (TOOLS, SYSTEM):
            key = str(section[0])
            part = request.fields.get(key, LISTED)
            is_repeated = earlier is not None and earlier.request.fields.get(key) is part
            if part is not LISTED and not is_repeated and self._is_in(part):
                yield from self._blocks(section, part.value)
        yield from self._messages(request, earlier)
        if reply and self._holds(reply):
            yield REPLY

    def _messages(self, request: Request, earlier: Report | None) -> Iterator[Path]:
        shared = 0
        repeated = set()  # a message whose breakpoint has moved is no news, and nor is a reply that is sent back
        if earlier:
            shared = request.messages.shared_with(earlier.request.messages)
            repeated = {message.key for message in earlier.request.messages[shared:]}
            if reply := earlier.exchange.reply():
                repeated.add(reply.key)
        for index, message in enumerate(request.messages[shared:], shared):
            if message.key not in repeated and self._is_in(message):
                yield from self._blocks(("messages", index), message.content)

    def _blocks(self, section: Path, content: Json) -> list[Path]:
        """The blocks of a section that match, or else the section itself."""
        paths = [block_path(section, number) for number, block in enumerate(as_list(content)) if self._holds(block)]
        return paths or [section]

    def _is_in(self, part: Part) -> bool:
        if part not in self._found:
            self._found[part] = self._holds(part.value)
        return self._found[part]

    def _holds(self, value: Json) -> bool:
        readable = _without_encoded(value)
        if any(self._words in hide_keys(text).casefold() for text in _texts(readable)):
            return True
        if not self._is_syntax:
            return False
        written = hide_keys(dumps(readable, compact=True)).casefold()
        return self._words in written or self._json in written


class PhraseSearch(Search):
    """A search for words that the model read or wrote, however their lines break. JSON and settings do not count."""

    def __init__(self, text: str, *, whole_words: bool = False) -> None:
        super().__init__(text)
        phrase = _plain(text)
        self._pattern = _as_whole_words(phrase) if whole_words else re.compile(re.escape(phrase))

    def is_in(self, content: Json) -> bool:
        return any(self._pattern.search(_plain(text)) for text in _readings(content))

    def first_in(self, reports: Iterable[Report], all_reports: Sequence[Report]) -> SearchMatch | None:
        """The first block that holds the words. It takes no more of `reports` than it needs."""
        matches = (match for match in self.in_log(reports, all_reports) if match.path != SETTINGS)
        match = next(matches, None)
        if match is None or match.path != REPLY:
            return match
        content = all_reports[match.number - 1].exchange.content
        return SearchMatch(match.number, self._blocks(REPLY, content)[0])

    def quote(self, report: Report, path: Path) -> str:
        """The words at a match, with a few of those around them."""
        is_reply = section_of(path) == REPLY
        content = dig(report.exchange.content, *path[1:]) if is_reply else report.request.get(*path)
        for text in _readings(content):
            if found := self._pattern.search(_plain(text)):
                line = " ".join(hide_keys(text).split())
                position = _before_folding(line, found.start())
                start = line.rfind(" ", 0, max(0, position - _QUOTED_BEFORE)) + 1
                start = max(start, position - 2 * _QUOTED_BEFORE)
                return ("…" if start else "") + excerpt(line[start:], _QUOTED)
        return ""

    def _holds(self, value: Json) -> bool:
        return self.is_in(value)


def first_entry(words: str, report: Report, reports: Sequence[Report]) -> SearchMatch | None:
    """Where words of a request or its reply first entered the conversation, also before a compaction.

    A match in a reply's own text means that the model had read them nowhere. Punctuation around them is passed over.
    """
    phrase = words.strip(_AROUND_WORDS)
    if not phrase:
        return None
    lineage = [report]
    while earlier := lineage[-1].against:
        lineage.append(reports[earlier - 1])
    return PhraseSearch(phrase, whole_words=True).first_in(reversed(lineage), reports)


def phrases_in(content: Json) -> list[str]:
    """What one may ask the source of: a figure with its unit, names and codes, and after those the other words."""
    text = hide_keys("\n".join(_prose(_without_encoded(content)))[:_MOST_READ])
    found = [*_FIGURE.findall(text), *_CODE.findall(text), *_WORD.findall(text)]
    firsts: dict[str, str] = {}
    for phrase in found:
        firsts.setdefault(phrase.casefold(), phrase)
    return list(firsts.values())


def _as_whole_words(phrase: str) -> re.Pattern[str]:
    """A pattern by which "90 days" is not in "190 days". Scripts that write no spaces match anywhere."""
    pattern = re.escape(phrase)
    for run in ("[0-9]", "[a-z]"):
        if re.match(run, phrase):
            pattern = f"(?<!{run}){pattern}"
        if re.match(run, phrase[-1:]):
            pattern = f"{pattern}(?!{run})"
    return re.compile(pattern)


def _without_encoded(value: Json) -> Json:
    """The value with its encoded data emptied, since any short word turns up there by chance."""
    if isinstance(value, list):
        return [_without_encoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    encoded = ENCODED_FIELDS
    if value.get("type") in _ENCODED_TYPES:
        encoded |= {"data"}
    emptied = dict.fromkeys(value.keys() & encoded, "")
    return {key: _without_encoded(item) for key, item in (value | emptied).items()}


def _texts(value: Json) -> Iterator[str]:
    """Every key, string and other value, each as it reads."""
    if isinstance(value, str):
        yield value
    elif not isinstance(value, dict | list):
        yield dumps(value)
    for key, item in children(value):
        if isinstance(key, str):
            yield key
        yield from _texts(item)


def _readings(content: Json) -> Iterator[str]:
    """Each text of some content, also with JSON's escapes undone, since many results are JSON. Then its runs."""
    for text in _prose(_without_encoded(content)):
        yield text
        if "\\" in text:
            yield _JSON_ESCAPE.sub(lambda escape: loads(f'"{escape[0]}"'), text)
    yield from _runs(content)


def _runs(content: Json) -> Iterator[str]:
    """Adjacent text blocks as one text, with and without spaces between. Citations cut a sentence anywhere."""
    blocks = as_list(dig(content, "content") or content)
    for is_text, run in groupby(blocks, key=lambda block: dig(block, "type") == "text"):
        texts = [as_text(dig(block, "text")) for block in run]
        if is_text and len(texts) > 1:
            yield "".join(texts)
            yield " ".join(texts)


def _prose(value: Json) -> Iterator[str]:
    """The texts and numbers in some content, without its keys, types and ids."""
    if isinstance(value, str):
        yield value
    elif as_number(value) is not None:
        yield dumps(value)
    for key, item in children(value):
        if key == "input":  # the model's own data, where any key may hold words
            yield from _texts(item)
        elif key not in _PLUMBING:
            yield from _prose(item)


def _plain(text: str) -> str:
    return " ".join(_folded(hide_keys(text)).split())


def _folded(text: str) -> str:
    """The text without what people do not type as it stands: its case, curly quotes and accents that stand apart."""
    for curly, straight in _TYPED_QUOTES.items():
        text = text.replace(curly, straight)
    return unicodedata.normalize("NFC", text.casefold())


def _before_folding(text: str, position: int) -> int:
    """Where a position of the folded text lies in the text itself, in which a letter such as ß is shorter."""
    return bisect_left(range(len(text)), position, key=lambda length: len(_folded(text[:length])))
