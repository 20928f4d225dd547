"""The keys that send the draft, count its tokens or rehearse it."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.api.sections import REPLY
from inspector.api.wording import about, joined
from inspector.cache.cost import estimated_cost
from inspector.live.call import stamped
from inspector.live.journal import log_sent
from inspector.live.preview import Consent, cost_line, terms
from inspector.present.answer import refusal
from inspector.present.reports import usage_line
from inspector.present.spans import sentence, stacked
from inspector.rules.engine import errors
from inspector.session.outgoing import outgoing, streamed
from inspector.session.report import APPROXIMATE
from inspector.tui import pages
from inspector.tui.controller import Controller, flow
from inspector.tui.dialogs import Ask, Page
from inspector.tui.findings import finding_line
from inspector.tui.modes import Mode

if TYPE_CHECKING:
    from inspector.live.sender import Sender

_FRAME = 0.08  # seconds between repaints of a streaming reply
_ERRORS_LISTED = 8


def _connect(base_url: str | None) -> "Sender":
    from inspector.live.sender import Sender

    return Sender(base_url)


class Sending(Controller):
    NAME = "sending"

    _sender: "Sender | None" = None
    _consent = Consent()
    _in_flight: asyncio.Task[None] | None = None

    def action_cancel(self) -> None:
        if self._in_flight:
            self._in_flight.cancel()

    @flow
    async def action_send(self) -> None:
        await self.send()

    async def send(self) -> None:
        source = self.workspace.draft.request
        request = streamed(outgoing(source))
        predicted = errors(self.workspace.check(request))
        if predicted:
            reason = sentence("Held back, because the API would reject it. Forcing it checks that prediction.")
            listed = [finding_line(finding, with_fix=False) for finding in predicted[:_ERRORS_LISTED]]
            if not await self.ask(Page("Not sent", stacked([reason, (), *listed]), {"!": "send it anyway"})):
                return
        sender = await self._agreed(request)
        if sender is None:
            return
        self.main.go_to_request(self.workspace.number)
        exchange, logged = await self._call(sender, request)
        report = self.workspace.join(exchange, source)
        self.main.go_to_request(report.number)
        self.main.go_to(report.refusal_path or REPLY)
        if not report.refusal_path:
            self.main.request_view.show_end_of_row()
        self.say(logged, "dim")

    async def _agreed(self, request: Request) -> "Sender | None":
        if not self._sender:
            self.say("Loading the SDK…", "dim")
            try:
                self._sender = await self.in_thread(partial(_connect, self.main.options.destination.base_url))
            except InputError as error:
                raise InputError(f"{error} `R` rehearses without sending.") from None
            self.say("")
        sender = self._sender
        usage = self.workspace.history.forecast(stamped(request))
        sender.prepare(request)
        offer = Consent(terms(sender.endpoint(request), request), estimated_cost(request, usage) or 0)
        if not self._consent.covers(offer):
            rows = offer.terms | {"cost": cost_line(request, usage)}
            if self.view.report.exchange.approximate:
                rows["caution"] = APPROXIMATE
            if not await self.ask(Page("Send this request?", pages.table(rows.items(), 10), {"enter": "send"})):
                return None
            self._consent = offer
        self.say(f"Sending to {sender.endpoint(request)} · cost {cost_line(request, usage)}", "dim")
        return sender

    async def _call(self, sender: "Sender", request: Request) -> tuple[Exchange, str]:
        """The exchange however it ended, and where it was logged."""
        call = sender.prepare(request)
        task = asyncio.create_task(sender.send(call))
        self._in_flight = task
        try:
            with self.main.in_mode(Mode.SENDING):
                while not task.done():
                    if not request.envelope.counting:
                        self.main.show_answer(call.exchange())
                    await asyncio.wait([task], timeout=_FRAME)
        finally:  # also when the app quits
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
            self._in_flight = None
            exchange = call.exchange(cancelled=task.cancelled())
            logged = log_sent(exchange, sender.endpoint(request))
        return exchange, logged

    @flow
    async def action_count(self) -> None:
        request = outgoing(self.workspace.draft.request, counting=True)
        sender = await self._agreed(request)
        if sender is None:
            return
        exchange, logged = await self._call(sender, request)
        tokens = exchange.prompt_tokens
        if not tokens:
            refused = refusal(exchange) if exchange.refused else ""
            raise InputError(joined(refused, exchange.failure) or "No count came back.")
        self.say(f"Exactly {tokens:,} tokens; the estimate was {about(self.view.prompt.tokens())}. {logged}", "good")

    @flow
    async def action_rehearse(self) -> None:
        await self.rehearse()

    async def rehearse(self) -> None:
        source = self.workspace.draft.request
        request = stamped(outgoing(source))
        response = None
        if not errors(self.workspace.check(request)):
            forecast = usage_line(self.workspace.history.forecast(request), estimated=True)
            said = sentence(f"Nothing is sent. Predicted: {forecast}.", "dim")
            text = await self.ask(Ask("What would the model reply?", said))
            if text is None:
                return
            if text:
                response = {"role": "assistant", "content": [{"type": "text", "text": text}]}
        report = self.workspace.join(Exchange(request, response=response, simulated=True), source)
        self.main.go_to_request(report.number)
        if response:
            self.main.go_to(REPLY)
            self.say("`i` types the next user turn.", "dim")
