"""`inspector send`."""

import asyncio
import sys
from collections.abc import Iterator

import click
from msgspec.structs import replace

from inspector.api.message import Block
from inspector.base.errors import naming
from inspector.base.jsontext import dumps
from inspector.base.values import Json, dig
from inspector.cli.destination_options import destination_options
from inspector.cli.experiments import (
    NOT_SENT,
    RequestToSend,
    budget_option,
    insist_on_consent,
    refuse_other_platform,
    request_to_send,
    run_experiment,
    server_tools_option,
    tell_errors,
    tell_rows,
    when_option,
)
from inspector.cli.inputs import Inputs, files_argument, input_options, request_option
from inspector.cli.output import FAULTY, FINE, say, say_json_line, say_spans, tell, terminal_width
from inspector.experiments.tallies import Tally, tally_of_one
from inspector.live.call import LiveCall
from inspector.live.experiments.budget import DEFAULT_BUDGET
from inspector.live.experiments.repeating import Repetition
from inspector.live.experiments.sampler import Sampler
from inspector.live.experiments.variants import Variant
from inspector.live.send.approval import SendOffer
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Dispatcher
from inspector.present.report.experiment_lines import repetition_rows
from inspector.present.report.how_it_fared import answer_lines
from inspector.present.request.block_pieces import describe
from inspector.present.spans import text_of
from inspector.rules.rule import Finding
from inspector.session.conditions import Condition


@click.command("send")
@files_argument
@request_option
@click.option("--times", type=click.IntRange(min=1), metavar="N", help="Draw so many samples, and tally them.")
@when_option
@budget_option
@server_tools_option
@click.option("--json", "as_json", is_flag=True, help="One JSON line per variant.")
@destination_options
@click.option("--force", is_flag=True, help="Send it even if errors are predicted.")
@input_options
def command(
    files: tuple[str, ...],
    number: int | None,
    times: int | None,
    when: Condition | None,
    budget: float | None,
    allow_server_tools: bool,
    as_json: bool,
    destination: Destination,
    force: bool,
    inputs: Inputs,
) -> int:
    """Send a request and stream the reply, or repeat it and tally the replies.

    Several files, or --model more than once, are variants to compare. --model, --beta and --api-version outrank the
    file.
    """
    refuse_other_platform(inputs, destination)
    sources = [request_to_send(file, number, inputs) for file in files]
    if not (times or when or budget or len(sources) > 1 or len(inputs.models) > 1):
        return _send_once(sources[0], destination, _Terminal(force, prints_reply=not as_json))
    sampler = Sampler(destination, budget or DEFAULT_BUDGET, allow_server_tools=allow_server_tools)
    variants = list(_variants(sampler, sources, inputs.models))
    return _repeat(Repetition(sampler, variants, times or 1, when), force=force, as_json=as_json)


def _send_once(source: RequestToSend, destination: Destination, terminal: "_Terminal") -> int:
    try:
        sent = asyncio.run(Dispatcher(destination).send(source.submission, terminal))
    finally:
        terminal.print_the_rest()
    if sent is None:
        tell(NOT_SENT)
        return FAULTY
    exchange = sent.exchange
    if not terminal.prints_reply:
        say_json_line(tally_of_one(exchange).published(0) | {"status": exchange.status, "response": exchange.response})
    answered = source.submission.history.add(exchange, source.after)
    for line in (*answer_lines(answered), sent.note):
        tell(line)
    if exchange.refused or exchange.failure:
        return FAULTY
    return FINE


def _variants(sampler: Sampler, sources: list[RequestToSend], models: tuple[str, ...]) -> Iterator[Variant]:
    """Each file with each model, named by what sets it apart."""
    for file, submission, _ in sources:
        with naming(file):
            if len(models) < 2:
                yield sampler.variant(file, submission)
                continue
            for model in models:
                name = f"{file} on {model}" if len(sources) > 1 else model
                yield sampler.variant(name, replace(submission, request=submission.request.set(("model",), model)))


def _repeat(repetition: Repetition, *, force: bool, as_json: bool) -> int:
    sampler = repetition.sampler
    insist_on_consent(sampler, repetition.variants)
    rejected = [variant for variant in repetition.variants if variant.errors]
    for variant in rejected:
        tell(f"{variant.name}:")
        tell_errors(variant.errors)
    if rejected and not force:
        tell(NOT_SENT)
        return FAULTY

    async def steps() -> None:
        tell_rows(repetition_rows(await repetition.plan()))
        await repetition.run()

    run_experiment(sampler, steps(), lambda: repetition.done, lambda: _show(repetition.tally(), as_json=as_json))
    return FINE if repetition.done == 1 else FAULTY


def _show(tally: Tally, *, as_json: bool) -> None:
    from inspector.present.report.tally_lines import failure_lines, tally_lines, verdict_lines  # slow to import

    if as_json:
        for index in range(len(tally.variants)):
            say_json_line(tally.published(index))
    elif tally.outcomes:
        for line in ((), *tally_lines(tally, terminal_width()), (), *verdict_lines(tally)):
            say_spans(line)
    for line in failure_lines(tally):
        tell(text_of(line))


class _Terminal:
    """Stands for a user who has already agreed by typing the command. The reply goes to standard output."""

    def __init__(self, force: bool, *, prints_reply: bool) -> None:
        self.prints_reply = prints_reply
        self._force = force
        self._call: LiveCall | None = None
        self._blocks_printed = 0
        self._characters_printed = 0  # of the block after those

    async def overrule(self, errors: list[Finding]) -> bool:
        tell_errors(errors)
        return self._force

    async def approve(self, offer: SendOffer) -> bool:
        tell_rows(offer.rows)
        return True

    def announce(self, text: str) -> None:
        """Prints nothing. The rows of the offer have said it all."""

    def progress(self, call: LiveCall) -> None:
        if not self.prints_reply:
            return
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
