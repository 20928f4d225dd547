"""A proxy on loopback that passes bytes on unchanged, and lets a hook see each Messages API call on its way."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from secrets import compare_digest, token_hex
from typing import Protocol

import aiohttp
from aiohttp import web
from msgspec.structs import replace
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from inspector.api.credentials import shown_url
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps
from inspector.live.call import CANCELLED, LiveCall
from inspector.live.offline.answers import SimulatedAnswer, deliver
from inspector.live.offline.guard import Guard
from inspector.live.record.buffering import BufferedAnswer, WaitingClient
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

    async def before_forwarding(self, call: LiveCall, method: str) -> SimulatedAnswer | BufferedAnswer | None:
        """May wait, rewrite the call, and ask for it to be buffered. An answer takes the upstream's place."""

    async def before_returning(self, call: LiveCall, answer: BufferedAnswer) -> BufferedAnswer | None:
        """May wait, and returns what the client of a buffered call gets. With None, the call is made again.

        If it ends the call itself, the proxy does not call `ended`.
        """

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
        client = WaitingClient(request)
        try:
            response = None
            while response is None:
                response = await self._attempt(request, await _call_from(request, upstream, target), upstream, client)
            return response
        finally:
            client.stop_filling()

    async def _attempt(
        self, request: web.BaseRequest, call: LiveCall, upstream: Upstream, client: WaitingClient
    ) -> web.StreamResponse | None:
        """Makes the call once. None if the hook wants it made again."""
        try:
            answer = await self._hook.before_forwarding(call, request.method)
            if isinstance(answer, SimulatedAnswer):
                headers, body = deliver(answer, call)
                answer = BufferedAnswer(answer.status, list(headers.items()), body)
            if not (call.is_buffered or client.is_kept_waiting):
                if answer is None:
                    return await self._forward(request, call, upstream)
                return web.Response(status=answer.status, headers=answer.headers, body=answer.body)
            answer = answer or await self._fetch(request.method, call, upstream, client)
            client.keep_waiting(answer)
            answer = await self._hook.before_returning(call, answer)
            self._end(call, request)
            return await client.give(answer) if answer else None
        except asyncio.CancelledError:
            if not call.ended:
                call.failure = CANCELLED
            raise
        except Exception as error:  # the server's own log is off, so this is the only place where it shows
            failure = f"The inspector itself failed on this call, with {type(error).__name__}."
            if not call.ended:
                call.failure = failure
            if client.is_kept_waiting:
                return await client.give(_own_answer(500, failure))
            return _own_error(500, failure)
        finally:
            self._end(call, request)

    def _end(self, call: LiveCall, request: web.BaseRequest) -> None:
        if not call.ended:
            call.end()
            self._hook.ended(call, request.method)

    def _send(
        self, method: str, call: LiveCall, upstream: Upstream
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        call.depart()
        return self._client.request(
            method,
            URL(call.url, encoded=True),
            headers=call.headers,
            data=call.body or None,
            proxy=upstream.http_proxy,
            allow_redirects=False,
        )

    async def _fetch(self, method: str, call: LiveCall, upstream: Upstream, client: WaitingClient) -> BufferedAnswer:
        """The upstream's whole answer, or as much as came of it."""
        call.headers["accept-encoding"] = "identity"  # filler cannot be put before packed bytes
        head = None
        chunks = []
        try:
            async with self._send(method, call, upstream) as answer:
                call.answered(answer.status, answer.headers)
                headers = [(name.lower(), value) for name, value in _end_to_end(answer.headers).items()]
                head = BufferedAnswer(answer.status, headers, b"")
                client.keep_waiting(head)
                async for chunk in answer.content.iter_any():
                    call.receive(chunk)
                    chunks.append(chunk)
        except (aiohttp.ClientError, OSError) as error:
            call.failure = _failure(call, upstream, error)
        if head is None:
            return _own_answer(502, call.failure)
        return replace(head, body=b"".join(chunks), broke_off=bool(call.failure))

    async def _forward(self, request: web.BaseRequest, call: LiveCall, upstream: Upstream) -> web.StreamResponse:
        reply = web.StreamResponse()
        try:
            async with self._send(request.method, call, upstream) as answer:
                await self._relay(answer, request, reply, call)
        except (aiohttp.ClientError, OSError) as error:
            if request.transport is None or request.transport.is_closing():
                call.failure = CANCELLED
                return reply
            call.failure = _failure(call, upstream, error)
            if not call.status:
                return _own_error(502, call.failure)
            request.transport.close()  # the agent must see the same broken stream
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


def _failure(call: LiveCall, upstream: Upstream, error: Exception) -> str:
    """Why a call failed. The error's own text is left out: it may quote a URL or a header with a credential."""
    if call.status:
        return f"The connection broke off: {type(error).__name__}"
    return f"Cannot reach {shown_url(upstream.url)}: {type(error).__name__}"


def _own_answer(status: int, message: str) -> BufferedAnswer:
    body = dumps(SimulatedAnswer.error(status, f"inspector: {message}").body)
    return BufferedAnswer(status, [("content-type", "application/json")], body.encode())


def _own_error(status: int, message: str) -> web.Response:
    answer = _own_answer(status, message)
    return web.Response(status=status, headers=answer.headers, body=answer.body)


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
