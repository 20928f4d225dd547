"""A proxy on loopback that passes bytes on unchanged, and logs the Messages API calls among them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeAlias

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from inspector.api.envelope import bare_url
from inspector.api.errors import InputError
from inspector.live.call import CANCELLED
from inspector.live.tape import Tape
from inspector.logs.source import MAX_BYTES

Recorder: TypeAlias = Callable[[Tape], None]

_HOP_BY_HOP = {
    *("connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer"),
    *("transfer-encoding", "upgrade", "host", "expect"),
}
_LOCAL_NAMES = ("127.0.0.1", "localhost")


def _end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP)


def _error(status: int, message: str) -> web.Response:
    body = {"type": "error", "error": {"type": "api_error", "message": f"inspector record: {message}"}}
    return web.json_response(body, status=status)


class Proxy:
    def __init__(self, upstream: str, client: aiohttp.ClientSession, record: Recorder) -> None:
        self._upstream, self._client, self._record = upstream.rstrip("/"), client, record
        self._recording: set[asyncio.Future[None]] = set()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        # Another host name means a web page that has pointed its own name at this machine.
        if request.host.partition(":")[0] not in _LOCAL_NAMES or not request.raw_path.startswith("/"):
            return _error(403, "this proxy only takes requests addressed to it on loopback")
        headers = {name.lower(): ",".join(request.headers.getall(name)) for name in request.headers}
        tape = Tape(request.method, self._upstream + request.raw_path, headers, await request.read())
        try:
            return await self._forward(request, tape)
        except asyncio.CancelledError:
            tape.failure = CANCELLED
            raise
        finally:
            tape.stop()
            # Parsing a large call must not hold up the other streams.
            job = asyncio.get_running_loop().run_in_executor(None, self._record, tape)
            self._recording.add(job)
            job.add_done_callback(self._recording.discard)

    async def _forward(self, request: web.BaseRequest, tape: Tape) -> web.StreamResponse:
        headers, reply = _end_to_end(request.headers), web.StreamResponse()
        if "accept-encoding" in headers:  # only what the log's reader can unpack
            headers["accept-encoding"] = "gzip" if "gzip" in headers["accept-encoding"] else "identity"
        url = URL(tape.url, encoded=True)
        try:
            async with self._client.request(
                request.method, url, headers=headers, data=tape.body or None, allow_redirects=False
            ) as answer:
                tape.answered(answer.status, answer.headers.get("request-id", ""))
                reply.set_status(answer.status, answer.reason)
                reply.headers.extend(_end_to_end(answer.headers))
                await reply.prepare(request)
                async for chunk in answer.content.iter_any():
                    tape.chunks.append(chunk)
                    await reply.write(chunk)
        except (aiohttp.ClientError, OSError) as error:
            if request.transport is None or request.transport.is_closing():
                tape.failure = CANCELLED
            elif reply.prepared:
                tape.failure = f"The connection broke off: {type(error).__name__}"
                request.transport.close()  # the agent must see the same broken stream
            else:
                tape.failure = f"Cannot reach {bare_url(self._upstream)}: {type(error).__name__}"
                return _error(502, tape.failure)
        return reply

    async def finish(self) -> None:
        await asyncio.gather(*self._recording, return_exceptions=True)


@asynccontextmanager
async def serving(upstream: str, port: int, record: Recorder) -> AsyncIterator[str]:
    """Yields the URL to use. `record` is called on a thread, once each call has ended."""
    async with aiohttp.ClientSession(
        auto_decompress=False,
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent", "Content-Type"),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
    ) as client:
        proxy, app = Proxy(upstream, client, record), web.Application(client_max_size=MAX_BYTES)
        app.router.add_route("*", "/{path:.*}", proxy.handle)
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, auto_decompress=False, shutdown_timeout=1
        )
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
            except OSError as error:
                raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
            yield f"http://127.0.0.1:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()
            await proxy.finish()
