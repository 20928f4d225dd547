"""One status for a request, and one way to word its figures, wherever they are shown."""

import pytest

from inspector.api.wording import dollars, request_numbers
from inspector.present.report.how_it_fared import request_verdict
from inspector.present.report.log_summary import LogCounts
from inspector.present.report.request_rows import request_rows, request_table, row_lines, row_test, slowest_line
from inspector.present.spans import text_of
from inspector.rules.examples import AGAIN, ANSWER, ASK, MARK, assistant, call, user
from inspector.session.labels import Labeller
from inspector.session.losses import misses_by_kind
from inspector.session.recurrence import failure_kind
from inspector.session.report import Status
from inspector.session.story import Story
from inspector.session.totals import totals
from tests.support.helpers import LONG, analysed, answered, at, body, write_log

REFUSED = {"request": body(ASK), "status": 529, "response": {"type": "error", "error": {"message": "Overloaded"}}}


def line_of(report, reports=None):
    [row] = request_rows([report], Story(reports or [report]), Labeller())
    table = request_table([row])
    table.fit(100)
    return text_of(row_lines(row, table, follows_on=True))


def test_the_table_says_that_the_call_of_a_discarded_reply_did_not_run():
    [report] = analysed(answered(body(ASK), call("toolu_1", "refund")) | {"discarded": True})
    assert "■ discarded, so refund did not run" in line_of(report)


def test_each_request_has_one_status_and_is_counted_once():
    reports = analysed(answered(body(ASK), input_tokens=10), REFUSED, {"request": body(ASK, max_tokens=-1)})
    assert [report.status for report in reports] == [Status.BILLED, Status.REFUSED, Status.INVALID]
    summed = totals(reports)
    assert (summed.requests, summed.failed, summed.rejected, summed.all_requests) == (1, 1, 1, 3)
    troubles = LogCounts()
    troubles.take(reports[:2])
    troubles.take(reports)
    assert list(map(text_of, troubles.counts())) == ["✖ 2 errors"]


@pytest.mark.parametrize(("simulated", "tokens"), [(False, "3,011"), (True, "~3,010")])
def test_the_table_marks_simulated_figures_as_estimates(simulated, tokens):
    [report] = analysed(answered(body(ASK), input_tokens=3_011) | {"simulated": simulated})
    *_, shown_tokens, _, cost = line_of(report).split()
    assert (shown_tokens, cost.startswith("~")) == (tokens, simulated)


def test_a_refusal_is_brief_in_the_table_and_is_found_as_an_error():
    reports = analysed(REFUSED, answered(body(AGAIN), input_tokens=10))
    assert "✖ 529: Overloaded" in line_of(reports[0])
    assert list(map(row_test("error"), request_rows(reports, Story(reports), Labeller()))) == [True, False]


@pytest.mark.parametrize(
    ("numbers", "words"),
    [
        ([7], "request 7"),
        ([2, 3, 5], "requests 2-3, 5"),
        ([2, 3, 4, 6, 8, 10, 12, 14, 16, 18], "requests 2-4, 6, 8, 10, 12, 14 and 2 more"),
    ],
)
def test_numbers_of_requests(numbers, words):
    assert request_numbers(numbers) == words


@pytest.mark.parametrize(
    ("amount", "options", "words"),
    [
        (0.034, {}, "$0.03"),
        (0.034, {"estimated": True, "decimals": 3}, "~$0.034"),
        (0.0034, {"part_of": 0.2}, "$0.0034"),
        (0.0034, {"part_of": 5}, "<$0.01"),
        (0.00004, {}, "<$0.0001"),
        (0, {}, "$0.00"),
    ],
)
def test_amounts_of_money(amount, options, words):
    assert dollars(amount, **options) == words


def test_misses_of_tools_whose_names_differ_by_a_digit_are_not_one_miss():
    def request(second, first_says, second_says):
        tools = [
            {"name": name, "description": says, "input_schema": {"type": "object"}}
            for name, says in (("search_v1", first_says), ("search_v2", second_says))
        ]
        return at(second, body(ASK, tools=tools, system=LONG, cache_control=MARK))

    reports = analysed(request(0, "a", "a"), request(10, "b", "a"), request(20, "b", "b"), request(30, "c", "b"))
    assert [group.numbers for group in misses_by_kind(reports)] == [[2, 4], [3]]


def test_a_pause_that_no_lifetime_covers_is_another_miss_than_a_short_one():
    turns = [ASK, ANSWER, AGAIN, ANSWER, user("Third."), ANSWER, user("Fourth.")]
    seconds = (0, 600, 2_000, 9_000)
    records = [
        at(second, body(*turns[: 2 * n + 1], system=LONG, cache_control=MARK)) for n, second in enumerate(seconds)
    ]
    assert [group.numbers for group in misses_by_kind(analysed(*records))] == [[2, 3], [4]]


def test_a_finding_whose_size_grows_is_listed_once(cli):
    def short(words):
        return {"request": body(ASK, system=[{"type": "text", "text": "word " * words, "cache_control": MARK}])}

    printed = cli("check", write_log([short(5), short(50)])).out
    assert (printed.count("Nothing is cached"), "requests 1-2" in printed) == (1, True)


def test_a_request_that_would_be_rejected_loses_nothing_on_the_bill(cli):
    first = at(0, body(ASK, system=LONG, cache_control=MARK))
    invalid = at(10, body(ASK, ANSWER, AGAIN, system=LONG + " Be brief.", cache_control=MARK, max_tokens=-1))
    assert analysed(first, invalid)[1].lost_cache
    log = write_log([first, invalid])
    assert "0 misses" in cli("cache", log).out
    assert "lost to cache misses" not in cli("cost", log).out


def error(kind, message, status=None):
    response = {"type": "error", "error": {"type": kind, "message": message}}
    return {"request": body(ASK), "status": status, "response": response}


@pytest.mark.parametrize(
    ("record", "word"),
    [
        (error("overloaded_error", "Overloaded", 529), "failed"),
        (error("overloaded_error", "Overloaded"), "failed"),
        (error("not_found_error", "Not Found", 404), "failed"),
        (error("not_found_error", "model: claude-gone", 404), "rejected"),
        (error("invalid_request_error", "Not today."), "rejected"),
    ],
)
def test_the_row_the_headline_and_the_check_agree_on_whose_fault_an_error_is(cli, record, word):
    log = write_log([record, answered(body(AGAIN), input_tokens=10)])
    printed = cli("cache", log).out
    assert (f"✖ {word}" in printed, f"1 {word}" in printed) == (True, True)
    assert ("1 failed through no fault" in cli("check", log).out) == (word == "failed")


def test_errors_are_grouped_by_their_rule_their_type_or_else_their_words():
    def unanswered(call_id, words):
        return error("invalid_request_error", words, 400) | {"request": body(ASK, assistant(call(call_id)), AGAIN)}

    lacks_result = "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after"
    records = (
        unanswered("toolu_abc", f"{lacks_result}: toolu_abc."),
        unanswered("toolu_xyz", f"{lacks_result}: toolu_xyz."),
        error("rate_limit_error", "Try again in a second.", 429),
        error("rate_limit_error", "Try again in 20 seconds.", 429),
        error("invalid_request_error", "The container cnt_01Ab is over 1,000 MB.", 400),
        error("invalid_request_error", "The container cnt_01Xy is over 900 MB.", 400),
        error("invalid_request_error", "Your credit balance is too low.", 400),
    )
    kinds = [failure_kind(*analysed(record)) for record in records]
    assert [kinds.index(kind) for kind in kinds] == [0, 0, 2, 2, 4, 4, 6]


def test_a_reply_that_broke_off_is_told_once_beside_a_miss(cli):
    first = at(0, body(ASK, system=LONG, cache_control=MARK))
    second = at(10, body(ASK, ANSWER, AGAIN, system=f"Be brief. {LONG}", cache_control=MARK))
    records = [first, second | {"status": 200, "failure": "the stream broke"}]
    reports = analysed(*records)
    verdict = text_of(request_verdict(reports[1], reports, ()))
    for told in (line_of(reports[1], reports), cli("story", write_log(records)).out, verdict):
        assert (told.count("✖ the stream broke"), told.count("▲ miss")) == (1, 1)


def test_traced_calls_that_ran_in_turn_add_up_in_the_table():
    reply = answered(body(ASK), call("toolu_1", "webcam"), call("toolu_2", "forecast"), input_tokens=10)
    reports = analysed(reply | {"tool_ms": {"toolu_1": 2_000, "toolu_2": 3_000}})
    assert slowest_line(request_rows(reports, Story(reports), Labeller())) == "slowest: webcam, forecast 5.0 s (#1)"
