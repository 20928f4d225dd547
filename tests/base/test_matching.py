"""The one diff."""

import pytest

from inspector.base.matching import differing_parts, unmatched


@pytest.mark.parametrize(
    ("items", "others", "indices"),
    [("abc", "abc", []), ("xabc", "abc", [0]), ("abc", "xabc", []), ("abab", "ab", [2, 3]), ("axc", "abc", [1])],
)
def test_only_what_the_other_side_lacks_is_unmatched(items, others, indices):
    assert unmatched(items, others) == indices


def test_the_smallest_differing_parts_are_found():
    assert differing_parts({"a": [1, {"b": "x"}]}, {"a": [1, {"b": "y"}]}) == ("x", "y")
    assert differing_parts({"a": [1]}, {"a": [1, 2]}) == ([1], [1, 2])
    old, new = differing_parts([0, {"a": 1, "b": 2}], [0, {"b": 2, "a": 1}])
    assert (list(old), list(new)) == (["a", "b"], ["b", "a"])
