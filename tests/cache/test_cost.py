"""Every amount here is worked out by hand from the price list, in dollars per million tokens.

Opus 5.5: 4 input, 5 and 8 written for 5 minutes and an hour, 0.20 read, 20 output; twice that when fast.
"""

import pytest

from inspector.rules.examples import AGAIN, ANSWER, ASK, MARK, text
from inspector.session.totals import totals
from tests.support.helpers import LONG, analysed, answered, body, write_log

OPUS = "claude-opus-5-5"


def usage(uncached=0, read=0, write=0, hour=0, output=0, **more):
    return {
        "input_tokens": uncached,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write,
        "cache_creation": {"ephemeral_1h_input_tokens": hour},
        "output_tokens": output,
        **more,
    }


def cost(counters, model=OPUS, content=(), url=None, **response):
    record = answered(body(ASK, model=model), *content, **counters) | {"url": url}
    record["response"] |= response
    return analysed(record)[0].cost


@pytest.mark.parametrize(
    ("counters", "model", "dollars"),
    [
        (usage(uncached=1_000_000), OPUS, 4),
        (usage(read=1_000_000), OPUS, 0.20),
        (usage(write=1_000_000), OPUS, 5),
        (usage(write=1_000_000, hour=1_000_000), OPUS, 8),
        # 12,000 + 4,000 + 7,500 + 4,000 + 14,000 millionths
        (usage(uncached=3_000, read=20_000, write=2_000, hour=500, output=700), OPUS, 0.0415),
        (usage(uncached=10_000, service_tier="batch"), OPUS, 0.02),
        (usage(uncached=10_000, inference_geo="us"), OPUS, 0.044),
        (usage(uncached=10_000, speed="fast"), OPUS, 0.08),
        (usage(uncached=10_000), f"{OPUS}-fast", 0.08),
        (usage(uncached=10_000, server_tool_use={"web_search_requests": 3}), OPUS, 0.07),
        (usage(uncached=10_000), f"eu.anthropic.{OPUS}", 0.044),
        (usage(uncached=10_000), f"global.anthropic.{OPUS}", 0.04),
        (usage(uncached=10_000), "us.anthropic.claude-opus-4-1-20250805-v1:0", 0.15),
        # Haiku 5.5 costs 0.10 up to 100,000 tokens, and 0.50 for all of a longer prompt.
        (usage(uncached=100_000), "claude-haiku-5-5", 0.01),
        (usage(uncached=100_002), "claude-haiku-5-5", 0.050001),
    ],
)
def test_recorded_usage_is_priced(counters, model, dollars):
    assert cost(counters, model) == pytest.approx(dollars)


@pytest.mark.parametrize(("location", "dollars"), [("global", 0.04), ("europe-west1", 0.044)])
def test_a_regional_endpoint_of_vertex_costs_a_tenth_more(location, dollars):
    url = f"https://vertex.example/v1/projects/p/locations/{location}/publishers/anthropic/models/{OPUS}:rawPredict"
    assert cost(usage(uncached=10_000), url=url) == pytest.approx(dollars)


@pytest.mark.parametrize(("category", "dollars"), [("cyber", 0.042), ("bio", 0.122)])
def test_an_attempt_that_was_declined_without_output_is_billed_only_for_some_reasons(category, dollars):
    attempts = [
        usage(uncached=10_000, type="message", model="claude-fable-5-2"),  # at 8
        usage(uncached=10_000, output=100, type="fallback_message", model=OPUS),
    ]
    handover = {"type": "fallback", "from": {"model": "claude-fable-5-2"}, "trigger": {"category": category}}
    counters = usage(uncached=10_000, output=100, iterations=attempts)
    assert cost(counters, "claude-fable-5-2", [handover, text("At nine.")]) == pytest.approx(dollars)


def test_a_refusal_before_any_output_is_free_and_one_in_mid_reply_is_not():
    refusal = {"stop_reason": "refusal", "stop_details": {"category": "cyber"}}
    assert cost(usage(uncached=10_000), **refusal) == 0
    assert cost(usage(uncached=10_000), content=[text("Well")], **refusal) == pytest.approx(0.04)


def test_a_user_can_change_a_multiplier(model_table):
    model_table("[pricing]\nbatch = 0.25\n")
    assert cost(usage(uncached=10_000, service_tier="batch")) == pytest.approx(0.01)


def half_lost():
    """The second request reads 600 of the 2,000 tokens that the first wrote."""
    settings = {"model": OPUS, "cache_control": MARK}
    return [
        answered(body(ASK, system=LONG, **settings), **usage(write=2_000)),
        answered(body(ASK, ANSWER, AGAIN, system=LONG + "!", **settings), **usage(read=600, write=1_500, uncached=900)),
    ]


def test_a_miss_costs_what_was_written_again_above_the_price_of_reading_it():
    miss = analysed(*half_lost())[1].miss
    assert miss.lost_tokens == 1_400
    assert miss.lost_usd == pytest.approx(0.00672)  # 1,400 at 5 - 0.20


def test_a_miss_in_a_refusal_that_is_free_costs_nothing():
    first, second = half_lost()
    second["response"] |= {"content": [], "stop_reason": "refusal", "stop_details": {"category": "cyber"}}
    miss = analysed(first, second)[1].miss
    assert (miss.lost_tokens, miss.lost_usd) == (1_400, 0)


def test_lost_tokens_that_are_not_written_again_cost_the_price_of_input():
    first = half_lost()[0]
    unmarked = answered(body(ASK, ANSWER, AGAIN, model=OPUS, system=LONG), **usage(uncached=2_100))
    assert analysed(first, unmarked)[1].miss.lost_usd == pytest.approx(0.0076)  # 2,000 at 4 - 0.20


def test_the_totals_of_a_log(cli):
    summed = totals(analysed(*half_lost()))
    assert summed.hit_rate == pytest.approx(0.12)  # 600 of 5,000
    assert summed.usd == pytest.approx(0.02122)  # 10,000 + 120 + 7,500 + 3,600 millionths
    assert (summed.misses, summed.estimated) == (1, False)
    printed = cli("cache", "--summary", write_log(half_lost())).out
    assert "2 requests · 12% read from the cache · $0.02 · 1 miss costing $0.0067" in printed


@pytest.mark.parametrize(("least", "status"), [("0.12", 0), ("12%", 0), ("13", 1), ("0.5", 1), ("many", 2), ("101", 2)])
def test_a_minimum_hit_rate(cli, least, status):
    assert cli("cache", "--min-hit-rate", least, write_log(half_lost())).status == status


def test_a_miss_that_is_written_again_for_an_hour_costs_the_hours_price():
    first, second = half_lost()
    second["response"]["usage"] = usage(write=2_100, hour=2_100)
    assert analysed(first, second)[1].miss.lost_usd == pytest.approx(0.0156)  # 2,000 at 8 - 0.20
