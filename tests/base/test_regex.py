import gc
import pkgutil
import re
from importlib import import_module

import pytest

import inspector
from inspector.base.regex import Regex


def test_it_does_what_the_compiled_pattern_does():
    word = Regex("[a-z]+", re.IGNORECASE)
    assert word.search("1 Ab cd")[0] == "Ab"
    assert word.match("1 Ab") is None
    assert word.match("1 Ab", 2)[0] == "Ab"
    assert word.fullmatch("Ab cd") is None
    assert [match.start() for match in word.finditer("1 Ab cd")] == [2, 5]
    assert word.findall("1 Ab cd") == ["Ab", "cd"]
    assert word.split("1a2B3", maxsplit=1) == ["1", "2B3"]
    assert word.sub("-", "1a2B") == "1-2-"


def test_nothing_is_compiled_before_its_first_use():
    broken = Regex("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("")


@pytest.mark.filterwarnings("error::FutureWarning")
def test_every_pattern_of_the_package_compiles():
    for module in pkgutil.walk_packages(inspector.__path__, "inspector."):
        if module.name != "inspector.__main__":
            import_module(module.name)
    patterns = [value for value in gc.get_objects() if type(value) is Regex and value.pattern != "("]
    assert len(patterns) > 100
    assert all(pattern.compiled.pattern == pattern.pattern for pattern in patterns)
