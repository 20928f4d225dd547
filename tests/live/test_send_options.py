"""`send` sends what its options and its file say, through the real SDK to a server on loopback."""

import json

import anthropic
import pytest

from inspector.editing.export import as_curl, as_json, as_python
from inspector.live.debug.holds import HoldPolicy
from inspector.logs.log import Log
from inspector.rules.examples import ASK
from tests.live.test_debugger import debugging
from tests.live.test_dispatch import clouds  # noqa: F401
from tests.support.helpers import body, write, write_log

pytestmark = pytest.mark.usefixtures("clouds")

SONNET = "claude-sonnet-4-6"
IDS = {"workspace_id": "wrkspc_quay", "user_profile_id": "uprof_skipper"}
HEADERS = {"anthropic-workspace-id": "wrkspc_quay", "anthropic-user-profile-id": "uprof_skipper"}
ON_BEDROCK = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": [ASK]}
SOURCES = {
    "a body": body(ASK),
    "a log": {"format": 1, "request": body(ASK), "betas": [], "api_version": "2026-10-21", "status": 200},
    "a call to Bedrock": {"format": 1, "url": "/model/us.anthropic.claude-opus-4-7/invoke", "request": ON_BEDROCK},
    "no model": ON_BEDROCK,
}


def python_call(**arguments):
    return write(f"client.messages.create(**{body(ASK) | arguments!r})", "call.py")


def ids_in(received):
    return {name: value for name, value in received.headers.items() if name in HEADERS}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("via", "in_path", "in_body"),
    [
        ("anthropic", "/v1/messages", SONNET),
        ("foundry", "/v1/messages", SONNET),
        ("bedrock", f"/model/global.anthropic.{SONNET}/", None),
        ("bedrock-mantle", "/v1/messages", f"anthropic.{SONNET}"),
        ("vertex", f"/models/{SONNET}:", None),
    ],
)
def test_the_model_of_the_option_is_sent(cli, server, source, via, in_path, in_body):
    ran = cli("send", "--model", SONNET, "--via", via, "--base-url", server.url, write(SOURCES[source]))
    (received,) = server.received
    assert (in_path in received.path, received.json.get("model"), "not used" in ran.err) == (True, in_body, False)


def test_the_version_and_the_betas_of_the_options_are_sent(cli, server):
    log = write_log([SOURCES["a log"] | {"betas": ["logged-2026-01-01"]}])
    cli("send", "--api-version", "2023-06-01", "--beta", "given-2026-02-02", log)
    cli("send", "--beta", "", log)
    sent = [(each.headers["anthropic-version"], each.headers.get("anthropic-beta")) for each in server.received]
    assert sent == [("2023-06-01", "logged-2026-01-01,given-2026-02-02"), ("2026-10-21", None)]


def test_no_option_is_passed_over_in_silence(cli, server):
    file = write(body(ASK))
    ran = cli("send", "--platform", "vertex", file)
    assert (ran.status, "--via vertex" in ran.err) == (2, True)
    assert "--base-url is not used" in cli("send", "--offline", "--base-url", server.url, file).err
    assert f"own model (claude-opus-5-6), so {SONNET} is not used" in cli("check", "--model", SONNET, file).err
    assert server.received == []


@pytest.mark.parametrize(
    ("request_", "options", "version"),
    [
        (body(ASK, model=SONNET, temperature=0.2), [], "bedrock-2023-05-31"),
        (SOURCES["a log"], ["--model", "claude-haiku-4-5"], "bedrock-2023-05-31"),
        (body(ASK, model="arn:aws:bedrock:us-east-1:1:application-inference-profile/a1"), [], "bedrock-2023-05-31"),
        (body(ASK, model="claude-opus-4-7"), [], "2026-10-21"),
        (body(ASK, model=SONNET), ["--api-version", "2026-10-21"], "2026-10-21"),
    ],
)
def test_bedrock_gets_a_version_that_the_model_takes_there(cli, server, request_, options, version):
    cli("send", "--via", "bedrock", "--base-url", server.url, *options, write(request_))
    assert server.received[0].json["anthropic_version"] == version


@pytest.mark.parametrize("via", ["anthropic", "bedrock", "vertex"])
def test_the_ids_of_a_python_call_go_as_the_sdk_sends_them(cli, server, via):
    ran = cli("send", "--via", via, "--base-url", server.url, python_call(**IDS))
    anthropic.Anthropic().messages.create(**body(ASK), **IDS, stream=True).close()
    ours, the_sdks = server.received
    assert ids_in(ours) == ids_in(the_sdks) == HEADERS
    assert (IDS.keys() & ours.json.keys(), "workspace wrkspc_quay" in ran.err) == (set(), True)


@pytest.mark.parametrize("export", [as_json, as_curl, as_python])
def test_the_ids_outlast_an_export(cli, server, export):
    (exchange,) = Log(str(python_call(**IDS))).read()
    file = write(export(exchange.request), "exported.txt")
    assert (cli("send", file).status, "workspace_id" in cli("check", file).out) == (0, False)
    assert ids_in(server.received[0]) == HEADERS


async def test_the_ids_of_a_recorded_call_are_logged_and_outlast_an_edit(server):
    async with debugging(HoldPolicy("none")) as rig:
        await rig.client.post("/v1/messages", json=body(ASK), headers=HEADERS)
        rig.debugger.policy = HoldPolicy("all")
        call = rig.post(body(ASK))
        await rig.release(lambda request: request.set(("workspace_id",), "wrkspc_other"))
        await call
    assert [exchange.request.ids for exchange in Log("run.jsonl").read()] == [IDS, {"workspace_id": "wrkspc_other"}]
    edited = server.received[1]
    assert (ids_in(edited), json.loads(edited.body)) == ({"anthropic-workspace-id": "wrkspc_other"}, body(ASK))


def test_what_is_not_sent_is_named(cli, server):
    ran = cli("send", python_call(extra_headers={"X-Team": "harbour"}, extra_query={"trace": "1"}))
    assert "not sent from the file: x-team, trace" in ran.err
    ran = cli("send", write_log([SOURCES["a log"] | {"platform": "aws", "workspace_id": "wrkspc_aws"}]))
    assert ("belongs to aws: workspace_id" in ran.err, ids_in(server.received[1])) == (True, {})


@pytest.mark.parametrize("argument", ["system=load()", "betas=[beta]", "extra_headers=headers", "**more"])
@pytest.mark.parametrize("command", ["send", "send --times 2", "why --when said:yes"])
def test_a_placeholder_is_not_sent_even_by_force(cli, server, argument, command):
    code = write(f"client.messages.create(**{body(ASK)!r}, {argument})", "call.py")
    ran = cli(*command.split(), "--force", "--base-url", server.url, code)
    assert "never sent" in ran.err
    assert not server.received
