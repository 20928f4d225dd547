"""The two records in which Claude Code notes a failed call: one for a call that it retries, one when it gives up."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.message import as_blocks
from inspector.base.jsontext import loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_count, as_object, as_text, dig
from inspector.logs.http import error_body

_STATUS_AND_REST = Regex(r"(?:API Error: )?([45]\d\d) ([^\n]*)")


class CallError(Struct, frozen=True, kw_only=True):
    status: int | None  # None if no answer came
    kind: str
    message: str
    request_id: str

    def applied_to(self, exchange: Exchange) -> Exchange:
        if self.status is None:
            return replace(exchange, failure=self.message or "The call failed.")
        response = error_body(self.kind, self.message)
        return replace(exchange, status=self.status, response=response, request_id=self.request_id)


def is_local_notice(record: Object) -> bool:
    """Whether the client wrote it, though it looks like a reply."""
    if record.get("type") != "assistant":
        return False
    return bool(record.get("isApiErrorMessage")) or dig(record, "message", "model") == "<synthetic>"


def final_error(notice: Object) -> CallError | None:
    """The error that a local notice tells of, or None for another notice, as that no reply was asked for."""
    if not (notice.get("isApiErrorMessage") or notice.get("error")):
        return None
    text = as_text(dig(as_blocks(dig(notice, "message", "content")), 0, "text"))
    worded = _from_text(text)
    return CallError(
        status=as_count(notice.get("apiErrorStatus")) or worded.status,
        kind=as_text(notice.get("apiErrorType")) or worded.kind,
        message=as_text(dig(notice, "apiErrorParams", "server_message")) or worded.message,
        request_id=as_text(notice.get("requestId")) or worded.request_id,
    )


def retried_error(record: Object) -> CallError:
    error = as_object(record.get("error"))
    worded = _from_text(as_text(error.get("message")))
    if "error" in error:  # older versions keep the SDK's exception, with the body in it
        worded = _from_body(error["error"], status=None, default="")
    return replace(
        worded,
        status=as_count(error.get("status")) or worded.status,
        request_id=as_text(error.get("requestId") or error.get("requestID")) or worded.request_id,
    )


def _from_text(text: str) -> CallError:
    """The error in the client's words: the status, then the API's body or its message."""
    parts = _STATUS_AND_REST.match(text)
    if not parts:
        return CallError(status=None, kind="", message=text, request_id="")
    rest = parts[2]
    body = loads_or_none(rest[: rest.rfind("}") + 1])
    return _from_body(body, status=int(parts[1]), default=rest)


def _from_body(body: Json, status: int | None, default: str) -> CallError:
    return CallError(
        status=status,
        kind=as_text(dig(body, "error", "type")),
        message=as_text(dig(body, "error", "message")) or default,
        request_id=as_text(dig(body, "request_id")),
    )
