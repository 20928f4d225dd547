"""The part of Markdown that narration takes: bold, code, and fenced blocks of code."""

import re

from inspector.present.request.fields import CODE
from inspector.present.spans import Spans, sentence

_MARKUP = re.compile(
    r"^```(?P<language>\w*)\n(?P<block>.*?)\n```$|(?P<code>`[^`\n]*`)|\*\*(?P<bold>[^*\n]+)\*\*",
    re.DOTALL | re.MULTILINE,
)


def narrated(text: str) -> Spans:
    text = text.strip()
    spans: Spans = ()
    done = 0
    for markup in _MARKUP.finditer(text):
        spans += sentence(text[done : markup.start()]) + _marked(markup)
        done = markup.end()
    return spans + sentence(text[done:])


def _marked(markup: re.Match[str]) -> Spans:
    if markup["bold"]:
        return sentence(markup["bold"], "bold")
    if markup["code"]:
        return sentence(markup["code"])
    return ((markup["block"], CODE + markup["language"]),)
