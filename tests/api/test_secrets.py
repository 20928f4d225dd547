import pytest

from inspector.api.credentials import hide_in_url
from inspector.api.request import Request
from inspector.api.secrets import hide_keys, hide_tokens, key_pattern, restore_tokens

RANDOM = "Zk41Qm9xT7c2LpW8vN3d0r"


def with_servers(*servers):
    return Request.of({"mcp_servers": list(servers), "messages": []})


def server(url="https://roads.example/mcp", name="roads", token="roads-token"):
    return {"type": "url", "url": url, "name": name, "authorization_token": token}


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("ANTHROPIC_API_KEY", "gw-7f3a/91+c"),
        ("ANTHROPIC_AUTH_TOKEN", " gw-7f3a/91+c\n"),
        ("AWS_BEARER_TOKEN_BEDROCK", "gw-7f3a/91+c"),
        ("ANTHROPIC_CUSTOM_HEADERS", "x-team: the-roads\napi-key: gw-7f3a/91+c"),
    ],
)
def test_a_configured_key_is_hidden_whatever_it_looks_like(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    assert hide_keys("the-roads: gw-7f3a/91+c, gw-7f3a\\/91+c") == "the-roads: <hidden>, <hidden>"
    assert key_pattern().findall("my gw-7f3a/91+c") == ["gw-7f3a/91+c"]


@pytest.mark.parametrize("placeholder", ["test", "placeholder", "12345678"])
def test_a_placeholder_for_a_key_garbles_no_text(monkeypatch, placeholder):
    monkeypatch.setenv("ANTHROPIC_API_KEY", placeholder)
    assert hide_keys(f"this is a {placeholder}") == f"this is a {placeholder}"


@pytest.mark.parametrize(
    ("url", "hidden"),
    [
        ("https://me:pw@roads.example/mcp", "https://<hidden>@roads.example/mcp"),
        (f"https://roads.example/s/{RANDOM}/mcp", "https://roads.example/s/<hidden>/mcp"),
        ("https://roads.example/mcp?api_key=abc&mode=sse", "https://roads.example/mcp?api_key=<hidden>&mode=sse"),
        (f"https://roads.example/mcp?p={RANDOM}", "https://roads.example/mcp?p=<hidden>"),
        ("https://roads.example/v2/closures-and-diversions/mcp", None),
    ],
)
def test_secrets_in_a_servers_url_are_hidden_and_come_back(url, hidden):
    original = with_servers(server(url))
    shown = hide_tokens(original)
    assert shown.get("mcp_servers", 0, "url") == hide_in_url(hidden or url) == (hidden or url)
    assert restore_tokens(shown, original).body == original.body


@pytest.mark.parametrize("elsewhere", ["https://other.example/mcp", "https://other.example/mcp?key=<hidden>"])
def test_no_secret_is_restored_to_another_url(elsewhere):
    original = with_servers(server("https://roads.example/mcp?key=abc"))
    edited = hide_tokens(original).set(("mcp_servers", 0, "url"), elsewhere)
    assert restore_tokens(edited, original).get("mcp_servers") == [server(elsewhere, token="<hidden>")]


def test_servers_that_change_places_keep_their_own_tokens():
    servers = [server(), server("https://snow.example/mcp", "snow", "snow-token"), server(name="twin", token="twin")]
    original = with_servers(*servers)
    edited = hide_tokens(original).updated(("mcp_servers",), lambda hidden: hidden[::-1])
    assert restore_tokens(edited, original).get("mcp_servers") == servers[::-1]
