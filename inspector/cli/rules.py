"""`inspector rules`."""

from itertools import groupby
from textwrap import fill, shorten

import click

from inspector.cli.output import COLOURS, FINE, say, say_spans, terminal_width
from inspector.present.rule_examples import spelled_out
from inspector.rules.error_wordings import api_messages
from inspector.rules.registry import RULES, rule_named
from inspector.rules.rule import GLYPHS, Rule

_NARROWEST = 70  # columns: below this the list's sentences would be all ellipsis
_WIDEST = 140  # longer lines are hard to follow


@click.command("rules")
@click.argument("name", required=False)
def command(name: str | None) -> int:
    """List the rules, or explain one."""
    width = min(max(terminal_width(), _NARROWEST), _WIDEST)
    if name:
        _explain(rule_named(name), width)
    else:
        _list(width)
    return FINE


def _explain(rule: Rule, width: int) -> None:
    say(f"{GLYPHS[rule.severity]} {rule.name} ({rule.severity})", COLOURS[rule.severity])
    say(f"\n{fill(rule.explanation, width)}")
    if messages := api_messages(rule):
        say("\nThe API says:")
        for message in messages:
            say(f"  {message}", hang=2)
    say(f"\nFails:\n{spelled_out(rule.failing)}", wrap=False)
    say(f"\nPasses:\n{spelled_out(rule.passing)}", wrap=False)


def _list(width: int) -> None:
    column = max(map(len, RULES)) + 2
    for family, rules in groupby(RULES.values(), lambda rule: rule.family):
        say(family, "cyan")
        for rule in rules:
            glyph = f"  {GLYPHS[rule.severity]} "
            summary = shorten(rule.summary, width - len(glyph) - column - 1, placeholder="…")
            say_spans(((glyph, rule.severity), (f"{rule.name:<{column}}{summary}", "")), wrap=False)
    legend = "  ".join(f"{glyph} {severity}" for severity, glyph in GLYPHS.items())
    say(f"\n{legend}  ·  more: inspector rules NAME")
