"""The bytes of one call through the proxy, and the exchange that they amount to."""

import zlib
from datetime import UTC, datetime
from time import monotonic

from inspector.api.analysis import Analysis
from inspector.api.envelope import beta_list, envelope_for
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.api.secrets import header_credentials, mcp_secrets, without_echoes
from inspector.logs.http import answer_of, body_bytes, is_call
from inspector.logs.source import MAX_BYTES


class Tape:
    def __init__(self, method: str, url: str, headers: dict[str, str], body: bytes) -> None:
        self.method, self.url, self.body, self._headers = method, url, body, headers
        self.chunks: list[bytes] = []
        self.failure = ""
        self._time, self._started = datetime.now(UTC), monotonic()
        self._status: int | None = None
        self._request_id = ""
        self._first_byte_ms: float | None = None
        self._duration_ms: float | None = None

    def answered(self, status: int, request_id: str) -> None:
        self._status, self._request_id, self._first_byte_ms = status, request_id, 1000 * (monotonic() - self._started)

    def stop(self) -> None:
        self._duration_ms = 1000 * (monotonic() - self._started)

    def exchange(self) -> Exchange | None:
        """None for a call to another endpoint."""
        if not is_call(self.method, self.url):
            return None
        betas, version = beta_list(self._headers.get("anthropic-beta", "")), self._headers.get("anthropic-version")
        request = Request.parse(Analysis(), body_bytes(self.body), envelope_for(self.url, betas, version, self._time))
        answer = b"".join(self.chunks)
        if answer.startswith(b"\x1f\x8b"):  # unlike a file, a cancelled call may end in mid-stream
            answer = zlib.decompressobj(wbits=31).decompress(answer, MAX_BYTES)
        if self._status != 200:
            credentials = header_credentials(self._headers) + mcp_secrets(request)
            answer = without_echoes(answer.decode(errors="replace"), credentials).encode()
        response, failure = answer_of(answer)
        # A client may hang up as soon as it has read the last event.
        failure = (self.failure or failure) if failure or response is None else ""
        timing = self._duration_ms, self._first_byte_ms
        return Exchange(request, self._status, response, *timing, self._request_id, failure)
