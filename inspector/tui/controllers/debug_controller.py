"""The keys for a running agent and its held calls.

It is idle until there is an agent, and only then imports `tui.debugging`, since the proxy is slow to import.
"""

from functools import partial
from typing import TYPE_CHECKING

from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.present.carried_edits import edit_line
from inspector.present.spans import Spans, sentence, stacked, text_of
from inspector.tui.controller import Controller, flow
from inspector.tui.keys import Fact
from inspector.tui.screens.dialogs import Choose, Menu, MenuEntry, Page, SendQuestion

if TYPE_CHECKING:
    from inspector.api.request import Request
    from inspector.lineage.carrying import CarriedEdit
    from inspector.live.debug.debug_run import DebugRun
    from inspector.live.debug.holds import HeldCall, HeldReply
    from inspector.live.offline.answers import SimulatedAnswer
    from inspector.tui.debugging.debug_pane import DebugPane


class DebugController(Controller):
    NAME = "debug"

    _pane: "DebugPane | None" = None
    _line_left = ""  # typed for the agent, and not yet given to it

    @property
    def pane(self) -> "DebugPane":
        assert self._pane  # or none of these keys would apply
        return self._pane

    def agent_changed(self, run: "DebugRun | None") -> None:
        if run and self._pane is None:
            from inspector.tui.debugging.debug_pane import DebugPane

            self._pane = DebugPane(self.host, run)
            self.mount(self._pane)
        elif run is None and self._pane:
            self._pane.display = False
            self._pane.remove()
            self._pane = None
        self.display = run is not None

    @property
    def _held_reply(self) -> "HeldReply | None":
        from inspector.live.debug.holds import HeldReply

        hold = self.pane.open_hold
        return hold if isinstance(hold, HeldReply) else None

    def facts(self) -> set[Fact]:
        if self._pane is None:
            return set()
        if self._held_reply:
            return {Fact.DEBUGGING, Fact.HELD, Fact.REPLY_HELD}
        if self._pane.is_holding:
            return {Fact.DEBUGGING, Fact.HELD}
        return {Fact.DEBUGGING}

    # The hold in view

    def action_release(self) -> None:
        if self.pane.other_hold:
            self.host.start_flow(self._ask_about_other_call)
        elif not self.pane.bring_hold_into_view():
            return
        elif self._held_reply:
            self.host.start_flow(partial(self._release_reply, self._held_reply))
        elif hold := self.pane.hold_with_lost_edits:
            self.host.start_flow(partial(self._offer_edits_again, hold))
        else:
            self.pane.release(None)

    async def _offer_edits_again(self, hold: "HeldCall") -> None:
        about = sentence("This is a new history, after a compaction or in a sibling. It lacks your edit that:")
        listed = [sentence(f"  {edit_line(edit)}") for edit in hold.plan.lost_edits]
        extending = sentence("An edit that you extend reaches this agent's other conversations without a hold.", "dim")
        offers = {"enter": "apply again", "e": "extend", "s": "send it without"}
        key = await self.ask(
            SendQuestion("Apply your edits again?", stacked([about, (), *listed, (), extending]), offers)
        )
        if key == "enter":
            self.pane.run.debugger.apply_again(hold)
            self.say("Applied again. `s` sends the request.", "dim")
        elif key == "e":
            self.pane.run.debugger.extend(*hold.plan.lost_edits)
            self.say("Extended. `s` sends the request.", "dim")
        elif key:
            self.pane.release(None)

    def _taken_apart(self, hold: "HeldReply") -> "tuple[Request, SimulatedAnswer | None]":
        draft = self.workspace.draft
        return hold.taken_apart(draft.request, is_joined=draft.has_joined_any)

    async def _release_reply(self, hold: "HeldReply") -> None:
        debugger = self.pane.run.debugger
        request, changed_reply = self._taken_apart(hold)
        if changed_reply and not changed_reply.body["content"]:
            raise InputError("The draft ends in no reply. `r` asks for another, `p` writes one, and `u` undoes.")
        if not hold.plan.carried.is_changed_in(request):
            debugger.release_reply(hold, changed_reply)
            return
        about = sentence("You have changed the request, so this reply no longer answers it. `u` undoes a change.")
        if await self.ask(SendQuestion("Ask the model again?", about, {"enter": "ask again"})):
            debugger.ask_again(hold, request)

    def action_ask_again(self) -> None:
        hold = self._held_reply
        if hold and self.pane.bring_hold_into_view():
            request, _ = self._taken_apart(hold)
            self.pane.run.debugger.ask_again(hold, request)
            self.say("Asking again. The discarded reply stays in the log and on the bill.", "dim")

    @flow
    async def action_answer(self) -> None:
        from inspector.live.offline.answers import SimulatedAnswer
        from inspector.live.offline.scripted_replies import written_answer
        from inspector.tui.screens.reply_by_hand import ESTIMATE, ask_for_reply

        if self.pane.other_hold:
            await self._ask_about_other_call()
        elif self.pane.bring_hold_into_view():
            hold = self._held_reply
            reply = await ask_for_reply(self.host, self.view.prompt, has_reply=hold is not None)
            if reply is None:
                return
            answer = SimulatedAnswer({}) if reply is ESTIMATE else written_answer(reply)  # the debugger fills it in
            if hold:
                self.pane.run.debugger.release_reply(hold, answer)
            else:
                self.pane.release(answer)

    async def _ask_about_other_call(self) -> None:
        from inspector.tui.debugging import debug_lines

        hold = self.pane.other_hold
        assert hold
        offers = {"enter": "send it", "r": "refuse it"}
        page = debug_lines.other_call_page(hold)
        if key := await self.ask(SendQuestion(debug_lines.call_name(hold.call), page, offers, "not now")):
            self.pane.run.debugger.release_other(hold, refused=key == "r")

    # What is held, and the edits

    @flow
    async def action_policy(self) -> None:
        from inspector.tui.debugging import debug_lines
        from inspector.tui.debugging.debug_dialogs import ask_what_to_hold

        debugger = self.pane.run.debugger
        chosen = await ask_what_to_hold(self.host, debugger.policy, waiting=len(debugger.held))
        if chosen == "list":
            if hold := await self.ask(Choose("Held calls", debugger.held, debug_lines.queue_line)):
                debugger.bring_forward(hold)
        elif chosen:
            debugger.policy = chosen
            if not chosen.texts:
                await self._offer_release()

    async def _offer_release(self) -> None:
        """Offers to let go what is held, except where that is risky or would lose a draft."""
        held = self.pane.run.debugger.held
        free = [hold for hold in held if not hold.is_risky and not self.pane.is_edited(hold)]
        if not free:
            return
        lines = [sentence(f"Nothing more will be stopped. {plural(len(free), 'held call')} can go on unchanged.")]
        if len(free) < len(held):
            lines.append(sentence("The others need a decision of their own, and stay held.", "dim"))
        if await self.ask(SendQuestion("Send the held calls?", stacked(lines), {"enter": "send"}, "keep holding")):
            self.pane.run.debugger.release_as_they_are(free)

    @flow
    async def action_edits(self) -> None:
        edits = self.pane.run.debugger.edits
        if not edits:
            raise InputError("No edit is in force. Edit a held request, and the edit carries forward.")
        if edit := await self.ask(Choose("Your edits", edits, self._describe)):
            await self._drop_or_extend(edit)

    async def _drop_or_extend(self, edit: "CarriedEdit") -> None:
        debugger = self.pane.run.debugger
        can_extend = edit.is_portable and edit not in debugger.extended
        entries = [
            MenuEntry("d", "drop it", "which loses the cache from there on", "drop"),
            MenuEntry("e", "extend it", "to this agent's other conversations", "extend", available=can_extend),
        ]
        match await self.ask(Menu(f"The edit that {text_of(sentence(edit_line(edit)))}", entries)):
            case "drop":
                debugger.drop(edit)
                self.say(f"Dropped the edit that {edit_line(edit)}.", "dim")
            case "extend":
                debugger.extend(edit)
                self.say("Every conversation of this agent gets the edit with its next request.", "dim")

    def _describe(self, edit: "CarriedEdit") -> Spans:
        if edit in self.pane.run.debugger.extended:
            return ("extended  ", "accent"), *sentence(edit_line(edit))
        if edit in self.pane.run.debugger.edits_in_force:
            return sentence(edit_line(edit))
        if edit in self.pane.run.debugger.edits_at_stake:
            return ("at stake  ", "warning"), *sentence(edit_line(edit))
        return ("lapsed  ", "warning"), *sentence(edit_line(edit), "dim")

    @flow
    async def action_output(self) -> None:
        from inspector.tui.debugging.debug_dialogs import OutputPage

        run = self.pane.run
        if not run.command:
            line = stacked(
                [sentence("The agent runs in another terminal, after:"), ((run.recorder.shell_lines, "call"),)]
            )
            await self.ask(Page("No command", line))
        else:
            left = await self.ask(OutputPage(run, self._line_left))
            self._line_left = left or ""

    async def may_quit(self) -> bool:
        if self._pane is None:
            return True
        from inspector.live.debug.holds import HeldReply

        debugger = self.pane.run.debugger
        consequences = []
        replies = sum(isinstance(hold, HeldReply) for hold in debugger.held)
        if requests := len(debugger.held) - replies:
            consequences.append(f"{plural(requests, 'held request')} will get an error, and not be sent.")
        if replies:
            consequences.append("The agent will get an error in place of each held reply.")
        if self.pane.run.is_running:
            consequences.append("The command will be ended.")
        elif not self.pane.run.command and self.pane.has_calls:
            consequences.append("The proxy will stop, so the agent's further calls will fail.")
        if not consequences:
            return True
        return bool(await self.ask(Page("Quit?", stacked(map(sentence, consequences)), {"enter": "quit"})))
