"""The side-by-side view as Markdown, for a bug report."""

import re

from inspector.api.jsontext import dumps
from inspector.api.path import spell
from inspector.api.secrets import hide_tokens
from inspector.api.wording import joined, visible
from inspector.present.outline import Entry, breakpoint_label, entries, summary
from inspector.prompt.prompt import Prompt
from inspector.rules.rule import GLYPHS, Finding

_LONGEST = 600  # characters of one cell


def _escaped(text: str) -> str:
    shown = visible(text)
    if len(shown) > _LONGEST:
        shown = f"{shown[:_LONGEST]}… ({len(shown) - _LONGEST:,} more characters)"
    return re.sub(r"[\\`*_\[\]<>|&~#!$@]|(?<=\w)[:.](?=//|\w+\.\w+\.[a-z])", r"\\\g<0>", shown).replace("\n", "<br>")


def _seen(entry: Entry) -> str:
    lines = [f"**{_escaped(entry.role.upper())}**"] if entry.role and not entry.continues else []
    for piece in entry.pieces:
        content = _escaped("  ".join(filter(None, (piece.title, piece.text))))
        lines.append(" ".join(filter(None, (content, piece.note and f"*({_escaped(piece.note)})*"))))
    return "<br>".join(lines)


def as_markdown(prompt: Prompt, findings: list[Finding]) -> str:
    request = hide_tokens(prompt.request)
    lines = [_escaped(joined(*summary(prompt))), "", "| | request | what the model sees |", "|---|---|---|"]
    for entry in entries(prompt):
        written = request.get(*entry.path) if entry.path else request.settings
        lines.append(f"| {spell(entry.path) or 'settings'} | {_escaped(dumps(written))} | {_seen(entry)} |")
        inside = (point for point in prompt.breakpoints if entry.path and point.path[: len(entry.path)] == entry.path)
        lines += [f"| | | {breakpoint_label(prompt, point)} |" for point in inside]
    lines.append("")
    for finding in findings:
        place = _escaped(spell(finding.path) or "request")
        lines.append(f"- {GLYPHS[finding.severity]} **{place}** {_escaped(finding.message)} (`{finding.rule.name}`)")
    return "\n".join(lines).rstrip() + "\n"
