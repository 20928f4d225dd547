"""The formats that hold one exchange in one JSON object, whether on a line of its own or in an array."""

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.logs import claude_tap, claude_trace, native
from inspector.logs.reading import Reading, Record

_FORMATS = (claude_trace, claude_tap, native)


def recognises(record: Record) -> bool:
    return any(format.recognises(record) for format in _FORMATS)


def read(record: Record, reading: Reading) -> Exchange | None:
    """None for a call to another endpoint."""
    for format in _FORMATS:
        if format.recognises(record):
            reading.format = reading.format or format.NAME
            exchange: Exchange | None = format.read(record, reading)
            return exchange
    raise InputError("expected an object with `request` or `messages`")
