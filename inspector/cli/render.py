import click

from inspector.api.errors import InputError
from inspector.api.path import spell
from inspector.api.wording import joined, plural
from inspector.cli.inputs import Inputs, files_argument, input_options, json_option
from inspector.cli.output import FINE, indented, say, say_json
from inspector.logs.log import Log
from inspector.present.breakdown import breakdown
from inspector.present.outline import breakpoint_label, entries, summary
from inspector.prompt.prompt import Prompt
from inspector.session.report import APPROXIMATE, Report
from inspector.session.results import rendering_of
from inspector.session.session import Session

_MARGIN = 17


@click.command("render")
@files_argument
@click.option("--request", "which", metavar="N|all", help="Which request. Default: the last.")
@click.option("--at", type=click.IntRange(min=0), metavar="K", help="What the model saw when it wrote messages.K.")
@click.option("--tokens", is_flag=True, help="Show where the tokens go instead.")
@json_option
@input_options
def command(
    files: tuple[str, ...], which: str | None, at: int | None, tokens: bool, as_json: bool, inputs: Inputs
) -> int:
    """Show what the model sees."""

    def show(log: Log, report: Report) -> None:
        if at is not None and at > len(report.request.messages):
            held = plural(len(report.request.messages), "message")
            raise InputError(f"--at {at} is past the end of request {report.number}, which has {held}", file=log.name)
        prompt = report.prompt(at)
        if as_json:
            return say_json(log.name, report.number, rendering_of(prompt))
        name = log.name if log.is_authored else f"{log.name}, request {report.number}"
        say(joined(name, *summary(prompt), APPROXIMATE if report.exchange.approximate else ""))
        return _show_tokens(prompt) if tokens else _show_prompt(prompt)

    def show_all(log: Log, session: Session) -> int:
        for report in session.read(log):
            show(log, report)
        return FINE

    if which == "all":
        return inputs.each(files, show_all)
    if which is not None and not which.isdecimal():
        raise click.BadParameter("give a number, counted from 1, or `all`", param_hint="--request")
    for name in files:
        log, _, report = inputs.pick(name, None if which is None else int(which))
        show(log, report)
    return FINE


def _show_prompt(prompt: Prompt) -> None:
    for entry in entries(prompt):
        number = str(entry.path[1]) if len(entry.path) > 1 else ""
        label = f"{number:>5}  {'' if entry.continues else entry.role.upper()}"
        for piece in entry.pieces:
            say(f"{label:<{_MARGIN}}", "cyan", end=" ")
            content = "  ".join(filter(None, (piece.title, piece.text)))
            say(indented(content, _MARGIN + 1), end="  " if content and piece.note else "")
            say(piece.note and f"░ {piece.note}", dim=True)
            label = ""
        for point in prompt.breakpoints:
            if entry.path and point.path[: len(entry.path)] == entry.path:
                say(f"━━━━━━ {breakpoint_label(prompt, point)} · at {spell(point.path)}", "magenta")


def _show_tokens(prompt: Prompt) -> None:
    for line in breakdown(prompt).lines():
        say(line)
