"""The HTTP calls that an archive or a cassette holds, to whichever endpoint they went."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from inspector.api.envelope import bare_url
from inspector.api.exchange import Exchange
from inspector.base.errors import InputError
from inspector.base.jsontext import loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import Json, as_text, dig
from inspector.logs import http
from inspector.logs.formats import batches
from inspector.logs.json_record import Record
from inspector.logs.reading import Reading
from inspector.logs.repeats import RepeatSkipper

_CREATES_BATCH = Regex(r"POST .*/messages/batches/?")
_FETCHES_RESULTS = Regex(r"GET .*/messages/batches/(?P<batch>[^/]+)/results/?")


class RecordedCalls:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._skipper = RepeatSkipper(reading.pool)
        self._items: list[tuple[str, Exchange]] = []  # each after the id of its batch
        self._results: dict[tuple[str, str], Json] = {}  # by the ids of the batch and of the item

    def take(self, method: Json, url: Json, unpack: Callable[[], http.HttpCall]) -> Exchange | None:
        """The exchange of a call for a message. One about a batch is kept for later, and no other is unpacked."""
        endpoint = f"{as_text(method).upper()} {bare_url(as_text(url))}"
        if http.is_call(method, url):
            return self._exchange_of(unpack())
        if _CREATES_BATCH.fullmatch(endpoint):
            self._add_items(unpack())
        elif fetching := _FETCHES_RESULTS.fullmatch(endpoint):
            self._add_results(fetching["batch"], unpack())
        else:
            self._reading.skipped += 1
        return None

    def batch_items(self) -> Iterator[Exchange]:
        """The items of all the batches, with their results. Ask once every call is taken."""
        for batch, item in self._items:
            yield batches.with_result(item, self._results.get((batch, item.session_id)))

    def _exchange_of(self, call: http.HttpCall) -> Exchange | None:
        def with_body(body: bytes) -> Exchange:
            return http.exchange_of(replace(call, body=body), self._reading)

        return self._skipper.read(bytes(call.body), with_body)

    def _add_items(self, call: http.HttpCall) -> None:
        body = Record.parse(call.body)
        if "requests" not in body:
            raise InputError("the requests of a batch were not recorded")
        batch, _ = http.answer_of(http.decoded(call.answer, call.response_headers))
        envelope = http.envelope_of(call.url, http.header_map(call.headers), call.time)
        is_refused = (http.status_code(call.status) or 0) >= 400
        for item in batches.items_in(body, self._reading, envelope):
            if is_refused:
                item = replace(item, failure=f"The batch was refused: {as_text(dig(batch, 'error', 'message'))}")
            self._items.append((as_text(dig(batch, "id")), item))

    def _add_results(self, batch: str, call: http.HttpCall) -> None:
        lines = http.body_bytes(http.decoded(call.answer, call.response_headers))
        for result in map(loads_or_none, lines.strip().splitlines()):
            if dig(result, "result") is None:
                self._reading.notice("a result of a batch cannot be read, so its usage is unknown")
            self._results[batch, as_text(dig(result, "custom_id"))] = dig(result, "result")
