"""What `send` and `why` share: the request that they send, their options and plan for samples, and how they end."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import click
from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.request import BETA_KEYS, Request
from inspector.base.errors import InputError
from inspector.cli.inputs import Inputs
from inspector.cli.output import tell
from inspector.cli.progress import showing_progress
from inspector.live.experiments.budget import read_budget
from inspector.live.experiments.sampler import Sampler
from inspector.live.experiments.variants import Variant
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Submission
from inspector.present.report.experiment_lines import account_line, hindrance_line, objection_line
from inspector.present.report.finding_words import finding_place
from inspector.rules.rule import Finding
from inspector.session.checking import draft_findings
from inspector.session.conditions import Condition
from inspector.session.report import Report

NOT_SENT = "Not sent. Run `inspector fix`, or check the prediction with --force."

when_option = click.option(
    "--when",
    type=Condition.of_reply,
    metavar="CONDITION",
    help="What to count: tool:NAME, said:REGEX or stop:REASON, joined by &.",
)
budget_option = click.option(
    "--budget", type=read_budget, metavar="USD", help="The most that the samples may cost, or `none`. Default: 1."
)
server_tools_option = click.option(
    "--allow-server-tools", is_flag=True, help="Sample it although the server would run tools each time."
)


class RequestToSend(NamedTuple):
    """A request to send, and where it is from."""

    file: str
    submission: Submission
    after: Report | None  # the logged request that a send of it follows


def refuse_other_platform(inputs: Inputs, destination: Destination) -> None:
    platform = inputs.defaults.platform
    if platform not in (None, "anthropic") and not destination.via:
        raise click.UsageError(f"--platform says where a file is from. To send there, give --via {platform}.")


def request_to_send(file: str, number: int | None, inputs: Inputs, *, to_the_end: bool = False) -> RequestToSend:
    """A request of a file, as the options want it sent."""
    wanted = inputs.defaults
    as_written = replace(inputs, defaults=Envelope(platform=wanted.platform))
    log, session, report = as_written.pick(file, number, to_the_end=to_the_end)
    submission = Submission(
        request=_as_wanted(report.exact_request(log.name), wanted),
        origin=report,
        history=session.restarted() if log.is_authored else session,  # what was never sent has cached nothing
        check=partial(
            draft_findings, origins=session.origins, ignore=inputs.ignore, source=report, replies=session.replies
        ),
        api_version=wanted.api_version,
    )
    return RequestToSend(file, submission, after=None if log.is_authored else report)


def _as_wanted(request: Request, wanted: Envelope) -> Request:
    """The request with the options' model, and their betas beside its own. `--beta ""` takes all betas away."""
    if wanted.model:
        request = request.set(("model",), wanted.model)
    if wanted.betas:
        return request.with_betas(wanted.betas)
    if wanted.betas is not None:
        return replace(request.drop(*BETA_KEYS), envelope=replace(request.envelope, betas=()))
    return request


def tell_errors(errors: Iterable[Finding]) -> None:
    for finding in errors:
        tell(f"{finding_place(finding)}  {finding.message}  [{finding.rule.name}]")


def tell_rows(rows: Iterable[tuple[str, str]]) -> None:
    for name, value in rows:
        tell(f"{name:<9} {value}")


def insist_on_consent(sampler: Sampler, variants: Sequence[Variant]) -> None:
    """Raises `InputError` for a variant that is refused, with the option that says otherwise."""
    for variant in variants:
        if objection := sampler.objection_to(variant):
            advice = "Give its price in your models.toml, or go without with --budget none."
            if objection.unbounded:
                advice = "To sample it all the same, give --allow-server-tools."
            raise InputError(f"{objection_line(objection)} {advice}", file=variant.name)


def run_experiment(
    sampler: Sampler,
    steps: Coroutine[Any, Any, object],
    done: Callable[[], float],
    show: Callable[[], None],
    *,
    with_account: bool = True,
) -> None:
    """Runs the steps under a progress bar, and then shows what is known, also after Ctrl-C."""
    try:
        with showing_progress("Sampling", done):
            asyncio.run(steps)
    except KeyboardInterrupt:
        _conclude(sampler, show, with_account)
        raise
    _conclude(sampler, show, with_account)


def _conclude(sampler: Sampler, show: Callable[[], None], with_account: bool) -> None:
    show()
    used = account_line(sampler.account) if with_account else ""
    for line in filter(None, (hindrance_line(sampler.account), used, sampler.log_note)):
        tell(line)
