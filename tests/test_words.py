"""One word for each thing, in all that users read."""

import ast
import re

import pytest

from scripts.doc_examples import PAGES
from scripts.generate import ROOT

# Each word that is in use, with those that it replaced.
RETIRED = {
    "fix": r"mend(s|ed|ing)?|repair(s|ed|ing)?",
    "remedy": r"cur(e|es|ed|ing)",
    "signed": r"sealed",
    "simulate": r"rehears\w+",
    "simulator": r"stand-ins?",
    "send": r"lets? (it |them |the (\w+ ){1,2})?go",
}


def strings_in(source):
    """The string literals of a module, less its docstrings and the words by which the palette finds an action."""
    nodes = list(ast.walk(ast.parse(source)))
    unseen = {node.value for node in nodes if isinstance(node, ast.Expr)}
    unseen |= {node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "words"}
    literals = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in unseen)
    return "\n".join(literal for literal in literals if isinstance(literal, str))


@pytest.fixture(scope="module")
def texts():
    package = ROOT / "inspector"
    prose = {file: file.read_text(encoding="utf-8") for file in (*PAGES, *package.rglob("*.toml"))}
    return prose | {file: strings_in(file.read_bytes()) for file in package.rglob("*.py")}


@pytest.mark.parametrize("word", RETIRED)
def test_users_read_one_word_for_each_thing(texts, word):
    retired = re.compile(rf"(?<![./])\b({RETIRED[word]})\b", re.IGNORECASE)  # not in a dotted name or a URL
    assert [(file.name, match[0]) for file, text in texts.items() for match in retired.finditer(text)] == []
