"""Sends through the SDK. Importing this takes seconds, so callers do it late and off the UI thread."""

import os
from collections.abc import Mapping
from typing import Any

import anthropic
import httpx2

from inspector.api.credentials import endpoint_credentials, shown_url
from inspector.api.envelope import bare_url
from inspector.api.request import Request
from inspector.api.secrets import without_echoes
from inspector.api.wording import duration
from inspector.base.errors import InputError
from inspector.live.call import LiveCall
from inspector.live.platforms import PLATFORM_SETUPS, Platform, WireForm, bedrock_form, plain_form, vertex_form
from inspector.live.send.destination import Destination, check_base_url

_TIMED_OUT = "The call timed out. It may still have been processed and billed."

_BY_STATUS = {
    402: "There is a problem with the account's billing.",
    403: "These credentials may not do this.",
    404: "Not found. Check the model's id and the base URL.",
    413: "The request is too large. Remove or shrink images, documents or long results.",
    429: "Rate limited.",
    529: "The API is overloaded. Send again in a moment.",
}
_MOST_DIGITS = 9  # Python refuses to convert thousands of digits, and this many are 30 years


# What to tell the user when the API does not answer with a reply.


def _explain_status(status: int, headers: Mapping[str, str], credentials: str) -> str:
    """What a status means, and what to do.

    Nothing is retried behind the user's back, so a wait that the API asks for is spelled out.
    """
    sentences = [_meaning(status, credentials)]
    wait = headers.get("retry-after", "")
    if wait.isdecimal():
        sentences.append(f"Wait {duration(int(wait[:_MOST_DIGITS]))}, then send again.")
    elif wait:
        sentences.append(f"Wait until {wait}.")
    if mismatch := headers.get("anthropic-thinking-prefix-mismatch"):
        sentences.append(f"The API adds: {mismatch}")
    return " ".join(sentences).strip()


def _meaning(status: int, credentials: str) -> str:
    if status == 401:
        return f"The credentials were not accepted. Check {credentials}."
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status >= 500:
        return "The server failed. Send again in a moment."
    if 300 <= status < 400:
        return "The endpoint redirects, and a request only ever goes where you configured. Check the base URL."
    return ""


# The sender


def _client(setup: Platform, base_url: str | None, timeout: float | None = None) -> Any:
    """One of the SDK's asynchronous clients, which have no public class in common."""
    if base_url is not None:
        check_base_url(base_url, "--base-url")
    elif configured := os.environ.get(setup.url_variable):
        check_base_url(configured, setup.url_variable)
    try:
        client = getattr(anthropic, setup.client)(
            base_url=base_url,
            max_retries=0,
            timeout=timeout or anthropic.not_given,
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
        )
    except httpx2.InvalidURL:  # its text may quote a password
        raise InputError("The base URL, or the URL of the proxy in the environment, is not valid.") from None
    except (anthropic.AnthropicError, ImportError, ValueError) as error:
        raise InputError(_missing_extra(error, setup) or f"The SDK cannot be set up: {error}") from None
    check_base_url(str(client.base_url), "The base URL")
    return client


def _missing_extra(error: BaseException, setup: Platform) -> str:
    """How to install the extra whose lack caused the error, if one did.

    The SDK imports a cloud's own libraries only when it needs them, and sometimes wraps the error.
    """
    is_missing = isinstance(error, ImportError) or isinstance(error.__cause__, ImportError)
    if not (is_missing and setup.extra):
        return ""
    return f"This platform needs an optional extra. Install it with: pip install 'anthropic[{setup.extra}]'"


def configured_url() -> str:
    """The base URL that the SDK would use. Only the SDK knows its profiles and its default."""
    return str(_client(PLATFORM_SETUPS["anthropic"], None).base_url).rstrip("/")


class Sender:
    def __init__(self, destination: Destination, timeout: float | None = None) -> None:
        self._platform = destination.via or "anthropic"
        self._setup = PLATFORM_SETUPS[self._platform]
        self._client = _client(self._setup, destination.base_url, timeout)
        if self._platform == "anthropic" and not self._has_credentials():
            raise InputError(f"No credentials. Set {self._setup.credentials}, and start the inspector again.")
        if self._platform == "vertex" and not self._client.project_id:
            raise InputError("No Google Cloud project. Set ANTHROPIC_VERTEX_PROJECT_ID, and start the inspector again.")

    def _has_credentials(self) -> bool:
        client = self._client
        has_header = "authorization" in map(str.lower, client.default_headers)
        return bool(client.api_key or client.auth_token or client.credentials or has_header)

    @property
    def _base_url(self) -> str:
        return bare_url(str(self._client.base_url)).rstrip("/")

    def _wire_form(self, request: Request) -> WireForm:
        if self._platform == "bedrock":
            return bedrock_form(request)
        if self._platform == "vertex":
            return vertex_form(request, self._client.project_id, self._client.region)
        return plain_form(request)

    def call_for(self, request: Request) -> LiveCall:
        form = self._wire_form(request)
        return LiveCall(self._base_url + form.path, form.headers, form.body, request=request)

    async def send(self, call: LiveCall) -> None:
        """Fills in `call`. Raises only cancellation, and `InputError` if the call could not leave at all."""
        try:
            await self._read(call, await self._post(call))
        except (anthropic.APITimeoutError, httpx2.TimeoutException):
            call.failure = _TIMED_OUT
        except Exception as error:  # a cloud's credential chain has exceptions of its own
            if missing := _missing_extra(error, self._setup):
                raise InputError(missing) from None
            what = "The connection broke off" if call.status else f"Cannot reach {shown_url(call.url)}"
            call.failure = f"{what}: {self._cause(error)}"

    def _cause(self, error: Exception) -> str:
        cause = error.__cause__ or error
        if isinstance(cause, httpx2.LocalProtocolError | UnicodeError):
            # A header that cannot be sent is quoted in its error, and may be the credential.
            return "check the credentials for stray characters"
        return without_echoes(str(cause), endpoint_credentials(str(self._client.base_url))) or type(cause).__name__

    async def _post(self, call: LiveCall) -> httpx2.Response:
        try:
            # Bytes, because the typed methods reorder keys, respell numbers and refuse unknown fields.
            response: httpx2.Response = await self._client.post(
                call.url.removeprefix(self._base_url),
                cast_to=httpx2.Response,
                content=call.body,
                options={"headers": call.headers},
                stream=True,
            )
        except anthropic.APIStatusError as error:
            return error.response
        return response

    async def _read(self, call: LiveCall, response: httpx2.Response) -> None:
        call.headers = dict(response.request.headers)  # with the credentials, so that their echoes can be hidden
        headers = dict(response.headers)
        headers.pop("content-encoding", None)  # the SDK's client has unpacked the body
        call.answered(response.status_code, headers)
        is_empty = True
        try:
            async for chunk in response.aiter_bytes():
                call.receive(chunk)
                is_empty = is_empty and not chunk.strip()
        finally:
            await response.aclose()
        call.failure = _explain_status(response.status_code, headers, self._setup.credentials)
        if is_empty:
            call.failure = f"{call.failure} The answer is empty.".strip()
