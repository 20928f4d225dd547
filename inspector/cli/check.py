from collections import Counter
from functools import partial

import click

from inspector.api.path import spell
from inspector.api.wording import plural
from inspector.cli.inputs import Inputs, files_argument, input_options, json_option
from inspector.cli.output import COLOURS, FAULTY, FINE, say, say_json
from inspector.logs.log import Log
from inspector.rules.engine import errors
from inspector.rules.rule import GLYPHS, Finding
from inspector.session.results import findings_of
from inspector.session.session import Session


@click.command("check")
@files_argument
@json_option
@input_options
def command(files: tuple[str, ...], as_json: bool, inputs: Inputs) -> int:
    """Find what the API would reject, and what wastes money."""
    return inputs.each(files, partial(_show, as_json))


def _show(as_json: bool, log: Log, session: Session) -> int:
    seen: dict[tuple[object, ...], str] = {}
    for report in session.read(log):
        if as_json:
            say_json(log.name, report.number, {"findings": findings_of(report.findings)})
            continue
        # A log repeats its history, and with it the findings: each is shown once per conversation.
        keyed = {(report.conversation, x.rule, x.path, x.message): x for x in report.findings}
        fresh = [finding for key, finding in keyed.items() if key not in seen or finding.severity == "error"]
        seen |= {key: finding.severity for key, finding in keyed.items()}
        if fresh:
            say(log.name if log.is_authored else f"{log.name}, request {report.number}")
        for finding in fresh:
            _show_finding(finding)
    if not as_json:
        counts = Counter(seen.values())
        found = ", ".join(plural(counts[severity], severity) for severity in GLYPHS if counts[severity])
        guessed = sum(report.exchange.approximate for report in session.reports)
        unchecked = f" ({guessed:,} only approximate, so not checked)" if guessed else ""
        say(f"{log.name}: {found or 'no findings'} in {plural(len(session.reports), 'request')}{unchecked}")
    return FAULTY if any(errors(report.findings) for report in session.reports) else FINE


def _show_finding(finding: Finding) -> None:
    say(f"  {GLYPHS[finding.severity]} {spell(finding.path) or 'request'}", COLOURS[finding.severity], end="")
    say(f"  {finding.message}", end="")
    say(f"  [{finding.rule.name}]", dim=True)
    if finding.api_message:
        say(f"    API: {finding.api_message}{f' ({finding.error_code})' if finding.error_code else ''}", dim=True)
    if finding.fix:
        say(f"    fix: {finding.fix.label}", "green")
