"""`inspector story`, `sessions --find`, and the same facts in Python."""

import json

import pytest

import inspector
from inspector.rules.examples import text
from scripts.transcripts import TranscriptWriter
from tests.session.test_story import ASK, FOUND, LOOK, orchard
from tests.support.agent_traffic import assistant, call, exchange, result, tool, usage, user
from tests.support.helpers import jsonl, write, write_log


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_the_text_has_the_models_time_at_the_left_and_the_tools_at_the_right(cli):
    lines = cli("story", write_log(orchard())).out.splitlines()
    assert lines[:6] == [
        "            » Which pears are ripe?",
        "1   500 ms  I will look.",
        "            → inspect  row: 1".ljust(75) + "2.5 s",
        "              Comice",
        "            → mcp__farm__weather".ljust(75) + "2.5 s",
        "              ✖ No signal",
    ]
    assert "            ■ max_tokens" in lines
    assert lines[-1] == "log.jsonl: 3 requests · 2 tool calls · 1 failed"


def test_conditions_narrow_it_and_results_of_calls_left_out_are_shown(cli):
    out = cli("story", write_log(orchard()), "--where", "tool-error", "--where", "error").out
    assert "← mcp__farm__weather  ✖ No signal" in out
    assert out.endswith("1 of 3 requests\n")


def test_a_loop_is_told_once_after_its_last_result(cli):
    messages = [ASK]
    records = []
    for turn in range(5):
        again = call(f"call_{turn}", "inspect", row=1)
        records.append(exchange(messages, again, tools=[tool("inspect")]))
        messages = [*messages, assistant(again), user(result(again["id"], "Locked") | {"is_error": True})]
    lines = cli(
        "story", write_log([*records, exchange(messages, "I give up.", tools=[tool("inspect")])])
    ).out.splitlines()
    [loop] = [number for number, line in enumerate(lines) if "▲" in line or "●" in line]
    assert "5 times" in lines[loop]
    assert lines[loop - 1].strip() == "✖ Locked"


def test_a_bad_condition_is_wrong_usage(cli):
    ran = cli("story", write_log(orchard()), "--where", "stop:cut")
    assert (ran.status, ran.out) == (2, "")
    assert "“cut” is no stop reason" in ran.err


def test_a_json_line(cli):
    assert json.loads(cli("story", write_log(orchard()), "--json", "--where", "tool:inspect").out) == {
        "file": "log.jsonl",
        "request": 1,
        "conversation": 1,
        "time": "2026-12-25T12:00:00+00:00",
        "label": "Which pears are ripe? → inspect, farm weather",
        "duration_ms": 500,
        "stop_reason": "tool_use",
        "text": "I will look.",
        "calls": [
            {"name": "inspect", "input": {"row": 1}, "result": "Comice", "is_error": False, "duration_ms": 2500},
            {"name": "mcp__farm__weather", "input": {}, "result": "No signal", "is_error": True, "duration_ms": 2500},
        ],
    }


def test_a_number_is_a_number_however_it_was_spelled(cli):
    log = write(jsonl([exchange([ASK], call("a", "pay", usd=19.9))]).replace("19.9", "19.90"), "log.jsonl")
    assert json.loads(cli("story", log, "--json").out)["calls"][0]["input"] == {"usd": 19.9}
    assert inspector.analyse(log).calls[0].input == {"usd": 19.9}


def test_python_has_the_calls_and_a_threads_whole_body():
    first = exchange([ASK], *LOOK, thread={"type": "create"})
    first["response"]["id"] = "msg_1"
    second = exchange(FOUND[2:], "Comice.", thread={"type": "continue", "previous_message_id": "msg_1"})
    traffic = inspector.analyse(write_log([first, second]))
    assert [(one.request, one.name, one.is_error) for one in traffic.calls] == [
        (1, "inspect", False),
        (1, "mcp__farm__weather", True),
    ]
    last = traffic.requests[-1]
    assert (last.body["messages"], last.reply, last.text) == (FOUND, second["response"], "Comice.")
    assert "pears" not in repr(last).replace(last.label, "")


def test_python_takes_an_unrecorded_reply_from_the_next_request():
    first, last = inspector.analyse([exchange([ASK])["request"], exchange(FOUND)["request"]]).requests
    assert (first.reply, first.stop_reason, last.reply) == (FOUND[1], None, None)


def test_a_summary_names_the_troubles():
    assert "#3 ▲ The reply was cut off by `max_tokens`" in inspector.analyse(write_log(orchard())).summary()


def test_find_lists_the_sessions_that_hold_the_words(cli):
    used = usage(uncached=20, output=2)
    TranscriptWriter("one").prompt("Hello").reply(used).prompt("Are the Äpfel\nripe?").reply(used).save("logs")
    TranscriptWriter("two").prompt("Ripe are the Äpfel.").reply(used).save("logs")
    write_log([exchange([user(result("a", "The äpfel ripen."))], "Good.")], "logs/own.jsonl")
    write_log(orchard(), "logs/other.jsonl")
    lines = map(json.loads, cli("sessions", "logs", "--find", "ÄPFEL RIPE", "--json").out.splitlines())
    assert {line["id"]: line["found"] for line in lines} == {
        "one": {"request": 2, "path": "messages.2.content.0", "quote": "Are the Äpfel ripe?"},
        "own.jsonl": {"request": 1, "path": "messages.0.content.0", "quote": "The äpfel ripen."},
    }
    assert "request 2, messages.2.content.0: Are the Äpfel" in cli("sessions", "logs", "--find", "äpfel ripe?").out
    assert "no session holds “plums”" in cli("sessions", "logs", "--find", "plums").err


@pytest.mark.parametrize(
    ("written", "typed", "quoted"),
    [
        (["Die Straße ist zu."], "STRASSE", "Die Straße ist zu."),
        (["The ﬁnal oﬀer."], "final offer", "The ﬁnal oﬀer."),
        (["Un cafe\u0301 noir."], "café noir", "Un cafe\u0301 noir."),
        (["It’s “ripe”."], 'it\'s "ripe"', "It’s “ripe”."),
        ([json.dumps({"city": "Zürich 🍐"})], "zürich 🍐", '{"city": "Zürich 🍐"}'),
        ([json.dumps('a "b"\nc')], 'a "b" c', '"a "b" c"'),
        (["In C:\\temp\\new."], "temp\\new", "In C:\\temp\\new."),
        (["It is closed", " till May", "."], "closed till may.", "It is closed till May."),
        (["First half", "second half"], "half second", "First half second half"),
        (["ß " * 99 + "deep needle"], "deep needle", "…ß ß ß ß ß ß ß ß deep needle"),
    ],
)
def test_find_takes_words_as_people_type_them_in_any_format(cli, written, typed, quoted):
    transcript = TranscriptWriter().prompt("Hello")
    transcript.call(*map(text, written))
    transcript.save("logs")
    write_log([exchange([user(*written)], "Good.")], "logs/own.jsonl")
    lines = map(json.loads, cli("sessions", "logs", "--find", typed, "--json").out.splitlines())
    assert [line["found"]["quote"] for line in lines] == [quoted, quoted]


def test_find_looks_into_subagents_and_joins_no_words_across_a_call(cli):
    transcript = TranscriptWriter().prompt("Hello")
    transcript.call(text("Pears"), call("t1", "Agent"), text("ripen."))
    transcript.save("logs")
    TranscriptWriter(second=60).prompt("Count the plums.").reply(usage(uncached=9)).save("logs/S/subagents", "agent-a1")
    assert json.loads(cli("sessions", "logs", "--find", "the plums", "--json").out)["found"]["request"] == 2
    assert cli("sessions", "logs", "--find", "pears ripen").out == ""


def test_a_discarded_call_is_shown_but_not_counted_even_after_redaction(cli):
    log = write_log([exchange([ASK], *LOOK) | {"discarded": True}] * 3 + [exchange([ASK], "None are.")])
    out = cli("story", log).out
    assert (out.count("→ inspect  row: 1"), "no result" in out, "in a row" in out) == (3, False, False)
    assert inspector.analyse(log).calls == []
    assert inspector.analyse(write(cli("redact", log).out, "shared.jsonl")).calls == []


def test_the_cause_of_a_broken_stream_is_told_once(cli):
    record = exchange([ASK], "The pears") | {"failure": "The line went dead."}
    assert cli("story", write_log([record])).out.count("The line went dead.") == 1
