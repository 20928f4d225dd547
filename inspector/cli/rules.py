from itertools import groupby
from shutil import get_terminal_size
from textwrap import fill, shorten

import click

from inspector.cli.output import COLOURS, FINE, say
from inspector.rules.book import RULES, rule_named, spelled_out
from inspector.rules.rule import GLYPHS


@click.command("rules")
@click.argument("name", required=False)
def command(name: str | None) -> int:
    """List the rules, or explain one."""
    width = min(max(get_terminal_size().columns, 70), 140)
    if name:
        rule = rule_named(name)
        say(f"{GLYPHS[rule.severity]} {rule.name} ({rule.severity})", COLOURS[rule.severity])
        say(f"\n{fill(rule.explanation, width)}")
        say(f"\nFails:\n{spelled_out(rule.failing)}\n\nPasses:\n{spelled_out(rule.passing)}")
        return FINE
    column = max(map(len, RULES)) + 1
    for family, rules in groupby(RULES.values(), lambda rule: rule.family):
        say(family, "cyan")
        for rule in rules:
            say(f"  {GLYPHS[rule.severity]} ", COLOURS[rule.severity], end="")
            say(f"{rule.name:<{column}} {shorten(rule.explanation, width - column - 6, placeholder='…')}")
    say(
        "\n"
        + "  ".join(f"{glyph} {severity}" for severity, glyph in GLYPHS.items())
        + "  ·  more: inspector rules NAME"
    )
    return FINE
