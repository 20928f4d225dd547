"""The options that say what a file does not, and reading files for a command."""

import gc
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import wraps
from pathlib import Path
from typing import Any

import click
from msgspec import Struct

from inspector.api.envelope import PLATFORMS, Envelope, beta_list
from inspector.api.models import load_catalog
from inspector.api.wording import plural
from inspector.base.errors import InputError
from inspector.cli.output import FINE, UNREADABLE, complain
from inspector.cli.progress import showing_progress
from inspector.logs.claude_code.locations import find_session
from inspector.logs.log import Log
from inspector.rules.registry import rule_named
from inspector.session.report import Report
from inspector.session.session import Session

files_argument = click.argument("files", nargs=-1, required=True, metavar="FILE...")
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON line per request.")
request_option = click.option("--request", "number", type=int, metavar="N", help="Which request. Default: the last.")


def _rule_names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> frozenset[str]:
    names = beta_list(list(given)) or ()  # they are listed as betas are
    return frozenset(rule_named(name).name for name in names)


ignore_option = click.option(
    "--ignore", multiple=True, metavar="RULE", callback=_rule_names, help="Silence a rule; repeat it, or use commas."
)


class Inputs(Struct, frozen=True):
    defaults: Envelope = Envelope()
    ignore: frozenset[str] = frozenset()
    models: tuple[str, ...] = ()  # each that was named; the last is the default

    def open(self, name: str, *, followed: bool = False) -> Log:
        """The log that `name` stands for: a file or a folder, `-`, or the id or start of a Claude Code session."""
        if name != "-" and not os.path.lexists(name):
            name = str(find_session(name) or name)
        return Log(name, self.defaults, followed=followed)

    def each(self, files: Iterable[str], show: Callable[[Log, Session], int], **session_options: bool) -> int:
        """Runs `show` on each file with a new session, going on past unreadable ones. Returns the worst status."""
        statuses: list[int] = []
        for name in files:
            if statuses:
                gc.collect(generation=0)  # frees the file before, where the collector is otherwise off
            statuses.append(self._show_file(name, show, Session(self.ignore, **session_options)))
        return max(statuses, default=FINE)

    def _show_file(self, name: str, show: Callable[[Log, Session], int], session: Session) -> int:
        remarks = []
        try:
            log = self.open(name)
        except InputError as error:
            complain(error)
            return UNREADABLE
        try:
            with _showing_progress_of(log):
                status = show(log, session)
        except InputError as error:
            remarks.append(str(error))
            status = UNREADABLE
        for remark in dict.fromkeys(remarks + log.remarks):  # the error may be the first of the log's problems
            complain(remark)
        if log.problems:
            return UNREADABLE
        return status

    def pick(self, name: str, number: int | None, *, to_the_end: bool = False) -> tuple[Log, Session, Report]:
        """One request of a file, with the session up to it, or `to_the_end`."""
        log = self.open(name)
        session = Session(self.ignore)
        with _showing_progress_of(log):
            for report in session.read(log):
                if report.number == number and not to_the_end:
                    break
        for remark in log.remarks:
            complain(remark)
        return log, session, session.reports[-1] if number is None else report_numbered(number, session, name)


def report_numbered(number: int, session: Session, file: str) -> Report:
    """The report that `--request` names."""
    if not 1 <= number <= len(session.reports):
        held = plural(len(session.reports), "request")
        raise InputError(f"there is no request {number}: it holds {held}, counted from 1", file=file)
    return session.reports[number - 1]


def _showing_progress_of(log: Log) -> AbstractContextManager[None]:
    return showing_progress(f"Reading {Path(log.name).name}", lambda: log.done)


def input_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options, and passes them on as one `inputs` argument."""

    @click.option("--model", multiple=True, help="The model, where the file names none. `send` uses each one given.")
    @click.option("--beta", multiple=True, help='A beta that was sent; repeat it, or give "" for none.')
    @click.option("--platform", type=click.Choice(PLATFORMS), metavar="NAME", help=f"{', '.join(PLATFORMS)}.")
    @click.option("--api-version", metavar="DATE", help="The anthropic-version that was sent.")
    @ignore_option
    @wraps(command)
    def with_inputs(
        model: tuple[str, ...],
        beta: tuple[str, ...],
        platform: str | None,
        api_version: str | None,
        ignore: frozenset[str],
        **rest: Any,
    ) -> int:
        load_catalog()  # a broken model table is reported once, not for each file
        betas = beta_list(list(beta)) if beta else None
        defaults = Envelope(betas=betas, api_version=api_version, platform=platform, model=model[-1] if model else None)
        return command(inputs=Inputs(defaults=defaults, ignore=ignore, models=model), **rest)

    return with_inputs
