"""Tells the user's own words from the text that a client program put around them, or in their place."""

from inspector.api.message import Message
from inspector.api.request import Request
from inspector.prompt import claude_code
from inspector.prompt.attribution import Passage, Source

_OPENING_TAG = "<summary>"
_CLOSING_TAG = "</summary>"


def passages(text: str, role: str) -> list[Passage]:
    """One text block of a message, split by source. The passages' texts add up to the whole."""
    if role == "assistant":
        return [Passage(source=Source.REPLIES, text=text)]
    if role == "system":
        return claude_code.split_system_text(text)
    return claude_code.split_user_text(text)


def own_words(texts: list[str]) -> str:
    """The last thing that the user typed in these text blocks: words, or else a command."""
    command = ""
    for text in reversed(texts):
        for passage in reversed(passages(text, "user")):
            if not passage.injected and passage.text.strip():
                return passage.text.strip()
            if passage.source is Source.COMMANDS and passage.title.startswith("/"):
                command = command or passage.title
    return command


# The summary with which a client replaces a long history. Its spacing is normalised, so that the reply that wrote it
# and the request that carries it give equal strings.


def summary_written(reply: Message) -> str:
    """The summary in a reply, if that is what the reply is."""
    return _tagged_summary("".join([block.text() for block in reply.blocks]))


def summary_carried(request: Request) -> str:
    """The summary that a request opens with, if any."""
    opening = request.opening
    for block in opening.blocks if opening else ():
        text = block.text()
        if summary := claude_code.summary_in(text) or _tagged_summary(text):
            return _normalised(summary)
    return ""


def _tagged_summary(text: str) -> str:
    """The text between summary tags. HTML has the same tag, so only a text that ends with the summary counts."""
    if not text.rstrip().endswith(_CLOSING_TAG):
        return ""
    before, tag, summary = text.rstrip().removesuffix(_CLOSING_TAG).rpartition(_OPENING_TAG)
    begins_line = not before or before.endswith(("\n", ">"))
    if tag and begins_line:
        return _normalised(summary)
    return ""


def _normalised(summary: str) -> str:
    lines = (line.rstrip() for line in summary.strip().splitlines())
    return "\n".join(line for line in lines if line)
