"""The keys that send the draft, and carry the conversation on."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from inspector.api.errors import InputError
from inspector.api.exchange import Exchange
from inspector.api.jsontext import dumps
from inspector.api.request import Request
from inspector.api.wording import about, excerpt, joined
from inspector.cache.cost import estimated_cost
from inspector.editing import inserts
from inspector.editing.outgoing import outgoing, streamed
from inspector.live.call import Call, stamped
from inspector.live.journal import log_sent
from inspector.live.preview import Consent, cost_line, terms
from inspector.present.answer import refusal
from inspector.present.reports import usage_line
from inspector.rules.engine import errors
from inspector.session.report import APPROXIMATE
from inspector.session.search import REPLY
from inspector.tui import pages, words
from inspector.tui.desk import Desk, flow
from inspector.tui.dialogs import Ask, Page
from inspector.tui.highlight import json_spans
from inspector.tui.spans import sentence, stacked

if TYPE_CHECKING:
    from inspector.live.sender import Sender

_FRAME = 0.08  # seconds between repaints of a streaming reply
_ERRORS_LISTED = 8


def _connect(base_url: str | None) -> "Sender":
    from inspector.live.sender import Sender

    return Sender(base_url)


class Sending(Desk):
    _sender: "Sender | None" = None
    _consent = Consent()
    _in_flight: asyncio.Task[None] | None = None

    def modes(self) -> set[str]:
        return super().modes() | ({"sending"} if self._in_flight else set())

    def cancel_send(self) -> bool:
        return self._in_flight is not None and self._in_flight.cancel()

    @flow
    async def action_send(self) -> None:
        await self._send()

    async def _send(self) -> None:
        source = self.bench.draft.request
        request = streamed(outgoing(source))
        if predicted := errors(self.bench.check(request)):
            reason = sentence("Held back, because the API would reject it. Forcing it checks that prediction.")
            text = stacked([reason, (), *(words.problem(x, with_fix=False) for x in predicted[:_ERRORS_LISTED])])
            if not await self.ask(Page("Not sent", text, {"!": "send it anyway"})):
                return
        if not (sender := await self._agreed(request)):
            return
        self.travel(None)
        self.split.rows.toggled.add(REPLY)
        exchange, logged = await self._call(sender, request)
        report = self.bench.join(exchange, source)
        self.go_to_request(report.number)
        self.go_to(report.refusal_path or REPLY)
        if not report.refusal_path:
            self.split.show_end_of_row()
        self.say(logged, "dim")

    async def _agreed(self, request: Request) -> "Sender | None":
        if not self._sender:
            self.say("Loading the SDK…", "dim")
            try:
                self._sender = await asyncio.to_thread(_connect, self.options.base_url)
            except InputError as error:
                raise InputError(f"{error} `R` rehearses without sending.") from None
            self.say("")
        sender, usage = self._sender, self.bench.history.forecast(stamped(request))
        sender.prepare(request)
        offer = Consent(terms(sender.endpoint(request), request), estimated_cost(request, usage) or 0)
        if not self._consent.covers(offer):
            rows = offer.terms | {"cost": cost_line(request, usage)}
            rows |= {"caution": APPROXIMATE} if self.view.report.exchange.approximate else {}
            if not await self.ask(Page("Send this request?", pages.table(rows.items(), 10), {"enter": "send"})):
                return None
            self._consent = offer
        self.say(f"Sending to {sender.endpoint(request)} · cost {cost_line(request, usage)}", "dim")
        return sender

    async def _call(self, sender: "Sender", request: Request) -> tuple[Exchange, str]:
        """The exchange however it ended, and where it was logged."""
        call, self.following = sender.prepare(request), False
        self._in_flight = task = asyncio.create_task(sender.send(call))
        self.show_footer()
        try:
            while not task.done():
                if not request.envelope.counting:
                    self._show_progress(call)
                await asyncio.wait([task], timeout=_FRAME)
        finally:  # also when the app quits
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
            self._in_flight = None
            exchange = call.exchange(cancelled=task.cancelled())
            logged = log_sent(exchange, sender.endpoint(request))
        return exchange, logged

    def _show_progress(self, call: Call) -> None:
        watching = self.cursor == REPLY or not self.view.answer or self.view.answer is self.view.report.exchange
        self.view = replace(self.view, answer=call.exchange())
        self.split.show(self.view)
        if watching:
            self.go_to(REPLY)
            self.split.show_end_of_row()

    @flow
    async def action_count(self) -> None:
        request = outgoing(self.bench.draft.request, counting=True)
        if sender := await self._agreed(request):
            exchange, logged = await self._call(sender, request)
            if not (tokens := exchange.prompt_tokens):
                raise InputError(
                    joined(refusal(exchange) if exchange.refused else "", exchange.failure) or "No count came back."
                )
            self.say(
                f"Exactly {tokens:,} tokens; the estimate was {about(self.view.prompt.tokens())}. {logged}", "good"
            )

    @flow
    async def action_rehearse(self) -> None:
        await self._rehearse()

    async def _rehearse(self) -> None:
        source = self.bench.draft.request
        request, response = stamped(outgoing(source)), None
        if not errors(self.bench.check(request)):
            forecast = usage_line(self.bench.history.forecast(request), estimated=True)
            said = sentence(f"Nothing is sent. Predicted: {forecast}.", "dim")
            if (text := await self.ask(Ask("What would the model reply?", said))) is None:
                return
            response = {"role": "assistant", "content": [{"type": "text", "text": text}]} if text else None
        self.go_to_request(self.bench.join(Exchange(request, response=response, simulated=True), source).number)
        if response:
            self.go_to(REPLY)
            self.say("`i` types the next user turn.", "dim")

    @flow
    async def action_append(self) -> None:
        if not await self._append():
            hint = " `u` goes back to the version that has one." if self.view.effect else ""
            raise InputError(f"There is no reply to append.{hint}")

    async def _append(self) -> bool:
        """The reply, and a result for each open call. False if there was neither."""
        reply = self.view.answer.reply() if self.view.answer else None
        if reply:
            self.apply(inserts.append_reply(self.bench.draft.request, reply))
        calls = list(self.view.prompt.step.calls.waiting.values())
        for call in calls:
            arguments = ("It was called with ", "dim"), *json_spans(excerpt(dumps(call.block.fields.get("input")), 300))
            if (text := await self.ask(Ask(f"The result of {call.name}", arguments, verb="add"))) is None:
                self.say("`A` asks for the results again.", "dim")
                return True
            self.apply(inserts.result(call, self.bench.draft.request, text))
        if calls:
            self.say("`s` sends the results.", "dim")
        elif reply:
            paused = self.view.report.exchange.stop_reason == "pause_turn"
            self.say("`s` resumes the paused turn." if paused else "`i` types the next turn.", "dim")
        return bool(reply or calls)

    @flow
    async def action_chat(self) -> None:
        await self._append()
        if self.view.prompt.step.calls.waiting:
            raise InputError("A tool call still needs its result. `A` asks for it.")
        rehearsing = self.view.report.exchange.simulated
        if text := await self.ask(Ask("The user says", verb="rehearse" if rehearsing else "send")):
            request = self.bench.draft.request
            self.apply(inserts.user_turn(request, len(request.messages), text))
            await (self._rehearse() if rehearsing else self._send())
