"""The small language that picks out requests and replies, such as `tool:refund` or `tool-error & request:3-9`.

Tests joined by ` & ` make one condition, and must all hold.
"""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from inspector.api.message import is_error_result
from inspector.base.errors import InputError
from inspector.base.regex import Regex
from inspector.prompt.calls import server_and_tool
from inspector.session.search import PhraseSearch
from inspector.session.story import Reply, Scene

STOP_REASONS = (
    "end_turn",
    "tool_use",
    "max_tokens",
    "stop_sequence",
    "pause_turn",
    "compaction",
    "refusal",
    "model_context_window_exceeded",
    "server_timeout",
    "schema_enforcement_failed",
)
# How each test is written, and when it holds.
SYNTAX = {
    "tool:NAME": "the reply calls that tool; * stands for any characters",
    "said:REGEX": "the reply's text matches",
    "stop:REASON": "the reply ended for that reason",
    "tool-error": "the request brings the result of a call that failed",
    "text:WORDS": "the words are in what is new in the request",
    "request:N": "it is request N, or in a range such as 3-9",
    "error": "the request failed, or the API would reject it",
    "miss": "the request lost what was cached",
}
_FORMS = {form.partition(":")[0]: form for form in SYNTAX}
_JOINT = Regex(r"\s+&\s+(?=[a-z-]+:|(?:tool-error|error|miss)\s*(?:&|$))")  # any other & is part of a text
_NAMED = Regex(r"[a-z-]+:[^\s/:]")
_LOOKS_AHEAD = Regex(r"(?<!\\)(?:\\\\)*(?:\$|\\[bBZz])|\(\?!|(?:^|&\s+)stop\s*:", re.IGNORECASE)  # at what comes later
_RANGE = Regex(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")

_ReplyTest: TypeAlias = Callable[[Reply], bool]
_RequestTest: TypeAlias = Callable[[Scene], bool]


class Term(NamedTuple):
    """One test of a condition, such as `tool:refund`."""

    name: str
    argument: str


class Condition(Struct, frozen=True):
    text: str  # as it was written
    terms: tuple[Term, ...]
    request_tests: tuple[_RequestTest, ...]
    reply_tests: tuple[_ReplyTest, ...]

    @classmethod
    def parse(cls, text: str) -> "Condition":
        """The condition that a text spells. Raises `InputError` if it spells none."""
        request_tests = []
        reply_tests = []
        terms = tuple(map(_term_of, _JOINT.split(text.strip())))
        for name, argument in terms:
            if name in _OF_REPLY:
                reply_tests.append(_OF_REPLY[name](argument))
            else:
                request_tests.append(_OF_REQUEST[name](argument))
        return cls(text.strip(), terms, tuple(request_tests), tuple(reply_tests))

    @classmethod
    def of_reply(cls, text: str) -> "Condition":
        """The condition that a text spells. Raises `InputError` unless a bare reply is enough to judge it."""
        condition = cls.parse(text)
        if condition.about_request:
            raise InputError(f"“{text}” is not about the reply alone: use tool:NAME, said:REGEX or stop:REASON")
        return condition

    @property
    def about_reply(self) -> bool:
        """Whether it cannot be judged until the reply is there."""
        return bool(self.reply_tests)

    @property
    def about_request(self) -> bool:
        """Whether a bare reply is not enough to judge it."""
        return bool(self.request_tests)

    @property
    def lasts(self) -> bool:
        """Whether it holds of a whole reply once it holds of its beginning."""
        return _LOOKS_AHEAD.search(self.text) is None

    def tools_beyond(self, names: Iterable[str]) -> list[str]:
        """The tools that it asks about and that go by none of these names."""
        calling_all = Reply([{"type": "tool_use", "name": name} for name in names])
        return [argument for name, argument in self.terms if name == "tool" and not _calls(argument)(calling_all)]

    def holds(self, scene: Scene) -> bool:
        """Whether all its tests hold. One about the reply does not while there is none."""
        return self.holds_of_request(scene) and self.holds_of_reply(scene.reply)

    def holds_of_request(self, scene: Scene) -> bool:
        """Whether its tests of the request hold, whatever the reply will be."""
        return all(test(scene) for test in self.request_tests)

    def holds_of_reply(self, reply: Reply | None) -> bool:
        """Whether its tests of the reply hold, whatever the request was."""
        return all(reply is not None and test(reply) for test in self.reply_tests)


def is_meant_as_condition(text: str) -> bool:
    """Whether a text looks like a condition, good or bad, and not like words such as "09:30" or "Error: 503"."""
    first, *others = _JOINT.split(text.strip().lower())
    name, colon, _ = first.partition(":")
    if form := _FORMS.get(name):
        return bool(colon) == (":" in form) or bool(others)
    return bool(others) or _NAMED.match(first) is not None


def _term_of(test: str) -> Term:
    written, colon, argument = test.partition(":")
    name = written.strip().lower()
    form = _FORMS.get(name)
    if form is None:
        near = get_close_matches(name, _FORMS, n=1)
        advice = f"did you mean {_FORMS[near[0]]}?" if near else f"use {', '.join(SYNTAX)}"
        raise InputError(f"“{test}” is no condition: {advice}")
    is_complete = bool(argument.strip()) if ":" in form else not colon
    if not is_complete:
        raise InputError(f"“{test}” is no condition: write {form}")
    return Term(name, argument.strip())


def _calls(pattern: str) -> _ReplyTest:
    """A test for a call of a tool. One of an MCP server also goes by its name on that server."""
    if len(pattern.split()) > 1:
        raise InputError(f"“tool:{pattern}” is no condition: a tool's name is one word, and & joins conditions")

    def test(reply: Reply) -> bool:
        names = [name for call in reply.calls for name in (call.name, server_and_tool(call.block)[1])]
        return any(fnmatchcase(name.lower(), pattern.lower()) for name in names)

    return test


def _says(pattern: str) -> _ReplyTest:
    try:
        expression = re.compile(pattern, re.IGNORECASE)
    except (re.error, OverflowError) as error:
        raise InputError(f"“said:{pattern}” has no valid regular expression: {error}") from None
    return lambda reply: expression.search(reply.text) is not None


def _stops(reason: str) -> _ReplyTest:
    if reason.lower() not in STOP_REASONS:
        raise InputError(f"“{reason}” is no stop reason: use {', '.join(STOP_REASONS)}")
    return lambda reply: reply.stop_reason == reason.lower()


def _brings(words: str) -> _RequestTest:
    search = PhraseSearch(words)
    return lambda scene: any(search.is_in(block.value) for block in scene.new)


def _is_numbered(numbers: str) -> _RequestTest:
    match = _RANGE.fullmatch(numbers)
    first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 0 < first <= last:
        raise InputError(f"“request:{numbers}” is no condition: give a number from 1 up, or a range such as 3-9")
    return lambda scene: first <= scene.number <= last


_OF_REPLY: dict[str, Callable[[str], _ReplyTest]] = {"tool": _calls, "said": _says, "stop": _stops}
_OF_REQUEST: dict[str, Callable[[str], _RequestTest]] = {
    "tool-error": lambda _: lambda scene: any(is_error_result(block.fields) for block in scene.new),
    "text": _brings,
    "request": _is_numbered,
    "error": lambda _: lambda scene: scene.report.went_wrong,
    "miss": lambda _: lambda scene: scene.report.lost_cache,
}
