"""Slides or prunes the history rarely and in large steps, where the log does it a little on every turn."""

import math
from collections import defaultdict

from msgspec import Struct

from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.rewriting import marked_message
from inspector.advice.workload import Workload
from inspector.api.edits import repeated_messages
from inspector.api.message import History, Message
from inspector.api.request import Request
from inspector.prompt.prompt import Prompt

_CODE = """\
# `overdue` starts at 0, and `trimmed` is your own trimming.
shorter = trimmed(messages)
if shorter != messages:
    overdue += 1
if overdue == %d:
    messages, overdue = shorter, 0"""
_LEAST_TRIMS = 3  # in one conversation: a summary or two are no habit
_LONGEST_BATCH = 50  # turns: beyond it the saving hardly grows, and the context does
_CONTEXT_SHARE = 0.8  # of the model's window: sizes are estimates, and the reply needs room


class _Trim(Struct, frozen=True):
    """How a request shortens the history of the one before it. Sizes are in bytes."""

    new_from: int  # the first message that the earlier request could not have had
    dropped: int
    rewritten: int  # what stays, but after the first change


def rewrite(workload: Workload) -> Rewrite:
    workload = workload.without_guesses()
    trims = _habitual_trims(workload)
    batch = _best_batch(workload, trims)
    requests = _batched(workload, trims, batch)
    while not all(map(_fits_window, requests.values())):
        batch -= 1
        requests = _batched(workload, trims, batch)
    caveat = "Between two trims the model sees more of the history than it did, and never less."
    if requests.keys() >= trims.keys():
        caveat += " No trim is due yet in these requests, so the saving leaves out what one costs."
    return Rewrite(
        requests=requests,
        instruction=f"Trim the history once in {batch} turns, in one large step, and only append to it in between.",
        code=_CODE % batch,
        caveat=caveat,
    )


def _habitual_trims(workload: Workload) -> dict[int, _Trim]:
    """The trims by call, in the conversations that trim on most turns once they have begun to."""
    turns: defaultdict[int, dict[int, _Trim | None]] = defaultdict(dict)  # by conversation, from its first trim on
    for parent, call in workload.links():
        trim = _trim(parent.request, call.request)
        if trim or call.conversation in turns:
            turns[call.conversation][call.number] = trim
    habitual: dict[int, _Trim] = {}
    for own_turns in turns.values():
        trims = {number: trim for number, trim in own_turns.items() if trim}
        if len(trims) >= max(_LEAST_TRIMS, len(own_turns) / 2):
            habitual |= trims
    return habitual


def _fits_window(request: Request) -> bool:
    return request.model is not None and Prompt(request).tokens() < _CONTEXT_SHARE * request.model.context


def _trim(old: Request, new: Request) -> _Trim | None:
    repeated = repeated_messages(old.messages, new.messages)
    if repeated == len(old.messages):
        return None
    new_from = _first_new(old.messages, new.messages)
    if new_from is None:
        return None
    rewritten = _size(new.messages[repeated:new_from])
    dropped = _size(old.messages[repeated:]) - rewritten
    if dropped <= 0 or not _is_cut(old.messages[repeated:], new.messages[repeated:new_from]):
        return None
    return _Trim(new_from=new_from, dropped=dropped, rewritten=rewritten)


def _is_cut(old: tuple[Message, ...], new: tuple[Message, ...]) -> bool:
    """Whether a reply or a result has gone. Words taken out of a user's message are reminders, which should go."""
    kept = {block.key for message in new for block in message.blocks}
    gone = ((message, block) for message in old for block in message.blocks if block.key not in kept)
    return any(message.role == "assistant" or block.type != "text" for message, block in gone)


def _size(messages: tuple[Message, ...]) -> int:
    return sum(len(message.raw) for message in messages)


def _first_new(old: History, new: History) -> int | None:
    """Where in `new` the reply to `old` begins, found from the last reply that both hold."""
    anchor = next((message for message in reversed(old) if message.role == "assistant"), None)
    reply = None
    for index in range(len(new) - 1, -1, -1):
        if new[index].role != "assistant":
            continue
        if anchor and reply is not None and new[index].loose_key == anchor.loose_key:
            return reply
        reply = index
    if anchor:
        return None
    return reply


def _best_batch(workload: Workload, trims: dict[int, _Trim]) -> int:
    """The batch size that costs least.

    Each trim pays to write what stays, and each turn without one pays to read what would have gone.

    Over n turns that is `write + read * n² / 2`, which is least per turn at `n = √(2 * write / read)`.
    """
    batches = []
    for number, trim in trims.items():
        model = workload[number].request.model
        if model and model.price and model.price.read:
            write = trim.rewritten * (model.price.write_5m - model.price.read)
            read = trim.dropped * model.price.read
            batches.append(math.sqrt(2 * write / read))
    if not batches:
        return 0
    median = sorted(batches)[len(batches) // 2]
    return min(round(median), _LONGEST_BATCH)


def _batched(workload: Workload, trims: dict[int, _Trim], batch: int) -> dict[int, Request]:
    rewritten: dict[int, Request] = {}
    overdue: dict[int, int] = {}  # for each rewritten request, the turns since a trim was first due
    for parent, call in workload.links():
        trim = trims.get(call.number)
        behind = overdue.get(parent.number, 0) + (trim is not None or parent.number in overdue)
        extends = repeated_messages(parent.request.messages, call.request.messages) == len(parent.request.messages)
        if not 0 < behind < batch or not (trim or extends):
            continue
        new_from = trim.new_from if trim else len(parent.request.messages)
        earlier = rewritten.get(parent.number, parent.request).messages
        rewritten[call.number] = _untrimmed(call.request, earlier, new_from)
        overdue[call.number] = behind
    return rewritten


def _untrimmed(request: Request, earlier: History, new_from: int) -> Request:
    """`earlier` and then the new messages. The request's own copies serve where it has them, for their markers."""
    own = request.messages
    start = min(repeated_messages(earlier, own), new_from)
    stop = len(earlier)
    while stop > start and new_from > start and earlier[stop - 1].key == own[new_from - 1].key:
        stop -= 1
        new_from -= 1
    restored = [marked_message(request, message, None) for message in earlier[start:stop]]
    return request.with_messages(own.prefix(start).extended([*restored, *own[new_from:]]))


REMEDY = Remedy(name="trim-in-batches", causes=("history-changed",), rewrite=rewrite)
