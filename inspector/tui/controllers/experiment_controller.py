"""The key that samples the draft beside its original."""

from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.editing import turns
from inspector.editing.forms.form import Answers, Form, FormField, read_integer
from inspector.editing.turns import sendable
from inspector.live.experiments.budget import DEFAULT_BUDGET, NO_BUDGET, read_budget
from inspector.live.send.dispatch import Submission
from inspector.present.spans import Spans
from inspector.session.conditions import Condition
from inspector.session.story import Reply
from inspector.tui.controller import Controller, flow

if TYPE_CHECKING:
    from inspector.live.experiments.repeating import Repetition

_CHANGE_KEY = "e"
_OTHER_LINES = 16  # of the screen, beside the outcomes: the frame, the sums and the verdict


class _Terms(Struct, frozen=True):
    times: int = 10  # enough to tell "mostly" from "rarely"
    when: Condition | None = None
    budget: float = DEFAULT_BUDGET


class ExperimentController(Controller):
    NAME = "experiment"

    @flow
    async def action_repeat(self) -> None:
        terms = _Terms(when=self._recorded_call())
        while await self._offer(terms) == _CHANGE_KEY:
            terms = await self.fill_in(_terms_form(terms)) or terms

    async def _offer(self, terms: _Terms) -> str | None:
        from inspector.live.experiments.repeating import Repetition  # the first keys do not need these
        from inspector.live.experiments.sampler import Sampler
        from inspector.tui.screens.experiment_dialog import ExperimentDialog

        sampler = Sampler(self.host.destination, terms.budget)
        variants = [sampler.variant(name, self._submission(request)) for name, request in self._requests().items()]
        repetition = Repetition(sampler, variants, terms.times, terms.when)
        self.say("Loading the SDK…", "dim")
        plan = await repetition.plan()
        self.say("")
        dialog = ExperimentDialog(
            "The draft against its original" if len(variants) > 1 else "Repeat the request",
            sampler,
            variants,
            plan=plan,
            run=repetition.run,
            findings=partial(_findings, repetition, self.app.size.height),
            offers_before={_CHANGE_KEY: "change the plan"},
            offers_after={_CHANGE_KEY: "plan another run"},
        )
        answer = await self.ask(dialog)
        self.say(sampler.log_note, "dim")
        return answer

    def _requests(self) -> dict[str, Request]:
        """The draft, after its original if that is another way to ask for the same turn."""
        draft = sendable(self.workspace.draft)
        original = self.workspace.report.request
        if not draft.messages:
            raise InputError("There is nothing to send yet. `i` types the first turn.")
        is_same_turn = len(turns.replies_in(draft)) == len(turns.replies_in(original))
        if original.messages and is_same_turn and not draft.is_same(original):
            return {"original": original, "draft": draft}
        return {"request": draft}

    def _submission(self, request: Request) -> Submission:
        workspace = self.workspace
        return Submission(request=request, origin=workspace.report, history=workspace.history, check=workspace.check)

    def _recorded_call(self) -> Condition | None:
        """The condition that a reply calls the tool that the recorded one called first."""
        reply = Reply.of(self.workspace.report.exchange.response)
        if reply and reply.calls and len(reply.calls[0].name.split()) == 1:
            return Condition.parse(f"tool:{reply.calls[0].name}")
        return None


def _findings(repetition: "Repetition", height: int, width: int, has_ended: bool) -> list[Spans]:
    from inspector.present.report.tally_lines import failure_lines, tally_lines, verdict_lines

    tally = repetition.tally()
    remarks = failure_lines(tally) + (verdict_lines(tally) if has_ended else [])
    most_outcomes = max(2, (height - _OTHER_LINES) // 2)
    return tally_lines(tally, width, most_outcomes) + ([(), *remarks] if remarks else [])


def _terms_form(terms: _Terms) -> Form[_Terms]:
    when = terms.when.text if terms.when else ""
    budget = "none" if terms.budget == NO_BUDGET else f"{terms.budget:g}"
    fields = [
        FormField("times", "samples", value=str(terms.times), hint="Of each variant."),
        FormField("when", "count when", value=when, hint="tool:NAME, said:REGEX or stop:REASON, joined by &."),
        FormField("budget", "budget", value=budget, hint="The most to spend, in dollars."),
    ]
    return Form("The plan", fields, _read_terms, verb="ok")


def _read_terms(answers: Answers) -> _Terms:
    times = read_integer(answers["times"], "The number of samples")
    if times < 1:
        raise InputError("The number of samples must be at least 1.")
    when = Condition.of_reply(answers["when"]) if answers["when"].strip() else None
    return _Terms(times=times, when=when, budget=read_budget(answers["budget"]))
