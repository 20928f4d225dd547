import gzip
import json
import sqlite3
from base64 import b64encode
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

from inspector.api.message import Message
from inspector.api.stream import Assembler, read_response
from inspector.base.jsontext import compact_bytes, dumps, loads
from inspector.logs.formats.native import line_for
from inspector.logs.log import Log
from inspector.rules.examples import ASK
from scripts import fuzz, specimens
from scripts.specimens import BEDROCK_URL, BETA, BODY, EVENTS, KEY, MESSAGE, REPLY, STREAM, URL
from scripts.synthetic import tool_loop
from tests.support.helpers import at, body, jsonl, write, write_log

SAVED_AS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "padded": lambda text: f"\n\n{text}\n\n".encode(),
}


def read(file):
    return list(Log(str(file)).read())


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("name", specimens.recorded())
def test_recorded_traffic_gives_the_request_the_betas_and_the_reply(name, saved):
    log = Log(str(write(SAVED_AS[saved](specimens.recorded()[name]), "capture")))
    (exchange,) = log.read()
    assert (log.problems, log.is_authored) == ([], False)
    assert (exchange.request.body, exchange.request.betas) == (BODY, (BETA,))
    assert (exchange.content, exchange.usage.uncached) == (REPLY, 41)
    assert KEY not in repr(exchange)


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("name", specimens.typed())
def test_what_people_paste_gives_the_request(name, saved):
    (exchange,) = read(write(SAVED_AS[saved](specimens.typed()[name]), "paste"))
    assert exchange.request.body == BODY


def test_a_bare_array_and_a_single_message_open():
    assert [read(write(x))[0].request.get("messages") for x in ([ASK], ASK)] == [[ASK], [ASK]]


@pytest.mark.parametrize(
    ("before", "between", "indent"),
    [("", "\n", 2), ("", "\r", None), ("// run 7\n", "\n", None), ("```\n", ",\n", None)],
)
def test_a_log_that_was_pretty_printed_or_pasted_is_still_a_log(before, between, indent):
    lines = list(tool_loop(3, 20))
    exchanges = read(write(before + between.join(json.dumps(line, indent=indent) for line in lines)))
    assert [x.request.body for x in exchanges] == [line["request"] for line in lines]


@pytest.mark.parametrize("name", ["transcript with request records", "stream-json", "application log", "bedrock log"])
@pytest.mark.parametrize("as_array", [False, True])
def test_any_json_lines_may_be_pretty_printed(name, as_array):
    lines = specimens.everything()[name]
    records = [json.loads(line) for line in lines.splitlines()]
    log = Log(str(write(records if as_array else "\n".join(json.dumps(record, indent=2) for record in records))))
    assert [x.request.body for x in log.read()] == [x.request.body for x in read(write(lines, "log.jsonl"))]
    assert (log.problems, log.is_authored) == ([], False)


def test_a_stray_role_does_not_make_a_body_something_else():
    log = Log(str(write(body(ASK, role="user"))))
    assert (len(list(log.read())), log.document is not None) == (1, True)


def test_other_calls_are_skipped_and_counted(cli):
    assert "skipped 1 call" in cli("check", write(specimens.recorded()["python cassette"])).err


def test_a_reply_beside_its_request_is_not_a_second_request(cli):
    write(body(ASK), "call/request.json")
    write(MESSAGE, "call/response.json")
    write(f"```\n{json.dumps(body(ASK))}\n```\ngave\n```\n{json.dumps(MESSAGE)}\n```\n", "report.md")
    ran = cli("check", "--json", "call", "report.md")
    assert (ran.status, len(ran.lines)) == (0, 2)


def test_a_directory_is_read_in_natural_order():
    for n in (10, 2):
        write(body(ASK, max_tokens=n), f"dump/{n}.json")
    assert [x.request.get("max_tokens") for x in read("dump")] == [2, 10]


@pytest.mark.parametrize(
    ("url", "platform"),
    [
        ("https://bedrock-runtime.eu-west-1.amazonaws.com/model/eu.anthropic.claude-opus-5-5/invoke", "bedrock"),
        (
            "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models/"
            "claude-opus-5-5:streamRawPredict",
            "vertex",
        ),
    ],
)
def test_the_url_tells_the_platform_and_the_model(url, platform):
    (exchange,) = read(write_log([{"url": url, "request": {"max_tokens": 5, "messages": [ASK]}}]))
    assert (exchange.request.platform, exchange.request.model.id) == (platform, "claude-opus-5-5")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n  "model": "m"\n  "messages": []\n}', "line 3, column 3: expecting ',' delimiter"),
        ('{"messages": [', "the JSON ends too early"),
        ('{\n"messages": []}\n{\n"messages": [}', "line 4, column 14"),
        ("", "empty"),
        (b'{"messages": ["caf\xe9"]}', "0xe9 is not UTF-8"),
        ("Dear diary", "HAR, VCR cassettes"),
        ("client.messages.create(\n  model=MODEL,\n  messages=;\n)", "line 3, column 12: not valid Python"),
        ("curl https://gateway.example/v1/messages -d @body.json", "open that instead"),
        ("\ncat body.json | curl https://gateway.example -d @-", "line 2: curl reads its body from a pipe"),
        ('curl "https://gateway.example" ^\r\n -d "{}"', "line 1: this is written for Windows' cmd"),
        (json.dumps('{"messages": []}'), "JSON inside a string"),
        ('started\n2026-12-01 09:00:00 INFO {"messages": []}\n', "line 2: other text stands before the JSON"),
        (gzip.compress(b'{"messages": []}', mtime=0)[:-6], "gzip"),
        ('{"format": 2, "request": {"messages": []}}', "newer than this inspector"),
    ],
)
def test_unreadable_input_is_explained(cli, content, message):
    ran = cli("check", write(content))
    assert (ran.status, ran.out) == (2, "")
    assert "request.json" in ran.err
    assert message in ran.err


@pytest.mark.parametrize(
    ("request_", "name"),
    [
        ({"model": "gpt-5", "messages": [{"role": "developer", "content": "Hi"}]}, "OpenAI"),
        ({"modelId": "m", "messages": [{"role": "user", "content": [{"text": "Hi"}]}]}, "Converse"),
    ],
)
def test_another_apis_body_is_recognised(cli, request_, name):
    assert name in cli("check", write(request_)).out


def test_a_broken_line_is_reported_by_number_and_the_rest_is_read(cli):
    lines = jsonl(tool_loop(4, 50, history=5)).splitlines()
    ran = cli("cache", "--json", write("\n".join([lines[0], lines[1][:-40], lines[2], lines[3][:900]]), "log.jsonl"))
    assert (ran.status, len(ran.lines)) == (2, 2)
    assert all(f"log.jsonl: line {n}" in ran.err for n in (2, 4))


@pytest.mark.parametrize("name", [name for name in specimens.recorded() if name != "log"])
def test_the_session_is_taken_from_the_headers(name):
    (exchange,) = read(write(specimens.recorded()[name], "capture"))
    assert exchange.session_id == "S"


@pytest.mark.parametrize(
    "user_id", ['{"device_id":"d","session_id":"4f1c-77"}', "user_ab12_account_c3-d4_session_4f1c-77"]
)
def test_the_session_is_taken_from_the_metadata(user_id):
    (exchange,) = read(write_log([{"request": body(ASK, metadata={"user_id": user_id})}]))
    assert exchange.session_id == "4f1c-77"


def test_a_line_of_our_own_log_gives_back_all_that_was_known():
    vertex = (
        "https://aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/m:rawPredict"
    )
    marks = {"session_id": "S", "agent_id": "a1", "agent": "scout", "edited": True, "simulated": True, "batch": True}
    compaction = {"trigger": "auto", "tokens_before": 900, "tokens_after": None}
    notes = {"started_by": "toolu_1", "query_source": "compact", "compaction": compaction}
    (original,) = read(write_log([{"url": vertex, "request": BODY, "approximate": True, **marks, **notes}]))
    (again,) = read(write(line_for(original), "again.jsonl"))
    envelope = again.request.envelope
    assert (envelope.platform, envelope.model, envelope.regional, envelope.batch) == ("vertex", "m", True, True)
    assert (again.session_id, again.agent_id, again.edited, again.simulated) == ("S", "a1", True, True)
    assert (again.started_by, again.query_source, again.compaction.tokens_before) == ("toolu_1", "compact", 900)
    assert asdict(again) | {"request": None} == asdict(original) | {"request": None}


@pytest.mark.parametrize(("content", "fragment"), [([ASK], False), (ASK, True)])
def test_messages_without_a_body_stay_so_in_our_own_log(content, fragment):
    (original,) = read(write(content))
    (again,) = read(write(line_for(original), "again.jsonl"))
    assert (again.request.bare, again.request.envelope.fragment) == (True, fragment)


def test_a_har_file_is_read_in_the_order_of_its_times():
    late = specimens.har_entry(b"", body(ASK, max_tokens=2), time="2026-12-01T09:00:05Z")
    early = specimens.har_entry(b"", body(ASK, max_tokens=1), time="2026-12-01T10:00:00+01:00")
    assert [x.request.get("max_tokens") for x in read(write(specimens.har(late, early)))] == [1, 2]


STREAM_FORMS = {
    "CRLF": STREAM.replace("\n", "\r\n"),
    "CR": STREAM.replace("\n", "\r"),
    "BOM": "\ufeff" + STREAM.replace("event: message_start\n", ""),
    "other fields first": "retry: 3000\n\nid: 1\n: hello\n" + STREAM,
    "no spaces": STREAM.replace("data: ", "data:").replace("event: ", "event:"),
    "data on several lines": STREAM.replace('", "', '",\ndata: "'),
    "type only in the name": STREAM.replace('{"type": "message_stop"}', "{}"),
}


@pytest.mark.parametrize("form", STREAM_FORMS)
def test_an_event_stream_is_read_in_every_form(form):
    response, failure = read_response(STREAM_FORMS[form])
    assert (response["content"], response["usage"]["input_tokens"], failure) == (REPLY, 41, "")


@given(form=st.sampled_from(list(STREAM_FORMS)), size=st.integers(1, 40))
def test_an_event_stream_may_arrive_in_any_pieces(form, size):
    stream = STREAM_FORMS[form].encode()
    assembler = Assembler()
    for start in range(0, len(stream), size):
        assembler.feed_bytes(stream[start : start + size])
    assert (assembler.response["content"], assembler.failure) == (REPLY, "")


def test_an_exception_in_bedrocks_stream_is_the_failure():
    headers = {":exception-type": "throttlingException", ":message-type": "exception"}
    stream = specimens.bedrock_stream(EVENTS[:1]) + specimens.bedrock_frame({"message": "Slow {down}."}, headers)
    (exchange,) = read(write(specimens.har(specimens.har_entry(stream, url=f"{BEDROCK_URL}/invoke"))))
    assert exchange.failure == "The stream broke off with throttlingException: Slow {down}."


def test_bedrocks_token_count_is_unwrapped():
    wrapped = {"input": {"invokeModel": {"body": b64encode(json.dumps(BODY).encode()).decode()}}}
    url = f"{BEDROCK_URL}/count-tokens"
    har = write(specimens.har(specimens.har_entry(b'{"inputTokens": 14}', wrapped, url)))
    log = write_log([{"url": url, "request": wrapped, "response": {"inputTokens": 14}}])
    assert [(x.request.body, x.prompt_tokens) for x in read(har) + read(log)] == [(BODY, 14), (BODY, 14)]


@pytest.mark.parametrize("wrapped", [False, True])
def test_bedrocks_invocation_log_opens_from_s3_and_from_cloudwatch(wrapped):
    records = [
        specimens.bedrock_record(),
        specimens.bedrock_record(operation="Converse"),
        specimens.bedrock_record(errorCode="ThrottlingException", output=None),
    ]
    events = {"events": [{"timestamp": 1, "message": json.dumps(record)} for record in records]}
    log = Log(str(write(json.dumps(events)) if wrapped else write_log(records)))
    answered, throttled = log.read()
    assert (answered.request.body, answered.content, answered.request.platform) == (BODY, REPLY, "bedrock")
    assert (throttled.status, throttled.failed, log.skipped) == (429, True, 1)


@pytest.mark.parametrize(
    "wrap",
    [
        json.dumps,
        lambda record: {"@timestamp": "2026-12-01 09:00:00.000", "@message": record},
        lambda record: {"@message": json.dumps(record)},
        lambda record: {"logGroup": "g", "logEvents": [{"message": json.dumps(record)}]},
    ],
)
def test_bedrocks_record_keeps_its_model_however_it_is_wrapped(wrap):
    record = specimens.bedrock_record()
    exchanges = read(write([wrap(record), wrap(record)]))
    assert [(x.request.envelope.model, x.request.platform, x.content) for x in exchanges] == [
        (record["modelId"], "bedrock", REPLY)
    ]


def test_a_folder_with_its_logs_further_down_says_so(cli):
    write_log([specimens.bedrock_record()], "logs/2026/12/01.json")
    assert "logs: holds no Messages API request outside its subfolders" in cli("check", "logs").err


def test_a_body_that_bedrock_put_in_s3_is_looked_for_beside_the_log(cli):
    sent = {"inputBodyS3Path": "s3://logs/data/r-1_input.json.gz", "inputTokenCount": 4, "cacheReadInputTokenCount": 90}
    file = write_log([specimens.bedrock_record(input=sent, output={"outputTokenCount": 7})])
    assert "line 1: the request's body is at s3://logs/data/r-1_input.json.gz" in cli("check", file).err
    write(gzip.compress(json.dumps(BODY).encode()), "data/r-1_input.json.gz")
    (exchange,) = read(file)
    assert (exchange.request.body, exchange.usage.total, exchange.usage.output) == (BODY, 94, 7)


def test_a_batch_is_joined_with_its_results(cli):
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "No."}}
    results = [
        {"custom_id": "c", "result": {"type": "expired"}},
        {"custom_id": "b", "result": {"type": "errored", "error": error}},
        {"custom_id": "a", "result": {"type": "succeeded", "message": MESSAGE}},
    ]
    write_log(results, "batch/1-results.jsonl")
    write({"requests": [{"custom_id": name, "params": BODY} for name in "abcd"]}, "batch/2-requests.json")
    log = Log("batch")
    items = list(log.read())
    assert [(x.status, x.failed) for x in items] == [(200, False), (400, True), (None, True), (None, False)]
    assert (items[0].content, items[1].failure_message, log.problems) == (REPLY, "No.", [])
    assert all(x.request.envelope.batch for x in items)
    assert "in a folder with the batch's requests" in cli("check", "batch/1-results.jsonl").err


def test_results_are_not_joined_to_items_that_share_an_id():
    write_log([{"custom_id": "a", "params": BODY}], "batch/monday.jsonl")
    write_log([{"custom_id": "a", "params": BODY}], "batch/tuesday.jsonl")
    write_log([{"custom_id": "a", "result": {"type": "succeeded", "message": MESSAGE}}], "batch/results.jsonl")
    log = Log("batch")
    assert [item.response for item in log.read()] == [None, None]
    assert log.remarks[0].startswith("batch: items that share a `custom_id`")


@pytest.mark.parametrize(
    "source",
    [
        "client.messages.batches.create(requests=[Request(custom_id='a', params={'model': 'm', 'messages': []})])",
        f"""curl {URL}/batches -d '{{"requests": [{{"custom_id": "a", "params": {{"model": "m"}}}}]}}'""",
    ],
)
def test_a_batch_is_read_from_the_call_that_creates_it(source):
    assert [(x.request.model_id, x.request.envelope.batch) for x in read(write(source))] == [("m", True)]


@pytest.mark.parametrize(
    "script",
    [
        "OUT=$(curl -s {url} -d '{body}')",
        "OUT=`curl -s {url} -d '{body}'`",
        "echo \"$(curl -s {url} -d '{body}' | jq .)\"",
        "OUT=$(\n  curl {url} -d @- <<'END'\n{body}\nEND\n)",
        "#!/bin/sh\n# was: $(curl -d x)\ncurl -s https://status.example\ncd x && curl {url} --json '{body}'",
        "for i in 1 2; do time /usr/bin/curl -sd'{body}' {url}; done",
        "while read -r line; do echo 'got'; done < <(curl -N {url} -sd '{body}')",
        "if ! curl {url} --json @- <<< '{body}'; then exit 1; fi",
        "ask() {{ timeout 30s curl {url} -d '{body}'; }}",
        "NO_PROXY=x curl {url} -d '{body}'",
        "curl {url} -d '{body}' # what's new",
        "curl {url} -d '{body}'\ncurl https://chat.example/hook -d '{{\"text\": \"Done\"}}'",
    ],
)
def test_curl_is_found_within_a_script(script):
    request = body(ASK)
    (exchange,) = read(write(script.format(url=URL, body=json.dumps(request))))
    assert exchange.request.body == request


@pytest.mark.parametrize("between", ["; ", " && ", " | jq . || ", "\n"])
def test_every_curl_command_of_a_script_is_read(between):
    commands = [f"curl {URL} -d '{json.dumps(body(ASK, max_tokens=size))}'" for size in (1, 2)]
    assert [x.request.get("max_tokens") for x in read(write(between.join(commands)))] == [1, 2]


@pytest.mark.parametrize("source", ["curl {url} -d '{body}'", "client.messages.create(**{body})"])
def test_a_curl_command_that_a_prompt_quotes_is_not_read(source):
    request = body({"role": "user", "content": "Why does cat a | curl -d x fail?"})
    (exchange,) = read(write(source.format(url=URL, body=json.dumps(request, indent=2))))
    assert exchange.request.body == request


def write_tap_store(name):
    with closing(sqlite3.connect(name)) as store, store:
        store.execute("CREATE TABLE records (session_id, record_index, turn, timestamp, payload_json)")
        store.execute("CREATE TABLE record_blobs (session_id, hash, payload_json)")
        for session in ("one", "two"):
            row = (session, session, json.dumps(specimens.tap_compact_record()))
            store.execute("INSERT INTO records VALUES (?, 0, 1, ?, ?)", row)
        store.execute("INSERT INTO record_blobs VALUES ('one', 'sha256:01', ?)", (json.dumps(BODY["messages"][0]),))
    return Path(name)


@pytest.mark.parametrize("saved", [bytes, gzip.compress])
def test_claude_taps_store_opens_and_a_missing_blob_is_named(saved):
    log = Log(str(write(saved(write_tap_store("original").read_bytes()), "tap/store?.db")))
    assert [x.request.body for x in log.read()] == [BODY]
    assert log.remarks == ["tap/store?.db: session two, record 0: the blob sha256:01 is missing"]
    assert [file.name for file in Path("tap").iterdir()] == ["store?.db"]


def test_an_applications_log_gives_times_statuses_and_conversations():
    records = [
        {"at": 1_798_200_000_000, "conversation_id": "c1", "args": [BODY], "status": 529},
        {"event": "queue", "state": {"messages": ["not", "a", "request"]}},
        {"request": json.dumps(BODY), "timestamp": "2026-12-01 09:00:00,250", "status": "ok"},
        {"request": {"body": {"model": "gpt-5", "messages": []}}},
    ]
    log = Log(str(write_log(records)))
    second, first = log.read()  # the second line is the older
    assert (first.request.envelope.time.timestamp(), first.session_id, first.status) == (1_798_200_000, "c1", 529)
    assert (second.request.body, second.request.envelope.time.microsecond, second.status) == (BODY, 250_000, None)
    assert (log.skipped, log.other_lines, log.problems) == (1, 1, [])


def test_a_body_among_a_loggers_fields_is_picked_out():
    whole = {"time": specimens.TIME, "user": "ann", **BODY, "usage": {"input_tokens": 7}}
    partial = {"time": specimens.TIME, "model": "m", "messages": [ASK]}
    first, second = read(write_log([whole, partial]))
    assert (first.request.body, first.usage.uncached, first.approximate) == (BODY, 7, False)
    assert second.approximate


def test_a_body_that_a_conversation_quotes_is_not_taken_for_the_request():
    request = body({"role": "user", "content": json.dumps(BODY)})
    log = Log(str(write_log([{"payload": request}])))
    assert ([x.request.body for x in log.read()], log.remarks) == ([request], [])


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ([{"parts": [{"content": "Hi", "part_kind": "user-prompt"}], "kind": "request"}], "pydantic-ai"),
        ('{"parts": [], "kind": "request"}\n{"parts": [], "kind": "response"}\n', "pydantic-ai"),
        ({"messages": [{"type": "human", "content": "Hi", "additional_kwargs": {}}]}, "LangChain"),
        ({"history": [{"lc": 1, "kwargs": {"content": "Hi"}}]}, "LangChain"),
        ([{"id": "m1", "role": "user", "parts": []}], "Vercel"),
        ([ASK, {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "c"}]}], "Vercel"),
        ({"contents": [{"role": "user", "parts": []}], "tools": []}, "Gemini"),
        (jsonl([{"call_type": "completion", "startTime": 1, "model": "m", "messages": [ASK]}] * 2), "LiteLLM"),
        ({"data": [{"traceId": "t", "type": "GENERATION", "startTime": "x", "input": [ASK]}]}, "Langfuse"),
        ([{"turn": 1, "timestamp": "x", "model": "m", "messages": [ASK], "response": {}}], "default export"),
        ("[log_00a1b2] sending request {\n  method: 'POST',\n", "TypeScript"),
        (b"8983:9:websocket;0:~8:response;\xff", "hardump"),
        ('[{"parts": [], "kind": "request"}]\n[{"parts": [], "kind": "request"}]\n', "pydantic-ai"),
        ([{"type": "human", "content": "Hi"}], "LangChain"),
        ("<!DOCTYPE html><script>var calls = [];</script>", "web page"),
        (specimens.bedrock_stream(EVENTS), "Bedrock"),
        (STREAM, "without its request"),
        ({"model": "opus", "permissions": {}, "hooks": {}}, "not a format"),
        ([{"user": "ann", "text": "Hi"}], "not a format"),
        ([{"id": 1, "sender": "ann", "content": "Hi"}], "not a format"),
        ([ASK | {"id": "m1", "parts": []}], "Vercel"),
        ([ASK | {"meta": {}, "name": None}], "Haystack"),
        ([ASK, {"role": "assistant", "content": [], "api": "a", "provider": "p", "stopReason": "stop"}], "pi's"),
        (jsonl([{"type": "session_meta", "payload": {}}] * 2), "Codex"),
        ({"sessionId": "s", "projectHash": "p", "startTime": "x", "messages": []}, "Gemini CLI"),
        ({"title": "Passes", "messages": [ASK]}, "a program saved"),
        (jsonl([{"title": "Passes", "messages": [ASK]}] * 2), "a program saved"),
        (jsonl([MESSAGE] * 2), "a reply of the API"),
        (MESSAGE, "a reply of the API"),
        ({"type": "result", "session_id": "s", "total_cost_usd": 0.1}, "stream-json"),
    ],
    ids=lambda value: str(value)[:20].replace("\0", ""),
)
def test_another_tools_file_is_named_and_never_judged(cli, content, name):
    ran = cli("check", write(content))
    assert (ran.status, ran.out) == (2, "")
    assert name in ran.err
    assert "inspector record" in ran.err or name == "hardump"


@pytest.mark.parametrize(
    "request_",
    [
        body({"role": "user", "parts": ["Hi"]}),
        [{"content": "Hi"}],
        [{"role": "user", "contents": "Hi"}],
        {"model": "m", "max_tokens": 1},
        {"modle": "m", "max_tokens": 1, "messages": [ASK]},
    ],
)
def test_a_request_that_is_merely_broken_is_still_judged(cli, request_):
    assert cli("check", write(request_)).status == 1


def test_another_applications_database_is_refused(cli):
    with closing(sqlite3.connect("notes.db")) as database:
        database.execute("CREATE TABLE notes (text)")
    ran = cli("check", "notes.db")
    assert (ran.status, "cannot be read as claude-tap's store" in ran.err) == (2, True)


@pytest.mark.parametrize(
    "text", ["[-0,1.10,1e3,1E+21,1e+21,1e-05,0.0001,0.1,123456789012345678901234567890]", '{"a":"\\ud83d -0","b":-0.0}']
)
def test_json_keeps_its_spelling_whichever_parser_reads_it(text):
    for source in (text, text.encode()):
        assert dumps(loads(source), compact=True) == text
        assert compact_bytes(loads(source)) == text.encode()


TURNS = [
    {"role": "user", "content": "a"},
    {"role": "user", "content": "ab"},
    {"role": "assistant", "content": [{"type": "text", "text": '},{"role"'}]},
    {"role": "assistant", "content": [{"role": 1}, {"role": 2}]},
    {"content": "a", "role": "user"},
]
SPLICES = st.tuples(st.integers(0, 8), st.integers(0, 2), st.lists(st.sampled_from(TURNS), max_size=4))


@given(st.lists(st.tuples(SPLICES, st.sampled_from([",", ",", ", "])), min_size=2, max_size=10))
def test_each_line_gives_its_own_messages_whatever_it_repeats_of_the_one_before(edits):
    history = TURNS[:3]
    lines = []
    for (start, removed, added), comma in edits:
        history = history[:start] + added + history[start + removed :]
        lines.append(json.dumps(at(len(lines), {"messages": history}), separators=(comma, ":")))
    exchanges = read(write("\n".join(lines), "edited.jsonl"))
    assert [exchange.request.body for exchange in exchanges] == [json.loads(line)["request"] for line in lines]


def test_images_that_differ_in_one_character_have_different_keys():
    def message(middle):
        source = {"type": "base64", "media_type": "image/png", "data": "A" * 40_000 + middle + "A" * 40_000}
        return {"role": "user", "content": [{"type": "image", "source": source}]}

    exchanges = read(write_log([{"request": body(message(middle))} for middle in "BC"]))
    first, second = [exchange.request.messages[0] for exchange in exchanges]
    assert first.key == Message.of(message("B")).key != second.key
    assert first.loose_key != second.loose_key


@settings(max_examples=12)
@given(name=st.sampled_from(list(specimens.everything())), dice=st.randoms(use_true_random=False))
def test_a_damaged_file_gets_findings_or_a_message_from_every_command(name, dice):
    clean = specimens.everything()[name].encode()
    output = fuzz.try_commands(write(fuzz.variant(clean, dice), "damaged"), write(clean, "clean"))
    assert "damaged" in output
    assert "\x1b" not in output


@pytest.mark.parametrize("indent", [None, 4])
@pytest.mark.parametrize("is_wrapped", [True, False])
@pytest.mark.parametrize("logged", [specimens.bedrock_record(), {"sent": BODY, "got": MESSAGE}])
def test_the_results_of_a_cloudwatch_query_open(logged, is_wrapped, indent):
    cells = {"@timestamp": "2026-12-01 09:00:00.000", "@message": json.dumps(logged), "@ptr": "Cm8K"}
    rows = [[{"field": field, "value": value} for field, value in cells.items()]]
    printed = {"results": rows, "statistics": {"recordsMatched": 1.0}, "status": "Complete"} if is_wrapped else rows
    (exchange,) = read(write(json.dumps(printed, indent=indent)))
    assert (exchange.request.body, exchange.content) == (BODY, REPLY)
    assert exchange.request.envelope.time.isoformat() == "2026-12-01T09:00:00+00:00"


def test_a_cloudwatch_query_without_the_message_is_told_to_add_it(cli):
    assert "lack `@message`" in cli("check", write({"results": [[{"field": "modelId", "value": "m"}]]})).err


def test_an_applications_log_is_read_as_a_recorders_is():
    headers = {"x-session-id": "[REDACTED]"}
    record = {"level": "info", "body": BODY, "headers": headers, "session_id": "s1", "status": "429 Too Many Requests"}
    (exchange,) = read(write_log([record]))
    assert (exchange.session_id, exchange.status) == ("s1", 429)


def test_a_broken_item_of_a_batch_is_named_with_its_line():
    whole = {"requests": [{"custom_id": "a", "params": BODY}]}
    log = Log(str(write_log([whole, {"requests": [{"custom_id": "b"}]}], "batches.jsonl")))
    assert len(list(log.read())) == 1
    assert log.remarks[0].startswith("batches.jsonl: requests.0: line 2: expected an item")
