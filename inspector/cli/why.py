"""`inspector why`."""

from functools import partial

import click
from msgspec.structs import replace

from inspector.base.errors import InputError, naming
from inspector.cli.destination_options import destination_options
from inspector.cli.experiments import (
    NOT_SENT,
    budget_option,
    insist_on_consent,
    refuse_other_platform,
    request_to_send,
    run_experiment,
    server_tools_option,
    tell_errors,
    tell_rows,
    when_option,
)
from inspector.cli.inputs import Inputs, input_options, request_option
from inspector.cli.output import FAULTY, FINE, say_json_line, say_spans, tell
from inspector.editing.turns import waiting_in
from inspector.experiments.elimination import Conclusion
from inspector.experiments.question import asked_and_replied, behaviour_of
from inspector.live.experiments.budget import DEFAULT_BUDGET
from inspector.live.experiments.inquiry import Inquiry, refuse_simulator
from inspector.live.experiments.sampler import Sampler
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Submission
from inspector.present.report.cause_lines import answer_lines
from inspector.present.report.experiment_lines import account_line, inquiry_rows
from inspector.present.spans import DOT, text_of
from inspector.session.conditions import Condition
from inspector.session.story import Reply, Story


@click.command("why")
@click.argument("file")
@request_option
@when_option
@budget_option
@server_tools_option
@click.option("--json", "as_json", is_flag=True, help="One JSON line.")
@destination_options
@click.option("--force", is_flag=True, help="Sample it even if errors are predicted.")
@input_options
def command(
    file: str,
    number: int | None,
    when: Condition | None,
    budget: float | None,
    allow_server_tools: bool,
    as_json: bool,
    destination: Destination,
    force: bool,
    inputs: Inputs,
) -> int:
    """Find the words that caused a reply, by leaving parts out.

    It samples the request, usually about 100 times. Without --when, it traces what the recorded reply did.
    """
    refuse_simulator(destination)
    refuse_other_platform(inputs, destination)
    sampler = Sampler(destination, budget or DEFAULT_BUDGET, allow_server_tools=allow_server_tools)
    submission, reply = _with_reply(request_to_send(file, number, inputs, to_the_end=when is None).submission)
    subject = f"request {submission.origin.number}"
    with naming(file):
        if when is None:
            if reply is None:
                raise InputError(f"{subject} has no recorded reply: say what to trace, as in --when tool:NAME")
            when = Condition.of_reply(behaviour_of(reply, submission.request))
        inquiry = Inquiry(submission, when, sampler, name=file)
    insist_on_consent(sampler, [inquiry.control])
    tell_errors(inquiry.control.errors)
    if inquiry.control.errors and not force:
        tell(NOT_SENT)
        return FAULTY

    async def steps() -> None:
        tell_rows(inquiry_rows(await inquiry.plan()))
        await inquiry.search.run()

    show = partial(_show, inquiry, subject, as_json=as_json)
    run_experiment(sampler, steps(), lambda: inquiry.done, show, with_account=as_json)
    return FAULTY if inquiry.search.conclusion in (Conclusion.INTERRUPTED, Conclusion.UNDECIDED) else FINE


def _with_reply(submission: Submission) -> tuple[Submission, Reply | None]:
    """The request and the reply that it got. A saved conversation ends in its reply, which is taken off."""
    origin = submission.origin
    waiting = waiting_in(submission.request)
    if waiting and waiting.start and not origin.exchange.accepted:
        asked, reply = asked_and_replied(submission.request, waiting.start)
        return replace(submission, request=asked), reply
    reports = submission.history.reports
    return submission, Story(reports).scene(origin.number).reply if reports else None


def _show(inquiry: Inquiry, subject: str, *, as_json: bool) -> None:
    *lines, conclusion = answer_lines(inquiry.answer, subject)
    if as_json:
        say_json_line(inquiry.published())
        tell(text_of(conclusion).strip())
    else:
        used = account_line(inquiry.sampler.account, with_budget=False)
        for line in (*lines, (*conclusion, DOT, (used, "dim"))):
            say_spans(line, hang=1)
    if inquiry.failure:
        tell(inquiry.failure)
