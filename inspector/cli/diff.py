"""`inspector diff`."""

import os
from typing import NamedTuple

import click

from inspector.api.path import spell
from inspector.api.request import Request
from inspector.cache.misses import beta_caveat
from inspector.cli.inputs import Inputs, input_options
from inspector.cli.output import FAULTY, FINE, say, say_json_line, say_spans
from inspector.present.remedies.remedy_sentences import miss_sentence
from inspector.present.report.cache_use import effect_sentence
from inspector.present.report.two_runs import comparison_lines
from inspector.present.request.differences import difference_lines
from inspector.session.diff import changes
from inspector.session.effect import Effect, effect_between_reports
from inspector.session.report import Report
from inspector.session.runs import compare_runs, published_comparison, published_difference
from inspector.session.session import Session
from inspector.session.story import Story


class _Picked(NamedTuple):
    name: str
    session: Session
    report: Report
    is_run: bool  # it names no one request, and holds more than a request's body


@click.command("diff")
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@click.option("--json", "as_json", is_flag=True, help="The comparison as one JSON line.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if the two differ.")
@input_options
def command(first: str, second: str, as_json: bool, exit_code: bool, inputs: Inputs) -> int:
    """Compare two runs, each a log, or two requests, each FILE or FILE:N."""
    old = _pick(first, inputs)
    new = _pick(second, inputs)
    compare = _compare_runs if old.is_run and new.is_run else _compare_requests
    are_same = compare(old, new, as_json)
    if exit_code and not are_same:
        return FAULTY
    return FINE


def _pick(name: str, inputs: Inputs) -> _Picked:
    """A file's last request, or with `FILE:N` another."""
    file, _, number = name.rpartition(":")
    if file and number.isdecimal() and not os.path.exists(name):
        _, session, report = inputs.pick(file, int(number))
        return _Picked(name, session, report, is_run=False)
    _, session, report = inputs.pick(name, None)
    return _Picked(name, session, report, is_run=len(session.reports) > 1 or report.exchange.response is not None)


def _compare_runs(old: _Picked, new: _Picked, as_json: bool) -> bool:
    comparison = compare_runs(Story(old.session.reports), Story(new.session.reports))
    if as_json:
        say_json_line({"a": old.name, "b": new.name, **published_comparison(comparison)})
    else:
        for line in comparison_lines(comparison, old.name, new.name):
            say_spans(line)
    return comparison.first is None


def _compare_requests(old: _Picked, new: _Picked, as_json: bool) -> bool:
    differences = list(changes(old.report.request, new.report.request))
    if as_json:
        published = list(map(published_difference, differences))
        say_json_line({"a": old.name, "b": new.name, "same": not differences, "differences": published})
        return not differences
    for line in difference_lines(differences):
        say_spans(line)
    effect = effect_between_reports(old.report, new.report, new.session.origins)
    if differences:
        say(f"Going from {old.name} to {new.name} {effect_sentence(effect)}.")
    else:
        say("The bodies are the same, credentials aside.")
    _explain(effect, old.report.request, new.report.request)
    return not differences


def _explain(effect: Effect, old: Request, new: Request) -> None:
    if effect.miss:
        for reason in effect.miss.reasons:
            say(f"  {reason.cause}: {reason.detail}", hang=2)
        say(f"  {miss_sentence(effect.miss, new)}")
    if caveat := beta_caveat(old, new):
        say(f"  {caveat}")
    if effect.stale:
        say(f"  stale thinking: {', '.join(map(spell, effect.stale))}")
