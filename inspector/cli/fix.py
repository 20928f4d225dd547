import sys
from functools import partial

import click

from inspector.api.jsontext import escape_unprintable
from inspector.api.path import spell
from inspector.api.secrets import hide_keys, hide_tokens
from inspector.cli.inputs import Inputs, input_options, request_option
from inspector.cli.output import FAULTY, FINE, tell
from inspector.editing.saving import text_of
from inspector.rules.engine import check_unlogged, errors
from inspector.rules.fixing import repair_all
from inspector.rules.rule import GLYPHS
from inspector.session.effect import Baseline


@click.command("fix")
@click.argument("file")
@request_option
@input_options
def command(file: str, number: int | None, inputs: Inputs) -> int:
    """Print the request with every mechanical repair applied."""
    log, session, report = inputs.pick(file, number)
    request = report.exact_request(log.name)
    baseline = Baseline(request, report.number, session.origins, valid=not errors(report.findings))
    repaired = repair_all(request, partial(check_unlogged, origins=baseline.origins, ignore=inputs.ignore))
    # A pipe gets the user's own bytes back. A screen gets no credentials and no escape sequences.
    if sys.stdout.isatty():
        sys.stdout.write(hide_keys(escape_unprintable(text_of(hide_tokens(repaired.request), log.document))))
    else:
        sys.stdout.write(text_of(repaired.request, log.document))
    for step in repaired.steps:
        tell(f"fixed {step}")
    left = [finding for finding in repaired.findings if finding.severity != "note"]
    for finding in left:
        tell(f"left  {GLYPHS[finding.severity]} {spell(finding.path) or 'request'}: {finding.message}")
    if not left and not repaired.steps:
        tell("nothing to fix")
    return FAULTY if errors(left) else FINE
