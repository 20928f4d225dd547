"""`inspector redact`."""

import sys

import click

from inspector.cli.inputs import Inputs, input_options
from inspector.cli.output import FINE, tell
from inspector.logs.log import Log
from inspector.present.redaction_summary import redaction_lines
from inspector.redaction.redactor import redact
from inspector.session.session import Session


@click.command("redact")
@click.argument("file")
@click.option("--tool-names", "hide_tool_names", is_flag=True, help="Replace the names of tools and MCP servers too.")
@input_options
def command(file: str, hide_tool_names: bool, inputs: Inputs) -> int:
    """Print the log without its content, for a bug report."""

    def show(log: Log, session: Session) -> int:
        reports = session.read(log)
        redaction = redact(reports, sys.stdout.buffer.write, hide_tool_names=hide_tool_names, ignore=inputs.ignore)
        for line in redaction_lines(redaction, option="--tool-names"):
            tell(line)
        return FINE

    return inputs.each([file], show)
