"""The key that asks why the model made a call or gave a reply, and marks the words that caused it."""

import asyncio
from typing import TYPE_CHECKING, NamedTuple

from inspector.api.path import REPLY, Path, block_number, index_in, spell
from inspector.api.request import Request
from inspector.api.wording import excerpt
from inspector.base.errors import InputError
from inspector.editing.forms.form import Answers, Form, FormField
from inspector.editing.turns import sendable
from inspector.live.experiments.budget import DEFAULT_BUDGET, NO_BUDGET, read_budget
from inspector.live.send.dispatch import Submission
from inspector.present.spans import Spans
from inspector.session.conditions import Condition
from inspector.session.story import Reply
from inspector.tui.controller import Controller, flow
from inspector.tui.keys import REPEAT_KEY, RERUN_KEY
from inspector.tui.screens.dialogs import Choose

if TYPE_CHECKING:
    from inspector.causes.suspects import Suspect
    from inspector.live.experiments.inquiry import Inquiry

_CHANGE_KEY = "e"


class _Question(NamedTuple):
    subject: str
    request: Request
    reply: Reply | None


class _Terms(NamedTuple):
    when: Condition
    budget: float = DEFAULT_BUDGET


class WhyController(Controller):
    NAME = "why"

    @flow
    async def action_ask(self) -> None:
        from inspector.causes.question import behaviour_of  # the start does without these
        from inspector.live.experiments.inquiry import refuse_simulator

        refuse_simulator(self.host.destination)
        question = self._question()
        terms: _Terms | None
        if question.reply:
            terms = _Terms(Condition.of_reply(behaviour_of(question.reply, question.request)))
        else:
            terms = await self.fill_in(_terms_form("", DEFAULT_BUDGET))
        while terms and await self._inquire(question, terms) == _CHANGE_KEY:
            terms = await self.fill_in(_terms_form(terms.when.text, terms.budget)) or terms

    def _question(self) -> _Question:
        """About the call or the model's turn under the cursor, or else about the newest reply."""
        from inspector.causes.question import asked_and_replied

        view = self.view
        is_on_a_reply = self.cursor[:1] == REPLY or view.request.get(*self.cursor[:2], "role") == "assistant"
        path = self.cursor if is_on_a_reply else view.reply_path
        index = index_in("messages", path)
        if index is not None:
            request, reply = asked_and_replied(view.request, index)
            return _Question(spell(path[:2]), request, _call_at(path, view.request.get(*path[:4])) or reply)
        request = sendable(self.workspace.draft)
        if not request.messages:
            raise InputError("There is nothing to ask about yet. `i` types the first turn.")
        recorded = Reply.of(view.report.exchange.response)
        number = block_number(path)
        if recorded and number is not None and number < len(recorded.content):
            recorded = _call_at(path, recorded.content[number]) or recorded
        return _Question("the draft" if view.effect else f"request {view.report.number}", request, recorded)

    async def _inquire(self, question: _Question, terms: _Terms) -> str | None:
        from inspector.live.experiments.inquiry import Inquiry
        from inspector.live.experiments.sampler import Sampler
        from inspector.present.report.cause_lines import answer_lines
        from inspector.tui.screens.experiment_dialog import ExperimentDialog

        workspace = self.workspace
        submission = Submission(question.request, workspace.report, workspace.history, workspace.check)
        sampler = Sampler(self.host.destination, terms.budget)
        self.say("Making a plan…", "dim")
        inquiry = await asyncio.to_thread(Inquiry, submission, terms.when, sampler)
        plan = await inquiry.plan()
        self.say("")

        def findings(width: int, has_ended: bool) -> list[Spans]:
            failure = [(), ((inquiry.failure, "error"),)] if inquiry.failure else []
            return [*answer_lines(inquiry.answer, question.subject), *failure]

        dialog = ExperimentDialog(
            "Why this reply?",
            sampler,
            [inquiry.control],
            plan=plan,
            run=inquiry.search.run,
            findings=findings,
            offers_before={_CHANGE_KEY: "change the plan"},
            offers_after={_CHANGE_KEY: "plan another run"},
        )
        answer = await self.ask(dialog)
        self.say(sampler.log_note, "dim")
        if answer is None:
            await self._mark_a_cause(inquiry, question)
        return answer

    async def _mark_a_cause(self, inquiry: "Inquiry", question: _Question) -> None:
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


def _call_at(path: Path, block: object) -> Reply | None:
    """A reply of only that block, if the path is a block's and it is a call."""
    alone = Reply([block])
    return alone if block_number(path) is not None and alone.calls else None


def _cause_line(suspect: "Suspect") -> Spans:
    return (f"{spell(suspect.first.block)}  ", "name"), (excerpt(suspect.text, 44), "")


def _terms_form(when: str, budget: float) -> Form[_Terms]:
    limit = "none" if budget == NO_BUDGET else f"{budget:g}"
    fields = [
        FormField("when", "trace when", value=when, hint="tool:NAME, said:REGEX or stop:REASON, joined by &."),
        FormField("budget", "budget", value=limit, hint="The most to spend, in dollars."),
    ]
    return Form("What to trace", fields, _read_terms, verb="ok")


def _read_terms(answers: Answers) -> _Terms:
    return _Terms(Condition.of_reply(answers["when"]), read_budget(answers["budget"]))
