"""The keys that carry a conversation on, send it again or from an earlier turn, count its tokens and simulate it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.path import REPLY, Path, section_of, spell
from inspector.api.request import Request
from inspector.api.wording import about, joined
from inspector.base.errors import InputError
from inspector.editing import inserts, turns
from inspector.editing.draft import Edit
from inspector.editing.forms.content import message_form
from inspector.editing.forms.form import Answers, Form
from inspector.editing.forms.tools import result_form
from inspector.editing.turns import Awaited, sendable
from inspector.live.send.dispatch import Dispatcher, Sent, Submission
from inspector.present.report.cache_use import usage_line
from inspector.present.report.how_it_fared import refusal
from inspector.present.spans import sentence, stacked
from inspector.prompt.calls import Call
from inspector.prompt.prompt import Prompt
from inspector.rules.rule import Finding
from inspector.tui.controller import Controller, flow
from inspector.tui.keys import CHAT_KEY, FIX_KEY, REPEAT_KEY, RERUN_KEY, Fact, Mode, key_for
from inspector.tui.screens import pages
from inspector.tui.screens.dialogs import SendQuestion
from inspector.tui.screens.pages import finding_line

if TYPE_CHECKING:
    from inspector.live.call import LiveCall
    from inspector.live.send.approval import SendOffer

T = TypeVar("T")

_ERRORS_LISTED = 8  # as many as fit a small screen
_USER_TURN = "The user says"  # the title of its form, under which the draft keeps its text


class SendController(Controller):
    NAME = "send"

    _while_sending: ExitStack  # holds the mode in which `esc` cancels, from when a call has left
    _dispatcher: Dispatcher | None = None
    _asked: Request  # what is being sent
    _way_out: str | None = None  # the key with which the user left the list of errors
    _goes_on_typing = False  # the next turn was begun ahead of a question about this one

    @property
    def dispatcher(self) -> Dispatcher:
        if self._dispatcher is None or self._dispatcher.destination != self.host.destination:
            self._dispatcher = Dispatcher(self.host.destination)
        return self._dispatcher

    def facts(self) -> set[Fact]:
        view = self.view
        waiting = view.waiting
        holding = {
            Fact.WAITS_FOR_USER: waiting and waiting.awaited is Awaited.USER,
            Fact.WAITS_FOR_RESULTS: waiting and waiting.awaited is Awaited.RESULTS,
            Fact.REPLIED: waiting and waiting.start,
            Fact.REWRITTEN: view.early_edit is not None,
            Fact.REPLACED: view.report.number in self.workspace.earlier_replies and not view.effect,
        }
        return {fact for fact, holds in holding.items() if holds}

    # Sending

    @flow
    async def action_send(self) -> None:
        waiting = self.view.waiting
        has_some_results = waiting and waiting.awaited is Awaited.RESULTS and waiting.queued > waiting.start + 1
        if not has_some_results or await self._answer_calls():
            await self._send(self._sendable())

    @flow
    async def action_rerun(self) -> None:
        await self._rerun(self.cursor)

    async def _rerun(self, cursor: Path) -> None:
        asked = self._sendable()
        if cursor[:1] != REPLY:
            is_edited = self.view.is_changed(section_of(cursor))
            stop = turns.rerun_stop(self.workspace.draft.request, cursor, is_edited=is_edited)
            if stop > len(asked.messages):
                raise InputError("Nothing follows this yet. `i` goes on from here.")
            asked = turns.up_to(asked, stop)
        if self._is_simulating():
            await self._simulate(asked)
        else:
            await self._send(asked)

    def _sendable(self) -> Request:
        asked = sendable(self.workspace.draft)
        if self.view.waiting and not asked.messages:
            raise InputError("There is nothing to send yet. `i` types the first turn.")
        return asked

    async def _send(self, asked: Request) -> None:
        self._way_out = None
        if sent := await self._dispatch(self.submission(asked)):
            self._show(sent.exchange, asked)
            if not sent.is_logged:
                self.say(sent.note, "warning")
        elif self._way_out == RERUN_KEY:
            await self._rerun(self.view.early_edit or ())
        elif self._way_out == FIX_KEY:
            self.call_later(self._fix)  # once this flow has ended
        elif self._way_out == REPEAT_KEY:
            self.call_later(self.host.press, key_for("experiment.repeat"))

    async def _fix(self) -> None:
        has_remedy = Fact.HAS_REMEDY in self.host.situation().facts
        await self.host.press(key_for("fix.remedy" if has_remedy else "fix.fix"))

    def action_cancel(self) -> None:
        self.dispatcher.cancel()

    @flow
    async def action_count(self) -> None:
        sent = await self._dispatch(self.submission(self._sendable()), counting=True)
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
            estimate = about(self.view.prompt.edited(self._asked).tokens())
            self.say(f"Exactly {tokens:,} tokens; the estimate was {estimate}. {sent.note}", "good")

    @flow
    async def action_simulate(self) -> None:
        await self._simulate(self._sendable())

    def _is_simulating(self) -> bool:
        exchange = self.view.report.exchange
        return exchange.simulated and bool(exchange.response) and not self.host.destination.offline

    async def _simulate(self, asked: Request) -> None:
        from inspector.tui.screens.reply_by_hand import ESTIMATE, ask_for_reply

        submission = self.submission(asked)
        exchange = self.dispatcher.simulate(submission, "")
        if exchange.usage:
            predicted = sentence(f"Nothing is sent. Predicted: {usage_line(exchange.usage, estimated=True)}.", "dim")
            reply = await ask_for_reply(self.host, Prompt(asked), predicted)
            if reply is None:
                return
            exchange = self.dispatcher.simulate(submission, None if reply is ESTIMATE else reply)
        self._show(exchange, asked)

    async def _dispatch(self, submission: Submission, *, counting: bool = False) -> Sent | None:
        self._asked = submission.request
        self._goes_on_typing = False
        try:
            with ExitStack() as self._while_sending:
                return await self.dispatcher.send(submission, self, counting=counting)
        except InputError as error:
            raise InputError(f"{error} `p` lets you write the reply by hand.") from None

    def _show(self, exchange: Exchange, asked: Request) -> None:
        report = self.workspace.join(exchange, asked)
        self.host.go_to_request(report.number)
        self.rows.go_to(report.refusal_path or self.view.reply_path)
        if not report.refusal_path:
            self.rows.show_end_of_row()
        self.say("")
        if earlier := self.workspace.earlier_replies.get(report.number):
            self.say(f"The earlier reply stays in request {earlier.number}. `d` and `enter` compare the two.", "dim")

    # Carrying the conversation on

    def action_say(self) -> None:
        if self.host.mode is Mode.SENDING:
            self._type_next_turn()
        else:
            self._carry_on()

    @flow
    async def _carry_on(self, text: str | None = None) -> None:
        """Asks for the results of the open calls, or else for a user turn unless that is `text`, and sends."""
        is_simulated = self._is_simulating()
        self.join_reply()
        is_ready = True
        if text is not None:
            self.host.apply(self._user_turn(text))
        elif self._waiting_calls():
            is_ready = await self._answer_calls()
        else:
            form = message_form(_USER_TURN, verb="simulate" if is_simulated else "send")
            is_ready = await self._take(form, self._user_turn)
        if is_ready and is_simulated:
            await self._simulate(self.workspace.draft.request)
        elif is_ready:
            await self._send(self.workspace.draft.request)

    def _user_turn(self, text: str) -> Edit:
        request = self.workspace.draft.request
        return inserts.user_turn(request, len(request.messages), text)

    async def _take(self, form: Form[T], edit_of: Callable[[T], Edit]) -> bool:
        """Applies what a form gives. False if the user backed out, or accepted it with Ctrl+S, which never sends."""
        from inspector.tui.screens.form_dialog import FormDialog

        dialog = FormDialog(form)
        answer = await self.ask(dialog)
        if answer is None:
            return False
        self.host.apply(edit_of(answer))
        return not dialog.wants_save

    def _type_next_turn(self) -> None:
        """Opens the form for the next turn while a reply arrives. This is no flow, since the send is one."""
        from inspector.tui.screens.form_dialog import FormDialog

        form = message_form(_USER_TURN, verb="send")

        def read_once_due(answers: Answers) -> str:
            if self.host.mode is not Mode.BROWSING:
                raise InputError("The reply is still arriving.")
            if self._waiting_calls():
                raise InputError("The model waits for tool results. `esc` keeps this text, and `i` asks for them.")
            return form.read(answers)

        async def take(text: str | None) -> None:
            if text is not None and dialog.wants_save:
                self.host.apply(self._user_turn(text))
                await self.host.press(key_for("export.save"))
            elif text is not None:
                self._carry_on(text)

        dialog = FormDialog(replace(form, read=read_once_due))
        dialog.keep_in(self.workspace.draft)
        self._while_sending.callback(dialog.drop_complaint)
        self.app.push_screen(dialog, take)

    def _waiting_calls(self) -> list[Call]:
        return list(Prompt(self.workspace.draft.request).step.calls.waiting.values())

    async def _answer_calls(self) -> bool:
        """Asks for the result of each open tool call. Gives False if the user stopped short of sending them."""
        for call in self._waiting_calls():
            if not await self._take(result_form(self.workspace.draft.request, call), lambda edit: edit):
                return False
        return True

    # What the dispatcher asks of its supervisor

    async def overrule(self, errors: list[Finding]) -> bool:
        reason = sentence("Held back, because the API would reject it. Forcing it checks that prediction.")
        listed = [finding_line(finding, with_fix=False) for finding in errors[:_ERRORS_LISTED]]
        offers = {}
        edit = self.view.early_edit
        is_stale = self.view.effect is not None and bool(self.view.effect.stale)
        if is_stale and self._asked.reply_near(self.view.kept if edit else -1, 1) is not None:
            offers[RERUN_KEY] = f"rerun from {spell(edit) if edit else 'the start'}"
        if any(finding.fix for finding in self.view.findings):
            offers[FIX_KEY] = "fix it"
        offers["!"] = "send it anyway"
        await self._put(SendQuestion("Not sent", stacked([reason, (), *listed]), offers))
        return self._way_out == "!"

    async def approve(self, offer: "SendOffer") -> bool:
        offers = {"enter": "send"}
        if not offer.only_counts and self._asked.is_same(sendable(self.workspace.draft)):
            offers[REPEAT_KEY] = "repeat and compare"
        await self._put(SendQuestion("Send this request?", pages.table(offer.rows, 10), offers))
        return self._way_out == "enter"

    async def _put(self, question: SendQuestion) -> None:
        """Asks a question. Of what was typed ahead of it, a next turn is kept in its form, and the rest is dropped."""
        self._way_out = await self.ask(question)
        typed = question.typed_ahead.lstrip("\n")
        if typed.startswith(CHAT_KEY) and (text := typed.removeprefix(CHAT_KEY).rstrip("\n")):
            draft = self.workspace.draft
            left = draft.open_forms.get(_USER_TURN, {}).get("text", "")
            draft.note_form(_USER_TURN, {"text": left + text})
            self._goes_on_typing = True
            self.say(f"What you typed ahead is there when you press `{CHAT_KEY}`.", "dim")

    def announce(self, text: str) -> None:
        self.say(text, "dim")

    def progress(self, call: "LiveCall") -> None:
        if self.host.mode is not Mode.SENDING:
            self._while_sending.enter_context(self.host.in_mode(Mode.SENDING))
            if self._goes_on_typing:
                self._type_next_turn()
        if not call.request().envelope.counting:
            self.host.show_answer(call.exchange(), self._asked)
