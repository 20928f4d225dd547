"""`inspector render`."""

from collections.abc import Sequence

import click
from msgspec.structs import asdict

from inspector.api.path import index_in, spell
from inspector.api.wording import joined, plural
from inspector.base.errors import InputError
from inspector.cli.inputs import Inputs, files_argument, input_options, json_option
from inspector.cli.output import FINE, require_redirection, say, say_json, say_page, say_row, say_spans, tell
from inspector.logs.log import Log
from inspector.present.request.overview import breakpoint_label, breakpoints_in, prompt_facts
from inspector.present.request.piece import written_out
from inspector.present.request.seen import SeenPrompt, SeenSection
from inspector.present.spans import HANG, Spans, indented_by
from inspector.prompt.prompt import Prompt
from inspector.session.published import rendering_of
from inspector.session.report import APPROXIMATE, Report
from inspector.session.session import Session

_MARGIN = len("10000  ASSISTANT  ")


@click.command("render")
@files_argument
@click.option("--request", "which", metavar="N|all", help="Which request. Default: the last.")
@click.option("--at", type=click.IntRange(min=0), metavar="K", help="What the model saw when it wrote messages.K.")
@click.option("--tokens", is_flag=True, help="Show where the tokens go instead.")
@click.option("--html", "as_html", is_flag=True, help="Print one self-contained web page, to send to someone.")
@click.option("--redact", is_flag=True, help="With --html, replace the content and keep the diagnosis.")
@json_option
@input_options
def command(
    files: tuple[str, ...],
    which: str | None,
    at: int | None,
    tokens: bool,
    as_html: bool,
    redact: bool,
    as_json: bool,
    inputs: Inputs,
) -> int:
    """Show what the model sees."""

    def show(log: Log, session: Session, report: Report) -> None:
        _require_turn(log, report, at)
        prompt = report.prompt(at)
        if as_json:
            sources = _sources(prompt, session.reports[: report.number]) if tokens else {}
            say_json(log.name, report.number, asdict(rendering_of(prompt)) | sources)
            return
        name = log.name if log.is_authored else f"{log.name}, request {report.number}"
        say(joined(name, *prompt_facts(prompt), APPROXIMATE if report.exchange.approximate else ""))
        if tokens:
            from inspector.present.cost.context_sizes import context_lines  # slow to import

            for line in context_lines(prompt, session.reports[: report.number]):
                say_row(line)
        else:
            _show_prompt(SeenPrompt(prompt, report.lost if at is None else ()))

    def show_all(log: Log, session: Session) -> int:
        for report in session.read(log):
            show(log, session, report)
        return FINE

    if which is not None and which != "all" and not which.isdecimal():
        raise click.BadParameter("give a number, counted from 1, or `all`", param_hint="--request")
    if redact and not as_html:
        raise click.UsageError("--redact goes with --html; `inspector redact` prints a redacted log")
    if as_html and (tokens or as_json or len(files) > 1):
        raise click.UsageError("--html makes one page of one file, and goes with neither --tokens nor --json")
    if as_html:
        return _print_page(inputs, files[0], which, at, redact=redact)
    if which == "all":
        return inputs.each(files, show_all)
    for name in files:
        log, session, report = inputs.pick(name, None if which is None else int(which))
        show(log, session, report)
    return FINE


def _sources(prompt: Prompt, earlier: Sequence[Report]) -> dict[str, dict[str, int]]:
    from inspector.spending.context import context_of, thinking_sizes, tokens_by_group  # slow to import

    return {"sources": tokens_by_group(context_of(prompt, thinking_sizes(earlier)))}


def _print_page(inputs: Inputs, name: str, which: str | None, at: int | None, *, redact: bool) -> int:
    from inspector.page.log_page import log_page  # slow to import, like the two below
    from inspector.page.request_page import request_page
    from inspector.page.source import PageSource

    def source_of(log: Log, session: Session, number: int = 1) -> PageSource:
        source = PageSource.read(log, session, number)
        if redact:
            source = source.redacted()
        for line in source.redaction:
            tell(line)
        return source

    def show_all(log: Log, session: Session) -> int:
        try:
            list(session.read(log))
        except InputError as error:  # what came before an unreadable part is still worth having
            if not session.reports:
                raise
            log.problems.append(error)
        write = log_page if len(session.reports) > 1 else request_page
        say_page(write(source_of(log, session)))
        return FINE

    if which == "all" and at is not None:
        raise click.UsageError("--at names a message of one request, so give --request its number")
    require_redirection("render FILE")
    if which == "all":
        return inputs.each([name], show_all)
    log, session, report = inputs.pick(name, None if which is None else int(which))
    _require_turn(log, report, at)
    say_page(request_page(source_of(log, session, report.number), at))
    return FINE


def _require_turn(log: Log, report: Report, at: int | None) -> None:
    count = len(report.request.messages)
    if at is not None and at > count:
        cause = f"--at {at} is past the end of request {report.number}, which has {plural(count, 'message')}"
        raise InputError(cause, file=log.name)


def _show_prompt(seen: SeenPrompt) -> None:
    for section in seen.sections():
        _show_section(section)
        for point in breakpoints_in(seen.prompt, section.path):
            say(f"━━━━━━ {breakpoint_label(seen.prompt, point)} · at {spell(point.path)}", "magenta", hang=7)


def _show_section(section: SeenSection) -> None:
    index = index_in("messages", section.path)
    number = "" if index is None else str(index)
    role = section.role.upper() if section.starts_turn else ""
    label = f"{number:>5}  {role}"
    previous: Spans = ()
    for piece in section.pieces:
        line = indented_by(written_out(piece), _MARGIN, first=False)
        if line != previous or not piece.absence:  # one reason serves all the blocks of a message
            say_spans(((f"{label:<{_MARGIN - 1}} ", "name"), HANG, *line))
        label = ""
        previous = line
