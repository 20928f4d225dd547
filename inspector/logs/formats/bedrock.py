"""Amazon Bedrock's model invocation logs, from S3 or from CloudWatch."""

from pathlib import Path

from inspector.api.envelope import Envelope, may_be_claude_on_bedrock
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads
from inspector.base.splice import Raw
from inspector.base.values import Json, as_count
from inspector.logs import http
from inspector.logs.call_errors import error_body
from inspector.logs.format import Form, Format
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading
from inspector.logs.streams import contents

_STATUSES = {
    "ValidationException": 400,
    "AccessDeniedException": 403,
    "ResourceNotFoundException": 404,
    "ModelTimeoutException": 408,
    "ThrottlingException": 429,
    "InternalServerException": 500,
    "ServiceUnavailableException": 503,
}
_COUNTERS = {
    "inputTokenCount": "input_tokens",
    "cacheReadInputTokenCount": "cache_read_input_tokens",
    "cacheWriteInputTokenCount": "cache_creation_input_tokens",
}


def recognises(record: Record) -> bool:
    return _unwrapped(record).text("schemaType") == "ModelInvocationLog"


def _unwrapped(record: Record) -> Record:
    """The record itself, out of a CloudWatch event or a result of Logs Insights if it is in one."""
    if logged := record.child("@message").members:
        return Record(logged)
    message = record.text("message") or record.text("@message")
    if message.startswith("{") and "ModelInvocationLog" in message:
        return Record.parse(http.body_bytes(message))
    return record


def read(record: Record, reading: Reading) -> Exchange | None:
    record = _unwrapped(record)
    model = record.text("modelId")
    if not record.text("operation").startswith("InvokeModel") or not may_be_claude_on_bedrock(model):
        return None
    error_code = record.text("errorCode")
    sent = record.child("input")
    body = _body(sent, "input", reading)
    if body is None and error_code:
        reading.notice(f"a call that failed with {error_code} is left out, since its request was not logged")
        return None
    if body is None:
        raise InputError(_where_the_body_is(sent))
    envelope = Envelope(betas=(), platform="bedrock", model=model, time=reading.time(record.get("timestamp")))
    request = Request.parse(reading.pool, body, envelope)
    request_id = record.text("requestId")
    if error_code:
        error = error_body(error_code, record.text("errorMessage") or error_code)
        return Exchange(request=request, status=_STATUSES.get(error_code), response=error, request_id=request_id)
    response, failure = _answer(sent, record.child("output"), reading)
    return Exchange(request=request, status=200, response=response, request_id=request_id, failure=failure)


def _body(side: Record, name: str, reading: Reading) -> Raw | None:
    """The input's or output's body. One of over 100 KB is a file of its own in S3, looked for beside the log."""
    inline = http.member_body(side, f"{name}BodyJson")
    if not http.is_absent(inline):
        return inline
    file_name = side.text(f"{name}BodyS3Path").rpartition("/")[2]
    folder = Path(reading.name).parent
    for file in (folder / "data" / file_name, folder / file_name):
        if file_name.endswith((".json", ".json.gz")) and file.is_file():
            return contents(file)
    return None


def _where_the_body_is(sent: Record) -> str:
    if address := sent.text("inputBodyS3Path"):
        return f"the request's body is at {address}; download it into the folder `data` beside this log"
    return "the request's body was not logged; turn on text data delivery in Bedrock's logging settings"


def _answer(sent: Record, received: Record, reading: Reading) -> tuple[Json, str]:
    """The response and what went wrong with it. Where its body is missing, the record still has its token counts."""
    body = _body(received, "output", reading)
    if body is None:
        usage = {name: as_count(sent.get(counter)) for counter, name in _COUNTERS.items()}
        usage["output_tokens"] = as_count(received.get("outputTokenCount"))
        return {"usage": usage}, ""
    return http.answer_of(loads(bytes(body)))


FORMAT = Format(listed_as="Bedrock's invocation logs", call=Form(recognises, read))
