"""A failed call, of which a log keeps only some parts of the error, or the words of a client's exception."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.base.jsontext import loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import Json, as_text, dig
from inspector.logs.code.python_syntax import printed_value

# `Error code: 400 - {…}` in Python, `400 {…}` in TypeScript, and `API Error: 400 {…}` in Claude Code.
_REFUSAL = Regex(r"(?m)(?:^(?:[\w.]*Error: )?|API Error: )(?:Error code: )?(?P<status>[45]\d\d) (?:- )?(?P<said>.*)")
_DETAILS = Regex(r" \((?:request_id: (?P<request_id>[\w-]+), )?path: [^()]*?(?:type: (?P<type>\w+)[^()]*)?\)$")


class CallError(Struct, frozen=True, kw_only=True):
    status: int | None = None  # None if no answer came
    kind: str = ""
    message: str = ""
    request_id: str = ""

    def applied_to(self, exchange: Exchange) -> Exchange:
        if self.status is None:
            return replace(exchange, failure=self.message or "The call failed.")
        response = error_body(self.kind, self.message)
        request_id = self.request_id or exchange.request_id
        return replace(exchange, status=self.status, response=response, request_id=request_id)


def error_body(kind: str, message: str) -> Json:
    """An error in the API's shape."""
    return {"type": "error", "error": {"type": kind, "message": message}}


def error_in(body: Json) -> CallError:
    """What a body in the API's shape says, which is all but the status."""
    return CallError(
        kind=as_text(dig(body, "error", "type")),
        message=as_text(dig(body, "error", "message")),
        request_id=as_text(dig(body, "request_id")),
    )


def quoted_refusal(text: str) -> CallError | None:
    """The API's refusal that an exception's text quotes: the status, and then the body or only its message."""
    refusal = _REFUSAL.search(text)
    if refusal is None:
        return None
    said = refusal["said"].strip()
    if details := _DETAILS.search(said):
        message = said[: details.start()]
        error = CallError(kind=details["type"] or "", message=message, request_id=details["request_id"] or "")
    else:
        body = said[: said.rfind("}") + 1]  # a client may add advice of its own
        error = error_in(loads_or_none(body) or printed_value(body))
    return replace(error, status=int(refusal["status"]), message=error.message or said)
