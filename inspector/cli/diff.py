"""`inspector diff`."""

import os

import click

from inspector.api.path import spell
from inspector.api.request import Request
from inspector.cache.misses import beta_caveat
from inspector.cli.inputs import Inputs, input_options
from inspector.cli.output import FINE, say, say_spans
from inspector.present.remedies.remedy_sentences import miss_sentence
from inspector.present.report.cache_use import effect_sentence
from inspector.present.request.differences import difference_lines
from inspector.session.effect import Effect, effect_between_reports
from inspector.session.report import Report
from inspector.session.session import Session


@click.command("diff")
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@input_options
def command(first: str, second: str, inputs: Inputs) -> int:
    """Compare two requests, each FILE or FILE:N."""
    _, old = _pick(first, inputs)
    session, new = _pick(second, inputs)
    lines = list(difference_lines(old.request, new.request))
    for line in lines:
        say_spans(line)
    effect = effect_between_reports(old, new, session.origins)
    if lines:
        say(f"Going from {first} to {second} {effect_sentence(effect)}.")
    else:
        say("The bodies are the same, credentials aside.")
    _explain(effect, old.request, new.request)
    return FINE


def _pick(name: str, inputs: Inputs) -> tuple[Session, Report]:
    """A file's last request, or with `FILE:N` another."""
    file, _, number = name.rpartition(":")
    if file and number.isdecimal() and not os.path.exists(name):
        _, session, report = inputs.pick(file, int(number))
    else:
        _, session, report = inputs.pick(name, None)
    return session, report


def _explain(effect: Effect, old: Request, new: Request) -> None:
    if effect.miss:
        for reason in effect.miss.reasons:
            say(f"  {reason.cause}: {reason.detail}", hang=2)
        say(f"  {miss_sentence(effect.miss, new)}")
    if caveat := beta_caveat(old, new):
        say(f"  {caveat}")
    if effect.stale:
        say(f"  stale thinking: {', '.join(map(spell, effect.stale))}")
