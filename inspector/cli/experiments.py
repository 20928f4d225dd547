"""What the commands that draw samples share: their options, their plan, and how they end."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any

import click

from inspector.base.errors import InputError
from inspector.cli.output import tell
from inspector.cli.progress import showing_progress
from inspector.live.experiments.budget import read_budget
from inspector.live.experiments.sampler import Sampler
from inspector.live.experiments.variants import Variant
from inspector.present.report.finding_words import finding_place
from inspector.rules.rule import Finding
from inspector.session.conditions import Condition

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


def tell_errors(errors: Iterable[Finding]) -> None:
    for finding in errors:
        tell(f"{finding_place(finding)}  {finding.message}  [{finding.rule.name}]")


def tell_rows(rows: Iterable[tuple[str, str]]) -> None:
    for name, value in rows:
        tell(f"{name:<9} {value}")


def insist_on_consent(sampler: Sampler, variants: Sequence[Variant]) -> None:
    """Raises `InputError` for a variant that is refused, with the option that says otherwise."""
    for variant in variants:
        if reason := sampler.refusal(variant):
            advice = "Give its price in your models.toml, or go without with --budget none."
            if variant.server_tools and not sampler.allow_server_tools:
                advice = "To sample it all the same, give --allow-server-tools."
            raise InputError(f"{reason} {advice}", file=variant.name)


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
    for line in filter(None, (sampler.hindrance, sampler.account if with_account else "", sampler.log_note)):
        tell(line)
