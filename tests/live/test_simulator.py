"""The simulator, as the real SDK meets it."""

import json
import os
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import anthropic
import pytest

import inspector
from inspector.live import rolling_analysis
from inspector.live.offline.scripted_replies import load_replies
from inspector.logs.bedrock_wire import events_in
from inspector.logs.log import Log
from inspector.rules.examples import AGAIN, ASK, MARK, RULE, assistant, call, text, thought, user
from scripts import specimens
from tests.support.helpers import LONG, body, write

CACHED = {"system": LONG, "cache_control": MARK}


@anthropic.beta_tool
def snow_depth(place: str) -> str:
    """How deep the snow is."""
    return f"40 cm at {place}"


def ask(*messages, **settings):
    with anthropic.Anthropic(max_retries=0) as client:
        return client.beta.messages.create(**body(*messages, **settings))


def said(*messages, **settings):
    return ask(*messages, **settings).content[-1].text


def test_usage_follows_the_cache_and_nothing_is_sent(server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with inspector.recording(offline=True) as traffic:
        first = ask(ASK, **CACHED)
        second = ask(ASK, assistant(first.content[0].text), AGAIN, **CACHED)
        changed = ask(ASK, system=f"At noon. {LONG}", cache_control=MARK)
    assert "simulated" in first.content[0].text
    assert first.usage.cache_read_input_tokens == changed.usage.cache_read_input_tokens == 0
    assert second.usage.cache_read_input_tokens == first.usage.cache_creation_input_tokens > 1000
    assert (len(traffic.requests), server.received) == (3, [])
    assert ("ANTHROPIC_API_KEY" in os.environ, os.environ["ANTHROPIC_BASE_URL"]) == (False, server.url)


def test_a_write_is_reported_under_its_lifetime():
    with inspector.recording(offline=True):
        usage = ask(ASK, system=LONG, cache_control=MARK | {"ttl": "1h"}).usage
    assert usage.cache_creation.ephemeral_1h_input_tokens == usage.cache_creation_input_tokens > 1000
    assert usage.cache_creation.ephemeral_5m_input_tokens == 0


def test_a_predicted_error_is_a_400_in_the_apis_words_and_uses_up_no_reply():
    (finding,) = [x for x in inspector.check(body(ASK, RULE, AGAIN)) if x.severity == "error"]
    with inspector.recording(offline=True, replies=["one"]) as traffic:
        with pytest.raises(anthropic.BadRequestError) as refused:
            ask(ASK, RULE, AGAIN)
        assert said(ASK) == "one"
    assert (refused.value.type, refused.value.api_message) == ("invalid_request_error", finding.api_message)
    assert [error.path for error in traffic.errors] == ["messages.1"]


@pytest.mark.parametrize("stream", [False, True])
def test_the_tool_runner_completes_a_loop_on_its_thread(stream):
    replies = [["Let me look.", {"tool": "snow_depth", "input": {"place": "the pass"}}], "It is closed."]
    with inspector.recording(offline=True, replies=replies, output="run.jsonl") as traffic:
        runner = anthropic.Anthropic().beta.messages.tool_runner(
            **body(ASK, **CACHED), tools=[snow_depth], stream=stream
        )
        assert runner.until_done().content[0].text == "It is closed."
    first, second = Log("run.jsonl").read()
    assert second.request.continues_thread
    assert second.request.get("messages", 0, "content", 0, "content") == "40 cm at the pass"
    assert (first.simulated, second.usage.read) == (True, first.usage.write)
    assert not traffic.errors and not traffic.misses


def test_an_unknown_thread_is_not_found():
    thread = {"type": "continue", "previous_message_id": "msg_gone"}
    with inspector.recording(offline=True), pytest.raises(anthropic.NotFoundError) as refused:
        ask(AGAIN, thread=thread, betas=["message-threads-2026-08-12"])
    assert refused.value.error_code == "thread_not_found"


def test_tokens_are_counted_as_they_are_billed():
    with inspector.recording(offline=True, replies=["one"]):
        counted = anthropic.Anthropic().messages.count_tokens(model=body()["model"], messages=[user(LONG)])
        reply = ask(user(LONG))
    assert (counted.input_tokens, reply.content[0].text) == (reply.usage.input_tokens, "one")


def test_a_listed_error_is_raised_and_its_retry_gets_the_next_reply():
    with inspector.recording(offline=True, replies=[{"error": 529, "message": "Busy"}, "one"]):
        with pytest.raises(anthropic.OverloadedError, match="Busy"):
            ask(ASK)
        assert said(ASK) == "one"


def test_a_stream_carries_every_kind_of_block_whole():
    reply = [thought(thinking="Deep snow. " * 9), text("Closed.\n" * 9), call("toolu_1", "plough", input={"km": 3})]
    with (
        inspector.recording(offline=True, replies=[reply]),
        anthropic.Anthropic().messages.stream(**body(ASK)) as stream,
    ):
        message = stream.get_final_message()
    assert [block.to_dict(exclude_none=True) for block in message.content] == reply
    assert message.stop_reason == "tool_use"


@pytest.mark.parametrize(
    ("name", "content"),
    [("replies.json", '\ufeff["één", "two"]'), ("replies.txt", "één\r\n\r\ntwo\r\n".encode("utf-16"))],
)
def test_replies_are_read_as_people_save_them(cli, server, name, content):
    ran = cli("send", "--offline", "--replies", write(content, name), write(body(ASK)))
    assert (ran.status, ran.out, "simulated" in ran.err, server.received) == (0, "één\n", True, [])


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        (5, "5 is not a text"),
        ({"text": "No.", "stop_reason": "refused"}, "a stop_reason is one of"),
        ([{"text": "No.", "stop_reason": "refusal"}, "Yes."], "the last part"),
        ({"error": 200}, "400 to 599"),
        ({"tool": "a", "args": {}}, 'unknown key "args"'),
        ({"type": "message", "role": "assistant", "content": []}, "only its `content`"),
    ],
)
def test_a_bad_reply_is_named(cli, entry, complaint):
    ran = cli("record", "--offline", "--replies", write(["one", entry], "replies.json"), "--", "true")
    assert (ran.status, "replies.json: reply 2: " in ran.err, complaint in ran.err) == (2, True, True)


@pytest.mark.parametrize("replies", [{"tool": "plough"}, [{"tool": "plough", "input": {"km": {1, 2}}}]])
def test_replies_of_the_wrong_type_fail_before_the_agent_runs(replies):
    with pytest.raises(TypeError), inspector.recording(offline=True, replies=replies):
        pass


def test_a_file_that_holds_no_replies_is_told_the_forms(cli):
    ran = cli("send", "--offline", "--replies", write("- one\n- two\n", "replies.yaml"), write(body(ASK)))
    assert "replies.yaml: replies are a JSON list" in ran.err


@pytest.mark.parametrize("name", ["stream-json", "application log", "bedrock log"])
def test_a_log_that_is_one_array_is_played_back(name):
    lines = specimens.everything()[name]
    logs = [write(lines, "log.jsonl"), write(list(map(json.loads, lines.splitlines())))]
    first = next(iter(Log(str(logs[0])).read()))
    played = [load_replies(log).next(first.request).body["content"] for log in logs]
    assert played == [first.content] * 2


def test_sending_offline_gives_the_400(cli):
    ran = cli("send", "--offline", write(body(ASK, RULE, AGAIN)))
    assert (ran.status, "400" in ran.err, "simulated" in ran.err) == (1, True, True)


def test_a_long_run_starts_afresh_and_keeps_its_cache_and_its_thread(monkeypatch):
    monkeypatch.setattr(rolling_analysis, "MOST_REQUESTS", 3)
    sizes = []
    start_afresh = rolling_analysis.RecentTraffic._start_afresh
    monkeypatch.setattr(
        rolling_analysis.RecentTraffic,
        "_start_afresh",
        lambda self: (start_afresh(self), sizes.append(len(self.session.reports))),
    )
    replies = [{"tool": "snow_depth", "input": {"place": f"km {km}"}} for km in range(9)]
    with inspector.recording(offline=True, replies=replies) as traffic:
        anthropic.Anthropic().beta.messages.tool_runner(**body(ASK, **CACHED), tools=[snow_depth]).until_done()
    assert (len(traffic.requests), traffic.errors, traffic.misses) == (10, [], [])
    assert sizes == [1, 1, 1]


def test_no_cache_entry_is_forgotten_however_many_conversations_there_are(monkeypatch):
    monkeypatch.setattr(rolling_analysis, "MOST_REQUESTS", 4)
    monkeypatch.setattr(rolling_analysis, "_CONVERSATIONS_KEPT", 2)
    systems = [{"system": f"Road {number}. {LONG}", "cache_control": MARK} for number in range(6)]
    with inspector.recording(offline=True, replies=["Open."] * 99) as traffic:
        first = [ask(ASK, **system) for system in systems]
        second = [ask(ASK, assistant("Open."), AGAIN, **system) for system in systems]
        retried = [ask(ASK, **system) for system in systems]  # this entry is not that of a last request
    written = [reply.usage.cache_creation_input_tokens for reply in first]
    assert [reply.usage.cache_read_input_tokens for reply in second + retried] == written * 2
    assert min(written) > 1000
    assert [request.miss for request in traffic.requests[6:]] == [None] * 12


def test_a_thread_is_known_while_its_cache_lives(monkeypatch):
    monkeypatch.setattr(rolling_analysis, "MOST_REQUESTS", 4)
    monkeypatch.setattr(rolling_analysis, "_CONVERSATIONS_KEPT", 2)
    threaded = {"cache_control": MARK, "betas": ["message-threads-2026-08-12"]}
    with inspector.recording(offline=True) as traffic:
        for reply in [
            ask(user(f"Road {number}?"), thread={"type": "create"}, system=LONG, **threaded) for number in range(6)
        ]:
            ask(AGAIN, thread={"type": "continue", "previous_message_id": reply.id}, **threaded)
    assert (len(traffic.requests), traffic.errors) == (12, [])


@pytest.mark.parametrize("output", ["run.jsonl", "run.jsonl.gz"])
def test_blocks_with_one_output_have_their_own_calls_and_their_own_cache(output):
    with inspector.recording(offline=True, output=output) as outer:
        ask(ASK, **CACHED)
        with inspector.recording(offline=True, output=output) as inner:
            ask(ASK, **CACHED)
        ask(ASK, **CACHED)
    assert [[request.request for request in traffic.requests] for traffic in (outer, inner)] == [[1, 3], [2]]
    assert (outer.misses, inner.misses, inner.hit_rate) == ([], [], 0)


def test_the_cloud_clients_reach_the_simulator_too():
    request = body(ASK, model="anthropic.claude-opus-5-5")
    with inspector.recording(offline=True, replies=["one", "two"], output="run.jsonl"):
        bedrock = anthropic.AnthropicBedrock(api_key="dummy", aws_region="us-east-1")
        vertex = anthropic.AnthropicVertex(access_token="dummy", project_id="p", region="global")
        assert {str(client.base_url).rpartition(":")[0] for client in (bedrock, vertex)} == {"http://127.0.0.1"}
        first = bedrock.messages.create(**request)
        with vertex.messages.stream(**request) as stream:
            assert (first.content[0].text, stream.get_final_text()) == ("one", "two")
        counted = bedrock.messages.count_tokens(model=request["model"], messages=[ASK])
    assert counted.input_tokens == first.usage.input_tokens
    assert all(json.loads(line)["simulated"] for line in Path("run.jsonl").read_text().splitlines())


@pytest.mark.filterwarnings("ignore:.*not recorded")
@pytest.mark.parametrize("sent", [b"not JSON", b"[]", b"{}", b'{"model": 5, "messages": 7, "stream": true}'])
def test_a_body_that_is_no_request_gets_a_400(sent):
    with inspector.recording(offline=True) as traffic, pytest.raises(HTTPError) as refused:
        urlopen(f"{traffic.base_url}/v1/messages", sent)
    assert (refused.value.code, json.load(refused.value)["error"]["type"]) == (400, "invalid_request_error")


@pytest.mark.parametrize(
    ("entry", "limits", "expected"),
    [
        ("Open. END Closed. STOP", {"stop_sequences": ["STOP", "END"]}, (["Open. "], "stop_sequence", "END")),
        (["Look END", {"tool": "plough"}], {"stop_sequences": ["END"]}, (["Look "], "stop_sequence", "END")),
        ("END", {"stop_sequences": ["END"]}, ([], "stop_sequence", "END")),
        ("Open.", {"stop_sequences": ["END"], "max_tokens": 50}, (["Open."], "end_turn", None)),
        ({"text": "No.", "stop_reason": "refusal"}, {}, (["No."], "refusal", None)),
        (["Wait", {"stop_reason": "pause_turn"}], {}, (["Wait"], "pause_turn", None)),
        ({"stop_reason": "refusal"}, {}, ([], "refusal", None)),
    ],
)
def test_a_reply_ends_as_the_request_or_its_entry_says(entry, limits, expected):
    with inspector.recording(offline=True, replies=[entry]):
        reply = ask(ASK, **limits)
    assert ([block.text for block in reply.content], reply.stop_reason, reply.stop_sequence) == expected


def test_a_reply_is_cut_off_at_max_tokens():
    replies = [LONG, ["Look.", {"tool": "plough", "input": {"route": LONG}}]]
    with inspector.recording(offline=True, replies=replies):
        in_text, in_call = (ask(ASK, max_tokens=40) for _ in replies)
    assert {(reply.stop_reason, reply.usage.output_tokens) for reply in (in_text, in_call)} == {("max_tokens", 40)}
    assert LONG.startswith(in_text.content[0].text) and 40 < len(in_text.content[0].text) < 240
    assert (in_call.content[0].text, in_call.content[1].input) == ("Look.", {})


def test_a_compaction_gets_a_block_that_can_be_sent_back_and_uses_up_no_reply():
    beta = {"betas": ["compact-2026-09-04"]}
    with inspector.recording(offline=True, replies=["one"]) as traffic:
        summary = ask(ASK, assistant("Open."), AGAIN, compaction={"type": "summarize"}, **beta)
        assert said({"role": "assistant", "content": summary.content}, AGAIN, **beta) == "one"
    assert ([block.type for block in summary.content], summary.stop_reason) == (["compaction"], "compaction")
    assert (summary.usage.input_tokens, summary.usage.iterations[0].type, traffic.errors) == (0, "compaction", [])


def test_bedrock_gets_its_errors_and_its_usage_in_its_own_form():
    sent = json.dumps({"anthropic_version": "bedrock-2023-05-31", "max_tokens": 99, "messages": [ASK]}).encode()
    with inspector.recording(offline=True, replies=[{"error": 429, "message": "Slow down"}]) as traffic:
        url = f"{traffic.base_url}/_bedrock/model/anthropic.claude-opus-5-5/invoke"
        with pytest.raises(HTTPError) as refused:
            urlopen(url, sent)
        whole = urlopen(url, sent)
        *_, last = events_in(urlopen(f"{url}-with-response-stream", sent).read().decode(errors="replace"))
    assert refused.value.headers["x-amzn-ErrorType"] == "ThrottlingException"
    assert json.load(refused.value) == {"message": "Slow down"}
    usage = json.load(whole)["usage"]
    assert whole.headers["x-amzn-bedrock-input-token-count"] == str(usage["input_tokens"])
    assert last["amazon-bedrock-invocationMetrics"]["outputTokenCount"] == usage["output_tokens"]
