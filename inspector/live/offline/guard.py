"""The HTTP proxy of an offline agent. It refuses the API's hosts, and passes all else on as the user's own would."""

import asyncio
from asyncio import StreamReader, StreamWriter
from collections import Counter
from contextlib import closing, suppress
from ipaddress import ip_address, ip_network
from secrets import compare_digest, token_hex
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies

from inspector.base.errors import InputError
from inspector.base.jsontext import dumps
from inspector.live.addresses import Address, ApiAddresses, Outgoing
from inspector.live.offline.answers import SimulatedAnswer
from inspector.live.record.upstreams import basic_authorization, http_proxy_for

_END_OF_HEAD = b"\r\n\r\n"
_CHUNK = 2**16
_SOCKS_PORT = 1080
_BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, InputError)


class _Head:
    """The first line and the headers of a request or a response."""

    def __init__(self, raw: bytes) -> None:
        self.first_line, *self._lines = raw.removesuffix(_END_OF_HEAD).decode("latin-1").split("\r\n")

    @property
    def headers(self) -> dict[str, str]:
        pairs = (line.partition(":") for line in self._lines)
        return {name.lower(): value.strip() for name, _, value in pairs}

    def set(self, name: str, value: str) -> None:
        """Sets a header, or with an empty value removes it."""
        self._lines = [line for line in self._lines if not line.lower().startswith(f"{name.lower()}:")]
        if value:
            self._lines.append(f"{name}: {value}")

    def end_connection(self) -> None:
        """Asks for the connection to be closed after this request.

        The next request on it could be for another host, and would pass unseen.
        """
        self.set("Proxy-Connection", "")
        if "upgrade" not in self.headers.get("connection", "").lower():
            self.set("Connection", "close")

    def __bytes__(self) -> bytes:
        return "\r\n".join((self.first_line, *self._lines)).encode("latin-1") + _END_OF_HEAD


class Guard:
    def __init__(self, api: ApiAddresses) -> None:
        self.stopped: Counter[str] = Counter()  # by address
        self._api = api
        self._users_proxies = getproxies()
        # Without a password of our own, any user of this machine could borrow that of the user's proxy.
        lends_password = any("@" in url for url in self._users_proxies.values())
        self._login = f"inspector:{token_hex(12)}@" if lends_password else ""

    def variables(self, own: Address) -> dict[str, str]:
        """What leads a child's traffic here. Node obeys the others only if it is told to."""
        url = f"http://{self._login}{own}"
        variables = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": ",".join(self._exempt(own))}
        lower_case = {name.lower(): value for name, value in variables.items()}
        return variables | lower_case | {"NODE_USE_ENV_PROXY": "1"}

    def _exempt(self, own: Address) -> list[str]:
        """What a child may reach directly. A name in the user's NO_PROXY could cover the API, so we apply those."""
        has_local_gateway = any(gateway.is_loopback for gateway in self._api.gateways)
        local = [str(own)] if has_local_gateway else ["127.0.0.1", "localhost", "::1"]
        entries = (entry.strip() for entry in self._users_proxies.get("no", "").split(","))
        return local + [entry for entry in entries if self._is_network_without_gateway(entry) and entry not in local]

    def _is_network_without_gateway(self, entry: str) -> bool:
        try:
            network = ip_network(entry, strict=False)
        except ValueError:
            return False
        for gateway in self._api.gateways:
            with suppress(ValueError):  # it has a name
                if ip_address(gateway.host) in network or (gateway.is_loopback and network.is_loopback):
                    return False
        return True

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        """Serves one connection. If its host cannot be reached it is closed, as the client would have seen it."""
        with closing(writer), suppress(asyncio.CancelledError, *_BROKEN):
            head = _Head(await reader.readuntil(_END_OF_HEAD))
            method, target, _ = head.first_line.split(" ")
            url = f"https://{target}" if method == "CONNECT" else target
            own = Address(*writer.get_extra_info("sockname"))
            is_ours = Address.of(url) == own
            if not is_ours and self._is_for_the_api(Outgoing(url, head.headers)):
                self.stopped[str(Address.of(url))] += 1
                await _refuse(reader, writer, 403, "Offline, a call to the API is stopped. Use ANTHROPIC_BASE_URL.")
            elif not is_ours and not self._is_logged_in(head):
                await _refuse(reader, writer, 407, "This proxy is for the agent that it was started for.")
            else:
                await _pass_on(head, url, self._next_proxy(url, own), reader, writer)

    def _next_proxy(self, url: str, own: Address) -> SplitResult | None:
        """The user's proxy for a URL, unless it is ourselves, as in a terminal with an earlier run's variables."""
        proxy = http_proxy_for(url, self._users_proxies)
        if proxy and own not in (Address.of(url), Address.of(proxy)):
            return urlsplit(proxy)
        return None

    def _is_for_the_api(self, request: Outgoing) -> bool:
        """Whether a request may be meant for the API.

        Another server on loopback is a recorder or a mock of the agent's own.
        """
        address = Address.of(request.url)
        return self._api.may_serve(address) or (request.speaks_the_api and not address.is_loopback)

    def _is_logged_in(self, head: _Head) -> bool:
        expected = basic_authorization(f"//{self._login}")
        return not expected or compare_digest(head.headers.get("proxy-authorization", "").encode(), expected.encode())


async def _refuse(reader: StreamReader, writer: StreamWriter, status: int, message: str) -> None:
    body = dumps(SimulatedAnswer.error(status, f"inspector: {message}").body).encode()
    head = _Head(f"HTTP/1.1 {status} Stopped by the offline inspector".encode())
    head.set("Content-Type", "application/json")
    head.set("Content-Length", str(len(body)))
    head.set("Proxy-Authenticate", 'Basic realm="inspector"' if status == 407 else "")
    head.end_connection()
    writer.write(bytes(head) + body)
    writer.write_eof()
    while await reader.read(_CHUNK):  # closing on a body that is unread would reset the connection
        pass


async def _pass_on(
    head: _Head, url: str, proxy: SplitResult | None, reader: StreamReader, writer: StreamWriter
) -> None:
    method, _, version = head.first_line.split(" ")
    is_tunnel = method == "CONNECT"
    far_reader, far_writer = await _connect(url, proxy)
    with closing(far_writer):
        head.set("Proxy-Authorization", "")
        if not is_tunnel:
            head.end_connection()
        if proxy and proxy.scheme.startswith("http"):
            head.set("Proxy-Authorization", basic_authorization(proxy.geturl()))
            far_writer.write(bytes(head))
        elif is_tunnel:
            writer.write(b"HTTP/1.1 200 Connection established" + _END_OF_HEAD)
        else:
            path = urlsplit(url)._replace(scheme="", netloc="").geturl()
            head.first_line = f"{method} {path or '/'} {version}"
            far_writer.write(bytes(head))
        sending = asyncio.create_task(_copy(reader, far_writer))
        try:
            if not is_tunnel:
                await _copy_response_head(far_reader, writer)
            await _copy(far_reader, writer)
        finally:
            sending.cancel()


async def _copy_response_head(reader: StreamReader, writer: StreamWriter) -> None:
    head = _Head(await reader.readuntil(_END_OF_HEAD))
    while head.first_line.split(" ")[1:2] in (["100"], ["102"], ["103"]):  # another follows
        writer.write(bytes(head))
        head = _Head(await reader.readuntil(_END_OF_HEAD))
    head.end_connection()
    writer.write(bytes(head))


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(_CHUNK):
            writer.write(chunk)
            await writer.drain()
        if writer.can_write_eof():
            writer.write_eof()


async def _connect(url: str, proxy: SplitResult | None) -> tuple[StreamReader, StreamWriter]:
    """Opens a connection to the user's proxy if there is one, and else to the URL's own host."""
    host, port = urlsplit(url).hostname or "", Address.of(url).port
    if proxy is None:
        return await asyncio.open_connection(host, port)
    if proxy.scheme.startswith("http"):
        proxy_port = Address.of(proxy.geturl()).port
        return await asyncio.open_connection(proxy.hostname, proxy_port, ssl=proxy.scheme == "https" or None)
    reader, writer = await asyncio.open_connection(proxy.hostname, proxy.port or _SOCKS_PORT)
    try:
        await _ask_socks(proxy, host, port, reader, writer)
    except BaseException:
        writer.close()
        raise
    return reader, writer


async def _ask_socks(proxy: SplitResult, host: str, port: int, reader: StreamReader, writer: StreamWriter) -> None:
    """The handshake of SOCKS 5, as in RFC 1928 and 1929."""

    def counted(text: str | None) -> bytes:
        encoded = unquote(text or "").encode()
        return bytes([len(encoded)]) + encoded

    writer.write(b"\5\2\0\2" if proxy.username else b"\5\1\0")
    if await reader.readexactly(2) == b"\5\2":
        writer.write(b"\1" + counted(proxy.username) + counted(proxy.password))
        await reader.readexactly(2)
    writer.write(b"\5\1\0\3" + counted(host) + port.to_bytes(2))
    _, failure, _, address_kind = await reader.readexactly(4)
    if failure:
        raise ConnectionRefusedError
    address_size = {1: 4, 4: 16}.get(address_kind) or ord(await reader.readexactly(1))
    await reader.readexactly(address_size + 2)
