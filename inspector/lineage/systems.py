"""What two system prompts say about whether one agent, talking to one user, sent both."""

import re
from functools import cached_property
from typing import NamedTuple

from inspector.api.request import Request
from inspector.api.wording import common_start
from inspector.lineage.links import share_most_words
from inspector.prompt.head import system_prompt

_SAME_EDGE = 40  # characters: more than the "You are a helpful assistant" with which many agents begin
_PROSE = 200  # characters: a shorter prompt may be reworded whole and remain one agent's
_PHRASE = 4  # words in a row, which unrelated texts seldom share
_SHARED_PHRASES = 0.2  # of the shorter prompt's: a template keeps more, even where most of it is filled in
_CLOCK = re.compile(r"\d:\d\d|\d{4}-\d\d-\d\d|\d/\d\d?/\d\d")
_ROLE = re.compile(
    r"\b(?:You are (?:the|an?)|You(?: will)? (?:play|act as|speak for|represent)|Your (?:name|role) is"
    r"|(?:Du bist|Sie sind) (?:der|die|eine?)|Du (?:spielst|vertrittst)|(?:Tu es|Vous êtes) (?:le|la|une?)"
    r"|Eres (?:el|la|una?)|Você é (?:o|a|uma?)|Sei (?:il|la|una?)|Je bent (?:de|een)|(?:Ты|Вы) —)"
    r"((?: [^\W\d]+){1,3})"
    r"|(?:あなたは(?=\w{1,20}です)|你是|你扮演|당신은 (?=\w{1,20}입니다))([^\W\d]{1,20})"
)


class Distance(NamedTuple):
    """How many words only one of two prompts has."""

    words: int = 0
    clocks: int = 0  # dates and times, which change within any conversation


class Systems:
    """The system prompts of two requests. Each question is worked out when it is asked."""

    def __init__(self, one: Request, other: Request) -> None:
        self._one = _text_of(one)
        self._other = _text_of(other)

    @property
    def share_most_words(self) -> bool:
        return bool(self._one) == bool(self._other) and share_most_words(self._one, self._other)

    @cached_property
    def distance(self) -> Distance:
        ours, theirs = self._differing_lines
        differing = set(ours.split()) ^ set(theirs.split())
        clocks = sum(1 for word in differing if _CLOCK.search(word))
        return Distance(words=len(differing) - clocks, clocks=clocks)

    @cached_property
    def differ_in_role(self) -> bool:
        """Each says who the model is, in words that the other lacks."""
        ours, theirs = (set(_ROLE.findall(text)) for text in self._differing_lines)
        return bool(ours - theirs and theirs - ours)

    @cached_property
    def are_unrelated(self) -> bool:
        """Each is prose of its own, and not one template with other values in it."""
        shorter, longer = sorted((self._one, self._other), key=len)
        if not shorter or len(longer) < _PROSE or max(self._same_edges) >= min(_SAME_EDGE, len(shorter)):
            return False
        ours = _phrases(shorter)
        return len(ours & _phrases(longer)) <= _SHARED_PHRASES * len(ours)

    @cached_property
    def _same_edges(self) -> tuple[int, int]:
        """How many characters both begin with, and how many of the rest both end with."""
        start = common_start(self._one, self._other)
        return start, common_start(self._one[start:][::-1], self._other[start:][::-1])

    @cached_property
    def _differing_lines(self) -> tuple[str, str]:
        """From the first line that differs to the last, so that a clock in a long prompt costs little."""
        start, end = self._same_edges
        start = self._one.rfind("\n", 0, start) + 1
        line_end = self._one.find("\n", len(self._one) - end)
        end = 0 if line_end < 0 else len(self._one) - line_end
        return self._one[start : len(self._one) - end], self._other[start : len(self._other) - end]


def _text_of(request: Request) -> str:
    return "\n".join(block.text() for block in system_prompt(request).blocks)


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = text.split()
    return set(zip(*(words[offset:] for offset in range(_PHRASE)), strict=False))
