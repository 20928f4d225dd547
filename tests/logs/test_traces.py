"""The specimens are what the real libraries wrote of one run against a loopback server, less hosts and stack traces.

The run streams a reply with thinking and a tool call, runs the tool for 250 ms, goes on with a beta, is refused,
streams under another system prompt, and counts tokens. A file named `wire` is what the server took.
"""

import json
import random
from pathlib import Path

import pytest

import inspector
from inspector.base.errors import InputError
from inspector.logs.formats.native import line_for
from inspector.logs.log import Log
from inspector.present.request.overview import differences
from inspector.session.session import Session
from inspector.session.story import Story, time_together
from scripts.pilot import using
from tests.support.helpers import jsonl, write, write_log

SPECIMENS = Path(__file__).with_name("specimens")
CLEAR_AT = "mid-conversation-system-clear-at-2026-08-21"


def batches(name):
    return [json.loads(line) for line in (SPECIMENS / f"otel-{name}.jsonl").read_bytes().splitlines()]


def layer(scope):
    """The application's own spans, and those of one of the two libraries that traced the run."""
    both = batches("openinference-and-sdk")
    scopes = (batch["resourceSpans"][0]["scopeSpans"][0]["scope"]["name"] for batch in both)
    return [batch for batch, name in zip(both, scopes, strict=True) if name == "bakery" or scope in name]


def read(file):
    return list(Log(str(file)).read())


def reports_of(records):
    return list(Session().read(Log(str(write_log(records)))))


def answer(exchange):
    return exchange.status, exchange.usage, exchange.stop_reason


def whole(exchange):
    request = exchange.request
    sent = (request.body, request.betas or (), request.envelope.counting, exchange.approximate)
    return sent, answer(exchange), exchange.content, exchange.error_message


def span(name, start, end, attributes, trace="t", parent=""):
    def typed(value):
        if isinstance(value, int):
            return {"intValue": str(value)}
        return {"stringValue": value if isinstance(value, str) else json.dumps(value)}

    written = {
        "traceId": trace,
        "spanId": name,
        "parentSpanId": parent,
        "name": "chat",
        "startTimeUnixNano": str(int((1_798_000_000 + start) * 1e9)),
        "endTimeUnixNano": str(int((1_798_000_000 + end) * 1e9)),
        "attributes": [{"key": key, "value": typed(value)} for key, value in attributes.items()],
    }
    return {"resourceSpans": [{"scopeSpans": [{"scope": {"name": "app"}, "spans": [written]}]}]}


def chat(asked=(), said=(), **more):
    attributes = {"operation.name": "chat", "request.model": "claude-opus-5-6", "usage.input_tokens": 100}
    if asked:
        attributes["input.messages"] = [{"role": role, "parts": [part]} for role, part in asked]
        attributes["output.messages"] = [{"role": "assistant", "parts": list(said)}]
    attributes |= {key.replace("__", "."): value for key, value in more.items()}
    return {f"gen_ai.{key}": value for key, value in attributes.items()}


def text(words):
    return {"type": "text", "content": words}


def call(call_id):
    return {"type": "tool_call", "id": call_id, "name": "oven", "arguments": {}}


def result(call_id):
    return {"type": "tool_call_response", "id": call_id, "response": "230"}


WIRE = SPECIMENS / "otel-openinference-wire.jsonl"
EXACT = layer("openinference")
DOCUMENT = {"resourceSpans": [batch["resourceSpans"][0] for batch in EXACT]}
LAYOUTS = {
    "lines": jsonl(EXACT),
    "newest first": jsonl(EXACT[::-1]),
    "one line": json.dumps(DOCUMENT),
    "indented": json.dumps(DOCUMENT, indent=2),
    "indented batches": "\n".join(json.dumps(batch, indent=2) for batch in EXACT),
    "an array": json.dumps(EXACT),
    "among metrics": jsonl([{"resourceMetrics": []}, *EXACT]),
    "delivered twice": jsonl(EXACT + EXACT),
    "snake case": json.dumps(DOCUMENT).replace("scopeSpans", "scope_spans").replace("stringValue", "string_value"),
    "with the SDK's spans": jsonl(batches("openinference-and-sdk")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_openinference_equals_the_wire(layout):
    assert list(map(whole, read(write(LAYOUTS[layout])))) == list(map(whole, read(WIRE)))


def test_openinference_for_typescript_equals_the_wire():
    traced = read(SPECIMENS / "otel-typescript.jsonl")
    assert list(map(whole, traced)) == list(map(whole, read(SPECIMENS / "otel-typescript-wire.jsonl")))


@pytest.mark.parametrize("name", ["otel-phoenix.json", "otel-phoenix-table.jsonl"])
def test_phoenix_lists_equal_the_wire(name):
    (first,) = read(SPECIMENS / name)
    assert whole(first) == whole(read(WIRE)[0])
    assert (first.session_id, first.tool_ms) == ("morning", {"toolu_01": pytest.approx(250, abs=2)})


def test_blocks_that_an_older_version_printed_are_read_back():
    last = read(SPECIMENS / "otel-openinference-older.jsonl")[-1]
    assert not last.approximate
    assert last.request.body == read(WIRE)[3].request.body


def test_an_exact_request_is_sent_again_as_on_the_wire(cli, server):
    sent = read(WIRE)[1].request
    assert cli("send", "--request", 2, "--force", write_log(EXACT)).status == 0
    (received,) = server.received
    assert {"stream": True} | received.json == sent.body | {"stream": True}
    assert received.headers["anthropic-beta"] == CLEAR_AT


@pytest.mark.parametrize("records", [batches("genai"), layer("com.anthropic")], ids=["genai", "sdk"])
def test_approximate_conventions_keep_usage_replies_and_misses(records, cli):
    reports = reports_of(records)[:4]
    assert [answer(report.exchange) for report in reports] == list(map(answer, read(WIRE)[:4]))
    assert all(report.exchange.approximate for report in reports)
    assert reports[0].exchange.content[1]["input"] == {"shelf": 2, "unit": "°C"}
    assert [report.miss and report.miss.reason.cause for report in reports] == [None, None, None, "system-changed"]
    assert {finding.rule.name for report in reports for finding in report.findings} == {
        "rejected-by-api",
        "reply-cut-off",
    }
    said = "".join(cli(command, "log.jsonl").out for command in ("check", "cache", "advise", "cost", "render"))
    assert not [word for word in ("transcript", "Claude Code", "breakpoint", "signature", "effort") if word in said]
    assert cli("send", "--request", 2, "log.jsonl").status == 2
    assert "".join(words for words, _ in differences(reports[1].prompt())) == "4 messages"


def test_the_older_form_of_openllmetry():
    first, second, _ = read(SPECIMENS / "otel-openllmetry-older.jsonl")
    wire = read(WIRE)[1]
    assert [block["type"] for block in first.content] == ["thinking", "tool_use"]
    assert second.request.get("messages")[:3] == wire.request.get("messages")[:3]
    assert second.request.get("tools") == wire.request.get("tools")
    assert (answer(second), second.content) == (answer(wire), wire.content)


@pytest.mark.parametrize("kept", ['{"model": "claude-opus-5-6", "messages": [{"ro', "__REDACTED__"])
def test_an_input_that_is_cut_off_or_hidden_is_rebuilt(kept):
    batch = json.loads(json.dumps(EXACT[2]))
    for pair in batch["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["attributes"]:
        if pair["key"] == "input.value":
            pair["value"] = {"stringValue": kept}
    (exchange,) = read(write_log([batch]))
    assert exchange.approximate
    assert [message.role for message in exchange.request.messages] == ["user", "assistant", "user", "system"]


@pytest.mark.parametrize(("counted", "uncached"), [(1_000, 100), (100, 100)])
def test_input_tokens_with_or_without_the_cached_ones(counted, uncached):
    usage = {"usage__input_tokens": counted, "usage__cache_read__input_tokens": 900}
    (exchange,) = read(write_log([span("a", 0, 1, chat(**usage))]))
    assert (exchange.usage.read, exchange.usage.uncached) == (900, uncached)


def test_spans_without_content_go_by_session_and_then_by_trace():
    records = [
        span("a", 0, 1, chat(), trace="one", parent="root"),
        span("b", 0, 1, chat(), trace="two", parent="root"),
        span("c", 2, 3, chat(), trace="one", parent="root"),
        span("d", 4, 5, chat(conversation__id="s"), trace="three"),
        span("e", 6, 7, chat(), trace="four", parent="root"),
        span("root", 6, 8, {"session.id": "s"}, trace="four"),
    ]
    reports = reports_of(records)
    assert [report.conversation for report in reports] == [1, 2, 1, 3, 3]
    assert not any(report.findings or report.miss for report in reports)


def test_a_conversation_goes_on_in_a_later_trace():
    opening = [("user", text("Is the rye loaf ready to come out of the oven?"))]
    later = [*opening, ("assistant", text("Not yet.")), ("user", text("And now?"))]
    records = [
        span("a", 0, 1, chat(opening, [text("Not yet.")]), trace="one", parent="root"),
        span("b", 2, 3, chat(later, [text("Yes.")]), trace="two", parent="root"),
        span("c", 4, 5, chat(opening, [text("Not yet.")]), trace="three", parent="root"),
    ]
    assert [report.conversation for report in reports_of(records)] == [1, 1, 2]


def test_agents_are_no_calls_and_other_providers_are_counted():
    records = [
        span("agent", 0, 9, chat(operation__name="invoke_agent")),
        span(
            "a", 1, 2, chat(request__model="eu.anthropic.claude-opus-5-5", provider__name="aws.bedrock"), parent="agent"
        ),
        span("b", 3, 4, chat(request__model="gpt-5", provider__name="openai"), parent="agent"),
    ]
    log = Log(str(write_log(records)))
    assert (len(list(log.read())), log.skipped) == (1, 1)


def test_results_alone_continue_a_thread():
    records = [
        span("a", 0, 1, chat([("user", text("Hot?"))], [call("toolu_1")], response__id="msg_1")),
        span("b", 2, 3, chat([("user", result("toolu_1"))], [text("Yes.")], response__id="msg_2")),
    ]
    second = reports_of(records)[1]
    assert (second.against, len(second.request.messages)) == (1, 3)


@pytest.mark.parametrize(("second_start", "together"), [(3, 5_000), (1, 4_000)], ids=["in turn", "side by side"])
def test_the_spans_of_tools_outrank_the_gap(second_start, together):
    opening = [("user", text("Hot?"))]
    calls = [call("toolu_1"), call("toolu_2")]
    later = [
        *opening,
        *(("assistant", part) for part in calls),
        ("tool", result("toolu_1")),
        ("tool", result("toolu_2")),
    ]
    resumed = second_start + 4
    records = [
        span("a", 0, 1, chat(opening, calls)),
        span("x", 1, 3, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": "toolu_1"}),
        span("y", second_start, second_start + 3, {"openinference.span.kind": "TOOL", "tool.name": "oven"}),
        span("b", resumed, resumed + 1, chat(later, [text("Yes.")])),
    ]
    made = Story(reports_of(records)).calls
    assert [call.duration_ms for call in made] == [2_000, 3_000]
    assert time_together(made) == together


def test_what_a_trace_tells_is_kept_in_the_inspectors_log():
    traced = read(write_log(EXACT))[0]
    (kept,) = read(write(line_for(traced), "kept.jsonl"))
    assert (kept.traced, kept.tool_ms) == (True, {"toolu_01": pytest.approx(250, abs=2)})


def test_a_broken_line_costs_only_its_own_spans():
    log = Log(str(write(jsonl(EXACT[:3]) + '{"resourceSpans": [{"sco\n' + jsonl(EXACT[3:]), "log.jsonl")))
    assert len(list(log.read())) == 5
    assert [problem.line for problem in log.problems] == [4]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (span("a", 0, 1, {"http.route": "/loaves"}), "nothing in it describes a call to a model"),
        ({"resourceMetrics": []}, "nothing in it describes a call to a model"),
        ({"data": [{"traceID": "1", "spans": []}]}, "Jaeger"),
        ([{"traceId": "1", "id": "2", "localEndpoint": {}}], "Zipkin"),
        (b"\n\x91\x02\n\x1a\n\x18\n\x0cservice.name\x12\x08\n\x06bakery", "binary encoding"),
    ],
)
def test_what_is_refused_says_why(content, reason):
    with pytest.raises(InputError, match=reason):
        read(write(content))


def test_no_value_of_any_attribute_breaks_the_analysis():
    chance = random.Random(1)
    odd = [None, "", "[1]", '[{"parts": [{"type": []}], "role": 3}]', "{", -1, 1e300, [], {"values": 3}, "9" * 30]
    runs = [EXACT, batches("genai"), batches("openllmetry-older"), layer("com.anthropic")]
    for _ in range(25):
        records = json.loads(json.dumps(chance.choice(runs)))
        for batch in records:
            for pair in batch["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["attributes"]:
                if "kind" not in pair["key"] and "operation" not in pair["key"] and chance.random() < 0.2:
                    pair["value"] = {chance.choice(["stringValue", "intValue", "arrayValue"]): chance.choice(odd)}
        assert inspector.analyse(write_log(records)).requests


async def test_an_exact_request_is_edited_and_sent_with_nothing_else_changed(server):
    expected = read(WIRE)[3].request.set(("messages", 5, "content"), "How long? Exactly.").body
    answered = [batch for batch in EXACT if "llm.finish_reason" in json.dumps(batch)]
    async with using(write_log(answered)) as person:
        await person.see("request 3 of 3")
        await person.press("end up e")  # past the reply
        await person.type(" Exactly.")
        await person.press("escape s")
        await person.see("Send this request?")
        await person.press("enter")
        await person.see("Noted.")
    (received,) = server.received
    assert (received.json, received.headers["anthropic-beta"]) == (expected, CLEAR_AT)


BAKE = [{"id": "toolu_1", "type": "function", "function": {"name": "oven", "arguments": '{"deck": 2}'}}]
OLDER_EVENTS = [
    ("system.message", {"content": "You bake."}),
    ("user.message", {"content": "How hot?"}),
    ("assistant.message", {"tool_calls": BAKE}),
    ("tool.message", {"id": "toolu_1", "content": "230"}),
    ("choice", {"index": 0, "finish_reason": "length", "message": {"content": "It is"}}),
]
CONVERSE_EVENTS = [
    ("system.message", {"content": [{"text": "You bake."}]}),
    ("user.message", {"content": [{"text": "How hot?"}]}),
    ("assistant.message", {"content": [{"toolUse": {"toolUseId": "toolu_1", "name": "oven", "input": {"deck": 2}}}]}),
    ("tool.message", {"content": [{"toolResult": {"toolUseId": "toolu_1", "content": [{"text": "230"}]}}]}),
    ("choice", {"finish_reason": "max_tokens", "message": [{"text": "It is"}]}),
]


def logged(events):
    records = [
        {
            "traceId": "t",
            "spanId": "a",
            "timeUnixNano": str(n),
            "eventName": f"gen_ai.{name}",
            "body": {"stringValue": json.dumps(fields)},
        }
        for n, (name, fields) in enumerate(events, 1)
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records[::-1]}]}]}


def span_with(events):
    batch = span("a", 0, 1, chat())
    batch["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["events"] = [
        {
            "name": f"gen_ai.{name}",
            "attributes": {
                key: value if isinstance(value, str) else json.dumps(value) for key, value in fields.items()
            },
        }
        for name, fields in events
    ]
    return batch


@pytest.mark.parametrize("events", [OLDER_EVENTS, CONVERSE_EVENTS])
@pytest.mark.parametrize("deliveries", [1, 2])
@pytest.mark.parametrize("as_logs", [True, False])
def test_a_message_in_each_event(events, deliveries, as_logs):
    records = [logged(events), span("a", 0, 1, chat())] if as_logs else [span_with(events)]
    [exchange] = read(write_log(records * deliveries))
    request = exchange.request
    asked, called, answered = request.messages
    assert request.get("system", 0, "text") == "You bake."
    assert asked.text == "How hot?"
    assert called.content == [{"type": "tool_use", "id": "toolu_1", "name": "oven", "input": {"deck": 2}}]
    assert answered.role == "user"
    assert answered.content[0]["content"] in ("230", [{"type": "text", "text": "230"}])
    assert exchange.content == [{"type": "text", "text": "It is"}]
    assert (exchange.stop_reason, exchange.usage.total) == ("max_tokens", 100)


def test_events_without_content_are_no_empty_results():
    blank = [("assistant.message", {"tool_calls": BAKE}), ("tool.message", {"id": "toolu_1"})]
    [report] = reports_of([span("a", 0, 1, chat()), logged(blank)])
    assert report.exchange.lacks_content
    assert not report.findings


@pytest.mark.parametrize("key", ["result", "trace"])
def test_an_export_in_the_answer_of_a_query(key):
    assert list(map(whole, read(write_log([{key: DOCUMENT}])))) == list(map(whole, read(write_log(EXACT))))


def test_spans_without_content_give_no_reassurance(cli):
    blank = span("a", 0, 1, chat())
    file = write_log([blank])
    assert cli("cache", file).out.rstrip().endswith("misses cannot be told")
    assert "0 misses" not in cli("cache", file).out
    _, row, total = cli("sessions", file).out.splitlines()
    assert row.split()[1] == "?"
    assert total.endswith("at list prices · misses cannot be told for 1 request")
    assert cli("sessions", "--json", file).lines[0]["lost_usd"] is None
    story = " ".join(cli("story", file).out.split())
    assert "(prompt not recorded) 1 1.0 s (the log has no reply)" in story
    assert story.endswith("tool calls cannot be told")
    mixed = write_log([blank, span("b", 2, 3, chat([("user", text("How hot?"))], [text("230")]))])
    assert "0 misses · misses cannot be told for 1 request" in " ".join(cli("cache", mixed).out.split())


@pytest.mark.parametrize(
    ("printed", "is_exact"),
    [("'Hot.'", True), ("...", False), ("1j", False), ("Path('oven')", False)],
)
def test_a_block_that_python_printed_is_read_back_only_if_it_is_json(printed, is_exact):
    messages = [{"role": "assistant", "content": [f"TextBlock(citations=None, text={printed}, type='text')"]}]
    sent = {"model": "claude-opus-5-6", "max_tokens": 9, "messages": messages}
    attributes = {"openinference.span.kind": "LLM", "llm.system": "anthropic", "input.value": sent}
    (exchange,) = read(write_log([span("a", 0, 1, attributes)]))
    assert exchange.approximate is not is_exact
    assert exchange.request.get("messages", 0, "content") == ([{"text": "Hot.", "type": "text"}] if is_exact else None)
