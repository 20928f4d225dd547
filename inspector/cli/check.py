"""`inspector check`."""

import os
from functools import partial
from itertools import groupby

import click

from inspector.api.wording import request_numbers
from inspector.base.errors import InputError
from inspector.cli.inputs import Inputs, files_argument, input_options, json_option
from inspector.cli.output import FAULTY, FINE, say, say_json, say_json_line, say_spans
from inspector.logs.log import Log
from inspector.present.report.finding_words import check_summary, error_lines, finding_lines
from inspector.rules.engine import errors
from inspector.session.published import findings_of
from inspector.session.recurrence import Recurrences
from inspector.session.session import Session


@click.command("check")
@files_argument
@json_option
@input_options
def command(files: tuple[str, ...], as_json: bool, inputs: Inputs) -> int:
    """Find what the API would reject, what wastes money, and where a run went wrong.

    A FILE may also hold an error of the API, or be its text. That is explained by the rule that has its words.
    """
    return inputs.each(files, partial(_check, as_json=as_json), with_cache=False, with_labels=False)


def _check(log: Log, session: Session, as_json: bool) -> int:
    try:
        return _list_each(log, session) if as_json else _show_once(log, session)
    except InputError as problem:
        from inspector.rules.error_wordings import explain_error, unreadable

        is_quoted = " " in log.name and not os.path.lexists(log.name)
        error = explain_error(log.name if is_quoted else log.unread_text)
        if error is None:
            raise unreadable(problem, log.unread_text) from None
    if as_json:
        say_json_line({"file": log.name, "api_message": error.words, "rules": [rule.name for rule, _ in error.causes]})
    else:
        for line in error_lines(error):
            say_spans(line)
    return FAULTY


def _read_whole(log: Log, session: Session) -> None:
    """Analyses all of a log before any of it is shown, since only a later request tells that a pause was resumed."""
    for exchange in log.read():
        session.add(exchange)


def _list_each(log: Log, session: Session) -> int:
    try:
        _read_whole(log, session)
    finally:  # what came before an unreadable part is still worth having
        for report in session.reports:
            say_json(log.name, report.number, {"findings": findings_of(report.findings)})
    return _status(session)


def _show_once(log: Log, session: Session) -> int:
    recurrences = Recurrences()
    try:
        _read_whole(log, session)
    finally:
        for report in session.reports:
            recurrences.add(report.number, report.request, report.findings)
        _show(recurrences, log)
    findings = [recurrence.finding for recurrence in recurrences.all]
    say(f"{log.name}: {check_summary(findings, session.reports)}")
    return _status(session)


def _show(recurrences: Recurrences, log: Log) -> None:
    for numbers, together in groupby(recurrences.all, lambda recurrence: recurrence.requests):
        say(log.name if log.is_authored else f"{log.name}, {request_numbers(numbers)}")
        for recurrence in together:
            for line in finding_lines(recurrence.finding):
                say_spans(line, hang=2)


def _status(session: Session) -> int:
    if any(errors(report.findings) for report in session.reports):
        return FAULTY
    return FINE
