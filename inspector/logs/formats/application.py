"""An application's own JSON log, with a request body anywhere in a record, as an object or as a string of JSON."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.envelope import Envelope, beta_list, envelope_for, is_messages_url
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads
from inspector.base.regex import Regex
from inspector.base.splice import Raw, split_array
from inspector.base.values import Json, as_text
from inspector.logs import http
from inspector.logs.format import Form, Format
from inspector.logs.formats import bedrock
from inspector.logs.json_record import BODY_KEYS, TIME_KEYS, Record, first_byte, has_log_keys, is_body
from inspector.logs.reading import Reading, milliseconds, parse_time

_DEEPEST = 8  # levels searched: loggers nest a few, and each level is scanned anew
_MENTIONS_MESSAGES = Regex(rb'messages\\*"')
_MENTIONS_ANSWER = Regex(rb'(?:input_tokens|stop_reason|_error)\\*"')
_OTHER_MAKERS = Regex(r"(?:\w+/)?(?:gpt-|chatgpt-|o\d|gemini|mistral|grok)")
_ANSWER_KEYS = ("response", "response_body", "responseBody")
_LEAST_STATUS = 100  # a smaller number is an application's own code


class _Found(Struct, frozen=True):
    """An object within a record."""

    record: Record
    holders: tuple[Record, ...]  # the objects around it, innermost first
    path: str

    def nearest(self, *keys: str) -> Iterator[Json]:
        """The values that stand beside it under any of these keys, nearest first."""
        for holder in self.holders:
            yield from (holder.get(key) for key in keys if key in holder)

    def nearest_text(self, *keys: str) -> str:
        texts = map(as_text, self.nearest(*keys))
        return next(filter(None, texts), "")


def _recognises(record: Record) -> bool:
    return any(_bodies_in(record))


def _read(record: Record, reading: Reading) -> Exchange | None:
    bodies = list(_bodies_in(record))
    # A gateway may log a call as it came and as it left. The latter has more of this API's fields.
    body = max(bodies, key=lambda found: len(found.record.members.keys() & BODY_KEYS))
    if len(bodies) > 1:
        reading.notice(f"a record holds several request bodies, and only the one at `{body.path}` is read")
    if invocation := next(filter(bedrock.recognises, body.holders), None):  # a log shipper has wrapped it
        return bedrock.read(invocation, reading)
    if _OTHER_MAKERS.match(body.record.text("model")):
        return None
    headers = http.header_map(next(body.nearest("headers", "request_headers"), None))
    legible = http.legible_headers(headers)
    response, failure = http.answer_of(_answer(record, body))
    statuses = filter(None, map(http.status_code, body.nearest("status", "status_code", "response_status")))
    durations = body.nearest("duration_ms", "latency_ms", "elapsed_ms")
    return Exchange(
        request=Request.from_members(reading.pool, body.record.members, _envelope(body, headers)),
        status=next((status for status in statuses if status >= _LEAST_STATUS), None),
        response=response,
        duration_ms=milliseconds(next(durations, None)),
        first_byte_ms=milliseconds(next(body.nearest("first_byte_ms"), None)),
        request_id=body.nearest_text("request_id"),
        failure=body.nearest_text("failure") or failure,
        session_id=http.session_id_of(legible) or body.nearest_text("conversation_id", "session_id", "sessionId"),
        agent_id=http.agent_id_of(legible) or body.nearest_text("agent_id"),
        approximate=_is_partial(body),
    )


def _envelope(body: _Found, headers: dict[str, str]) -> Envelope:
    urls = map(as_text, body.nearest("url", "target_url", "path", "endpoint"))
    url = next(filter(is_messages_url, urls), "")
    times = map(parse_time, body.nearest(*TIME_KEYS))
    time = next(filter(None, times), None)
    if headers:
        return http.envelope_of(url, headers, time)
    betas = beta_list(next(body.nearest("betas"), None))
    return envelope_for(url, betas=betas, version=body.nearest_text("api_version") or None, time=time)


def _is_partial(body: _Found) -> bool:
    """Whether fields may be missing: a logger that picks them, and leaves out a required one, may leave out any."""
    was_picked_out = "messages" in body.holders[0]
    return was_picked_out and not body.record.has_all("model", "max_tokens")


def _bodies_in(record: Record) -> Iterator[_Found]:
    if is_body(record.request) and not has_log_keys(record.request):
        yield _Found(record=record.request, holders=(record,), path="request")
        return
    for found in _objects_in(_Found(record=record, holders=(), path=""), _MENTIONS_MESSAGES):
        if not _has_messages_and_settings(found):
            continue
        if found.holders and not has_log_keys(found.record):
            yield found
        else:  # the body's fields stand among the logger's
            fields = {key: raw for key, raw in found.record.members.items() if key in BODY_KEYS}
            yield replace(found, record=Record(fields), holders=(found.record, *found.holders))


def _has_messages_and_settings(found: _Found) -> bool:
    """Whether it has a setting beside `messages`, which a queue or an agent's state has too."""
    record = found.record
    return record.is_array("messages") and record.has_any("model", "max_tokens", "anthropic_version")


def _answer(record: Record, body: _Found) -> Json:
    """The API's answer, wherever it stands."""
    beside_request = Record({key: raw for key, raw in record.members.items() if key != "request"})
    for found in _objects_in(_Found(record=beside_request, holders=(), path=""), _MENTIONS_ANSWER):
        if found.record.text("type") in ("message", "error") and found.record.has_any("content", "error"):
            return {key: found.record.get(key) for key in found.record.members}
        stream = next(filter(_is_event_stream, map(found.record.text, found.record.members)), None)
        if stream:
            return stream
    answer = next(body.nearest(*_ANSWER_KEYS), None)
    if isinstance(answer, dict | list):
        return answer
    usage = next(body.nearest("usage"), None)
    return usage and {"usage": usage}


def _is_event_stream(text: str) -> bool:
    return "message_start" in text and "data:" in text


def _objects_in(found: _Found, sign: Regex[bytes]) -> Iterator[_Found]:
    """The object and those within it, outermost first. Only members that show the sign are searched."""
    yield found
    if len(found.holders) == _DEEPEST:
        return
    is_request = _has_messages_and_settings(found)
    for key, raw in found.record.members.items():
        if (is_request and key in BODY_KEYS) or not sign.search(memoryview(raw)):
            continue  # what a conversation quotes is not part of the log
        path = f"{found.path}.{key}".removeprefix(".")
        for child in _objects_of(raw):
            inner = _Found(record=child, holders=(found.record, *found.holders), path=path)
            yield from _objects_in(inner, sign)


def _objects_of(raw: Raw) -> list[Record]:
    """The object itself, those of an array, or the one that a string spells out, perhaps after some words."""
    if first_byte(raw) == b"[":
        items = split_array(raw) or ()
        return [child for item in items if first_byte(item) != b"[" for child in _objects_of(item)]
    if first_byte(raw) == b'"':
        text = http.body_bytes(loads(bytes(raw)))
        try:
            return [Record.parse(text[text.find(b"{") : text.rfind(b"}") + 1])]
        except InputError:
            return []
    return [Record.parse(raw)]


FORMAT = Format(call=Form(_recognises, _read), has_other_records=True)
