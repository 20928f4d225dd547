"""The one way that a request is sent, by the app or by the command: prepare, approve, send, log."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.credentials import HIDDEN, shown_url
from inspector.api.envelope import OLD_VERSION
from inspector.api.exchange import Exchange, Usage
from inspector.api.placeholders import refuse_placeholders
from inspector.api.request import Request
from inspector.api.secrets import TOKEN
from inspector.base.errors import InputError
from inspector.base.values import Json, as_list, as_text, dig
from inspector.live.call import CANCELLED, LiveCall
from inspector.live.journal import Journal
from inspector.live.offline.answers import deliver
from inspector.live.offline.scripted_replies import Replies, ReplyList, load_replies
from inspector.live.offline.simulator import simulate
from inspector.live.rolling_analysis import forecast_of
from inspector.live.send.approval import SendOffer
from inspector.live.send.destination import OFFLINE_URL, Destination
from inspector.prompt.outgoing import headers, outgoing, route, streamed
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check, errors
from inspector.rules.rule import Finding
from inspector.session.report import Report
from inspector.session.session import Session

if TYPE_CHECKING:
    from inspector.live.send.sender import Sender


_LOG = "sent-%Y-%m-%d"
_FRAME = 0.08  # seconds between reports of a streaming reply: smooth to read, and cheap to paint


class Submission(Struct, frozen=True):
    request: Request  # as the user has it
    origin: Report  # the logged or written request that it was made from
    history: Session  # what the API has seen
    check: Callable[[Request], list[Finding]]
    api_version: str | None = None  # to send, whatever the request or its model would choose


class Sent(Struct, frozen=True):
    exchange: Exchange
    note: str  # where it was logged, or why it was not
    is_logged: bool = True


class Supervisor(Protocol):
    """The user, as the app or the command stands for them."""

    async def overrule(self, errors: list[Finding]) -> bool:
        """Whether to send a request that we expect to be rejected."""

    async def approve(self, offer: SendOffer) -> bool: ...

    def announce(self, text: str) -> None: ...

    def progress(self, call: LiveCall) -> None:
        """Shows the reply so far. It is called now and then while the reply arrives."""


class Dispatcher:
    def __init__(self, destination: Destination, timeout: float | None = None) -> None:
        self.destination = destination
        self._timeout = timeout
        self._sender: Sender | None = None
        self._replies: Replies | None = None
        self._approved: SendOffer | None = None
        self._in_flight: asyncio.Task[None] | None = None

    async def send(self, submission: Submission, supervisor: Supervisor, *, counting: bool = False) -> Sent | None:
        """Prepares, approves and sends a request, and logs it however the call ends. None if the user declines."""
        refuse_placeholders(submission.request)
        request = self._prepare(submission, counting=counting)
        if self.destination.offline:
            return await self._ask_simulator(request, submission, supervisor)
        _refuse_unsendable(request)
        predicted = self._predicted_errors(submission)
        if predicted and not counting and not await supervisor.overrule(predicted):
            return None
        if self._sender is None:
            supervisor.announce("Loading the SDK…")
            await self._loaded_sender()
            supervisor.announce("")
        call = await self.call_for(request, submission)
        offer = SendOffer.of(request, self._expected_usage(submission), submission.origin, endpoint=shown_url(call.url))
        if not (self._approved and self._approved.covers(offer)):
            if not await supervisor.approve(offer):
                return None
            self._approved = offer
        supervisor.announce(f"Sending to {offer.endpoint} · cost {offer.cost_line}")
        return await self._transmit(call, supervisor)

    def cancel(self) -> bool:
        """Ends the call in flight, if there is one. `send` then returns what had arrived."""
        return self._in_flight is not None and self._in_flight.cancel()

    def _predicted_errors(self, submission: Submission) -> list[Finding]:
        """The errors for which we expect a rejection.

        The record outranks us: what the API has accepted is never held back.
        """
        if self._was_accepted(submission):
            return []
        return errors(submission.check(self._prepare(submission)))

    def _expected_usage(self, submission: Submission) -> Usage:
        """The predicted usage, at the size that the app shows, which takes in the recorded size of the origin."""
        request = self._prepare(submission)
        usage = submission.history.predict(request, datetime.now(UTC)).usage
        size = submission.origin.prompt().edited(request).tokens()
        scaled = usage.scaled(size / max(1, usage.total))
        return replace(scaled, uncached=max(0, size - scaled.cached))

    def simulate(self, submission: Submission, reply: Json) -> Exchange:
        """The simulator's answer, which is the written `reply` unless it is a 400. Nothing is sent or logged."""
        replies = ReplyList([reply or []])
        return self._simulated(self._prepare(submission), submission, replies).exchange()

    # The steps of a send, for a caller that makes many calls and approves and logs them itself

    def vetted(self, submission: Submission) -> tuple[Request, list[Finding]]:
        """The request as it would go out, and the errors that we predict. Raises `InputError` if it cannot go out."""
        refuse_placeholders(submission.request)
        request = self._prepare(submission)
        if self.destination.offline:
            return request, []
        _refuse_unsendable(request)
        return request, self._predicted_errors(submission)

    async def endpoint(self, request: Request) -> str:
        if self.destination.offline:
            return OFFLINE_URL
        return shown_url((await self._loaded_sender()).call_for(request).url)

    async def call_for(self, request: Request, submission: Submission) -> LiveCall:
        """The call of a vetted request, for `carrying` to send. Offline, it has its answer already."""
        if not self.destination.offline:
            return (await self._loaded_sender()).call_for(request)
        if self.destination.script:
            return self._simulated(request, submission, ReplyList([self.destination.script(request)]))
        if self._replies is None:
            self._replies = await asyncio.to_thread(load_replies, self.destination.replies)
        return self._simulated(request, submission, self._replies)

    @asynccontextmanager
    async def carrying(self, call: LiveCall) -> AsyncIterator[asyncio.Task[None]]:
        """Sends a call in a task, which is cancelled if the block ends first."""
        sender = await self._loaded_sender()
        call.depart()
        task = asyncio.create_task(sender.send(call))
        try:
            yield task
        finally:
            if not task.done() or task.cancelled():
                call.failure = CANCELLED
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def _loaded_sender(self) -> "Sender":
        if self._sender is None:
            self._sender = await asyncio.to_thread(self._new_sender)
        return self._sender

    # Prepare

    def _prepare(self, submission: Submission, *, counting: bool = False) -> Request:
        request = submission.request
        if request.api_version is None and submission.origin.exchange.accepted:
            request = _with_version(request, _version_of(submission.origin.request))
        sent = streamed(outgoing(request, counting=counting, platform=self.destination.via))
        return _with_version(sent, submission.api_version or sent.api_version)

    def _was_accepted(self, submission: Submission) -> bool:
        origin = submission.origin
        for_real = origin.exchange.accepted and not origin.exchange.simulated and not origin.exchange.approximate
        same_platform = self.destination.via in (None, origin.request.platform)
        same_version = submission.api_version in (None, origin.request.api_version)
        return for_real and same_platform and same_version and submission.request.is_same(origin.request)

    # Send

    def _new_sender(self) -> "Sender":
        from inspector.live.send.sender import Sender

        return Sender(self.destination, self._timeout)

    async def _transmit(self, call: LiveCall, supervisor: Supervisor) -> Sent:
        try:
            async with self.carrying(call) as self._in_flight:
                while not self._in_flight.done():
                    supervisor.progress(call)
                    await asyncio.wait([self._in_flight], timeout=_FRAME)
        except BaseException:  # as when the app quits, on Ctrl-C and on a closed pipe
            if call.status or call.failure:  # otherwise it could not leave
                logged(call, _LOG)
            raise
        finally:
            self._in_flight = None
        return logged(call, _LOG)

    async def _ask_simulator(self, request: Request, submission: Submission, supervisor: Supervisor) -> Sent:
        call = await self.call_for(request, submission)
        supervisor.progress(call)
        return logged(call, _LOG)

    def _simulated(self, request: Request, submission: Submission, replies: Replies) -> LiveCall:
        forecast = forecast_of(request, submission.history, simulated=True)
        findings = []
        if not self._was_accepted(submission):
            findings = submission.check(request)
        call = LiveCall(OFFLINE_URL + route(request), headers(request), request.to_bytes(), request=request)
        deliver(simulate(forecast, findings, replies), call)
        call.end()
        return call


def _version_of(accepted: Request) -> str | None:
    """The API version that an accepted request must have had, or None if the default will do.

    Some logs leave the version out. If only the old one takes the accepted request, then that is what it had.
    """
    under_new = errors(check(Prompt(outgoing(accepted))))
    if not under_new:
        return None
    under_old = errors(check(Prompt(outgoing(_with_version(accepted, OLD_VERSION)))))
    if len(under_old) < len(under_new):
        return OLD_VERSION
    return None


def _with_version(request: Request, version: str | None) -> Request:
    return replace(request, envelope=replace(request.envelope, api_version=version))


def _refuse_unsendable(request: Request) -> None:
    """Raises `InputError` for what cannot go out at all, even by force."""
    for index, server in enumerate(as_list(request.get("mcp_servers"))):
        for field, name in ((TOKEN, "token"), ("url", "secret in the URL")):
            if HIDDEN in as_text(dig(server, field)):
                raise InputError(f"The {name} of mcp_servers.{index} is never logged. Put it into the settings first.")
    for name, value in headers(request).items():
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"The {name} header can only hold plain ASCII.")


def logged(call: LiveCall, stem: str) -> Sent:
    """Ends a call, and appends it to the day's log. `stem` is a `strftime` pattern."""
    call.end()
    try:
        journal = Journal.dated(stem)
        journal.append(call)
    except InputError as error:
        return Sent(call.exchange(), f"Not logged: {error}", is_logged=False)
    return Sent(call.exchange(), f"Logged in {journal.file}")
