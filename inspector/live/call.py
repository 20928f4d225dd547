"""One call in flight. At any moment it can say what has arrived, so a failure never loses a partial reply."""

from datetime import UTC, datetime
from time import monotonic

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.api.stream import Assembler
from inspector.api.values import Json

CANCELLED = "Cancelled before the reply was complete."


def stamped(request: Request) -> Request:
    return replace(request, envelope=replace(request.envelope, time=datetime.now(UTC)))


class Call:
    def __init__(self, request: Request) -> None:
        self.request = stamped(request)
        self.assembler = Assembler()
        self.status: int | None = None
        self.request_id = ""
        self.body: Json = None  # of an answer that was not streamed
        self.failure = ""
        self._started = monotonic()
        self._first_byte_ms: float | None = None

    def _elapsed_ms(self) -> float:
        return 1000 * (monotonic() - self._started)

    def answered(self, status: int, request_id: str | None) -> None:
        self.status, self.request_id, self._first_byte_ms = status, request_id or "", self._elapsed_ms()

    def exchange(self, *, cancelled: bool = False) -> Exchange:
        response = self.assembler.response if self.body is None else self.body
        timing = self._elapsed_ms(), self._first_byte_ms
        return Exchange(
            self.request, self.status, response, *timing, self.request_id, CANCELLED if cancelled else self.failure
        )
