"""Claude Code's transcripts, raw bodies and stream-json."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.api.edits import text_block
from inspector.api.exchange import ClientCompaction
from inspector.logs.claude_code.stream_json import MISSING_PROMPT
from inspector.logs.log import Log
from inspector.logs.watch import LogChange
from inspector.rules.examples import ASK
from inspector.spending.sessions import sessions_in
from scripts import specimens
from scripts.specimens import REPLY
from scripts.transcripts import TranscriptWriter, tool_call
from tests.support.helpers import body, jsonl, write, write_log

BOTH_VERSIONS = pytest.mark.parametrize("request_records", [True, False])


def read(records, name="S.jsonl"):
    return list(Log(str(write_log(records, name))).read())


def texts(exchange):
    return [message.text for message in exchange.request.messages]


def started(request_records=True, **options):
    session = TranscriptWriter(request_records=request_records, **options)
    session.prompt("Is it open?")
    return session


def loop(turns, request_records=True):
    session = started(request_records)
    for turn in range(turns):
        session.call(text_block(f"Step {turn}: ❄"), tool_call(f"t{turn}"))
        session.result(f"t{turn}", "Closed.")
    return session


def test_request_records_give_the_bodies_that_were_sent():
    session = loop(100)
    session.compact("It was closed.")
    session.call(text_block("Yes."))
    exchanges = read(session.records)
    assert [exchange.request.body for exchange in exchanges] == session.sent
    assert {(x.approximate, x.query_source, x.session_id) for x in exchanges} == {(False, "sdk", "S")}


def test_a_request_whose_digest_differs_is_approximate():
    records = loop(3).records
    second = [record for record in records if record["type"] == "api-request"][1]
    second["requestDigest"] = "0"
    assert [exchange.approximate for exchange in read(records)] == [False, True, False]


def test_a_request_with_unknown_hashes_takes_its_messages_from_the_conversation():
    records = loop(2).records
    first = next(record for record in records if record["type"] == "api-request")
    first["tail"] = ["redacted"]
    assert [(len(x.request.messages), x.approximate) for x in read(records)] == [(1, True), (3, True)]


@BOTH_VERSIONS
def test_requests_share_the_messages_of_their_history(request_records):
    exchanges = read(loop(70, request_records).records)
    assert exchanges[-1].request.messages.shared_with(exchanges[-2].request.messages) >= 136
    assert exchanges[-1].request.pool.message_count <= 3 * 70


def test_an_older_transcript_is_approximate_and_counts_each_reply_once(cli):
    exchanges = read(specimens.transcript() * 2)
    assert [(x.usage.output, len(x.content), x.approximate) for x in exchanges] == [(20, 2, True), (5, 1, True)]
    assert [exchange.duration_ms for exchange in exchanges] == [2000, 1000]
    assert cli("check", "S.jsonl").status == 0
    assert not any(line["miss"] for line in cli("cache", "--json", "S.jsonl").lines)


@BOTH_VERSIONS
def test_failed_calls_have_the_apis_status_and_message(request_records):
    exchanges = read(specimens.eventful_transcript(request_records))
    assert [(x.status, x.failed, x.failure_message) for x in exchanges] == [
        (529, True, "Overloaded"),
        (200, False, ""),
        (400, True, "messages.0: no"),
        (200, False, ""),
    ]


def test_every_silent_retry_of_a_400_has_failed_but_an_interrupted_call_is_no_400():
    session = started()
    session.request()
    session.prompt("Stop.")
    session.final_failure(400, "No.", attempts=3)
    exchanges = read(session.records)
    assert [(x.status, x.failed) for x in exchanges] == [(None, True), (400, True), (400, True), (400, True)]
    assert "no reply" in exchanges[0].failure_message


def test_a_notice_that_is_no_error_is_no_call():
    session = loop(1, request_records=False)
    session.entry("assistant", message={"model": "<synthetic>", "content": [text_block("No response requested.")]})
    assert len(read(session.records)) == 1


def test_a_compaction_is_noted_on_the_next_call_and_what_it_kept_follows_the_summary():
    session = started(request_records=False)
    session.call(text_block("Dropped."))
    session.prompt("And now?")
    session.call(text_block("Kept"), text_block("whole."))
    session.compact("Summary.", kept=[record["uuid"] for record in session.records[-2:]])
    session.prompt("Go on.")
    session.call(text_block("Done."))
    exchanges = read(session.records)
    assert [exchange.compaction for exchange in exchanges] == [None, None, ClientCompaction("manual", 9_000, 300)]
    assert texts(exchanges[-1]) == ["Summary.", "Kept\nwhole.", "Go on."]


def test_an_older_transcript_takes_its_prompt_and_tools_from_the_snapshots():
    session = started(request_records=False)
    session.snapshot("Be kind.")
    session.call(text_block("One."))
    session.snapshot("Be kind.", tools=["Read", "mcp__wiki__search"])
    session.entry("attachment", attachment={"type": "mcp_instructions_delta", "removedNames": ["wiki"]})
    session.model = "claude-other"
    session.call(text_block("Two."))
    session.snapshot("Be terse.")
    session.call(text_block("Three."))
    requests = [exchange.request for exchange in read(session.records)]
    assert [request.get("system", 0, "text") for request in requests] == ["Be kind.", "Be kind.", "Be terse."]
    assert [len(request.get("tools")) for request in requests] == [2, 1, 1]
    assert [request.model_id == "claude-other" for request in requests] == [False, True, True]


def test_an_older_transcript_has_the_effort_of_each_reply():
    records = [record | {"effort": "high"} for record in specimens.transcript()]
    assert read(records)[0].request.get("output_config") == {"effort": "high"}


def test_a_request_that_the_user_pasted_does_not_make_a_transcript_another_format():
    queued = {"type": "queue-operation", "sessionId": "S", "content": jsonl([body(ASK)])}
    assert [exchange.usage.output for exchange in read([queued, *specimens.transcript()])] == [20, 5]


def test_the_clients_title_project_and_total_are_kept():
    session = started(project="/alps")
    session.call(text_block("Closed."))
    session.note("cost-state", totalCostUSD=0.1)
    session.note("custom-title", customTitle="Mine")
    session.note("ai-title", aiTitle="Made up")
    session.note("cost-state", totalCostUSD=0.25)
    log = Log(str(write_log(session.records)))
    list(log.read())
    assert (log.client.title, log.client.project, log.client.total_usd) == ("Mine", "/alps", 0.25)


@pytest.mark.parametrize("mark", [{"requestSessionId": "parent"}, {"forkedFrom": {"sessionId": "parent"}}, {}])
def test_what_a_fork_copied_is_history_but_no_call(mark):
    session = loop(2, request_records=False)
    records = [record | mark for record in session.records]
    session.second = 100
    session.note("queue-operation")
    if not mark:
        records.insert(0, session.records[-1])
        records.insert(0, session.records[-1] | {"type": "call-started"})
    session.call(text_block("Its own."))
    log = Log(str(write_log([*records, session.records[-1]])))
    assert [len(exchange.request.messages) for exchange in log.read()] == [5]
    assert (len(log.client.copied), "left out 2 calls" in log.remarks[0]) == (2, True)


def test_a_folder_counts_a_reply_once_however_many_transcripts_hold_it():
    write_log(loop(2, request_records=False).records, "project/a.jsonl")
    write_log(loop(3, request_records=False).records, "project/b.jsonl")
    assert len(list(Log("project").read())) == 3


@pytest.mark.parametrize("folder", ["S/subagents", "S/subagents/workflows/run", "."])
def test_subagents_are_named_and_come_in_the_order_of_their_times(folder):
    subagent = started(request_records=False, second=2)
    subagent.call(text_block("Closed."), output=7)
    write_log(subagent.records, f"{folder}/agent-a1.jsonl")
    write({"agentType": "scout", "description": "Look", "toolUseId": "toolu_1"}, f"{folder}/agent-a1.meta.json")
    assert [(x.agent, x.agent_id, x.started_by, x.usage.output) for x in read(specimens.transcript())] == [
        ("", "", "", 20),
        ("scout: Look", "a1", "toolu_1", 7),
        ("", "", "", 5),
    ]


def test_subagents_within_the_main_file_are_told_apart():
    def sidechain(name):
        renamed = jsonl(loop(2, request_records=False).records).replace('"S-', f'"{name}-').replace("msg_", name)
        return renamed.replace('"uuid"', '"isSidechain": true, "uuid"')

    pairs = zip(sidechain("a").splitlines(), sidechain("b").splitlines(), strict=True)
    exchanges = Log("S.jsonl", pasted="\n".join(line for pair in pairs for line in pair)).read()
    assert [(x.agent_id, len(x.request.messages)) for x in exchanges] == [
        ("a-0", 1),
        ("b-0", 1),
        ("a-0", 3),
        ("b-0", 3),
    ]


def summary(exchange):
    return exchange.request.body, exchange.status, exchange.response, exchange.approximate


@given(request_records=st.booleans(), cuts=st.lists(st.floats(0, 1), max_size=6))
def test_a_transcript_that_is_followed_reads_as_it_does_whole(request_records, cuts):
    session = loop(2, request_records)
    first_turns = len(jsonl(session.records).encode())
    session.retried_failure(529, "Overloaded")
    session.call(text_block("So"), text_block("far."))
    session.prompt("More.")
    session.final_failure(400, "No.", attempts=2)
    session.compact("Summary.")
    session.call(text_block("Done."))
    whole = jsonl(session.records).encode()
    log = Log(str(write(whole[:first_turns], "S.jsonl")), followed=True)
    followed = list(log.read())
    for cut in sorted({first_turns + int(cut * (len(whole) - first_turns)) for cut in [*cuts, 1]} - {first_turns}):
        write(whole[:cut], "S.jsonl")
        assert log.change() is LogChange.GROWN
        followed += log.read()
    assert (log.change(), log.problems) == (LogChange.NONE, [])
    assert list(map(summary, followed)) == list(map(summary, Log("S.jsonl").read()))


def test_a_call_in_flight_is_shown_after_a_long_silence_and_revised_if_its_reply_still_comes():
    session = loop(1)
    session.call(text_block("Late."))
    file = write_log(session.records[:-1], "S.jsonl")
    assert len(list(Log("S.jsonl", followed=True).read())) == 1
    os.utime(file, (0, 0))
    log = Log("S.jsonl", followed=True)
    assert [exchange.failed for exchange in log.read()] == [False, True]
    write_log(session.records, "S.jsonl")
    assert (list(log.read()), log.change()) == ([], LogChange.REVISED)


def test_a_reply_is_awaited_until_it_has_what_its_stop_reason_promises():
    session = loop(1)
    session.call({"type": "thinking", "thinking": ""}, tool_call("t9"))
    session.records[-2]["message"]["stop_reason"] = "tool_use"
    log = Log(str(write_log(session.records[:-1], "S.jsonl")), followed=True)
    assert len(list(log.read())) == 1
    write_log(session.records, "S.jsonl")
    assert [len(exchange.content) for exchange in log.read()] == [2]


@pytest.mark.parametrize(("later_calls", "shown"), [(31, 0), (32, 33), (100, 101)])
def test_a_call_that_never_ends_holds_back_only_a_few_others(later_calls, shown):
    reply = {"id": "msg_stuck", "content": [], "stop_reason": None}
    stuck = {"type": "assistant", "sessionId": "S", "uuid": "x", "agentId": "a1", "message": reply}
    session = loop(1, request_records=False)
    log = Log(str(write_log(session.records, "S.jsonl")), followed=True)
    assert len(list(log.read())) == 1
    session.records.append(stuck)
    for _ in range(later_calls):
        session.prompt("More.")
        session.call(text_block("Done."))
    write_log(session.records, "S.jsonl")
    assert len(list(log.read())) == shown


def test_a_new_subagent_is_growth():
    log = Log(str(write_log(specimens.transcript(), "S.jsonl")))
    list(log.read())
    write_log(loop(1).records, "S/subagents/agent-a1.jsonl")
    assert (log.change(), [exchange.agent_id for exchange in log.read()]) == (LogChange.GROWN, ["a1"])


def write_raw_bodies():
    """Two answered calls a minute apart, with a failed one between them."""
    later = body(ASK, {"role": "assistant", "content": REPLY}, ASK)
    index = []
    for name, request, second in (("c", body(ASK), 0), ("a", later, 30), ("b", later, 60)):
        file = write(request | {"metadata": {"user_id": '{"session_id":"S"}'}}, f"raw/{name}.request.json")
        os.utime(file, (1_790_000_000 + second, 1_790_000_000 + second))
        if name != "a":
            write({"content": REPLY, "usage": {"input_tokens": 7}}, f"raw/req_{name}.response.json")
            files = {"request_file": file.name, "response_file": f"req_{name}.response.json"}
            index.append({"timestamp": 1_790_000_002 + second, "query_source": "compact", **files})
    write_log(index, "raw/index.jsonl")


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize("name", ["raw", "raw/index.jsonl"])
def test_raw_bodies_are_paired_by_their_index_and_failed_calls_keep_their_place(name, copied):
    write_raw_bodies()
    if copied:
        for file in Path("raw").iterdir():
            os.utime(file, (1_791_000_000, 1_791_000_000))
    exchanges = list(Log(name).read())
    assert [(x.request_id, x.failed, x.session_id) for x in exchanges] == [
        ("req_c", False, "S"),
        ("", True, "S"),
        ("req_b", False, "S"),
    ]
    assert (exchanges[0].content, exchanges[0].query_source, exchanges[0].agent) == (REPLY, "compact", "")


def test_raw_bodies_that_were_written_at_once_keep_the_order_of_their_index():
    write_raw_bodies()
    for file in Path("raw").iterdir():
        os.utime(file, (1_790_000_000, 1_790_000_000))
    assert [x.request_id for x in Log("raw").read() if not x.failed] == ["req_c", "req_b"]


@pytest.mark.parametrize(
    ("missing", "remark"),
    [
        ("index.jsonl", "raw: without index.jsonl, 2 responses could not be matched to a request"),
        ("b.request.json", "raw: the index names b.request.json, which is missing"),
    ],
)
def test_what_a_folder_of_raw_bodies_lacks_is_said(missing, remark):
    write_raw_bodies()
    Path("raw", missing).unlink()
    log = Log("raw")
    list(log.read())
    assert log.remarks == [remark]


@pytest.mark.parametrize("as_array", [False, True])
def test_stream_json_gives_replies_subagents_and_the_total_output(as_array):
    records = specimens.stream_json()
    log = Log(str(write(records) if as_array else write_log(records)))
    asking, subagent, last = log.read()
    assert (texts(asking), texts(subagent), len(last.request.messages)) == ([MISSING_PROMPT], ["Is it open?"], 3)
    assert (subagent.agent, subagent.started_by, last.session_id) == ("scout: Look", "toolu_1", "S")
    assert asking.usage.output + last.usage.output == 90
    assert asking.usage.output > last.usage.output
    assert (log.client.total_usd, log.client.project, last.approximate) == (0.5, "/alps", True)


def test_stream_json_takes_a_replys_own_count_from_its_events():
    records = specimens.stream_json()
    start = {"type": "message_start", "message": {"id": "msg_1"}}
    end = {"type": "message_delta", "usage": {"output_tokens": 11}}
    records[1:1] = [{"type": "stream_event", "event": event} for event in (start, end)]
    assert [exchange.usage.output for exchange in read(records)] == [11, 1, 79]


def fork_of_two_calls(mark, announced=False, request_records=False):
    """A transcript that copies two calls with `mark` on each record, and then makes one."""
    session = loop(2, request_records)
    copies = [record | mark for record in session.records]
    session.second = 100
    session.note("queue-operation")
    opening = session.records[-1:] if announced else []
    session.call(text_block("Its own."))
    return [*opening, *copies, *session.records[len(copies) + 1 :]]


def with_clock_set_back():
    session = TranscriptWriter(second=100)
    session.note("queue-operation")
    session.prompt("Is it open?")
    session.call(text_block("No."))
    session.second = 10
    session.prompt("And now?")
    session.call(text_block("Yes."))
    return session.records


def both_readings(records):
    """The number of calls and the title, by the full reader and by the one that sums up usage."""
    file = write_log(records, "S.jsonl")
    log = Log(str(file))
    calls = len(list(log.read()))
    (summary,) = sessions_in([Path(file)]).sessions
    return (calls, log.client.title), (summary.requests, summary.title)


@pytest.mark.parametrize(
    ("records", "own_calls"),
    [
        (fork_of_two_calls({}), 3),
        (fork_of_two_calls({}, announced=True), 1),
        (fork_of_two_calls({"forkedFrom": {"sessionId": "parent"}}), 1),
        (fork_of_two_calls({"requestSessionId": "parent"}), 1),
        (fork_of_two_calls({"requestSessionId": "parent"}, request_records=True), 3),
        (with_clock_set_back(), 2),
    ],
)
def test_both_readers_agree_on_what_a_fork_copied(records, own_calls):
    (full, _), (quick, _) = both_readings(records)
    assert (full, quick) == (own_calls, own_calls)


@pytest.mark.parametrize(
    ("notes", "title"),
    [
        ([("summary", "Old"), ("ai-title", "Gate")], "Gate"),
        ([("custom-title", "Mine"), ("ai-title", "Gate"), ("custom-title", "Ours")], "Ours"),
        ([("custom-title", "Mine"), ("custom-title", ""), ("summary", "Old")], "Old"),
    ],
)
def test_both_readers_agree_on_the_title(notes, title):
    keys = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
    records = loop(1).records + [{"type": kind, keys[kind]: text} for kind, text in notes]
    assert both_readings(records) == ((1, title), (1, title))


def test_both_readers_take_a_byte_order_mark():
    file = write_log(loop(2).records, "S.jsonl")
    file.write_text(file.read_text(), encoding="utf-8-sig")
    listing = sessions_in([Path(file)])
    assert (listing.problems, listing.sessions[0].requests, len(list(Log(str(file)).read()))) == ([], 2, 2)
