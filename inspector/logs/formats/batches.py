"""Message Batches: the requests of a batch, joined with its results where those are at hand."""

from collections import Counter
from collections.abc import Container, Iterator

from msgspec.structs import replace

from inspector.api.envelope import Envelope, bare_url
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.jsontext import loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import Json, as_count, as_text, dig
from inspector.logs import http
from inspector.logs.format import Form, Format, Series
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading

RESULTS_ALONE = (
    "these are the results of a Message Batch, which hold no requests. Put them in a folder with the batch's requests, "
    "and open the folder"
)
_ENDPOINT = Regex(r"(?:POST .*/messages/batches|GET .*/messages/batches/(?P<batch>[^/]+)/results)/?")
_SHARED_IDS = "items that share a `custom_id` are shown without their results; give each batch a folder of its own"


def recognises(record: Record) -> bool:
    """Whether it is the body of a whole batch, one of its items, or one result."""
    if "custom_id" in record:
        return record.has_any("params", "result")
    items = record.items("requests")
    return bool(items) and "params" in Record.parse(items[0])


def _read(series: Series, reading: Reading) -> Iterator[Exchange]:
    by_record = series.parse(lambda raw: _read_record(Record.parse(raw), reading))
    return with_results([item for items in by_record for item in items], reading)


def read_creation(body: Record, envelope: Envelope, reading: Reading) -> Iterator[Exchange]:
    """The items of the call that creates a batch. The log is a batch from then on, whatever held that call."""
    reading.format = FORMAT
    items: list[Exchange] = []
    with reading.part():
        items = _read_record(body, reading, envelope)
    return with_results(items, reading)


def with_results(items: list[Exchange], reading: Reading) -> Iterator[Exchange]:
    """The items with their results. Those come in any order, so ask only when all is read."""
    uses = Counter(item.session_id for item in items)
    for item in items:
        result = reading.batch_results.get(item.session_id)
        if result and uses[item.session_id] > 1:
            result = None
            reading.notice(_SHARED_IDS)
        yield _with_result(item, result)


class RecordedBatches:
    """The batches among recorded HTTP calls: the calls that create them, joined with those that fetch their results."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._items: list[tuple[str, Exchange]] = []  # each after the id of its batch
        self._results: dict[tuple[str, str], Json] = {}  # by the ids of the batch and of the item

    @staticmethod
    def takes(method: Json, url: Json) -> bool:
        return bool(_ENDPOINT.fullmatch(f"{as_text(method).upper()} {bare_url(as_text(url))}"))

    def add(self, call: http.HttpCall) -> None:
        answer = http.decoded(call.answer, call.response_headers)
        if fetching := _ENDPOINT.fullmatch(f"GET {bare_url(call.url)}"):
            self._add_results(fetching["batch"], http.body_bytes(answer))
        else:
            self._add_items(call, answer)

    def _add_results(self, batch: str, lines: bytes) -> None:
        for result in map(loads_or_none, lines.strip().splitlines()):
            if dig(result, "result") is None:
                self._reading.notice("a result of a batch cannot be read, so its usage is unknown")
            self._results[batch, as_text(dig(result, "custom_id"))] = dig(result, "result")

    def _add_items(self, call: http.HttpCall, answer: Json) -> None:
        body = Record.parse(call.body)
        if "requests" not in body:
            raise InputError("the requests of a batch were not recorded")
        batch, _ = http.answer_of(answer)
        envelope = http.envelope_of(call.url, http.header_map(call.headers), call.time)
        for item in _read_record(body, self._reading, envelope):
            if as_count(call.status) >= 400:
                item = replace(item, failure=f"The batch was refused: {as_text(dig(batch, 'error', 'message'))}")
            self._items.append((as_text(dig(batch, "id")), item))

    def exchanges(self) -> Iterator[Exchange]:
        for batch, item in self._items:
            yield _with_result(item, self._results.get((batch, item.session_id)))


def _read_record(record: Record, reading: Reading, envelope: Envelope | None = None) -> list[Exchange]:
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


def _with_result(exchange: Exchange, result: Json) -> Exchange:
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
