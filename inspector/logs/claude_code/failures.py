"""The two records in which Claude Code notes a failed call: one for a call that it retries, one when it gives up."""

from msgspec.structs import replace

from inspector.api.message import as_blocks
from inspector.base.values import Object, as_count, as_object, as_text, dig
from inspector.logs.call_errors import CallError, error_in, quoted_refusal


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
        worded = error_in(error["error"])
    return replace(
        worded,
        status=as_count(error.get("status")) or worded.status,
        request_id=as_text(error.get("requestId") or error.get("requestID")) or worded.request_id,
    )


def _from_text(text: str) -> CallError:
    return quoted_refusal(text) or CallError(message=text)
