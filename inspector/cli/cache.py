from functools import partial

import click

from inspector.api.path import spell
from inspector.api.wording import plural
from inspector.cli.inputs import Inputs, files_argument, input_options, json_option
from inspector.cli.output import FAULTY, FINE, say, say_json
from inspector.logs.log import Log
from inspector.present.reports import cache_facts, figures_of, miss_facts, verdict_of
from inspector.present.totals import headline, ranking
from inspector.session.report import Report
from inspector.session.results import caching_of
from inspector.session.session import Session
from inspector.session.totals import totals

_ROW = "{:>7} {:>5} {:>9} {:>9} {:>9} {:>9}  {}"


@click.command("cache")
@files_argument
@click.option("--fail-on-miss", is_flag=True, help="Exit with 1 if a request lost the cache.")
@json_option
@input_options
def command(files: tuple[str, ...], fail_on_miss: bool, as_json: bool, inputs: Inputs) -> int:
    """Explain each cache miss, and what it cost."""
    return inputs.each(files, partial(_show, as_json, fail_on_miss))


def _show(as_json: bool, fail_on_miss: bool, log: Log, session: Session) -> int:
    for report in session.read(log):
        if as_json:
            say_json(log.name, report.number, caching_of(report))
            continue
        if report.number == 1:
            say(log.name)
            say(_ROW.format("request", "conv.", "read", "written", "uncached", "cost", "").rstrip(), dim=True)
        _show_report(report)
    if not as_json:
        summed = totals(session.reports)
        say(headline(summed))
        for line in ranking(summed):
            say(f"  {line}")
    return FAULTY if fail_on_miss and any(report.lost_cache for report in session.reports) else FINE


def _show_report(report: Report) -> None:
    mark = "✖ rejected" if report.rejected else f"▲ {report.miss.reason.cause}" if report.miss else ""
    row = _ROW.format(report.number, report.conversation, *figures_of(report), mark)
    say(row.rstrip(), "red" if report.rejected else "yellow" if report.lost_cache else None)
    details = miss_facts(report)
    if not report.miss and (report.against or not report.billed):
        details.append(verdict_of(report))
    if report.exchange.usage and (report.miss or report.outcome.remark):
        details += [fact for fact in cache_facts(report) if fact not in details]
    if stale := report.stale_thinking:
        details.append(f"{plural(len(stale), 'thinking block')} stale, from {spell(stale[0])}")
    for detail in filter(None, details):
        say(f"{'':10}{detail}")
