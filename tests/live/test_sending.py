"""Through the real SDK, to a server on loopback."""

import json
import socket
import stat
from threading import Event

import pytest

import inspector
from inspector.base.files import data_folder
from inspector.live.send.destination import Destination
from inspector.live.send.dispatch import Dispatcher
from inspector.logs.log import Log
from inspector.rules.examples import (
    AGAIN,
    ASK,
    CALL,
    MARK,
    RULE,
    SEARCH,
    SEARCH_CALL,
    SEARCH_RESULT,
    SERVER,
    TOOLS,
    TOOLSET,
    assistant,
    call,
    reminder,
    result,
    text,
    thought,
    tool,
    user,
)
from scripts.loopback import Answer, event, events, refusal, whole
from scripts.pilot import using
from tests.support.helpers import LONG, MISPLACED, body, write, write_log

PARTIAL = events("The pass is open until dusk.")[:4]
FAILURES = {
    "401": (refusal(401, "authentication_error", "no"), "ANTHROPIC_API_KEY"),
    "404": (refusal(404, "not_found_error", "no"), "Check the model's id"),
    "413": (refusal(413, "request_too_large", "no"), "too large"),
    "429": (refusal(429, "rate_limit_error", "no", retry_after="30"), "Wait 30 seconds"),
    "529": (refusal(529, "overloaded_error", "no"), "overloaded"),
    "redirect": (whole({}, 307, location="/elsewhere"), "redirects"),
    "gateway page": (Answer([b"<h1>Bad Gateway</h1>"], 502, "text/html"), "Bad Gateway"),
    "mid-stream": (Answer([*PARTIAL, event("error", error={"type": "overloaded_error", "message": "Busy"})]), "Busy"),
    "stopped": (Answer(PARTIAL), "stopped"),
}


def sent_log():
    (file,) = data_folder("logs").iterdir()
    return file


async def send(person, keys="s"):
    await person.press(keys)
    await person.see("Send this request?")
    await person.press("enter")


async def answered(person):
    await person.until(lambda: person.main.workspace.sends and not person.main.view.is_arriving)
    await person.pilot.pause()


async def test_edit_fix_send_answer_a_call_and_send_again(server):
    reply = [
        thought(thinking="Dry soil."),
        text("Watering."),
        call("toolu_w", "run_irrigation", input={"bay": 3}),
    ]
    server.answers += [Answer(events(*reply, stop="tool_use", input_tokens=880)), Answer(events("All done."))]
    async with using(write(MISPLACED.read_bytes())) as person:
        await person.press("end e")
        await person.type(" Now!")
        await person.press("escape f enter")
        await send(person)
        await answered(person)
        assert all(part in person.screen for part in ("Watering.", "tool_use", "12 output", "req_loopback"))
        await person.press("i")
        await person.see("The result of run_irrigation")
        await person.type("ok")
        await person.press("enter")
        await person.see("All done.")
        await person.see("request 2 of 2")
    first, second = (received.json["messages"] for received in server.received)
    assert (first[5]["content"], first[6]["role"]) == ("Go ahead and water them. Now!", "system")
    assert second == [*first, assistant(*reply), {"role": "user", "content": [result("toolu_w", "ok")]}]
    assert [x.request.get("messages") for x in Log(str(sent_log())).read()] == [first, second]


@pytest.mark.parametrize("name", ["429", "gateway page", "mid-stream"])
async def test_a_failure_is_explained_and_loses_nothing(server, name):
    answer, explanation = FAILURES[name]
    server.answers.append(answer)
    async with using(write(body(ASK))) as person:
        await person.press("e exclamation_mark escape")
        await send(person)
        await answered(person)
        assert explanation in person.screen
        assert "Is the pass open?!" in person.screen
        assert ("The pass" in person.screen) == (answer.status == 200)
    assert len(server.received) == 1


@pytest.mark.parametrize("name", FAILURES)
def test_the_command_explains_a_failure(server, cli, name):
    server.answers.append(FAILURES[name][0])
    ran = cli("send", write(body(ASK)))
    assert (ran.status, FAILURES[name][1] in ran.err) == (1, True)


async def test_a_timeout_keeps_the_partial_reply(server):
    server.answers.append(Answer([*PARTIAL, Event()]))
    async with using(write(body(ASK))) as person:
        person.main.controllers["send"]._dispatcher = Dispatcher(Destination(), timeout=1)
        await send(person)
        await person.see("timed out")
        assert "The pass" in person.screen


async def test_escape_cancels_and_keeps_the_partial_reply(server):
    server.answers.append(Answer([*PARTIAL, Event()]))
    async with using(write(body(ASK))) as person:
        await send(person)
        await person.see("REPLY     The pass")
        await person.press("escape")
        await person.see("Cancelled")
        assert "The pass" in person.screen
    assert "Cancelled" in sent_log().read_text()


@pytest.mark.parametrize(
    ("messages", "verdict"), [((ASK, RULE, AGAIN), "We predicted"), ((ASK, RULE), "did not predict")]
)
async def test_a_400_is_shown_at_its_message_beside_the_prediction(server, messages, verdict):
    said = inspector.check(body(ASK, RULE, AGAIN))[0].api_message
    server.answers.append(refusal(400, "invalid_request_error", said))
    async with using(write(body(*messages))) as person:
        await send(person, "s exclamation_mark" if AGAIN in messages else "s")
        await answered(person)
        assert "The API answered 400" in person.screen
        assert person.main.rows.cursor == ("messages", 1)
        assert verdict in person.screen


async def test_the_chat_line_appends_and_sends_without_asking_twice(server):
    async with using(write(body(ASK))) as person:
        await send(person)
        await answered(person)
        await person.press("i o k enter")
        await person.see("request 2 of 2")
    assert server.received[1].json["messages"][1:] == [assistant(text("Noted.")), {"role": "user", "content": "ok"}]


async def test_a_paused_turn_is_resumed(server):
    server.answers.append(Answer(events(SEARCH_CALL, SEARCH_RESULT, stop="pause_turn")))
    async with using(write(body(ASK, tools=[SEARCH]))) as person:
        await send(person)
        await person.see("pause_turn")
        await person.press("s")
        await person.see("Noted.")
    assert server.received[1].json["messages"] == [ASK, assistant(SEARCH_CALL, SEARCH_RESULT)]


async def test_a_tool_listing_is_appended_as_it_came(server):
    reply = [{"type": "mcp_tool_listing", "mcp_server_name": "roads", "tools": [tool("closures")]}, text("Open.")]
    server.answers.append(Answer(events(*reply)))
    async with using(write(body(ASK, mcp_servers=[SERVER], tools=[TOOLSET]))) as person:
        await send(person)
        await answered(person)
        assert person.main.view.request.get("messages", 1) == assistant(*reply)


async def test_the_exact_count_is_asked_for(server):
    server.answers.append(whole({"input_tokens": 1234}))
    async with using(write(body(ASK))) as person:
        await send(person, "c #")
        await person.see("Exactly 1,234 tokens")
    assert (server.received[0].path, "max_tokens" in server.received[0].json) == ("/v1/messages/count_tokens", False)


async def test_without_credentials_one_can_still_simulate(server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    async with using(write(body(user(LONG), cache_control=MARK))) as person:
        await person.press("s")
        await person.see("Set ANTHROPIC_API_KEY")
        await person.press("p enter y e s enter i o k enter enter n o enter")
        assert ("simulated" in person.screen, "✖" in person.screen) == (True, False)
        first, second = person.main.workspace.reports
        assert second.predicted.read == first.predicted.write > 0
    assert server.received == []


def test_the_body_goes_as_written(server, cli):
    written = '{"novel":[1.50,1e3],"messages":[{"content":"\\u00e9","role":"user"}],"max_tokens":5,"model":"m"'
    ran = cli("send", write(written + ',"betas":["a","b"]}'))
    assert (ran.status, ran.out) == (0, "Noted.\n")
    assert server.received[0].body.decode() == written + ',"stream":true}'
    assert server.received[0].headers["anthropic-beta"] == "a,b"


def test_unknown_betas_become_those_that_are_needed(server, cli):
    cli("send", write(body(ASK, reminder("Go."))))
    assert server.received[0].headers["anthropic-beta"] == "mid-conversation-system-clear-at-2026-08-21"


def test_warming_the_cache_is_not_streamed(server, cli):
    server.answers.append(whole({"type": "message", "content": [], "usage": {"input_tokens": 3}}))
    assert cli("send", write(body(ASK, max_tokens=0))).status == 0
    assert "stream" not in server.received[0].json


def test_a_bedrock_capture_is_translated_and_goes_only_where_the_user_said(server, cli):
    url = f"{server.url}/from-the-file/model/eu.anthropic.claude-opus-5-5/invoke"
    captured = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 5, "messages": [ASK]}
    cli("send", write_log([{"url": url, "request": captured}]))
    (received,) = server.received
    assert (received.path, received.headers["anthropic-version"]) == ("/v1/messages", "2023-06-01")
    assert received.json == {"max_tokens": 5, "messages": [ASK], "model": "claude-opus-5-5", "stream": True}


def test_errors_hold_a_request_back_unless_it_is_forced(server, cli):
    file = write(body(ASK, temperature=0.5))  # which the version that is sent does not take
    assert (cli("send", file).status, server.received) == (1, [])
    cli("send", "--force", file)
    assert len(server.received) == 1


def test_an_unreachable_server_is_named(cli):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        ran = cli("send", "--base-url", url := f"http://127.0.0.1:{silent.getsockname()[1]}", write(body(ASK)))
    assert (ran.status, f"Cannot reach {url}" in ran.err) == (1, True)


def test_the_log_is_private_and_holds_no_credential(server, cli):
    servers = [SERVER | {"authorization_token": "mcp-secret"}]
    ran = cli("send", write(body(ASK, mcp_servers=servers, tools=[TOOLSET])))
    assert server.received[0].json["mcp_servers"] == servers
    assert str(sent_log()) in ran.err
    assert stat.S_IMODE(sent_log().stat().st_mode) == 0o600
    assert not any(secret in sent_log().read_text() + ran.err for secret in ("mcp-secret", "dummy-key"))
    assert json.loads(sent_log().read_text()).keys() >= {"format", "time", "url", "betas", "status", "response"}


def test_a_token_that_an_error_quotes_is_hidden(server, cli):
    server.answers.append(refusal(400, "invalid_request_error", "mcp-secret and dummy-key were refused"))
    ran = cli("send", write(body(ASK, mcp_servers=[SERVER | {"authorization_token": "mcp-secret"}], tools=[TOOLSET])))
    assert "<hidden> and <hidden> were refused" in ran.err
    assert "mcp-secret" not in sent_log().read_text()


def test_a_server_configured_the_oldest_way_gets_the_oldest_beta(server, cli):
    cli("send", write(body(ASK, mcp_servers=[SERVER | {"tool_configuration": {"allowed_tools": ["closures"]}}])))
    assert server.received[0].headers["anthropic-beta"] == "mcp-client-2025-04-04"


async def test_results_that_were_put_off_are_asked_for_again():
    async with using(write(body(ASK, CALL, tools=TOOLS))) as person:
        await person.press("i escape i o k enter")
        assert person.main.view.request.get("messages", 2) == user(result(content="ok"))
