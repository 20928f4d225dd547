"""What an edit took out of a request, in a form that can be recognised in any later call."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct

from inspector.api.request import Request
from inspector.base.values import Json, objects
from inspector.prompt.prompt import Prompt
from inspector.prompt.tools import toolset_name

Phrase: TypeAlias = tuple[str, ...]

_WORD = re.compile(r"\w+(?:[@.+/-]\w+)*")  # an address, a path or a card number is one word
_WORDS_IN_A_PHRASE = 5  # fewer in a row recur by chance
_IDENTIFYING = re.compile(r"(?=.*[\d@]).{4}|.{16}")  # a word that tells something by itself, unlike "open" or "12"
# These say how a prompt is built, and every request has the like.
_STRUCTURE = frozenset(
    {"type", "role", "id", "name", "tool_use_id", "cache_control", "media_type", "clear_at", "output_config"}
)


class Withheld(Struct, frozen=True):
    tools: dict[str, str]  # the MCP server of each, or ""
    phrases: frozenset[Phrase]
    cleared: set[int] = set()  # the hashes of texts that have none of them, since each call repeats the history

    @classmethod
    def between(cls, before: Request, after: Request) -> "Withheld":
        """What `before` has and `after` has nowhere."""
        old_texts = set(prompt_texts(before))
        new_texts = set(prompt_texts(after))
        phrases = set(_phrases(old_texts - new_texts))
        if phrases:
            phrases.difference_update(_phrases(new_texts))
        return cls(tools=_withdrawn_tools(before, after), phrases=frozenset(phrases))

    def tools_in(self, request: Request) -> list[str]:
        """Those that the request lets the model call."""
        if not self.tools:
            return []
        toolbox = Prompt(request).step.tools
        found = {name: toolbox.get(name) or toolbox.get(toolset_name(server)) for name, server in self.tools.items()}
        return [name for name, tool in found.items() if tool and tool.state != "withdrawn"]

    def text_in(self, texts: Iterable[str]) -> str:
        """The first of the withheld words that the texts hold, or nothing."""
        if not self.phrases:
            return ""
        for text in texts:
            if hash(text) in self.cleared:
                continue
            if phrase := next(filter(self.phrases.__contains__, _phrases([text])), None):
                return " ".join(phrase)
            self.cleared.add(hash(text))
        return ""


def _withdrawn_tools(before: Request, after: Request) -> dict[str, str]:
    old = Prompt(before).step.tools
    new = Prompt(after).step.tools
    withdrawn = {}
    for tool in (*old.all(), *new.all()):
        was = old.get(tool.name) or old.get(toolset_name(tool.server))
        now = new.get(tool.name)
        if was and was.state != "withdrawn" and (now is None or now.state == "withdrawn"):
            withdrawn[tool.name] = tool.server
    return withdrawn


def prompt_texts(request: Request) -> Iterator[str]:
    """All that the request says in words, without its settings."""
    descriptions = [tool.get("description") for tool in objects(request.get("tools"))]
    return texts_in([request.get("messages"), request.get("system"), request.get("metadata"), descriptions])


def texts_in(value: Json) -> Iterator[str]:
    """The strings of any JSON. In a tool's input, every field is the model's own and counts."""
    pending = [(value, False)]
    while pending:
        item, is_input = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, list):
            pending += [(each, is_input) for each in reversed(item)]
        elif isinstance(item, dict):
            said = [key for key in reversed(item) if is_input or key not in _STRUCTURE]
            pending += [(item[key], is_input or key == "input") for key in said]


def _phrases(texts: Iterable[str]) -> Iterator[Phrase]:
    """Each run of a few words, a shorter text as a whole, and each word that identifies something."""
    for text in texts:
        words = _WORD.findall(text)
        yield from zip(*(words[start:] for start in range(_WORDS_IN_A_PHRASE)), strict=False)
        if 0 < len(words) < _WORDS_IN_A_PHRASE:
            yield tuple(words)
        yield from zip(filter(_IDENTIFYING.match, words))
