"""The specimens are what langsmith 0.18 posted to a loopback server, each beside the calls that this server took."""

import json
from pathlib import Path

import pytest

from inspector.base.errors import InputError
from inspector.logs.log import Log
from tests.support.helpers import jsonl, write

SPECIMENS = Path(__file__).with_name("specimens")
POSTED = [json.loads(line) for line in (SPECIMENS / "langsmith-wrapper.jsonl").read_bytes().splitlines()]
CLEAR_AT = ("mid-conversation-system-clear-at-2026-08-21",)


def read(file):
    return list(Log(str(file)).read())


def whole_runs():
    """The chain and then its four calls, each with its start and its end together."""
    runs = {}
    for payload in POSTED:
        for run in payload.get("post", []) + payload.get("patch", []):
            runs.setdefault(run["id"], {}).update(run)
    return json.loads(json.dumps(list(runs.values())))


CHAIN, *CALLS = whole_runs()
LAYOUTS = {
    "posted": jsonl(POSTED),
    "ends before starts": jsonl(POSTED[::-1]),
    "lines": jsonl([CHAIN, *CALLS]),
    "newest first": json.dumps([*CALLS[::-1], CHAIN], indent=1),
    "listed": json.dumps({"runs": [CHAIN, *CALLS], "cursors": {"next": None}}),
    "queried": json.dumps(
        {"items": [run | {"run_type": "LLM", "extra": None, "metadata": run["extra"]["metadata"]} for run in CALLS]}
    ),
    "nested": json.dumps(CHAIN | {"child_runs": [CHAIN | {"id": "inner", "child_runs": CALLS}]}, indent=1),
    "within a traced function": jsonl([CHAIN | {"run_type": "llm", "extra": CALLS[0]["extra"]}, *CALLS]),
    "a table": jsonl([run | {key: json.dumps(run[key]) for key in ("inputs", "outputs", "extra")} for run in CALLS]),
}


def facts(exchange):
    return (exchange.status, exchange.content, exchange.usage, exchange.stop_reason, exchange.error_message)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_wrappers_runs_are_the_calls_on_the_wire(layout):
    log = Log(str(write(LAYOUTS[layout], "runs")))
    traced = list(log.read())
    wire = read(SPECIMENS / "langsmith-wrapper.wire.jsonl")
    assert log.remarks == []
    assert [call.request.body for call in traced] == [call.request.body for call in wire]
    assert list(map(facts, traced)) == list(map(facts, wire))
    assert [call.request.betas for call in traced] == [None, CLEAR_AT, CLEAR_AT, None]
    assert {(call.approximate, call.session_id) for call in traced} == {(False, "night-1")}
    assert "hush" not in repr(traced)


def test_langchains_runs_are_approximate_with_real_replies():
    traced = read(SPECIMENS / "langsmith-langchain.jsonl")
    wire = read(SPECIMENS / "langsmith-langchain.wire.jsonl")
    assert list(map(facts, traced)) == list(map(facts, wire))
    assert all(call.approximate for call in traced)
    ours, theirs = traced[1].request, wire[1].request
    assert all(ours.get(key) == theirs.get(key) for key in ("model", "max_tokens", "system", "tools"))
    assert ours.get("messages", 1) == theirs.get("messages", 1)
    assert ours.get("messages", 2, "content") == [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "-2"}]


def test_a_reply_that_the_client_changed_is_not_taken_from_the_next_request():
    _, first, second, *_ = whole_runs()
    second["inputs"]["messages"][2]["content"][2]["input"] = {"row": 8}
    assert read(write(jsonl([first, second]), "runs"))[0].content == [
        {"type": "text", "text": "Checking."},
        {"type": "tool_use", "id": "toolu_1", "name": "probe", "input": {"row": 7}},
    ]


def test_a_run_with_hidden_content_keeps_its_usage():
    (call,) = read(write(jsonl([CALLS[1] | {"inputs": {}, "outputs": {}}]), "runs"))
    assert (call.approximate, call.request.model_id) == (True, "claude-opus-5-6")
    assert (call.usage.uncached, call.usage.read, call.usage.write, call.usage.write_1h) == (20, 1000, 300, 200)


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        ("Traceback:\nanthropic.APIError: Error code: 529 - {'error': {'message': 'Busy'}}", 529, "Busy"),
        ('Error: 429 {"type": "error", "error": {"message": "Slow"}}\n    at main', 429, "Slow"),
        ("anthropic.NotFoundError: 404 No (such) (request_id: req_1, path: /v1/messages, type: e)", 404, "No (such)"),
        ("KeyboardInterrupt()\n\nTraceback", None, "The run ended in an error: KeyboardInterrupt()"),
    ],
)
def test_a_runs_error_is_the_calls(error, status, message):
    (call,) = read(write(jsonl([CALLS[3] | {"error": error}]), "runs"))
    assert (call.failed, call.status, call.failure_message) == (True, status, message)


def test_what_is_left_out_is_said():
    other = CALLS[0] | {"id": "other", "inputs": {"model": "gpt-6"}, "extra": {"metadata": {"ls_provider": "openai"}}}
    log = Log(str(write(jsonl([other, CALLS[3] | {"error": None}]), "runs")))
    assert (len(list(log.read())), log.skipped) == (1, 1)
    assert "reply was not recorded" in log.remarks[0]
    with pytest.raises(InputError, match="none is a call to Claude"):
        read(write(jsonl([CHAIN, other]), "runs"))


def test_langchains_neighbours_of_one_role_are_joined_as_it_sends_them():
    saved = [
        {"type": "system", "content": "Be brief."},
        {"type": "system", "content": "Use metres."},
        {"type": "human", "content": "How high?"},
        {"type": "ai", "content": "", "tool_calls": [{"id": "t", "name": "measure", "args": {}}]},
        {"type": "tool", "content": "2757", "tool_call_id": "t"},
        {"type": "human", "content": "Go on."},
    ]
    (call,) = read(write(jsonl([CALLS[0] | {"inputs": {"messages": [saved]}}]), "runs"))
    assert [block["text"] for block in call.request.get("system")] == ["Be brief.", "Use metres."]
    types = [[block.type for block in message.blocks] for message in call.request.messages]
    assert types == [["text"], ["tool_use"], ["tool_result", "text"]]


def test_a_run_whose_tool_arguments_were_cut_off_keeps_its_usage():
    cut = [{"id": "t", "function": {"name": "measure", "arguments": '{"pass": "Stel'}}]
    outputs = {"tool_calls": cut, "usage": {"input_tokens": 9}}
    (call,) = read(write(jsonl([CALLS[0] | {"outputs": outputs}]), "runs"))
    assert (call.usage.uncached, call.content) == (9, [{"type": "tool_use", "id": "t", "name": "measure"}])


def test_a_broken_item_of_an_array_is_named():
    log = Log(str(write(json.dumps([CALLS[0], {"note": 1}]), "runs")))
    assert len(list(log.read())) == 1
    assert log.remarks[0].startswith("runs: item 1: expected a run")
