"""`inspector fix`."""

import sys
from functools import partial

import click

from inspector.api.request import Request
from inspector.api.secrets import hide_keys_in_json, hide_tokens
from inspector.base.jsontext import escape_unprintable
from inspector.cli.inputs import Inputs, input_options, request_option
from inspector.cli.output import FAULTY, FINE, tell
from inspector.editing.saving import standalone, text_of
from inspector.logs.log import Document
from inspector.present.report.finding_words import finding_place, step_line
from inspector.rules.engine import errors
from inspector.rules.fixing import Fixed, fix_all
from inspector.session.checking import draft_findings
from inspector.session.effect import Baseline


@click.command("fix")
@click.argument("file")
@click.option("--unsafe-fixes", "unsafe", is_flag=True, help="Apply the suggestions too, which may change the meaning.")
@request_option
@input_options
def command(file: str, number: int | None, inputs: Inputs, unsafe: bool) -> int:
    """Print the request with every fix applied that keeps its meaning."""
    log, session, report = inputs.pick(file, number)
    request = report.exact_request(log.name)
    baseline = Baseline(request, report.number, session.origins, valid=not errors(report.findings))
    check = partial(
        draft_findings, origins=baseline.origins, ignore=inputs.ignore, source=report, replies=session.replies
    )
    fixed = fix_all(request, check, unsafe=unsafe)
    _print(fixed.request, log.document)
    for step in fixed.steps:
        tell(f"{'fixed' if step.fix.safe else 'guessed'} {step_line(step)}")
    left = [finding for finding in fixed.findings if finding.severity != "note"]
    for finding in left:
        tell(f"left  {finding_place(finding)}: {finding.message}")
    if left and not unsafe:
        _tell_suggestions(fix_all(fixed.request, check, unsafe=True))
    if not left and not fixed.steps:
        tell("nothing to fix")
    if errors(left):
        return FAULTY
    return FINE


def _tell_suggestions(further: Fixed) -> None:
    if further.steps:
        tell("--unsafe-fixes would also do this, which may change the meaning:")
    for step in further.steps:
        tell(f"  {step_line(step)}")


def _print(request: Request, document: Document | None) -> None:
    """Prints the request.

    A pipe gets the user's own bytes back. A screen gets no credentials and no escape sequences.
    """
    if document is None:
        request = standalone(request)
    if sys.stdout.isatty():
        sys.stdout.write(hide_keys_in_json(escape_unprintable(text_of(hide_tokens(request), document))))
        return
    encoding = document.encoding if document else "utf-8"
    sys.stdout.buffer.write(text_of(request, document).encode(encoding))
