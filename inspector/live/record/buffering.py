"""An answer that is kept back until it is whole, and the client that waits for it meanwhile."""

import asyncio
from contextlib import suppress

from aiohttp import web
from msgspec import Struct

from inspector.base.jsontext import loads_or_none
from inspector.base.values import dig
from inspector.live.offline.answers import SimulatedAnswer, server_sent

_KEEP_ALIVE_SECONDS = 1.0  # below any read timeout that a model's reply could meet
_EVENT_STREAM = "text/event-stream"
# What a client passes over, by content type. Bedrock's binary frames have nothing of the kind.
_FILLERS = {_EVENT_STREAM: b'event: ping\ndata: {"type": "ping"}\n\n', "application/json": b"\n"}
_OF_THE_BODY = ("content-length", "content-encoding")


class BufferedAnswer(Struct, frozen=True):
    status: int
    headers: list[tuple[str, str]]  # their names are in lower case
    body: bytes
    broke_off: bool = False

    @property
    def content_type(self) -> str:
        return dict(self.headers).get("content-type", "").partition(";")[0].strip()


class WaitingClient:
    """A client whose reply is kept back. It gets the headers early, and then filler, so that it does not time out."""

    def __init__(self, request: web.BaseRequest) -> None:
        self._request = request
        self._response = web.StreamResponse()
        self._filling: asyncio.Task[None] | None = None

    @property
    def is_kept_waiting(self) -> bool:
        return self._filling is not None

    def keep_waiting(self, head: BufferedAnswer) -> None:
        """Starts the filler for an answer that begins like `head`, if its form has room for any."""
        is_packed = dict(head.headers).get("content-encoding", "identity") != "identity"
        if head.status == 200 and head.content_type in _FILLERS and not is_packed and not self._filling:
            self._filling = asyncio.create_task(self._fill(head))

    async def _fill(self, head: BufferedAnswer) -> None:
        await asyncio.sleep(_KEEP_ALIVE_SECONDS)
        self._response.headers.extend(header for header in head.headers if header[0] not in _OF_THE_BODY)
        with suppress(ConnectionError):
            await self._response.prepare(self._request)
            while True:
                await self._response.write(_FILLERS[head.content_type])
                await asyncio.sleep(_KEEP_ALIVE_SECONDS)

    def stop_filling(self) -> None:
        if self._filling:
            self._filling.cancel()

    async def give(self, answer: BufferedAnswer) -> web.StreamResponse:
        """Writes the answer. An error that comes too late for its status is an event, or else a broken connection."""
        self.stop_filling()
        response = self._response
        body = answer.body
        breaks_off = answer.broke_off
        if not response.prepared:
            response.set_status(answer.status)
            response.headers.extend(answer.headers)
            await response.prepare(self._request)
        elif answer.status != 200 and response.content_type == _EVENT_STREAM:
            body = _error_event(answer)
        elif answer.status != 200:
            body = b""
            breaks_off = True
        await response.write(body)
        if breaks_off and self._request.transport:
            self._request.transport.close()
        return response


def _error_event(answer: BufferedAnswer) -> bytes:
    error = loads_or_none(answer.body.decode(errors="replace"))
    if dig(error, "type") != "error":
        error = SimulatedAnswer.error(answer.status, f"The answer had the status {answer.status}.").body
    return server_sent(error)
