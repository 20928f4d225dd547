"""One call in flight, from the sender or through the proxy."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from threading import Lock
from time import monotonic

from msgspec.structs import replace

from inspector.api.credentials import Credential, endpoint_credentials, header_credentials
from inspector.api.envelope import ID_HEADERS, beta_list, envelope_for, url_with_model, with_ids
from inspector.api.exchange import Exchange
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.api.secrets import mcp_secrets, without_echoes
from inspector.api.stream import Assembler
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps, loads
from inspector.base.values import Json, Object, dig
from inspector.logs.bedrock_wire import unwrap_count, wrapped_count
from inspector.logs.content_encoding import unpacker
from inspector.logs.http import agent_id_of, answer_of, session_id_of
from inspector.logs.streams import MAX_BYTES, TOO_LARGE

CANCELLED = "Cancelled before the reply was complete."


def stamped(request: Request) -> Request:
    """The request with the present as its time."""
    return replace(request, envelope=replace(request.envelope, time=datetime.now(UTC)))


class LiveCall:
    """A call and as much of its response as has arrived.

    At any moment, and on any thread, it can say what has arrived. So a failure never loses a partial reply.
    """

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        body: bytes,
        *,
        platform: str | None = None,
        request: Request | None = None,
    ) -> None:
        """Header names are in lower case. `request` is what the body says, where that is known already."""
        self.url = url
        self.headers = dict(headers)
        self.body = body
        self.status: int | None = None
        self.retry_after: float | None = None  # the seconds that the answer asks us to wait
        self.failure = ""
        self.edited = False
        self.simulated = False
        self.replayed = False
        self.is_buffered = False  # its client gets nothing of the reply until that is whole
        self.discarded = False
        self.held_ms = 0
        self.reply_held_ms = 0
        self.given: Object | None = None  # the message that its client got in place of the reply
        self.departed: datetime | None = None
        self._platform = platform
        self._request = request
        self._request_id = ""
        self._reply = _ReplyBody({})
        self._started = monotonic()
        self._first_byte_ms: float | None = None
        self._duration_ms: float | None = None

    # The request

    def request(self, pool: MessagePool | None = None) -> Request:
        """The request that the body holds, parsed on first use into `pool`. Raises `InputError` if it is none."""
        if self._request is None:
            betas = beta_list(self.headers.get("anthropic-beta", ""))
            envelope = envelope_for(self.url, betas, self.headers.get("anthropic-version"), datetime.now(UTC))
            envelope = with_ids(replace(envelope, platform=envelope.platform or self._platform), self.headers)
            self._request = unwrap_count(Request.parse(pool or MessagePool(), self.unpacked_body(), envelope))
        return self._request

    def unpacked_body(self) -> bytes:
        """The request's body without its compression. Raises `InputError` if it is damaged."""
        try:
            return unpacker(self.headers.get("content-encoding", ""))(self.body)
        except InputError as error:
            raise InputError(f"the body {error.cause}") from None

    def rewrite(self, request: Request) -> None:
        """Puts another request in place of the client's, in the form that its platform wants."""
        if request.envelope.model and "model" in request.fields:
            self.url = url_with_model(self.url, request.model_id)
            request = replace(request.drop("model"), envelope=replace(request.envelope, model=request.model_id))
        self.headers |= {ID_HEADERS[name]: value for name, value in request.ids.items()}
        request = replace(request.drop(*ID_HEADERS), envelope=with_ids(request.envelope, self.headers))
        self._request = request
        self.body = request.to_bytes()
        if request.envelope.counting and request.envelope.model and request.platform == "bedrock":
            self.body = wrapped_count(request)
        for name in ("content-length", "content-encoding", "anthropic-beta"):
            self.headers.pop(name, None)
        if request.envelope.betas:
            self.headers["anthropic-beta"] = ",".join(request.envelope.betas)

    @property
    def credentials(self) -> list[Credential]:
        return header_credentials(self.headers) + endpoint_credentials(self.url) + mcp_secrets(self.request())

    # The answer

    def depart(self) -> None:
        """Starts the call's clock. The time that a call was held is no part of it."""
        self.departed = datetime.now(UTC)
        self._started = monotonic()

    def answered(self, status: int, headers: Mapping[str, str]) -> None:
        self.status = status
        self._request_id = headers.get("request-id", "")
        with suppress(ValueError):
            self.retry_after = float(headers.get("retry-after", ""))
        self._first_byte_ms = self._elapsed_ms()
        self._reply = _ReplyBody(headers)

    def receive(self, chunk: bytes) -> None:
        self._reply.add(chunk)

    def end(self) -> None:
        if not self.ended:
            self._duration_ms = self._elapsed_ms()
            self._reply.close()

    @property
    def ended(self) -> bool:
        return self._duration_ms is not None

    @property
    def is_complete(self) -> bool:
        """Whether the last event of a stream has arrived, though the connection may still be open."""
        return self._reply.is_complete

    @property
    def has_error_event(self) -> bool:
        """Whether the server itself ended the stream, with an error."""
        return self._reply.has_error_event

    @property
    def is_stream(self) -> bool:
        return self._reply.is_stream

    def _elapsed_ms(self) -> float:
        return 1000 * (monotonic() - self._started)

    def exchange(self) -> Exchange:
        """The call as far as it has come. Raises `InputError` if the body is no request."""
        request = self.request()
        if self.departed:
            request = replace(request, envelope=replace(request.envelope, time=self.departed))
        quoted = [] if self.simulated else self.credentials
        response, unreadable = self._reply.read(quoted, is_error=self.status != 200)
        return Exchange(
            request=request,
            status=self.status,
            response=self.given or response,
            duration_ms=self._duration_ms or self._elapsed_ms(),
            first_byte_ms=self._first_byte_ms,
            request_id=self._request_id,
            failure=without_echoes(self._failure(unreadable), quoted),
            session_id=session_id_of(self.headers),
            agent_id=agent_id_of(self.headers),
            simulated=self.simulated,
            replayed=self.replayed,
            edited=self.edited,
            discarded=self.discarded,
            held_ms=self.held_ms,
            reply_held_ms=self.reply_held_ms,
            model_content=self.given and dig(response, "content"),
        )

    def _failure(self, unreadable: str) -> str:
        if not self.ended or self.is_complete:  # a client may hang up as soon as it has read the last event
            return ""
        if self.status == 200:
            return self.failure or unreadable
        return f"{self.failure} {unreadable}".strip()


class _ReplyBody:
    """Collects the body of a response.

    An event stream is assembled as it arrives. Any other body is kept until it is asked for.
    """

    def __init__(self, headers: Mapping[str, str]) -> None:
        self._unpack = unpacker(headers.get("content-encoding", ""))
        self.is_stream = "text/event-stream" in headers.get("content-type", "")
        self._assembler = Assembler()
        self._chunks: list[bytes] = []
        self._size = 0
        self._damage = ""
        self._lock = Lock()

    @property
    def is_complete(self) -> bool:
        return self._assembler.finished

    @property
    def has_error_event(self) -> bool:
        return self._assembler.error is not None

    def add(self, chunk: bytes) -> None:
        if self._size >= MAX_BYTES:
            return
        try:
            plain = self._unpack(chunk)
        except InputError as error:
            self._damage = f"The answer {error.cause}."
            return
        self._size += len(plain)
        if self._size >= MAX_BYTES:
            self._damage = f"The answer is {TOO_LARGE}."
            return
        with self._lock:
            self._chunks.append(plain)
            if self.is_stream:
                self._assembler.feed_bytes(plain)

    def close(self) -> None:
        with self._lock:
            self._assembler.feed_bytes(b"\n\n")  # the last event may lack its blank line

    def read(self, credentials: list[Credential], *, is_error: bool) -> tuple[Json, str]:
        """The response so far, and what is wrong with it. An error comes without the credentials that it quotes."""
        with self._lock:
            if self.is_stream and not is_error:
                response = self._assembler.response
                if self._assembler.error:
                    response = loads(without_echoes(dumps(response), credentials))
                return response, self._damage or self._assembler.failure
            body = b"".join(self._chunks)
        if is_error:
            body = without_echoes(body.decode(errors="replace"), credentials).encode()
        try:
            response, unreadable = answer_of(body)
        except InputError as error:
            return None, f"The answer cannot be read: {error}"
        return response, self._damage or unreadable
