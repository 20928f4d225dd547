import asyncio
import sys

import click

from inspector.api.message import Block
from inspector.api.path import spell
from inspector.cli.inputs import Inputs, base_url_option, input_options, request_option
from inspector.cli.output import FAULTY, FINE, say, tell
from inspector.editing.outgoing import outgoing, streamed
from inspector.live.call import Call
from inspector.live.journal import log_sent
from inspector.live.preview import cost_line, terms
from inspector.present.answer import answer_lines
from inspector.present.pieces import describe
from inspector.rules.engine import check_unlogged, errors


@click.command("send")
@click.argument("file")
@request_option
@base_url_option
@click.option("--force", is_flag=True, help="Send it even if errors are predicted.")
@input_options
def command(file: str, number: int | None, base_url: str | None, force: bool, inputs: Inputs) -> int:
    """Send a request and stream the reply."""
    log, session, report = inputs.pick(file, number)
    request = streamed(outgoing(report.exact_request(log.name)))
    predicted = errors(check_unlogged(request, session.origins, inputs.ignore))
    for finding in predicted:
        tell(f"✖ {spell(finding.path) or 'request'}  {finding.message}  [{finding.rule.name}]")
    if predicted and not force:
        tell("Not sent. Repair it with `inspector fix`, or check the prediction with --force.")
        return FAULTY

    from inspector.live.sender import Sender

    sender = Sender(base_url)
    call, endpoint, after = sender.prepare(request), sender.endpoint(request), None if log.is_authored else report
    session = session if after else session.restarted()
    for name, value in (
        terms(endpoint, request) | {"cost": cost_line(request, session.forecast(call.request))}
    ).items():
        tell(f"{name:<9} {value}")
    printer = _Printer(call)
    cancelled = True
    try:
        asyncio.run(sender.send(call, printer.show))
        cancelled = False
    finally:  # also on Ctrl-C or a closed pipe
        exchange = call.exchange(cancelled=cancelled)
        logged = log_sent(exchange, endpoint)
        printer.show(ended=True)
    for line in (*answer_lines(session.add(exchange, after)), logged):
        tell(line)
    return FAULTY if exchange.refused or exchange.failure else FINE


class _Printer:
    """Prints what is new in the reply. A call's input waits until its block is complete."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._block = self._written = 0

    def show(self, *, ended: bool = False) -> None:
        content = self._call.exchange().content
        for value in content[self._block :]:
            piece, complete = describe(Block(value), ()), ended or self._block < len(content) - 1
            text = "  ".join(filter(None, (piece.title, piece.text)))
            # The last word waits too: it may be the start of a key, or half of a line break.
            settled = max(text.rfind(" "), 0) if piece.kind in ("text", "thinking") else 0
            end = len(text) if complete else settled
            say(text[self._written : end], dim=piece.kind == "thinking", end="\n" if complete else "")
            self._block, self._written = (self._block + 1, 0) if complete else (self._block, max(end, self._written))
        sys.stdout.flush()
