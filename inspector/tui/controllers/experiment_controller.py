"""The keys that draw many samples: of the draft beside its original, and to find the words that caused a reply.

The experiments and their dialogs are imported when one is asked for, which keeps the start quick.
"""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from inspector.api.path import spell
from inspector.api.wording import excerpt
from inspector.base.errors import InputError
from inspector.editing.experiment_subjects import Question, question_at, recorded_call, requests_to_repeat
from inspector.editing.forms.form import Answers, Form, FormField, read_integer
from inspector.experiments.plans import NO_BUDGET
from inspector.live.experiments.budget import DEFAULT_BUDGET, read_budget
from inspector.present.spans import Spans
from inspector.session.conditions import Condition
from inspector.tui.controller import Controller, flow
from inspector.tui.keys import REPEAT_KEY, RERUN_KEY
from inspector.tui.screens.dialogs import Choose

if TYPE_CHECKING:
    from inspector.experiments.suspects import Suspect
    from inspector.live.experiments.inquiry import Inquiry
    from inspector.live.experiments.repeating import Repetition
    from inspector.live.experiments.sampler import Sampler
    from inspector.tui.screens.experiment_dialog import ExperimentDialog

_USUAL_SAMPLES = 10  # enough to tell "mostly" from "rarely"
_OTHER_LINES = 16  # of the screen, beside the outcomes: the frame, the sums and the verdict


class _Terms(NamedTuple):
    when: Condition | None
    budget: float = DEFAULT_BUDGET
    times: int = _USUAL_SAMPLES


class ExperimentController(Controller):
    NAME = "experiment"

    async def _run(self, dialog: "ExperimentDialog", sampler: "Sampler") -> bool:
        """Shows an experiment from its plan to its end. Gives True if the user wants to change the plan."""
        self.say("")
        changes_plan = await self.ask(dialog)
        self.say(sampler.log_note, "dim")
        return bool(changes_plan)

    async def _ask_for_terms(self, form: Form[_Terms]) -> _Terms | None:
        from inspector.tui.screens.form_dialog import FormDialog

        return await self.ask(FormDialog(form, why_not_saved="a plan is no part of the request: enter accepts it"))

    # Repeating

    @flow
    async def action_repeat(self) -> None:
        terms = _Terms(when=recorded_call(self.workspace.report))
        while await self._repeat(terms):
            terms = await self._ask_for_terms(_repeat_form(terms)) or terms

    async def _repeat(self, terms: _Terms) -> bool:
        from inspector.live.experiments.repeating import Repetition
        from inspector.live.experiments.sampler import Sampler
        from inspector.present.report.experiment_lines import repetition_rows
        from inspector.tui.screens.experiment_dialog import ExperimentDialog

        sampler = Sampler(self.host.destination, terms.budget)
        requests = requests_to_repeat(self.workspace)
        variants = [sampler.variant(name, self.submission(request)) for name, request in requests.items()]
        repetition = Repetition(sampler, variants, terms.times, terms.when)
        self.say("Loading the SDK…", "dim")
        dialog = ExperimentDialog(
            "The draft against its original" if len(variants) > 1 else "Repeat the request",
            sampler,
            variants,
            plan=repetition_rows(await repetition.plan()),
            run=repetition.run,
            findings=partial(_tally, repetition, self.app.size.height),
        )
        return await self._run(dialog, sampler)

    # Asking why

    @flow
    async def action_why(self) -> None:
        from inspector.experiments.question import behaviour_of
        from inspector.live.experiments.inquiry import refuse_simulator

        refuse_simulator(self.host.destination)
        question = question_at(self.workspace, self.view, self.cursor)
        terms: _Terms | None
        if question.reply:
            terms = _Terms(Condition.of_reply(behaviour_of(question.reply, question.request)))
        else:
            terms = await self._ask_for_terms(_why_form(_Terms(when=None)))
        while terms and await self._inquire(question, terms):
            terms = await self._ask_for_terms(_why_form(terms)) or terms

    async def _inquire(self, question: Question, terms: _Terms) -> bool:
        from inspector.live.experiments.inquiry import Inquiry
        from inspector.live.experiments.sampler import Sampler
        from inspector.present.report.cause_lines import answer_lines
        from inspector.present.report.experiment_lines import inquiry_rows
        from inspector.tui.screens.experiment_dialog import ExperimentDialog

        assert terms.when  # its form takes no empty one
        sampler = Sampler(self.host.destination, terms.budget)
        self.say("Making a plan…", "dim")
        inquiry = await asyncio.to_thread(Inquiry, self.submission(question.request), terms.when, sampler)

        def findings(width: int, has_ended: bool) -> list[Spans]:
            failure = [(), ((inquiry.failure, "error"),)] if inquiry.failure else []
            return [*answer_lines(inquiry.answer, question.subject), *failure]

        plan = inquiry_rows(await inquiry.plan())
        dialog = ExperimentDialog(
            "Why this reply?", sampler, [inquiry.control], plan=plan, run=inquiry.search.run, findings=findings
        )
        changes_plan = await self._run(dialog, sampler)
        if not changes_plan:
            await self._mark_a_cause(inquiry, question)
        return changes_plan

    async def _mark_a_cause(self, inquiry: "Inquiry", question: Question) -> None:
        """Goes to the cause and marks its words. Of several, the user chooses."""
        causes = [suspect for cause in inquiry.search.causes for suspect in inquiry.answer.suspects_of(cause)]
        chosen = causes[0] if causes else None
        if len(causes) > 1:
            chosen = await self.ask(Choose("Show which cause?", causes, _cause_line))
        if chosen:
            self.host.travel(None)
            self.rows.needle = chosen.text
            self.rows.go_to(chosen.first.block, opened=True)
            is_newest = len(question.request.messages) == len(self.workspace.report.request.messages)
            retry = f"`{REPEAT_KEY}` compares the edit with this" if is_newest else f"`{RERUN_KEY}` reruns from here"
            self.say(f"This is the cause. `e` edits it, and {retry}.")


def _cause_line(suspect: "Suspect") -> Spans:
    return (f"{spell(suspect.first.block)}  ", "name"), (excerpt(suspect.text, 44), "")


def _tally(repetition: "Repetition", height: int, width: int, has_ended: bool) -> list[Spans]:
    from inspector.present.report.tally_lines import failure_lines, tally_lines, verdict_lines

    tally = repetition.tally()
    remarks = failure_lines(tally) + (verdict_lines(tally) if has_ended else [])
    most_outcomes = max(2, (height - _OTHER_LINES) // 2)
    return tally_lines(tally, width, most_outcomes) + ([(), *remarks] if remarks else [])


# The forms that change a plan


def _repeat_form(terms: _Terms) -> Form[_Terms]:
    def read(answers: Answers) -> _Terms:
        times = read_integer(answers["times"], "The number of samples")
        if times < 1:
            raise InputError("The number of samples must be at least 1.")
        when = Condition.of_reply(answers["when"]) if answers["when"].strip() else None
        return _Terms(when=when, budget=read_budget(answers["budget"]), times=times)

    samples = FormField("times", "samples", value=str(terms.times), hint="Of each variant.")
    return Form("The plan", [samples, *_shared_fields(terms, "count when")], read, verb="ok")


def _why_form(terms: _Terms) -> Form[_Terms]:
    def read(answers: Answers) -> _Terms:
        return _Terms(when=Condition.of_reply(answers["when"]), budget=read_budget(answers["budget"]))

    return Form("What to trace", _shared_fields(terms, "trace when"), read, verb="ok")


def _shared_fields(terms: _Terms, when_label: str) -> list[FormField]:
    when = terms.when.text if terms.when else ""
    budget = "none" if terms.budget == NO_BUDGET else f"{terms.budget:g}"
    return [
        FormField("when", when_label, value=when, hint="tool:NAME, said:REGEX or stop:REASON, joined by &."),
        FormField("budget", "budget", value=budget, hint="The most to spend, in dollars."),
    ]
