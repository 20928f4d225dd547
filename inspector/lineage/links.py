"""An accepted request as later ones can continue it, and the signs that two requests belong together."""

from collections.abc import Hashable
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.message import History, Message
from inspector.api.request import Request
from inspector.base.digest import digest
from inspector.base.values import as_text
from inspector.prompt.authorship import summary_carried, summary_written
from inspector.prompt.prompt import Prompt

_STOCK_PHRASE = 16  # characters: greetings and acknowledgements, which many users write alike, are shorter
_QUOTATION = 24  # characters of a reply's start that are looked for, since a client may shorten it
_UNIQUE_TEXT = 200  # characters: two models or people do not write this much alike by chance


class Basis(Enum):
    """Why a request is taken to continue an earlier one."""

    MADE_FROM = auto()  # it is an edit of that one
    NAMED = auto()  # it holds the id of that one, or of its reply
    OPEN_THREAD = auto()  # it continues a thread, and that one's is waiting
    RETRY = auto()  # neither has a reply in its history, and it repeats that one
    NEXT_TURN = auto()  # it repeats that one, and adds a reply that fits
    SAME_TURN = auto()  # both have the same last reply, and it repeats that one or its question
    CARRIES_REPLY = auto()  # its last reply is the one that that request got
    SAME_QUESTION = auto()  # both open alike and end on the same question
    BRANCH = auto()  # it repeats that one, which got another reply or has been continued already
    EARLIER_TURN = auto()  # that one's last reply stands further back in it
    EARLIER_QUESTION = auto()  # both open alike, and that one's last question stands further back in it
    REPEATS = auto()  # it repeats that one, and adds several turns
    SAME_OPENING = auto()  # its first message is that one's
    OTHER_QUESTION = auto()  # both have the same last reply, and go on differently
    REWORDED = auto()  # its first message is like that one's
    READS_ALONG = auto()  # both come from one agent that reads the transcript of another, and asks anew each time
    WITHOUT_REPLY = auto()  # it repeats that one and goes on, but holds no reply at all
    SUMMARY = auto()  # it begins with the summary that that one got
    COMPACTED = auto()  # its history was replaced, and that one is the same caller's latest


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


class Continuation(Struct, frozen=True):
    """The request that another one continues, and how we know."""

    link: Link
    basis: Basis
    firm: bool  # no guess: both are one agent's, talking to one user


def whole_request(delta: Request, previous: Request, reply: Message | None) -> Request:
    """A thread's continuation as an ordinary request that shows the model the same. Only that can be sent again."""
    inherited = {key: previous.fields[key] for key in ("system", "tools") if key in previous.fields}
    own = delta.drop("thread", "system", "tools")
    history = previous.messages.extended([reply]) if reply else previous.messages
    return replace(own, fields=own.fields | inherited).with_messages(history.extended(delta.messages))


def head_of(prompt: Prompt) -> Head:
    return Head(tools=prompt.declared.section.loose_key, system=prompt.system.loose_key)


def summary_key(prompt: Prompt) -> int:
    """The key of the summary that replaces the start of the history, whether the API or the client wrote it."""
    if prompt.step.compaction:
        return digest(prompt.step.compaction.block.text("content"))
    summary = summary_carried(prompt.request)
    if summary:
        return digest(summary)
    return 0


def written_summary_key(reply: Message) -> int:
    """The key of the summary in a reply, or 0."""
    for block in reply.blocks:
        if block.type == "compaction":
            return digest(block.text("content"))
    summary = summary_written(reply)
    if summary:
        return digest(summary)
    return 0


def user_of(exchange: Exchange) -> str:
    """The user's id, unless the log has a session id, which Claude Code keeps in the same field and which says more."""
    if exchange.session_id:
        return ""
    return as_text(exchange.request.get("metadata", "user_id"))


def is_same_caller(one: Exchange, other: Exchange) -> bool:
    """Whether one caller may have sent both, which is so unless the ids in the log say otherwise."""
    if one.session_id and other.session_id:
        return one.session_id == other.session_id and one.agent_id == other.agent_id
    users = (user_of(one), user_of(other))
    return not all(users) or users[0] == users[1]


def is_named_caller(one: Exchange, other: Exchange) -> bool:
    """Whether the ids in the log say that both have one caller."""
    have_ids = (one.session_id and other.session_id) or (user_of(one) and user_of(other))
    return bool(have_ids) and is_same_caller(one, other)


def first_message(messages: History) -> Message | None:
    for message in messages:
        if not message.is_directive:
            return message
    return None


def last_of_role(messages: History, role: str) -> Message | None:
    for message in reversed(messages):
        if message.role == role:
            return message
    return None


def is_stock_phrase(message: Message) -> bool:
    return message.types <= {"text"} and len(message.text) < _STOCK_PHRASE


def goes_on_without(reply: Message, asked: Message, message: Message) -> bool:
    """Whether a user message is the one that was asked with more blocks or lines, none of which quote its reply."""
    if asked.role != "user" or message.role != "user" or not asked.types == message.types == {"text"}:
        return False
    start = asked.text + "\n"
    whole = message.text
    return whole.startswith(start) and reply.text.strip()[:_QUOTATION] not in whole[len(start) :]


def has_call_id(turn: Message) -> bool:
    return "tool_use" in turn.types or "server_tool_use" in turn.types


def call_ids(turn: Message | None) -> set[str]:
    """The ids of a turn's calls to the client's tools."""
    return {block.call_id for block in turn.blocks if block.type == "tool_use" and block.call_id} if turn else set()


def is_unique(message: Message) -> bool:
    """Whether no other conversation is likely to have written it."""
    return has_call_id(message) or len(message.text) > _UNIQUE_TEXT


def user_message_beside(messages: History, turn: Message, direction: int) -> Message | None:
    """The nearest user message before or after the last occurrence of an assistant turn."""
    at = next((n for n in reversed(range(len(messages))) if messages[n].loose_key == turn.loose_key), len(messages))
    indices = range(at + 1, len(messages)) if direction > 0 else reversed(range(at))
    return next((messages[n] for n in indices if messages[n].role == "user"), None)


class Conversations:
    """Numbers the conversations of a log, from 1."""

    def __init__(self) -> None:
        self.count = 0
        self._latest: dict[str, int] = {}  # by session id; "" stands for the whole log
        self._unanswered: dict[Hashable, int] = {}  # whose opening failed, by what a retry would repeat

    def assign(self, exchange: Exchange, request: Request, link: Link | None, *, accepted: bool) -> int:
        """The number of a request's conversation. `link` is the request that this one continues."""
        if link and is_same_caller(exchange, link.exchange):
            number = link.conversation
        elif request.envelope.counting:
            # It begins none: it belongs with the traffic around it.
            return self._latest.get(exchange.session_id) or self._latest.get("", 1)
        elif exchange.traced and not request.messages and exchange.session_id:
            # A span without content has only its session to go by.
            number = self._latest.get(exchange.session_id) or self._opened(exchange, request, accepted=accepted)
        else:
            number = self._opened(exchange, request, accepted=accepted)
        if not exchange.agent_id:
            self._latest[exchange.session_id] = number
            self._latest[""] = number
        return number

    def _opened(self, exchange: Exchange, request: Request, *, accepted: bool) -> int:
        opening = request.opening
        attempt = (exchange.session_id, exchange.agent_id, opening and opening.loose_key)
        number = self._unanswered.pop(attempt, None)
        if number is None:
            self.count += 1
            number = self.count
        if not accepted:
            self._unanswered[attempt] = number
        return number
