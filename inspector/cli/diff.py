import os

import click

from inspector.api.path import spell
from inspector.cache.misses import beta_caveat
from inspector.cli.inputs import Inputs, input_options
from inspector.cli.output import FINE, indented, say
from inspector.present.effects import effect_sentence
from inspector.session.diff import changes
from inspector.session.effect import effect_between
from inspector.session.report import Report
from inspector.session.session import Session

_MARKS = {"same": ("{}", None), "removed": ("[-{}-]", "red"), "added": ("{{+{}+}}", "green")}


@click.command("diff")
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@input_options
def command(first: str, second: str, inputs: Inputs) -> int:
    """Compare two requests, each FILE or FILE:N."""
    (_, old), (session, new) = _pick(first, inputs), _pick(second, inputs)
    found = list(changes(old.request, new.request))
    for change in found:
        say(change.heading, "cyan", end="\n    ")
        for mark, text in change.spans:
            say(indented(_MARKS[mark][0].format(text), 4), _MARKS[mark][1], end="")
        say()
    effect = effect_between(old.request, new.request, session.origins)
    say(
        f"Going from {first} to {second} {effect_sentence(effect)}."
        if found
        else "The bodies are the same, credentials aside."
    )
    if effect.miss:
        say(f"  {effect.miss.reason.cause}: {effect.miss.reason.detail}\n  {effect.miss.reason.remedy}")
    if caveat := beta_caveat(old.request, new.request):
        say(f"  {caveat}")
    if effect.stale:
        say(f"  stale thinking: {', '.join(map(spell, effect.stale))}")
    return FINE


def _pick(spec: str, inputs: Inputs) -> tuple[Session, Report]:
    name, _, number = spec.rpartition(":")
    numbered = name and number.isdecimal() and not os.path.exists(spec)
    return inputs.pick(name, int(number))[1:] if numbered else inputs.pick(spec, None)[1:]
