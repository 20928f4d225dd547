"""`inspector cost`."""

from collections.abc import Iterable, Sequence
from functools import partial

import click

from inspector.base.values import Object
from inspector.cli.inputs import Inputs, files_argument, input_options, report_numbered
from inspector.cli.output import FINE, say, say_json_line, say_row
from inspector.logs.log import Log
from inspector.present.cost.bill import (
    bill_cautions,
    bill_headline,
    bill_tree,
    prompt_name,
    prompts_tree,
    results_tree,
    sources_tree,
    unused_tools_tree,
)
from inspector.present.cost.context_sizes import compactions_tree, context_lines, context_tree
from inspector.present.cost.tools_and_time import time_tree
from inspector.present.cost.trees import FigureTree, printed
from inspector.present.spans import Spans
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.session.story import Story
from inspector.spending.compactions import compactions_in
from inspector.spending.spending import Share, Spending, by_source, client_total, spending_of

_LISTED = 8  # lines of each list, so that the whole fits a few screens
_SOURCES_LISTED = 16  # an agent has many, and the tail of them is under 1% each


@click.command("cost")
@files_argument
@click.option("--request", "number", type=int, metavar="N", help="Show only what fills the context of this request.")
@click.option("--all", "everything", is_flag=True, help="Print every line, not just the largest.")
@click.option("--json", "as_json", is_flag=True, help="One JSON line per file.")
@input_options
def command(files: tuple[str, ...], number: int | None, everything: bool, as_json: bool, inputs: Inputs) -> int:
    """Show where the context and the money went."""
    if as_json and number is not None:
        raise click.UsageError("--json gives the bill of a whole file, so it cannot be combined with --request")

    def show(log: Log, session: Session) -> int:
        if as_json:
            _show_json(log, session)
        elif number is not None:
            _show_request(log, session, number, everything)
        else:
            _show_log(log, session, everything)
        return FINE

    return inputs.each(files, show, verdicts_only=True)


def _show_log(log: Log, session: Session, everything: bool) -> None:
    spending = spending_of(session.read(log))
    reports = session.reports
    say(log.name, wrap=False)
    say(bill_headline(spending, reports))
    for caution in bill_cautions(spending, reports, client_total(log)):
        say(caution, dim=True)
    trees = [
        (bill_tree(spending, reports, session.labels), _LISTED),
        (prompts_tree(spending, reports, session.labels), _LISTED),
        (sources_tree(spending), _SOURCES_LISTED),
        (results_tree(spending), _LISTED),
        (unused_tools_tree(spending), _LISTED),
        (time_tree(Story(reports), spending), _LISTED),
        (compactions_tree(compactions_in(reports)), _LISTED),
        (_largest_context(reports), _SOURCES_LISTED),
    ]
    for tree, most in trees:
        if tree.branches:
            say()
            _print(_whole(tree) if everything else printed(tree, most))


def _show_request(log: Log, session: Session, number: int, everything: bool) -> None:
    reports = list(session.read(log))
    prompt = report_numbered(number, session, log.name).prompt()
    earlier = reports[:number]
    name = f"request {number}"
    say(log.name, wrap=False)
    _print(_whole(context_tree(prompt, earlier, name)) if everything else context_lines(prompt, earlier, name))


def _largest_context(reports: Sequence[Report]) -> FigureTree:
    largest = max(reports, key=lambda report: (report.billed, report.usage.total))
    name = f"request {largest.number}, the largest," if len(reports) > 1 else "the request"
    return context_tree(largest.prompt(), reports[: largest.number], name)


def _whole(tree: FigureTree) -> Iterable[Spans]:
    return printed(tree, most=None, most_beneath=None)


def _print(lines: Iterable[Spans]) -> None:
    for line in lines:
        say_row(line)


def _show_json(log: Log, session: Session) -> None:
    spending = spending_of(session.read(log))
    reports = session.reports
    labels = session.labels
    named = partial(_named_share, spending)
    sources = {
        group: Share(tokens=round(sum(each.tokens for each in charges)), usd=sum(each.usd for each in charges))
        for group, charges in by_source(spending.charges).items()
    }
    result = {
        "file": log.name,
        "usd": _usd(spending, spending.usd),
        "client_usd": client_total(log),
        "estimated": spending.estimated,
        "unpriced": spending.unpriced,
        "by_kind": [named(kind.value, share) for kind, share in spending.by_kind.items()],
        "by_model": [named(model, share) for model, share in spending.by_model.items()],
        "by_conversation": [named(labels.name(n), share) for n, share in spending.by_conversation.items()],
        "by_prompt": [named(prompt_name(reports, labels, n), share) for n, share in spending.by_prompt.items()],
        "by_source": [named(group, share) for group, share in sources.items()],
        "unused_tools": list(dict.fromkeys(charge.item.tool for charge in spending.unused_tools)),
    }
    say_json_line(result)


def _named_share(spending: Spending, name: str, share: Share) -> Object:
    return {"name": name, "tokens": share.tokens, "usd": _usd(spending, share.usd)}


def _usd(spending: Spending, usd: float | None) -> float | None:
    """The dollars for JSON, or None if the price is unknown.

    Twelve places drop the noise of floating point, and keep every sum.
    """
    if spending.usd is None or usd is None:
        return None
    return abs(round(usd, 12))
