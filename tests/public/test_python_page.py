"""The pytest example of the manual does what the manual says."""

import pytest

from scripts.doc_examples import ROOT, programs

PAGE = (ROOT / "docs" / "testing.md").read_text(encoding="utf-8")
(EXAMPLE,) = (program for program in programs(PAGE) if "def test_" in program)


def run(example):
    names = {}
    exec(example, names)
    names["test_the_librarian_uses_the_cache"]()


def test_it_passes_as_it_stands():
    run(EXAMPLE)


def test_it_fails_with_the_time_in_the_system_prompt():
    lines = [line for line in EXAMPLE.splitlines() if '"role": "system"' not in line]
    with_a_clock = "\n".join(lines).replace("system=POLICY", 'system=f"It is 10:0{minute}.\\n{POLICY}"')
    with pytest.raises(AssertionError, match=r"(?s)system-changed.*append-system"):
        run(with_a_clock)
