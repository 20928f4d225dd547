"""The keys that send the draft, count its tokens or rehearse it. It supervises `live.dispatch` for the user."""

from functools import cached_property
from typing import TYPE_CHECKING

from inspector.api.exchange import Exchange
from inspector.api.path import REPLY
from inspector.api.wording import about, joined
from inspector.base.errors import InputError
from inspector.live.send.dispatch import Sent, Submission
from inspector.present.report.cache_use import usage_line
from inspector.present.report.how_it_fared import refusal
from inspector.present.spans import sentence, stacked
from inspector.rules.rule import Finding
from inspector.tui.controller import Controller, flow
from inspector.tui.modes import Mode
from inspector.tui.screens import pages
from inspector.tui.screens.dialogs import AskForReply, Page
from inspector.tui.screens.pages import finding_line

if TYPE_CHECKING:
    from inspector.live.call import LiveCall
    from inspector.live.send.approval import SendOffer
    from inspector.live.send.dispatch import Dispatcher

_ERRORS_LISTED = 8  # as many as fit a small screen


class Sending(Controller):
    NAME = "sending"

    @cached_property
    def dispatcher(self) -> "Dispatcher":
        from inspector.live.send.dispatch import Dispatcher  # the first paint does not need it

        return Dispatcher(self.main.options.destination)

    def _submission(self) -> Submission:
        workspace = self.workspace
        return Submission(
            request=workspace.draft.request, origin=workspace.report, history=workspace.history, check=workspace.check
        )

    # The keys

    @flow
    async def action_send(self) -> None:
        await self.send()

    async def send(self) -> None:
        submission = self._submission()
        if sent := await self._dispatch(submission):
            self._show(sent.exchange, submission)
            self.say(sent.note, "dim")

    def action_cancel(self) -> None:
        self.dispatcher.cancel()

    @flow
    async def action_count(self) -> None:
        sent = await self._dispatch(self._submission(), counting=True)
        if sent is None:
            return
        exchange = sent.exchange
        tokens = exchange.prompt_tokens
        if not tokens:
            refused = refusal(exchange) if exchange.refused else ""
            raise InputError(joined(refused, exchange.failure) or "No count came back.")
        if exchange.simulated:
            self.say(
                f"{about(tokens)} tokens. Offline, the count is simulated, and no better than the estimate.", "dim"
            )
        else:
            estimate = about(self.view.prompt.tokens())
            self.say(f"Exactly {tokens:,} tokens; the estimate was {estimate}. {sent.note}", "good")

    @flow
    async def action_rehearse(self) -> None:
        await self.rehearse()

    async def rehearse(self) -> None:
        submission = self._submission()
        exchange = self.dispatcher.rehearsal(submission, "")
        if exchange.usage:
            predicted = sentence(f"Nothing is sent. Predicted: {usage_line(exchange.usage, estimated=True)}.", "dim")
            text = await self.ask(AskForReply("What would the model reply?", predicted))
            if text is None:
                return
            exchange = self.dispatcher.rehearsal(submission, text)
        self._show(exchange, submission)
        if exchange.content:
            self.say("`i` types the next user turn.", "dim")

    async def _dispatch(self, submission: Submission, *, counting: bool = False) -> Sent | None:
        try:
            return await self.dispatcher.send(submission, self, counting=counting)
        except InputError as error:
            raise InputError(f"{error} `R` rehearses without sending.") from None
        finally:
            self.main.mode = Mode.WAITING

    def _show(self, exchange: Exchange, submission: Submission) -> None:
        report = self.workspace.join(exchange, submission.request)
        self.main.go_to_request(report.number)
        self.main.go_to(report.refusal_path or REPLY)
        if not report.refusal_path:
            self.main.request_view.show_end_of_row()

    # What the dispatcher asks of its supervisor

    async def overrule(self, errors: list[Finding]) -> bool:
        reason = sentence("Held back, because the API would reject it. Forcing it checks that prediction.")
        listed = [finding_line(finding, with_fix=False) for finding in errors[:_ERRORS_LISTED]]
        return bool(await self.ask(Page("Not sent", stacked([reason, (), *listed]), {"!": "send it anyway"})))

    async def approve(self, offer: "SendOffer") -> bool:
        return bool(await self.ask(Page("Send this request?", pages.table(offer.rows, 10), {"enter": "send"})))

    def announce(self, text: str) -> None:
        self.say(text, "dim")

    def progress(self, call: "LiveCall") -> None:
        if self.main.mode is not Mode.SENDING:
            self.main.mode = Mode.SENDING
            self.main.travel(None)
        if not call.request().envelope.counting:
            self.main.show_answer(call.exchange())
