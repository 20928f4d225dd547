"""Sends through the SDK. Importing this takes seconds, so callers do it late and off the UI thread."""

from collections.abc import Callable

import anthropic
import httpx2

from inspector.api.envelope import bare_url
from inspector.api.errors import InputError
from inspector.api.request import Request
from inspector.api.secrets import HIDDEN, header_credentials, mcp_secrets, mcp_tokens, without_echoes
from inspector.api.stream import read_response
from inspector.live.call import Call
from inspector.live.failures import NO_CREDENTIALS, TIMED_OUT, advice
from inspector.session.outgoing import headers, route


def _client(base_url: str | None, timeout: float | None = None) -> anthropic.AsyncAnthropic:
    try:
        client = anthropic.AsyncAnthropic(
            base_url=base_url,
            max_retries=0,
            timeout=timeout or anthropic.not_given,
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
        )
    except (anthropic.AnthropicError, httpx2.InvalidURL) as error:
        raise InputError(f"The SDK cannot be set up: {error}") from None
    if client.base_url.scheme not in ("http", "https") or not client.base_url.host:
        raise InputError(f"The base URL {bare_url(str(client.base_url))} must begin with http:// or https://.")
    return client


def configured_url() -> str:
    return str(_client(None).base_url).rstrip("/")


class Sender:
    def __init__(self, base_url: str | None = None, timeout: float | None = None) -> None:
        self._client = client = _client(base_url, timeout)
        if not (
            client.api_key
            or client.auth_token
            or client.credentials
            or "authorization" in map(str.lower, client.default_headers)
        ):
            raise InputError(NO_CREDENTIALS)

    def endpoint(self, request: Request) -> str:
        return bare_url(str(self._client.base_url)).rstrip("/") + route(request)

    def prepare(self, request: Request) -> Call:
        """Raises `InputError` for what cannot go out at all, even by force."""
        for index, token in mcp_tokens(request).items():
            if token == HIDDEN:
                raise InputError(f"The token of mcp_servers.{index} is never logged. Put it into the settings first.")
        for name, value in headers(request).items():
            if not (value.isascii() and value.isprintable()):
                raise InputError(f"The {name} header can only hold plain ASCII.")
        return Call(request)

    async def send(self, call: Call, on_event: Callable[[], object] = lambda: None) -> None:
        """Fills in `call`. Only cancellation is raised."""
        try:
            await self._exchange(call, on_event)
        except anthropic.APIStatusError as error:
            self._read_whole(call, error.response)
        except (anthropic.APITimeoutError, httpx2.TimeoutException):
            call.failure = TIMED_OUT
        except (anthropic.AnthropicError, httpx2.HTTPError, UnicodeError) as error:
            cause = error.__cause__ or error
            # A header that cannot be sent is quoted in its error, and may be the credential.
            why = (
                "check the credentials for stray characters"
                if isinstance(cause, httpx2.LocalProtocolError | UnicodeError)
                else cause
            )
            what = "The connection broke off" if call.status else f"Cannot reach {self.endpoint(call.request)}"
            call.failure = f"{what}: {str(why) or type(cause).__name__}"

    async def _exchange(self, call: Call, on_event: Callable[[], object]) -> None:
        # Bytes, because the typed methods reorder keys, respell numbers and refuse unknown fields.
        stream = await self._client.post(
            route(call.request),
            cast_to=object,
            content=call.request.to_bytes(),
            options={"headers": headers(call.request)},
            stream=True,
            stream_cls=anthropic.AsyncStream[object],
        )
        response = stream.response
        try:
            if "event-stream" not in response.headers.get("content-type", ""):
                await response.aread()
                return self._read_whole(call, response)
            call.answered(response.status_code, response.headers.get("request-id"))
            async for chunk in response.aiter_bytes():
                call.assembler.feed_bytes(chunk)
                on_event()
            call.assembler.feed_bytes(b"\n\n")
            call.failure = call.assembler.failure
        finally:
            await response.aclose()

    def _read_whole(self, call: Call, response: httpx2.Response) -> None:
        text = response.text
        if not response.is_success:
            text = without_echoes(text, header_credentials(response.request.headers) + mcp_secrets(call.request))
        call.answered(response.status_code, response.headers.get("request-id"))
        call.body, unreadable = read_response(text)
        empty = "The answer is empty." if not text.strip() else ""
        call.failure = " ".join(filter(None, (advice(response.status_code, response.headers), unreadable, empty)))
