"""The specimens are cassettes that the real libraries made of a loopback server, each beside the calls that it took."""

import gzip
import json
import zlib
from pathlib import Path

import brotli
import pytest
import yaml

from inspector.live.call import LiveCall
from inspector.logs.log import Log
from scripts.specimens import BODY, REPLY, STREAM, URL, har, har_entry
from tests.support.helpers import write

try:
    from compression import zstd
except ImportError:
    from backports import zstd

SPECIMENS = Path(__file__).with_name("specimens")
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}


def facts(exchange):
    return (exchange.request.body, exchange.request.betas, exchange.status, exchange.content, exchange.usage)


def cassette(name):
    return yaml.safe_load((SPECIMENS / f"{name}.yaml").read_bytes())


def opened(content):
    log = Log(str(write(content, "capture")))
    return list(log.read()), log.remarks


def answered_in(encoding, answer):
    entry = har_entry(answer)
    entry["response"]["headers"] = [{"name": "Content-Encoding", "value": encoding}]
    return har(entry)


@pytest.mark.parametrize("name", ["vcrpy-5", "vcrpy-10", "langchain-tests"])
def test_a_cassette_gives_the_calls_on_the_wire(name):
    log = Log(str(SPECIMENS / f"{name}.yaml"))
    wire = Log(str(SPECIMENS / f"{name}.wire.jsonl"))
    assert list(map(facts, log.read())) == list(map(facts, wire.read()))
    assert log.problems + log.notices == []


def test_a_masked_header_is_unknown():
    masked = cassette("langchain-tests")
    masked["requests"][0]["headers"]["anthropic-beta"] = ["**REDACTED**"]
    masked["responses"][0]["headers"] = {"date": "**REDACTED**", "request-id": "**REDACTED**"}
    (call, _), remarks = opened(yaml.safe_dump(masked))
    assert (call.request.betas, call.request.api_version, call.request_id, remarks) == (None, None, "", [])


@pytest.mark.parametrize("status", [400, "400 Bad Request"])
def test_only_the_items_of_a_batch_are_batched_and_a_refused_batch_fails_them(status):
    recorded = cassette("vcrpy-10")
    calls, _ = opened(yaml.safe_dump(recorded))
    assert [call.request.envelope.custom_id for call in calls] == [None] * 4 + ["north", "south"]
    creation = recorded["interactions"][4]
    creation["response"] = {"status": {"code": status}, "body": {"string": '{"error": {"message": "No."}}'}}
    calls, _ = opened(yaml.safe_dump({"interactions": [creation]}))
    assert [call.failure for call in calls] == ["The batch was refused: No."] * 2


@pytest.mark.parametrize("is_packed", [True, False])
@pytest.mark.parametrize("encoding", PACKERS)
def test_an_archive_may_keep_a_body_packed_or_only_its_header(encoding, is_packed):
    pack = PACKERS[encoding] if is_packed else bytes
    (call,), remarks = opened(answered_in(encoding, pack(STREAM.encode())))
    assert (call.content, remarks) == (REPLY, [])


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_live_call_is_unpacked_as_it_arrives(encoding):
    pack = PACKERS[encoding]
    call = LiveCall(URL, {"content-encoding": encoding}, pack(json.dumps(BODY).encode()))
    call.answered(200, {"content-encoding": encoding, "content-type": "text/event-stream"})
    for byte in pack(STREAM.encode()):
        call.receive(bytes([byte]))
    call.end()
    assert (call.exchange().request.body, call.exchange().content, call.exchange().failure) == (BODY, REPLY, "")


@pytest.mark.parametrize("encoding", [*PACKERS, "compress"])
def test_a_damaged_reply_is_remarked_on_and_its_request_kept(encoding):
    (call,), (remark,) = opened(answered_in(encoding, PACKERS.get(encoding, zlib.compress)(STREAM.encode())[:12]))
    assert call.request.body == BODY
    assert "log.entries.0: a call's reply cannot be read" in remark


@pytest.mark.parametrize("response", [None, {"status": {"code": 200}}, {"outcome": 200, "payload": "{}"}])
def test_a_cassettes_missing_reply_is_remarked_on(response):
    recorded = cassette("vcrpy-5")
    recorded["interactions"][0]["response"] = response
    _, (remark,) = opened(yaml.safe_dump(recorded))
    assert "interactions.0: a call's reply was not recorded" in remark


@pytest.mark.parametrize(
    "status", [{"status_code": "429"}, {"status": "429 Too Many Requests"}, {"status": {"code": "429"}}]
)
def test_a_cassettes_status_written_as_text(status):
    request = {"method": "POST", "uri": "https://api.anthropic.com/v1/messages", "body": '{"messages": []}'}
    cassette = {"interactions": [{"request": request, "response": status}], "version": 1}
    [exchange] = Log(str(write(json.dumps(cassette)))).read()
    assert exchange.status == 429
