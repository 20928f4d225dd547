"""A draft as a conversation: whose turn it is, how a reply joins it, and the part of it that can be sent."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from inspector.api.exchange import Exchange
from inspector.api.message import SERVER_CALLS, Block, Message
from inspector.api.path import MESSAGES, Path, index_in
from inspector.api.request import LISTED, Request
from inspector.editing import inserts
from inspector.editing.draft import Draft, Edit
from inspector.prompt.prompt import Prompt
from inspector.rules.rule import Finding

_ANY_WORDS = "…"  # in place of the turn that is still to come


class Awaited(Enum):
    USER = auto()
    RESULTS = auto()


class Waiting(NamedTuple):
    """The end of a conversation in which it is not the model's turn."""

    awaited: Awaited
    start: int  # the index of the last reply. What comes before it is the request that got that reply.
    queued: int  # the index from which system messages wait for the next user turn


def waiting_in(conversation: Request) -> Waiting | None:
    """What a conversation waits for, or None if it is the model's turn, as it also is after a pause."""
    if conversation.fields.get("messages") is not LISTED:
        return None
    step = Prompt(conversation).step
    last = step.spoken
    if last is None:
        return None if conversation.continues_thread else Waiting(Awaited.USER, start=0, queued=0)
    if step.calls.waiting and not step.calls.past_results:
        return Waiting(Awaited.RESULTS, start=step.last_assistant, queued=step.run_start)
    if last.role == "assistant" and not _goes_on(last):
        return Waiting(Awaited.USER, start=step.last_assistant, queued=step.run_start)
    return None


def _goes_on(reply: Message) -> bool:
    """Whether the server broke this turn off, and takes it up again when it is sent back."""
    return reply.is_paused or any(block.type in (*SERVER_CALLS, "compaction") for block in reply.blocks[-1:])


def up_to(conversation: Request, stop: int) -> Request:
    """The request with only the messages before `stop`."""
    if stop >= len(conversation.messages):
        return conversation
    return conversation.with_messages(conversation.messages.prefix(stop))


def sendable(draft: Draft) -> Request:
    """The draft as it is sent, saved and exported: while it waits for the user, the request that got its last reply."""
    waiting = waiting_in(draft.request) if draft.is_chat else None
    return up_to(draft.request, waiting.start) if waiting else draft.request


def still_queued(draft: Draft, asked: Request) -> tuple[Message, ...]:
    """The system messages that go on waiting for a user turn, when only the last reply is asked for again."""
    waiting = waiting_in(draft.request) if draft.is_chat else None
    if waiting and waiting.start == len(asked.messages):
        return tuple(draft.request.messages[waiting.queued :])
    return ()


def without_waiting(
    findings: list[Finding], conversation: Request, check: Callable[[Request], list[Finding]]
) -> list[Finding]:
    """The findings, less those that the next turn will put right, whatever it says."""
    waiting = waiting_in(conversation)
    if waiting is None:
        return findings

    def is_at_the_end(finding: Finding) -> bool:
        index = index_in("messages", finding.path)
        return finding.path == MESSAGES or (index is not None and index >= waiting.start)

    if not any(map(is_at_the_end, findings)):
        return findings
    lasting = {(finding.rule, finding.message) for finding in check(_with_any_turn(conversation, waiting))}
    return [finding for finding in findings if not is_at_the_end(finding) or (finding.rule, finding.message) in lasting]


def _with_any_turn(conversation: Request, waiting: Waiting) -> Request:
    if waiting.awaited is Awaited.USER:
        return inserts.user_turn(conversation, len(conversation.messages), _ANY_WORDS).request
    for call in Prompt(conversation).step.calls.waiting.values():
        conversation = inserts.result(conversation, call, _ANY_WORDS).request
    return conversation


# Replies


def reply_to_keep(answer: Exchange) -> Message | None:
    """The reply as the next request can carry it. Of one that broke off, that is all up to its last words."""
    blocks = [block for block in map(Block, answer.content) if not _is_unfinished(block)]
    while answer.failure and blocks and blocks[-1].type != "text":
        blocks.pop()
    if not blocks:
        return None
    if len(blocks) == len(answer.content):
        return answer.reply()
    return Message.of({"role": "assistant", "content": [block.value for block in blocks]})


def _is_unfinished(block: Block) -> bool:
    if block.type == "thinking":
        return block.fields.get("signature") in (None, "") and not block.text("thinking")
    return block.type == "text" and not block.text()


def with_reply(asked: Request, answer: Exchange, queued: tuple[Message, ...] = ()) -> Edit | None:
    """The edit that puts an answer's reply after the request, and then the system messages that still wait."""
    reply = reply_to_keep(answer)
    if reply is None or asked.fields.get("messages") is not LISTED:
        return None
    end = len(asked.messages)
    return Edit(asked.spliced(end, end, reply, *queued), ("messages", end), "add the reply", is_chat=True, joins=answer)


def replies_in(request: Request) -> list[Message]:
    return [message for message in request.messages if message.role == "assistant"]


def asks_for_same_turn(draft: Request, original: Request) -> bool:
    """Whether a reply to the original has its place at the draft's end. It has none once its user turn is gone."""
    if _ends_with_user(original) and not _ends_with_user(draft):
        return False
    return len(replies_in(draft)) == len(replies_in(original))


def _ends_with_user(request: Request) -> bool:
    spoken = (message for message in reversed(request.messages) if message.role != "system")
    last = next(spoken, None)
    return last is not None and last.role != "assistant"


# Rerunning


def rerun_stop(conversation: Request, cursor: Path, *, is_edited: bool) -> int:
    """How many messages a rerun from the cursor sends: all before the next reply.

    A reply under the cursor is asked for again, unless it `is_edited`. From above the messages, so is the first.
    """
    index = index_in("messages", cursor)
    if index is None:
        index = 0
    start = index if is_edited else index - 1
    stop = conversation.reply_near(start, 1)
    return len(conversation.messages) if stop is None else stop
