import gzip
import hashlib
import json

import pytest

from inspector.logs.log import Log
from inspector.rules.examples import ASK, MARK, text
from scripts import specimens
from scripts.specimens import BETA, BODY, KEY, REPLY
from scripts.synthetic import tool_loop
from tests.helpers import body, jsonl, write, write_log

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
    (exchange,) = read(write(SAVED_AS[saved](specimens.recorded()[name]), "capture"))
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


def test_a_stray_role_does_not_make_a_body_something_else():
    log = Log(str(write(body(ASK, role="user"))))
    assert (len(list(log.read())), log.document is not None) == (1, True)


def test_other_calls_are_skipped_and_counted(cli):
    assert "skipped 1 call" in cli("check", write(specimens.recorded()["python cassette"])).err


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
        ('client.messages.create(\n  model="m",\n  messages=open("x").read(),\n)', "line 3: `open"),
        ("curl https://gateway.example/v1/messages -d @body.json", "open that instead"),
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


def test_a_growing_log_is_read_on_from_a_half_written_line():
    whole = jsonl(tool_loop(3, 400_000))
    log = Log(str(write(whole[:-50], "log.jsonl")))
    assert (len(list(log.read())), len(log.problems)) == (2, 1)
    write(whole, "log.jsonl")
    assert (len(list(log.read())), log.problems) == (1, [])


def test_an_old_transcript_is_approximate_and_counts_each_reply_once(cli):
    write_log(specimens.transcript()[:2], "S/subagents/agent-1.jsonl")
    write({"agentType": "scout"}, "S/subagents/agent-1.meta.json")
    file = write_log(specimens.transcript(), "S.jsonl")
    assert [(x.agent, x.usage.output, x.approximate) for x in read(file)] == [
        ("", 20, True),
        ("scout", 2, True),
        ("", 5, True),
    ]
    assert cli("check", file).status == 0
    assert not any(line["miss"] for line in cli("cache", "--json", file).lines)


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


@pytest.mark.parametrize("intact", [True, False])
def test_request_records_are_exact_only_if_the_digest_matches(intact):
    asked, rule = ({"role": x, "content": [text(y)]} for x, y in (("user", "Read the notice."), ("system", "Hurry.")))
    params, shape = {"model": BODY["model"], "max_tokens": 9, "betas": []}, {"system": [text("Be kind.")], "tools": []}
    sent = params | shape | {"messages": [asked, {"role": "system", "content": [text("Hurry.", cache_control=MARK)]}]}
    request = {"id": "R1", "shapeHash": "H", "params": params, "keep": 0, "tail": [digest(asked), digest(rule)]}
    request |= {"cacheControl": [{"path": ["messages", 1, "content", 0], "value": MARK}]}
    first, reply = specimens.transcript()[:2]
    records = [
        first,
        {"type": "api-request-shape", "shapeHash": "H", "shape": shape},
        {"type": "api-request-blob", "hash": digest(rule), "message": {"role": "system", "content": "Hurry."}},
        {"type": "api-request", **request, "requestDigest": digest(sent) if intact else "0"},
        reply | {"requestRef": "R1"},
    ]
    (exchange,) = read(write_log(records))
    assert (exchange.approximate, exchange.usage.read) == (not intact, 9_000)
    assert exchange.request.get("messages", 1) == sent["messages"][1]


def test_raw_bodies_are_paired_by_their_index_and_failed_calls_are_kept():
    for name in ("a", "b"):
        write(body(ASK, metadata={"user_id": name}), f"raw/{name}.request.json")
    write({"type": "message", "content": REPLY, "usage": {"input_tokens": 7}}, "raw/req_1.response.json")
    write_log([{"request_file": "a.request.json", "response_file": "req_1.response.json"}], "raw/index.jsonl")
    assert {x.request.get("metadata", "user_id"): x.content for x in read("raw")} == {"a": REPLY, "b": []}
