"""What only a log can show: the API's own verdict, and a thread that it did not keep."""

from inspector.api.exchange import Exchange
from inspector.api.path import Path, find_path
from inspector.api.request import Request
from inspector.api.wording import about
from inspector.base.values import Object, as_object, as_text, dig
from inspector.prompt.prompt import Prompt
from inspector.rules.examples import AGAIN, ASK, Repeated, case, text
from inspector.rules.fixes.common_fixes import guess, removing
from inspector.rules.rule import SIZE, Family, Fix, Problem, Problems
from inspector.rules.sites import AnswerSite
from inspector.rules.type_mismatches import removing_leftover

family = Family("The log")

_SHORT_THREAD = 100  # tokens: below this, the API's own framing could account for the difference
_SEEN_SHARE = 0.2  # of a history: no estimate of ours has been nearly five times too high

_REFUSED = {"type": "error", "error": {"type": "invalid_request_error", "message": "messages.0: Not today."}}


def _billed(message_id: str, tokens: int) -> Object:
    return {"type": "message", "id": message_id, "content": [text("It is open.")], "usage": {"input_tokens": tokens}}


_RULES = Repeated("Report each road's surface and closures. ", 30)
_THREAD = case(ASK, system=_RULES, thread={"type": "create"}, response=_billed("msg_1", 410))
_CONTINUE = {"type": "continue", "previous_message_id": "msg_1"}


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
    """The log shows that the API refused the request, for a reason that no rule predicts. Where one does, the API's
    words go with that finding instead. The reverse holds too: a request that the log shows accepted has no errors."""
    exchange = site.exchange
    if not exchange.is_at_fault:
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
    """A thread's turn was billed for its new messages alone, so whatever answered keeps no threads. The model then sees
    neither the history nor the system prompt and tools, and no error says so. The API bills each turn for the whole
    history, cached or not, but a gateway to another provider may keep none."""
    if history := unseen_history(site.request, site.exchange):
        yield Problem(
            ("thread",),
            f"This turn was billed {site.exchange.prompt_tokens:,} tokens for a thread of {about(history)}, so the"
            " upstream keeps no thread and the model saw none of it. Send the whole history, without `thread`.",
            subject=SIZE,
        )
