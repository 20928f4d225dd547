"""The search for causes, on a simulated sampler."""

from random import Random

import pytest

from inspector.experiments.elimination import Conclusion, Elimination
from inspector.experiments.rates import Rate

BLOCKS = [*(("tools", n) for n in range(4)), *[("system",)] * 16, *(("messages", n // 5) for n in range(40))]


async def searched(rate, seed=0, most=10_000):
    """The finished search and its number of calls. `rate` is given what is left out, and None is undecided."""
    random = Random(seed)
    calls = 0

    async def draw(variants, times):
        nonlocal calls
        times = min(times, (most - calls) // len(variants))
        calls += times * len(variants)
        shares = [rate(gone) for gone in variants]
        return [Rate.of(share and random.random() < share for _ in range(times)) for share in shares]

    search = Elimination(BLOCKS, draw)
    await search.run()
    return search, calls


def named(search):
    return sorted(cause.suspects for cause in search.causes)


def sure(happens):
    return lambda gone: happens(gone) and 1.0


@pytest.mark.parametrize("cause", [0, 3, 4, 19, 20, 41, 59])
async def test_a_cause_is_found_anywhere_and_its_rate_is_of_fresh_samples(cause):
    search, calls = await searched(sure(lambda gone: cause not in gone))
    assert named(search) == [(cause,)]
    assert search.causes[0].rate == Rate(0, 10)
    assert search.conclusion is Conclusion.SEARCHED
    assert calls < 80


async def test_a_noisy_cause_is_found_nine_times_in_ten_within_150_calls():
    found = 0
    for cause in range(60):
        search, calls = await searched(lambda gone, cause=cause: 0.1 if cause in gone else 0.9, seed=cause)
        found += named(search) == [(cause,)] and calls <= 150
    assert found >= 54


@pytest.mark.parametrize("rate", [0.4, 0.9])
async def test_chance_is_named_as_a_cause_at_most_once_in_twenty(rate):
    searches = [(await searched(lambda _: rate, seed))[0] for seed in range(40)]
    assert sum(bool(search.causes) for search in searches) <= 2


async def test_what_does_not_recur_is_not_searched_for():
    search, calls = await searched(lambda _: False)
    assert (search.conclusion, calls) == (Conclusion.RARE, 10)


async def test_two_parts_that_are_both_needed_are_two_causes():
    search, _ = await searched(sure(lambda gone: not gone & {7, 44}))
    assert named(search) == [(7,), (44,)]


async def test_two_parts_that_each_suffice_are_one():
    search, _ = await searched(sure(lambda gone: not gone >= {7, 44}))
    assert named(search) == [(7, 44)]
    assert search.causes[0].each_suffices


async def test_a_block_that_says_it_throughout_is_named_whole():
    search, _ = await searched(sure(lambda gone: not gone >= {30, 31, 32, 33, 34}))
    assert named(search) == [(30, 31, 32, 33, 34)]
    assert not search.causes[0].each_suffices


async def test_a_cause_that_is_spread_wide_is_not_pinned_on_a_part():
    search, _ = await searched(sure(lambda gone: not gone >= {21, 31, 41, 51}))
    assert (search.causes, search.conclusion) == ([], Conclusion.UNCLEAR)


async def test_a_late_group_that_yields_no_cause_does_not_hide_an_earlier_one():
    search, _ = await searched(sure(lambda gone: 7 not in gone and not gone >= {41, 46, 51, 56}))
    assert (named(search), search.conclusion) == ([(7,)], Conclusion.UNCLEAR)


async def test_a_cause_that_overrides_a_ban_is_found_though_the_bare_request_does_it_too():
    search, _ = await searched(sure(lambda gone: 25 not in gone or 6 in gone))
    assert named(search) == [(25,)]


async def test_a_suspect_is_no_cause_until_it_is_confirmed():
    search, _ = await searched(sure(lambda gone: 50 not in gone), most=40)
    assert (search.causes, search.conclusion, search.lead) == ([], Conclusion.INTERRUPTED, [50])


async def test_samples_that_were_cut_off_are_no_misses():
    search, _ = await searched(lambda gone: None if gone else 1.0)
    assert (search.causes, search.conclusion) == ([], Conclusion.UNDECIDED)
