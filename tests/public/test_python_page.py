"""The pytest example of the manual does what the manual says."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
WITH_A_CLOCK, REMEDIED = (
    block for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if "def test_" in block
)


def run(example):
    names = {}
    exec(example, names)
    names["test_the_librarian_uses_the_cache"]()


def test_it_fails_on_a_clock_in_the_system_prompt_and_passes_with_the_remedy():
    with pytest.raises(AssertionError, match=r"(?s)system-changed.*append-system"):
        run(WITH_A_CLOCK)
    run(REMEDIED)
