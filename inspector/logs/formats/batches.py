"""Message Batches: the requests of a batch, joined with its results where those are at hand."""

from collections import Counter
from collections.abc import Container, Iterator

from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.values import Json, as_text, dig
from inspector.logs.format import Form, Format, Series
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading

RESULTS_ALONE = (
    "these are the results of a Message Batch, which hold no requests. Put them in a folder with the batch's requests, "
    "and open the folder"
)
_SHARED_IDS = "items that share a `custom_id` are shown without their results; give each batch a folder of its own"


def recognises(record: Record) -> bool:
    """Whether it is the body of a whole batch, one of its items, or one result."""
    if "custom_id" in record:
        return record.has_any("params", "result")
    items = record.items("requests")
    return bool(items) and "params" in Record.parse(items[0])


def _read(series: Series, reading: Reading) -> Iterator[Exchange]:
    by_record = series.parse(lambda raw: items_in(Record.parse(raw), reading))
    return with_results([item for items in by_record for item in items], reading)


def read_creation(body: Record, envelope: Envelope, reading: Reading) -> Iterator[Exchange]:
    """The items of the call that creates a batch. The log is a batch from then on, whatever held that call."""
    reading.format = FORMAT
    items: list[Exchange] = []
    with reading.part():
        items = items_in(body, reading, envelope)
    return with_results(items, reading)


def with_results(items: list[Exchange], reading: Reading) -> Iterator[Exchange]:
    """The items with their results. Those come in any order, so ask only when all is read."""
    uses = Counter(item.session_id for item in items)
    for item in items:
        result = reading.batch_results.get(item.session_id)
        if result and uses[item.session_id] > 1:
            result = None
            reading.notice(_SHARED_IDS)
        yield with_result(item, result)


def items_in(record: Record, reading: Reading, envelope: Envelope | None = None) -> list[Exchange]:
    """The items of a whole batch, or the one that the record is. A result has none, and is noted in the reading."""
    if "result" in record:
        reading.batch_results[record.text("custom_id")] = record.get("result")
        return []
    if "requests" not in record:
        return [_read_item(record, reading, envelope)]
    items = []
    taken: set[str] = set()
    for index, item in enumerate(record.items("requests")):
        with reading.part(f"requests.{index}"):
            items.append(_read_item(Record.parse(item), reading, envelope, taken))
            taken.add(items[-1].session_id)
    return items


def _read_item(item: Record, reading: Reading, envelope: Envelope | None, taken: Container[str] = ()) -> Exchange:
    if "params" not in item:
        raise InputError("expected an item of a batch, with `custom_id` and `params`")
    custom_id = item.text("custom_id")
    envelope = replace(envelope or Envelope(), batch=True, custom_id=custom_id, custom_id_taken=custom_id in taken)
    request = Request.parse(reading.pool, item.members["params"], envelope)
    # Items are independent of each other, so each is a session of its own.
    return Exchange(request=request, session_id=custom_id)


def with_result(exchange: Exchange, result: Json) -> Exchange:
    match as_text(dig(result, "type")):
        case "succeeded":
            return replace(exchange, status=200, response=result.get("message"))
        case "errored" if dig(result, "error", "error", "type") == "invalid_request_error":
            return replace(exchange, status=400, response=result["error"])
        case "errored":
            return replace(exchange, response=result.get("error"), failure="The item ended in an error.")
        case "canceled":
            return replace(exchange, failure="The batch was cancelled before this item was sent.")
        case "expired":
            return replace(exchange, failure="The batch expired before this item was sent.")
    return exchange


FORMAT = Format(listed_as="Message Batches", series=Form(recognises, _read))
