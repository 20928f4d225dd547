"""Offline, nothing reaches the API. Each host that must not be reached is a server on loopback."""

import asyncio
import http.client
import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Barrier, Thread
from urllib.request import Request, urlopen

import aiohttp
import anthropic
import httpx
import httpx2
import pytest
import urllib3

import inspector
from inspector.live.addresses import Address, ApiAddresses, Outgoing
from inspector.live.journal import Journal
from inspector.live.offline.scripted_replies import ReplyList
from inspector.live.record.recorder import Recorder
from inspector.logs.log import Log
from inspector.rules.examples import AGAIN, ASK, RULE, user
from scripts.loopback import Answer, loopback
from tests.support.helpers import body

ASKING = json.dumps(body(ASK))


@pytest.fixture
def other():
    """A server that no variable names."""
    with loopback() as running:
        yield running


def said(client=None, words="Is it open?"):
    with (client or anthropic.Anthropic(max_retries=0)).messages.stream(**body(user(words))) as stream:
        return stream.get_final_text()


# The calls of this process


def test_a_client_made_earlier_is_caught_and_let_go_afterwards(server):
    client = anthropic.Anthropic()
    with inspector.recording(offline=True, replies=["one"]) as traffic:
        assert said(client) == "one"
        with pytest.raises(anthropic.BadRequestError):
            client.messages.create(**body(ASK, RULE, AGAIN))
        with pytest.raises(anthropic.NotFoundError):
            client.messages.batches.create(requests=[{"custom_id": "a", "params": body(ASK)}])
    assert (server.received, [error.path for error in traffic.errors]) == ([], ["messages.1"])
    assert said(client) == "Noted."


@pytest.mark.parametrize("http_client", [anthropic.DefaultAsyncHttpxClient, anthropic.DefaultAioHttpClient])
async def test_a_base_url_and_a_proxy_in_code_are_passed_over(other, http_client):
    client = anthropic.AsyncAnthropic(base_url=f"{other.url}/team/s3cret", http_client=http_client(proxy=other.url))
    with inspector.recording(offline=True, replies=["one"], output="run.jsonl"):
        async with client, client.messages.stream(**body(ASK)) as stream:
            assert await stream.get_final_text() == "one"
    assert (other.received, json.loads(Path("run.jsonl").read_text())["url"]) == ([], "offline://simulator/v1/messages")


@pytest.mark.parametrize(
    ("platform", "client", "options"),
    [
        ("aws", anthropic.AnthropicAWS, {"api_key": "dummy", "aws_region": "us-east-1", "workspace_id": "w"}),
        ("bedrock", anthropic.AnthropicBedrock, {"api_key": "dummy", "aws_region": "us-east-1"}),
        ("bedrock-mantle", anthropic.AnthropicBedrockMantle, {"api_key": "dummy", "aws_region": "us-east-1"}),
        ("foundry", anthropic.AnthropicFoundry, {"api_key": "dummy"}),
        ("google-cloud", anthropic.AnthropicGoogleCloud, {"skip_auth": True}),
        ("vertex", anthropic.AnthropicVertex, {"access_token": "dummy", "project_id": "p", "region": "global"}),
    ],
)
def test_each_platforms_client_is_caught_and_logged_as_its_own(other, platform, client, options):
    made_earlier = client(base_url=other.url, **options)
    model = "anthropic.claude-opus-5-5" if "bedrock" in platform else "claude-opus-5-5"
    with inspector.recording(offline=True, replies=["one"], output="run.jsonl"):
        assert made_earlier.messages.create(**body(ASK, model=model)).content[0].text == "one"
    assert (other.received, [x.request.platform for x in Log("run.jsonl").read()]) == ([], [platform])


def by_httpx2(url, text):
    return httpx2.post(url, content=text).text


def by_httpx(url, text):
    return httpx.post(url, content=text).text


def by_urllib3(url, text):
    return urllib3.request("POST", url, body=text).data.decode()


def by_urllib(url, text):
    with urlopen(Request(url, text.encode())) as response:
        return response.read().decode()


def by_http_client(url, text):
    _, _, host, path = url.split("/", 3)
    with closing(http.client.HTTPConnection(host)) as connection:
        connection.request("POST", f"/{path}", text)
        return connection.getresponse().read().decode()


def by_aiohttp(url, text):
    async def post():
        async with aiohttp.ClientSession() as session, session.post(url, json=json.loads(text)) as response:
            return await response.text()

    return asyncio.run(post())


@pytest.mark.parametrize("post", [by_httpx2, by_httpx, by_urllib3, by_urllib, by_http_client, by_aiohttp])
def test_a_messages_call_is_caught_in_any_library_and_other_calls_are_not(other, post):
    with inspector.recording(offline=True, replies=["one"]) as traffic:
        assert json.loads(post(f"{other.url}/v1/messages", ASKING))["content"][0]["text"] == "one"
        assert "Noted." in post(f"{other.url}/v1/messages", '{"to": "the harbour master", "text": "Hello"}')
    assert ([received.json["text"] for received in other.received], len(traffic.requests)) == (["Hello"], 1)


def test_a_mock_transport_is_left_alone():
    mock = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json={"id": "mocked"})))
    with inspector.recording(offline=True) as traffic:
        assert anthropic.Anthropic(http_client=mock).messages.create(**body(ASK)).id == "mocked"
    assert traffic.requests == []


def test_a_block_leaves_nothing_behind(other):
    def state():
        inherited = subprocess.run(["env"], capture_output=True, text=True).stdout
        return dict(os.environ), sorted(inherited.splitlines()), Thread.start, httpx2.HTTPTransport.handle_request

    os.environ.update(HTTPS_PROXY=other.url)
    before = state()
    with inspector.recording(offline=True):
        kept = httpx2.Client()
    assert (state(), kept.post(other.url).status_code) == (before, 200)


@pytest.mark.parametrize(
    ("url", "guarded", "caught"),
    [
        ("https://API.anthropic.com./v1/models", True, True),
        ("https://aws-external-anthropic.us-west-2.api.aws/v1/files", True, True),
        ("https://claude.googleapis.com/v1/projects/p", True, True),
        ("https://bedrock-runtime.eu-west-1.amazonaws.com/model/eu.anthropic.claude-opus-5-5/converse", True, True),
        ("https://bedrock-runtime.eu-west-1.amazonaws.com/model/amazon.titan-embed-text-v2/invoke", True, False),
        ("https://us-east5-aiplatform.googleapis.com/v1/p/publishers/anthropic/models/m:rawPredict", True, True),
        ("https://aiplatform.eu.rep.googleapis.com/v1/p/publishers/google/models/m:predict", True, False),
        ("https://gateway.example/v1/chat/completions", True, True),
        ("https://gateway.example/health", True, False),
        ("https://gateway.example:8443/v1/models", False, False),
        ("https://docs.anthropic.com/v1/messages", False, False),
        ("https://s3.eu-west-1.amazonaws.com/bucket", False, False),
    ],
)
def test_which_addresses_are_the_apis(url, guarded, caught):
    api = ApiAddresses(["https://me:secret@gateway.example/claude"])
    assert (api.may_serve(Address.of(url)), api.would_receive(Outgoing(url, {}))) == (guarded, caught)


# Blocks that overlap


async def test_tasks_keep_their_own_calls_whichever_ends_first(server):
    before = dict(os.environ)
    shared = anthropic.AsyncAnthropic()
    both_open = asyncio.Barrier(2)
    first_ended = asyncio.Event()

    async def run(name, calls):
        with inspector.recording(offline=True, replies=[name] * 9) as traffic:
            await both_open.wait()
            if name == "second":
                await first_ended.wait()
            async with anthropic.AsyncAnthropic() as own:
                replies = [await client.messages.create(**body(ASK)) for client in [shared, own] * calls]
            in_thread = await asyncio.get_running_loop().run_in_executor(None, said)
        first_ended.set()
        return {in_thread, *(reply.content[0].text for reply in replies)}, len(traffic.requests)

    async with shared:
        assert await asyncio.gather(run("first", 1), run("second", 2)) == [({"first"}, 3), ({"second"}, 5)]
    assert (server.received, dict(os.environ)) == ([], before)


def test_threads_and_what_they_start_keep_their_own_calls(server):
    both = Barrier(2, timeout=60)

    def run(name):
        with inspector.recording(offline=True, replies=[name] * 9) as traffic:
            both.wait()
            heard = [said(), shared_pool.submit(said).result()]
            worker = Thread(target=lambda: heard.append(said()))
            worker.start()
            worker.join()
            heard.append(child(f"post(os.environ['ANTHROPIC_BASE_URL'], {ASKING!r})", env=dict(os.environ))[0])
            both.wait()
        return heard, len(traffic.requests)

    with ThreadPoolExecutor(2) as runners, ThreadPoolExecutor(1) as shared_pool:
        assert list(runners.map(run, "ab")) == [(["a", "a", "a", "200"], 4), (["b", "b", "b", "200"], 4)]
    assert server.received == []


def test_a_thread_that_is_older_than_the_block_is_caught_too(server):
    client = anthropic.Anthropic()
    opened = Barrier(2, timeout=60)
    worker = Thread(target=lambda: (opened.wait(), said(client)))
    worker.start()
    with inspector.recording(offline=True) as traffic:
        opened.wait()
        worker.join()
    assert (len(traffic.requests), server.received) == (1, [])


def test_the_inner_block_takes_the_calls_and_is_offline_if_either_is(server):
    with inspector.recording() as online:
        client = anthropic.Anthropic()
        with inspector.recording(offline=True, replies=["one", "two"]) as offline:
            assert said(client) == "one"
            with inspector.recording() as innermost:
                assert said(client) == "two"
        assert said() == "Noted."
    assert [len(traffic.requests) for traffic in (online, offline, innermost)] == [1, 2, 1]
    assert len(server.received) == 1


@pytest.mark.parametrize("order", [(True, False), (False, True)])
async def test_an_online_block_beside_an_offline_one_sends_its_own_calls_with_the_users_key(server, order):
    both = asyncio.Barrier(2)

    async def run(offline):
        with inspector.recording(offline=offline) as traffic:
            await both.wait()
            await asyncio.to_thread(said, words=f"offline: {offline}")
            await both.wait()
        return len(traffic.requests)

    assert await asyncio.gather(*map(run, order)) == [1, 1]
    (sent,) = server.received
    assert (b"offline: False" in sent.body, sent.headers["authorization"]) == (True, "Bearer dummy-key")


# Child processes

CHILD = """
import http.client, os, urllib.error, urllib.parse, urllib.request

def post(base, text="{}", path="/v1/messages"):
    try:
        print(urllib.request.urlopen(base + path, text.encode()).status)
    except urllib.error.HTTPError as error:
        print(error.code)
    except OSError:
        print("unreachable")

def tunnel(base):
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["HTTPS_PROXY"]).netloc.split("@")[-1])
    connection.set_tunnel(urllib.parse.urlsplit(base).netloc)
    try:
        connection.request("POST", "/tunnelled", "{}")
        print(connection.getresponse().status)
    except OSError as error:
        print(str(error).split()[3])
"""


def child(code, **options):
    """What it prints, which is the status of each call."""
    return subprocess.check_output([sys.executable, "-S", "-c", CHILD + code], text=True, **options).split()


def agent(code):
    return ["--output", "run.jsonl", "--", sys.executable, "-S", "-c", CHILD + code]


@pytest.mark.parametrize(
    "variable", ["ANTHROPIC_API_URL", "ANTHROPIC_API_BASE", "AWS_BEDROCK_RUNTIME_ENDPOINT", "BEDROCK_MANTLE_API_BASE"]
)
def test_the_variables_of_other_clients_lead_to_the_simulator(cli, other, monkeypatch, variable):
    monkeypatch.setenv(variable, other.url)
    ran = cli("record", "--offline", *agent(f"post(os.environ[{variable!r}], {ASKING!r})"))
    assert ("Recorded 1 request" in ran.err, other.received) == (True, [])


@pytest.mark.parametrize("exempt", ["", "*", "localhost,127.0.0.1", "127.0.0.0/8"])
def test_a_child_that_names_the_gateway_is_stopped_and_its_tools_are_not(cli, server, other, monkeypatch, exempt):
    monkeypatch.setenv("NO_PROXY", exempt)
    by_name = server.url.replace("127.0.0.1", "localhost")
    calls = f"post({server.url!r}); tunnel({by_name!r}); post({other.url!r}, path='/a?b=1'); tunnel({other.url!r})"
    ran = cli("record", "--offline", *agent(f"{calls}; post(os.environ['ANTHROPIC_BASE_URL'], {ASKING!r})"))
    assert (server.received, [received.path for received in other.received]) == ([], ["/a?b=1", "/tunnelled"])
    assert "1 simulated · 2 stopped" in ran.err
    assert f"Stopped 2 calls to 127.0.0.1:{server.server_port}" in ran.err


def test_the_gateway_of_a_profile_is_guarded_too(cli, other, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    profile = Path.home() / ".config/anthropic/configs/default.json"
    profile.parent.mkdir(parents=True)
    profile.write_text(json.dumps({"authentication": {"type": "user_oauth"}, "base_url": other.url}))
    profile.chmod(0o600)
    ran = cli("record", "--offline", *agent(f"post({other.url!r})"))
    assert ("0 requests · 1 stopped" in ran.err, other.received) == (True, [])


def test_a_blocks_children_are_stopped_however_they_are_started(server):
    Path("agent.py").write_text(f"{CHILD}post({server.url!r})")
    with pytest.warns(UserWarning, match="Stopped 3 calls"), inspector.recording(offline=True) as traffic:
        assert child(f"post({server.url!r})") == child(f"post({server.url!r})", env={}) == ["403"]
        os.system(f"'{sys.executable}' agent.py")
    assert (server.received, traffic.summary().splitlines()[0]) == ([], "0 requests · 3 stopped")
    [error] = traffic.errors
    assert (error.rule, error.severity) == ("call-stopped", "error")
    assert f"Stopped 3 calls to 127.0.0.1:{server.server_port}" in error.message


def test_a_summary_does_not_vouch_for_a_child_that_goes_its_own_way(cli, server):
    unseen = f"import http.client as h; c = h.HTTPConnection('127.0.0.1', {server.server_port})"
    unseen += "; c.request('POST', '/v1/messages', '{}'); c.getresponse()"
    ran = cli("record", "--offline", *agent(f"{unseen}; post(os.environ['ANTHROPIC_BASE_URL'], {ASKING!r})"))
    assert (len(server.received), "· 1 simulated\n" in ran.err) == (1, True)


def test_a_tool_goes_through_the_users_proxy_whose_password_only_the_agent_may_borrow(other, monkeypatch):
    with loopback() as corporate, loopback() as exempt:
        monkeypatch.setenv("HTTP_PROXY", corporate.url.replace("//", "//me:p%40ss@"))
        monkeypatch.setenv("NO_PROXY", f"127.0.0.1:{exempt.server_port}")
        with inspector.recording(offline=True) as traffic:
            assert child(f"post({other.url!r}); post({exempt.url!r})") == ["200", "200"]
            assert httpx2.post(other.url, proxy=traffic.base_url, trust_env=False).status_code == 407
    (passed,) = corporate.received
    assert (passed.path, passed.headers["proxy-authorization"]) == (f"{other.url}/v1/messages", "Basic bWU6cEBzcw==")
    assert (other.received, "proxy-authorization" in exempt.received[0].headers) == ([], False)


def test_a_tool_goes_through_the_users_socks_proxy(other, monkeypatch):
    heard = []

    def socks():
        with listener.accept()[0] as connection:
            for answer in (b"\5\0", b"\5\0\0\1" + bytes(6), b"HTTP/1.1 204 No Content\r\n\r\n"):
                heard.append(connection.recv(4096))
                connection.sendall(answer)
            while connection.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        Thread(target=socks, daemon=True).start()
        with inspector.recording(offline=True):
            assert child(f"post({other.url!r})") == ["204"]
    assert heard[:2] == [b"\5\1\0", b"\5\1\0\3\x09127.0.0.1" + other.server_port.to_bytes(2)]


def test_a_tools_connection_is_not_kept_for_a_call_to_the_gateway(server, other):
    other.answers.append(Answer([b"ok"], headers={"connection": "keep-alive", "content-length": "2"}))
    with Recorder(Journal(Path("run.jsonl")), print, replies=ReplyList()) as recorder:
        with httpx2.Client(proxy=recorder.url) as client:
            assert client.post(other.url).headers["connection"] == "close"
            assert client.post(server.url, content=bytes(2**21)).status_code == 403
        pasted = subprocess.check_output(["sh", "-c", f"{recorder.shell_lines}\necho $https_proxy"], text=True)
    assert (server.received, pasted.strip()) == ([], recorder.url)


def test_a_child_gets_no_key_of_the_users_and_no_way_around(monkeypatch):
    for name in ("ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_PROXY", "ANTHROPIC_UNIX_SOCKET"):
        monkeypatch.setenv(name, "the-users-own")
    with inspector.recording(offline=True):
        inherited = subprocess.check_output(["env"], text=True)
    assert ("the-users-own" in inherited, "dummy-key" in inherited) == (False, False)


def test_the_variables_of_an_earlier_run_on_the_same_port_make_no_loop(other, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{port}")
    with Recorder(Journal(Path("run.jsonl")), print, port=port, replies=ReplyList()):
        assert httpx2.post(other.url).status_code == 200


def test_a_tools_host_that_is_down_is_a_failure_to_connect():
    with socket.socket() as unused, inspector.recording(offline=True):
        unused.bind(("127.0.0.1", 0))
        assert child(f"post('http://127.0.0.1:{unused.getsockname()[1]}')") == ["unreachable"]
