"""The keys for a running agent and its held calls.

It is idle until there is an agent, and only then imports `tui.debugging`, since the proxy is slow to import.
"""

from typing import TYPE_CHECKING

from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.present.carried_edits import edit_line
from inspector.present.spans import Spans, sentence, stacked
from inspector.tui.controller import Controller, flow
from inspector.tui.keys import Fact
from inspector.tui.screens.dialogs import Choose, Menu, MenuEntry, Page

if TYPE_CHECKING:
    from inspector.lineage.carrying import CarriedEdit
    from inspector.live.debug.debug_run import DebugRun
    from inspector.tui.debugging.debug_pane import DebugPane


class DebugController(Controller):
    NAME = "debug"

    _pane: "DebugPane | None" = None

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

    def facts(self) -> set[Fact]:
        if self._pane is None:
            return set()
        if self._pane.is_holding:
            return {Fact.DEBUGGING, Fact.HELD}
        return {Fact.DEBUGGING}

    def action_release(self) -> None:
        if self.pane.other_hold:
            self.host.start_flow(self._ask_about_other_call)
        elif self.pane.bring_hold_into_view():
            self.pane.release(None)

    @flow
    async def action_answer(self) -> None:
        from inspector.tui.debugging.debug_dialogs import ask_for_answer

        if self.pane.other_hold:
            await self._ask_about_other_call()
        elif self.pane.bring_hold_into_view() and (answer := await ask_for_answer(self.host, self.view.prompt)):
            self.pane.release(answer)

    async def _ask_about_other_call(self) -> None:
        from inspector.tui.debugging import debug_lines

        hold = self.pane.other_hold
        assert hold
        offers = {"enter": "let it go", "r": "refuse it"}
        if key := await self.ask(
            Page(debug_lines.call_name(hold.call), debug_lines.other_call_page(hold), offers, "not now")
        ):
            self.pane.run.debugger.release_other(hold, refused=key == "r")

    @flow
    async def action_policy(self) -> None:
        from inspector.tui.debugging import debug_lines

        policies = list(debug_lines.POLICIES)
        entries = [MenuEntry(policy[0], policy, debug_lines.POLICIES[policy], policy) for policy in policies]
        menu = Menu("What to hold", entries, start=policies.index(self.pane.run.debugger.policy))
        chosen = await self.ask(menu)
        if chosen:
            self.pane.run.debugger.policy = chosen

    @flow
    async def action_edits(self) -> None:
        edits = self.pane.run.debugger.edits
        if not edits:
            raise InputError("No edit is in force. Edit a held request, and the edit carries forward.")
        caution = sentence(
            "Enter drops one. The agent's own version then goes out, which loses the cache from there on."
        )
        dialog = Choose("Your edits", edits, self._describe, above=caution)
        if dropped := await self.ask(dialog):
            self.pane.run.debugger.drop(dropped)
            self.say(f"Dropped the edit that {edit_line(dropped)}.", "dim")

    def _describe(self, edit: "CarriedEdit") -> Spans:
        if edit in self.pane.run.debugger.edits_in_force:
            return sentence(edit_line(edit))
        return ("lapsed  ", "warning"), *sentence(edit_line(edit), "dim")

    @flow
    async def action_output(self) -> None:
        from inspector.tui.debugging import debug_lines
        from inspector.tui.debugging.debug_dialogs import OutputPage, output_spans

        run = self.pane.run
        if not run.command:
            line = stacked(
                [sentence("The agent runs in another terminal, after:"), ((run.recorder.shell_lines, "call"),)]
            )
            await self.ask(Page("No command", line))
        else:
            text = output_spans(run, len(run.output)) or sentence("It has printed nothing.", "dim")
            await self.ask(OutputPage(debug_lines.title(run), text))

    async def may_quit(self) -> bool:
        if self._pane is None:
            return True
        debugger = self.pane.run.debugger
        consequences = []
        if debugger.held:
            consequences.append(f"{plural(len(debugger.held), 'held request')} will get an error, and not be sent.")
        if self.pane.run.is_running:
            consequences.append("The command will be ended.")
        elif not self.pane.run.command and self.pane.has_calls:
            consequences.append("The proxy will stop, so the agent's further calls will fail.")
        if not consequences:
            return True
        return bool(await self.ask(Page("Quit?", stacked(map(sentence, consequences)), {"enter": "quit"})))
