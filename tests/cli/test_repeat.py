"""`send` with several samples or variants, through the real SDK."""

import os
import signal
from threading import Event

import pytest

from inspector.rules.examples import AGAIN, ASK, RULE, SERVER, TOOLSET, text
from scripts.loopback import Answer, events, refusal
from scripts.sampling_model import Said, SamplingModel, calls_tool
from tests.support.helpers import answered, body, write, write_log

HAIKU = "claude-haiku-4-5"
CALL = {"type": "tool_use", "id": "toolu_1", "name": "refund", "input": {"order": 7}}
ONE_CALL = (30 * 1 + 12 * 5) / 1e6  # the loopback's usage at Haiku's prices


def request(name="request.json", **fields):
    return write(body(ASK, **{"model": HAIKU} | fields), name)


def test_the_plan_comes_first_and_then_the_tally(cli, server):
    server.answers = [Answer(events("Sure.", CALL, stop="tool_use")), Answer(events(CALL, stop="tool_use"))]
    ran = cli("send", request(), "--times", 5)
    rows = [" ".join(line.split()) for line in ran.out.splitlines() if line]
    assert rows[:4] == ["says “Noted.” 3", "calls refund 2", "refund order: 7", "samples 5"]
    assert ran.err.startswith("plan      5 samples\nendpoint  http://127.0.0.1")
    assert (ran.status, "budget    $1.00" in ran.err, len(server.received)) == (0, True, 5)


def test_long_names_become_numbers_and_rare_outcomes_one_row(cli, server):
    server.answers = [Answer(events(f"Number {number}.")) for number in range(14)]
    files = [request(f"a-request-with-quite-a-long-name-{letter}.json") for letter in "ab"]
    lines = cli("send", *files, "--times", 7).out.strip().splitlines()
    assert (lines[0], lines[2].split()) == (f"#1 {files[0]}", ["#1", "#2"])
    assert "5 other outcomes 0 5" in " ".join(lines[12].split())
    assert max(map(len, lines)) <= 80


def test_json_has_a_line_for_each_file_and_model(cli, server):
    files = request("a.json"), request("b.json")
    ran = cli("send", *files, "--model", HAIKU, "--model", "claude-sonnet-4-5", "--times", 2, "--json")
    outcomes = [{"name": "says “Noted.”", "count": 2}]
    haiku = {"model": HAIKU, "samples": 2, "outcomes": outcomes, "usd": pytest.approx(2 * ONE_CALL)}
    sonnet = haiku | {"model": "claude-sonnet-4-5", "usd": pytest.approx(6 * ONE_CALL)}
    assert ran.lines == [haiku, sonnet, haiku, sonnet]
    assert sorted(sent.json["model"] for sent in server.received) == [HAIKU] * 4 + ["claude-sonnet-4-5"] * 4


def test_a_single_send_has_json_too(cli, server):
    (line,) = cli("send", request(), "--json").lines
    assert line.pop("response")["content"] == [{"type": "text", "text": "Noted."}]
    outcomes = [{"name": "says “Noted.”", "count": 1}]
    assert line == {"model": HAIKU, "samples": 1, "outcomes": outcomes, "usd": pytest.approx(ONE_CALL), "status": 200}
    server.answers = [refusal(400, "invalid_request_error", "No.")]
    ran = cli("send", request(), "--json")
    assert (ran.status, ran.lines[0]["samples"], ran.lines[0]["usd"]) == (1, 0, 0)


@pytest.mark.parametrize(
    ("times", "verdict"), [(3, "within chance"), (4, "higher for pays.json than for plain.json, beyond chance")]
)
def test_when_gives_rates_and_a_verdict(cli, server, times, verdict):
    server.model = SamplingModel(calls_tool("refund", lambda sent: "system" in sent))
    arguments = ["send", request("plain.json"), request("pays.json", system="Pay."), "--times", times]
    out = cli(*arguments, "--when", "tool:refund").out
    assert f"tool:refund 0 of {times} {times} of {times}" in " ".join(out.split())
    assert verdict in out
    _, pays = cli(*arguments, "--when", "tool:refund", "--json").lines
    assert pays["when"]["interval"] == pytest.approx([times / (times + 1.96**2), 1], abs=1e-4)
    assert pays["when"]["higher_than"] == ([1] if times == 4 else [])


def test_the_budget_ends_it_and_what_it_cut_off_is_no_outcome_of_the_model(cli, server):
    server.model = model = SamplingModel(lambda *_: Said(["Long."], tokens=9000))
    ran = cli("send", request(max_tokens=10_000), "--times", 3, "--budget", "$0.02", "--json")
    assert ran.lines[0]["outcomes"] == [{"name": "cut off by the budget", "count": 2}]
    assert (ran.status, "The budget ended it" in ran.err) == (1, True)
    assert 0.019 < sum(model.bills) <= 0.02


def test_a_variant_that_fails_leaves_the_others_going(cli, server):
    no_such = refusal(404, "not_found_error", "model: gone")
    server.model = lambda sent: no_such if "system" in sent.json else Answer(events("Hi."))
    ran = cli("send", request("bad.json", system="x"), request(), "--times", 3, "--json")
    assert (ran.status, [line["samples"] for line in ran.lines]) == (1, [0, 3])
    assert "bad.json failed: model: gone" in ran.err


def test_ctrl_c_keeps_what_is_known(cli, server):
    never = Event()

    def model(_):
        if len(server.received) == 5:
            os.kill(os.getpid(), signal.SIGINT)
        return Answer([never])

    server.answers = [Answer(events("First."))]
    server.model = model
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    ran = cli("send", request(), "--times", 50, "--json")
    signal.signal(signal.SIGINT, before)
    never.set()
    assert (ran.status, ran.lines[0]["samples"], "Stopped" in ran.err) == (130, 1, True)


def test_a_thread_is_sampled_as_the_whole_conversation(cli, server):
    created = answered(body(ASK, system="Be brief.", thread={"type": "create"}), text("Yes."))
    created["response"]["id"] = "msg_1"
    continued = answered(body(AGAIN, thread={"type": "continue", "previous_message_id": "msg_1"}), text("No."))
    assert cli("send", write_log([created, continued]), "--times", 2).status == 0
    sent = server.received[0].json
    assert (len(sent["messages"]), sent["system"], "thread" in sent) == (3, "Be brief.", False)


@pytest.mark.parametrize(
    ("fields", "consent"),
    [({"mcp_servers": [SERVER], "tools": [TOOLSET]}, "--allow-server-tools"), ({"model": "local"}, "--budget none")],
)
def test_a_refusal_names_the_option_that_overrules_it(cli, server, fields, consent):
    ran = cli("send", request(**fields), "--times", 2, "--force")
    assert (ran.status, consent in ran.err, server.received) == (2, True, [])
    assert cli("send", request(**fields), "--times", 2, *consent.split()).status == 0


def test_nothing_is_sent_while_any_variant_would_be_rejected(cli, server):
    ran = cli("send", request(), write(body(RULE, ASK), "bad.json"))
    assert (ran.status, ran.err.startswith("bad.json:"), server.received) == (1, True, [])


@pytest.mark.parametrize(
    "option", ["--times 0", "--budget 0", "--budget nan", "--budget lots", "--when miss", "--when said:("]
)
def test_bad_options_send_nothing(cli, server, option):
    ran = cli("send", request(), *option.split())
    assert (ran.status, option.split()[0] in ran.err, server.received) == (2, True, [])


def test_offline_it_says_that_the_counts_mean_nothing(cli, server):
    replies = write(["Yes.", "No.", "yes"], "replies.json")
    ran = cli("send", request(), "--times", 3, "--offline", "--replies", replies, "--json")
    assert ([outcome["count"] for outcome in ran.lines[0]["outcomes"]], ran.lines[0]["usd"]) == ([2, 1], 0)
    assert ("does not sample" in ran.err, server.received) == (True, [])
