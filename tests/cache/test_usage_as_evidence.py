"""What the recorded usage shows, where the requests alone would mislead."""

import pytest

from inspector.rules.examples import AGAIN, ASK, assistant, text, user
from tests.support.helpers import LONG, analysed, answered, body, write_log

MARK = {"type": "ephemeral"}
MODEL = "claude-sonnet-4-6"  # it caches from 1,024 tokens
DIRECT = "https://api.anthropic.com/v1/messages"
PHOTO = {"type": "image", "source": {"type": "url", "url": "https://example.com/pass.jpg"}}


def usage(read=0, write=0, uncached=3):
    return {"cache_read_input_tokens": read, "cache_creation_input_tokens": write, "input_tokens": uncached}


def test_a_recorded_size_under_the_minimum_is_the_whole_reason():
    (report,) = analysed(answered(body(user(PHOTO), model=MODEL, cache_control=MARK), input_tokens=700))
    assert (report.miss.reason.cause, report.outcome.remark) == ("below-minimum", "")


@pytest.mark.parametrize(("url", "blamed"), [(DIRECT, False), ("https://llm.example.com/v1/messages", True)])
def test_only_a_call_that_may_have_passed_a_gateway_blames_one(url, blamed):
    request = body(ASK, system=LONG, model=MODEL, cache_control=MARK)
    (report,) = analysed(answered(request, input_tokens=1_150) | {"url": url})
    assert "the record shows none" in report.outcome.remark
    assert (report.miss, "gateway" in report.outcome.remark) == (None, blamed)


def test_an_unknown_models_minimum_is_suspected_before_a_gateway():
    (report,) = analysed(answered(body(ASK, model="claude-next", cache_control=MARK), input_tokens=20))
    assert report.outcome.remark.endswith("may be under this model's minimum")


def test_a_miss_loses_no_more_than_the_request_wrote():
    first = body(ASK, system=[text(LONG * 2, cache_control=MARK)])
    second = body(ASK, assistant("Yes."), user(LONG * 2), system=[text(LONG, cache_control=MARK)])
    report = analysed(answered(first, **usage(write=2_400)), answered(second, **usage(write=1_200, uncached=2_400)))[-1]
    assert report.miss.lost_tokens == 1_200


def test_a_breakpoint_that_was_dropped_loses_what_went_uncached():
    first = answered(body(ASK, system=LONG, cache_control=MARK), **usage(write=1_200))
    report = analysed(first, answered(body(ASK, assistant("Yes."), AGAIN, system=LONG), **usage(uncached=1_230)))[-1]
    assert (report.miss.reason.cause, report.miss.lost_tokens) == ("no-breakpoint", 1_200)


@pytest.mark.parametrize(("write", "lost"), [(150, None), (1_000, 1_000)])
def test_usage_that_sums_up_a_server_tools_calls_limits_a_predicted_loss(write, lost):
    searched = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
    first = body(ASK, system="Today is dry. " + LONG, cache_control=MARK)
    second = body(ASK, assistant("Yes."), AGAIN, system="Today is wet. " + LONG, cache_control=MARK)
    report = analysed(first, answered(second, searched, **usage(read=7_000, write=write)))[-1]
    assert (report.miss and report.miss.lost_tokens) == lost


def thread(*billed, question=AGAIN):
    records = [answered(body(ASK, system=LONG, thread={"type": "create"}), text("Yes."), input_tokens=billed[0])]
    for turn, tokens in enumerate(billed[1:]):
        request = body(question, thread={"type": "continue", "previous_message_id": f"msg_{turn}"})
        records.append(answered(request, text("Yes."), input_tokens=tokens))
    for turn, record in enumerate(records):
        record["response"]["id"] = f"msg_{turn}"
    return records


def not_kept(reports):
    return [any(finding.rule.name == "thread-not-kept" for finding in report.findings) for report in reports]


def test_a_turn_billed_far_below_its_history_shows_that_no_thread_is_kept(cli):
    reports = analysed(*thread(1_300, 14, 15))
    assert (not_kept(reports), [report.usage.total for report in reports]) == ([False, True, True], [1_300, 14, 15])
    summary = cli("cache", "--summary", write_log(thread(1_300, 14, 15))).out
    assert "In requests 2-3 the model saw none of the thread's history" in summary
    assert "repeated" not in summary


def test_a_long_new_message_does_not_hide_that():
    assert not_kept(analysed(*thread(1_300, 1_290, question=user(LONG)))) == [False, True]


@pytest.mark.parametrize("billed", [(1_300, 1_320, 1_340), (10, 10, 10)], ids=["kept", "a stub"])
def test_other_threads_get_no_such_finding(billed):
    assert not any(not_kept(analysed(*thread(*billed))))


@pytest.mark.parametrize(("marked", "said"), [(4, True), (3, False)])
def test_breakpoints_that_are_all_used_up_early_must_move(cli, marked, said):
    messages = []
    requests = []
    for turn in range(7):
        marker = {"cache_control": MARK} if turn < marked else {}
        messages.append(user(text(f"Report {turn}. {LONG}", **marker)))
        requests.append(body(*messages))
        messages.append(assistant("Filed."))
    summary = " ".join(cli("cache", "--summary", write_log(requests)).out.split())
    assert ("In request 7 the cache ends at messages.6.content.0, and all 4 breakpoints are in use" in summary) == said
