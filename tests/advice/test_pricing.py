"""Advice against the record: samples, warm logs, one set of dollars, and what comes first.

Prices per million tokens are those of `OPUS`: $4 input, $5 and $8 to write, $0.20 to read, $20 output.
"""

import json

import pytest

from inspector.advice.adviser import LONGEST_LOG, Adviser, shortlist_of
from inspector.advice.remedies import breakpoints, trim_in_batches, ttl
from inspector.advice.workload import Workload
from inspector.present.report.log_summary import summary_lines
from inspector.prompt.prompt import Prompt
from tests.support.agents import (
    HOUR,
    MARK,
    OLD_SONNET,
    RULES,
    answer,
    chat,
    clock,
    history,
    logged,
    loop,
    question,
    request,
    single_calls,
    text,
    tool,
    user,
)
from tests.support.helpers import analysed, with_usage, write, write_log

HIT = (3000, 0, 20)
WRITE = (0, 3000, 20)


def shared(marker=MARK):
    return {"system": [text(RULES, cache_control=marker)], "cache_control": None}


def billed(records, usages, hour=False, **more):
    """With the tokens that each request read, wrote and left uncached."""

    def response(read, written, uncached):
        usage = {"input_tokens": uncached, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        usage["cache_creation"] = {"ephemeral_1h_input_tokens": written if hour else 0}
        return {"type": "message", "usage": usage | {"output_tokens": 100} | more}

    pairs = zip(records, usages, strict=True)
    return [record | {"status": 200, "response": response(*usage)} for record, usage in pairs]


def untimed(records):
    return [{key: value for key, value in record.items() if key != "time"} for record in records]


def advised(records):
    return {advice.applied.name: advice for advice in Adviser(analysed(*records)).advise()}


def tried(remedy, records):
    return Adviser(analysed(*records)).tried([remedy.REMEDY])


def micro(dollars):
    return round(dollars * 1e6)


# A log is a sample


@pytest.mark.parametrize("seconds", [10, 1200, 7200])
def test_a_sample_that_always_reads_gets_no_advice(seconds):
    assert advised(billed(single_calls(6, seconds, **shared()), [HIT] * 6)) == {}


def test_one_recorded_read_keeps_the_breakpoint_of_single_calls():
    records = single_calls(6, 7200, **shared())
    assert tried(breakpoints, billed(records, [WRITE] * 5 + [HIT])) is None
    advice = tried(breakpoints, billed(records, [WRITE] * 6))
    assert micro(advice.before.usd) == 6 * 15_000 + 6 * 80
    assert micro(advice.after.usd) == 6 * 3020 * 4


def tenant(turn):
    return {"system": [text(f"{turn} " + RULES.replace(" ", f" {turn} "), cache_control=MARK)]}


def about_a_chart(turn):
    return {"messages": [user(text(f"Chart {turn} is deep. " * 300, cache_control=MARK), "Is it deep?")]}


MAY_BE_SAMPLES = {
    "hours apart": single_calls(6, 7200, **shared()),
    "hours apart, kept for an hour": single_calls(6, 7200, **shared(HOUR)),
    "minutes apart": single_calls(6, 600, **shared()),
    "a busy hour, kept for an hour": single_calls(14, 280, **shared(HOUR)),
    "a brisk chat, kept for an hour": chat(cache_control=HOUR),
    "one call of each tenant": single_calls(6, varying=tenant, cache_control=None),
}


@pytest.mark.parametrize("records", MAY_BE_SAMPLES.values(), ids=MAY_BE_SAMPLES)
def test_only_usage_shows_that_no_call_outside_the_log_needs_a_breakpoint_or_fills_a_pause(records):
    assert advised(records) == {}
    assert advised(with_usage(records)).keys() & {"ttl", "breakpoints"}


@pytest.mark.parametrize("automatic", [None, HOUR])
def test_the_first_minutes_of_several_conversations_do_not_show_that_an_hour_goes_unread(automatic):
    settings = shared(HOUR) | {"cache_control": automatic}
    assert advised(with_usage(single_calls(6, 40, **settings))) == {}


def test_first_questions_do_not_show_that_no_later_one_reads_their_document():
    records = single_calls(6, varying=about_a_chart, **shared())
    assert advised(records) == advised(with_usage(records)) == {}


def test_without_usage_a_breakpoint_is_added_before_one_that_others_may_read():
    records = single_calls(6, varying=about_a_chart, system=[text(RULES)], cache_control=None)
    (step,) = advised(records)["breakpoints"].applied.steps.values()
    assert "keep that on messages.0.content.0" in step.instruction
    places = [point.path for point in Prompt(step.requests[2]).breakpoints]
    assert places == [("system", 0), ("messages", 0, "content", 0)]


def test_the_code_for_single_calls_leaves_a_conversation_that_goes_on_its_breakpoint():
    (step,) = advised(single_calls())["breakpoints"].applied.steps.values()
    names = {"json": json}
    exec(step.code.split("\nreply = ")[0], names)
    assert "cache_control" not in names["with_breakpoints"](request(history(0)))
    assert names["with_breakpoints"](request(history(1)))["cache_control"] == MARK


def test_advise_says_what_a_log_without_usage_cannot_show(cli):
    records = MAY_BE_SAMPLES["minutes apart"]
    assert "no usage" in cli("advise", write_log(records)).out
    assert "no usage" not in cli("advise", write_log(with_usage(records))).out


def test_a_longer_life_saves_only_the_writes_that_the_record_shows():
    records = billed(single_calls(6, 1200, **shared()), [HIT, WRITE, HIT, WRITE, HIT, HIT])
    assert micro(advised(records)["ttl"].saves_usd) == 2 * 3000 * 4.8


def test_an_entry_from_outside_the_log_is_not_counted_on_to_outlive_a_shorter_lifetime():
    advice = tried(ttl, billed(single_calls(14, 280, **shared(HOUR)), [HIT] * 14, hour=True))
    assert micro(advice.saves_usd) == -3000 * 4.8


def sampled_turns(count):
    """One late turn from each of several chats."""
    bodies = [request([user(f"I am boat {n}."), *history(6 + n)[1:]]) for n in range(count)]
    for n, body in enumerate(bodies):
        body["messages"][-2] = {"role": "assistant", "content": f"Boat {n} takes berth {n}. " * 20}
    return logged(bodies, 20)


def test_turns_sampled_from_many_chats_keep_the_breakpoint_on_their_history():
    sizes = [report.predicted.total for report in analysed(*sampled_turns(5))]
    assert advised(billed(sampled_turns(5), [(size - 600, 597, 3) for size in sizes])) == {}
    assert advised(sampled_turns(5)) == {}
    assert advised(billed(sampled_turns(5), [(3000, size - 3003, 3) for size in sizes])) == {}


def test_the_pauses_of_a_log_that_skips_turns_and_has_no_usage_are_not_believed():
    assert "ttl" in advised(chat(4, 420))
    assert advised(chat(12, 140)[::3]) == {}


def test_a_log_that_begins_warm_keeps_its_first_read_under_a_remedy():
    def reordered(turn):
        return {"messages": history(turn + 4), "tools": [tool("depth"), tool("fee")][:: 1 if turn < 2 else -1]}

    records = billed(chat(3, varying=reordered), [(6000, 600, 3), (6600, 600, 3), (0, 7800, 3)])
    advice = advised(records)["stable-order"]
    assert [micro(cost) for cost in advice.after.costs[:2]] == [1200 + 3000 + 12, 1320 + 3000 + 12]
    assert micro(advice.saves_usd) == pytest.approx(7200 * 4.8, rel=0.02)
    assert micro(advice.saves_usd) <= 7200 * 4.8


def test_one_agents_saving_carries_no_advice_for_another_that_the_record_contradicts():
    sampled = billed(single_calls(3, 7200, **shared(), tools=[tool("depth")]), [(3400, 0, 20)] * 3)
    uncached = chat(12, cache_control=None)
    records = sorted(sampled + uncached, key=lambda record: record["time"])
    advice = advised(records)["breakpoints"]
    assert not any(request.get("tools") for request in advice.applied.requests.values())
    (step,) = advice.applied.steps.values()
    assert step.instruction.startswith("For calls like request 2: Put a breakpoint at the end")
    assert "Send no breakpoint" not in step.instruction


def test_caching_is_not_turned_off_where_it_is_read():
    records = billed(single_calls(2, **shared(HOUR)), [WRITE, HIT], hour=True)
    assert "breakpoints" not in advised(records)  # $8 and $0.20 are more than twice $4, but a third call repays it


def test_no_remedy_counts_on_markers_that_the_record_shows_to_have_no_effect():
    assert advised(billed(chat(4, varying=clock), [(0, 0, 3400 + 600 * turn) for turn in range(4)])) == {}


def test_no_remedy_counts_on_an_entry_that_the_record_shows_to_be_gone():
    assert advised(billed(single_calls(5, 10, **shared()), [WRITE] * 5)) == {}


def test_a_prefix_that_the_record_puts_under_the_minimum_gets_no_breakpoint():
    records = single_calls(system=RULES[:3600], cache_control=None, model=OLD_SONNET)
    assert "breakpoints" in advised(records)
    assert advised(billed(records, [(0, 0, 1000)] * 5)) == {}


# Without times


@pytest.mark.parametrize("records", [chat(cache_control=HOUR), single_calls(14, 280, **shared(HOUR))])
def test_without_times_the_lifetime_is_left_alone(records):
    records = with_usage(records)
    assert "ttl" in advised(records)
    assert advised(untimed(records)) == {}
    assert advised([*records[:2], *untimed(records[2:])]) == {}
    assert advised([record | {"betas": ["claude-code-20250219"]} for record in untimed(records)]) == {}


def test_without_times_a_moved_breakpoint_keeps_its_lifetime():
    advice = advised(untimed(single_calls(cache_control=HOUR)))["breakpoints"]
    assert advice.applied.requests[1].get("system", 0, "cache_control") == HOUR
    assert "The log has no times" in advice.applied.steps[breakpoints.REMEDY].instruction


# One set of dollars


def reordered_tools():
    """The record has about half the tokens that we estimate."""
    tools = [tool("depth"), tool("fee")]
    records = chat(3, varying=lambda turn: {"tools": tools[:: 1 if turn < 2 else -1]})
    return billed(records, [(0, 2000, 3), (2000, 200, 3), (0, 2600, 3)])


def test_a_rewritten_log_and_a_prediction_are_priced_at_the_recorded_sizes(cli):
    log = write_log(reordered_tools())
    applied = write(cli("advise", "--apply", "stable-order", log).out, "applied.jsonl")

    def cost(*words):
        return micro(sum(row["cost_usd"] for row in cli("cache", "--json", *words).lines))

    after = 2600 * 5 + 4200 * 0.2 + 9 * 4
    assert cost("--predicted", log) == pytest.approx(24_436, rel=0.03)
    assert cost(applied) == cost("--predicted", applied) == pytest.approx(after, rel=0.05)
    assert [json.loads(line)["priced_tokens"] for line in applied.read_text().splitlines()] == [2003, 2203, 2603]


def test_advise_cache_and_cost_agree_and_a_remedy_saves_no_more_than_its_miss_cost(cli):
    log = write_log(reordered_tools())
    (advice,) = [line for line in cli("advise", "--json", log).lines if line["remedy"] == "stable-order"]
    rows = cli("cache", "--json", log).lines
    assert micro(advice["before_usd"]) == 4800 * 5 + 2000 * 0.2 + 9 * 4 == 24_436
    assert micro(sum(row["cost_usd"] for row in rows)) == 24_436 + 300 * 20
    assert micro(cli("cost", "--json", log).lines[0]["usd"]) == 24_436 + 300 * 20
    assert micro(advice["saves_usd"]) == micro(rows[2]["miss"]["lost_usd"]) == 2200 * 4.8
    assert "the input costs $0.024 at list prices" in cli("advise", log).out
    assert "would save ~$0.011, 43% of the input cost" in cli("cache", "--summary", log).out


def test_a_remedy_is_not_credited_with_what_no_miss_lost():
    def tools(turn):
        return {"tools": [tool("depth"), tool("fee")][:: -1 if turn == 2 else 1]}

    # The tools come back, and the record has the last request read as much as the one before it had cached.
    records = billed(chat(4, varying=tools), [(0, 3900, 3), (3900, 600, 3), (0, 4500, 3), (4500, 1200, 3)])
    lost = sum(report.miss.lost_usd for report in analysed(*records) if report.miss)
    assert 0 < micro(advised(records)["stable-order"].saves_usd) <= micro(lost) == 4500 * 4.8


def test_a_reviewer_that_never_reads_what_it_writes_gets_advice_although_nothing_misses():
    def review(turn):
        grade = user("Grade the last reply.")
        return request([*history(turn), answer(turn), grade], system="You review transcripts. " * 300)

    records = logged([body for turn in range(5) for body in (request(history(turn)), review(turn))])
    assert not any(report.lost_cache for report in analysed(*records))
    assert sorted(advised(records)["breakpoints"].applied.requests) == [2, 4, 6, 8, 10]


def test_a_run_that_is_appended_to_a_log_gets_its_own_advice():
    run = analysed(*single_calls(3, 1, system="Be brief."), *chat(4, 420)[1:])[3:]
    lines = summary_lines(run, shortlist_of(run), stopped={})
    assert lines[1].startswith("  #5 ▲ expired")
    assert 'Give every breakpoint `ttl: "1h"`' in lines[3]
    assert lines[-2].startswith("Best remedy: ttl")


def test_a_tariff_that_only_the_response_names_holds_for_the_saving_too():
    records = billed(single_calls(3, 1200, **shared()), [WRITE] * 3, service_tier="batch")
    assert micro(advised(records)["ttl"].saves_usd) == (2 * 3000 * 4.8 - 3000 * 3) / 2


def test_cache_does_not_name_the_hour_where_it_would_not_pay(cli):
    records = chat(8)
    for record in records[1:]:  # one pause, while there is little to lose
        record["time"] = record["time"].replace("T09:0", "T09:1")
    for turn, record in enumerate(records):
        record["request"]["messages"][2::2] = [user(question(n) * 5) for n in range(1, turn + 1)]
    log = write_log(records)
    assert cli("advise", "--json", log).lines == []
    for said in (cli("cache", log).out, cli("cache", "--json", log).out, cli("advise", log).out):
        assert "expired" in said
        assert "1h" not in said
        assert "No remedy would save" not in said


def test_a_long_log_is_left_to_advise(cli):
    said = cli("cache", "--summary", write_log(single_calls(LONGEST_LOG + 1))).out
    assert "Best remedy" not in said
    assert "inspector advise" in said
    assert "advise" not in cli("cache", "--summary", write_log(single_calls(LONGEST_LOG + 1, **shared()))).out


# What comes first, and what is said


def clocked_chats():
    """A fixed prompt that is never cached, with a clock after it: a breakpoint wins most of it back."""
    return chat(4, varying=lambda turn: {"system": [text(RULES * 4), text(f"The time is 09:0{turn}.")]})


def test_a_remedy_that_the_model_cannot_notice_comes_before_one_that_saves_a_little_more():
    first, *others = advised(clocked_chats()).values()
    assert (first.applied.name, first.applied.caveat) == ("breakpoints", "")
    assert any(other.saves_usd > first.saves_usd for other in others)


def test_a_remedy_that_saves_clearly_more_comes_first():
    records = chat(12, varying=lambda turn: {"system": [text(RULES), text(f"The time is 09:{turn:02}.")]})
    found = advised(records)
    first = next(iter(found.values()))
    assert first.applied.caveat
    assert first.saves_usd > 1.25 * found["breakpoints"].saves_usd


def test_what_changes_for_the_model_is_said_wherever_the_remedy_is_named(cli):
    log = write_log(chat(varying=clock))
    caveat = cli("advise", "--json", log).lines[0]["caveat"]
    assert "The model" in caveat
    for said in (cli("advise", log), cli("cache", "--summary", log)):
        assert caveat.replace("`", "") in " ".join(said.out.replace("`", "").split())
    assert caveat in cli("cache", "--json", log).lines[1]["miss"]["remedy"]


def test_the_instruction_takes_the_hour_off_where_that_is_what_saves():
    records = single_calls(seconds=600, system=[text(RULES, cache_control=HOUR)], cache_control=HOUR)
    instruction = tried(ttl, with_usage(records)).applied.steps[ttl.REMEDY].instruction
    assert instruction == 'Take `ttl: "1h"` off the breakpoints after system.0: it does not repay there.'


# Trimming


def sliding(turns):
    bodies = [request(loop(turn)[:1] + loop(turn)[1:][-8:], tools=[tool("depth")]) for turn in range(turns)]
    return logged(bodies)


@pytest.mark.parametrize("cuts", [[8], [6, 12], [5, 10, 15]])
def test_a_rare_cut_is_no_habit_of_trimming(cuts):
    def kept(turn):
        first = max((cut - 3 for cut in cuts if cut <= turn), default=0)
        return request(loop(turn)[:1] + loop(turn)[1 + 2 * first :], tools=[tool("depth")])

    assert tried(trim_in_batches, logged([kept(turn) for turn in range(18)])) is None


def test_trims_are_never_put_off_beyond_the_context_window(model_table):
    def sizes():
        rewrite = trim_in_batches.rewrite(Workload.of(analysed(*sliding(20))))
        return rewrite, [Prompt(request).tokens() for request in rewrite.requests.values()]

    longest = analysed(*sliding(20))[-1].predicted.total
    turn = longest - analysed(*sliding(4))[-1].predicted.total
    room = longest + 2.5 * turn
    assert max(sizes()[1]) > room
    model_table(f'[models."claude-opus-5-6"]\ncontext = {round(room / 0.8)}\n')
    rewrite, within = sizes()
    assert longest < max(within) < room
    assert "once in 3 turns" in rewrite.instruction  # two turns fit, and the third trims
    assert "overdue == 3" in rewrite.code
