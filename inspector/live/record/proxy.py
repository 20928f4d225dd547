"""A proxy on loopback that passes bytes on unchanged, and lets a hook see each Messages API call on its way."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from secrets import compare_digest, token_hex
from typing import Protocol

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from inspector.api.credentials import shown_url
from inspector.base.errors import InputError
from inspector.live.call import CANCELLED, LiveCall
from inspector.live.offline.answers import SimulatedAnswer, deliver
from inspector.live.offline.guard import Guard
from inspector.live.record.upstreams import Upstream
from inspector.logs.streams import MAX_BYTES

_HOP_BY_HOP = frozenset(
    {
        "connection",
        "expect",
        "host",
        "keep-alive",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    }
)
_LOCAL_NAMES = ("127.0.0.1", "localhost")
_LONGEST_HEADER = 2**17  # aiohttp's own 8 KB is less than some bearer tokens
_CONNECT_SECONDS = 30
_BACKLOG = 1024  # an agent may open hundreds of connections at once
_SHUTDOWN_SECONDS = 1  # for the answers that are on their way out


class CallHook(Protocol):
    """What the proxy tells of each call. Its methods run on the proxy's event loop."""

    async def before_forwarding(self, call: LiveCall, method: str) -> SimulatedAnswer | None:
        """May wait, and may rewrite the call. An answer takes the upstream's place."""

    def ended(self, call: LiveCall, method: str) -> None:
        """Called once, however the call ended, and before its client can act on a complete reply."""


class Proxy:
    def __init__(self, upstreams: list[Upstream], client: aiohttp.ClientSession, hook: CallHook) -> None:
        self._upstreams = sorted(upstreams, key=lambda upstream: len(upstream.prefix), reverse=True)
        self._client = client
        self._hook = hook
        # Any user of this machine and any web page can reach loopback. Only the agent is told this path.
        self.private_path = f"/{token_hex(12)}" if any(each.lends_credentials for each in upstreams) else ""

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        # Another host name means a web page that has pointed its own name at this machine.
        if request.host.partition(":")[0] not in _LOCAL_NAMES or not request.raw_path.startswith("/"):
            return _own_error(403, "this proxy only takes requests addressed to it on loopback")
        given_path, target = request.raw_path[: len(self.private_path)], request.raw_path[len(self.private_path) :]
        if not compare_digest(given_path.encode(errors="replace"), self.private_path.encode()):
            return _own_error(403, "this proxy adds credentials, so use the whole base URL that it gave the agent")
        upstream = next((each for each in self._upstreams if target.startswith(f"{each.prefix}/")), None)
        if upstream is None or (target.startswith("/_") and not upstream.prefix):
            return _own_error(404, "no base URL is configured for this platform")
        call = await _call_from(request, upstream, target)
        try:
            answer = await self._hook.before_forwarding(call, request.method)
            if answer is None:
                return await self._forward(request, call, upstream)
            headers, body = deliver(answer, call)
            return web.Response(status=answer.status, headers=headers, body=body)
        except asyncio.CancelledError:
            call.failure = CANCELLED
            raise
        except Exception as error:  # the server's own log is off, so this is the only place where it shows
            call.failure = f"The inspector itself failed on this call, with {type(error).__name__}."
            return _own_error(500, call.failure)
        finally:
            self._end(call, request)

    def _end(self, call: LiveCall, request: web.BaseRequest) -> None:
        if not call.ended:
            call.end()
            self._hook.ended(call, request.method)

    async def _forward(self, request: web.BaseRequest, call: LiveCall, upstream: Upstream) -> web.StreamResponse:
        reply = web.StreamResponse()
        call.depart()
        try:
            async with self._client.request(
                request.method,
                URL(call.url, encoded=True),
                headers=call.headers,
                data=call.body or None,
                proxy=upstream.http_proxy,
                allow_redirects=False,
            ) as answer:
                await self._relay(answer, request, reply, call)
        except (aiohttp.ClientError, OSError) as error:
            # The error's own text is left out: it may quote a URL or a header with a credential.
            if request.transport is None or request.transport.is_closing():
                call.failure = CANCELLED
            elif call.status:
                call.failure = f"The connection broke off: {type(error).__name__}"
                request.transport.close()  # the agent must see the same broken stream
            else:
                call.failure = f"Cannot reach {shown_url(upstream.url)}: {type(error).__name__}"
                return _own_error(502, call.failure)
        return reply

    async def _relay(
        self, answer: aiohttp.ClientResponse, request: web.BaseRequest, reply: web.StreamResponse, call: LiveCall
    ) -> None:
        call.answered(answer.status, answer.headers)
        reply.set_status(answer.status, answer.reason)
        reply.headers.extend(_end_to_end(answer.headers))
        if answer.status != 200 or answer.content_type == "application/json":
            # A client hangs up at the sight of an error's status, so its body is read first.
            body = await answer.read()
            call.receive(body)
            self._end(call, request)
            await reply.prepare(request)
            await reply.write(body)
            return
        await reply.prepare(request)
        async for chunk in answer.content.iter_any():
            call.receive(chunk)
            if call.is_complete:
                self._end(call, request)
            await reply.write(chunk)


async def _call_from(request: web.BaseRequest, upstream: Upstream, target: str) -> LiveCall:
    passed = _end_to_end(request.headers)
    headers = {name.lower(): ",".join(passed.getall(name)) for name in passed}
    if "accept-encoding" in headers:  # gzip alone, since a client may offer encodings that we cannot unpack
        headers["accept-encoding"] = "gzip" if "gzip" in headers["accept-encoding"] else "identity"
    if upstream.authorization:  # as the SDK does when it is given such a URL itself
        headers["authorization"] = upstream.authorization
    # The Claude API's base URL may be any gateway, so its platform is left to be told from the URL.
    platform = None if upstream.platform == "anthropic" else upstream.platform
    return LiveCall(upstream.url_for(target), headers, await request.read(), platform=platform)


def _end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP)


def _own_error(status: int, message: str) -> web.Response:
    return web.json_response(SimulatedAnswer.error(status, f"inspector: {message}").body, status=status)


class _Doorway(asyncio.Protocol):
    """Lets the guard share our port. A request for an HTTP proxy has a host where others have a path."""

    def __init__(self, server: Callable[[], asyncio.Protocol], guard: Guard) -> None:
        self._server = server
        self._guard = guard
        self._received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        target = self._received.partition(b" ")[2]
        if not target and len(self._received) <= len(b"CONNECT "):
            return
        if target.startswith(b"/"):
            protocol = self._server()
        else:
            protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader(_LONGEST_HEADER), self._guard.serve)
        self._transport.set_protocol(protocol)
        protocol.connection_made(self._transport)
        protocol.data_received(self._received)


async def _listen(server: Callable[[], asyncio.Protocol], guard: Guard | None, port: int) -> asyncio.Server:
    protocol = (lambda: _Doorway(server, guard)) if guard else server
    try:
        return await asyncio.get_running_loop().create_server(protocol, "127.0.0.1", port, backlog=_BACKLOG)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from None


@asynccontextmanager
async def serving(upstreams: list[Upstream], port: int, hook: CallHook, guard: Guard | None) -> AsyncIterator[str]:
    """Runs the proxy, and yields its URL."""
    async with aiohttp.ClientSession(
        auto_decompress=False,
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent", "Content-Type"),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        max_field_size=_LONGEST_HEADER,
    ) as client:
        app = web.Application(client_max_size=MAX_BYTES)
        proxy = Proxy(upstreams, client, hook)
        app.router.add_route("*", "/{path:.*}", proxy.handle)
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=logging.Logger(__name__, logging.CRITICAL),  # aiohttp's tracebacks quote the header they refuse
            handler_cancellation=True,
            auto_decompress=False,
            shutdown_timeout=_SHUTDOWN_SECONDS,
            max_field_size=_LONGEST_HEADER,
        )
        await runner.setup()
        try:
            assert runner.server
            with closing(await _listen(runner.server, guard, port)) as listener:
                yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}{proxy.private_path}"
        finally:
            await runner.cleanup()
