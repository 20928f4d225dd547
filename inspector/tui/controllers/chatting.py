"""The keys that carry a conversation on: append the reply, answer its calls, and say the next thing."""

from inspector.base.errors import InputError
from inspector.editing import inserts
from inspector.editing.forms.content import message_form
from inspector.editing.forms.tools import result_form
from inspector.prompt.calls import Call
from inspector.prompt.prompt import Prompt
from inspector.tui.controller import Controller, flow
from inspector.tui.controllers.sending import Sending
from inspector.tui.controllers.typing import Typing
from inspector.tui.modes import Fact


class Chatting(Controller):
    NAME = "chatting"

    def facts(self) -> set[Fact]:
        answer = self.view.answer
        if self.workspace.sends and answer and answer.content:
            return {Fact.REPLIED}
        return set()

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
        is_rehearsal = self.view.report.exchange.simulated and not self.main.options.destination.offline
        form = message_form("The user says", verb="rehearse" if is_rehearsal else "send")
        text = await self.main.controller(Typing).fill_in(form)
        if text is None:
            return
        request = self.workspace.draft.request
        self.main.apply(inserts.user_turn(request, len(request.messages), text))
        sending = self.main.controller(Sending)
        if is_rehearsal:
            await sending.rehearse()
        else:
            await sending.send()

    def _append_reply(self) -> bool:
        reply = self.view.answer.reply() if self.view.answer else None
        if reply:
            self.main.apply(inserts.append_reply(self.workspace.draft.request, reply))
        return reply is not None

    def _waiting_calls(self) -> list[Call]:
        return list(Prompt(self.workspace.draft.request).step.calls.waiting.values())

    async def _answer_calls(self) -> bool:
        """False if the user left one unanswered."""
        for call in self._waiting_calls():
            edit = await self.main.controller(Typing).fill_in(result_form(self.workspace.draft.request, call))
            if edit is None:
                return False
            self.main.apply(edit)
        return True
