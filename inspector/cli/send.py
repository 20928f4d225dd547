"""`inspector send`."""

import asyncio
import sys
from functools import partial

import click
from msgspec.structs import replace

from inspector.api.envelope import Envelope
from inspector.api.message import Block
from inspector.api.request import BETA_KEYS, Request
from inspector.base.jsontext import dumps
from inspector.base.values import Json, dig
from inspector.cli.destination_options import destination_options
from inspector.cli.inputs import Inputs, input_options, request_option
from inspector.cli.output import FAULTY, FINE, say, tell
from inspector.live.call import LiveCall
from inspector.live.send.approval import SendOffer
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Dispatcher, Submission
from inspector.present.report.finding_words import finding_place
from inspector.present.report.how_it_fared import answer_lines
from inspector.present.request.block_pieces import describe
from inspector.present.spans import text_of
from inspector.rules.rule import Finding
from inspector.session.checking import draft_findings
from inspector.session.report import Report


@click.command("send")
@click.argument("file")
@request_option
@destination_options
@click.option("--force", is_flag=True, help="Send it even if errors are predicted.")
@input_options
def command(file: str, number: int | None, destination: Destination, force: bool, inputs: Inputs) -> int:
    """Send a request and stream the reply. --model, --beta and --api-version outrank the file."""
    wanted = inputs.defaults
    if wanted.platform not in (None, "anthropic") and not destination.via:
        raise click.UsageError(f"--platform says where a file is from. To send there, give --via {wanted.platform}.")
    log, session, report = replace(inputs, defaults=Envelope(platform=wanted.platform)).pick(file, number)
    history = session
    after: Report | None = report
    if log.is_authored:  # it was never sent, so it has cached nothing
        history = session.restarted()
        after = None
    submission = Submission(
        request=_as_wanted(report.exact_request(log.name), wanted),
        origin=report,
        history=history,
        check=partial(
            draft_findings, origins=session.origins, ignore=inputs.ignore, source=report, replies=session.replies
        ),
        api_version=wanted.api_version,
    )
    terminal = _Terminal(force)
    try:
        sent = asyncio.run(Dispatcher(destination).send(submission, terminal))
    finally:
        terminal.print_the_rest()
    if sent is None:
        tell("Not sent. Repair it with `inspector fix`, or check the prediction with --force.")
        return FAULTY
    answered = history.add(sent.exchange, after)
    for line in (*answer_lines(answered), sent.note):
        tell(line)
    if sent.exchange.refused or sent.exchange.failure:
        return FAULTY
    return FINE


def _as_wanted(request: Request, wanted: Envelope) -> Request:
    """The request with the options' model, and their betas beside its own. `--beta ""` takes all betas away."""
    if wanted.model:
        request = request.set(("model",), wanted.model)
    if wanted.betas:
        return request.with_betas(wanted.betas)
    if wanted.betas is not None:
        return replace(request.drop(*BETA_KEYS), envelope=replace(request.envelope, betas=()))
    return request


class _Terminal:
    """Stands for a user who has already agreed by typing the command. The reply goes to standard output."""

    def __init__(self, force: bool) -> None:
        self._force = force
        self._call: LiveCall | None = None
        self._blocks_printed = 0
        self._characters_printed = 0  # of the block after those

    async def overrule(self, errors: list[Finding]) -> bool:
        for finding in errors:
            tell(f"{finding_place(finding)}  {finding.message}  [{finding.rule.name}]")
        return self._force

    async def approve(self, offer: SendOffer) -> bool:
        for name, value in offer.rows:
            tell(f"{name:<9} {value}")
        return True

    def announce(self, text: str) -> None:
        """Prints nothing. The rows of the offer have said it all."""

    def progress(self, call: LiveCall) -> None:
        self._call = call
        content = call.exchange().content
        self._print_whole(content[:-1])
        if len(content) > self._blocks_printed:
            self._print_begun(content[-1])
        sys.stdout.flush()

    def print_the_rest(self) -> None:
        if self._call:
            self._print_whole(self._call.exchange().content)
        sys.stdout.flush()

    def _print_whole(self, content: list[Json]) -> None:
        for block in content[self._blocks_printed :]:
            kind, text = _described(block)
            say(text[self._characters_printed :], dim=kind == "thinking", wrap=False)
            self._blocks_printed += 1
            self._characters_printed = 0

    def _print_begun(self, block: Json) -> None:
        """Prints what has settled of a block that is still arriving.

        A call's input waits until it is complete. So does the last word: it may be the start of a key.
        """
        kind, text = _described(block)
        settled = text.rfind(" ")
        if kind in ("text", "thinking") and settled > self._characters_printed:
            say(text[self._characters_printed : settled], dim=kind == "thinking", end="")
            self._characters_printed = settled


def _described(block: Json) -> tuple[str, str]:
    """A block's kind and its text."""
    piece = describe(Block(block), ())
    body = dumps(dig(block, "input")) if piece.kind == "call" else text_of(piece.body)
    return piece.kind, "  ".join(filter(None, (piece.title, body)))
