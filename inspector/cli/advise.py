"""`inspector advise`."""

import sys
from functools import partial

import click

from inspector.advice.adviser import Advice, Adviser
from inspector.advice.remedies import REMEDIES
from inspector.api.path import spell_place
from inspector.base.errors import InputError
from inspector.cli.inputs import Inputs, files_argument, input_options
from inspector.cli.output import FINE, complain, say, say_json_line, say_spans
from inspector.cli.progress import showing_progress
from inspector.logs.formats.native import line_for
from inspector.logs.log import Log
from inspector.present.remedies.advice_page import advice_page, heading_of
from inspector.present.remedies.remedy_sentences import result_of
from inspector.session.session import Session

_BEST = "best"
_NAMES = ", ".join(remedy.name for remedy in REMEDIES)


@click.command("advise", epilog=f"The remedies: {_NAMES}.")
@files_argument
@click.option(
    "--apply",
    "applied",
    metavar="REMEDY",
    help=f"Print the log as that remedy rewrites it. Join several with +, or say {_BEST}.",
)
@click.option("--json", "as_json", is_flag=True, help="One JSON line per remedy, best first.")
@input_options
def command(files: tuple[str, ...], applied: str | None, as_json: bool, inputs: Inputs) -> int:
    """Replay a log with each remedy, and say what it would have saved."""
    if applied is None:
        return inputs.each(files, partial(_advise, as_json), verdicts_only=True)
    if len(files) > 1:
        raise click.UsageError("--apply prints one log, so it takes one file.")
    names = None if applied == _BEST else _names_in(applied)
    return inputs.each(files, partial(_apply, names), verdicts_only=True)


def _names_in(text: str) -> set[str]:
    names = {name.strip() for name in text.replace(",", "+").split("+")}
    if unknown := names - {remedy.name for remedy in REMEDIES}:
        raise click.UsageError(f"There is no remedy {min(unknown)!r}. Choose from {_NAMES}, or {_BEST}.")
    return names


def _advise(as_json: bool, log: Log, session: Session) -> int:
    adviser = Adviser(list(session.read(log)), session.ignore)
    with showing_progress("Trying the remedies", lambda: adviser.progress):
        found = adviser.advise()
    if as_json:
        for advice in found:
            say_json_line(result_of(log.name, advice))
        return FINE
    say(heading_of(log.name, adviser, found))
    for line in advice_page(adviser, found):
        say_spans(line)
    return FINE


def _chosen(adviser: Adviser, names: set[str] | None, file: str) -> Advice:
    if names is None:
        found = adviser.advise()
        if not found:
            raise InputError("no remedy pays on this log", file=file)
        return found[0]
    advice = adviser.tried([remedy for remedy in adviser.remedies if remedy.name in names])
    if advice is None:
        raise InputError("that remedy finds nothing to change safely, for this client, model and platform", file=file)
    return advice


def _apply(names: set[str] | None, log: Log, session: Session) -> int:
    adviser = Adviser(list(session.read(log)), session.ignore)
    with showing_progress("Rewriting the log", lambda: adviser.progress):
        advice = _chosen(adviser, names, log.name)
    if advice.error:
        number, finding = advice.error
        place = spell_place(finding.path)
        cause = f"{advice.applied.name} would add an error to request {number}, at {place}: {finding.message}"
        raise InputError(cause, file=log.name)
    if not advice.pays:
        complain(f"{log.name}: {advice.applied.name} does not pay on this log")
    sys.stdout.flush()
    for exchange in advice.priced_log():
        sys.stdout.buffer.write(line_for(exchange))
    return FINE
