"""Taking items in batches."""

import pytest

from inspector.base.batches import in_batches
from inspector.base.errors import InputError


def test_there_is_always_a_last_batch():
    assert list(in_batches(range(5), 2)) == [[0, 1], [2, 3], [4]]
    assert list(in_batches([], 2)) == [[]]


def test_bad_input_is_raised_after_all_that_precedes_it():
    def items():
        yield from range(3)
        raise InputError("not JSON")

    batches = in_batches(items(), 2)
    assert [next(batches), next(batches)] == [[0, 1], [2]]
    with pytest.raises(InputError, match="not JSON"):
        next(batches)
