"""An accepted request as later ones can continue it, and the signs that two requests belong together."""

from msgspec import Struct

from inspector.api.digest import digest
from inspector.api.exchange import Exchange
from inspector.api.history import History
from inspector.api.message import Message
from inspector.api.request import Request
from inspector.prompt.head import system_prompt
from inspector.prompt.prompt import Prompt
from inspector.prompt.summaries import summary_carried, summary_written

_STOCK_PHRASE = 16  # characters: greetings and acknowledgements, which many users write alike, are shorter
_UNIQUE_TEXT = 200  # characters: two models or people do not write this much alike by chance
_SIMILAR = 0.6  # of the shorter text's words: a timestamp or an injected reminder leaves more than this
_COMPARED = 4_000  # characters, which is enough to judge that


class Head(Struct, frozen=True):
    """The loose keys of `tools` and `system`."""

    tools: int
    system: int


class Link(Struct, frozen=True, eq=False):
    number: int
    exchange: Exchange
    request: Request  # whole, where the exchange's own continues a thread
    reply: Message | None
    head: Head
    loose_key: int  # of all its messages
    summary: int  # the key of the summary that its history begins with, or 0
    conversation: int
    caches: bool  # it has a breakpoint
    grown: bool  # its conversation has gained turns in this log, so they are no examples that every call carries


def head_of(prompt: Prompt) -> Head:
    return Head(tools=prompt.declared.section.loose_key, system=prompt.system.loose_key)


def summary_key(prompt: Prompt) -> int:
    """Of the summary that replaces the start of the history, whether the API or the client wrote it."""
    if prompt.step.compaction:
        return digest(prompt.step.compaction.block.text("content"))
    summary = summary_carried(prompt.request)
    if summary:
        return digest(summary)
    return 0


def written_summary_key(link: Link) -> int:
    for block in link.reply.blocks if link.reply else ():
        if block.type == "compaction":
            return digest(block.text("content"))
    summary = summary_written(link.exchange)
    if summary:
        return digest(summary)
    return 0


def is_same_caller(one: Exchange, other: Exchange) -> bool:
    """Unless the ids in the log say otherwise."""
    if not one.session_id or not other.session_id:
        return True
    return one.session_id == other.session_id and one.agent_id == other.agent_id


def first_message(messages: History) -> Message | None:
    return next((message for message in messages if not message.is_directive), None)


def last_of_role(messages: History, role: str) -> Message | None:
    return next((message for message in reversed(messages) if message.role == role), None)


def is_stock_phrase(message: Message) -> bool:
    return message.types <= {"text"} and len(message.text) < _STOCK_PHRASE


def has_call_id(turn: Message) -> bool:
    return "tool_use" in turn.types or "server_tool_use" in turn.types


def is_unique(message: Message) -> bool:
    """No other conversation is likely to have written it."""
    return has_call_id(message) or len(message.text) > _UNIQUE_TEXT


def are_alike(one: Message | None, other: Message | None) -> bool:
    if one is None or other is None:
        return False
    if one.loose_key == other.loose_key:
        return True
    return _share_most_words(one.text, other.text)


def have_alike_systems(one: Request, other: Request) -> bool:
    ours, theirs = (" ".join(block.text() for block in system_prompt(each).blocks) for each in (one, other))
    return _share_most_words(ours, theirs)


def _share_most_words(one: str, other: str) -> bool:
    ours = set(one[:_COMPARED].split())
    theirs = set(other[:_COMPARED].split())
    return len(ours & theirs) >= _SIMILAR * min(len(ours), len(theirs))


def user_message_beside(messages: History, turn: Message, direction: int) -> Message | None:
    """The nearest user message before or after the last occurrence of an assistant turn."""
    at = next((n for n in reversed(range(len(messages))) if messages[n].loose_key == turn.loose_key), len(messages))
    indices = range(at + 1, len(messages)) if direction > 0 else reversed(range(at))
    return next((messages[n] for n in indices if messages[n].role == "user"), None)
