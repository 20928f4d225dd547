"""Spans, from OTLP JSON and from the lists that Phoenix and the Python SDK's console exporter write."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Struct

from inspector.base.jsontext import check_value_count, loads, unquoted
from inspector.base.regex import Regex
from inspector.base.splice import Raw, split_array, split_object
from inspector.base.values import Json, Object, as_count, as_list, as_number, as_object, as_text, children, dig, objects
from inspector.logs.json_record import Record
from inspector.logs.reading import parse_time
from inspector.logs.traces import events
from inspector.logs.traces.events import MessageEvent

# OTLP's names are in camel case, and some of its writers keep those of the protocol's definition.
_RESOURCES = ("resourceSpans", "resource_spans", "resourceLogs", "resource_logs", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "scopeLogs", "scope_logs", "instrumentationLibrarySpans")
_SPANS = ("spans", "logRecords", "log_records")
_SIGNALS = (*_RESOURCES[:-1], "resourceMetrics")
_WRAPPERS = ("result", "trace")  # in which the query APIs of Jaeger and Tempo put an export
_ERROR_CODES = (2, "STATUS_CODE_ERROR", "ERROR")
_STRUCTURED = (
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.system_instructions",
    "gen_ai.tool.definitions",
)
_WHOLE_NUMBER = Regex(r"-?[0-9]{1,20}")
_NUMBERED = Regex(r"([0-9]{1,9})\.(.+)")
_BYTES_PER_COMMA = 16  # OTLP spends twice as many even on a number


class Attributes(dict[str, Json]):
    """Values by their dotted names. A getter that is given several names takes the first that has a value."""

    def first(self, *names: str) -> Json:
        return next((self[name] for name in names if self.get(name) not in (None, "")), None)

    def text(self, *names: str) -> str:
        return as_text(self.first(*names))

    def count(self, *names: str) -> int:
        return as_count(_whole_number(self.first(*names)))

    def json(self, *names: str) -> Json:
        """A structured value, which most writers turn into a string. None if that was cut off or hidden."""
        return unquoted(self.first(*names))

    def numbered(self, prefix: str) -> list["Attributes"]:
        """The list that was flattened into `prefix.0.name`, `prefix.1.name` and so on."""
        items: dict[int, Attributes] = {}
        for name, value in self.items():
            if name.startswith(prefix) and (match := _NUMBERED.fullmatch(name, len(prefix) + 1)):
                items.setdefault(int(match[1]), Attributes())[match[2]] = value
        return [items[number] for number in sorted(items)]


class TraceSpan(Struct, frozen=True, kw_only=True):
    """A span, or a log record that tells more about one."""

    trace_id: str
    id: str
    parent_id: str
    name: str
    scope: str  # the library that wrote it, where the export says
    start: datetime | None
    end: datetime | None
    attributes: Attributes  # with those of its events
    messages: list[MessageEvent]  # among its events, or the one that a log record is
    failed: bool
    error_message: str


def holds_spans(record: Record) -> bool:
    """Whether it is a batch of OTLP, a page of Phoenix's spans or a single span."""
    if record.has_any(*_SIGNALS) or _is_span(record):
        return True
    if any(record.child(key).has_any(*_SIGNALS) for key in _WRAPPERS):
        return True
    firsts = map(Record.parse, (*record.items("data")[:1], *record.items("batches")[:1]))
    return any(_is_span(first) or first.has_any(*_SCOPES) for first in firsts)


def _is_span(record: Record) -> bool:
    if record.has_any("startTimeUnixNano", "start_time_unix_nano"):
        return record.has_any("spanId", "span_id")
    return "start_time" in record and (record.has_all("context", "attributes") or "context.span_id" in record)


def split(raw: bytes) -> list[tuple[Raw, str]]:
    """The spans in a record, each with its scope. They stay unparsed, so a large export never takes much memory."""
    if raw.count(b",") * _BYTES_PER_COMMA > len(raw):
        check_value_count(raw)
    export = _members(raw)
    if _is_span(Record(export)):
        return [(raw, "")]
    found = [(span, "") for span in _items(export, "data")]
    for key in export.keys() & _WRAPPERS:
        export |= _members(export[key])
    for resource in map(_members, _items(export, *_RESOURCES)):
        for scoped in map(_members, _items(resource, *_SCOPES)):
            record = Record(scoped)
            scope = record.child("scope").text("name") or record.child("instrumentationLibrary").text("name")
            found += ((span, scope) for span in _items(scoped, *_SPANS))
    return found


def _members(raw: Raw) -> dict[str, Raw]:
    return split_object(raw, is_bounded=True) or {}


def _items(members: Mapping[str, Raw], *keys: str) -> Sequence[Raw]:
    return [item for key in keys if key in members for item in split_array(members[key], is_bounded=True) or ()]


def parse(raw: Raw, scope: str) -> TraceSpan:
    span = Attributes(as_object(loads(bytes(raw))))
    attributes = Attributes()
    for event in objects(span.get("events")):
        attributes |= _attributes(event.get("attributes"))
    attributes |= _attributes(span.get("attributes"))
    columns = {key.removeprefix("attributes."): value for key, value in span.items() if key.startswith("attributes.")}
    attributes |= _attributes(columns)
    if kind := span.text("span_kind"):  # Phoenix takes this one out of the attributes
        attributes.setdefault("openinference.span.kind", kind)
    status = Attributes(as_object(span.get("status")))
    code = status.first("code", "status_code") or span.get("status_code")
    message = status.text("message", "description") or span.text("status_message")
    return TraceSpan(
        trace_id=span.text("traceId", "trace_id", "context.trace_id") or as_text(dig(span, "context", "trace_id")),
        id=span.text("spanId", "span_id", "context.span_id") or as_text(dig(span, "context", "span_id")),
        parent_id=span.text("parentSpanId", "parent_span_id", "parent_id"),
        name=span.text("name"),
        scope=scope,
        start=_time(span.first("startTimeUnixNano", "start_time_unix_nano")) or parse_time(span.get("start_time")),
        end=_time(span.first("endTimeUnixNano", "end_time_unix_nano")) or parse_time(span.get("end_time")),
        attributes=attributes,
        messages=list(_message_events([span, *objects(span.get("events"))])),
        failed=code in _ERROR_CODES or bool(attributes.text("error.type")),
        error_message=attributes.text("exception.message") or message,
    )


def _message_events(records: list[Object]) -> Iterator[MessageEvent]:
    """The messages among log records and a span's events. The latter have their fields as attributes, or all in one."""
    for record in map(Attributes, records):
        name = record.text("eventName", "event_name", "name")
        if name and name not in events.NAMES:
            continue
        attributes = Attributes(_attributes(record.get("attributes")))
        name = name or attributes.text("event.name")
        if name in events.NAMES:
            attributes["body"] = _value(record.get("body"))
            body = as_object(attributes.json("body", "gen_ai.event.content")) or attributes
            time = _whole_number(record.first("timeUnixNano", "time_unix_nano"))
            yield MessageEvent(time or 0, name, body)


def _attributes(written: Json) -> Object:
    """The attributes, from OTLP's list of pairs or from an object, in which they may be nested."""
    if isinstance(written, list):
        return {as_text(pair.get("key")): _value(pair.get("value")) for pair in objects(written)}
    return dict(_flattened(as_object(written), ""))


def _flattened(holder: Json, prefix: str) -> Iterator[tuple[str, Json]]:
    for key, value in children(holder):
        name = f"{prefix}{key}"
        if name not in _STRUCTURED and (isinstance(value, dict) or objects(value)):
            yield from _flattened(value, f"{name}.")
        elif value is not None:
            yield name, value


def _value(typed: Json) -> Json:
    """The plain value of one of OTLP's, which is an object that names its type."""
    if not isinstance(typed, dict):
        return typed
    for kind, value in typed.items():
        if value is None:
            continue
        if kind in ("intValue", "int_value"):
            return _whole_number(value)
        if kind in ("arrayValue", "array_value"):
            return [_value(item) for item in as_list(dig(value, "values"))]
        if kind in ("kvlistValue", "kvlist_value"):
            return _attributes(as_list(dig(value, "values")))
        return value
    return None


def _whole_number(value: Json) -> int | None:
    """An integer. OTLP writes one as a string, and a table with gaps writes one as a float."""
    if isinstance(value, str):
        return int(value) if _WHOLE_NUMBER.fullmatch(value) else None
    if type(value) is int:
        return value
    number = as_number(value)
    return int(number) if number is not None and number.is_integer() else None


def _time(nanoseconds: Json) -> datetime | None:
    number = _whole_number(nanoseconds)
    if not number or not 0 < number < 2**64:
        return None
    return datetime.fromtimestamp(number / 1e9, UTC)
