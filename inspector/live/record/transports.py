"""Sees each HTTP request of this process where its library would put it on the network, and can send it elsewhere.

A transport that never reaches the network, such as a mock or an app under test, is not touched.
"""

import http.client
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from copy import copy
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import urlsplit

import aiohttp

from inspector.live.addresses import Outgoing

# Set where the proxy itself forwards a call, which must not be led back to it.
is_forwarding = ContextVar("is_forwarding", default=False)


class Detour(NamedTuple):
    """Where a request goes instead: plain HTTP on loopback, past any proxy that its client has."""

    url: str
    headers: dict[str, str]

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def target(self) -> str:
        return self.url.removeprefix(f"http://{self.host}")


Router: TypeAlias = Callable[[Outgoing], Detour | None]
Method: TypeAlias = Callable[..., Any]


class Patch(NamedTuple):
    owner: type
    name: str
    wrap: Callable[[Method], Method]  # makes the new method from the old


def transport_patches(router: Router) -> Iterator[Patch]:
    """The patches for each installed library. `requests` and botocore use urllib3, and urllib `http.client`."""
    for httpx in _installed("httpx2", "httpx"):
        yield Patch(httpx.HTTPTransport, "handle_request", partial(_httpx, router, httpx))
        yield Patch(httpx.AsyncHTTPTransport, "handle_async_request", partial(_async_httpx, router, httpx))
    for urllib3 in _installed("urllib3"):
        yield Patch(urllib3.HTTPConnectionPool, "urlopen", partial(_urllib3, router, urllib3))
    yield Patch(aiohttp.ClientSession, "_request", partial(_aiohttp, router))
    yield Patch(http.client.HTTPConnection, "request", partial(_http_client, router))


def _installed(*names: str) -> list[ModuleType]:
    """Those of the modules that are installed.

    They are imported now, since the code that is watched may do so later.
    """
    modules = []
    for name in names:
        with suppress(ImportError):
            modules.append(import_module(name))
    return modules


def _detour(router: Router, url: object, headers: Mapping[Any, Any] | None, body: object) -> Detour | None:
    if is_forwarding.get():
        return None
    plain = {_text(name).lower(): _text(value) for name, value in (headers or {}).items()}
    try:
        detour = router(Outgoing(str(url), plain, body))
    except ValueError:  # a malformed URL, which is its library's to report
        return None
    return detour and detour._replace(headers=detour.headers | {"host": detour.host, "connection": "close"})


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _whole_url(scheme: str, host: str, port: int | None, target: str) -> str:
    """The URL of a request. A request that goes through an HTTP proxy has the whole URL as its target already."""
    if not target.startswith("/"):
        return target
    name = f"[{host}]" if ":" in host else host
    return f"{scheme}://{name}:{port or ''}{target}"


def _httpx_detoured(router: Router, httpx: ModuleType, request: Any) -> Any:
    body = request.read() if isinstance(request.stream, httpx.ByteStream) else None
    if detour := _detour(router, request.url, request.headers, body):
        headers = [(name.encode(), value.encode()) for name, value in detour.headers.items()]
        return httpx.Request(
            request.method, detour.url, headers=headers, stream=request.stream, extensions=request.extensions
        )
    return None


def _httpx(router: Router, httpx: ModuleType, send: Method) -> Method:
    def handle_request(transport: Any, request: Any) -> Any:
        if detoured := _httpx_detoured(router, httpx, request):
            return send(httpx.HTTPTransport(verify=False), detoured)  # no TLS is used, and certificates load slowly
        return send(transport, request)

    return handle_request


def _async_httpx(router: Router, httpx: ModuleType, send: Method) -> Method:
    async def handle_async_request(transport: Any, request: Any) -> Any:
        if detoured := _httpx_detoured(router, httpx, request):
            return await send(httpx.AsyncHTTPTransport(verify=False), detoured)
        return await send(transport, request)

    return handle_async_request


def _urllib3(router: Router, urllib3: ModuleType, send: Method) -> Method:
    def urlopen(
        pool: Any, method: str, url: str, body: Any = None, headers: Any = None, *more: Any, **options: Any
    ) -> Any:
        whole_url = _whole_url(pool.scheme, pool.host, pool.port, url)
        if detour := _detour(router, whole_url, headers or pool.headers, body):
            direct = urllib3.connection_from_url(detour.url)
            return send(direct, method, detour.target, body, detour.headers, *more, **options)
        return send(pool, method, url, body, headers, *more, **options)

    return urlopen


def _aiohttp(router: Router, send: Method) -> Method:
    async def request(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        headers = session._prepare_headers(options.get("headers"))
        body = options.get("json") or options.get("data")
        detour = None
        with suppress(ValueError):
            detour = _detour(router, session._build_url(str_or_url), headers, body)
        if detour is None:
            return await send(session, method, str_or_url, **options)
        direct = copy(session)  # its client may rely on the session's other settings
        direct._connector = aiohttp.TCPConnector(force_close=True)
        direct._trust_env = False
        direct._default_proxy = direct._default_proxy_auth = None
        options |= {"headers": detour.headers, "proxy": None, "proxy_auth": None, "server_hostname": None}
        try:
            return await send(direct, method, detour.url, **options)
        finally:
            direct.detach()

    return request


def _http_client(router: Router, send: Method) -> Method:
    def request(connection: Any, method: str, url: str, body: Any = None, headers: Any = None, **options: Any) -> Any:
        host = connection._tunnel_host or connection.host
        port = connection._tunnel_port or connection.port
        if detour := _detour(router, _whole_url("http", host, port, url), headers, body):
            parts = urlsplit(detour.url)
            connection.close()
            connection.sock = socket.create_connection((parts.hostname, parts.port or 0))
            return send(connection, method, detour.target, body, detour.headers, **options)
        return send(connection, method, url, body, headers or {}, **options)

    return request
