"""`inspector cache`."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click
from msgspec import Struct

from inspector.advice.adviser import LONGEST_LOG, Shortlist, shortlist_of
from inspector.advice.code_search import SourceTree
from inspector.base.errors import InputError
from inspector.cache.reasons import CAUSES
from inspector.cli.inputs import Inputs, files_argument, input_options, json_option
from inspector.cli.output import FAULTY, FINE, complain, say, say_json, tell
from inspector.logs.log import Log
from inspector.present.remedies.remedy_sentences import best_remedy_lines, remedy_sentence
from inspector.present.report.cache_table import HEADING, CacheRow, CacheTable
from inspector.present.report.log_summary import headline, ranking_row, repeat_lines, waste_lines
from inspector.session.losses import dearest_first, misses_by_cause
from inspector.session.published import caching_of
from inspector.session.report import Report
from inspector.session.session import Session
from inspector.session.totals import totals

_DETAIL_INDENT = " " * 10


class _HitRate(click.ParamType[float]):
    name = "share"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        match = re.fullmatch(r"(\d*\.?\d+) ?%?", text)
        if match is None or (number := float(match[1])) > 100:
            self.fail(f"{text} is neither a share from 0 to 1 nor a percentage.", param, ctx)
        if number > 1 or text.endswith("%"):
            return number / 100
        return number


class _CacheOptions(Struct, frozen=True):
    as_json: bool
    summary: bool
    predicted: bool
    fail_on_miss: bool
    allow: tuple[str, ...]
    min_hit_rate: float | None
    source: Path | None


@click.command("cache")
@files_argument
@click.option("--summary", is_flag=True, help="Only the totals, the ranking of causes and the best remedy.")
@click.option("--predicted", is_flag=True, help="Ignore what the log says was read and written.")
@click.option("--fail-on-miss", is_flag=True, help="Exit with 1 if a request lost the cache.")
@click.option(
    "--allow",
    multiple=True,
    type=click.Choice(CAUSES),
    metavar="CAUSE",
    help="Fail on every miss except those with this cause, such as expired; repeat it.",
)
@click.option("--min-hit-rate", type=_HitRate(), help="Exit with 1 if less of the input was read, such as 0.8 or 80%.")
@click.option(
    "--source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Name the file and line under DIR that holds the text around each first difference.",
)
@json_option
@input_options
def command(files: tuple[str, ...], inputs: Inputs, **options: Any) -> int:
    """Explain each cache miss, and what it cost."""
    chosen = _CacheOptions(**options)
    if chosen.summary and chosen.as_json:
        complain("--summary has no effect with --json, which prints a line for each request")
    tree = SourceTree(chosen.source) if chosen.source else None
    return inputs.each(files, partial(_show, chosen, tree), predicted_only=chosen.predicted, verdicts_only=True)


def _sources_of(tree: SourceTree | None, report: Report) -> list[str]:
    if tree and report.miss:
        return tree.places_of(report.miss, report.request)
    return []


def _show(options: _CacheOptions, tree: SourceTree | None, log: Log, session: Session) -> int:
    sources_of = partial(_sources_of, tree)
    batches = _in_batches(session.read(log), LONGEST_LOG + 1)
    opening = next(batches)
    names_remedies = not options.as_json or any(report.lost_cache for report in opening)
    shortlist = shortlist_of(opening, session.ignore) if names_remedies else Shortlist()
    table = CacheTable(sources_of, shortlist)
    for report in chain(opening, chain.from_iterable(batches)):
        if options.as_json:
            remedy = remedy_sentence(report, shortlist)
            say_json(log.name, report.number, caching_of(report, remedy, sources_of(report)))
            continue
        if report.number == 1:
            say(log.name)
        if report.number == 1 and not options.summary:
            say(HEADING, dim=True)
        if not options.summary:
            _show_rows(table.add(report))
    if not options.as_json:
        _show_rows(table.finish())
        _show_summary(session.reports, sources_of, shortlist)
    return _status(options, log.name, session.reports)


def _in_batches(reports: Iterator[Report], size: int) -> Iterator[list[Report]]:
    """The reports in at least one list. Printing many at once is quicker than analysing and printing by turns.

    A bad line is raised only after the reports that precede it, so that they are shown.
    """
    batch: list[Report] = []
    try:
        for report in reports:
            batch.append(report)
            if len(batch) == size:
                yield batch
                batch = []
    except InputError:
        yield batch
        raise
    yield batch


def _show_rows(rows: list[CacheRow]) -> None:
    for row in rows:
        say(row.text, {"error": "red", "warning": "yellow"}.get(row.role), wrap=False)
        for detail in row.details:
            say(_DETAIL_INDENT + detail)


def _show_summary(reports: list[Report], sources_of: Callable[[Report], list[str]], shortlist: Shortlist) -> None:
    say(headline(totals(reports)))
    for group in dearest_first(misses_by_cause(reports)):
        say(f"  {ranking_row(group)}", "yellow", wrap=False)
        for line in repeat_lines(group, sources_of):
            say(f"    {line}")
    for line in waste_lines(reports):
        say(f"  {line}")
    for line in best_remedy_lines(reports, shortlist):
        say(line)


def _status(options: _CacheOptions, file: str, reports: list[Report]) -> int:
    status = FINE
    if options.fail_on_miss or options.allow:
        misses = [report.miss for report in reports if report.miss and report.lost_cache]
        causes = {reason.cause for miss in misses for reason in miss.reasons}
        if causes.difference(options.allow):
            status = FAULTY
    if options.min_hit_rate is not None and (hit_rate := totals(reports).hit_rate) < options.min_hit_rate:
        tell(f"{file}: {hit_rate:.1%} was read from the cache, which is less than {options.min_hit_rate:.1%}")
        status = FAULTY
    return status
