"""The replies that a request owes to its conversation, and whether it has lost them.

A reply that is missing or blank has no id or words to be found by. Only the link to its request shows the loss.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.api.message import Block, History, Message
from inspector.api.path import Path
from inspector.api.request import Request
from inspector.lineage.links import Link, call_ids, goes_on_without
from inspector.lineage.similarity import brief_words, is_same_brief
from inspector.prompt.prompt import Prompt

# After these the client is right to send back less than it got.
_CUT_SHORT = ("max_tokens", "refusal", "model_context_window_exceeded")
# A call that differs in one of these has another purpose than the conversation's turns.
_PURPOSE = ("model", "max_tokens", "tools", "tool_choice", "output_config")


class Loss(Enum):
    LEFT_OUT = auto()  # the user speaks again where it belongs
    RUN_TOGETHER = auto()  # it is left out, and its calls' results are joined to the message that it answered
    JOINED = auto()  # it is left out, and the user's next words are joined to the message that it answered
    BLANKED = auto()
    SUMMARY = auto()  # the history that it summarised is sent without it


class OwedReply(Struct, frozen=True):
    number: int  # of the request that got it
    reply: Message
    index: int  # of the message that it should be
    asked: Message  # the message before it
    earlier_key: int  # the loose key of all the messages before that one
    calls: frozenset[str]  # the ids of its calls to the client's tools
    summary: Block | None  # its `compaction` block
    firm: bool = True  # it is surely this conversation's, so it may be put into the request

    def results_in(self, request: Request) -> list[Path]:
        """Where a request holds the results of its calls."""
        return results_of([self], request)[self.number]

    def may_lack(self, loss: Loss, link: Link, exchange: Exchange, *, is_continued: bool) -> bool:
        """Whether a request has a reason to go without it. `link` is the request that got it.

        It was sent before the reply had come, or it branches off a conversation that has gone on, or it is a side call.
        """
        if loss is Loss.BLANKED or self.results_in(exchange.request):
            return False
        theirs = link.exchange
        answered_at = theirs.started + (theirs.duration_ms or 0) / 1000 if theirs.started else None
        if exchange.started and answered_at and exchange.started < answered_at:
            return True
        if is_continued or exchange.query_source != theirs.query_source:
            return True
        return loss in (Loss.LEFT_OUT, Loss.JOINED) and _differ_in_purpose(link.request, exchange.request)

    def loss_in(self, prompt: Prompt) -> Loss | None:
        """How a request has lost it. One that has cut or changed the history before it owes nothing."""
        messages = prompt.request.messages
        if len(messages) < self.index or prompt.steps[self.index - 1].loose_key != self.earlier_key:
            return None
        before = messages[self.index - 1]
        if before.loose_key != self.asked.loose_key:
            if self._is_run_together(before):
                return Loss.RUN_TOGETHER
            return Loss.JOINED if goes_on_without(self.reply, self.asked, before) else None
        following = _next_turn(messages, self.index)
        if following and following.role == "assistant" and is_blank(following):
            return Loss.BLANKED if following is messages[self.index] else None
        if self.summary:
            return self._summary_loss(prompt, goes_on=following is not None)
        if following and following.role == "user":
            return Loss.LEFT_OUT
        return None

    def _is_run_together(self, message: Message) -> bool:
        asked = [block.loose_key for block in self.asked.blocks]
        is_extended = [block.loose_key for block in message.blocks[: len(asked)]] == asked
        return is_extended and any(block.call_id in self.calls for block in message.blocks[len(asked) :])

    def _summary_loss(self, prompt: Prompt, *, goes_on: bool) -> Loss | None:
        carried = prompt.step.compaction
        if carried and int(carried.path[1]) >= self.index:
            return None
        is_retry = not goes_on and (len(self.reply.blocks) > 1 or prompt.request.get("compaction"))
        return None if is_retry else Loss.SUMMARY


class LostReplies(Struct, frozen=True):
    """The replies that one request lacks, oldest first, each with the way in which it was lost."""

    messages: History = History()  # of that request
    losses: tuple[tuple[OwedReply, Loss], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.losses)

    def losses_in(self, prompt: Prompt) -> list[tuple[OwedReply, Loss]]:
        """Those that a later or an edited request lacks too.

        A client that loses one reply tends to lose all, so those within the turns that both requests share are not
        judged again. A lost summary is, since it may come back anywhere.
        """
        if not self.losses:
            return []
        settled = 0
        if not any(owed.summary for owed, _ in self.losses):
            shared = self.messages.shared_with(prompt.request.messages)
            turns_end = prompt.steps[shared].run_start
            settled = bisect_left(self.losses, turns_end, key=lambda lost: lost[0].index)
        judged = [(owed, loss) for owed, _ in self.losses[settled:] if (loss := owed.loss_in(prompt))]
        return [*self.losses[:settled], *judged]


NONE_LOST = LostReplies()


def _next_turn(messages: History, start: int) -> Message | None:
    """The first message from `start` on that is no system message."""
    for index in range(start, len(messages)):
        message = messages[index]
        if message.role != "system":
            return message
    return None


def results_of(lost: Iterable[OwedReply], request: Request) -> dict[int, list[Path]]:
    """Where a request holds the results of each reply's calls, by its number. `lost` is oldest first.

    Replies that were lost in a row share one search, since each would otherwise go through all that follows it.
    """
    found = {}
    by_call: dict[str, list[Path]] = {}
    searched_to = 0
    for owed in lost:
        if owed.calls and owed.index >= searched_to:
            by_call, searched_to = _results_around(request, owed.index)
        paths = [path for call in owed.calls for path in by_call.get(call, ()) if int(path[1]) >= owed.index - 1]
        found[owed.number] = sorted(paths)
    return found


def _results_around(request: Request, reply_index: int) -> tuple[dict[str, list[Path]], int]:
    """The results from the message before a reply's place up to the next reply, by call, and where that one stands."""
    by_call: dict[str, list[Path]] = defaultdict(list)
    for index in range(reply_index - 1, len(request.messages)):
        message = request.messages[index]
        if message.role == "assistant" and index > reply_index:
            return by_call, index
        for n, block in enumerate(message.blocks if message.role == "user" else ()):
            by_call[block.call_id].append(("messages", index, "content", n))
    return by_call, len(request.messages)


def _differ_in_purpose(one: Request, other: Request) -> bool:
    if any(one.get(name) != other.get(name) for name in _PURPOSE):
        return True
    return one.get("system") != other.get("system") and not is_same_brief(brief_words(one), brief_words(other))


def is_blank(message: Message) -> bool:
    """Whether a message has only empty text, as when a client fails to store what it streamed."""
    return message.types <= {"text"} and not message.text.strip()


def has_whole_reply(exchange: Exchange) -> bool:
    """Whether the log holds a reply that later requests should carry as it is."""
    is_whole = not exchange.failure and not exchange.approximate and exchange.stop_reason not in _CUT_SHORT
    return is_whole and not exchange.discarded


def owed_after(link: Link, prompt: Prompt) -> OwedReply | None:
    """The reply that whoever continues a request owes. `prompt` is that request's."""
    messages = link.request.messages
    if not link.reply or is_blank(link.reply) or not has_whole_reply(link.exchange) or link.request.continues_thread:
        return None
    is_prefill = prompt.step.speaker == "assistant" and not link.request.get("compaction")
    if not messages or is_prefill:
        return None
    summaries = [block for block in link.reply.blocks if block.type == "compaction" and block.text("content")]
    return OwedReply(
        number=link.number,
        reply=link.reply,
        index=len(messages),
        asked=messages[-1],
        earlier_key=prompt.steps[len(messages) - 1].loose_key,
        calls=frozenset(call_ids(link.reply)),
        summary=summaries[-1] if summaries else None,
    )
