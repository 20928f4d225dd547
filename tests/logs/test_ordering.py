"""A log gives the same calls whatever the order of its lines, and however often it holds each."""

import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.editing.edits import Edit
from inspector.editing.workspace import Workspace
from inspector.logs.log import Log
from inspector.rules.examples import assistant, text, user
from inspector.session.totals import totals
from tests.support.helpers import LONG, analysed, answered, at, body, jsonl, write_log

MARK = {"type": "ephemeral"}


def chat(name, starts, *, clock=False, rules=LONG):
    """One user's calls, each with its reply."""
    history = []
    for turn, start in enumerate(starts):
        history.append(user(f"{name} asks about pass number {turn}."))
        request = body(*history, system=rules + (f"It is 09:{turn:02}." if clock else ""), cache_control=MARK)
        reply = text(f"{name}, pass number {turn} is open.")
        record = at(start, request, duration_ms=900) | answered(request, reply)
        record["response"]["id"] = f"msg_{name}_{turn}"
        history.append(assistant(reply))
        yield record


def start_line(record, early=0):
    return {"time": record["time"] - early, "request": record["request"]}


def without(key, records):
    return [{name: value for name, value in record.items() if name != key} for record in records]


def diagnosis(reports):
    return [
        (x.exchange.message_id, x.conversation, x.against, x.miss and x.miss.reason.cause, x.usage, x.cost)
        for x in reports
    ]


def ids(reports):
    return [report.exchange.message_id.removeprefix("msg_") for report in reports]


@st.composite
def traffic(draw, gaps=(1, 4, 30, 400)):
    records = []
    for name in ("Ann", "Bo", "Cy")[: draw(st.integers(1, 3))]:
        pauses = draw(st.lists(st.sampled_from(gaps), min_size=1, max_size=4))
        starts = [sum(pauses[: n + 1]) + len(records) / 100 for n in range(len(pauses))]
        records += chat(name, starts, clock=draw(st.booleans()))
    return sorted(records, key=lambda record: record["time"])


@given(traffic(), st.data())
def test_neither_order_nor_repeats_change_the_diagnosis(records, data):
    again = data.draw(st.lists(st.sampled_from(records)))
    begun = data.draw(st.lists(st.sampled_from(records), unique_by=id))
    lines = data.draw(st.permutations([*records, *again, *map(start_line, begun)]))
    assert diagnosis(analysed(*lines)) == diagnosis(analysed(*records))


def test_every_command_says_the_same_of_a_log_that_is_newest_first(cli):
    records = [*chat("Ann", [0, 20, 40, 60], clock=True), *chat("Bo", [70, 90, 500])]
    for command in ("cache", "cost", "advise", "check", "render"):
        outputs = [cli(command, write_log(lines)).out for lines in (records, records[::-1])]
        assert outputs[0] == outputs[1] != ""


def test_the_files_of_a_folder_are_merged_by_time():
    ann = list(chat("Ann", [0, 200, 400, 600]))
    write_log(ann[1::2], "logs/a.jsonl")
    write_log([*ann[::2], ann[1]], "logs/b.jsonl")
    log = Log("logs")
    assert [exchange.message_id for exchange in log.read()] == [f"msg_Ann_{n}" for n in range(4)]
    assert log.remarks == ["logs: merged 1 record with another of the same call"]


def test_calls_of_one_second_come_in_one_order():
    records = [*chat("Ann", [0, 0, 0]), *chat("Bo", [0, 9])]
    orders = [records[::-1], [records[n] for n in (4, 1, 3, 2, 0)]]
    assert [ids(analysed(*lines)) for lines in orders] == [["Ann_0", "Bo_0", "Ann_1", "Ann_2", "Bo_1"]] * 2


@pytest.mark.parametrize("is_followed", [False, True])
def test_within_one_second_a_retry_precedes_the_request_that_carries_its_reply(is_followed):
    retry, second = chat("Ann", [5, 5])
    overloaded = start_line(retry, early=5) | {"status": 529}
    lines = [overloaded, second, retry]
    found = settled(followed(lines)) if is_followed else ids(analysed(*lines))
    assert found == ["", "Ann_0", "Ann_1"]


def test_without_times_a_request_precedes_the_one_that_carries_its_reply():
    records = without("time", chat("Ann", range(4)))
    reports = analysed(*[records[n] for n in (3, 1, 0, 2)])
    assert (ids(reports), totals(reports).misses) == (["Ann_0", "Ann_1", "Ann_2", "Ann_3"], 0)


def test_without_times_a_regenerated_turn_stays_where_it_is():
    first, second = without("time", chat("Ann", range(2)))
    assert ids(analysed(first, second, answered(first["request"]))) == ["Ann_0", "Ann_1", ""]


@pytest.mark.parametrize(("untimed", "first"), [(1, "Ann_0"), (11, "Ann_10")])
def test_a_collection_in_which_many_lines_lack_a_time_keeps_its_order(untimed, first):
    timed = list(chat("Ann", range(11)))[::-1]
    assert ids(analysed(*timed, *without("time", chat("Bo", range(untimed)))))[0] == first


def test_a_line_at_the_end_of_a_call_gets_the_time_of_its_start():
    (record,) = chat("Ann", [50])
    record["duration_ms"] = 40_000
    (report,) = analysed(start_line(record, early=40), record)
    assert (report.exchange.started, report.exchange.message_id) == (record["time"] - 40, "msg_Ann_0")


def test_the_fuller_of_two_records_counts():
    (whole,) = chat("Ann", [0])
    whole["response"]["usage"] = {"input_tokens": 1_200, "output_tokens": 30}
    begun = whole | {"response": whole["response"] | {"content": [], "usage": {"input_tokens": 1_200}}}
    for lines in ((begun, whole), (whole, begun)):
        assert [report.usage.output for report in analysed(*lines)] == [30]


def test_a_record_that_is_delivered_again_later_counts_once():
    (record,) = chat("Ann", [0])
    assert len(analysed(record, record | {"time": record["time"] + 90})) == 1


(FIRST,) = chat("Ann", [0])
OTHER_ID = FIRST | {"response": FIRST["response"] | {"id": "msg_other"}}


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([FIRST, OTHER_ID], id="one request, sent twice at once"),
        pytest.param([start_line(FIRST)] * 2, id="the same without answers"),
        pytest.param([start_line(FIRST)] * 2 + [FIRST, OTHER_ID], id="the same with starts and ends"),
        pytest.param([start_line(FIRST, early=60), FIRST], id="an attempt that timed out, and its retry"),
        pytest.param([start_line(FIRST) | {"status": 529}, FIRST], id="a failure and its retry"),
        pytest.param([FIRST, FIRST | {"request": body(user("Another"))}], id="a stub's constant id"),
        pytest.param([FIRST | {"duration_ms": 3, "time": FIRST["time"] + n} for n in (0, 1)], id="a stub, asked twice"),
    ],
)
def test_two_calls_stay_two(lines):
    assert len(analysed(*lines)) == 2


# In the app


def settled(workspace):
    """What the app's worker does."""
    while workspace.follower.advance():
        workspace.accept(workspace.follower.snapshot())
        successor = workspace.follower.successor
        if successor and successor.is_loaded:
            assert workspace.continue_with(successor)
    return ids(workspace.reports)


def followed(records):
    return Workspace.read_whole(Log(str(write_log(records)), followed=True))


def append(*records):
    with open("log.jsonl", "a") as file:
        file.write(jsonl(records))


def test_a_small_log_opens_in_order():
    assert ids(followed(list(chat("Ann", [0, 9, 18]))[::-1]).reports) == ["Ann_0", "Ann_1", "Ann_2"]


def test_a_large_log_is_shown_as_it_comes_and_then_put_in_order():
    workspace = followed(list(chat("Ann", [0, 9, 18], rules=LONG * 80))[::-1])
    assert ids(workspace.reports) == ["Ann_2", "Ann_1", "Ann_0"]
    assert (settled(workspace), workspace.number) == (["Ann_0", "Ann_1", "Ann_2"], 3)


def test_a_large_log_in_order_is_read_once():
    workspace = followed(chat("Ann", [0, 9, 18], rules=LONG * 80))
    assert not workspace.follower.advance()


def test_the_end_of_a_call_replaces_its_start_in_a_followed_log():
    first, second = chat("Ann", [0, 9])
    workspace = followed([first, start_line(second)])
    append(second, first)
    assert settled(workspace) == ["Ann_0", "Ann_1"]


def test_overlapping_calls_are_put_in_order_in_a_lull_and_an_edit_follows_its_request():
    (slow,) = chat("Bo", [5])
    workspace = followed(chat("Ann", [0, 9]))
    edited = workspace.report.request.set(("max_tokens",), 7)
    workspace.draft.apply(Edit(request=edited, path=(), label="edit"))
    append(slow | {"duration_ms": 8_000})
    os.utime("log.jsonl", (time.time() + 3_600,) * 2)
    assert settled(workspace) == ["Ann_0", "Ann_1", "Bo_0"]
    append(slow | {"duration_ms": 8_000})
    os.utime("log.jsonl", (time.time() - 60,) * 2)
    assert settled(workspace) == ["Ann_0", "Bo_0", "Ann_1"]
    assert (workspace.number, workspace.draft.request) == (3, edited)


def test_in_a_thread_a_reply_precedes_the_request_that_names_it():
    first, second = without("time", chat("Ann", range(2)))
    first["request"]["thread"] = {"type": "create"}
    second["request"] = body(user("And then?"), thread={"type": "continue", "previous_message_id": "msg_Ann_0"})
    assert ids(analysed(second, first)) == ["Ann_0", "Ann_1"]
