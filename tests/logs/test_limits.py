import gzip
import io
import resource
import subprocess
import sys

import pytest

from inspector.base import jsontext
from inspector.base.errors import InputError
from inspector.live import call
from inspector.logs import streams, yaml_items
from inspector.logs.log import Log
from inspector.logs.streams import MAX_BYTES
from inspector.rules.examples import ASK, assistant, tool
from inspector.rules.examples import call as tool_call
from tests.support.helpers import INSPECTOR, body, jsonl, write

ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


def sparse(start):
    with write(start).open("r+b") as file:
        file.truncate(3 * 2**30)


BOMBS = {
    "gzip": (lambda: write(gzip.compress(b" " * 2**24) * 400), "unpacks to over"),
    "aliases": (lambda: write(f"a0: &a0 snow\n{ALIASES}interactions: *a12\n"), "aliases repeat"),
    "vast array": (lambda: write(gzip.compress(b"[") + gzip.compress(b"0," * 2**22) * 8), "10,000,000 values"),
    "vast HAR": (lambda: write('{"log": {"entries": [' + "[]," * 6_000_000 + "{}]}}"), "10,000,000 values"),
    "many messages": (lambda: write('{"format": 1, "request": [' + "0," * 10**6 + "0]}"), "1,000,000 items"),
    "vast Python": (lambda: write("client.messages.create(messages=[" + "0," * 500_000 + "])"), "1,000,000 tokens"),
    "one line": (lambda: sparse('{"messages": ["'), f"larger than {MAX_BYTES // 2**20} MB"),
    "nested JSON": (lambda: write('{"messages": ' + "[" * 10**6 + "]" * 10**6 + "}"), "nested"),
    "nested YAML": (lambda: write("interactions: " + "[" * 10**5), "nest"),
    "nested Python": (lambda: write("client.messages.create(messages=" + "[" * 10**5 + "]" * 10**5 + ")"), "nested"),
}


def capped():
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))


@pytest.mark.parametrize("name", BOMBS)
def test_past_a_limit_the_refusal_is_clear_within_2_gb(name):
    make, message = BOMBS[name]
    make()
    ran = subprocess.run([*INSPECTOR, "check", "request.json"], capture_output=True, text=True, preexec_fn=capped)
    assert (ran.returncode, ran.stderr.count("\n")) == (2, 1)
    assert message in ran.stderr


def test_only_values_count_towards_their_limit(monkeypatch):
    monkeypatch.setattr(jsontext, "MAX_VALUES", 4)
    monkeypatch.setattr(jsontext, "_COUNTED_AT_ONCE", 3)
    assert jsontext.loads(rb'["a,[{\",,,", "\\", ",,,,,", 4]') == ['a,[{",,,', "\\", ",,,,,", 4]
    with pytest.raises(InputError, match="values"):
        jsontext.loads(rb'["\\", 2, 3, 4, 5]')


def test_the_limit_on_a_cassette_is_for_each_entry(monkeypatch):
    monkeypatch.setattr(yaml_items, "MAX_ITEMS", 4)
    items = yaml_items.list_items(io.BytesIO(b"calls: [[1, 2, 3], [4, 5, 6], [1, 2, 3, 4]]"), ["calls"])
    assert [next(items), next(items)] == [("calls.0", [1, 2, 3]), ("calls.1", [4, 5, 6])]
    with pytest.raises(InputError, match="more than 4 values"):
        next(items)


def test_a_packed_answer_is_not_unpacked_without_end(monkeypatch):
    monkeypatch.setattr(call, "MAX_BYTES", 1000)
    live = call.LiveCall("", {}, b'{"messages": []}')
    live.answered(200, {"content-encoding": "gzip"})
    for byte in gzip.compress(b" " * 5000):
        live.receive(bytes([byte]))
    live.end()
    assert "past the inspector's limit" in live.exchange().failure


@pytest.mark.parametrize("target", ["inspector.logs.documents.read", "inspector.session.session.Session.add"])
def test_running_out_of_memory_is_an_error_and_no_traceback(cli, monkeypatch, target):
    def exhaust(*_, **__):
        raise MemoryError

    monkeypatch.setattr(target, exhaust)
    ran = cli("check", write(body(ASK)))
    assert (ran.status, "not enough memory" in ran.err) == (2, True)


@pytest.mark.parametrize("device", ["/dev/zero", "/dev/urandom"])
def test_an_endless_device_is_refused(cli, device):
    for ran in (cli("check", device), cli("send", "--offline", "--replies", device, write(body(ASK)))):
        assert (ran.status, f"{device}: this is a device" in ran.err) == (2, True)
    assert "empty" in cli("check", "/dev/null").err


def test_a_pipe_may_be_of_any_size_but_not_its_lines(monkeypatch):
    monkeypatch.setattr(streams, "MAX_BYTES", 1000)
    monkeypatch.setattr(streams, "_CHUNK", 64)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(jsonl([body(ASK)] * 50).encode())))
    assert len(list(Log("-").read())) == 50
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(bytes(5000))))
    with pytest.raises(InputError, match="a line larger"):
        list(Log("-").read())
    assert sys.stdin.buffer.tell() == 1024


@pytest.mark.parametrize("command", ["redact", "check", "cache", "cost", "render"])
@pytest.mark.parametrize("number", ["1e9999999", "-9.5E+999999999999999999", "1e-999999999999999999"])
def test_a_number_with_a_huge_exponent_is_read_like_any_other(cli, command, number):
    schema = {"type": "object", "properties": {"depth": {"default": 4242, "maximum": 4242}}}
    reply = assistant(tool_call(input={"depths": [4242, *range(10)]}))
    request = jsonl([body(ASK, reply, tools=[tool(input_schema=schema)], top_k=4242)])
    ran = cli(command, write(request.replace("4242", number)))
    assert ran.status in (0, 1)
