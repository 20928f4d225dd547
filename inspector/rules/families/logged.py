"""What only a log can show: the API's own verdict, and replies that did not come back as they went out."""

from functools import partial

from inspector.api.exchange import Exchange
from inspector.api.message import THINKING, Block, Message
from inspector.api.path import Path, find_path, spell
from inspector.api.request import Request
from inspector.api.wording import about
from inspector.base.values import Json, Object, as_object, as_text, dig
from inspector.prompt.prompt import Prompt
from inspector.rules.examples import AGAIN, ASK, Repeated, assistant, case, text, thought
from inspector.rules.repairs.common_fixes import guess, removing
from inspector.rules.replies import Alteration, alterations, kept_part, resembles
from inspector.rules.rule import SIZE, Family, Fix, Problem, Problems, Severity
from inspector.rules.sites import ALTERED_REPLY, AnswerSite, TurnSite
from inspector.rules.type_mismatches import removing_leftover

family = Family("The log")

_MODIFIED = (
    "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. "
    "These blocks must remain as they were in the original response."
)
_REQUEST_AT_FAULT = (400, 413)
_LONG_HISTORY = 3  # messages: no other conversation shares this many by chance
_SHORT_THREAD = 100  # tokens: below this, the API's own framing could account for the difference
_SEEN_SHARE = 0.2  # of a history: no estimate of ours has been nearly five times too high

_REPLY = [thought(), text("Let me see."), thought("YSBzZWNvbmQgdGhvdWdodA=="), text("It is open.")]
_ANSWERED = case(ASK, response={"type": "message", "role": "assistant", "content": _REPLY})
_REFUSED = {"type": "error", "error": {"type": "invalid_request_error", "message": "messages.0: Not today."}}


def _billed(message_id: str, tokens: int) -> Object:
    return {"type": "message", "id": message_id, "content": [text("It is open.")], "usage": {"input_tokens": tokens}}


_RULES = Repeated("Report each road's surface and closures. ", 30)
_THREAD = case(ASK, system=_RULES, thread={"type": "create"}, response=_billed("msg_1", 410))
_CONTINUE = {"type": "continue", "previous_message_id": "msg_1"}


def is_refusal(exchange: Exchange) -> bool:
    """Whether the API found fault with the request itself, as it does not with a rate limit or a bad key."""
    if not exchange.refused:
        return False
    if exchange.status in _REQUEST_AT_FAULT:
        return True
    if exchange.status == 404:
        return exchange.error_message.startswith("model:")
    return exchange.status is None and dig(exchange.response, "error", "type") == "invalid_request_error"


def _place_named(request: Request, words: str) -> Path:
    """The place that an error names, without the names of variants that the API puts among its steps."""
    named = find_path(words) or ()
    if not named or named[0] not in request.fields:
        return ()
    path = named[:1]
    after_variant = False
    for step in named[1:]:
        # A text block has a field of the same name as its variant.
        after_variant = not after_variant and step == request.get(*path, "type")
        is_there = request.get(*path, step) is not None or step in as_object(request.get(*path))
        if is_there and not after_variant:
            path = (*path, step)
    return path


def _removing_extra(request: Request, path: Path) -> Fix:
    """A fix that removes a refused field. It is mostly a suggestion, as the field may hold a text or a restriction."""
    leftover = removing_leftover(path, request.get(*path))
    return leftover or guess(removing(path), unless="cache_control" in path)


@family.answer(failing=case(response=_REFUSED), passing=case())
def rejected_by_api(site: AnswerSite) -> Problems:
    """A request that the log shows refused is an error, whether or not a rule predicts it. Where one does, the API's
    words go with that finding instead. The reverse holds too: a request that the log shows accepted has no errors."""
    exchange = site.exchange
    if not is_refusal(exchange):
        return
    words = exchange.error_message
    details = dig(exchange.response, "error", "details")
    path = _place_named(site.request, words) or _place_named(site.request, as_text(dig(details, "paths", 0)))
    is_extra = words.endswith(f"{path[-1]}: Extra inputs are not permitted") if path else False
    yield Problem(
        path,
        f"The API refused this request: {words}" if words else "The API refused this request.",
        api_message=words or None,
        error_code=as_text(dig(details, "error_code")) or None,
        fix=_removing_extra(site.request, path) if is_extra else None,
        status=exchange.status or 400,
    )


def unseen_history(whole: Request, exchange: Exchange) -> int:
    """The size of a thread's history, if a turn of it was billed for little more than its own messages."""
    billed = exchange.prompt_tokens
    if not billed or not exchange.request.continues_thread or whole.continues_thread:
        return 0
    own, _ = Prompt(exchange.request).estimate(None)
    everything, _ = Prompt(whole).with_record(exchange).estimate(None)
    history = everything - own
    # Beside a far longer new message, the history is within the error of the estimate.
    is_telling = history >= max(_SHORT_THREAD, own / 2)
    return round(history) if is_telling and billed < own + _SEEN_SHARE * history else 0


@family.answer(
    severity="warning",
    failing=case(AGAIN, thread=_CONTINUE, after=_THREAD, response=_billed("msg_2", 12)),
    passing=case(AGAIN, thread=_CONTINUE, after=_THREAD, response=_billed("msg_2", 430)),
)
def thread_not_kept(site: AnswerSite) -> Problems:
    """A turn of a thread is billed for the whole history, cached or not. If it is billed for its new messages alone,
    whatever answered keeps no threads, as a gateway to another provider may not. The model then sees neither the
    history nor the system prompt and tools, and no error says so."""
    if history := unseen_history(site.request, site.exchange):
        yield Problem(
            ("thread",),
            f"This turn was billed {site.exchange.prompt_tokens:,} tokens for a thread of {about(history)}, so the"
            " upstream keeps no thread and the model saw none of it. Send the whole history, without `thread`.",
            subject=SIZE,
        )


def _turn_start(site: TurnSite) -> int:
    start = site.index
    while start and site.messages[start - 1].role == "assistant":
        start -= 1
    return start


def _is_emptied(blocks: list[Block]) -> bool:
    """Whether a turn has only empty text, as when a client fails to store what it streamed."""
    return bool(blocks) and all(block.type == "text" and block.fields.get("text") == "" for block in blocks)


def _recorded_reply(site: TurnSite, messages: tuple[Message, ...], blocks: list[Block]) -> list[Object] | None:
    replies = site.replies
    for message in reversed(messages):
        reply = replies.holding_id_of(message)
        if reply:
            return reply
    if len(messages) > 1:
        return None
    reply = replies.answering(site.before.loose_key)
    if reply is None or reply == site.message.content or reply[0].get("type") == "compaction":
        return None
    has_own_ids = any(block.type != "text" for block in blocks)
    if resembles(blocks, reply) or _is_emptied(blocks) or (site.index >= _LONG_HISTORY and not has_own_ids):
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
        case "thinking rearranged":
            return "which makes it invalid", f"{spell(path)}: {_MODIFIED}"
        case "thinking text":
            return "which the API may refuse", f"{spell(path)}: {_MODIFIED}"
        case "thinking dropped":
            return "so the model has lost its reasoning", None
    return "so the model does not see what it wrote", None


@family.turn(
    ALTERED_REPLY,
    failing=case(ASK, assistant(_REPLY[0], _REPLY[2], _REPLY[3]), AGAIN, after=_ANSWERED),
    passing=case(ASK, assistant(*_REPLY), AGAIN, after=_ANSWERED),
)
def reply_altered(site: TurnSite) -> Problems:
    """An assistant turn goes back as the API returned it. The API refuses thinking blocks that were joined, split,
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
    if _is_emptied(blocks):  # removing the empty blocks would end the error, and hide the loss
        severity = "error"
        api_message = "messages: text content blocks must be non-empty"
    fix = None
    if severity == "error" and len(messages) == 1:  # any other change may well be meant
        content = [block.value for block in kept_part(reply)]
        fix = Fix("send the reply as the log recorded it", partial(_restored, index=start, content=content))
        recorded = {block.loose_key for block in kept_part(reply)}
        is_edited = any(block.loose_key not in recorded and block.type not in THINKING for block in blocks)
        fix = guess(fix, unless=_is_emptied(blocks) or not is_edited)
    yield Problem(
        path,
        f"This reply came back {alteration.what}, {consequence}.",
        api_message=api_message,
        error_code="compaction_content_mismatch" if alteration.kind == "summary" else None,
        severity=severity,
        fix=fix,
    )
