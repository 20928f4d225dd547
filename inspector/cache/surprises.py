"""Explains a recorded miss that was not predicted, as in a transcript that does not hold the exact requests."""

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.api.wording import duration, joined
from inspector.base.values import as_text, dig
from inspector.cache.divergence import differences
from inspector.cache.entries import LIFETIMES
from inspector.cache.reasons import Cause, Reason
from inspector.cache.shortfall import AcceptedRequest, expiry
from inspector.prompt.prompt import Prompt

_FIRST_BYTE = 1  # seconds: a response to a prompt that is long enough to be cached hardly begins sooner
_DIAGNOSED: dict[str, Cause] = {
    "model_changed": "model-changed",
    "system_changed": "system-changed",
    "tools_changed": "tools-changed",
    "messages_changed": "history-changed",
}


def diagnosis(exchange: Exchange) -> str:
    """The API's own verdict, if it was asked for one."""
    return as_text(dig(exchange.response, "diagnostics", "cache_miss_reason", "type"))


def reasons_from_record(
    exchange: Exchange, prompt: Prompt, earlier: AcceptedRequest, *, continues: bool
) -> list[Reason]:
    """At least one. Separate calls are meant to differ after the prefix that they share, so that is no reason."""
    reasons = _visible_changes(exchange, prompt, earlier) if continues else []
    diagnosed = _DIAGNOSED.get(diagnosis(exchange))
    if diagnosed and all(reason.cause != diagnosed for reason in reasons):
        reasons.insert(0, Reason(diagnosed, None, f"the API's diagnostics say {diagnosis(exchange)}"))
    gap = _gap(earlier.exchange, exchange)
    usage = earlier.exchange.usage
    ttl = "1h" if usage and usage.write_1h else "5m"
    if _is_rebuilt(exchange, earlier) and gap > LIFETIMES[ttl]:
        reasons.append(expiry(gap, ttl, earlier.exchange))
    if not reasons and _may_have_raced(earlier.exchange, exchange) and not _is_rebuilt(exchange, earlier):
        reasons.append(Reason("concurrent", None, "sent within a second of the request that wrote the entry"))
    return reasons or [_unexplained(exchange, earlier, gap)]


def _may_have_raced(earlier: Exchange, later: Exchange) -> bool:
    """Where the log says when the earlier response began, the prediction has already judged this."""
    then = earlier.started
    now = later.started
    if earlier.first_byte_ms is not None or then is None or now is None:
        return False
    gap = abs(now - then)
    if earlier.duration_ms is None:
        return 0 < gap < _FIRST_BYTE
    return gap < min(_FIRST_BYTE, earlier.duration_ms / 1000)


def _is_rebuilt(exchange: Exchange, earlier: AcceptedRequest) -> bool:
    return exchange.approximate or earlier.exchange.approximate


def _visible_changes(exchange: Exchange, prompt: Prompt, earlier: AcceptedRequest) -> list[Reason]:
    old = Prompt(earlier.exchange.request)
    if _is_rebuilt(exchange, earlier):
        # Only a field that both have can be compared.
        known = old.request.fields.keys() & prompt.request.fields.keys()
        changes = differences(old, prompt, ("messages", -1))
        return [reason for reason in changes if reason.path and reason.path[0] in known]
    if old.breakpoints and not prompt.request.continues_thread:  # the prefix was longer than we estimated
        return differences(old, prompt, old.breakpoints[-1].path)
    return []


def _gap(earlier: Exchange, later: Exchange) -> float:
    then = earlier.started
    now = later.started
    if then is None or now is None:
        return 0
    return now - then


def _unexplained(exchange: Exchange, earlier: AcceptedRequest, gap: float) -> Reason:
    if _is_rebuilt(exchange, earlier):
        timing = f"; it came {duration(gap)} after the one before" if gap > 0 else ""
        advice = "A transcript does not hold the exact requests. Record them with `inspector record`."
        return Reason("unexplained", None, f"the record shows a miss{timing}", advice=advice)
    detail = "the record shows a miss, and nothing in the requests accounts for it"
    return Reason("unexplained", None, joined(detail, beta_caveat(earlier.exchange.request, exchange.request)))


def beta_caveat(old: Request, new: Request) -> str:
    if old.betas is None or new.betas is None or set(old.betas) == set(new.betas):
        return ""
    return "the betas differ, which may matter to the cache"
