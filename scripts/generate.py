"""Writes the files that are made from the code: the SDK's types, the rules page, the keys and the example logs."""

import re
from itertools import groupby
from pathlib import Path

from inspector.rules.api_types import TABLE_FILE
from inspector.rules.registry import RULES
from inspector.rules.rule import GLYPHS
from inspector.tui.keys import KEYS, shown
from scripts.api_types import table_text
from scripts.coding_session import coding_session
from scripts.synthetic import FAULTS, as_lines, tool_loop

ROOT = Path(__file__).parent.parent

_RULES_INTRODUCTION = """# Rules

<!-- Made by `make docs` from inspector/rules/. -->

✖ is an [error](why-rejected.md), ▲ a warning and ● a note. A rule reports at a lower level where the request leaves
doubt, as with an unknown model. `inspector rules NAME` explains one, with a failing and a passing example.

| Rule | What it is about |
|---|---|"""


def rules_page() -> str:
    rows = [_RULES_INTRODUCTION]
    for family, rules in groupby(RULES.values(), lambda rule: rule.family):
        rows.append(f"| **{family}** | |")
        for rule in rules:
            summary = rule.summary.replace("|", r"\|")
            rows.append(f"| {GLYPHS[rule.severity]} `{rule.name}` | {summary} |")
    return "\n".join(rows) + "\n"


def with_key_table(page: str) -> str:
    rows = ["| | Keys | Action |", "|---|---|---|"]
    for group, keys in KEYS.items():
        for key in keys:
            heading = group if key is keys[0] else ""
            names = " ".join(f"`{name}`" for name in shown(key)) or "palette"
            rows.append(f"| {heading} | {names} | {key.help} |")
    return re.sub(r"(?s)(?<=<!-- keys -->\n).*(?=<!-- /keys -->)", lambda _: "\n".join(rows) + "\n", page)


def generated() -> dict[Path, str]:
    keys = ROOT / "docs/keys.md"
    return {
        TABLE_FILE: table_text(),
        ROOT / "docs/rules.md": rules_page(),
        keys: with_key_table(keys.read_text(encoding="utf-8")),
        ROOT / "inspector/examples/coding-session.jsonl": "".join(as_lines(coding_session())),
        ROOT / "inspector/examples/synthetic-agent-log.jsonl": "".join(as_lines(tool_loop(30, 300, FAULTS))),
    }


if __name__ == "__main__":
    for file, text in generated().items():
        file.write_text(text, encoding="utf-8")
