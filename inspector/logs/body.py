"""One JSON document: a request body, a `messages` array, a single message, an array of bodies, or a wrapper."""

from collections.abc import Iterator

from inspector.api.envelope import Envelope
from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.jsontext import loads
from inspector.api.request import Request
from inspector.api.splice import Raw, split_array
from inspector.logs import har, records, vcr
from inspector.logs.reading import Reading, Record

REQUEST = "request"
UNKNOWN = (
    "not a format that the inspector reads. It reads a request body, a messages array or one message (as JSON, "
    "Python or curl, also in a Markdown fence), an array or directory of bodies, its own JSON Lines log, Claude Code "
    "transcripts and raw-body directories, HAR, VCR cassettes, claude-trace, claude-tap and the SDK's debug output"
)

_REQUEST_KEYS = ("messages", "model", "max_tokens", "system", "tools")


def read(raw: bytes, reading: Reading) -> Iterator[Exchange]:
    record = Record(raw)
    is_message = "role" in record and "messages" not in record  # a response has a `model` too
    if any(key in record for key in _REQUEST_KEYS) and not is_message and "request" not in record:
        reading.format = reading.format or REQUEST
        yield Exchange(Request.from_members(reading.analysis, record.members, Envelope()))
    elif records.recognises(record):
        yield from _read_records([raw], reading)
    elif har.recognises(record):
        reading.format = har.NAME
        yield from har.read(record, reading)
    elif any(name in record for name in vcr.LISTS):
        reading.format = vcr.NAME
        yield from vcr.read_cassette(loads(raw), reading)
    elif is_message:
        reading.format = reading.format or "message"
        yield Exchange(Request.parse(reading.analysis, b"[%b]" % raw.strip(), Envelope(fragment=True)))
    elif (items := split_array(raw)) is None:
        raise InputError(UNKNOWN)
    elif any(records.recognises(Record(item)) for item in items[:3]):
        reading.format = "array of requests"
        yield from _read_records(list(items), reading)
    else:
        reading.format = reading.format or REQUEST
        yield Exchange(Request.parse(reading.analysis, raw, Envelope()))


def _read_records(items: list[Raw], reading: Reading) -> Iterator[Exchange]:
    for index, item in enumerate(items):
        with reading.part(f"item {index}" if len(items) > 1 else ""):
            if exchange := records.read(Record(item), reading):
                yield exchange
            else:
                reading.skipped += 1
