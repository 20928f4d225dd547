"""Tells the user's own words from the text that a client program put around them."""

from inspector.prompt import claude_code
from inspector.prompt.attribution import Passage, Source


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
