"""A log hides each credential of a call, and nothing else."""

import json
import socket
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.api.credentials import Credential, shown_url
from inspector.api.secrets import hide_keys_in_json
from inspector.base.files import data_folder
from inspector.live.call import LiveCall
from inspector.logs.formats.native import line_for
from inspector.rules.examples import ASK, SERVER, user
from scripts.loopback import refusal
from tests.live.test_recording import posting
from tests.support.helpers import body, write

RANDOM = "Zk41Qm9xT7c2LpW8vN3d0r"


def logged(request, headers, error="", url="https://gateway.example/v1/messages"):
    call = LiveCall(url, headers, json.dumps(request).encode())
    call.answered(401, {})
    call.receive(json.dumps({"type": "error", "error": {"type": "authentication_error", "message": error}}).encode())
    call.end()
    return json.loads(line_for(call.exchange(), call.url, call.credentials))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("x-portkey-metadata", '{"_user": "reader-0042"}'),
        ("x-portkey-trace-id", RANDOM),
        ("x-cache-key", "harbour-library"),
        ("x-cache-key", RANDOM),
        ("idempotency-key", RANDOM),
        ("x-author", "ann.lee@harbour.example"),
        ("x-auth-request-user", "reader-0042"),
        ("x-keywords", "tides,ferries"),
        ("x-max-tokens", "1000000000000000"),
        ("cookie", "theme=harbour-dark"),
    ],
)
def test_a_header_that_is_no_credential_changes_nothing(name, value):
    request = body(user(f"About {value}."), metadata={"user_id": "reader-0042"})
    line = logged(request, {name: value}, error=value)
    assert (line["request"], line["response"]["error"]["message"]) == (request, value)


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("x-api-key", "open-sesame", "open-sesame"),
        ("authorization", "Bearer open-sesame", "open-sesame"),
        ("authorization", "Basic " + b64encode(b"ann:open-sesame").decode(), "open-sesame"),
        ("helicone-auth", "Bearer open-sesame", "open-sesame"),
        ("ocp-apim-subscription-key", "open-sesame", "open-sesame"),
        ("x-amz-security-token", 'a+b/c"d\\é=', 'a+b/c"d\\é='),
        ("x-functions-key", RANDOM, RANDOM),
        ("x-portkey-config", f'{{"provider": "anthropic", "apiKey": "{RANDOM}"}}', RANDOM),
        ("cookie", f"theme=dark; sid={RANDOM}; lang=en", RANDOM),
    ],
)
def test_a_credential_is_hidden_in_the_prompt_and_in_an_error(name, value, secret):
    line = logged(body(user(f"Mine is\n{secret}.")), {name: value}, error=f"No such key: {secret}")
    assert line["request"] == body(user("Mine is\n<hidden>."))
    assert line["response"]["error"]["message"] == "No such key: <hidden>"


def test_words_that_may_be_a_credential_are_hidden_only_in_an_error():
    request = body(user("Is harbour-library open?"))
    line = logged(request, {"x-tenant-key": "harbour-library"}, error="harbour-library is unknown")
    assert (line["request"], line["response"]["error"]["message"]) == (request, "<hidden> is unknown")


@pytest.mark.parametrize("key", ["max_tokens", "message", "1234567890123456", '", "role', "test-key"])
def test_a_key_changes_no_field_name_no_number_and_no_longer_word(key):
    request = body(user("the latest-keyboard"), max_tokens=1234567890123456)
    line = logged(request, {"x-api-key": key}, error="Refused.")
    assert (line["request"], line["response"]["error"]["message"]) == (request, "Refused.")


def test_the_plain_parts_of_a_servers_url_stay_in_the_prompt():
    url = "https://roads.example/weather-service-2026-eu/mcp?author=harbour-library"
    request = body(user("Ask weather-service-2026-eu about harbour-library."), mcp_servers=[SERVER | {"url": url}])
    assert logged(request, {})["request"]["messages"] == request["messages"]


@given(st.text('ab1":,{}\\ é', min_size=8, max_size=12), st.text('ab1":,{}\\ é\n'), st.booleans())
def test_json_keeps_its_shape_whatever_the_secret(secret, text, ascii_only):
    written = json.dumps({"a": [text, 1], "b": f". {secret} ."}, ensure_ascii=ascii_only)
    hidden = json.loads(hide_keys_in_json(written, [Credential(secret, is_sure=True)]))
    assert (list(hidden), hidden["a"][1]) == (["a", "b"], 1)
    assert secret.isalpha() or secret.isdigit() or hidden["b"] == ". <hidden> ."


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        (f"/{RANDOM}/v1/messages?key=abc", "/<hidden>/v1/messages"),
        ("/t/x7Qp/anthropic/v1/messages", "/t/<hidden>/anthropic/v1/messages"),
        ("/token/sesame/v1/messages", "/token/<hidden>/v1/messages"),
        ("/sk-open-sesame/v1/messages", "/<hidden>/v1/messages"),
        ("/bot81:abc/v1/messages", "/<hidden>/v1/messages"),
        ("/llm-gateway/eu-west-1/v1beta/messages/count_tokens", None),
        ("/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/invoke-with-response-stream", None),
        ("/v1/projects/ferry-481516/locations/us-east5/publishers/anthropic/models/claude-opus-5:rawPredict", None),
    ],
)
def test_a_url_is_shown_with_its_plain_words_and_its_route(path, shown):
    assert shown_url(f"https://ann:pw@gateway.example{path}") == f"https://gateway.example{shown or path}"


@pytest.mark.parametrize("token", [RANDOM, "x7Qp"])
@pytest.mark.parametrize("is_reachable", [True, False])
@pytest.mark.parametrize("command", ["send", "record"])
def test_a_token_in_the_base_url_is_sent_and_never_shown(cli, server, monkeypatch, command, is_reachable, token):
    server.answers.append(refusal(404, "not_found_error", f"Cannot POST /{token}/v1/messages"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = server.url if is_reachable else f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{host}/{token}")
        ran = cli("send", write(body(ASK))) if command == "send" else cli("record", *posting(body(ASK)))
    [log] = data_folder("logs").iterdir()
    assert json.loads(log.read_text())["url"] == f"{host}/<hidden>/v1/messages"
    assert token not in ran.out + ran.err + log.read_text()
    assert [received.path for received in server.received] == [f"/{token}/v1/messages"] * is_reachable
