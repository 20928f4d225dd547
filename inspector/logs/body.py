"""One JSON document: a request body, a `messages` array, a single message, or a collection of calls."""

from collections.abc import Iterator, Sequence

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads
from inspector.base.splice import Raw, split_array
from inspector.logs import foreign, http, records
from inspector.logs.bodies import is_body
from inspector.logs.claude_code import locations, stream_json, transcript
from inspector.logs.formats import batches, claude_tap_compact, har, vcr
from inspector.logs.json_record import Record, first_byte
from inspector.logs.reading import Reading

REQUEST = "request"
MESSAGE = "message"

_ITEMS_TRIED = 20  # an application's log may open with records of other things


def read(raw: bytes, reading: Reading) -> Iterator[Exchange]:
    raw = raw.strip()
    if first_byte(raw) == b"[":
        return _read_array(raw, reading)
    if _is_quoted_object(raw):
        raise InputError("this is JSON inside a string. Take the quotes off with `jq -r .`, and open the result")
    record = Record.parse(raw)
    foreign.refuse_document(record)
    if "role" in record and "messages" not in record and "request" not in record:
        foreign.refuse_messages([raw])
        return _one(Request.parse(reading.pool, b"[%b]" % raw, Envelope(fragment=True)), MESSAGE, reading)
    if is_body(record) and "request" not in record:
        if not record.has_any("model", "max_tokens"):
            foreign.refuse_saved_conversation(record)
            foreign.refuse_messages(record.items("messages"))
        return _one(Request.from_members(reading.pool, record.members, Envelope()), REQUEST, reading)
    return _read_collection(raw, record, reading)


def is_collection(record: Record) -> bool:
    """It holds many calls, so it must not be taken for the record of one."""
    if claude_tap_compact.is_export(record) or har.recognises(record) or vcr.is_json_cassette(record):
        return True
    return bool(_listed_records(record))


def _read_collection(raw: bytes, record: Record, reading: Reading) -> Iterator[Exchange]:
    if claude_tap_compact.is_export(record):
        return claude_tap_compact.read_export(record, reading)
    if har.recognises(record):
        return har.read(har.entries_of(record), reading)
    if vcr.is_json_cassette(record):
        return vcr.read_json_cassette(record, reading)
    if batches.recognises(record):
        return batches.read([record], reading)
    if items := _listed_records(record):
        return records.read_items(items, reading)
    if records.format_of(record):
        return records.read_items([raw], reading)
    for key in record.members:  # another tool's messages, wrapped
        for item in record.items(key)[:1]:
            foreign.refuse_messages([item])
    raise InputError(foreign.UNKNOWN)


def _listed_records(record: Record) -> Sequence[Raw]:
    """The calls in a wrapper such as `{"data": [...]}`, in which logging services hand them out."""
    if "request" in record:
        return ()
    lists = (record.items(key) for key in record.members)
    return next((items for items in lists if _holds_records(items)), ())


def _holds_records(items: Sequence[Raw]) -> bool:
    tried = map(Record.parse, items[:_ITEMS_TRIED])
    return any(records.format_of(record) for record in tried if "role" not in record or "messages" in record)


def _read_array(raw: bytes, reading: Reading) -> Iterator[Exchange]:
    items = split_array(raw) or ()
    if items and all(map(_is_quoted_object, items)):  # as when a query picks one field of each record
        items = [http.body_bytes(loads(bytes(item))) for item in items]
        return records.read_items(items, reading)
    tried = [Record.parse(item) for item in items[:_ITEMS_TRIED]]
    if any(map(locations.recognises, tried)):
        return transcript.read_records([loads(bytes(item)) for item in items], reading)
    first = tried[0] if tried else Record({})
    if stream_json.recognises(first):
        return stream_json.read([loads(bytes(item)) for item in items], reading)
    if batches.recognises(first):
        return batches.read(map(Record.parse, items), reading)
    foreign.refuse_record(first)
    if _holds_records(items):
        return records.read_items(items, reading)
    foreign.refuse_messages(items)
    return _one(Request.parse(reading.pool, raw, Envelope()), REQUEST, reading)


def _is_quoted_object(raw: Raw) -> bool:
    return bytes(memoryview(raw)[:2]) == b'"{'


def _one(request: Request, format: str, reading: Reading) -> Iterator[Exchange]:
    reading.format = reading.format or format
    yield Exchange(request)
