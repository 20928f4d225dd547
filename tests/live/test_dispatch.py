"""The sequence of a send, and the platforms that it can go to."""

import json
import sys
from base64 import b64decode

import pytest

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.files import data_folder
from inspector.live.offline.answers import _bedrock_frame
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Dispatcher, Submission
from inspector.logs.log import Log
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check
from inspector.rules.examples import AGAIN, ASK, MARK, RULE, SERVER, TOOLSET, assistant, reminder, text, thought, user
from inspector.session.session import Session
from scripts.loopback import Answer, events, refusal, whole
from tests.support.helpers import LONG, answered, body, write, write_log


class Agreeing:
    """A user who approves everything but errors, and remembers being asked."""

    def __init__(self):
        self.asked = []
        self.dispatcher = Dispatcher(Destination())

    async def approve(self, offer):
        self.asked.append(offer)
        return True

    async def overrule(self, errors):
        return False

    def announce(self, text):
        pass

    def progress(self, call):
        pass

    async def is_asked(self, request, *, counting=False, approximate=False):
        before = len(self.asked)
        await self.dispatcher.send(submission(request, approximate=approximate), self, counting=counting)
        return len(self.asked) > before


def submission(request, history=None, *, approximate=False):
    origin = Session().add(Exchange(Request.of(request), approximate=approximate))
    return Submission(request=origin.request, origin=origin, history=history or Session(), check=lambda _: [])


def sent_log():
    (file,) = data_folder("logs").iterdir()
    return file


# Approval


async def test_only_a_jump_in_cost_asks_again():
    person = Agreeing()
    asked = [await person.is_asked(body(user(LONG * copies))) for copies in (1, 5, 60, 90, 200)]
    costs = [offer.cost for offer in person.asked]
    assert asked == [True, False, True, False, True]
    assert costs[0] * 5 < 0.10 < costs[1] < costs[2] / 2


async def test_other_terms_ask_again_and_counting_does_not():
    person = Agreeing()
    dear = body(user(LONG * 60))
    assert await person.is_asked(dear, counting=True)
    assert not await person.is_asked(dear)
    assert not await person.is_asked(dear, counting=True)
    assert await person.is_asked(dear | {"betas": ["new-2026-01-01"]})
    assert await person.is_asked(dear | {"model": "claude-sonnet-5-6"})
    assert await person.is_asked(dear | {"model": "claude-sonnet-5-6", "anthropic_version": "2023-06-01"})


async def test_an_approximate_request_is_cautioned_even_after_an_approval():
    person = Agreeing()
    await person.is_asked(body(ASK))
    assert await person.is_asked(body(ASK), approximate=True)
    assert person.asked[1].rows[-1] == ("caution", "approximate: rebuilt from an incomplete record")


def test_redacted_thinking_is_cautioned(cli):
    ran = cli("send", write(body(ASK, assistant(thought(thinking="<REDACTED>"), text("Open.")), AGAIN)))
    assert any(line.startswith("caution") and "<REDACTED>" in line for line in ran.err.splitlines())


async def test_a_simulation_warms_the_next_simulation_and_not_the_real_cache():
    person = Agreeing()
    history = Session()
    draft = submission(body(user(LONG), cache_control=MARK), history)
    first = history.add(person.dispatcher.simulate(draft, "Open.")).usage
    assert person.dispatcher.simulate(draft, "Open.").usage.read == first.write > 0
    await person.dispatcher.send(draft, person)
    price = draft.request.model.price
    assert person.asked[0].cost == pytest.approx((first.write * price.write_5m + first.uncached * price.input) / 1e6)


# The record outranks us


def test_what_the_log_shows_accepted_is_resent_with_its_version(cli, server):
    record = answered(body(ASK, RULE, AGAIN), text("Open.")) | {"api_version": "2023-06-01"}
    assert cli("send", write_log([record])).status == 0
    assert server.received[0].headers["anthropic-version"] == "2023-06-01"


@pytest.mark.parametrize(("settings", "version"), [({"temperature": 0.5}, "2023-06-01"), ({}, "2026-10-21")])
def test_a_version_that_the_log_lacks_is_the_one_that_takes_the_request(cli, server, settings, version):
    cli("send", write_log([answered(body(ASK, model="claude-haiku-4-5", **settings), text("Open."))]))
    assert server.received[0].headers["anthropic-version"] == version


async def test_an_accepted_request_is_checked_again_once_it_is_edited(server):
    origin = Session().add(Exchange(Request.of(body(ASK, assistant("Open."), AGAIN)), status=200))
    edited = origin.request.set(("messages", 1), RULE)
    draft = Submission(request=edited, origin=origin, history=Session(), check=lambda request: check(Prompt(request)))
    person = Agreeing()
    assert (await person.dispatcher.send(draft, person), server.received) == (None, [])


def test_a_simulated_answer_is_no_record(cli, server):
    record = answered(body(ASK, RULE, AGAIN), text("Open.")) | {"simulated": True}
    assert (cli("send", write_log([record])).status, server.received) == (1, [])


# Credentials


def test_the_configured_key_in_a_message_reaches_neither_log_nor_screen(cli, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "gw-7f3a91c2")
    server.answers.append(Answer(events("You said gw-7f3a91c2 there.")))
    file = write(body(user("My key is gw-7f3a91c2.")))
    shown = cli("send", file).out + cli("render", file).out
    assert server.received[0].json["messages"] == [user("My key is gw-7f3a91c2.")]
    assert ("You said <hidden> there." in shown, "gw-7f3a91c2" in shown + sent_log().read_text()) == (True, False)


def test_an_echoed_header_is_hidden(cli, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "api-key: sesame")
    server.answers.append(refusal(401, "authentication_error", "sesame is not a key"))
    ran = cli("send", write(body(ASK)))
    assert ("<hidden> is not a key" in ran.err, "sesame" in ran.err + sent_log().read_text()) == (True, False)


def test_a_secret_in_a_servers_url_is_sent_but_not_logged_and_so_not_resent(cli, server):
    servers = [SERVER | {"url": "https://roads.example/mcp?token=url-secret"}]
    cli("send", write(body(ASK, mcp_servers=servers, tools=[TOOLSET])))
    again = cli("send", sent_log())
    assert ([x.json["mcp_servers"] for x in server.received], again.status) == ([servers], 2)
    assert ("never logged" in again.err, "url-secret" in sent_log().read_text()) == (True, False)


@pytest.mark.parametrize(
    "url", ["http://me:hunter2/x@127.0.0.1:9", "http:/me:hunter2@127.0.0.1:9", "http://me:hunter2#@127.0.0.1:9"]
)
def test_a_malformed_base_url_is_not_quoted(cli, monkeypatch, url):
    file = write(body(ASK))
    runs = [cli("send", "--base-url", url, file)]
    monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
    runs += [cli("send", file), cli("record", "--", "true")]
    assert [(ran.status, "hunter2" in ran.err) for ran in runs] == [(2, False)] * 3


# Platforms. Each client gets a dummy credential, so that it never looks for one.

CLEAR_AT = "mid-conversation-system-clear-at-2026-08-21"


@pytest.fixture
def clouds(monkeypatch):
    variables = {
        "AWS_REGION": "us-east-1",
        "AWS_BEARER_TOKEN_BEDROCK": "dummy-bedrock",
        "ANTHROPIC_FOUNDRY_API_KEY": "dummy-foundry",
        "CLOUD_ML_REGION": "global",
        "ANTHROPIC_VERTEX_PROJECT_ID": "roads",
        "ANTHROPIC_CUSTOM_HEADERS": "Authorization: Bearer dummy-google",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def test_bedrock_gets_its_own_form_and_answers_in_frames(cli, server, clouds):
    frames = [_bedrock_frame(json.loads(event.partition(b"data: ")[2])) for event in events("Open.")]
    server.answers.append(Answer(frames, kind="application/vnd.amazon.eventstream"))
    ran = cli("send", "--via", "bedrock", "--base-url", server.url, write(body(ASK, reminder("Go."))))
    (received,) = server.received
    assert (ran.status, ran.out) == (0, "Open.\n")
    assert received.path == "/model/global.anthropic.claude-opus-5-6/invoke-with-response-stream"
    assert received.json == {
        "max_tokens": 1024,
        "messages": [ASK, reminder("Go.")],
        "anthropic_version": "2026-10-21",
        "anthropic_beta": [CLEAR_AT],
    }
    assert next(Log(str(sent_log())).read()).request.platform == "bedrock"


def test_vertex_has_the_model_in_its_path_and_keeps_the_old_version(cli, server, clouds):
    file = write(body(ASK, model="claude-haiku-4-5"))
    ran = cli("send", "--via", "vertex", "--base-url", f"{server.url}/v1", "--api-version", "2023-06-01", file)
    (received,) = server.received
    model = "publishers/anthropic/models/claude-haiku-4-5@20251001"
    assert (ran.status, received.path) == (0, f"/v1/projects/roads/locations/global/{model}:streamRawPredict")
    assert received.json == {
        "max_tokens": 1024,
        "messages": [ASK],
        "stream": True,
        "anthropic_version": "vertex-2023-10-16",
    }


def test_foundry_gets_its_own_key_and_not_the_claude_apis(cli, server, clouds, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_CUSTOM_HEADERS")
    assert cli("send", "--via", "foundry", "--base-url", f"{server.url}/anthropic", write(body(ASK))).status == 0
    (received,) = server.received
    sent_headers = " ".join(received.headers.values())
    assert (received.path, "dummy-foundry" in sent_headers) == ("/anthropic/v1/messages", True)
    assert "dummy-key" not in sent_headers


async def test_bedrock_counts_a_wrapped_request(server, clouds):
    server.answers.append(whole({"inputTokens": 12}))
    dispatcher = Dispatcher(Destination(base_url=server.url, via="bedrock"))
    sent = await dispatcher.send(submission(body(ASK)), Agreeing(), counting=True)
    wrapped = json.loads(b64decode(server.received[0].json["input"]["invokeModel"]["body"]))
    assert (sent.exchange.prompt_tokens, wrapped["messages"]) == (12, [ASK])


def test_the_draft_is_checked_for_the_platform(cli, server, clouds):
    removal = {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "plough"}}
    tools = [{"name": "plough", "input_schema": {"type": "object"}}]
    file = write(body(ASK, {"role": "system", "content": [removal]}, tools=tools))
    ran = cli("send", "--via", "bedrock", "--base-url", server.url, file)
    assert (ran.status, server.received) == (1, [])
    assert cli("send", file).status == 0


def test_a_missing_extra_is_named(cli, server, clouds, monkeypatch):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    for name in ("boto3", "botocore", "botocore.auth"):
        monkeypatch.setitem(sys.modules, name, None)
    ran = cli("send", "--via", "bedrock", "--base-url", server.url, write(body(ASK)))
    assert (ran.status, "anthropic[bedrock]" in ran.err, server.received) == (2, True, [])
