"""What a harness lost on the way back: replies that come back altered or not at all, and turns sent twice."""

from collections.abc import Sequence
from functools import partial

from inspector.api.edits import marked_block
from inspector.api.message import THINKING, Block, Message, as_blocks
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.wording import request_numbers
from inspector.base.values import Json, Object, objects
from inspector.lineage.links import is_stock_phrase
from inspector.lineage.owed import Loss, OwedReply, is_blank, results_of
from inspector.rules.examples import AGAIN, ANSWER, ASK, assistant, case, text, thought
from inspector.rules.fixes.common_fixes import guess, removing, setting_to
from inspector.rules.replies import (
    Alteration,
    alterations,
    holds_nothing_new,
    kept_part,
    original_summary,
    resembles,
    summary_alterations,
)
from inspector.rules.rule import SIZE, Family, Finding, Fix, Problem, Problems, Severity
from inspector.rules.sites import (
    ALTERED_REPLY,
    LOST_REPLIES,
    USER_AGAIN,
    MessageSite,
    RequestSite,
    TurnSite,
)

family = Family("The way back", troubles=True)

_MODIFIED = (
    "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. "
    "These blocks must remain as they were in the original response."
)
_LONG_HISTORY = 3  # messages: no other conversation shares this many by chance
_THINKING_DROPPED = "thinking dropped"  # the subject of that finding
_FEW_WORDS = 2  # as many as people say twice of their own accord
_SIGNED = THINKING | {"compaction"}

_REPLY = [thought(), text("Let me see."), thought("YSBzZWNvbmQgdGhvdWdodA=="), text("It is open.")]
_ANSWERED = case(ASK, response={"type": "message", "role": "assistant", "content": _REPLY})
_SAID = case(ASK, response={"type": "message", "role": "assistant", "content": [text(ANSWER["content"])]})
_SUMMARY = {"type": "compaction", "content": "The user asks about the pass."}
_COMPACTED = case(ASK, response={"type": "message", "content": [_SUMMARY, text(ANSWER["content"])]})


# Replies that came back altered.


def _turn_start(site: TurnSite) -> int:
    start = site.index
    while start and site.messages[start - 1].role == "assistant":
        start -= 1
    return start


def _recorded_reply(site: TurnSite, messages: tuple[Message, ...], blocks: list[Block]) -> list[Object] | None:
    replies = site.replies
    for message in reversed(messages):
        reply = replies.holding_id_of(message)
        if reply:
            return reply
    if len(messages) > 1 or is_blank(site.message):  # a blank one is `reply_lost`'s
        return None
    reply = replies.answering(site.before.loose_key)
    if reply is None or reply == as_blocks(site.message.content) or reply[0].get("type") == "compaction":
        return None
    has_own_ids = any(block.type != "text" for block in blocks)
    if resembles(blocks, reply) or (site.index >= _LONG_HISTORY and not has_own_ids):
        return reply
    return None


def _restored(request: Request, index: int, content: list[Json]) -> Request:
    return request.set(("messages", index, "content"), content)


def _severity(alteration: Alteration, site: TurnSite) -> Severity | None:
    """How grave an alteration is. None where the model would not have read what was lost."""
    model = site.setting.model
    in_tool_loop = site.next is None or "tool_result" in site.next.types
    reads_thinking = in_tool_loop or model is None or model.keeps_thinking
    match alteration.kind:
        case "signature" | "summary":
            return "error"
        case "citations":
            return "note"
        case "thinking rearranged":
            if reads_thinking:
                return "error"
            return "warning"
        case "thinking dropped" if not in_tool_loop:  # leaving out earlier turns' thinking is an approved saving
            if reads_thinking:
                return "note"
            return None
    return "warning"


def _consequence(alteration: Alteration, path: Path) -> tuple[str, str | None]:
    """What follows from it, and the API's words if it refuses."""
    match alteration.kind:
        case "signature":
            return "which makes it invalid", f"{spell(path)}: Invalid `signature` in `thinking` block"
        case "summary":
            return "which makes it invalid", None
        case "summary unsigned":
            return "so the API takes it for another kind of summary", None
        case "summary field":
            return "which is meant to go back unchanged", None
        case "citations":
            return "so the model no longer sees what its claims rest on", None
        case "thinking rearranged":
            return "which makes it invalid", f"{spell(path)}: {_MODIFIED}"
        case "thinking text":
            return "which the API may refuse", f"{spell(path)}: {_MODIFIED}"
        case "thinking dropped":
            return "so the model has lost its thinking", None
    return "so the model does not see what it wrote", None


@family.turn(
    ALTERED_REPLY,
    failing=case(ASK, assistant(_REPLY[0], _REPLY[2], _REPLY[3]), AGAIN, after=_ANSWERED),
    passing=case(ASK, assistant(*_REPLY), AGAIN, after=_ANSWERED),
)
def reply_altered(site: TurnSite) -> Problems:
    """An assistant turn must go back as the API returned it. The API refuses thinking blocks that were joined, split,
    repeated or reordered, a changed signature and a changed signed summary. With other changes the model loses what it
    wrote, which is a warning. It takes a log with replies to tell."""
    if not site.replies:
        return
    if site.next and site.next.role == "assistant":
        return  # a turn is judged whole, at its last message
    start = _turn_start(site)
    messages = site.messages[start : site.index + 1]
    blocks = [block for message in messages for block in message.blocks]
    paths = [
        ("messages", start + m, "content", n) for m, message in enumerate(messages) for n in range(len(message.blocks))
    ]
    reply = _recorded_reply(site, messages, blocks)
    alteration = next(alterations(blocks, reply), None) if reply else None
    severity = _severity(alteration, site) if alteration else None
    if reply is None or alteration is None or severity is None:
        return
    path: Path = ("messages", start) if alteration.block is None else paths[alteration.block]
    consequence, api_message = _consequence(alteration, path)
    symptoms = _symptoms(site, alteration, dict(zip(paths, blocks, strict=True)), kept_part(reply))
    fix = None
    if severity == "error" or symptoms:  # any other change may well be meant
        fix = _restoring(site, alteration, path, kept_part(reply))
    elif alteration.kind == "thinking dropped" and severity == "warning":
        restoring = _restoring(site, alteration, path, kept_part(reply))
        fix = guess(restoring) if restoring else None
    yield Problem(
        path,
        f"This reply came back {alteration.what}, {consequence}.",
        api_message=api_message,
        error_code="compaction_content_mismatch" if alteration.kind == "summary" else None,
        severity=severity,
        fix=fix,
        subject=_THINKING_DROPPED if alteration.kind == "thinking dropped" else None,
        symptoms=symptoms if fix else (),
    )


def _symptoms(
    site: TurnSite, alteration: Alteration, turn: dict[Path, Block], recorded: list[Block]
) -> tuple[Path, ...]:
    """The places that an alteration leaves invalid: what is blank or unsigned, and calls and results left single."""
    if alteration.kind in ("signature", "summary unsigned"):
        unsigned = (path for path, block in turn.items() if block.type in _SIGNED and not block.signature)
        return tuple(unsigned)
    if alteration.kind != "content":
        return ()
    sent = {(block.type, block.call_id) for block in turn.values()}
    halved = {block.call_id for block in recorded if block.call_id and (block.type, block.call_id) not in sent}
    answers = enumerate(site.next.blocks if site.next else ())
    nearby = turn | {("messages", site.index + 1, "content", n): block for n, block in answers}
    blank = [path for path, block in turn.items() if block.type == "text" and not block.text()]
    if all(block.type == "text" for block in turn.values()):
        blank = []  # its words alone do not prove whose reply it is
    return (*blank, *(path for path, block in nearby.items() if block.call_id in halved))


def _restoring(site: TurnSite, alteration: Alteration, path: Path, recorded: list[Block]) -> Fix | None:
    if alteration.kind in ("summary", "summary unsigned"):
        sent = site.messages[int(path[1])].blocks[int(path[3])]
        original = original_summary(sent, recorded) or sent
        fix = setting_to(path, marked_block(original.value, sent.marker), "send the summary as the log recorded it")
        return guess(fix, unless=sent.text("content") == original.text("content"))
    if _turn_start(site) < site.index:
        return None
    content = [block.value for block in recorded]
    fix = Fix("send the reply as the log recorded it", partial(_restored, index=site.index, content=content))
    return guess(fix, unless=holds_nothing_new(site.message.blocks, recorded))


@family.turn.also(reply_altered, "compaction")
def _summary_in_user_message(site: TurnSite) -> Problems:
    if site.message.role == "user" and (reply := site.replies.holding_id_of(site.message)):
        recorded = kept_part(reply)
        for alteration in summary_alterations(list(site.message.blocks), recorded):
            path = site.block_path(alteration.block or 0)
            consequence, _ = _consequence(alteration, path)
            yield Problem(
                path,
                f"This reply came back {alteration.what}, {consequence}.",
                severity=_severity(alteration, site),
                fix=_restoring(site, alteration, path, recorded) if alteration.kind != "summary field" else None,
                symptoms=(path,) if alteration.kind == "summary unsigned" else (),
            )


# Replies that did not come back at all.


def _with_reply(request: Request, owed: OwedReply, loss: Loss) -> Request:
    content = [block.value for block in kept_part(objects(owed.reply.content))]
    reply = Message.of({"role": "assistant", "content": content})
    if loss is Loss.BLANKED:
        return _restored(request, owed.index, content)
    if loss is Loss.LEFT_OUT:
        return request.spliced(owed.index, owed.index, reply)
    joined = [block.value for block in request.messages[owed.index - 1].blocks]
    asked = len(owed.asked.blocks)
    results = Message.of({"role": "user", "content": joined[asked:]})
    return _restored(request, owed.index - 1, joined[:asked]).spliced(owed.index, owed.index, reply, results)


def _with_replies(request: Request, lost: Sequence[tuple[OwedReply, Loss]]) -> Request:
    """The request with all its lost replies. They go back together, as each is known by the history before it."""
    for owed, loss in reversed(lost):
        request = _with_reply(request, owed, loss)
    return request


def _left_invalid(owed: OwedReply, loss: Loss, results: list[Path]) -> list[Path]:
    """The places that the API may refuse for want of a reply. `results` are those of its calls."""
    places = list(results)
    if loss is Loss.BLANKED:
        places.append(("messages", owed.index))
    elif owed.asked.role == "system":
        places.append(("messages", owed.index - 1))
    return places


@family.request(
    LOST_REPLIES,
    severity="warning",
    failing=case(ASK, assistant(text("")), AGAIN, after=_SAID),
    passing=case(ASK, ANSWER, AGAIN, after=_SAID),
)
def reply_lost(site: RequestSite) -> Problems:
    """A reply was left out of the history or is blank there, so the model answers its question again. It is an error
    where the API refuses what is left, such as a result without its call. A single reply that is left out is a note,
    since it may have been discarded on purpose. So are those between texts that the client joins into one message,
    which may be a growing document. The fix puts the recorded replies back, if they are surely this conversation's."""
    lost = [(owed, loss) for owed, loss in site.owed.losses_in(site.prompt) if loss is not Loss.SUMMARY]
    if not lost:
        return
    first, how = lost[0]
    firm = [(owed, loss) for owed, loss in lost if owed.firm and loss is not Loss.JOINED]
    results = results_of((owed for owed, _ in firm), site.request)
    symptoms = [place for owed, loss in firm for place in _left_invalid(owed, loss, results[owed.number])]
    fix = None
    if firm:
        label = "put back the recorded reply" if len(firm) == 1 else "put back the recorded replies"
        fix = Fix(label, partial(_with_replies, lost=firm))
        fix = guess(fix, unless=all(not owed.calls or results[owed.number] for owed, _ in firm))
    is_one_left_out = len(lost) == 1 and how is Loss.LEFT_OUT and not symptoms
    may_be_meant = is_one_left_out or all(loss is Loss.JOINED for _, loss in lost)
    which = request_numbers([owed.number for owed, _ in lost])
    which = f"reply to {which} is" if len(lost) == 1 else f"replies to {which} are"
    fate = "blank in" if all(loss is Loss.BLANKED for _, loss in lost) else "missing from"
    yield Problem(
        ("messages", first.index - 1 if how in (Loss.RUN_TOGETHER, Loss.JOINED) else first.index),
        f"The {which} {fate} the history, so the model does not see what it wrote.",
        severity="note" if may_be_meant else None,
        fix=fix,
        subject=SIZE,
        symptoms=tuple(symptoms),
    )


def _with_summary(request: Request, index: int, summary: Block) -> Request:
    if index == len(request.messages) or request.messages[index].role != "assistant":
        return request.spliced(index, index, Message.of({"role": "assistant", "content": [summary.value]}))
    kept = [block.value for block in request.messages[index].blocks if block.type != "compaction"]
    return _restored(request, index, [summary.value, *kept])


def _from_summary(request: Request, index: int, summary: Block) -> Request:
    return request.spliced(0, index, Message.of({"role": "assistant", "content": [summary.value]}))


@family.request(
    LOST_REPLIES,
    severity="warning",
    failing=case(ASK, ANSWER, AGAIN, after=_COMPACTED),
    passing=case(ASK, assistant(_SUMMARY, text(ANSWER["content"])), AGAIN, after=_COMPACTED),
)
def summary_dropped(site: RequestSite) -> Problems:
    """A `compaction` block must go back with the rest of its reply. Without it the API reads the whole history again,
    and summarises it again, and both are billed. A summary that was made on demand may be put to use later, so that is
    a note until another is asked for."""
    dropped = [owed for owed, loss in site.owed.losses_in(site.prompt) if loss is Loss.SUMMARY]
    summary = dropped[-1].summary if dropped else None
    if summary is None:
        return
    latest = dropped[-1]
    restore = _from_summary if summary.signature else _with_summary
    fix = Fix("put back the recorded summary", partial(restore, index=latest.index, summary=summary))
    may_wait = summary.signature and len(dropped) == 1 and not site.request.get("compaction")
    which = request_numbers([owed.number for owed in dropped])
    yield Problem(
        ("messages", min(dropped[0].index, len(site.request.messages) - 1)),
        f"The `compaction` block of {which} was dropped, so the history that it summarised is paid for again.",
        severity="note" if may_wait else None,
        fix=guess(fix, unless=not summary.signature) if latest.firm else None,
        subject=SIZE,
    )


# What the user said, sent twice.


def _is_telling(message: Message) -> bool:
    """Whether a user message is no result, and more than people say twice of their own accord."""
    return "tool_result" not in message.types and not is_stock_phrase(message)


def _sent_twice(path: Path, first: Path) -> Problem:
    message = f"This repeats {spell(first)} word for word, so the model reads the user's turn twice."
    return Problem(path, message, fix=guess(removing(path, "remove the copy")), subject=SIZE)


@family.turn(USER_AGAIN, severity="warning", failing=case(ASK, ASK), passing=case(ASK, ANSWER, ASK))
def turn_sent_twice(site: TurnSite) -> Problems:
    """The history holds the user's turn twice, and the model may act on it twice. The API takes that. The client may
    have added the turn to the history and also sent it as the new input, or added it again after a failure."""
    messages = site.messages
    before = site.index - 1
    if messages[before].loose_key == site.message.loose_key and _is_telling(site.message):
        yield _sent_twice(site.path, ("messages", before))
    elif before >= 2 and messages[before - 1].role == "assistant":
        is_asked_anew = messages[before].loose_key == messages[before - 2].loose_key
        if is_asked_anew and messages[before].role == "user" and _is_telling(messages[before]):
            yield _sent_twice(("messages", before), ("messages", before - 2))


@family.message.also(turn_sent_twice, "user")
def _joined_twice(site: MessageSite) -> Problems:
    blocks = site.message.blocks
    is_double = len(blocks) == 2 and blocks[0].loose_key == blocks[1].loose_key
    if is_double and site.message.types == {"text"} and len(blocks[0].text().split()) > _FEW_WORDS:
        yield _sent_twice((*site.path, "content", 1), (*site.path, "content", 0))
    elif len(blocks) == 1 and _is_doubled(blocks[0].text()):
        yield Problem(site.path, "This holds the same text twice, so the model reads the user's turn twice.")


def _is_doubled(words: str) -> bool:
    """Whether a text is some lines and then the same again. One that has them more often is filler or data."""
    middle = len(words) // 2
    if "\n" not in words[middle - 1 : middle + 1]:
        return False
    first = words[:middle].strip()
    is_varied = len(set(first.split())) > _FEW_WORDS and words.count(first.partition("\n")[0]) == 2
    return first == words[middle:].strip() and is_varied


def is_cause_of(loss: Finding, refusal: Finding) -> bool:
    """Whether a loss accounts for a recorded refusal that no rule predicts."""
    words = refusal.api_message or ""
    if loss.rule is reply_lost:
        return loss.path == refusal.path
    if loss.rule is summary_dropped:
        return "prompt is too long" in words
    is_missed = "`thinking`" in words and refusal.path[:1] == ("messages",) and refusal.fix is None
    return loss.subject == _THINKING_DROPPED and loss.severity == "warning" and is_missed
