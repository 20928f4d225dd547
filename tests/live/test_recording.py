"""Through the proxy, to a server on loopback."""

import asyncio
import gzip
import json
import os
import re
import subprocess
import sys
import zlib
from base64 import b64encode
from contextlib import asynccontextmanager
from pathlib import Path
from threading import Event

import aiohttp
import anthropic
import pytest

from inspector.cli.recording import summarise
from inspector.live.journal import Journal
from inspector.live.record.recorder import Recorder
from inspector.live.record.upstreams import configured_upstreams
from inspector.logs.log import Log
from inspector.rules.examples import AGAIN, ANSWER, ASK, RULE, SERVER, TOOLSET, user
from scripts.loopback import Answer, events, loopback, refusal, whole
from tests.support.helpers import INSPECTOR, body, write, write_log

SEARCH = {"type": "web_search_20250305", "name": "web_search"}
POST = """
import os, sys, urllib.error, urllib.request
for text in sys.argv[1:]:
    try:
        urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", text.encode()).read()
    except urllib.error.HTTPError:
        sys.exit(7)
"""


def posting(*bodies):
    """The command of an agent that sends these and nothing else."""
    return ["--", sys.executable, "-c", POST, *(x if isinstance(x, str) else json.dumps(x) for x in bodies)]


def logged(name="run.jsonl"):
    return list(Log(name).read())


@asynccontextmanager
async def proxied():
    """A client of the proxy. The log is whole after the block."""
    with Recorder(Journal(Path("run.jsonl")), warn=print) as recorder:
        async with aiohttp.ClientSession(f"{recorder.url}/") as client:
            yield client, recorder


async def post(client, path="/v1/messages", **options):
    response = await client.post(path.removeprefix("/"), **({"json": body(ASK)} | options))
    await response.read()
    return response


async def test_twenty_concurrent_streams_are_logged_whole():
    def copies(number):
        return 100 if number else 220_000  # one is past aiohttp's usual limit of 1 MiB

    async def ask(client, number):
        async with client.messages.stream(**body(user(f"{number} " + "snow " * copies(number)))) as stream:
            assert await stream.get_final_text() == "Noted."

    async with proxied() as (_, recorder), anthropic.AsyncAnthropic(base_url=recorder.url) as client:
        await asyncio.gather(*(ask(client, number) for number in range(20)))
    exchanges = logged()
    texts = [x.request.messages[0].text for x in exchanges]
    assert {int(text.split()[0]): text.count("snow") for text in texts} == {n: copies(n) for n in range(20)}
    assert [(x.content[0]["text"], x.failure) for x in exchanges] == [("Noted.", "")] * 20
    assert "dummy-key" not in Path("run.jsonl").read_text()


async def test_bytes_pass_unchanged_and_are_not_held_back(server):
    first, *rest = events("Open.")
    server.answers.append(Answer([first, gate := Event(), *rest]))
    sent = b'{ "messages":[], "n": 1.50 }'
    async with proxied() as (client, _):
        response = await client.post("/v1/messages?beta=true", data=sent, headers={"x-api-key": "dummy-key"})
        assert await response.content.readexactly(len(first)) == first
        gate.set()
        assert await response.content.read() == b"".join(rest)
    (received,) = server.received
    assert (received.path, received.body) == ("/v1/messages?beta=true", sent)
    assert received.headers["x-api-key"] == "dummy-key"


async def test_a_cancelled_call_keeps_its_partial_reply(server):
    server.answers.append(Answer([*events("The pass is")[:4], Event()]))
    async with (
        proxied() as (_, recorder),
        anthropic.AsyncAnthropic(base_url=recorder.url) as client,
        client.messages.stream(**body(ASK)) as stream,
    ):
        await anext(aiter(stream.text_stream))
    (cancelled,) = logged()
    assert "Cancelled" in cancelled.failure
    assert cancelled.content[0]["text"].startswith("The")


async def test_an_error_keeps_its_body_though_the_client_hangs_up_at_its_status(server):
    overloaded = refusal(529, "overloaded_error", "Busy")
    late = Event()
    server.answers.append(Answer([late, *overloaded.chunks], 529, "application/json"))
    async with proxied() as (client, _):
        asking = asyncio.create_task(client.post("/v1/messages", json=body(ASK, stream=True)))
        while not server.received:
            await asyncio.sleep(0.01)
        late.set()
        (await asking).close()
    (failed,) = logged()
    assert (failed.status, failed.error_message, failed.failure) == (529, "Busy", "")


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
async def test_packed_bodies_pass_packed_and_are_logged_plain(server, encoding, pack):
    sent = pack(json.dumps(body(ASK)).encode())
    server.answers.append(Answer([pack(b"".join(events("Open.")))], headers={"content-encoding": encoding}))
    async with proxied() as (client, _):
        await post(client, json=None, data=sent, headers={"content-encoding": encoding})
    (exchange,) = logged()
    assert (server.received[0].body, exchange.request.body, exchange.content[0]["text"]) == (sent, body(ASK), "Open.")


@pytest.mark.parametrize(("base", "arrives"), [("", "/v1/messages"), ("/gateway/v1", "/gateway/v1/messages")])
async def test_a_client_that_leaves_out_the_version_reaches_the_upstream(server, monkeypatch, base, arrives):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url + base)
    async with proxied() as (client, _):
        await post(client, "/messages")
    assert (server.received[0].path, len(logged())) == (arrives, 1)


async def test_a_password_in_the_base_url_is_used_and_never_logged(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.replace("//", "//me:p%40ss@"))
    async with proxied() as (client, _):
        response = await post(client, headers={"authorization": "Bearer dummy-key"})
    assert (response.status, server.received[0].headers["authorization"]) == (200, "Basic bWU6cEBzcw==")
    assert "p%40ss" not in Path("run.jsonl").read_text()


@pytest.mark.parametrize(
    "lending", ["http://me:secret@{}", "http://{}?key=secret", "http://{}/k9Zq4Tx7Lm2Vb8Rw5Yc3Hd6N"]
)
async def test_only_the_agent_borrows_the_credentials_of_the_base_url(server, monkeypatch, lending):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", lending.format(server.url.removeprefix("http://")))
    async with proxied() as (client, recorder):
        port_only, _, private = recorder.url.rpartition("/")
        for guessed in (port_only, f"{port_only}/{'0' * len(private)}"):
            assert (await post(client, f"{guessed}/v1/messages")).status == 403
        assert server.received == []
        assert (await post(client, recorder.variables["ANTHROPIC_BASE_URL"] + "/v1/messages")).status == 200
    assert private not in server.received[0].path + Path("run.jsonl").read_text()


@pytest.mark.parametrize(("variable", "ending"), [("ANTHROPIC_API_URL", ""), ("ANTHROPIC_API_BASE", "/v1/messages")])
async def test_another_clients_variable_is_recorded_and_keeps_its_gateway(server, monkeypatch, variable, ending):
    monkeypatch.setenv(variable, f"{server.url}/gateway{ending}")
    async with proxied() as (client, recorder):
        await post(client, recorder.variables[variable] + ("" if ending else "/v1/messages"))
        await post(client)
    assert ([received.path for received in server.received], len(logged())) == (
        ["/gateway/v1/messages", "/v1/messages"],
        2,
    )


def test_the_http_proxy_is_used_upstream_and_not_by_the_agent(cli, server, monkeypatch):
    with loopback() as corporate:
        monkeypatch.setenv("HTTP_PROXY", corporate.url)
        assert cli("record", "--output", "run.jsonl", *posting(body(ASK))).status == 0
    assert [received.path for received in corporate.received] == [f"{server.url}/v1/messages"]
    assert (server.received, len(logged())) == ([], 1)


@pytest.mark.parametrize(("size", "status"), [(9_000, 200), (200_000, 400)])
async def test_a_long_bearer_token_is_in_no_traceback(server, capfd, caplog, size, status):
    server.answers.append(whole({"type": "message"}))
    async with proxied() as (client, _):
        response = await post(client, headers={"authorization": "Bearer " + "t0ken" * (size // 5)})
    assert response.status == status
    assert "t0ken" not in "".join(capfd.readouterr()) + caplog.text + Path("run.jsonl").read_text()


async def test_no_credential_of_the_agent_reaches_the_log(server):
    server.answers.append(refusal(401, "authentication_error", "azure-key-41 is wrong, and so is url-secret"))
    servers = [SERVER | {"url": "https://roads.example/mcp?token=url-secret"}]
    request = body(user("My key is azure-key-41."), mcp_servers=servers, tools=[TOOLSET])
    async with proxied() as (client, _):
        await post(client, json=request, headers={"api-key": "azure-key-41"})
    (exchange,) = logged()
    assert server.received[0].json == request
    assert exchange.error_message == "<hidden> is wrong, and so is <hidden>"
    assert exchange.request.messages[0].text == "My key is <hidden>."
    assert "url-secret" not in Path("run.jsonl").read_text()


async def test_the_session_and_the_agent_are_kept():
    async with proxied() as (client, _):
        await post(client, headers={"X-Claude-Code-Session-Id": "s-1", "X-Claude-Code-Agent-Id": "a-2"})
    assert [(x.session_id, x.agent_id) for x in logged()] == [("s-1", "a-2")]


async def test_a_request_addressed_to_another_name_is_refused(server):
    async with proxied() as (client, recorder):
        response = await post(client, headers={"host": "page.example"})
    assert (recorder.url.startswith("http://127.0.0.1:"), response.status, server.received) == (True, 403, [])


def test_the_summary_has_the_errors_and_the_status_is_the_agents(cli, server):
    server.answers += [Answer(events("Open.")), refusal(400, "invalid_request_error", "messages.1: not there")]
    ran = cli("record", "--output", "run.jsonl", *posting(body(ASK), body(ASK, RULE, AGAIN)))
    assert (ran.status, "Recorded 2 requests" in ran.err) == (7, True)
    assert "#2 ✖ refused with 400: messages.1: not there" in ran.err


@pytest.mark.parametrize("status", [0, 3])
def test_an_agent_that_failed_without_a_call_is_said_to_have_failed(cli, status):
    ran = cli("record", "--offline", "--output", "run.jsonl", "--", "sh", "-c", f"exit {status}")
    assert ("failed with exit status 3" in ran.err) == bool(status)


def test_a_run_says_where_it_begins_in_a_log_that_holds_others(cli):
    command = ("record", "--offline", "--output", "run.jsonl", *posting(body(ASK), body(ASK, ANSWER, AGAIN)))
    assert "earlier calls" not in cli(*command).err
    assert "The log also holds earlier calls. This run begins at request 3." in cli(*command).err


def test_an_offline_run_that_left_the_tools_untried_shows_replies_that_try_one(cli):
    agent = posting(body(ASK, tools=[SEARCH, {"name": "snow_depth", "input_schema": {"type": "object"}}]))
    told = cli("record", "--offline", "--output", "first.jsonl", *agent).err
    (replies,) = re.findall("Give --replies a file such as (.*)", told)
    write(replies, "replies.json")
    told = cli("record", "--offline", "--replies", "replies.json", "--output", "run.jsonl", *agent).err
    assert (logged()[0].response["content"][0]["name"], "called no tool" in told) == ("snow_depth", False)


@pytest.mark.parametrize("settings", [{}, {"tools": [SEARCH]}])
def test_an_agent_that_runs_no_tools_is_not_told_to_try_them(cli, settings):
    told = cli("record", "--offline", "--output", "run.jsonl", *posting(body(ASK, **settings))).err
    assert ("1 simulated" in told, "called no tool" in told) == (True, False)


def test_a_failure_to_record_does_not_reach_the_agent(cli):
    ran = cli("record", "--output", "run.jsonl", *posting("not JSON"))
    assert (ran.status, "not recorded" in ran.err) == (0, True)


async def test_without_a_command_the_url_is_printed():
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*INSPECTOR, "record", "--output", "run.jsonl", stdout=pipe)
    url = (await process.stdout.readline()).decode().strip().removeprefix("export ANTHROPIC_BASE_URL=")
    async with aiohttp.ClientSession(f"{url}/") as client:
        await post(client)
    process.terminate()
    assert await process.wait() == 0
    assert json.loads(Path("run.jsonl").read_text())["request"] == body(ASK)


# The log's file


def test_recorders_that_start_in_one_second_have_a_log_each():
    journals = [Journal.dated("recorded", must_be_new=True) for _ in range(3)]
    for journal in journals:
        journal.prepare()
    assert [journal.file.name for journal in journals] == ["recorded.jsonl", "recorded-2.jsonl", "recorded-3.jsonl"]


def test_a_request_file_is_not_appended_to(cli):
    assert cli("record", "--output", write(body(ASK)), "--", "true").status == 2


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_packed_log_stays_packed(cli, earlier):
    if earlier:
        write(gzip.compress(write_log([{"request": body(ASK)}]).read_bytes().rstrip()), "run.jsonl.gz")
    ran = cli("record", "--output", "run.jsonl.gz", *posting(body(AGAIN)))
    assert "Recorded 1 request" in ran.err
    assert len(gzip.decompress(Path("run.jsonl.gz").read_bytes()).split(b"}\n{")) == earlier + 1
    assert [x.request.body for x in logged("run.jsonl.gz")] == [body(ASK)] * earlier + [body(AGAIN)]


def test_a_line_that_a_full_disk_cut_off_spoils_no_other(cli):
    write('{"format": 1, "time": "2026-12-26T10:00:00.000Z", "request": {"mod', "run.jsonl")
    cli("record", "--output", "run.jsonl", *posting(body(ASK)))
    assert [x.request.body for x in logged()] == [body(ASK)]


def test_a_full_disk_leaves_no_half_line():
    name = "run.jsonl.gz"
    room = "import resource as r, sys; from inspector.cli.main import run; r.setrlimit(r.RLIMIT_FSIZE, (2000, 2000))"
    too_long = body(user(b64encode(os.urandom(5000)).decode()))
    command = [sys.executable, "-B", "-c", f"{room}; run(sys.argv[1:])", "record", "--output", name]
    ran = subprocess.run([*command, *posting(too_long, body(ASK))], capture_output=True, text=True)
    log = Log(name)
    assert ([x.request.body for x in log.read()], log.problems) == ([body(ASK)], [])
    assert "not recorded" in ran.stderr


# Other platforms


async def test_the_cloud_clients_are_redirected_and_logged_as_their_platform(server, monkeypatch):
    for platform in ("BEDROCK", "VERTEX", "FOUNDRY"):
        monkeypatch.setenv(f"ANTHROPIC_{platform}_BASE_URL", f"{server.url}/{platform.lower()}")
    server.answers += [whole({"type": "message", "content": []})] * 3
    async with proxied() as (_, recorder):
        for name, value in recorder.variables.items():
            monkeypatch.setenv(name, value)
        clients = (
            anthropic.AsyncAnthropicBedrock(api_key="dummy", aws_region="us-east-1"),
            anthropic.AsyncAnthropicVertex(access_token="dummy", project_id="p", region="global"),
            anthropic.AsyncAnthropicFoundry(api_key="dummy"),
        )
        for client in clients:
            async with client:
                await client.messages.create(**body(ASK, model="anthropic.claude-opus-5-5"))
    assert [received.path for received in server.received] == [
        "/bedrock/model/anthropic.claude-opus-5-5/invoke",
        "/vertex/projects/p/locations/global/publishers/anthropic/models/anthropic.claude-opus-5-5:rawPredict",
        "/foundry/v1/messages",
    ]
    assert [(x.request.platform, x.request.model_id) for x in logged()] == [
        (platform, "anthropic.claude-opus-5-5") for platform in ("bedrock", "vertex", "foundry")
    ]


def test_a_platforms_usual_address_follows_from_its_variables(monkeypatch):
    variables = {"AWS_REGION": "eu-west-1", "CLOUD_ML_REGION": "us-east5", "ANTHROPIC_FOUNDRY_RESOURCE": "roads"}
    variables |= {"GOOGLE_CLOUD_PROJECT": "p", "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID": "w"}
    for name, value in (variables | {"AWS_BEARER_TOKEN_BEDROCK": "dummy"}).items():
        monkeypatch.setenv(name, value)
    urls = {upstream.platform: upstream.url for upstream in configured_upstreams(os.environ)}
    assert urls["bedrock"] == "https://bedrock-runtime.eu-west-1.amazonaws.com"
    assert urls["vertex"] == "https://us-east5-aiplatform.googleapis.com/v1"
    assert urls["google-cloud"] == "https://claude.googleapis.com/v1/projects/p/locations/global/workspaces/w/invoke"
    assert urls["foundry"] == "https://roads.services.ai.azure.com/anthropic"


def test_a_client_that_signs_is_left_alone_and_the_reason_is_given(cli, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK", raising=False)
    ran = cli("record", "--output", "run.jsonl", "--", "sh", "-c", 'test -z "$ANTHROPIC_BEDROCK_BASE_URL"')
    assert ran.status == 0
    assert all(words in ran.err for words in ("No Messages API call", "signature covers the host", "Converse"))


@pytest.mark.parametrize(
    ("action", "headers", "warning"),
    [("converse", {}, "Converse"), ("invoke", {"authorization": "AWS4-HMAC-SHA256 dummy"}, "signature")],
)
async def test_calls_that_cannot_be_recorded_are_explained(server, monkeypatch, capsys, action, headers, warning):
    monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", server.url)
    async with proxied() as (client, _):
        await post(client, f"/_bedrock/model/anthropic.claude-opus-5-5/{action}", headers=headers)
    assert (len(server.received), warning in capsys.readouterr().out) == (1, True)


def test_an_agent_that_was_waiting_for_input_is_not_blamed_for_its_base_url(capsys):
    summarise(Recorder(Journal(Path("run.jsonl")), print), [], [], was_asking=True)
    told = capsys.readouterr().err
    assert ("waiting for input" in told, "base URL" in told) == (True, False)
