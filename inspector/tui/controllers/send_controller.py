"""The keys that send the draft, count its tokens, rehearse it, and carry a conversation on."""

from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from inspector.api.exchange import Exchange
from inspector.api.path import REPLY
from inspector.api.wording import about, joined
from inspector.base.errors import InputError
from inspector.editing import inserts
from inspector.editing.forms.content import message_form
from inspector.editing.forms.tools import result_form
from inspector.live.send.dispatch import Sent, Submission
from inspector.present.report.cache_use import usage_line
from inspector.present.report.how_it_fared import refusal
from inspector.present.spans import sentence, stacked
from inspector.prompt.calls import Call
from inspector.prompt.prompt import Prompt
from inspector.rules.rule import Finding
from inspector.tui.controller import Controller, flow
from inspector.tui.keys import Fact, Mode
from inspector.tui.screens import pages
from inspector.tui.screens.dialogs import AskForReply, Page
from inspector.tui.screens.pages import finding_line

if TYPE_CHECKING:
    from inspector.live.call import LiveCall
    from inspector.live.send.approval import SendOffer
    from inspector.live.send.dispatch import Dispatcher

_ERRORS_LISTED = 8  # as many as fit a small screen


class SendController(Controller):
    NAME = "send"

    _while_sending: ExitStack  # holds the mode in which `esc` cancels, from when a call has left

    @cached_property
    def dispatcher(self) -> "Dispatcher":
        from inspector.live.send.dispatch import Dispatcher  # the first paint does not need it

        return Dispatcher(self.host.options.destination)

    def facts(self) -> set[Fact]:
        answer = self.view.answer
        if self.workspace.sends and answer and answer.content:
            return {Fact.REPLIED}
        return set()

    # Sending

    @flow
    async def action_send(self) -> None:
        await self._send()

    async def _send(self) -> None:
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
        await self._rehearse()

    async def _rehearse(self) -> None:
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

    def _submission(self) -> Submission:
        workspace = self.workspace
        return Submission(
            request=workspace.draft.request, origin=workspace.report, history=workspace.history, check=workspace.check
        )

    async def _dispatch(self, submission: Submission, *, counting: bool = False) -> Sent | None:
        try:
            with ExitStack() as self._while_sending:
                return await self.dispatcher.send(submission, self, counting=counting)
        except InputError as error:
            raise InputError(f"{error} `R` rehearses without sending.") from None

    def _show(self, exchange: Exchange, submission: Submission) -> None:
        report = self.workspace.join(exchange, submission.request)
        self.host.go_to_request(report.number)
        self.host.go_to(report.refusal_path or REPLY)
        if not report.refusal_path:
            self.host.rows.show_end_of_row()

    # Carrying the conversation on

    @flow
    async def action_append(self) -> None:
        is_paused = self.view.report.exchange.stop_reason == "pause_turn"
        appended = self._append_reply()
        if self._waiting_calls():
            answered = await self._answer_calls()
            self.say("`s` sends the results." if answered else "`A` asks for the results again.", "dim")
        elif appended:
            self.say("`s` resumes the paused turn." if is_paused else "`i` types the next turn.", "dim")
        elif self.view.effect:
            raise InputError("There is no reply to append. `u` goes back to the version that has one.")
        else:
            raise InputError("There is no reply to append.")

    @flow
    async def action_say(self) -> None:
        self._append_reply()
        if not await self._answer_calls():
            raise InputError("A tool call still needs its result. `A` asks for it.")
        is_rehearsal = self.view.report.exchange.simulated and not self.host.options.destination.offline
        form = message_form("The user says", verb="rehearse" if is_rehearsal else "send")
        text = await self.host.fill_in(form)
        if text is None:
            return
        request = self.workspace.draft.request
        self.host.apply(inserts.user_turn(request, len(request.messages), text))
        if is_rehearsal:
            await self._rehearse()
        else:
            await self._send()

    def _append_reply(self) -> bool:
        reply = self.view.answer.reply() if self.view.answer else None
        if reply:
            self.host.apply(inserts.append_reply(self.workspace.draft.request, reply))
        return reply is not None

    def _waiting_calls(self) -> list[Call]:
        return list(Prompt(self.workspace.draft.request).step.calls.waiting.values())

    async def _answer_calls(self) -> bool:
        """Asks for the result of each open tool call. Gives False if the user left one unanswered."""
        for call in self._waiting_calls():
            edit = await self.host.fill_in(result_form(self.workspace.draft.request, call))
            if edit is None:
                return False
            self.host.apply(edit)
        return True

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
        if self.host.mode is not Mode.SENDING:
            self._while_sending.enter_context(self.host.in_mode(Mode.SENDING))
            self.host.travel(None)
        if not call.request().envelope.counting:
            self.host.show_answer(call.exchange())
